//! How many machines a part has before and after a change.

use serde_json::Value;

use super::parts::{Parts, Slot};
use super::verdict::{PartId, PartKind};
use crate::capi::Object;
use crate::capi::labels::{AUTOSCALER_MAX, AUTOSCALER_MIN};

const AUTOSCALER: [&str; 2] = [AUTOSCALER_MIN, AUTOSCALER_MAX];

/// Returns the number of machines. Unless the topology sets `replicas`, a rendered pool shows only
/// its initial size.
pub(crate) fn count(parts: &Parts, id: &PartId) -> Option<u64> {
    if !has_machines(parts, id) {
        return Some(0);
    }
    let main = parts.all.get(id).and_then(|part| part.get(&Slot::Main));
    let live = main.filter(|main| main.is_live);
    live.and_then(|main| main.object["spec"]["replicas"].as_u64())
        .or_else(|| asked(parts, id))
}

/// The size with which a new part starts.
pub(super) fn first(parts: &Parts, id: &PartId) -> Option<u64> {
    count(parts, id).or_else(|| parts.object(id, &Slot::Main)?["spec"]["replicas"].as_u64())
}

pub(super) fn has_machines(parts: &Parts, id: &PartId) -> bool {
    match id.kind {
        PartKind::Cluster | PartKind::Infrastructure => false,
        PartKind::ControlPlane => (parts.object(id, &Slot::Main))
            .is_none_or(|main| super::parts::references(main).next().is_some()),
        _ => true,
    }
}

/// Returns the old and the new number of machines, if the change may alter the number.
pub(super) fn scaling(old: &Parts, new: &Parts, id: &PartId) -> Option<[Option<u64>; 2]> {
    let before = count(old, id);
    let after = match (asked(old, id), asked(new, id)) {
        // The field belongs to whoever scales the pool.
        (None, None) => return None,
        (Some(before), None) => Some(defaulted(new.object(id, &Slot::Main)?, before)),
        (_, after) => after,
    };
    (before != after && has_machines(new, id)).then_some([before, after])
}

/// Returns the `replicas` that the topology controller applies.
fn asked(parts: &Parts, id: &PartId) -> Option<u64> {
    let in_topology = (parts.entries.get(id)).and_then(|entry| entry.replicas());
    in_topology.or_else(|| {
        let (_, main) = parts.all.get(id)?.get(&Slot::Main)?.rendered?;
        main["spec"]["replicas"]
            .as_u64()
            .filter(|_| !id.kind.is_pool())
    })
}

/// Returns the `replicas` that Cluster API's webhooks default to when the field is removed.
fn defaulted(main: &Value, before: u64) -> u64 {
    match AUTOSCALER.map(|key| {
        Object(main)
            .annotation(key)
            .unwrap_or_default()
            .parse::<u64>()
    }) {
        [Ok(least), Ok(most)] => before.min(most).max(least),
        _ => 1,
    }
}
