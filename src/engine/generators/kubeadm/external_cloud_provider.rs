use super::api_server::ARGS;
use crate::base::finding::Finding;
use crate::engine::generators::{Generator, Runs};
use crate::engine::item::Item;
use crate::engine::template::{Node, Target, Template};

pub(crate) const GENERATOR: Generator = Generator {
    name: "external-cloud-provider",
    description: "Gives the API server the argument `cloud-provider=external`, unless the class \
        names a cloud provider. This applies only before Kubernetes 1.33, which removed the \
        argument. The class must set the arguments of the kubelet and the controller manager \
        itself.",
    runs: Runs::Always,
    reads: &[],
    targets: &[Target::KUBEADM_CONTROL_PLANE],
    apply,
};

fn apply(item: &Item, template: &mut Template) -> Result<(), Finding> {
    if item.version()?.at_least(1, 33) {
        return Ok(());
    }
    Node::of(template).default_arg(ARGS, "cloud-provider", "external")
}
