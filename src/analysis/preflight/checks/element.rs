//! Each Prism Element exists, and can run VMs.

use crate::analysis::preflight::lookup::Lookup;
use crate::analysis::preflight::question::{Answer, Check, Objection, Question};
use crate::analysis::preflight::site::{Id, Site};
use crate::base::finding::Code;
use crate::clients::prism::Prism;
use crate::clients::prism::entities::Element;

const CODE: Code = Code::error(
    "prism-element",
    "A machine's `cluster`, or a failure domain, names a Prism Element that Prism Central does not \
     have, or has more than once. It is also an error if the Prism Element of a failure domain is \
     unavailable. The Nutanix provider would fail each machine there.",
);

const UNAVAILABLE: Code = Code::warning(
    "prism-element-unavailable",
    "A Prism Element exists, but Prism Central reports that it is unavailable or runs no VMs. The \
     Nutanix provider would still try to create VMs on it.",
);

pub(super) const CHECK: Check = Check {
    noun: "Prism Element",
    codes: &[&CODE, &UNAVAILABLE],
    caren: Some("NutanixFailureDomain"),
    needs: None,
};

pub(super) fn questions(site: &Site) -> Vec<Question> {
    let questions = site.placements().map(|(group, placement)| {
        let (id, is_domain) = (placement.element.id.clone(), placement.is_failure_domain);
        let words = format!("the Prism Element {id}");
        let subject = CHECK.subject(words, &placement.element.origin, &group.owner);
        subject.asking(move |prism| async move { check(&prism, &id, is_domain).await })
    });
    let unplaced = site.unplaced("cluster").map(|(group, field)| {
        let subject = CHECK.subject("a Prism Element".to_owned(), &field.origin, &group.owner);
        let message = "the machines have neither a Prism Element nor a failure domain".to_owned();
        subject.asking(|_| async { Err(Objection::fault(&CODE, message)) })
    });
    questions.chain(unplaced).collect()
}

async fn check(prism: &Prism, id: &Id, is_failure_domain: bool) -> Answer {
    let element = find(prism, id).await?;
    let (code, fault) = match element.config.is_available {
        None | Some(false) if is_failure_domain => (&CODE, "is not reported as available"),
        Some(false) => (&UNAVAILABLE, "is unavailable"),
        _ if !element.runs_vms() => (&UNAVAILABLE, "runs no VMs"),
        _ => return Ok(()),
    };
    Err(Objection::fault(
        code,
        format!("the Prism Element {id} {fault}"),
    ))
}

async fn find(prism: &Prism, id: &Id) -> Result<Element, Objection> {
    let lookup = Lookup {
        code: &CODE,
        noun: "Prism Element",
        id,
        scope: String::new(),
    };
    let is_by_uuid = matches!(id, Id::Uuid(_));
    lookup
        .one(prism, |element: &Element| is_by_uuid || element.runs_vms())
        .await
}

/// The Prism Element, for a check of something on it.
pub(super) async fn needed(prism: &Prism, id: &Id) -> Result<Element, Objection> {
    find(prism, id).await.map_err(Objection::of_dependency)
}

/// The words that place an entity on the Prism Element.
pub(super) fn scope(id: &Id) -> String {
    format!(" on the Prism Element {id}")
}
