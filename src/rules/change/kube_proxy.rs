use super::{State, network};
use crate::finding::Finding;
use crate::json;
use crate::variables::control_plane::KUBE_PROXY;

/// What kube-proxy does when it is told nothing.
const DEFAULT: &str = "iptables";

pub(super) fn check(old: &State, new: &State, findings: &mut Vec<Finding>) {
    let [before, after] = [old, new].map(|s| s.of_control_plane(&KUBE_PROXY.definition, "mode"));
    let [from, to] = [&before, &after].map(|setting| setting.value.map_or(DEFAULT, json::text));
    // The schema forbids replacing a mode, but not adding, removing or overriding one.
    let is_refused = before.value.and(after.value).is_some() && before.place == after.place;
    let is_kubeadm = new.object("KubeadmControlPlane").is_some();
    if from != to && !is_refused && is_kubeadm && old.may_be_running() {
        let message = "a running cluster keeps the kube-proxy that it was made with";
        let help = "change the ConfigMap or the DaemonSet kube-proxy in the cluster itself";
        findings.push(network::CHANGED.at(after.place, message).help(help));
    }
}
