//! When etcd's members must be replaced because certificates are about to expire.
//!
//! A member gets its certificates when it boots, and etcdadm-controller reissues the API servers'
//! client certificate at the end of each rollout. Nothing else renews them.

use k8s_openapi::jiff::{SignedDuration, Timestamp};

use super::control_plane::ControlPlane;
use super::external::CLIENT_SECRET;
use super::members::Etcd;
use crate::base::json::text;
use crate::capi::kind::Kind;
use crate::resources::plan::{Observed, Subject};
use crate::resources::secrets;

const DAY: SignedDuration = SignedDuration::from_hours(24);
/// How many days etcdadm's certificates are valid for.
const VALID_DAYS: i32 = 365;
/// With a longer period, new certificates would soon be due again.
const MOST_DAYS_EARLY: i32 = 180;

/// Whether a certificate expires within the control plane's own period for renewal. No renewal
/// starts during another rollout, which renews the certificates too.
pub(super) fn is_due(
    subject: &Subject,
    observed: &Observed,
    etcd: &Etcd,
    control_plane: &ControlPlane,
) -> bool {
    let is_settled = etcd.is_ready() && etcd.disowned.is_empty();
    let Some(days) = control_plane.renewal_days().filter(|_| is_settled) else {
        return false;
    };
    // New members replace the control plane too. The extra day keeps it from renewing first, and so
    // from rolling out twice.
    let period = DAY * (days.min(MOST_DAYS_EARLY) + 1);
    let of_members = etcd.owned.iter().filter_map(|member| {
        let created = text(&member.machine["metadata"]["creationTimestamp"]);
        let created: Timestamp = created.parse().ok()?;
        created.checked_add(DAY * VALID_DAYS).ok()
    });
    // A restore makes the Machines look new, but leaves this certificate as it was.
    let client = format!("{}-{CLIENT_SECRET}", subject.cluster.name);
    let of_client = observed.get(Kind::SECRET, &client);
    let mut expiries = of_members.chain(of_client.and_then(secrets::expiry));
    expiries.any(|expiry| expiry.duration_since(subject.now) < period)
}
