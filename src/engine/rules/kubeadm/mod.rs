//! Rules for kubeadm and its control plane, on any infrastructure.

mod certificate_renewal;
mod core_dns_tag;
mod nftables;
mod system_pods;

use super::Rule;

pub(crate) const RULES: &[Rule] = &[
    certificate_renewal::RULE,
    core_dns_tag::RULE,
    nftables::RULE,
    system_pods::RULE,
];
