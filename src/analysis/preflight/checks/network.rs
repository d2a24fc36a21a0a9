//! The ranges for Pods and for Services do not overlap a subnet of the nodes.

use ipnet::Ipv4Net;
use itertools::Itertools;

use super::subnet;
use crate::analysis::preflight::question::{Answer, Check, Objection, Question};
use crate::analysis::preflight::site::{Field, Id, Site};
use crate::base::finding::Code;
use crate::clients::prism::Prism;

const CODE: Code = Code::error(
    "prism-network",
    "The Cluster's range for Pods or for Services overlaps a subnet that its machines are attached \
     to. Traffic for a machine could then go to a Pod or a Service.",
);

pub(super) const CHECK: Check = Check {
    noun: "network range",
    codes: &[&CODE],
    caren: Some("NutanixCIDRValidation"),
    needs: Some(&subnet::CHECK),
};

/// Each IPv4 range of the Cluster, with what it is for.
pub(super) fn ranges<'a>(site: &Site<'a>) -> Vec<(&'static str, Ipv4Net, Field<'a>)> {
    let network = Field::of_object(site.cluster).at("spec.clusterNetwork");
    let lists = [
        ("Pods", "pods.cidrBlocks"),
        ("Services", "services.cidrBlocks"),
    ];
    let ranges = lists.into_iter().flat_map(|(purpose, path)| {
        let blocks = network.at(path).items();
        blocks.filter_map(move |block| Some((purpose, block.text()?.parse().ok()?, block)))
    });
    ranges.collect()
}

pub(super) fn questions(site: &Site) -> Vec<Question> {
    let own: Vec<_> = ranges(site)
        .into_iter()
        .map(|(purpose, range, _)| (purpose, range))
        .collect();
    let listed = own.iter().map(|(_, range)| range).join(" and ");
    let questions = site
        .subnets()
        .filter(|_| !own.is_empty())
        .map(|(group, on, subnet)| {
            let (on, id, own) = (on.clone(), subnet.id.clone(), own.clone());
            let words = format!("the overlap of {listed} with {}", subnet::words(&on, &id));
            let subject = CHECK.subject(words, &subnet.origin, &group.owner);
            subject.asking(|prism| async move { check(&prism, &on, &id, &own).await })
        });
    questions.collect()
}

async fn check(prism: &Prism, on: &Id, id: &Id, own: &[(&str, Ipv4Net)]) -> Answer {
    let of_nodes: Vec<_> = subnet::needed(prism, on, id).await?.ranges().collect();
    if of_nodes.is_empty() {
        return Err(Objection::unchecked(
            "Prism Central does not manage the subnet's addresses",
        ));
    }
    for (nodes, (purpose, range)) in of_nodes.iter().cartesian_product(own) {
        if nodes.contains(range) || range.contains(nodes) {
            let message = format!(
                "the subnet {id} has {nodes}, which overlaps {range}, the range for {purpose}"
            );
            let help = "choose another range in spec.clusterNetwork".to_owned();
            return Err(Objection::fault(&CODE, message).help(help));
        }
    }
    Ok(())
}
