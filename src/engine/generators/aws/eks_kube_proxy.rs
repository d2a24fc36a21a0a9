use crate::base::finding::Finding;
use crate::engine::generators::{Generator, Runs};
use crate::engine::item::Item;
use crate::engine::template::{Target, Template};
use crate::engine::variables::aws::{EksKubeProxyMode, KUBE_PROXY};

pub(super) const GENERATOR: Generator = Generator {
    name: "eks-kube-proxy",
    description: "If the mode is `disabled`, sets `kubeProxy.disable`, which makes the AWS \
        provider delete kube-proxy from the EKS cluster. If no mode is set, the class's setting \
        is kept.",
    runs: Runs::WhenSet,
    reads: &[KUBE_PROXY.definition],
    targets: &[Target::EKS_CONTROL_PLANE],
    apply,
};

fn apply(item: &Item, template: &mut Template) -> Result<(), Finding> {
    let mode = item.get(&KUBE_PROXY).and_then(|proxy| proxy.mode.as_ref());
    template.set(
        "kubeProxy.disable",
        mode.map(|EksKubeProxyMode::Disabled| true),
    )
}
