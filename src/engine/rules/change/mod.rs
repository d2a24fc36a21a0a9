//! Rules about change: pure checks of a Cluster against its previous state, which no hook sees. A
//! check of a single state is here too if it reads a field that hooks do not receive, or if it must
//! refuse an edit without stopping a Cluster that already runs with the fault.
//!
//! The rules compare the objects that the two states render, so they also see the effect of a
//! rebase or of a default in the class. If either state cannot be rendered, they compare the
//! variables, and report nothing that the variables alone cannot show.

mod account;
mod addons;
mod aws_network;
mod consent;
mod core_dns;
mod encryption;
mod endpoint;
mod etcd;
mod etcd_roll;
mod image;
mod image_version;
mod immutable;
mod kube_proxy;
mod kubeadm_flags;
mod leaks;
mod neighbours;
mod network;
mod overrides;
mod pool_labels;
mod replicas;
mod state;
mod virtual_ip;

use serde_json::Value;

use crate::base::finding::{Code, Finding, normalise};
use crate::engine::variables::Definition;
use crate::engine::variables::aws::AwsVariable;
pub(crate) use addons::{check as of_addons, is_moot};
pub(crate) use endpoint::example_endpoint;
pub(crate) use image_version::minors as minors_in_name;
pub(crate) use kubeadm_flags::soften;
pub(crate) use leaks::shared_account;
pub(crate) use neighbours::Neighbours;
pub(crate) use state::State;

pub(crate) const CODES: &[&Code] = &[
    &account::CODE,
    &addons::CODE,
    &core_dns::REFUSED,
    &core_dns::RISKY,
    &encryption::CODE,
    &endpoint::CHANGED,
    &endpoint::EXAMPLE,
    &endpoint::MISMATCH,
    &etcd::CODE,
    &etcd::ENDPOINTS_REPLACED,
    &etcd_roll::ONLY_MEMBER,
    &etcd_roll::RISKY,
    &etcd_roll::SKIPPED,
    &image::CODE,
    &image_version::CODE,
    &immutable::CODE,
    &kube_proxy::KEPT,
    &kubeadm_flags::CODE,
    &leaks::CCM_SHARES_ACCOUNT,
    &leaks::IN_USER_DATA,
    &leaks::OVER_HTTP,
    &neighbours::ADDRESS_TAKEN,
    &neighbours::SECRET_SHARED,
    &network::CHANGED,
    &network::OVERLAP,
    &overrides::CODE,
    &pool_labels::CODE,
    &replicas::CODE,
    &virtual_ip::CODE,
];

/// The codes that the webhook never reports.
pub(crate) const OFFLINE_CODES: &[&Code] = &[
    &kubeadm_flags::IN_OTHER_CLASS,
    &neighbours::UNKNOWN_FAILURE_DOMAIN,
];

/// The errors that protect etcd, as distinct from the rest of the control plane.
pub(crate) const OF_ETCD: [&Code; 3] = [&etcd::CODE, &etcd_roll::ONLY_MEMBER, &etcd_roll::SKIPPED];

/// The findings about a Cluster that becomes `new`. Without `old`, it is being created.
pub(crate) fn check(old: Option<&State>, new: &State) -> Vec<Finding> {
    normalise([of_infrastructure(old, new), of_control_plane(old, new)].concat())
}

/// The checks of [`check`] that protect the infrastructure cluster.
pub(crate) fn of_infrastructure(old: Option<&State>, new: &State) -> Vec<Finding> {
    let mut findings = Vec::new();
    endpoint::check(old, new, &mut findings);
    if let Some(old) = old {
        for check in [
            account::check,
            aws_network::check,
            immutable::check_infrastructure,
        ] {
            check(old, new, &mut findings);
        }
    }
    normalise(findings)
}

/// The rest of [`check`].
pub(crate) fn of_control_plane(old: Option<&State>, new: &State) -> Vec<Finding> {
    let mut findings = Vec::new();
    network::check(old, new, &mut findings);
    for check in [
        image_version::check,
        kubeadm_flags::check,
        leaks::check,
        overrides::check,
        pool_labels::check,
        replicas::check,
    ] {
        check(new, &mut findings);
    }
    if let Some(old) = old {
        for check in [
            core_dns::check,
            encryption::check,
            etcd::check,
            etcd_roll::check,
            image::check,
            immutable::check_control_plane,
            kube_proxy::check,
            virtual_ip::check,
        ] {
            check(old, new, &mut findings);
        }
    }
    normalise(findings)
}

/// The object of each state that describes an AWS or an EKS cluster, and that provider's
/// `variable`.
fn aws_clusters<'a, T>(
    old: &State<'a>,
    new: &State<'a>,
    variable: &AwsVariable<T>,
) -> Option<(Definition, [&'a Value; 2])> {
    let kinds = [
        ("AWSCluster", variable.aws.definition),
        ("AWSManagedControlPlane", variable.eks.definition),
    ];
    let mut kinds = kinds.into_iter();
    kinds.find_map(|(kind, variable)| Some((variable, [old.object(kind)?, new.object(kind)?])))
}
