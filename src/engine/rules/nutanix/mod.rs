//! Rules for Nutanix clusters.

mod address_clash;
pub(crate) mod ccm;
pub(crate) mod ccm_credentials;
mod endpoint;
mod etcd_version;
mod failure_domains;
mod image;
mod machine_devices;
mod machine_size;
pub(crate) mod managed_etcd;
mod placeholder;
mod placement;
mod reserved_addresses;
mod trust_bundle;
mod user_data;
mod virtual_ip_address;
mod virtual_ip_port;

use super::Rule;
use crate::base::finding::{FieldPath, Place};
use crate::engine::item::Item;
use crate::engine::variables::nutanix::MACHINE_DETAILS;
pub(crate) use placement::CODE as PLACEMENT;

pub(crate) const RULES: &[Rule] = &[
    address_clash::RULE,
    ccm::MISSING_RULE,
    ccm::TAINT_RULE,
    ccm_credentials::RULE,
    endpoint::RULE,
    etcd_version::RULE,
    failure_domains::RULE,
    image::RULE,
    machine_devices::RULE,
    machine_size::RULE,
    managed_etcd::RULE,
    managed_etcd::MOVE_RULE,
    placeholder::RULE,
    placement::RULE,
    reserved_addresses::RULE,
    trust_bundle::SHARED_RULE,
    trust_bundle::UNCHECKED_RULE,
    user_data::RULE,
    virtual_ip_address::RULE,
    virtual_ip_port::RULE,
];

/// Returns where to report a field that has the same name in `machineDetails` and in the template.
fn blame_machine(item: &Item, field: impl Into<FieldPath>) -> Place {
    let field = field.into();
    item.blame(&MACHINE_DETAILS.definition, field.clone(), field)
}
