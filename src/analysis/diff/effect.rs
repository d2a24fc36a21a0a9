//! What a changed field does to machines, as of Cluster API v1.14.
//!
//! Upstream's rules are in `controlplane/kubeadm/pkg/filters.go`, `mdutil.MachineTemplateUpToDate`
//! and the topology controller's `reconcileReferencedTemplate`.

use serde_json::Value;

use super::parts::Slot;
use super::verdict::{PartKind, Verdict};
use crate::base::diff::Difference;
use crate::base::json::{is_empty, items, text};
use crate::base::scalars::Version;
use crate::simulator;

pub(crate) const KUBEADM_CONTROL_PLANE: &str = "KubeadmControlPlane";

const REMEDIATE: &str = "cluster.x-k8s.io/remediate-machine";

/// The settings that propagate to running Machines in place, by their v1beta2 and v1beta1 names.
const IN_PLACE: [&str; 9] = [
    "clusterName",
    "deletion",
    "metadata",
    "minReadySeconds",
    "nodeDeletionTimeout",
    "nodeDrainTimeout",
    "nodeVolumeDetachTimeout",
    "readinessGates",
    "taints",
];

/// The object in which a field changed.
pub(crate) struct Subject<'a> {
    pub(crate) part: PartKind,
    pub(crate) slot: &'a Slot,
    /// The object after the change.
    pub(crate) object: &'a Value,
    /// False for a managed control plane, such as EKS.
    pub(crate) has_machines: bool,
}

pub(crate) fn of(subject: &Subject, difference: &Difference) -> Verdict {
    let keys = difference.keys();
    let Some((&"spec", keys)) = keys.split_first() else {
        return Verdict::Updated;
    };
    let rolls = match (subject.part, subject.slot) {
        (PartKind::Cluster | PartKind::Infrastructure, _)
        | (_, Slot::HealthCheck | Slot::Added(..)) => false,
        // A health check replaces each Machine that gets this annotation.
        (PartKind::ControlPlane | PartKind::MachineDeployment, Slot::Main)
            if keys.ends_with(&["metadata", "annotations", REMEDIATE]) =>
        {
            difference.values[1].is_some()
        }
        (_, Slot::Main) if keys == ["replicas"] => return Verdict::Scaled,
        (PartKind::ControlPlane, Slot::Main) => {
            subject.has_machines && rolls_control_plane(subject.object, keys, difference)
        }
        (PartKind::MachineDeployment | PartKind::MachinePool, Slot::Main) => match keys {
            ["rollout", "after"] | ["rolloutAfter"] => difference.values[1].is_some(),
            ["template", "spec", field, ..] => !IN_PLACE.contains(field),
            ["failureDomains" | "selector", ..] => true,
            _ => false,
        },
        (PartKind::Etcd, Slot::Main) => true,
        (_, Slot::Machines | Slot::Bootstrap) => {
            let is_kubeadm = subject.object["kind"] == "KubeadmConfigTemplate";
            let within = keys.strip_prefix(&["template", "spec"]);
            // Its webhook adds these to both sides of the controller's dry run.
            !(is_kubeadm && within.is_some_and(|keys| is_former_default(keys, difference)))
        }
    };
    match subject.part {
        _ if !rolls => Verdict::Updated,
        PartKind::MachinePool => Verdict::ProviderDecides,
        _ => Verdict::Replaced,
    }
}

fn rolls_control_plane(object: &Value, keys: &[&str], difference: &Difference) -> bool {
    let [old, new] = difference.values;
    let is_kubeadm = object["kind"] == KUBEADM_CONTROL_PLANE;
    match keys {
        ["rollout", "after"] | ["rolloutAfter"] => new.is_some(),
        ["rollout", "before", days] | ["rolloutBefore", days] => {
            *days == "certificatesExpiryDays"
                && new.and_then(Value::as_i64) > old.and_then(Value::as_i64)
        }
        // The contract has every provider pass these on to its Machines.
        ["machineTemplate", "spec", field, ..] | ["machineTemplate", field, ..] => {
            !IN_PLACE.contains(field)
        }
        ["machineTemplate"] => false,
        ["kubeadmConfigSpec", keys @ ..] if is_kubeadm => !is_ignored(object, keys, difference),
        ["version"] => true,
        _ => !is_kubeadm,
    }
}

/// Whether the kubeadm control plane leaves a field out when it compares a Machine with its spec.
fn is_ignored(object: &Value, keys: &[&str], difference: &Difference) -> bool {
    match keys {
        // The first is v1beta1's name for `timeouts.tlsBootstrapSeconds`. An empty list of taints
        // takes kubeadm's default one away.
        ["joinConfiguration", "discovery", "timeout"] | [.., "taints"] => false,
        ["clusterConfiguration", "dns", ..]
        | ["joinConfiguration", "discovery", ..]
        | [_, "timeouts", "controlPlaneComponentHealthCheckSeconds"]
        | [
            "clusterConfiguration",
            "apiServer",
            "timeoutForControlPlane",
        ] => true,
        [_, "featureGates", "ControlPlaneKubeletLocalMode"] => {
            let version = text(&object["spec"]["version"]).parse::<Version>();
            version.is_ok_and(|version| version.at_least(1, 31) && !version.at_least(1, 36))
                && only_spells(difference, |value| *value == true)
        }
        _ => is_former_default(keys, difference) || only_spells(difference, is_empty),
    }
}

pub(crate) fn is_former_default(keys: &[&str], difference: &Difference) -> bool {
    let default = match keys {
        ["format"] => "cloud-config",
        [_, "nodeRegistration", "imagePullPolicy"] => "IfNotPresent",
        [.., "user", "exec", "apiVersion"] => "client.authentication.k8s.io/v1",
        _ => return false,
    };
    only_spells(difference, |value| value == default)
}

/// Whether one side omits the field and the other sets it to its default.
fn only_spells(difference: &Difference, is_default: impl Fn(&Value) -> bool) -> bool {
    matches!(difference.values, [None, Some(value)] | [Some(value), None] if is_default(value))
}

/// Whether the machine that ran `kubeadm init` also matches the join configuration. If so, no
/// change to `initConfiguration` replaces it.
pub(crate) fn first_machine_matches_join(old: &Value, new: &Value) -> bool {
    // v1beta1 has the timeouts elsewhere.
    let [old, new] = [old, new].map(|object| {
        let mut object = object.clone();
        simulator::upgrade(&mut object);
        object["spec"]["kubeadmConfigSpec"].take()
    });
    let (init, join) = (&old["initConfiguration"], &new["joinConfiguration"]);
    let alike = ["nodeRegistration", "patches", "timeouts"];
    alike.iter().all(|key| init[key] == join[key])
        && items(&init["skipPhases"]) == items(&join["skipPhases"])
        && init["localAPIEndpoint"] == join["controlPlane"]["localAPIEndpoint"]
}
