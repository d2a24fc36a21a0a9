//! The ways in which Cluster API holds back a rollout, such as a pause. The code calls each of them
//! a brake. A change replaces no machines while a brake stays on, and lifting a brake starts every
//! rollout that was waiting.

use std::collections::BTreeSet;

use serde_json::Value;

use super::compare::{Circumstances, Edited, assume_the_worst};
use super::parts::{Parts, Slot};
use super::verdict::{Part, PartId, PartKind, Trigger, Verdict};
use super::{outdated, pending, replicas, timing};
use crate::base::diff::Difference;
use crate::base::finding::{FieldPath, counted};
use crate::capi::labels::{BEFORE_UPGRADE, DEFER_UPGRADE, HOLD_SEQUENCE, OUR_PAUSE, PAUSED};
use crate::capi::{Cluster, Object};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Brake {
    ClusterPaused,
    /// The annotation on a Cluster, which stops only the topology controller.
    TopologyPaused,
    ClassPaused,
    ExtensionPaused,
    UpgradeHook,
    UpgradeDeferred,
    /// A paused control plane also holds back a pool's upgrade, which has to follow the control
    /// plane's.
    ControlPlanePaused,
    Paused,
    OnDelete,
    DeletionHook,
}

/// A part's brakes before and after a change.
pub(super) struct Brakes([BTreeSet<Brake>; 2]);

impl Brake {
    fn name(self) -> &'static str {
        match self {
            Self::ClusterPaused => "the Cluster's pause",
            Self::TopologyPaused => "the Cluster's paused annotation",
            Self::ClassPaused => "the ClusterClass's pause",
            Self::ExtensionPaused => "the ExtensionConfig's pause",
            Self::UpgradeHook => "the Cluster's before-upgrade annotation",
            Self::UpgradeDeferred => "the annotation that defers its upgrade",
            Self::ControlPlanePaused => "the control plane's pause",
            Self::Paused => "its paused annotation",
            Self::OnDelete => "the strategy OnDelete",
            Self::DeletionHook => "a deletion hook on its machines",
        }
    }

    /// Whether the brake stops Cluster API from writing, so that a waiting change still shows as a
    /// difference.
    fn stops_writes(self) -> bool {
        matches!(
            self,
            Self::TopologyPaused
                | Self::ClassPaused
                | Self::ExtensionPaused
                | Self::UpgradeHook
                | Self::UpgradeDeferred
                | Self::ControlPlanePaused
        )
    }
}

impl Brakes {
    /// Finds a part's brakes. `foreign` lists the fields of the live object that other managers
    /// set, which the change keeps.
    pub(super) fn of(id: &PartId, old: &Parts, new: &Parts, foreign: &[FieldPath]) -> Self {
        let [before, after] = [old, new].map(|parts| on_object(parts, id));
        let staying = before.iter().filter(|(_, field)| foreign.contains(field));
        let own = [
            before.iter().collect(),
            after.iter().chain(staying).collect::<Vec<_>>(),
        ];
        let all = |parts, own: &[&(Brake, FieldPath)]| {
            let own = own.iter().map(|(brake, _)| *brake);
            on_cluster(parts, id).chain(own).collect()
        };
        Self([all(old, &own[0]), all(new, &own[1])])
    }

    /// Makes the part roll if a brake is lifted while machines are outdated, or may be.
    pub(super) fn lift(&self, part: &mut Part, old: &Parts) {
        let [before, after] = &self.0;
        let is_live = is_live(old, &part.id);
        let mut lifted = before.difference(after);
        let Some(brake) = lifted.find(|brake| !(is_live && brake.stops_writes())) else {
            return;
        };
        let name = brake.name();
        if old.has_upgrade_plan
            && !is_live
            && !matches!(brake, Brake::OnDelete | Brake::DeletionHook)
        {
            let reason = format!(
                "{name} is lifted, so a pending upgrade may start, which replaces each machine \
                 once for every minor version"
            );
            assume_the_worst(part, old, true, &reason);
            part.machines = None;
            return;
        }
        if part.verdict.rolls() && part.machines == replicas::count(old, &part.id) {
            return;
        }
        match outdated::count(old, &part.id) {
            Some(0) => {}
            Some(count) if part.id.kind != PartKind::MachinePool => {
                // The one machine that a change to initConfiguration reaches may be among them.
                (part.verdict, part.machines) = (Verdict::Replaced, Some(count));
                part.reasons.push(format!(
                    "{name} is lifted, and had held back {}",
                    machines(count)
                ));
            }
            _ => {
                let reason = format!(
                    "{name} is lifted, and the input does not show which changes it has held \
                         back"
                );
                assume_the_worst(part, old, true, &reason);
            }
        }
    }

