//! Pins, which let a change be applied without a rollout, and guards, which require approval for a
//! rollout.
//!
//! [`pin`] computes the pins for a change. [`status`] says what a live Cluster's pins do, and
//! [`release`] removes them, optionally inside a maintenance [`window`]. [`approval`] identifies
//! one edit, so that only that edit may roll out a guarded Cluster. All of this state is stored on
//! the Clusters.

pub(crate) mod approval;
pub(crate) mod impact;
pub(crate) mod pin;
pub(crate) mod release;
pub(crate) mod status;
#[cfg(test)]
mod tests;
pub(crate) mod window;

use std::borrow::Cow;

use serde_json::{Value, json};

use super::diff::normal;
use super::diff::parts::{Parts, Slot};
use super::diff::{PartId, PartKind};
use crate::base::finding::Code;
use crate::engine::pins::{PIN_HOLDS, TemplateRole};

/// Every code of this module, for the manual.
pub(crate) const CODES: &[&Code] = &[
    &PIN_HOLDS,
    &approval::MAY_NEED_APPROVAL,
    &approval::NOT_APPROVED,
    &approval::PIN_COMES_LATE,
    &window::INVALID_WINDOW,
];

/// The object of a part that is made from one of its templates.
fn slot(part: &PartId, role: TemplateRole) -> Slot {
    match role {
        TemplateRole::Machine => Slot::Machines,
        TemplateRole::Bootstrap if part.kind == PartKind::ControlPlane => Slot::Main,
        TemplateRole::Bootstrap => Slot::Bootstrap,
    }
}

/// Returns the fields that `object` got from its template's `spec.template`, in the template's
/// shape.
fn content<'a>(object: &'a Value, slot: &Slot) -> Cow<'a, Value> {
    match slot {
        Slot::Main => Cow::Owned(json!({"spec": object["spec"]})),
        _ => Cow::Borrowed(&object["spec"]["template"]),
    }
}

/// The [`content`] that a part has at present, as `diff` compares it with a template in `api_version`.
fn present(parts: &Parts, part: &PartId, role: TemplateRole, api_version: &str) -> Option<Value> {
    let slot = slot(part, role);
    let object = parts.object(part, &slot)?;
    let view = normal::view(object, &slot, object["apiVersion"] != api_version);
    Some(content(&view, &slot).into_owned())
}
