//! Generators for Nutanix clusters.

mod control_plane_endpoint;
mod failure_domains;
mod kube_vip;
mod machine_details;
mod prism_central;

use super::Generator;

/// In running order.
pub(crate) const ALL: &[&Generator] = &[
    &control_plane_endpoint::GENERATOR,
    &kube_vip::GENERATOR,
    &prism_central::GENERATOR,
    &machine_details::GENERATOR,
    &failure_domains::GENERATOR,
];
