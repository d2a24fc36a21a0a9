//! Pools whose upgrade an annotation holds back. Cluster API leaves such a pool wholly as it is.

use super::parts::{Parts, Slot};
use super::verdict::{Part, PartId, PartKind, Trigger, Verdict};
use crate::capi::Cluster;
use crate::capi::labels::{DEFER_UPGRADE, HOLD_SEQUENCE};

/// Whether the part is due for an upgrade that `new` holds back.
pub(super) fn waits(part: &Part, new: &Parts) -> bool {
    is_held(new, &part.id)
        && (part.changes.iter()).any(|change| change.trigger == Trigger::PoolVersion)
}

/// Whether the change lifts a hold, and no live object shows if an upgrade was waiting behind it.
pub(super) fn may_release(id: &PartId, old: &Parts, new: &Parts) -> bool {
    let main = old.all.get(id).and_then(|part| part.get(&Slot::Main));
    is_held(old, id) && !is_held(new, id) && main.is_none_or(|main| !main.is_live)
}

/// Takes the waiting pools out of an upgrade. An unchanged part is not shown, so the Cluster's own
/// part names them, and without a change there they keep the verdict that they will get.
pub(super) fn spare(parts: &mut [Part], new: &Parts) {
    let [cluster, others @ ..] = parts else {
        return;
    };
    if cluster.id.kind != PartKind::Cluster || cluster.verdict == Verdict::Unchanged {
        return;
    }
    for part in others {
        if part.verdict.rolls() && waits(part, new) {
            let id = part.id.clone();
            cluster.reasons.push(format!(
                "{id} stays as it is until the annotation that holds its upgrade is removed"
            ));
            *part = Part::new(id);
        }
    }
}

fn is_held(parts: &Parts, id: &PartId) -> bool {
    if !id.kind.is_pool() {
        return false;
    }
    let pools = Cluster(parts.cluster)
        .groups()
        .map(|(owner, pool)| (PartId::from(owner), pool));
    let mut is_sequence_held = false;
    for (other, pool) in pools.filter(|(other, _)| other.kind == id.kind) {
        is_sequence_held |= pool.annotation(HOLD_SEQUENCE).is_some();
        if other == *id {
            return is_sequence_held || pool.annotation(DEFER_UPGRADE).is_some();
        }
    }
    false
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::analysis::diff::compare;

    /// A Cluster with the pools `a`, `b` and `c`, of which `b` has an annotation.
    fn objects(version: &str, annotation: &str) -> Vec<Value> {
        let names = ["a", "b", "c"];
        let mut pools = names.map(|name| json!({"name": name, "replicas": 2}));
        pools[1]["metadata"] = json!({"annotations": {annotation: ""}});
        let topology = json!({"version": version, "workers": {"machineDeployments": pools}});
        let deployments = names.map(|name| {
            json!({
                "kind": "MachineDeployment",
                "metadata": {"labels": {"topology.cluster.x-k8s.io/deployment-name": name}},
                "spec": {"template": {"spec": {"version": version}}},
            })
        });
        let cluster = json!({"kind": "Cluster", "spec": {"topology": topology}});
        [cluster].into_iter().chain(deployments).collect()
    }

    fn replaced(parts: &[Part]) -> String {
        let parts = parts.iter().filter(|p| p.verdict == Verdict::Replaced);
        parts.filter_map(|part| part.id.name.as_deref()).collect()
    }

    #[test]
    fn a_held_pool_sits_an_upgrade_out() {
        for (annotation, pools) in [
            ("other", "abc"),
            (DEFER_UPGRADE, "ac"),
            (HOLD_SEQUENCE, "a"),
        ] {
            let [old, new] = ["v1.33.5", "v1.34.3"].map(|version| objects(version, annotation));
            let parts = compare(&old, &new);
            assert_eq!(replaced(&parts), pools);
            assert_eq!(parts[0].reasons.len(), 3 - pools.len());
        }
    }

    #[test]
    fn lifting_a_hold_counts_as_a_roll_without_live_objects() {
        for (annotation, pools) in [(DEFER_UPGRADE, "b"), (HOLD_SEQUENCE, "bc")] {
            let [old, new] = [annotation, "other"].map(|key| objects("v1.34.3", key));
            assert_eq!(replaced(&compare(&old, &new)), pools);
        }
    }
}
