//! Generators for containerd and the registries that it pulls from.

mod containerd_apply;
mod containerd_logins;
pub(crate) mod containerd_metrics;
mod containerd_unprivileged_ports;
mod credential_plugin;
mod credentials_revision;
mod dispatcher;
pub(crate) mod registries;
pub(crate) mod registry_credentials;
mod registry_mirrors;
#[cfg(test)]
mod tests;

use super::Generator;
use crate::engine::template::Target;

/// In running order. The credential provider is pulled once containerd has its proxy and mirrors.
pub(crate) const ALL: &[&Generator] = &[
    &registry_mirrors::GENERATOR,
    &containerd_metrics::GENERATOR,
    &containerd_unprivileged_ports::GENERATOR,
    &containerd_apply::GENERATOR,
    &registry_credentials::GENERATOR,
    &credentials_revision::GENERATOR,
];

/// The EKS images write containerd's configuration themselves, after our commands have run.
const KUBEADM_NODES: &[Target] = Target::KUBEADM_NODES;
