//! Each image that is named exists, and no machine boots from one that is being deleted.

use super::image_lookup::Search;
use crate::analysis::preflight::lookup::Lookup;
use crate::analysis::preflight::question::{Answer, Check, Objection, Question};
use crate::analysis::preflight::site::{Field, Group, Id, Origin, Reference, Site};
use crate::base::finding::Code;
use crate::clients::prism::Prism;
use crate::clients::prism::entities::{Image, Task};

const CODE: Code = Code::error(
    "prism-image",
    "A machine or a data disk names an image that Prism Central does not have, or has more than \
     once, or the machine's image is being deleted. The Nutanix provider finds the `dataSource` of \
     a data disk only by its UUID.",
);

pub(super) const CHECK: Check = Check {
    noun: "image",
    codes: &[&CODE],
    caren: Some("NutanixVMImage"),
    needs: None,
};

const DELETIONS: &str = "operation eq 'kImageDelete' and (status eq Prism.Config.TaskStatus'RUNNING' \
                         or status eq Prism.Config.TaskStatus'QUEUED')";

/// How a group of machines chooses the image that it boots from.
pub(super) enum Choice {
    Named(Id),
    Searched(Search),
}

impl Choice {
    pub(super) fn of(group: &Group) -> Option<(Self, Origin)> {
        let named = group.machine.at("image").reference();
        let named = named.map(|Reference { id, origin }| (Self::Named(id), origin));
        named.or_else(|| Search::of(group).map(|(search, at)| (Self::Searched(search), at)))
    }

    pub(super) fn words(&self) -> String {
        match self {
            Self::Named(id) => format!("the image {id}"),
            Self::Searched(search) => search.words(),
        }
    }

    /// The image, for a check of its name or its size.
    pub(super) async fn needed(&self, prism: &Prism) -> Result<Image, Objection> {
        let found = match self {
            Self::Named(id) => find(prism, id).await,
            Self::Searched(search) => search.find(prism).await,
        };
        found.map_err(Objection::of_dependency)
    }
}

pub(super) fn questions(site: &Site) -> Vec<Question> {
    let mut questions = Vec::new();
    for group in &site.groups {
        if let Some(Reference { id, origin }) = group.machine.at("image").reference() {
            let subject = CHECK.subject(format!("the image {id}"), &origin, &group.owner);
            questions.push(subject.asking(|prism| async move {
                check_not_deleted(&prism, &find(&prism, &id).await?).await
            }));
        }
        let source = |disk: Field| disk.at("dataSource").reference();
        for Reference { id, origin } in group.machine.at("dataDisks").items().filter_map(source) {
            let words = format!("the image {id} of a data disk");
            let subject = CHECK.subject(words, &origin, &group.owner);
            questions.push(subject.asking(|prism| async move { check_source(&prism, &id).await }));
        }
    }
    questions
}

async fn find(prism: &Prism, id: &Id) -> Result<Image, Objection> {
    let lookup = Lookup {
        code: &CODE,
        noun: "image",
        id,
        scope: String::new(),
    };
    lookup.one(prism, |_| true).await
}

pub(super) async fn check_not_deleted(prism: &Prism, image: &Image) -> Answer {
    let tasks = prism.matching::<Task>(DELETIONS).await?;
    let mut affected = tasks.iter().flat_map(|task| &task.entities_affected);
    if affected.any(|entity| entity.ext_id == image.ext_id) {
        let message = format!("Prism Central is deleting the image {:?}", image.name);
        return Err(Objection::fault(&CODE, message));
    }
    Ok(())
}

async fn check_source(prism: &Prism, id: &Id) -> Answer {
    if matches!(id, Id::Name(_)) {
        let message = "the Nutanix provider cannot find the image of a data disk by its name";
        let help = "give the image's UUID, with `type: uuid`".to_owned();
        return Err(Objection::fault(&CODE, message.to_owned()).help(help));
    }
    find(prism, id).await.map(drop)
}
