use serde_json::Value;

use crate::base::finding::Finding;
use crate::base::json;
use crate::engine::rules::nutanix::ccm::{MISSING, is_missing};
use crate::engine::rules::{Rule, Topology};
use crate::engine::template::Target;
use crate::engine::variables::addons::AWS_CCM;

pub(super) const RULE: Rule = Rule {
    code: &MISSING,
    check,
};

fn check(topology: &Topology, findings: &mut Vec<Finding>) {
    let variable = &AWS_CCM.definition;
    // Only a kubelet with an external cloud provider waits for a CCM.
    let waits = topology.templates(&Target::KUBEADM_CONTROL_PLANE).any(|(_, spec)| {
        let flags = &spec["kubeadmConfigSpec"]["initConfiguration"]["nodeRegistration"]["kubeletExtraArgs"];
        let is_external = |flag: &Value| flag["name"] == "cloud-provider" && flag["value"] == "external";
        flags["cloud-provider"] == "external" || json::items(flags).iter().any(is_external)
    });
    for (item, _) in topology.templates(&Target::AWS_CLUSTER) {
        if waits && is_missing(item, variable) {
            let message =
                "the Cluster has no cloud controller manager, so its nodes would stay tainted";
            let help =
                "set addons.ccm to {}, or addons.ccm.install to false if you install one yourself";
            findings.push(MISSING.at(item.place(variable, ""), message).help(help));
        }
    }
}
