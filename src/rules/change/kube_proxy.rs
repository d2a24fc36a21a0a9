use super::{State, network};
use crate::finding::Finding;
use crate::json;
use crate::variables::control_plane::KUBE_PROXY;

/// What kube-proxy does when it is told nothing.
const DEFAULT: &str = "iptables";

/// Warns of a mode that is added or removed. The variable's schema forbids changing one.
pub(super) fn check(old: &State, new: &State, findings: &mut Vec<Finding>) {
    let [before, after] = [old, new].map(|s| s.of_control_plane(&KUBE_PROXY.definition, "mode"));
    let ([Some(mode), None] | [None, Some(mode)]) = [before.value, after.value] else {
        return;
    };
    let is_kubeadm = new.object("KubeadmControlPlane").is_some();
    if is_kubeadm && old.may_be_running() && json::text(mode) != DEFAULT {
        let message = "a running cluster keeps the kube-proxy that it was made with";
        let help = "change the ConfigMap or the DaemonSet kube-proxy in the cluster itself";
        findings.push(network::CHANGED.at(after.place, message).help(help));
    }
}
