//! Without a cloud controller manager (CCM) no node gets its provider ID, and Cluster API waits for
//! that.

use serde_json::Value;

use crate::base::finding::{Code, Finding};
use crate::base::json;
use crate::engine::item::Item;
use crate::engine::rules::node::fixed_in_v2::MOVE;
use crate::engine::rules::{Rule, Topology};
use crate::engine::template::Target;
use crate::engine::variables::Definition;
use crate::engine::variables::addons::{NUTANIX_CCM, NutanixCcm};
use crate::engine::variables::node::TAINTS;

pub(crate) const MISSING: Code = Code::error(
    "ccm-missing",
    "A Nutanix or AWS Cluster under the `-v2` handlers has no `addons.ccm`. Without a cloud \
     controller manager its control plane stays at one machine, and health checks keep replacing its \
     workers. If you install a cloud controller manager yourself, set `addons.ccm.install` to \
     `false`.",
)
.since(2);

const NOT_TOLERATED: Code = Code::error(
    "ccm-not-tolerated",
    "The control plane has a taint that the CCM of the `-v1` handlers does not tolerate. The CCM \
     would never be scheduled, so the control plane would stay at one machine. The CCM of the \
     `-v2` handlers tolerates the control plane's taints.",
)
.since(2);

pub(super) const MISSING_RULE: Rule = Rule {
    code: &MISSING,
    check: check_missing,
};
pub(super) const TAINT_RULE: Rule = Rule {
    code: &NOT_TOLERATED,
    check: check_taints,
};

/// The CCM's Deployment tolerates these taints, with the effect `NoSchedule`, under every version
/// of the handlers.
const TOLERATED: [&str; 3] = [
    "node-role.kubernetes.io/control-plane",
    "node.cloudprovider.kubernetes.io/uninitialized",
    "node.kubernetes.io/not-ready",
];

/// Whether `item` must have a CCM, and `variable` does not ask for one.
pub(crate) fn is_missing(item: &Item, variable: &Definition) -> bool {
    item.since(2) && item.sees_variables() && !item.is_set(variable) && !item.is_faulty(variable)
}

fn check_missing(topology: &Topology, findings: &mut Vec<Finding>) {
    let variable = &NUTANIX_CCM.definition;
    for (item, _) in topology.templates(&Target::NUTANIX_CLUSTER) {
        if is_missing(item, variable) {
            let message = "the Cluster has no cloud controller manager, so its control plane \
                would stay at one machine";
            let help = "set addons.ccm.credentials.secretRef.name to a Secret with a read-only \
                Prism Central account, or addons.ccm.install to false if you install one \
                yourself";
            findings.push(MISSING.at(item.place(variable, ""), message).help(help));
        }
    }
}

fn check_taints(topology: &Topology, findings: &mut Vec<Finding>) {
    let mut clusters = topology.templates(&Target::NUTANIX_CLUSTER);
    if !clusters.any(|(item, _)| {
        !item.since(2) && item.get(&NUTANIX_CCM).is_some_and(NutanixCcm::is_installed)
    }) {
        return;
    }
    for (item, spec) in topology.templates(&Target::KUBEADM_CONTROL_PLANE) {
        for taint in blocking_taints(spec) {
            let message = format!(
                "under the -v1 handlers, the CCM does not tolerate the taint {}",
                taint["key"]
            );
            let place = item.blame(&TAINTS.definition, "", "kubeadmConfigSpec");
            findings.push(NOT_TOLERATED.at(place, message).help(MOVE));
        }
    }
}

/// The taints in the `spec` of a kubeadm control plane that keep the CCM off its nodes, unless the
/// CCM is given more tolerations.
pub(crate) fn blocking_taints(spec: &Value) -> impl Iterator<Item = &Value> {
    let lists = [
        "kubeadmConfigSpec.initConfiguration.nodeRegistration.taints",
        "kubeadmConfigSpec.joinConfiguration.nodeRegistration.taints",
        "machineTemplate.spec.taints",
        "machineTemplate.taints",
    ];
    let taints = lists
        .into_iter()
        .filter_map(|path| json::get(spec, path))
        .flat_map(json::items);
    taints.filter(|taint| match json::text(&taint["effect"]) {
        "NoSchedule" => !TOLERATED.contains(&json::text(&taint["key"])),
        effect => effect == "NoExecute",
    })
}
