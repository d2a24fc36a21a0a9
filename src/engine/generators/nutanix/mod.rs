//! Generators for Nutanix clusters.

mod control_plane_endpoint;
mod failure_domains;
pub(crate) mod kube_vip;
pub(crate) mod machine_details;
pub(crate) mod managed_etcd;
mod prism_central;

use super::Generator;

/// In running order.
pub(crate) const ALL: &[&Generator] = &[
    &control_plane_endpoint::GENERATOR,
    &kube_vip::GENERATOR,
    &prism_central::GENERATOR,
    &machine_details::GENERATOR,
    &failure_domains::GENERATOR,
    &managed_etcd::GENERATOR,
];
