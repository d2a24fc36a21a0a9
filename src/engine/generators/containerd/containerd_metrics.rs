use super::containerd_apply::add_fragment;
use crate::engine::generators::{Generator, Runs};

pub(crate) const GENERATOR: Generator = Generator {
    name: "containerd-metrics",
    description: "Has containerd serve Prometheus metrics on port 1338 of every interface, without \
                  authentication. A class that has its own \
                  `/etc/topopatch/containerd/patches/metrics-config.toml` keeps it.",
    runs: Runs::Always,
    reads: &[],
    targets: super::KUBEADM_NODES,
    apply: |_, template| add_fragment(template, "metrics-config.toml", FRAGMENT),
};

const FRAGMENT: &str = include_str!("containerd_metrics.toml");
