//! Generators for a node's operating system and kubelet, under any bootstrap provider.

pub(crate) mod http_proxy;
pub(crate) mod kubelet_configuration;
mod kubelet_extra_args;
pub(crate) mod kubelet_flags;
pub(super) mod kubelet_host;
mod kubelet_patches;
mod kubelet_reservations;
pub(crate) mod no_proxy;
mod node_labels;
pub(crate) mod ntp;
mod taints;
#[cfg(test)]
mod tests;
pub(crate) mod users;

use super::Generator;

/// In running order.
pub(crate) const ALL: &[&Generator] = &[
    &http_proxy::GENERATOR,
    &users::GENERATOR,
    &ntp::GENERATOR,
    &taints::GENERATOR,
    &node_labels::GENERATOR,
    // Runs before `kubelet-configuration`, which reads the flags that are already set.
    &kubelet_extra_args::GENERATOR,
    &kubelet_configuration::GENERATOR,
    &kubelet_reservations::GENERATOR,
];
