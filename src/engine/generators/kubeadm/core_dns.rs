use super::image;
use crate::base::finding::Finding;
use crate::base::scalars::Version;
use crate::engine::generators::{Generator, Runs};
use crate::engine::item::Item;
use crate::engine::template::{Node, Target, Template};
use crate::engine::variables::control_plane::CORE_DNS;

pub(crate) const GENERATOR: Generator = Generator {
    name: "core-dns",
    description: "Sets the CoreDNS image. If neither the variable nor the class has a tag, it \
        uses the tag that kubeadm ships with the control plane's minor version of Kubernetes, so \
        a Kubernetes upgrade also upgrades CoreDNS. Those tags are known for Kubernetes 1.22 to \
        1.36. For any other version, set `image.tag`.",
    runs: Runs::WhenSet,
    reads: &[CORE_DNS.definition],
    targets: &[Target::KUBEADM_CONTROL_PLANE],
    apply,
};

const TAG: &str = "clusterConfiguration.dns.imageTag";

/// The first and last minor of Kubernetes 1 that ship each tag. A row must never change.
const TAGS: [(u64, u64, &str); 10] = [
    (22, 22, "v1.8.4"),
    (23, 24, "v1.8.6"),
    (25, 26, "v1.9.3"),
    (27, 28, "v1.10.1"),
    (29, 29, "v1.11.1"),
    (30, 32, "v1.11.3"),
    (33, 33, "v1.12.0"),
    (34, 34, "v1.12.1"),
    (35, 35, "v1.13.1"),
    (36, 36, "v1.14.2"),
];

fn apply(item: &Item, template: &mut Template) -> Result<(), Finding> {
    let mut node = Node::of(template);
    let image = item.get(&CORE_DNS).and_then(|dns| dns.image.as_ref());
    image::set(&mut node, "clusterConfiguration.dns", image)?;
    if node.get(TAG).is_some_and(|tag| tag != "") {
        return Ok(());
    }
    let version = item.version()?;
    let Some(tag) = kubeadm_tag(&version) else {
        let message = format!(
            "must be set, because topopatch does not know the CoreDNS version for Kubernetes \
             {version}"
        );
        let help = "to find the tag, run `kubeadm config images list` with that version of kubeadm";
        return Err(item.refuse(&CORE_DNS, "image.tag", message).help(help));
    };
    node.set(TAG, tag)
}

/// The tag that kubeadm installs by default.
pub(crate) fn kubeadm_tag(kubernetes: &Version) -> Option<&'static str> {
    let reached = |minor| kubernetes.at_least(1, minor);
    let mut rows = TAGS.into_iter();
    rows.find_map(|(first, last, tag)| (reached(first) && !reached(last + 1)).then_some(tag))
}
