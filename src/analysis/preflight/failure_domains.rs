//! Turns the names of failure domains into Prism Elements and subnets.

use serde_json::Value;

use super::checks::metro;
use super::question::{Answer, Check, Objection, Subject};
use super::site::{Field, Placement, Site};
use super::sources::Sources;
use crate::base::finding::Code;
use crate::base::json::{items, text, text_at};

const CODE: Code = Code::error(
    "missing-failure-domain",
    "The Cluster names a NutanixFailureDomain, a NutanixMetro or a NutanixMetroSite that its \
     namespace does not have, in the management cluster or in the input. The Nutanix provider \
     would create no machine there.",
);

pub(super) const CHECK: Check = Check {
    noun: "failure domain",
    codes: &[&CODE],
    caren: Some("NutanixFailureDomain"),
    needs: None,
};

const API_VERSION: &str = "infrastructure.cluster.x-k8s.io/v1beta1";

/// Gives each group the placements of its failure domains. Returns whether each was found, and which
/// metros are in use.
pub(super) async fn place(
    site: &mut Site<'_>,
    sources: &Sources<'_>,
) -> (Vec<(Subject, Answer)>, Vec<metro::Use>) {
    let (mut answers, mut metros, mut placed) = (Vec::new(), Vec::new(), Vec::new());
    for group in &site.groups {
        let mut all = Vec::new();
        for Field { value, origin } in &group.domains {
            let (name, owner) = (text(value), &group.owner);
            let found = resolve(site, sources, name)
                .await
                .map(|(metro, placements)| {
                    all.extend(placements.iter().cloned());
                    metros.extend(metro.map(|name| metro::Use {
                        name,
                        owner: owner.clone(),
                        origin: origin.clone(),
                        placements,
                    }));
                });
            answers.push((
                CHECK.subject(format!("the failure domain {name:?}"), origin, owner),
                found,
            ));
        }
        placed.push(all);
    }
    for (group, placements) in site.groups.iter_mut().zip(placed) {
        group.placements.extend(placements);
    }
    // A group whose metro is not found would look like one that uses none.
    if answers.iter().any(|(_, answer)| answer.is_err()) {
        metros.clear();
    }
    (answers, metros)
}

/// The name of the metro, if `name` leads to one, and the placements.
async fn resolve(
    site: &Site<'_>,
    sources: &Sources<'_>,
    name: &str,
) -> Result<(Option<String>, Vec<Placement>), Objection> {
    let metro = match name.split_once('/') {
        Some(("NutanixMetro", metro)) => metro.to_owned(),
        Some((kind @ "NutanixMetroSite", own)) => text_at(
            &object(site, sources, kind, own).await?,
            "spec.metroRef.name",
        )
        .to_owned(),
        _ => return Ok((None, Vec::from_iter(placement(site, sources, name).await?))),
    };
    let mut placements = Vec::new();
    for domain in
        items(&object(site, sources, "NutanixMetro", &metro).await?["spec"]["failureDomains"])
    {
        placements.extend(placement(site, sources, text(&domain["name"])).await?);
    }
    Ok((Some(metro), placements))
}

/// A failure domain inside the NutanixCluster wins over an object with the same name.
async fn placement(
    site: &Site<'_>,
    sources: &Sources<'_>,
    name: &str,
) -> Result<Option<Placement>, Objection> {
    let inline = site.nutanix.as_ref().and_then(|spec| {
        spec.at("failureDomains")
            .items()
            .find(|domain| domain.value["name"] == name)
    });
    if let Some(domain) = inline {
        return Ok(Placement::new(
            &domain.at("cluster"),
            &domain.at("subnets"),
            true,
        ));
    }
    let object = object(site, sources, "NutanixFailureDomain", name).await?;
    let spec = Field::of_object(&object).at("spec");
    Ok(Placement::new(
        &spec.at("prismElementCluster"),
        &spec.at("subnets"),
        true,
    ))
}

async fn object(
    site: &Site<'_>,
    sources: &Sources<'_>,
    kind: &str,
    name: &str,
) -> Result<Value, Objection> {
    let id = site.neighbour(kind, name);
    sources
        .object(API_VERSION, &id)
        .await?
        .ok_or_else(|| match sources.live {
            Some(_) => Objection::fault(
                &CODE,
                format!("the namespace {} has no {kind} {name:?}", id.namespace),
            ),
            None => sources.absent(&id),
        })
}
