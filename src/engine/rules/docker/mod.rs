//! Rules for clusters of Docker containers.

mod cloud_init;
mod in_memory;

use super::Rule;

pub(crate) const RULES: &[Rule] = &[cloud_init::RULE, in_memory::RULE];
