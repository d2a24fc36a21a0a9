use super::calico_rules::allow;
use crate::base::finding::Finding;
use crate::engine::generators::{Generator, Runs};
use crate::engine::item::Item;
use crate::engine::template::{Target, Template};
use crate::engine::variables::addons::{CNI, CniProvider};

pub(super) const GENERATOR: Generator = Generator {
    name: "cilium-rules",
    description: "If topopatch installs Cilium, allows Cilium's traffic between nodes. It adds \
        rules for tunnels, health checks and Hubble to `network.cni.cniIngressRules`, unless the \
        class already has them. The `-v1` handlers do not install Cilium.",
    runs: Runs::WhenSet,
    reads: &[CNI.definition],
    targets: &[Target::AWS_CLUSTER],
    apply,
};

const RULES: [(&str, &str, i32, i32); 4] = [
    ("VXLAN (cilium)", "udp", 8472, 8472),
    ("Geneve (cilium)", "udp", 6081, 6081),
    ("health checks (cilium)", "tcp", 4240, 4240),
    ("Hubble (cilium)", "tcp", 4244, 4244),
];

fn apply(item: &Item, template: &mut Template) -> Result<(), Finding> {
    let cni = item.get(&CNI);
    if cni.is_some_and(|cni| cni.installs(CniProvider::Cilium)) {
        allow(template, &RULES)?;
    }
    Ok(())
}
