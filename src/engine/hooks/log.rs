//! Logging of hook calls. The log gets names and paths, and never a variable's value.

use tracing::{Span, debug, info, warn};

use super::Reply;
use crate::base::metrics::METRICS;
use crate::capi::wire::{HolderReference, Status};
use crate::engine::runner::{Step, Trace};

/// Keeps one line of the log short enough for collectors to leave it whole.
const LOGGED_FINDINGS: usize = 20;

pub(super) fn span(handler: &str, cluster: Option<&HolderReference>) -> Span {
    // The span has the level of the most severe event, so that every event names its Cluster.
    tracing::warn_span!(
        "hook",
        handler,
        namespace = cluster.map(|holder| holder.namespace.as_str()),
        cluster = cluster.map(|holder| holder.name.as_str()),
    )
}

/// Logs each finding's code and place. A finding's message may quote a value, so the message goes
/// only to Cluster API, which logs a failure itself.
pub(super) fn reply(reply: &Reply) {
    METRICS.found(&reply.findings);
    let findings = || -> Vec<String> {
        let first = reply.findings.iter().take(LOGGED_FINDINGS);
        first
            .map(|f| format!("{} at {}", f.code.name, f.place))
            .collect()
    };
    match reply.response.status {
        Status::Failure => warn!(findings = ?findings(), "refused"),
        Status::Success if reply.findings.is_empty() => debug!("answered"),
        Status::Success => info!(findings = ?findings(), "answered with warnings"),
    }
}

pub(super) fn trace(trace: &Trace) {
    let (template, owner) = (trace.template.to_string(), trace.owner.to_string());
    let _span = tracing::debug_span!("item", template, owner).entered();
    for (generator, step) in &trace.steps {
        let skipped = |reason: &str| debug!(generator, reason, "skipped");
        match step {
            Step::OtherTarget => skipped("it targets other templates"),
            Step::NotSet => skipped("its variable is not set"),
            Step::SkippedBySettings => skipped("the class's settings skip it"),
            Step::Failed => debug!(generator, "failed"),
            Step::Wrote(paths) => debug!(generator, wrote = ?paths, "ran"),
        }
    }
}
