//! Generators for a node's operating system and kubelet, under any bootstrap provider.

use super::Generator;

/// In running order.
pub(crate) const ALL: &[&Generator] = &[];
