//! A change to a registry's password or CA, which no rendered object shows.

use itertools::Itertools;

use super::{ClusterState, Judgement};
use crate::analysis::diff::{Part, PartKind, Verdict};
use crate::resources::plan::rotation::warning;

/// `running` gives the number of machines that a part has, if that is known.
pub(super) fn check(
    old: &ClusterState,
    new: &ClusterState,
    judgement: &mut Judgement,
    running: impl Fn(&Part) -> Option<u64>,
) {
    let [before, after] = [old, new].map(|state| &state.rendered.credentials);
    let changed = after
        .iter()
        .filter(|(which, hash)| before.get(which).is_some_and(|was| was != *hash));
    let what = changed
        .map(|((url, key), _)| format!("{key} of {url}"))
        .join(" and ");
    let is_whole = |part: &&mut Part| part.id.kind == PartKind::Cluster;
    let Some(whole) = judgement.parts.iter_mut().find(is_whole) else {
        return;
    };
    if what.is_empty() || whole.verdict == Verdict::Refused {
        return;
    }
    whole.verdict = whole.verdict.max(Verdict::Updated);
    let reason = format!("the Secret from which new machines get the {what} is updated");
    whole.reasons.push(reason);

    let boots_with_it = |part: &&Part| {
        (part.id.kind == PartKind::ControlPlane || part.id.kind.is_pool())
            && !matches!(part.verdict, Verdict::Created | Verdict::Deleted)
    };
    let staying = judgement
        .parts
        .iter()
        .filter(boots_with_it)
        .map(|part| match part.verdict {
            Verdict::Replaced if part.machines == running(part) => Some(0),
            Verdict::Replaced => Some(running(part)?.saturating_sub(part.machines?)),
            _ => running(part),
        });
    let finding = warning(new.rendered.cluster.clone(), staying.sum(), &what);
    judgement.added.extend(finding);
}
