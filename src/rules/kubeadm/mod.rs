//! Rules for kubeadm and its control plane, on any infrastructure.

use super::Rule;

pub(crate) const RULES: &[Rule] = &[];
