//! Rules for clusters of Docker containers.

mod in_memory;

use super::Rule;

pub(crate) const RULES: &[Rule] = &[in_memory::RULE];
