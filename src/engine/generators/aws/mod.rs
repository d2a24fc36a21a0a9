//! Generators for self-managed AWS clusters and for EKS.
//!
//! The two differ in the key that their variables stand under and in the template that describes
//! the cluster. So a shared generator has one mapping and two entries, `AWS` and `EKS`.

mod ami;
mod calico_rules;
mod cilium_rules;
mod cluster_tags;
mod eks_kube_proxy;
mod identity;
mod instance;
mod load_balancer;
mod machine_tags;
mod network;
mod placement_group;
mod placement_labels;
mod region;
mod security_groups;
#[cfg(test)]
mod tests;
mod volumes;
mod vpc_cni;

use super::Generator;
use crate::base::finding::Finding;
use crate::engine::template::Template;
use crate::engine::variables::aws::Tags;

/// Those of a self-managed cluster, in running order.
pub(crate) const ALL: &[&Generator] = &[
    &calico_rules::GENERATOR,
    &region::AWS,
    &identity::AWS,
    &network::AWS,
    &load_balancer::GENERATOR,
    &cluster_tags::AWS,
    // After the cluster's tags, which it overrides.
    &machine_tags::AWS,
    &instance::AWS,
    &ami::AWS,
    &security_groups::AWS,
    &volumes::AWS,
    &placement_group::AWS,
    &placement_labels::AWS,
];

/// Those of an EKS cluster, in running order.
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
];

fn merge_tags(template: &mut Template, tags: Option<&Tags>) -> Result<(), Finding> {
    let mut tags = tags.into_iter().flat_map(|tags| &tags.0);
    tags.try_for_each(|(key, value)| template.set_key("additionalTags", key, value))
}

/// What a self-managed cluster, and an EKS cluster, need where the handlers install Cilium.
pub(crate) const FOR_CILIUM: &Generator = &cilium_rules::GENERATOR;
pub(crate) const FOR_CILIUM_ON_EKS: &Generator = &vpc_cni::GENERATOR;
