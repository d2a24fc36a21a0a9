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

/// Returns the time at which the first certificate expires, if that is within the control plane's
/// own period for renewal. No renewal starts during another rollout, which renews them too.
pub(super) fn due(
    subject: &Subject,
    observed: &Observed,
    etcd: &Etcd,
    control_plane: &ControlPlane,
) -> Option<Timestamp> {
    let period = DAY.checked_mul(control_plane.renewal_days()?)?;
    if !etcd.is_ready() || !etcd.disowned.is_empty() {
        return None;
    }
    let of_members = etcd.owned.iter().filter_map(|member| {
        let created = text(&member.machine["metadata"]["creationTimestamp"]);
        let created: Timestamp = created.parse().ok()?;
        created.checked_add(DAY * VALID_DAYS).ok()
    });
    // A restore makes the Machines look new, but leaves this certificate as it was.
    let client = format!("{}-{CLIENT_SECRET}", subject.cluster.name);
    let of_client = observed.get(Kind::SECRET, &client);
    let first = of_members.chain(of_client.and_then(secrets::expiry)).min();
    first.filter(|expiry| expiry.duration_since(subject.now) < period)
}
