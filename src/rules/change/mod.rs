//! Rules about change: pure checks of a Cluster against its previous state, which no hook sees,
//! and of the fields of a Cluster that no hook is sent.
//!
//! They compare what the two states render, so that a rebase or a default of the class counts too.
//! Where either cannot be rendered they compare variables, and say nothing of what those leave
//! open.

mod core_dns;
mod encryption;
mod endpoint;
mod etcd;
mod etcd_roll;
mod image;
mod immutable;
mod kube_proxy;
mod network;
mod replicas;
mod state;

use crate::finding::{Code, Finding, normalise};
pub(crate) use state::State;

pub(crate) const CODES: &[&Code] = &[
    &core_dns::REFUSED,
    &core_dns::RISKY,
    &encryption::CODE,
    &endpoint::CHANGED,
    &endpoint::MISMATCH,
    &etcd::CODE,
    &etcd_roll::RISKY,
    &etcd_roll::SKIPPED,
    &image::CODE,
    &immutable::CODE,
    &network::CHANGED,
    &network::OVERLAP,
    &replicas::CODE,
];

/// The errors that protect etcd, beside the control plane.
pub(crate) const OF_ETCD: [&Code; 2] = [&etcd::CODE, &etcd_roll::SKIPPED];

/// Whether the change is not carried out, be it by our webhook or by the control plane provider's.
pub(crate) fn is_refusal(finding: &Finding) -> bool {
    finding.is_error() || finding.code == &core_dns::REFUSED
}

/// The findings about a Cluster that becomes `new`. Without `old`, it is being created.
pub(crate) fn check(old: Option<&State>, new: &State) -> Vec<Finding> {
    normalise([of_infrastructure(old, new), of_control_plane(old, new)].concat())
}

/// Those of [`check`] that protect the infrastructure cluster.
pub(crate) fn of_infrastructure(old: Option<&State>, new: &State) -> Vec<Finding> {
    let mut findings = Vec::new();
    endpoint::check(old, new, &mut findings);
    if let Some(old) = old {
        immutable::check_infrastructure(old, new, &mut findings);
    }
    normalise(findings)
}

/// The rest of [`check`].
pub(crate) fn of_control_plane(old: Option<&State>, new: &State) -> Vec<Finding> {
    let mut findings = Vec::new();
    network::check(old, new, &mut findings);
    replicas::check(new, &mut findings);
    if let Some(old) = old {
        for check in [
            core_dns::check,
            encryption::check,
            etcd::check,
            etcd_roll::check,
            image::check,
            immutable::check_control_plane,
            kube_proxy::check,
        ] {
            check(old, new, &mut findings);
        }
    }
    normalise(findings)
}
