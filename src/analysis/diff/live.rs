//! Finds a Cluster's live objects in the output of `kubectl get`, or in what was read from a
//! management cluster.

use std::borrow::Cow;
use std::collections::HashMap;

use serde_json::Value;

pub(crate) use super::parts::ETCD;
use super::parts::{Member, Parts, Slot, references};
use super::verdict::{PartId, PartKind};
use super::{Side, Trust, outdated};
use crate::base::json::{self, text};
use crate::capi::labels::{CLUSTER_NAME_LABEL, OWNED};
use crate::capi::{Cluster, Object};
use crate::simulator;

/// The kinds that belong to a Cluster by their labels, and that reference templates.
const LABELLED: [&str; 4] = [
    "MachineDeployment",
    "MachinePool",
    "MachineHealthCheck",
    ETCD,
];

/// The kinds that show which machines are outdated.
pub(crate) const MACHINES: [&str; 2] = ["MachineSet", "Machine"];

pub(crate) struct Index<'a> {
    /// By namespace, kind and name.
    named: HashMap<[&'a str; 3], &'a Value>,
    /// By namespace and Cluster.
    labelled: HashMap<[&'a str; 2], Vec<&'a Value>>,
    /// MachineSets and Machines, by namespace and Cluster.
    machines: HashMap<[&'a str; 2], Vec<&'a Value>>,
}

/// The references of a Cluster, a control plane or a pool to its providers' objects.
pub(crate) fn referents(object: &Value) -> impl Iterator<Item = &Value> {
    let own = ["infrastructureRef", "controlPlaneRef"].map(|field| &object["spec"][field]);
    let own = own.into_iter().filter(|to| to.is_object());
    own.chain(references(object).map(|(_, to)| to))
}

impl<'a> Index<'a> {
    pub(crate) fn new(objects: impl IntoIterator<Item = &'a Value>) -> Self {
        let mut index = Self {
            named: HashMap::new(),
            labelled: HashMap::new(),
            machines: HashMap::new(),
        };
        for object in objects {
            let view = Object(object);
            let (kind, namespace) = (view.kind(), view.namespace());
            index.named.insert([namespace, kind, view.name()], object);
            let is_topology = kind == ETCD || view.is_generated();
            let key = [
                namespace,
                view.label(CLUSTER_NAME_LABEL).unwrap_or_default(),
            ];
            if LABELLED.contains(&kind) && is_topology && !view.is_deleting() {
                index.labelled.entry(key).or_default().push(object);
            } else if MACHINES.contains(&kind) && view.is_stored() {
                index.machines.entry(key).or_default().push(object);
            }
        }
        index
    }

    /// Returns the objects that `cluster` currently uses, followed by its [`MACHINES`]. Templates
    /// that have been rotated out are skipped.
    pub(crate) fn of(&self, cluster: &Value) -> Vec<Value> {
        let namespace = Object(cluster).namespace();
        let follow = |to: &Value| {
            let key = [namespace, text(&to["kind"]), text(&to["name"])];
            self.named.get(&key).map(|object| (*object).clone())
        };
        let mut found: Vec<_> = referents(cluster).filter_map(follow).collect();
        let key = [namespace, Object(cluster).name()];
        found.extend(
            self.labelled
                .get(&key)
                .into_iter()
                .flatten()
                .map(|o| (*o).clone()),
        );
        let templates = found.iter().flat_map(referents);
        let templates: Vec<_> = templates.filter_map(follow).collect();
        found.extend(templates);
        let machines = self.machines.get(&key).into_iter().flatten();
        found.extend(machines.map(|object| outdated::essentials(object)));
        found
    }
}

/// Converts the earlier Cluster to v1beta2, if rendering has not already done so.
pub(crate) fn cluster(side: &Side) -> Option<Value> {
    let is_needed = side.rendered.is_empty();
    let mut cluster = is_needed.then(|| simulator::normalised(side.cluster))??;
    // Rendering adds these, and they are no part of the change.
    let name = Object(side.cluster).name();
    for (label, value) in [(CLUSTER_NAME_LABEL, name), (OWNED, "")] {
        let path = ["metadata", "labels", label];
        *path.into_iter().fold(&mut cluster, json::entry) = value.into();
    }
    Some(cluster)
}

/// Returns the parts of the earlier side. It uses each live object that was given, and the rendered
/// object otherwise.
pub(crate) fn parts<'a>(side: &Side<'a>, cluster: Option<&'a Value>) -> Parts<'a> {
    let mut parts = match cluster {
        Some(cluster) => Parts::of(std::slice::from_ref(cluster)),
        None => Parts::of(side.rendered),
    };
    parts.uid = Object(side.cluster).uid();
    parts.trust = match side.trust {
        Trust::Stored if !Cluster(side.cluster).is_reconciled() => Trust::Written,
        trust => trust,
    };
    if Object(side.cluster).is_stored() && !Cluster(side.cluster).has_objects() {
        parts.all.retain(|id, _| id.kind == PartKind::Cluster);
        parts.entries.clear();
        return parts;
    }
    let is_trusted = !matches!(parts.trust, Trust::None(_));
    // The parts of which nothing is given exist all the same.
    let infrastructure = PartId::of(PartKind::Infrastructure);
    for id in parts.entries.keys().cloned().chain([infrastructure]) {
        parts.all.entry(id).or_default();
    }
    let count = (side.live).partition_point(|object| !MACHINES.contains(&Object(object).kind()));
    let (objects, machines) = side.live.split_at(count);
    parts.machines = machines;
    for (id, members) in Parts::sorted(parts.cluster, objects, true).all {
        let part = parts.all.entry(id).or_default();
        for (slot, Member { object, .. }) in members {
            let rendered = part.get(&slot).and_then(|member| member.rendered);
            let member = Member {
                object,
                is_live: true,
                rendered: rendered.filter(|_| is_trusted),
            };
            part.insert(slot, member);
        }
    }
    parts
}

/// Returns the objects for the change rules: the Cluster first, and without the settings of other
/// managers.
pub(crate) fn state<'a>(side: &Side<'a>, parts: &Parts) -> Cow<'a, [Value]> {
    if side.live.is_empty() {
        return Cow::Borrowed(side.rendered);
    }
    let mains = parts.all.values().filter_map(|part| part.get(&Slot::Main));
    mains.map(|main| main.object.clone().into_owned()).collect()
}
