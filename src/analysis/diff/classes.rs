//! The changes to a class and to its templates that their webhooks refuse.

use serde_json::Value;

use super::effect::is_former_default;
use super::parts::Slot;
use super::refusal::changed_kind;
use super::{Side, fields, normal};
use crate::base::json::{items, text};
use crate::capi::Object;

/// The kinds whose `spec.template.spec` cannot be edited.
const IMMUTABLE: [&str; 7] = [
    CONTROL_PLANE,
    "AWSClusterTemplate",
    "AWSMachineTemplate",
    "DevClusterTemplate",
    "DevMachineTemplate",
    "DockerClusterTemplate",
    "DockerMachineTemplate",
];
const CONTROL_PLANE: &str = "KubeadmControlPlaneTemplate";

pub(super) fn refusals(old: &Side, new: &Side) -> Vec<String> {
    let mut reasons = Vec::new();
    if let Some((old, new)) = old.class.zip(new.class) {
        reasons.extend(worker_kinds(old, new));
    }
    for is in new.templates {
        if old.templates.iter().any(|was| is_edited(was, is)) {
            let (kind, name) = (text(&is["kind"]), Object(&is).name());
            reasons.push(format!(
                "{kind} {name} is immutable: give the changed template a new name, and the class \
                 a reference to it"
            ));
        }
    }
    reasons
}

/// A worker class keeps its kind of machine, whether or not a pool uses it.
fn worker_kinds(old: &Value, new: &Value) -> Vec<String> {
    let mut reasons = Vec::new();
    for list in ["machineDeployments", "machinePools"] {
        let [before, after] = [old, new].map(|class| items(&class["spec"]["workers"][list]));
        for is in after {
            let was = before.iter().find(|was| was["class"] == is["class"]);
            let changed = was.and_then(|was| {
                let [was, is] = [was, is].map(|class| &class["infrastructure"]["templateRef"]);
                changed_kind(was, is)
            });
            let name = text(&is["class"]);
            reasons.extend(changed.map(|reason| format!("in the worker class {name}, {reason}")));
        }
    }
    reasons
}

/// Whether these are two states of one immutable template, with different specs.
fn is_edited(was: &Value, is: &Value) -> bool {
    let [from, to] = [was, is].map(|template| Object(&template).namespace());
    let is_same = ["kind", "apiVersion"].iter().all(|key| was[key] == is[key])
        && Object(&was).name() == Object(&is).name()
        && (from == to || from.is_empty() || to.is_empty());
    if !is_same || !IMMUTABLE.contains(&text(&is["kind"])) || was["spec"] == is["spec"] {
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
