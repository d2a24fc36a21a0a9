//! Decides which findings refuse a request.

use std::sync::Arc;

use super::judge::{Judged, Side};
use crate::base::finding::{Finding, Severity, normalise};
use crate::capi::Cluster;
use crate::engine::hooks::Extension;
use crate::engine::rules::change::{self, State};

pub(super) struct Verdict {
    /// The errors that the request adds.
    pub(super) refusals: Vec<Finding>,
    /// Warnings, and the errors that the Cluster has already.
    pub(super) warnings: Vec<Finding>,
}

pub(super) fn of(extension: &Arc<Extension>, old: Option<&Side>, new: &Side) -> Verdict {
    let judged = new.judge(extension);
    let old = old.map(|old| (old, old.judge(extension)));
    let before = old.as_ref().map(|(side, judged)| state(side, judged));
    let cluster = new.effective_cluster(extension, &judged);
    let after = State {
        cluster: &cluster,
        objects: &judged.objects,
    };

    // What is wrong with a Cluster does not hold it back until its class is one of ours.
    let mut known = Vec::new();
    if let Some((side, judged)) = &old {
        known = change::check(None, &state(side, judged));
        known.retain(|f| side.is_ours(extension) || !change::OF_SAFETY.contains(&f.code));
        known.extend(
            judged
                .findings
                .iter()
                .filter(|_| side.is_ours(extension))
                .cloned(),
        );
    }
    let known = normalise(known);
    // `clusterctl move` and restores create a Cluster that runs already, faults and all.
    let is_arriving = old.is_none() && Cluster(after.cluster).has_objects();

    let findings = change::check(before.as_ref(), &after);
    let mut findings = normalise(findings.into_iter().chain(judged.findings.clone()));
    findings.retain(|finding| finding.code.severity != Severity::Notice);
    if !new.is_ours(extension) {
        // A Cluster that leaves is held only to what the move does to it.
        let its_own = change::check(None, &after);
        findings.retain(|f| change::CODES.contains(&f.code) && !its_own.contains(f));
    }
    let (refusals, warnings) = findings.into_iter().partition(|finding| {
        finding.is_error() && !is_arriving && !known.iter().any(|old| old.covers(finding))
    });
    Verdict { refusals, warnings }
}

fn state<'a>(side: &'a Side, judged: &'a Judged) -> State<'a> {
    State {
        cluster: &side.cluster,
        objects: &judged.objects,
    }
}
