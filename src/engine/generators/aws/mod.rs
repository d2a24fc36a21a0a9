//! Generators for self-managed AWS clusters and for EKS.
//!
//! The two differ in the key that holds their variables and in the template that describes the
//! cluster. So a shared generator has one mapping and two entries, `AWS` and `EKS`.

mod ami;
mod ami_type;
mod calico_rules;
mod cilium_rules;
mod cluster_tags;
mod eks_access_entries;
mod eks_addons;
mod eks_encryption;
mod eks_endpoint_access;
mod eks_kube_proxy;
mod eks_logging;
mod eks_oidc;
mod eks_oidc_provider;
pub(crate) mod gpu_image;
mod identity;
mod instance;
mod load_balancer;
mod machine_tags;
mod network;
mod placement_group;
mod placement_labels;
mod region;
mod security_groups;
mod spot;
#[cfg(test)]
mod tests;
mod volumes;
mod vpc_cni;

use super::Generator;
use crate::base::finding::Finding;
use crate::engine::template::Template;
use crate::engine::variables::aws::Tags;

/// The generators for a self-managed cluster, in running order.
pub(crate) const ALL: &[&Generator] = &[
    &calico_rules::GENERATOR,
    &region::AWS,
    &identity::AWS,
    &network::AWS,
    &load_balancer::GENERATOR,
    &cluster_tags::AWS,
    // Runs after the cluster's tags, which it overrides.
    &machine_tags::AWS,
    &instance::AWS,
    &ami::AWS,
    &security_groups::AWS,
    &volumes::AWS,
    &placement_group::AWS,
    &placement_labels::AWS,
    &spot::AWS,
];

/// The generators for an EKS cluster, in running order.
pub(crate) const EKS: &[&Generator] = &[
    &region::EKS,
    &identity::EKS,
    &network::EKS,
    &eks_kube_proxy::GENERATOR,
    &cluster_tags::EKS,
    &machine_tags::EKS,
    &instance::EKS,
    &ami::EKS,
    &security_groups::EKS,
    &volumes::EKS,
    &placement_group::EKS,
    &placement_labels::EKS,
    &spot::EKS,
    &ami_type::GENERATOR,
    &eks_endpoint_access::GENERATOR,
    &eks_logging::GENERATOR,
    &eks_encryption::GENERATOR,
    &eks_oidc::GENERATOR,
    &eks_oidc_provider::GENERATOR,
    &eks_access_entries::GENERATOR,
    &eks_addons::GENERATOR,
];

fn merge_tags(template: &mut Template, tags: Option<&Tags>) -> Result<(), Finding> {
    let mut tags = tags.into_iter().flat_map(|tags| &tags.0);
    tags.try_for_each(|(key, value)| template.set_key("additionalTags", key, value))
}

/// The generators that version 2 of the handlers adds, for self-managed clusters and for EKS.
pub(crate) const SINCE_2: &[&Generator] = &[&cilium_rules::GENERATOR];
pub(crate) const EKS_SINCE_2: &[&Generator] = &[&vpc_cni::GENERATOR, &gpu_image::GENERATOR];
