use ipnet::IpNet;
use itertools::Itertools;
use serde_json::Value;

use super::State;
use crate::finding::{Code, Finding};
use crate::json;
use crate::variables::aws::NETWORK;

pub(super) const CHANGED: Code = Code::warning(
    "network-changed",
    "An update changes a range or the domain in `spec.clusterNetwork`, adds, removes or \
     overrides `kubeProxy.mode`, or names a first VPC. Each counts only when the cluster is \
     made, so it keeps what it has. New machines may be told the new ranges and domain, for DNS \
     and for the proxy's exceptions.",
);

pub(super) const OVERLAP: Code = Code::warning(
    "networks-overlap",
    "The range for Pods overlaps the range for Services, so a Pod can get the address of a Service.",
);

const PODS: &str = "spec.clusterNetwork.pods.cidrBlocks";
const SERVICES: &str = "spec.clusterNetwork.services.cidrBlocks";
const DOMAIN: &str = "spec.clusterNetwork.serviceDomain";

pub(super) fn check(old: Option<&State>, new: &State, findings: &mut Vec<Finding>) {
    // A running cluster's cannot be mended.
    if let Some((pods, services)) = overlap(new).filter(|pair| old.and_then(overlap) != Some(*pair))
    {
        let message = format!("{services} overlaps the range for Pods, {pods}");
        findings.push(OVERLAP.at(new.place(SERVICES), message));
    }

    let Some(old) = old.filter(|old| old.may_be_running()) else {
        return;
    };
    for field in [PODS, SERVICES, DOMAIN] {
        // A first value may only spell out what the cluster has.
        if let [Some(from), Some(to)] = [old, new].map(|state| json::get(state.cluster, field))
            && from != to
        {
            let finding = CHANGED.at(new.place(field), format!("a running cluster keeps {from}"));
            findings.push(finding.help("for other networks, make a new Cluster"));
        }
    }
    findings.extend(first_vpc(old, new));
}

/// The provider has made one by now. A live object shows which, and then another is refused.
fn first_vpc(old: &State, new: &State) -> Option<Finding> {
    let holders = [
        ("AWSCluster", NETWORK.aws.definition),
        ("AWSManagedControlPlane", NETWORK.eks.definition),
    ];
    holders.into_iter().find_map(|(kind, variable)| {
        let [from, to] = [old.object(kind)?, new.object(kind)?]
            .map(|object| json::text_at(object, "spec.network.vpc.id"));
        (from.is_empty() && !to.is_empty()).then(|| {
            let [before, after] = [old, new].map(|state| state.variable(&variable, "vpc.id"));
            let message = format!("a running cluster cannot move to {to} from the VPC that it has");
            let finding = CHANGED.at(new.blame(&before, after), message);
            finding.help("go on only if that is the VPC which the provider made for it")
        })
    })
}

/// A range for Pods, and one for Services that overlaps it.
fn overlap(state: &State) -> Option<(IpNet, IpNet)> {
    let ranges = |field| -> Vec<IpNet> {
        let blocks = json::get(state.cluster, field).map_or(&[][..], json::items);
        let parse = |block: &Value| block.as_str()?.parse().ok();
        blocks.iter().filter_map(parse).collect()
    };
    let mut pairs = ranges(PODS).into_iter().cartesian_product(ranges(SERVICES));
    pairs.find(|(a, b)| a.contains(b) || b.contains(a))
}