    /// Returns the brake that prevents the part's rollout, regardless of the order in which the
    /// objects are applied.
    fn holding(&self, part: &Part, old: &Parts, new: &Parts, edited: Edited) -> Option<Brake> {
        let [before, after] = &self.0;
        let main = old.object(&part.id, &Slot::Main).unwrap_or(&Value::Null);
        let version = main["spec"]
            .get("version")
            .unwrap_or(&main["spec"]["template"]["spec"]["version"]);
        let holds_upgrade = part.changes_version()
            && (edited == Edited::Cluster
                || *version != Cluster(old.cluster).version()
                || timing::rolls_only_for(part, Trigger::Version));
        after.iter().copied().find(|brake| match brake {
            Brake::UpgradeDeferred => holds_upgrade,
            Brake::UpgradeHook => holds_upgrade && !Cluster(new.cluster).is_upgrading(),
            Brake::ControlPlanePaused => {
                holds_upgrade && Cluster(old.cluster).version() != Cluster(new.cluster).version()
            }
            Brake::ClassPaused => edited == Edited::Class,
            // The first holds only some changes, and with the second machines are still given up.
            Brake::ExtensionPaused | Brake::DeletionHook => false,
            // It does not stop a rollout that `spec.paused` had held.
            Brake::TopologyPaused if before.contains(&Brake::ClusterPaused) => false,
            Brake::ClusterPaused | Brake::TopologyPaused | Brake::Paused | Brake::OnDelete => {
                before.contains(brake) || edited != Edited::Several
            }
        })
    }

    /// Adds a reason that says what happens to the machines that are already outdated.
    fn note_outdated(&self, part: &mut Part, old: &Parts) {
        let Some(count @ 1..) = outdated::count(old, &part.id) else {
            return;
        };
        let [before, after] = &self.0;
        let stops = |brake: &&Brake| {
            matches!(
                brake,
                Brake::ClusterPaused | Brake::Paused | Brake::OnDelete
            )
        };
        match before.iter().find(stops) {
            None => {
                part.rolling = count;
                part.reasons.push(format!(
                    "a rollout is already under way, with {} left",
                    machines(count)
                ));
            }
            Some(brake) if after.contains(brake) && part.verdict < Verdict::Held => {
                part.reasons.push(format!(
                    "{} still holds back {}",
                    brake.name(),
                    machines(count)
                ));
            }
            Some(_) => {}
        }
    }
}

/// Cancels the rollout of each part that a brake holds back. The first of `parts` is the Cluster
/// itself.
pub(super) fn hold(
    parts: &mut [Part],
    brakes: &[Option<Brakes>],
    [old, new]: [&Parts; 2],
    circumstances: &Circumstances,
) {
    let is_cluster_edited = parts
        .first()
        .is_some_and(|part| part.verdict != Verdict::Unchanged);
    for (part, brakes) in parts.iter_mut().zip(brakes) {
        let Some(brakes) = brakes else { continue };
        match brakes.holding(part, old, new, circumstances.edited) {
            _ if !part.verdict.rolls() => {}
            // Cluster API writes nothing to such a pool. A change to it alone must still show.
            Some(brake @ Brake::UpgradeDeferred)
                if is_cluster_edited || renders_alike(old, new, &part.id) =>
            {
                *part = Part::new(part.id.clone());
                part.reasons.push(format!(
                    "it is not upgraded until {} is removed",
                    brake.name()
                ));
            }
            Some(brake) => {
                part.verdict = Verdict::Held;
                part.reasons.push(match brake {
                    Brake::OnDelete => format!(
                        "with {}, a machine is replaced only once you delete it",
                        brake.name()
                    ),
                    _ => format!("the rollout waits until {} is lifted", brake.name()),
                });
            }
            None => {}
        }
        brakes.note_outdated(part, old);
    }
}

