//! Moves a release to another repository, which CAAPH would do by uninstalling it.
//!
//! The write that gives a proxy its new repository also pauses it. Its HelmReleaseProxy then loses
//! its finalizer and is deleted, so Helm is never asked. Once the pause ends, CAAPH makes a new
//! one, which finds the release and leaves it alone. The objects show which step is next, so the
//! move can be interrupted at any point.

use std::time::Duration;

use k8s_openapi::jiff::Timestamp;
use serde_json::{Value, json};

use super::proxy::releases_of;
use crate::base::json::items;
use crate::capi::Object;
use crate::capi::labels::PAUSED;
use crate::resources::plan::{Observed, Subject, Write};

/// When a HelmReleaseProxy of the earlier repository was last seen.
const MOVING: &str = "topopatch.io/moving-repository";
/// CAAPH may still be acting on the proxy as it was, and make one more.
const QUIET: Duration = Duration::from_secs(10);

/// Whether two `spec`s have the same repository. CAAPH applies new credentials only together with
/// new values, so credentials are compared too.
pub(super) fn is_same(one: &Value, other: &Value) -> bool {
    ["repoURL", "credentials", "tlsConfig"]
        .iter()
        .all(|field| one[field] == other[field])
}

pub(in crate::resources::plan) fn is_moving(object: &Value) -> bool {
    Object(object).annotation(MOVING).is_some()
}

/// The annotations that start a move.
pub(super) fn pause(now: Timestamp) -> Value {
    json!({PAUSED: "true", MOVING: now.to_string()})
}

/// The next writes of a move, or else how long it has to wait.
pub(in crate::resources::plan) fn finish_move(
    subject: &Subject,
    observed: &Observed,
    proxy: &Value,
) -> (Vec<Write>, Option<Duration>) {
    let Some(seen) = Object(proxy).annotation(MOVING) else {
        return (Vec::new(), None);
    };
    let now = subject.now;
    let is_old =
        |release: &&Value| is_moving(release) || !is_same(&release["spec"], &proxy["spec"]);
    let writes = match releases_of(subject, observed, proxy)
        .into_iter()
        .find(is_old)
    {
        // The pause keeps CAAPH from seeing the edit, and putting its finalizer back.
        Some(old) if !items(&old["metadata"]["finalizers"]).is_empty() => Vec::from_iter(
            Write::patch(old, &json!({"finalizers": null, "annotations": pause(now)})),
        ),
        // If CAAPH puts the finalizer back anyway, the deletion's precondition fails.
        Some(old) => {
            let restart = Write::patch(proxy, &json!({"annotations": pause(now)}));
            restart.into_iter().chain([Write::delete(old)]).collect()
        }
        None => {
            let quiet = seen
                .parse()
                .map_or(QUIET, |seen| now.duration_since(seen).unsigned_abs());
            if let Some(rest) = QUIET.checked_sub(quiet).filter(|rest| !rest.is_zero()) {
                return (Vec::new(), Some(rest));
            }
            Vec::from_iter(Write::patch(
                proxy,
                &json!({"annotations": {PAUSED: null, MOVING: null}}),
            ))
        }
    };
    let explain = |write: Write| write.in_order_to("move it to another repository");
    (writes.into_iter().map(explain).collect(), None)
}
