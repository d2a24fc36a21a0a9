//! The fields of a Cluster, its class and its templates that Cluster API and the providers treat as
//! immutable.

use serde_json::Value;

use super::{ClusterState, Objection};
use crate::analysis::diff::effect::is_former_default;
use crate::analysis::diff::parts::{Members, Parts, Slot, references};
use crate::analysis::diff::{PartId, PartKind, fields, normal};
use crate::base::finding::{Code, Finding, ObjectId, Place};
use crate::base::json::text;
use crate::capi::{Cluster, ClusterClass, Object};

pub(super) const KIND_CHANGED: Code = Code::error(
    "kind-changed",
    "An update changes the kind or the API group of a Cluster's infrastructure, control plane, \
     machines or bootstrap configuration, or adds or removes a machine template. Cluster API \
     refuses it, or admits it and then cannot carry it out. To move workers to another kind, add \
     a pool that uses another worker class.",
);

pub(super) const TEMPLATE_EDITED: Code = Code::error(
    "template-edited",
    "An update edits `spec.template.spec` of a template whose provider does not allow that, such as \
     a KubeadmControlPlaneTemplate or an AWSMachineTemplate.",
);

pub(super) const TOPOLOGY_ADDED_OR_REMOVED: Code = Code::error(
    "topology-added-or-removed",
    "An update adds `spec.topology` to a Cluster, or removes it. Cluster API refuses a removal, and \
     allows an addition only with an annotation.",
);

const SKIP_CLASS_CHECK: &str = "unsafe.topology.cluster.x-k8s.io/disable-update-class-name-check";

/// The kinds whose `spec.template.spec` cannot be edited.
const IMMUTABLE: [&str; 7] = [
    "AWSClusterTemplate",
    "AWSMachineTemplate",
    "DevClusterTemplate",
    "DevMachineTemplate",
    "DockerClusterTemplate",
    "DockerMachineTemplate",
    "KubeadmControlPlaneTemplate",
];

pub(super) fn check(
    (old, before): (&ClusterState, &Parts),
    (new, after): (&ClusterState, &Parts),
) -> Vec<Objection> {
    let whole = [
        Vec::from_iter(topology(old, new)),
        worker_classes(old, new),
        templates(old, new),
    ];
    let whole = whole.into_iter().flatten();
    let mut objections: Vec<_> = whole
        .map(|finding| (PartId::of(PartKind::Cluster), finding))
        .collect();
    for (id, is) in &after.all {
        let messages = before.all.get(id).map(|was| kinds(was, is));
        objections.extend(messages.into_iter().flatten().map(|message| {
            let finding = KIND_CHANGED.at(new.for_rules().place("spec.topology"), message);
            (id.clone(), finding.affecting(&id.into()))
        }));
    }
    objections
}

fn topology(old: &ClusterState, new: &ClusterState) -> Option<Finding> {
    let message = match [old, new].map(|state| Cluster(state.cluster).has_topology()) {
        [true, false] => "spec.topology cannot be removed from a Cluster".to_owned(),
        [false, true] if Object(new.cluster).annotation(SKIP_CLASS_CHECK).is_none() => {
            format!(
                "spec.topology cannot be added to a Cluster without the annotation {SKIP_CLASS_CHECK}"
            )
        }
        _ => return None,
    };
    Some(TOPOLOGY_ADDED_OR_REMOVED.at(new.for_rules().place("spec.topology"), message))
}

/// Checks that each worker class keeps its kind of machine, even if no pool uses it.
fn worker_classes(old: &ClusterState, new: &ClusterState) -> Vec<Finding> {
    let Some((old, new)) = old.class_object().zip(new.class_object()) else {
        return Vec::new();
    };
    let changed = ClusterClass(new)
        .worker_machines()
        .filter_map(|(id @ [list, name], is)| {
            let (_, was) = ClusterClass(old)
                .worker_machines()
                .find(|(other, _)| *other == id)?;
            let message = format!("in the worker class {name}, {}", changed_kind(was, is)?);
            Some(KIND_CHANGED.at(place(new, &format!("spec.workers.{list}")), message))
        });
    changed.collect()
}

fn templates(old: &ClusterState, new: &ClusterState) -> Vec<Finding> {
    let Some((old, new)) = old.class.zip(new.class) else {
        return Vec::new();
    };
    let edited = new
        .objects
        .iter()
        .filter(|is| old.objects.iter().any(|was| is_edited(was, is)));
    let finding = |template: &&Value| {
        let message = format!(
            "{} is immutable: give the changed template a new name, and reference that name in \
             the class",
            ObjectId::of(template)
        );
        TEMPLATE_EDITED.at(place(template, "spec.template.spec"), message)
    };
    edited.map(finding).collect()
}

/// How the kinds of one part's objects change.
fn kinds(before: &Members, after: &Members) -> Vec<String> {
    let Some((was, is)) = before.get(&Slot::Main).zip(after.get(&Slot::Main)) else {
        return Vec::new();
    };
    let (was, is) = (&*was.object, &*is.object);
    let mut messages = Vec::from_iter(changed_kind(was, is));
    for ((slot, was), (_, is)) in references(was).zip(references(is)) {
        messages.extend(changed_kind(was, is).map(|message| match slot {
            Slot::Bootstrap => {
                message + "; Cluster API accepts this change, but then fails with `uid mismatch`"
            }
            _ => message,
        }));
    }
    if references(was).count() != references(is).count() {
        messages.push("a machine template can be neither added nor removed".to_owned());
    }
    messages
}

/// Compares the group and the kind of two objects or references.
fn changed_kind(old: &Value, new: &Value) -> Option<String> {
    let [from, to] = [old, new].map(|to| {
        let version = text(&to["apiVersion"]).split('/').next();
        let group = to["apiGroup"].as_str().or(version).unwrap_or_default();
        (text(&to["kind"]), group)
    });
    let [from, to] = match [from, to] {
        _ if from == to => return None,
        [(from, _), (to, _)] if from != to => [from, to].map(str::to_owned),
        both => both.map(|(kind, group)| format!("{kind}.{group}")),
    };
    Some(format!("the kind cannot change from {from} to {to}"))
}

/// Whether these are two states of one immutable template, with different specs.
fn is_edited(was: &Value, is: &Value) -> bool {
    if !IMMUTABLE.contains(&Object(is).kind()) {
        return false;
    }
    let [from, to] = [was, is].map(|template| Object(template).namespace());
    let is_same = ["kind", "apiVersion"].iter().all(|key| was[key] == is[key])
        && Object(was).name() == Object(is).name()
        && (from == to || from.is_empty() || to.is_empty());
    if !is_same || was["spec"] == is["spec"] {
        return false;
    }
    let [old, new] = [was, is].map(|template| normal::view(template, &Slot::Machines, false));
    let [old, new] = [&old, &new].map(|view| &view["spec"]["template"]["spec"]);
    fields::between(old, new).iter().any(|difference| {
        let may_be_default = Object(was).is_stored() && difference.values[1].is_none();
        match &difference.keys()[..] {
            ["kubeadmConfigSpec", keys @ ..] => !is_former_default(keys, difference),
            _ => !may_be_default,
        }
    })
}

fn place(object: &Value, field: &str) -> Place {
    Place::Object {
        id: ObjectId::of(object),
        field: field.into(),
    }
}
