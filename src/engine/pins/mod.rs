//! Pins, which keep the current content of the control plane or of a pool unchanged when the class
//! or the variables change. The code calls a control plane or a pool a "part".
//!
//! A pin arrives in the request, as an annotation of the Cluster. It holds as long as the patches
//! produce exactly what they produced when the pin was made. Any other result would replace the
//! part's machines anyway, so the whole pin then stops applying.

mod format;
#[cfg(test)]
mod tests;

use serde_json::Value;

use crate::base::finding::{Code, FieldPath, Finding, Place};
use crate::base::json;
use crate::capi::Object;
use crate::engine::item::Item;
use crate::engine::template::Role;
use crate::engine::variables::ClusterBuiltin;
pub(crate) use format::{
    Fault, Field, Pin, TemplateRole, can_pin, canonical, decode, encode, fingerprint,
};

pub(crate) const ANNOTATION: &str = "topopatch.io/pins";
/// The setting with which a class's patch applies pins.
pub(crate) const SETTING: &str = "pins";
/// The GeneratePatches handler that only applies pins.
pub(crate) const HANDLER: &str = "apply-pins-v1";

pub(crate) const INVALID_PIN: Code = Code::error(
    "invalid-pin",
    "The Cluster's annotation `topopatch.io/pins` is damaged, has a newer format, or was made for \
     another API version of a template. Ignoring the annotation would replace machines, so the \
     Cluster is not reconciled until you restore or remove it.",
);

pub(crate) const PIN_HOLDS: Code = Code::notice(
    "pin-holds",
    "A pin keeps the control plane or a pool unchanged, so its machines lack some of the changes \
     that the class and the variables ask for. The pin ends when you run `topopatch rollout \
     release`, or at the next Kubernetes upgrade.",
);

/// The pins of a Cluster object.
pub(crate) fn of(cluster: &Value) -> Result<Vec<Pin>, Fault> {
    Object(cluster)
        .annotation(ANNOTATION)
        .map_or(Ok(Vec::new()), decode)
}

/// The pins that a request carries.
pub(crate) fn of_request(cluster: &ClusterBuiltin) -> Result<Vec<Pin>, Finding> {
    let stored = cluster.metadata.annotations.get(ANNOTATION);
    let pins = stored.map_or(Ok(Vec::new()), |stored| decode(stored));
    pins.map_err(|fault| unreadable(cluster.place(field()), &fault))
}

pub(crate) fn unreadable(place: Place, fault: &Fault) -> Finding {
    let help = "restore the annotation from a backup; removing it replaces the pinned machines";
    INVALID_PIN.of_field(place, fault.to_string()).help(help)
}

/// The annotation's path in a Cluster.
pub(crate) fn field() -> FieldPath {
    FieldPath::from("metadata.annotations").key(ANNOTATION)
}

/// Whether a Cluster's `findings` say that the pin at this position in the annotation holds.
pub(crate) fn holds(findings: &[Finding], position: usize) -> bool {
    let pin = field().index(position);
    let mut notices = findings.iter().filter(|found| *found.code == PIN_HOLDS);
    notices.any(|notice| matches!(&notice.place, Place::Object { field, .. } if *field == pin))
}

/// Returns the role of an item's template, if a pin can apply to it.
pub(crate) fn role(item: &Item) -> Option<TemplateRole> {
    match item.r#type.role {
        Role::ControlPlane | Role::WorkerBootstrap => Some(TemplateRole::Bootstrap),
        Role::ControlPlaneMachine | Role::WorkerMachine => Some(TemplateRole::Machine),
        Role::InfrastructureCluster | Role::Unknown => None,
    }
}

/// Writes the first pin that holds into the patched `spec`s of one part's templates, and returns a
/// notice that says so.
pub(crate) fn apply(pins: &[Pin], part: &mut [(&Item, Value)]) -> Result<Option<Finding>, Finding> {
    let Some((first, _)) = part.first() else {
        return Ok(None);
    };
    let (owner, cluster) = (&first.owner, &first.cluster.builtin);
    // A pin made for another Kubernetes version would pair the new version with the old image.
    let is_due = |pin: &Pin| pin.owner() == *owner && first.version.as_ref() == Some(&pin.version);
    let find = |wanted| part.iter().find(|(item, _)| role(item) == Some(wanted));
    let mut holding = None;
    for (position, pin) in pins.iter().enumerate().filter(|(_, pin)| is_due(pin)) {
        for (template, pinned) in &pin.api_versions {
            let (group, version) = json::group_version(pinned);
            let is_same =
                |item: &Item| item.r#type.group == group && item.r#type.version == version;
            if !find(*template).is_some_and(|(item, _)| is_same(item)) {
                let message =
                    format!("was made for a template in {pinned:?}, which the class does not have");
                let help = "undo the change to the class, release the pin, and then change the \
                    class again";
                let finding = INVALID_PIN.of_field(cluster.place(field()), message);
                return Err(finding.help(help).affecting(owner));
            }
        }
        let patched = |field: &Field| field.find(&find(field.template)?.1["template"]);
        if fingerprint(&pin.version, pin.fields.iter().map(patched)) == pin.fingerprint {
            holding = Some((position, pin));
            break;
        }
    }
    let Some((position, pin)) = holding else {
        return Ok(None);
    };
    let message = format!(
        "a pin keeps {owner} unchanged until the pin is released or Kubernetes is upgraded"
    );
    let notice = PIN_HOLDS.at(cluster.place(field().index(position)), message);
    let notice = notice.affecting(owner);
    for (item, spec) in part {
        let own = pin.fields.iter().filter(|f| role(item) == Some(f.template));
        own.for_each(|field| field.write(json::entry(spec, "template")));
    }
    Ok(Some(notice))
}
