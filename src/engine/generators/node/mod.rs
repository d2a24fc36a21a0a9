//! Generators for a node's operating system and kubelet, under any bootstrap provider.

pub(crate) mod http_proxy;
pub(crate) mod kubelet_configuration;
pub(crate) mod kubelet_flags;
mod kubelet_host;
mod kubelet_patches;
mod kubelet_reservations;
pub(crate) mod no_proxy;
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
    &kubelet_configuration::GENERATOR,
    &kubelet_reservations::GENERATOR,
];
