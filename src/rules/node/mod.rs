//! Rules for a node's operating system and kubelet, under any bootstrap provider.

use super::Rule;

pub(crate) const RULES: &[Rule] = &[];
