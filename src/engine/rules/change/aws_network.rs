//! Changes to the network that the AWS provider accepts, and carries out on a running cluster.

use serde_json::Value;

use super::network::CHANGED;
use super::{State, aws_clusters, consent};
use crate::base::finding::Finding;
use crate::base::json;
use crate::engine::rules::text;
use crate::engine::variables::addons::CNI;
use crate::engine::variables::aws::NETWORK;

const PORT: &str = "spec.clusterNetwork.apiServerPort";
const DEFAULT_PORT: u64 = 6443;

pub(super) fn check(old: &State, new: &State, findings: &mut Vec<Finding>) {
    if old.may_be_running() {
        let checks = [first_vpc, subnets, port, calico];
        findings.extend(checks.iter().filter_map(|check| check(old, new)));
    }
}

/// The provider has already created a VPC. If a live object shows its ID, any other VPC is refused.
fn first_vpc(old: &State, new: &State) -> Option<Finding> {
    let (variable, objects) = aws_clusters(old, new, &NETWORK)?;
    let [from, to] = objects.map(|object| json::text_at(object, "spec.network.vpc.id"));
    (from.is_empty() && !to.is_empty()).then_some(())?;
    let [before, after] = [old, new].map(|state| state.variable(&variable, "vpc.id"));
    let message = format!("a running cluster cannot move from its current VPC to {to}");
    let refusal = CHANGED.at(new.blame(&before, after), message);
    let precondition = "if that is the VPC that the provider created for this cluster";
    consent::require(new, ("vpc", to), precondition, refusal)
}

fn subnets(old: &State, new: &State) -> Option<Finding> {
    /// A subnet that the provider made has a name as its `id`.
    fn ids(object: &Value) -> Vec<&str> {
        let subnets = json::items(&object["spec"]["network"]["subnets"]).iter();
        let ids = subnets.flat_map(|subnet| [&subnet["id"], &subnet["resourceID"]]);
        ids.filter_map(text).collect()
    }
    let (variable, objects) = aws_clusters(old, new, &NETWORK)?;
    let [from, to] = objects.map(ids);
    let first = to.iter().min()?;
    (!from.is_empty() && !from.iter().any(|id| to.contains(id))).then_some(())?;
    let [before, after] = [old, new].map(|state| state.variable(&variable, "subnets"));
    let message = "a running cluster cannot lose all of its subnets at once";
    let refusal = CHANGED.at(new.blame(&before, after), message);
    let precondition = "add the new subnets first, or, if nothing runs in the old subnets";
    consent::require(new, ("subnets", first), precondition, refusal)
}

/// The provider takes the port of the load balancer's listener from this field.
fn port(old: &State, new: &State) -> Option<Finding> {
    old.object("AWSCluster")?;
    let [from, to] = [old, new].map(|state| {
        let port = json::get(state.cluster, PORT).and_then(Value::as_u64);
        port.filter(|port| *port != 0).unwrap_or(DEFAULT_PORT)
    });
    (from != to).then_some(())?;
    let message =
        format!("the load balancer cannot move from port {from}, which nodes use, to {to}");
    let refusal = CHANGED.at(new.place(PORT), message);
    let precondition = "if the control plane endpoint has that port";
    consent::require(
        new,
        ("api-server-port", &to.to_string()),
        precondition,
        refusal,
    )
}

fn calico(old: &State, new: &State) -> Option<Finding> {
    old.object("AWSCluster")?;
    let [before, after] = [old, new].map(|state| state.variable(&CNI.definition, "provider"));
    let [from, to] = [&before, &after].map(|setting| setting.value.and_then(text));
    (from == Some("Calico") && to != from).then_some(())?;
    let message = "the security groups would no longer let Calico's traffic pass between nodes";
    let refusal = CHANGED.at(after.place, message);
    let precondition = "once the cluster does not need those rules";
    consent::require(
        new,
        ("cni", to.unwrap_or(consent::NONE)),
        precondition,
        refusal,
    )
}