/// Whether the difference puts a brake on a part's own object, or takes one off.
pub(super) fn is_brake(difference: &Difference) -> bool {
    matches!(difference.keys()[..], ["metadata", "annotations", key] if of_annotation(key).is_some())
}

/// Whether a Cluster's annotation is a brake.
pub(crate) fn is_cluster_brake(key: &str) -> bool {
    key == PAUSED || key.starts_with(BEFORE_UPGRADE)
}

fn of_annotation(key: &str) -> Option<Brake> {
    let is_hook = key.contains(".delete.hook.machine.cluster.x-k8s.io");
    (key == PAUSED)
        .then_some(Brake::Paused)
        .or(is_hook.then_some(Brake::DeletionHook))
}

/// Returns the brakes on a part's own object, each with the field that sets it.
fn on_object(parts: &Parts, id: &PartId) -> Vec<(Brake, FieldPath)> {
    // A MachinePool's provider acts on objects of its own.
    let main = parts
        .object(id, &Slot::Main)
        .filter(|_| id.kind != PartKind::MachinePool);
    let main = main.unwrap_or(&Value::Null);
    let is_our_pause =
        Object(main).annotation(PAUSED) == Some(OUR_PAUSE) || pending::lacks_endpoints(main);
    let keys = Object(main)
        .annotation_keys()
        .filter(|key| !(is_our_pause && *key == PAUSED));
    let annotations = keys.filter_map(|key| {
        Some((
            of_annotation(key)?,
            FieldPath::from("metadata.annotations").key(key),
        ))
    });
    let mut found: Vec<_> = annotations.collect();
    let spec = &main["spec"];
    if spec["paused"] == true {
        found.push((Brake::Paused, "spec.paused".into()));
    }
    if spec["rollout"]["strategy"]["type"] == "OnDelete" || spec["strategy"]["type"] == "OnDelete" {
        found.push((Brake::OnDelete, "spec.rollout.strategy.type".into()));
    }
    found
}

fn on_cluster(parts: &Parts, id: &PartId) -> impl Iterator<Item = Brake> {
    let cluster = Object(parts.cluster);
    let has_topology = Cluster(parts.cluster).has_topology();
    let is_control_plane_paused = || {
        let brakes = on_object(parts, &PartId::of(PartKind::ControlPlane));
        brakes.iter().any(|(brake, _)| *brake == Brake::Paused)
    };
    let brakes = [
        (Brake::ClusterPaused, Cluster(parts.cluster).is_paused()),
        (
            Brake::TopologyPaused,
            has_topology && cluster.annotation(PAUSED).is_some(),
        ),
        (
            Brake::UpgradeHook,
            has_topology
                && cluster
                    .annotation_keys()
                    .any(|key| key.starts_with(BEFORE_UPGRADE)),
        ),
        (Brake::UpgradeDeferred, is_deferred(parts, id)),
        (
            Brake::ControlPlanePaused,
            id.kind.is_pool() && is_control_plane_paused(),
        ),
    ];
    let own = brakes
        .into_iter()
        .filter_map(|(brake, is_on)| is_on.then_some(brake));
    own.chain(parts.brakes.iter().copied())
}

fn is_deferred(parts: &Parts, id: &PartId) -> bool {
    let pools = Cluster(parts.cluster)
        .groups()
        .map(|(owner, pool)| (PartId::from(owner), pool));
    let mut is_sequence_held = false;
    for (other, pool) in pools.filter(|(other, _)| id.kind.is_pool() && other.kind == id.kind) {
        is_sequence_held |= pool.annotation(HOLD_SEQUENCE).is_some();
        if other == *id {
            return is_sequence_held || pool.annotation(DEFER_UPGRADE).is_some();
        }
    }
    false
}

fn is_live(parts: &Parts, id: &PartId) -> bool {
    let main = parts.all.get(id).and_then(|part| part.get(&Slot::Main));
    main.is_some_and(|main| main.is_live)
}

/// Whether the part renders the same objects before and after the change.
fn renders_alike(old: &Parts, new: &Parts, id: &PartId) -> bool {
    let [before, after] = [old, new].map(|parts| {
        let members = parts.all.get(id).into_iter().flatten();
        members.map(|(_, member)| member.rendered.map(|(_, object)| object))
    });
    before.eq(after)
}

fn machines(count: u64) -> String {
    counted(
        usize::try_from(count).unwrap_or(usize::MAX),
        "outdated machine",
    )
}
