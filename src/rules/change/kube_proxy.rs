use super::{State, network};
use crate::finding::{Code, Finding};
use crate::json;
use crate::variables::control_plane::KUBE_PROXY;

pub(super) const CODE: Code = Code::error(
    "kube-proxy-changed",
    "An update changes `kubeProxy.mode` from one value to another. The variable's schema forbids \
     that, so Cluster API refuses the update.",
);

/// What kube-proxy does when it is told nothing.
const DEFAULT: &str = "iptables";

pub(super) fn check(old: &State, new: &State, findings: &mut Vec<Finding>) {
    let [before, after] = [old, new].map(|s| s.of_control_plane(&KUBE_PROXY.definition, "mode"));
    let [from, to] = [&before, &after].map(|setting| setting.value.map(json::text));
    let is_kubeadm = new.object("KubeadmControlPlane").is_some();
    let finding = match (from, to) {
        (Some(from), Some(to)) if from != to => {
            CODE.at(after.place, format!("cannot change from {from} to {to}"))
        }
        _ if is_kubeadm
            && old.may_be_running()
            && from.unwrap_or(DEFAULT) != to.unwrap_or(DEFAULT) =>
        {
            let message = "a running cluster keeps the kube-proxy that it was made with";
            network::CHANGED.at(after.place, message)
        }
        _ => return,
    };
    findings.push(
        finding.help("change the ConfigMap or the DaemonSet kube-proxy in the cluster itself"),
    );
}
