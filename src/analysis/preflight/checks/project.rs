//! Each project exists.

use crate::analysis::preflight::lookup::Lookup;
use crate::analysis::preflight::question::{Answer, Check, Question};
use crate::analysis::preflight::site::{Id, Reference, Site};
use crate::base::finding::Code;
use crate::clients::prism::Prism;
use crate::clients::prism::entities::Named;

const CODE: Code = Code::error(
    "prism-project",
    "A machine names a project that Prism Central does not have, or has more than once. The case of \
     the name does not matter.",
);

pub(super) const CHECK: Check = Check {
    noun: "project",
    codes: &[&CODE],
    caren: None,
    needs: None,
};

pub(super) fn questions(site: &Site) -> Vec<Question> {
    let questions = site.groups.iter().filter_map(|group| {
        let Reference { id, origin } = group.machine.at("project").reference()?;
        let subject = CHECK.subject(format!("the project {id}"), &origin, &group.owner);
        Some(subject.asking(|prism| async move { check(&prism, &id).await }))
    });
    questions.collect()
}

async fn check(prism: &Prism, id: &Id) -> Answer {
    let lookup = Lookup {
        code: &CODE,
        noun: "project",
        id,
        scope: String::new(),
    };
    let projects = prism.projects().await?;
    let found: Vec<_> = lookup.among(projects.iter()).cloned().collect();
    if found.is_empty() {
        return Err(lookup.missing(projects.iter().map(Named::name)));
    }
    lookup.only(found).map(drop)
}
