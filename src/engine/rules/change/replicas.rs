use serde_json::Value;

use super::State;
use crate::base::finding::{Code, Finding};
use crate::base::json;

pub(super) const CODE: Code = Code::error(
    "control-plane-replicas",
    "The control plane's provider would refuse `spec.topology.controlPlane.replicas`, after \
     Cluster API has admitted the Cluster. With stacked etcd, the number of replicas must be odd. \
     With external or managed etcd, it must be at least 1. With a `maxSurge` of 0, it must be at \
     least 3. An EKS control plane has no replicas.",
);

pub(super) fn check(new: &State, findings: &mut Vec<Finding>) {
    let Some(count) = new.view().control_plane().replicas() else {
        return;
    };
    let is_stacked = new.has_stacked_etcd() == Some(true);
    let (message, help) = if is_stacked && count % 2 == 0 {
        (
            "a control plane that runs etcd needs an odd number of replicas",
            "use 1, 3 or 5",
        )
    } else if count == 0 && new.object("KubeadmControlPlane").is_some() {
        (
            "a control plane needs at least one replica",
            "use 1 or more",
        )
    } else if count < 3 && new.object("KubeadmControlPlane").is_some_and(has_no_surge) {
        (
            "a control plane with a maxSurge of 0, or of a percentage, needs 3 replicas",
            "use 3 or more, or a class whose control plane has a maxSurge of 1",
        )
    } else if new.object("AWSManagedControlPlane").is_some() {
        ("an EKS control plane has no replicas", "remove the field")
    } else {
        return;
    };
    let place = new.place("spec.topology.controlPlane.replicas");
    findings.push(CODE.at(place, message).help(help));
}

/// The provider reads a percentage as 0.
fn has_no_surge(control_plane: &Value) -> bool {
    // v1beta2, then v1beta1.
    ["spec.rollout.strategy", "spec.rolloutStrategy"]
        .iter()
        .any(|field| {
            let surge = json::get(control_plane, &format!("{field}.rollingUpdate.maxSurge"));
            surge.is_some_and(|surge| surge == 0 || surge.as_str().is_some_and(|text| text != "1"))
        })
}
