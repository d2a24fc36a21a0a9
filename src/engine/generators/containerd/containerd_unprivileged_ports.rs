use super::containerd_apply::add_fragment;
use crate::engine::generators::{Generator, Runs};

pub(crate) const GENERATOR: Generator = Generator {
    name: "containerd-unprivileged-ports",
    description: "Lets containers that are not on the host's network bind ports below 1024 and \
                  send pings without a capability, as containerd 2 does by default.",
    runs: Runs::Always,
    reads: &[],
    targets: super::KUBEADM_NODES,
    apply: |_, template| add_fragment(template, "unprivileged-ports-config.toml", FRAGMENT),
};

const FRAGMENT: &str = include_str!("containerd_unprivileged_ports.toml");
