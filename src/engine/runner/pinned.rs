//! Patches all templates of a pinned control plane or pool together, since a pin holds for all of
//! them or for none.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use serde_json::Value;

use super::resolve::Resolved;
use super::{Input, Trace};
use crate::base::finding::Finding;
use crate::engine::item::Item;
use crate::engine::pins::{self, Pin};

/// The final `spec` of each item whose part has a pin, by the item's position. `patch` gives an
/// item's `spec` without pins.
pub(super) fn specs(
    input: &Input,
    resolved: &Resolved,
    findings: &mut Vec<Finding>,
    patch: impl Fn(&Item, &Value, &mut Vec<Finding>) -> (Value, Option<Trace>),
) -> BTreeMap<usize, (Value, Option<Trace>)> {
    let cluster = resolved.items.first().map(|(item, _)| &item.cluster);
    let pins = cluster.map_or(Ok(Vec::new()), |cluster| pins::of_request(&cluster.builtin));
    let pins = pins.unwrap_or_else(|finding| {
        findings.push(finding);
        Vec::new()
    });
    let owners: BTreeSet<_> = pins.iter().map(Pin::owner).collect();
    let items = resolved.items.iter().enumerate();
    let parts = items
        .filter(|(_, (item, _))| owners.contains(&item.owner))
        .into_group_map_by(|(_, (item, _))| &item.owner);
    let mut all = BTreeMap::new();
    for members in parts.into_values() {
        let (mut part, mut traces) = (Vec::new(), Vec::new());
        for (position, (item, spec)) in members {
            let (patched, trace) = patch(item, spec, findings);
            part.push((item, patched));
            traces.push((position, trace));
        }
        match pins::apply(&pins, &mut part) {
            // Cluster API would log it at every reconcile.
            Ok(notice) => findings.extend(notice.filter(|_| input.is_in_process())),
            Err(finding) => findings.push(finding),
        }
        let specs = part.into_iter().zip(traces);
        all.extend(specs.map(|((_, spec), (position, trace))| (position, (spec, trace))));
    }
    all
}
