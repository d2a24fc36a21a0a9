use crate::base::finding::Finding;
use crate::engine::generators::{Generator, Runs};
use crate::engine::item::Item;
use crate::engine::template::{Node, Target, Template};
use crate::engine::variables::registries::IMAGE_REPOSITORY;

pub(crate) const GENERATOR: Generator = Generator {
    name: "image-repository",
    description: "Sets the repository from which kubeadm pulls the images of the control plane \
        and kube-proxy. It also applies to etcd and CoreDNS, unless they have their own \
        repository.",
    runs: Runs::WhenSet,
    reads: &[IMAGE_REPOSITORY.definition],
    targets: &[Target::KUBEADM_CONTROL_PLANE],
    apply,
};

fn apply(item: &Item, template: &mut Template) -> Result<(), Finding> {
    let repository = item.get(&IMAGE_REPOSITORY).map(|repository| &repository.0);
    Node::of(template).set("clusterConfiguration.imageRepository", repository)
}
