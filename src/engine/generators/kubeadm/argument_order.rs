use crate::base::finding::Finding;
use crate::engine::generators::{Generator, Runs};
use crate::engine::item::Item;
use crate::engine::template::{INIT_FLAGS, JOIN_FLAGS, Node, Target, Template};

pub(crate) const GENERATOR: Generator = Generator {
    name: "argument-order",
    description: "Sorts the arguments of the API server, controller manager, scheduler, etcd and \
        kubelet by name, so that reordering them in the class does not replace machines. It runs \
        last. In v1beta1 arguments are maps, which have no order.",
    runs: Runs::Always,
    reads: &[],
    targets: Target::KUBEADM_NODES,
    apply,
};

const ARGUMENTS: [&str; 6] = [
    "clusterConfiguration.apiServer.extraArgs",
    "clusterConfiguration.controllerManager.extraArgs",
    "clusterConfiguration.scheduler.extraArgs",
    "clusterConfiguration.etcd.local.extraArgs",
    INIT_FLAGS,
    JOIN_FLAGS,
];

fn apply(_: &Item, template: &mut Template) -> Result<(), Finding> {
    let mut node = Node::of(template);
    ARGUMENTS.iter().try_for_each(|path| node.sort_args(path))
}
