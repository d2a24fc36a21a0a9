use super::containerd_apply::{add_fragment, fragment_path};
use crate::base::finding::Finding;
use crate::engine::generators::{Generator, Runs};
use crate::engine::item::Item;
use crate::engine::template::{File, Node, Template};
use crate::engine::variables::node::EXPOSE_METRICS;

pub(crate) const GENERATOR: Generator = Generator {
    name: "containerd-metrics",
    description: "Makes containerd serve Prometheus metrics on port 1338, without authentication. \
        It listens on loopback, unless `exposeMetrics` is true or the handlers are `-v1`. A \
        class that has its own `/etc/topopatch/containerd/patches/metrics-config.toml` keeps it.",
    runs: Runs::Always,
    reads: &[EXPOSE_METRICS.definition],
    targets: super::KUBEADM_NODES,
    apply,
};

const NAME: &str = "metrics-config.toml";
pub(crate) const EXPOSED: &str = include_str!("containerd_metrics.toml");

fn apply(item: &Item, template: &mut Template) -> Result<(), Finding> {
    let asked = item.get(&EXPOSE_METRICS);
    let is_exposed = asked.map_or(!item.since(2), |expose| expose.0);
    let content = EXPOSED.replace("0.0.0.0", if is_exposed { "0.0.0.0" } else { "127.0.0.1" });
    if asked.is_none() {
        return add_fragment(template, NAME, &content);
    }
    let path = fragment_path(NAME);
    Node::of(template).add_file(
        EXPOSE_METRICS.definition.path,
        File::new(&path, "0600", &content),
    )
}
