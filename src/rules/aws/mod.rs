//! Rules for self-managed AWS clusters and for EKS.

mod placeholder;

use serde_json::Value;

use super::{Rule, Topology};
use crate::item::Item;
use crate::template::Target;

pub(crate) const RULES: &[Rule] = &[placeholder::RULE];

/// The templates that describe the cluster as a whole. Both kinds have the same fields for that.
fn clusters<'a>(topology: &Topology<'a>) -> impl Iterator<Item = (&'a Item, &'a Value)> {
    let eks = topology.templates(&Target::EKS_CONTROL_PLANE);
    topology.templates(&Target::AWS_CLUSTER).chain(eks)
}
