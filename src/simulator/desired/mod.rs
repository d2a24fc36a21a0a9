//! The objects that the topology controller wants for a Cluster that it sees for the first time.

mod builtins;
mod control_plane;
mod health_check;
mod labels;
mod part;
mod pools;

use std::collections::BTreeMap;

use chrono::{DateTime, SecondsFormat};
use serde_json::{Value, json};

use super::api::{API_VERSION, Machines, Report, Role};
use super::class::{Class, Template};
use super::cluster::Group;
use super::codes::{INVALID_NAME, KUBEADM_REFUSAL, is_shared};
use super::crds::Crds;
use super::journal::{Snapshot, Step, Timeline};
use super::naming::{RANDOM, Random};
use crate::base::finding::{Finding, ObjectId};
use crate::base::json;
use crate::capi::Cluster;
use crate::capi::wire::HolderReference;
pub use builtins::NO_UID;
pub use part::{CONTENT, Part, Write, copy_content};

pub struct Desired<'a> {
    cluster: Value,
    /// The Cluster's part of the variable `builtin`.
    pub builtin: Value,
    pub units: Vec<Unit<'a>>,
    pub keeps_journal: bool,
}

/// The objects of the infrastructure cluster, the control plane or one pool.
pub struct Unit<'a> {
    pub group: &'a Group<'a>,
    /// The unit's part of the variable `builtin`. The infrastructure cluster has none.
    pub builtin: Option<Value>,
    /// The objects that are made from templates, and that patches can reach.
    pub parts: Vec<Part<'a>>,
    /// The objects of Cluster API's own kinds.
    own: Vec<Value>,
}

/// What every object of a unit is built from.
struct Plan<'a> {
    cluster: ObjectId,
    version: String,
    class_namespace: String,
    group: &'a Group<'a>,
    templates: Vec<&'a Template>,
    /// The name of the unit's main object.
    name: String,
    random: Random,
}

impl<'a> Desired<'a> {
    /// Builds the unpatched objects from a class that has no errors. Only an invalid name can make
    /// this fail.
    pub fn new(
        mut cluster: Value,
        class: &'a Class,
        groups: &'a [Group],
        random: Random,
        report: &mut Report,
    ) -> Option<Self> {
        let id = report.origin.id.clone();
        let names = names(&cluster, class, groups, report)?;
        let mut units = Vec::new();
        for (group, name) in groups.iter().zip(names) {
            let references = group.blueprint.references.iter();
            let templates = references.map(|(reference, _)| class.templates.get(reference));
            let plan = Plan {
                cluster: id.clone(),
                version: Cluster(&cluster).version().to_owned(),
                class_namespace: Cluster(&cluster).class().unwrap_or_default().0.to_owned(),
                group,
                templates: templates.collect::<Option<_>>()?,
                name,
                random,
            };
            let unit = match group.entry.role {
                Role::Infrastructure => infrastructure(&plan),
                Role::ControlPlane => control_plane::build(&plan, class.contract),
                Role::MachineDeployment | Role::MachinePool => pools::build(&plan),
            }?;
            if let Some((field, part)) = cluster_field(group.entry.role).zip(unit.parts.first()) {
                json::set(&mut cluster, field, part.reference());
            }
            units.push(unit);
        }
        labels::add(&mut cluster, labels::of_cluster(&id.name));
        Some(Self {
            builtin: builtins::of_cluster(&cluster),
            cluster,
            units,
            keeps_journal: false,
        })
    }

    pub fn keep_journal(&mut self) {
        self.keeps_journal = true;
        for part in self.units.iter_mut().flat_map(|unit| &mut unit.parts) {
            part.snapshots = Some(Vec::new());
        }
    }

    /// Gives every part its unpatched template.
    pub fn reset(&mut self) {
        self.units
            .iter_mut()
            .flat_map(|unit| &mut unit.parts)
            .for_each(Part::reset);
    }

