//! Each state that a Cluster's objects pass through, kept only when it is asked for.

use std::sync::Arc;

use serde_json::Value;

use super::api::Origin;
use super::desired::copy_content;
use crate::base::finding::{FieldPath, ObjectId, Owner, Place};
use crate::base::json;
use crate::capi::wire::BorrowedRequest;

/// How one Cluster's objects came to be.
#[derive(Debug)]
pub(crate) struct Journal {
    pub(crate) cluster: Origin,
    pub(crate) class: Origin,
    /// The names of the class's patches, in order.
    pub(crate) patches: Vec<String>,
    /// One for each rendered object after the Cluster itself.
    pub(crate) timelines: Vec<Timeline>,
}

/// How one object came to be.
#[derive(Debug)]
pub(crate) struct Timeline {
    pub(crate) owner: Owner,
    /// The v1beta2 paths of the owner's entry in the Cluster, and of its entry in the class.
    pub(crate) entries: [FieldPath; 2],
    /// The template that the object is made from. Objects of Cluster API's own kinds have none.
    pub(crate) source_template: Option<SourceTemplate>,
    pub(crate) snapshots: Vec<Snapshot>,
}

/// The template that an object is made from.
#[derive(Clone, Debug)]
pub(crate) struct SourceTemplate {
    pub(crate) id: ObjectId,
    /// Where the template holds the object. Empty if the object is a copy of the template.
    pub(crate) root: FieldPath,
}

/// The object as a step left it.
#[derive(Debug)]
pub(crate) struct Snapshot {
    pub(crate) step: Step,
    pub(crate) object: Value,
}

#[derive(Debug)]
pub(crate) enum Step {
    /// The class's template as it is stored, and so with its CRD's defaults.
    Template,
    Controller,
    Inline(InlineWrite),
    /// The object is item number `item` of the call's request.
    External {
        call: Arc<Call>,
        item: usize,
    },
    /// The API server stores the object.
    Stored,
}

/// One operation of an inline patch.
#[derive(Debug)]
pub(crate) struct InlineWrite {
    pub(crate) patch: String,
    pub(crate) place: Place,
    /// The field of the template that it wrote whole.
    pub(crate) target: FieldPath,
    /// The variable that it copied there, as `valueFrom.variable` spells it.
    pub(crate) copies: Option<String>,
    /// The variables that its Go template and the patch's `enabledIf` name, in the same notation as
    /// `copies`.
    pub(crate) reads: Vec<String>,
}

/// A GeneratePatches call.
#[derive(Debug)]
pub(crate) struct Call {
    pub(crate) patch: String,
    /// As `<handler>.<ExtensionConfig>`.
    pub(crate) handler: String,
    pub(crate) place: Place,
    pub(crate) request: BorrowedRequest<'static>,
}

impl SourceTemplate {
    /// What the object takes from `template`.
    pub(crate) fn cast(&self, template: &Value) -> Value {
        let mut object = Value::Null;
        let content = self.root.find(template).unwrap_or(&Value::Null);
        copy_content(content, &mut object);
        object
    }
}

/// The field that a JSON Pointer names in `document`, after a write to it.
pub(super) fn field_at(pointer: &str, document: &Value) -> FieldPath {
    let steps = pointer.split('/').skip(1);
    steps.fold(FieldPath::default(), |path, step| {
        match path.find(document).and_then(Value::as_array) {
            Some(entries) => path.index(step.parse().unwrap_or(entries.len().saturating_sub(1))),
            None => path.key(json::unescape(step)),
        }
    })
}
