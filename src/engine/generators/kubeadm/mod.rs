//! Generators for kubeadm and its control plane, on any infrastructure.

mod admission;
mod api_server;
mod api_server_sans;
pub(crate) mod argument_order;
mod audit;
pub(crate) mod audit_policy;
mod certificate_renewal;
pub(crate) mod core_dns;
mod encryption_at_rest;
pub(crate) mod encryption_config;
mod etcd;
mod external_cloud_provider;
pub(crate) mod external_etcd;
mod extra_args;
mod feature_gates;
mod image;
mod image_repository;
mod kube_proxy;
pub(crate) mod node_registration;
pub(crate) mod oidc;
mod pod_security_admission;

use super::Generator;

/// In running order. `argument_order` is not here, as it follows every other family.
pub(crate) const ALL: &[&Generator] = &[
    // These come first, because later generators keep the flags that are already set.
    &extra_args::GENERATOR,
    &audit::GENERATOR,
    &audit_policy::GENERATOR,
    &external_etcd::GENERATOR,
    &etcd::GENERATOR,
    &core_dns::GENERATOR,
    &api_server_sans::GENERATOR,
    &image_repository::GENERATOR,
    &encryption_at_rest::GENERATOR,
    &certificate_renewal::GENERATOR,
    &kube_proxy::GENERATOR,
    &pod_security_admission::GENERATOR,
    &node_registration::GENERATOR,
    &external_cloud_provider::GENERATOR,
    &oidc::GENERATOR,
    &feature_gates::GENERATOR,
];

#[cfg(test)]
mod tests;
