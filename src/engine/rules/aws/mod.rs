//! Rules for self-managed AWS clusters and for EKS.
//!
//! Most rules repeat a check that the AWS provider makes only when the object is created, with a
//! message that names no variable.

mod ami;
mod bootstrap;
mod ccm;
mod eks_addons;
mod eks_name;
mod eks_version;
mod image_type;
mod machine;
mod machine_size;
mod network;
mod placeholder;
mod region;
mod service_range;
mod ssh_key;
mod tags;
mod unlikely_name;
mod user_data;
mod volumes;

use serde_json::Value;

use super::{Rule, Topology};
use crate::engine::item::Item;
use crate::engine::template::Target;

pub(crate) const RULES: &[Rule] = &[
    ami::RULE,
    ami::LOOKUP_UNUSED,
    bootstrap::RULE,
    bootstrap::CUSTOM_AMI,
    ccm::RULE,
    eks_addons::RULE,
    eks_name::RULE,
    eks_version::RULE,
    image_type::DRIVERS,
    image_type::RULE,
    machine::RULE,
    machine_size::RULE,
    network::RULE,
    placeholder::RULE,
    region::RULE,
    service_range::RULE,
    ssh_key::RULE,
    tags::RULE,
    unlikely_name::RULE,
    user_data::RULE,
    volumes::RULE,
];

/// The templates that describe the cluster as a whole. Both kinds have the same fields for that.
fn clusters<'a>(topology: &Topology<'a>) -> impl Iterator<Item = (&'a Item, &'a Value)> {
    let eks = topology.templates(&Target::EKS_CONTROL_PLANE);
    topology.templates(&Target::AWS_CLUSTER).chain(eks)
}

fn clusters_and_machines<'a>(
    topology: &Topology<'a>,
) -> impl Iterator<Item = (&'a Item, &'a Value)> {
    clusters(topology).chain(topology.templates(&Target::AWS_MACHINE))
}
