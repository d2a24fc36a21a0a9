//! Generators for kubeadm and its control plane, on any infrastructure.

mod api_server_sans;
pub(crate) mod argument_order;
pub(crate) mod encryption_config;

use super::Generator;

/// In running order. `argument_order` is not here, as it follows every other family.
pub(crate) const ALL: &[&Generator] = &[&api_server_sans::GENERATOR];
