use crate::base::finding::Finding;
use crate::engine::generators::{Generator, Runs};
use crate::engine::item::Item;
use crate::engine::template::{Target, Template};
use crate::engine::variables::addons::{CNI, CniProvider};

pub(super) const GENERATOR: Generator = Generator {
    name: "eks-vpc-cni",
    description: "If topopatch installs Cilium, sets `vpcCni.disable`, which makes the AWS \
        provider delete Amazon's own network plugin from the EKS cluster. The `-v1` handlers do \
        not install Cilium.",
    runs: Runs::WhenSet,
    reads: &[CNI.definition],
    targets: &[Target::EKS_CONTROL_PLANE],
    apply,
};

fn apply(item: &Item, template: &mut Template) -> Result<(), Finding> {
    let cni = item.get(&CNI);
    let is_replaced = cni.is_some_and(|cni| cni.installs(CniProvider::Cilium));
    template.set("vpcCni.disable", is_replaced.then_some(true))
}