    /// Returns the Cluster and its objects, with the patched fields that Cluster API keeps, and
    /// their journal if one is recorded.
    pub fn finish(self, crds: &Crds, report: &mut Report) -> (Vec<Value>, Vec<Timeline>) {
        let (mut objects, mut timelines) = (vec![self.cluster], Vec::new());
        // Then no webhook sees the objects, and a validator may have named the same fault better.
        let is_stopped = report.has_errors();
        for unit in self.units {
            let Group {
                entry, blueprint, ..
            } = unit.group;
            let timeline = |source_template, snapshots| Timeline {
                owner: entry.owner.clone(),
                entries: [entry.path.clone(), blueprint.entry.clone()],
                source_template,
                snapshots,
            };
            for mut part in unit.parts {
                let mut findings = Vec::new();
                objects.push(part.finish(crds, &mut findings));
                findings.retain(|finding| !is_stopped || finding.code != &KUBEADM_REFUSAL);
                let snapshots = part.snapshots.take();
                timelines.extend(
                    snapshots.map(|snapshots| timeline(Some(part.source_template()), snapshots)),
                );
                let owned = |finding: Finding| {
                    if is_shared(&finding) {
                        finding
                    } else {
                        finding.affecting(&unit.group.entry.owner)
                    }
                };
                report.findings.extend(findings.into_iter().map(owned));
            }
            for object in unit.own.iter().filter(|_| self.keeps_journal) {
                let (step, object) = (Step::Controller, object.clone());
                timelines.push(timeline(None, vec![Snapshot { step, object }]));
            }
            objects.extend(unit.own);
        }
        (objects, timelines)
    }
}

/// The field in which a Cluster refers to the main object of `role`.
fn cluster_field(role: Role) -> Option<&'static str> {
    match role {
        Role::Infrastructure => Some("spec.infrastructureRef"),
        Role::ControlPlane => Some("spec.controlPlaneRef"),
        Role::MachineDeployment | Role::MachinePool => None,
    }
}

/// The name of each group's main object. One that the Cluster already refers to keeps its name.
fn names(
    cluster: &Value,
    class: &Class,
    groups: &[Group],
    report: &mut Report,
) -> Option<Vec<String>> {
    let mut taken = BTreeMap::new();
    let mut name = |Group {
                        entry, blueprint, ..
                    }: &Group| {
        let existing = cluster_field(entry.role).and_then(|field| json::get(cluster, field));
        if let Some(name) = existing.and_then(|reference| reference["name"].as_str()) {
            return Ok(name.to_owned());
        }
        let name = blueprint.object_name(&report.origin.id.name, &entry.topology.name)?;
        match taken.insert((entry.role.name(), name.clone()), entry.owner.clone()) {
            Some(other) if !name.contains(RANDOM) => Err(format!("{other} is named {name:?} too")),
            _ => Ok(name),
        }
    };
    let names: Vec<_> = groups.iter().map(&mut name).collect();
    // An object's name is made of the Cluster's and the pool's, whose faults are known already.
    if !report.has_errors() {
        for (group, name) in groups.iter().zip(&names) {
            if let Err(reason) = name {
                let place = class.origin.place(group.blueprint.naming_field());
                report
                    .findings
                    .push(INVALID_NAME.at(place, reason).affecting(&group.entry.owner));
            }
        }
    }
    names.into_iter().collect::<Result<_, _>>().ok()
}

fn infrastructure<'a>(plan: &Plan<'a>) -> Option<Unit<'a>> {
    let part = Part::object(
        plan,
        plan.templates.first()?,
        &plan.name,
        plan.held_by_cluster()?,
    );
    Some(Unit {
        group: plan.group,
        builtin: None,
        parts: vec![part],
        own: Vec::new(),
    })
}

impl Plan<'_> {
    fn holder(&self, api_version: &str, kind: &str, name: &str, field: &str) -> HolderReference {
        HolderReference {
            api_version: api_version.to_owned(),
            kind: kind.to_owned(),
            namespace: self.cluster.namespace.clone(),
            name: name.to_owned(),
            field_path: field.to_owned(),
        }
    }

    fn held_by_cluster(&self) -> Option<HolderReference> {
        let field = cluster_field(self.group.entry.role)?;
        Some(self.holder(API_VERSION, "Cluster", &self.cluster.name, field))
    }

    /// An object of one of Cluster API's own kinds, named like the unit's main object.
    fn own_object(&self, kind: &str) -> Value {
        json!({
            "apiVersion": API_VERSION,
            "kind": kind,
            "metadata": {"name": self.name, "namespace": self.cluster.namespace},
            "spec": {"clusterName": self.cluster.name},
        })
    }
}

/// The time of a requested rollout as Go writes it: in UTC, to the second.
fn rollout_after(machines: &Machines) -> Option<String> {
    let written = machines.rollout.as_ref()?["after"].as_str()?;
    let time = DateTime::parse_from_rfc3339(written).ok()?;
    Some(time.to_utc().to_rfc3339_opts(SecondsFormat::Secs, true))
}
