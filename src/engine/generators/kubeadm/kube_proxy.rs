use crate::base::finding::Finding;
use crate::engine::generators::{Generator, Runs};
use crate::engine::item::Item;
use crate::engine::template::{File, Node, Target, Template};
use crate::engine::variables::control_plane::{KUBE_PROXY, KubeProxyMode};

pub(crate) const GENERATOR: Generator = Generator {
    name: "kube-proxy",
    description: "If the mode is `disabled`, makes `kubeadm init` skip kube-proxy. For any other \
        mode, it adds a script that writes the mode into the configuration of `kubeadm init` and \
        keeps the other fields of any `KubeProxyConfiguration` there. The mode takes effect only \
        when the cluster is created.",
    runs: Runs::WhenSet,
    reads: &[KUBE_PROXY.definition],
    targets: &[Target::KUBEADM_CONTROL_PLANE],
    apply,
};

const SKIP_PHASES: &str = "initConfiguration.skipPhases";
const PHASE: &str = "addon/kube-proxy";
const CONFIGURATION: &str = "/etc/kubernetes/kubeproxy-config.yaml";
const SCRIPT: File = File {
    path: "/etc/topopatch/set-kube-proxy-mode.sh",
    permissions: "0700",
    content: include_str!("kube_proxy.sh"),
};

fn apply(item: &Item, template: &mut Template) -> Result<(), Finding> {
    let mut node = Node::of(template);
    let mode = match item.get(&KUBE_PROXY).and_then(|proxy| proxy.mode.as_ref()) {
        None => return Ok(()),
        Some(KubeProxyMode::Disabled) => return node.upsert(SKIP_PHASES, &[], PHASE),
        Some(KubeProxyMode::Iptables) => "iptables",
        Some(KubeProxyMode::Nftables) => "nftables",
    };
    let mut skipped = node.list(SKIP_PHASES)?.iter();
    if skipped.any(|phase| phase == PHASE || phase == "addon") {
        let message = "must be disabled, because the class makes kubeadm skip kube-proxy";
        return Err(item.refuse(&KUBE_PROXY, "mode", message));
    }
    if node.file(CONFIGURATION)?.is_none() {
        let content = format!(
            "---\n\
             apiVersion: kubeproxy.config.k8s.io/v1alpha1\n\
             kind: KubeProxyConfiguration\n\
             mode: {mode}\n"
        );
        node.put_file(File {
            path: CONFIGURATION,
            permissions: "0644",
            content: &content,
        })?;
    }
    node.add_file(KUBE_PROXY.definition.path, SCRIPT)?;
    node.run_before(&format!("/bin/bash {} {mode}", SCRIPT.path))
}
