//! Decides which findings refuse a request.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::render::Side;
use crate::analysis::classes::Classes;
use crate::analysis::judge::{ClusterState, is_about_change, judge};
use crate::analysis::render::Registered;
use crate::base::finding::{Finding, Severity, normalise};
use crate::engine::hooks::Extension;
use crate::engine::rules::change::{self, Neighbours};

pub(super) struct Verdict {
    /// The errors that the request adds.
    pub(super) refusals: Vec<Finding>,
    /// Warnings, and the errors that the Cluster has already.
    pub(super) warnings: Vec<Finding>,
}

pub(super) fn of(
    extension: &Arc<Extension>,
    old: Option<&Side>,
    new: &Side,
    neighbours: &Neighbours,
) -> Verdict {
    let sides = [old, Some(new)];
    let rendered = sides.map(|side| Some(side?.render(extension)));
    let objects = sides.map(|side| side.map(Side::objects).unwrap_or_default());
    let classes = objects.each_ref().map(|objects| Classes::among(objects));
    let effective =
        (rendered[1].as_ref()).map(|rendered| new.effective_cluster(extension, rendered));
    let clusters = [old.map(|old| &old.cluster), effective.as_ref()];
    let extensions = Registered::new(Arc::clone(extension), BTreeMap::new(), &[]);
    let [before, after] = [0, 1].map(|side| {
        let cluster = clusters[side]?;
        let class = classes[side].of(cluster);
        Some(ClusterState {
            neighbours: Some(neighbours),
            ..ClusterState::new(cluster, class, rendered[side].as_ref()?, &extensions)
        })
    });

    let mut judgement = judge(before.as_ref(), after.as_ref());
    if !new.is_ours(extension) {
        // A Cluster that leaves is held only to what the move does to it.
        let alone = judge(None, after.as_ref());
        let its_own = [alone.added, alone.known].concat();
        judgement.known.clear();
        judgement
            .added
            .retain(|finding| is_about_change(finding.code) && !its_own.contains(finding));
    }
    if old.is_none() {
        judgement
            .added
            .extend(change::example_endpoint(&new.cluster));
    }
    let (refusals, warnings) = judgement.added.into_iter().partition(Finding::is_error);
    let mut warnings = normalise([warnings, judgement.known].concat());
    warnings.retain(|finding| finding.code.severity != Severity::Notice);
    Verdict { refusals, warnings }
}
