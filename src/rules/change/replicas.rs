use super::State;
use crate::finding::{Code, Finding};

pub(super) const CODE: Code = Code::error(
    "control-plane-replicas",
    "The control plane's provider would refuse `spec.topology.controlPlane.replicas`, after \
     Cluster API has admitted the Cluster. Stacked etcd needs an odd number of machines, other etcd \
     at least one, and an EKS control plane has none.",
);

pub(super) fn check(new: &State, findings: &mut Vec<Finding>) {
    let Some(count) = new.topology()["controlPlane"]["replicas"].as_u64() else {
        return;
    };
    let is_stacked = new.has_stacked_etcd() == Some(true);
    let (message, help) = if is_stacked && count % 2 == 0 {
        (
            "a control plane that runs etcd needs an odd number of replicas",
            "use 1, 3 or 5",
        )
    } else if count == 0 && new.object("KubeadmControlPlane").is_some() {
        ("a control plane needs a machine", "use 1 or more")
    } else if new.object("AWSManagedControlPlane").is_some() {
        ("an EKS control plane has no replicas", "remove the field")
    } else {
        return;
    };
    let place = new.place("spec.topology.controlPlane.replicas");
    findings.push(CODE.at(place, message).help(help));
}
