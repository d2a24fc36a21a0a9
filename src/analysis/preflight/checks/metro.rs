//! A Cluster that is stretched over two Prism Elements can fail over between them.

use std::collections::BTreeSet;

use itertools::Itertools;

use super::{element, subnet};
use crate::analysis::preflight::question::{Answer, Check, Objection, Question};
use crate::analysis::preflight::site::{Origin, Placement, Site};
use crate::base::finding::{Code, Owner};
use crate::clients::prism::Prism;

const CODE: Code = Code::error(
    "prism-metro",
    "A Cluster that uses a NutanixMetro must use that one for the control plane and for every \
     MachineDeployment. The metro must span two Prism Elements, neither of which hosts Prism \
     Central. Both must have equal subnets, and those must be all VLANs or all overlays.",
);

pub(crate) const CHECK: Check = Check {
    noun: "metro",
    codes: &[&CODE],
    caren: Some("NutanixMetro"),
    needs: Some(&subnet::CHECK),
};

/// A group's use of a NutanixMetro.
pub(crate) struct Use {
    pub(crate) name: String,
    pub(crate) owner: Owner,
    pub(crate) origin: Origin,
    pub(crate) placements: Vec<Placement>,
}

pub(crate) fn questions(site: &Site, uses: &[Use]) -> Vec<Question> {
    let Some(first) = uses.first() else {
        return Vec::new();
    };
    let name = first.name.clone();
    let mut questions = Vec::new();
    for group in &site.groups {
        let mut own = uses.iter().filter(|used| used.owner == group.owner);
        if own.clone().next().is_none() || own.any(|used| used.name != name) {
            let words = format!("the use of the NutanixMetro {name:?} by {}", group.owner);
            let message = format!(
                "{} uses the NutanixMetro {name:?}, so all machines must",
                first.owner
            );
            let origin = group
                .domains
                .first()
                .map_or(&first.origin, |domain| &domain.origin);
            let subject = CHECK.subject(words, origin, &group.owner);
            questions.push(subject.asking(|_| async { Err(Objection::fault(&CODE, message)) }));
        }
    }
    let subject = CHECK.subject(
        format!("the NutanixMetro {name:?}"),
        &first.origin,
        &Owner::Cluster,
    );
    let placements = first.placements.clone();
    questions.push(subject.asking(|prism| async move { check(&prism, &name, &placements).await }));
    questions
}

async fn check(prism: &Prism, name: &str, placements: &[Placement]) -> Answer {
    let fault = |what: &str| {
        Err(Objection::fault(
            &CODE,
            format!("the NutanixMetro {name:?} {what}"),
        ))
    };
    let (mut elements, mut networks) = (BTreeSet::new(), Vec::new());
    for Placement {
        element, subnets, ..
    } in placements
    {
        elements.insert(element::needed(prism, &element.id).await?.ext_id);
        let mut own = BTreeSet::new();
        for subnet in subnets {
            let found = subnet::needed(prism, &element.id, &subnet.id).await?;
            own.insert((
                found.is_overlay(),
                found.network_id,
                found.ranges().collect_vec(),
            ));
        }
        networks.push(own);
    }
    if elements.len() != 2 {
        fault("does not span exactly two Prism Elements")
    } else if !networks
        .iter()
        .flatten()
        .map(|(is_overlay, ..)| is_overlay)
        .all_equal()
    {
        fault("has both VLAN and overlay subnets")
    } else if !networks.iter().all_equal() {
        fault("has subnets whose VLAN IDs or ranges differ between its Prism Elements")
    } else if (prism.domain_managers().await?.iter())
        .any(|own| elements.contains(&own.hosting_cluster_ext_id))
    {
        fault("spans the Prism Element that hosts Prism Central, which a failover needs")
    } else {
        Ok(())
    }
}
