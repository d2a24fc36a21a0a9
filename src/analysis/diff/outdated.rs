//! How many of a live part's machines no longer match its spec.

use serde_json::Value;

use super::parts::{Parts, Slot};
use super::verdict::{PartId, PartKind};
use crate::base::json::{self, items};
use crate::capi::Object;
use crate::capi::labels::PAUSED;

/// What a MachineDeployment compares with each of its MachineSets.
const COMPARED: [&str; 4] = [
    "spec.template.spec.version",
    "spec.template.spec.failureDomain",
    "spec.template.spec.bootstrap.configRef.name",
    "spec.template.spec.infrastructureRef.name",
];

/// Keeps only the fields of a Machine or a MachineSet that are read. A fleet has too many to keep
/// whole.
pub(crate) fn essentials(object: &Value) -> Value {
    let identity = [
        "apiVersion",
        "kind",
        "metadata.name",
        "metadata.namespace",
        "metadata.uid",
    ];
    let others = [
        "metadata.labels",
        "metadata.ownerReferences",
        "status.replicas",
    ];
    let mut kept = Value::Null;
    for field in identity.into_iter().chain(others).chain(COMPARED) {
        json::set_some(&mut kept, field, json::get(object, field).cloned());
    }
    let status = &object["status"];
    let conditions = items(&status["conditions"])
        .iter()
        .chain(items(&status["v1beta2"]["conditions"]));
    let up_to_date: Value = conditions
        .filter(|found| found["type"] == "UpToDate")
        .cloned()
        .collect();
    json::set(&mut kept, "status.conditions", up_to_date);
    kept
}

/// Counts a part's outdated machines. Returns `None` if the live objects do not show them.
pub(crate) fn count(parts: &Parts, id: &PartId) -> Option<u64> {
    let main = parts
        .all
        .get(id)?
        .get(&Slot::Main)
        .filter(|main| main.is_live)?;
    let main = &*main.object;
    let status = &main["status"];
    // A controller that has not seen the spec has not judged the machines by it either.
    let is_judged = Object(main).annotation(PAUSED).is_none()
        && (status.get("observedGeneration"))
            .is_none_or(|seen| *seen == main["metadata"]["generation"]);
    let owned =
        |owner| (parts.machines.iter()).filter(move |o| Object(o).belongs_to(Object(owner)));
    let is_outdated = |machine: &&Value| Object(machine).condition("UpToDate")["status"] == "False";
    let has_children = owned(main).next().is_some();
    let follows_sets = is_judged || main["spec"]["rollout"]["after"].is_null();
    if id.kind == PartKind::MachineDeployment && has_children && follows_sets {
        let of_set = |set| {
            if COMPARED
                .iter()
                .all(|field| json::get(set, field) == json::get(main, field))
            {
                owned(set).filter(is_outdated).count() as u64
            } else {
                (owned(set).count() as u64).max(set["status"]["replicas"].as_u64().unwrap_or(0))
            }
        };
        return Some(owned(main).map(of_set).sum());
    }
    if !is_judged {
        None
    } else if has_children {
        Some(owned(main).filter(is_outdated).count() as u64)
    } else {
        let current = status
            .get("upToDateReplicas")
            .or(status.get("updatedReplicas"));
        Some(
            status["replicas"]
                .as_u64()?
                .saturating_sub(current?.as_u64()?),
        )
    }
}
