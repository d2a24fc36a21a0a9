//! The annotation that allows a change which would break a running cluster unless the user has
//! prepared for it.

use super::State;
use crate::base::finding::Finding;
use crate::capi::Object;

/// A list of changes, separated by commas. Each says what changes and what it becomes, so an
/// annotation that is left behind does not allow the next change too.
const ANNOTATION: &str = "topopatch.io/allow-change";

/// The target of a change that removes something.
pub(super) const NONE: &str = "none";

/// Returns `refusal` unless the Cluster's annotation allows `subject` to become `target`.
/// `precondition` says when that is safe, as in "once a load balancer serves the endpoint".
pub(super) fn require(
    new: &State,
    (subject, target): (&str, &str),
    precondition: &str,
    refusal: Finding,
) -> Option<Finding> {
    let change = format!("{subject}:{}", target.replace(',', "+"));
    let allowed = Object(new.cluster)
        .annotation(ANNOTATION)
        .unwrap_or_default();
    let is_allowed = allowed.split(',').any(|entry| entry.trim() == change);
    let help = format!("{precondition}, annotate the Cluster with {ANNOTATION}={change}");
    (!is_allowed).then(|| refusal.help(help))
}
