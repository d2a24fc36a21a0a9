//! Generators for Nutanix clusters.

pub(crate) mod control_plane_endpoint;
pub(crate) mod failure_domains;
pub(crate) mod kube_vip;
pub(crate) mod machine_details;
pub(crate) mod prism_central;
