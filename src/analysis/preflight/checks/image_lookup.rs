//! Each `imageLookup` matches an image.

use k8s_openapi::jiff::Timestamp;
use regex::Regex;
use serde_json::json;

use super::image::{self, Choice};
use crate::analysis::preflight::lookup::nearest;
use crate::analysis::preflight::question::{Check, Objection, Question};
use crate::analysis::preflight::site::{Group, Origin, Site};
use crate::base::finding::Code;
use crate::base::gotemplate::{self, Template};
use crate::clients::prism::Prism;
use crate::clients::prism::entities::Image;

const CODE: Code = Code::error(
    "prism-image-lookup",
    "A machine's `imageLookup` matches no image. The Nutanix provider fills `format` in with \
     `BaseOS` and `K8sVersion`, reads the result as a regular expression that may match any part of \
     a name, and takes the newest image that matches.",
);

pub(super) const CHECK: Check = Check {
    noun: "image lookup",
    codes: &[&CODE],
    caren: Some("NutanixVMImage"),
    needs: None,
};

/// The default in the provider's CRD.
const FORMAT: &str = "capx-{{.BaseOS}}-{{.K8sVersion}}-*";

/// The regular expression, or why the format gives none.
pub(super) struct Search(Result<String, String>);

impl Search {
    pub(super) fn of(group: &Group) -> Option<(Self, Origin)> {
        let lookup = group.machine.at("imageLookup");
        let base = lookup.at("baseOS");
        let data =
            json!({"BaseOS": base.text()?, "K8sVersion": group.version?.replacen('v', "", 1)});
        let format = Template::plain(lookup.at("format").text().unwrap_or(FORMAT));
        let pattern = format.and_then(|format| format.render(&data));
        Some((
            Self(pattern.map_err(|error| error.to_string())),
            base.origin,
        ))
    }

    pub(super) fn words(&self) -> String {
        match &self.0 {
            Ok(pattern) => format!("the newest image that matches {pattern:?}"),
            Err(error) => format!("the image lookup that fails with {error:?}"),
        }
    }

    pub(super) async fn find(&self, prism: &Prism) -> Result<Image, Objection> {
        let fault = |message| Objection::fault(&CODE, message);
        let pattern = self.0.as_ref();
        let pattern =
            pattern.map_err(|error| fault(format!("format cannot be filled in: {error}")))?;
        let regex = gotemplate::regex_syntax(pattern)
            .ok()
            .and_then(|syntax| Regex::new(&syntax).ok());
        let regex =
            regex.ok_or_else(|| fault(format!("{pattern:?} is not a regular expression")))?;
        let images = prism.all::<Image>().await?;
        // Of equally old images, the first in the list wins.
        let matching = images
            .iter()
            .rev()
            .filter(|image| regex.is_match(&image.name));
        let newest = matching.max_by_key(|image| image.create_time.parse::<Timestamp>().ok());
        newest.cloned().ok_or_else(|| {
            let help = nearest(pattern, images.iter().map(|image| image.name.as_str()));
            fault(format!(
                "Prism Central has no image that matches {pattern:?}"
            ))
            .help(help)
        })
    }
}

pub(super) fn questions(site: &Site) -> Vec<Question> {
    let questions = site.groups.iter().filter_map(|group| {
        let (Choice::Searched(search), origin) = Choice::of(group)? else {
            return None;
        };
        let subject = CHECK.subject(search.words(), &origin, &group.owner);
        Some(subject.asking(|prism| async move {
            image::check_not_deleted(&prism, &search.find(&prism).await?).await
        }))
    });
    questions.collect()
}
