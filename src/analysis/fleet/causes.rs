//! Who wrote each changed field.

use std::collections::BTreeMap;

use serde_json::Value;

use super::Comparison;
use super::batch::PreparedSide;
use super::pairs::Pair;
use crate::analysis::diff::{Cause, Change, Fleet};
use crate::analysis::provenance::{self, Blame, Blamed};
use crate::base::finding::{FieldPath, ObjectId};
use crate::input::files::{Location, Locator};
use crate::simulator::Random;

/// Adds causes to the changes of `firsts`, which are Clusters with their indexes in `fleet`. A
/// removed field is attributed to its writer on the earlier side.
pub(super) fn add(
    comparison: &Comparison,
    prepared_sides: &[PreparedSide; 2],
    locators: &[Locator; 2],
    firsts: &BTreeMap<&ObjectId, (&Pair, usize)>,
    fleet: &mut Fleet,
) {
    for (side, prefix) in [(1, ""), (0, "formerly ")] {
        let is_open = |change: &Change| change.causes.is_empty() && !change.spots[side].is_empty();
        let mut wanted = Vec::new();
        for (pair, position) in firsts.values() {
            let mut changes = fleet.parts_mut(*position).iter().flat_map(|p| &p.changes);
            let cluster = pair.clusters[side].as_deref();
            wanted.extend(cluster.filter(|_| changes.any(is_open)));
        }
        if wanted.is_empty() {
            continue;
        }
        let input = prepared_sides[side].context.iter().copied().chain(wanted);
        for blame in provenance::record(
            input,
            comparison.crds,
            &comparison.environments[side].extensions,
            Random::Distinct,
            |_| true,
        ) {
            let parts = (firsts.get(&blame.cluster)).map(|(_, at)| fleet.parts_mut(*at));
            let changes = parts.into_iter().flatten().flat_map(|p| &mut p.changes);
            for change in changes.filter(|change| is_open(change)) {
                change.causes = causes(&blame, change, side, &locators[side], prefix);
            }
        }
    }
}

/// Returns the causes of `change` on one `side`. `blame` must be for the same side.
pub(crate) fn causes(
    blame: &Blame,
    change: &Change,
    side: usize,
    locator: &Locator,
    prefix: &str,
) -> Vec<Cause> {
    let describe = |cause: &provenance::Cause| {
        let location = cause.location(locator, &blame.cluster);
        Cause {
            description: format!("{prefix}by {cause}"),
            line: location.as_ref().and_then(Location::known_line),
            file: location.map(|location| location.file),
        }
    };
    let writers = merged(writers(blame, change, side));
    writers.iter().map(describe).collect()
}

fn writers<'a>(blame: &'a Blame, change: &Change, side: usize) -> Vec<&'a provenance::Cause> {
    let pieces = change.own_pieces(side);
    let of_spot = |(index, path): &(usize, FieldPath)| {
        let object = blame.objects.get(*index)?;
        Some(match &pieces {
            Some(pieces) => (pieces.iter())
                .filter_map(|p| first_writer(object, path, p))
                .collect(),
            None => object.causes(path),
        })
    };
    change.spots[side]
        .iter()
        .filter_map(of_spot)
        .flatten()
        .collect()
}

/// Finds the writer that first added `piece` to a string, ignoring later writers that changed other
/// lines.
fn first_writer<'a>(
    object: &'a Blamed,
    path: &FieldPath,
    piece: &str,
) -> Option<&'a provenance::Cause> {
    let field = object.fields.iter().find(|field| field.path == *path)?;
    let edits = field.history.iter().rev().take_while(|edit| {
        let text = edit.value.as_ref().and_then(Value::as_str);
        text.is_some_and(|text| Change::pieces(text).any(|other| other == piece))
    });
    Some(&edits.last()?.cause)
}

/// One cause for each author and variable: `taints[0].key` and `taints[1].effect` become `taints`.
fn merged(causes: Vec<&provenance::Cause>) -> Vec<provenance::Cause> {
    let mut merged = Vec::<provenance::Cause>::new();
    for cause in causes {
        let Some(known) = merged.iter_mut().find(|known| known.author == cause.author) else {
            merged.push(cause.clone());
            continue;
        };
        for input in &cause.inputs {
            let mut inputs = known.inputs.iter_mut();
            match inputs.find_map(|other| Some((shared(&other.name, &input.name)?, other))) {
                Some((length, other)) => {
                    other.name.truncate(length);
                    other.is_default &= input.is_default;
                }
                None => known.inputs.push(input.clone()),
            }
        }
    }
    merged
}

/// The length of the path that two names share, if that is more than the variable's own name.
fn shared(one: &str, other: &str) -> Option<usize> {
    let ends = one.match_indices(['.', '[']).map(|(at, _)| at);
    let ends: Vec<_> = ends
        .skip(usize::from(one != other))
        .chain([one.len()])
        .collect();
    ends.into_iter().rfind(|end| {
        let rest = one.get(..*end).and_then(|head| other.strip_prefix(head));
        rest.is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '[']))
    })
}
