use super::{State, consent, network};
use crate::base::finding::{Code, Finding};
use crate::base::json;
use crate::engine::variables::control_plane::KUBE_PROXY;

pub(super) const KEPT: Code = Code::warning(
    "kube-proxy-kept",
    "An update adds, removes or overrides `kubeProxy.mode` on a kubeadm cluster. The mode takes \
     effect only during `kubeadm init`, so the cluster keeps the kube-proxy that it has. The \
     exception is `disabled` where topopatch installs Cilium, which then takes over.",
);

/// kube-proxy's default mode.
const DEFAULT: &str = "iptables";

pub(super) fn check(old: &State, new: &State, findings: &mut Vec<Finding>) {
    if !old.may_be_running() {
        return;
    }
    let [before, after] = [old, new].map(|s| s.of_control_plane(&KUBE_PROXY.definition, "mode"));
    let is_off_on_eks = [old, new].map(|state| {
        let control_plane = state.object("AWSManagedControlPlane")?;
        Some(control_plane["spec"]["kubeProxy"]["disable"] == true)
    });
    if is_off_on_eks == [Some(false), Some(true)] {
        let message = "the AWS provider would delete the kube-proxy that forwards Services";
        let refusal = network::CHANGED.at(new.blame(&before, after), message);
        let (change, precondition) = (
            ("kube-proxy", "disabled"),
            "once the network plugin forwards Services",
        );
        return findings.extend(consent::require(new, change, precondition, refusal));
    }

    let [from, to] = [&before, &after].map(|setting| setting.value.map_or(DEFAULT, json::text));
    // The schema forbids replacing a mode, but not adding, removing or overriding one.
    let is_refused = before.value.and(after.value).is_some() && before.place == after.place;
    if from != to && !is_refused && new.object("KubeadmControlPlane").is_some() {
        let message = "a running cluster keeps the kube-proxy that it was created with";
        let help = "change the ConfigMap or the DaemonSet kube-proxy in the cluster itself";
        findings.push(KEPT.at(after.place, message).help(help));
    }
}
