//! Each of a machine's additional categories exists.

use crate::analysis::preflight::lookup::Lookup;
use crate::analysis::preflight::question::{Answer, Check, Question};
use crate::analysis::preflight::site::{Id, Site};
use crate::base::finding::Code;
use crate::clients::prism::entities::Category;
use crate::clients::prism::{Prism, quoted};

const CODE: Code = Code::error(
    "prism-category",
    "A machine's `additionalCategories` has a key or a value that Prism Central does not have. The \
     Nutanix provider creates only its own category, `KubernetesClusterName`.",
);

pub(super) const CHECK: Check = Check {
    noun: "category",
    codes: &[&CODE],
    caren: None,
    needs: None,
};

const PROVIDERS_KEY: &str = "KubernetesClusterName";

pub(super) fn questions(site: &Site) -> Vec<Question> {
    let mut questions = Vec::new();
    for group in &site.groups {
        for category in group.machine.at("additionalCategories").items() {
            let [key, value] = ["key", "value"]
                .map(|field| category.at(field).text().unwrap_or_default().to_owned());
            if key != PROVIDERS_KEY || value != site.name() {
                let words = format!("the category {:?}", pair(&key, &value));
                let subject = CHECK.subject(words, &category.at("value").origin, &group.owner);
                questions
                    .push(subject.asking(|prism| async move { check(&prism, &key, &value).await }));
            }
        }
    }
    questions
}

/// Categories are not listed whole, since each Cluster and many volumes add one.
async fn check(prism: &Prism, key: &str, value: &str) -> Answer {
    let name = pair(key, value);
    let lookup = Lookup {
        code: &CODE,
        noun: "category",
        id: &Id::Name(name.clone()),
        scope: String::new(),
    };
    lookup.refuse_quote(&name)?;
    let of_key = format!("key eq {}", quoted(key));
    let exact = format!("{of_key} and value eq {}", quoted(value));
    if !prism.matching::<Category>(&exact).await?.is_empty() {
        return Ok(());
    }
    let mut others = prism
        .matching::<Category>(&of_key)
        .await
        .unwrap_or_default();
    if others.is_empty() {
        others = prism.all().await.unwrap_or_default();
    }
    let names: Vec<_> = others
        .iter()
        .map(|other| pair(&other.key, &other.value))
        .collect();
    Err(lookup.missing(names.iter().map(String::as_str)))
}

fn pair(key: &str, value: &str) -> String {
    format!("{key}={value}")
}
