//! Each subnet exists on the Prism Element that it is used on.

use super::element;
use crate::analysis::preflight::lookup::Lookup;
use crate::analysis::preflight::question::{Answer, Check, Objection, Question};
use crate::analysis::preflight::site::{Id, Site};
use crate::base::finding::Code;
use crate::clients::prism::Prism;
use crate::clients::prism::entities::{Element, Subnet};

const CODE: Code = Code::error(
    "prism-subnet",
    "A machine or a failure domain names a subnet that its Prism Element does not have, or has more \
     than once. The name must match in case too. An overlay subnet counts on every Prism Element.",
);

const ELSEWHERE: Code = Code::warning(
    "prism-subnet-elsewhere",
    "A subnet that is given by its UUID belongs to another Prism Element than the machine does. The \
     Nutanix provider does not notice this, but Prism Central is likely to refuse the VM.",
);

pub(super) const CHECK: Check = Check {
    noun: "subnet",
    codes: &[&CODE, &ELSEWHERE],
    caren: Some("NutanixFailureDomain"),
    needs: Some(&element::CHECK),
};

pub(super) fn questions(site: &Site) -> Vec<Question> {
    let questions = site.subnets().map(|(group, on, subnet)| {
        let (on, id) = (on.clone(), subnet.id.clone());
        let subject = CHECK.subject(words(&on, &id), &subnet.origin, &group.owner);
        subject.asking(|prism| async move { check(&prism, &on, &id).await })
    });
    let unplaced = site.unplaced("subnet").map(|(group, field)| {
        let subject = CHECK.subject("a subnet".to_owned(), &field.origin, &group.owner);
        let message = "the machines have neither a subnet nor a failure domain".to_owned();
        subject.asking(|_| async { Err(Objection::fault(&CODE, message)) })
    });
    questions.chain(unplaced).collect()
}

pub(super) fn words(on: &Id, id: &Id) -> String {
    format!("the subnet {id}{}", element::scope(on))
}

async fn check(prism: &Prism, on: &Id, id: &Id) -> Answer {
    let (element, subnet) = find(prism, on, id).await?;
    if subnet.reaches(&element) {
        return Ok(());
    }
    let message = format!("the subnet {id} is not{}", element::scope(on));
    Err(Objection::fault(&ELSEWHERE, message))
}

async fn find(prism: &Prism, on: &Id, id: &Id) -> Result<(Element, Subnet), Objection> {
    let element = element::needed(prism, on).await?;
    let lookup = Lookup {
        code: &CODE,
        noun: "subnet",
        id,
        scope: element::scope(on),
    };
    let Id::Name(name) = id else {
        return Ok((element, lookup.one(prism, |_| true).await?));
    };
    // Unlike other names, a subnet's must match in case, even if Prism Central's filter ignores case.
    let found = lookup
        .all(prism, |subnet: &Subnet| subnet.reaches(&element))
        .await?;
    let (exact, others): (Vec<_>, Vec<_>) =
        found.into_iter().partition(|found| found.name == *name);
    if exact.is_empty() {
        return Err(lookup.missing(others.iter().map(|other| other.name.as_str())));
    }
    Ok((element, lookup.only(exact)?))
}

/// The subnet, for a check of its addresses.
pub(super) async fn needed(prism: &Prism, on: &Id, id: &Id) -> Result<Subnet, Objection> {
    let found = find(prism, on, id)
        .await
        .map_err(Objection::of_dependency)?;
    Ok(found.1)
}
