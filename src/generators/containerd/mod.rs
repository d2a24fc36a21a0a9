//! Generators for containerd and the registries that it pulls from.

use super::Generator;

/// In running order.
pub(crate) const ALL: &[&Generator] = &[];
