//! An object that is made from a template, and what survives of the patches to that template.

use serde_json::{Value, json};

use super::{Plan, labels};
use crate::base::finding::{FieldPath, Finding, Place, Segment, Severity, Wording};
use crate::base::json;
use crate::capi::Object;
use crate::capi::wire::HolderReference;
use crate::simulator::class::{Template, object_kind};
use crate::simulator::codes::{PATCH_DISCARDED, not_evaluated};
use crate::simulator::crds::{Crds, Writer};
use crate::simulator::journal::{Snapshot, SourceTemplate, Step};

const METADATA: [&str; 2] = ["metadata.labels", "metadata.annotations"];
/// The fields that an object takes from its template, which are the only ones that a patch can
/// change.
pub const CONTENT: [&str; 3] = [METADATA[0], METADATA[1], "spec"];

pub struct Part<'a> {
    pub source: &'a Template,
    pub holder: HolderReference,
    /// The template with the patches so far, as a request holds it.
    pub template: Value,
    /// What the patches have written, oldest first.
    pub writes: Vec<Write<'a>>,
    /// Every state so far, if a journal is kept.
    pub(super) snapshots: Option<Vec<Snapshot>>,
    /// The object without any patch.
    pub(super) object: Value,
    /// The fields of the object that the controller sets, and restores after patching.
    pub(super) restored: Vec<&'static str>,
    shape: Shape,
    class_namespace: String,
}

/// A patch's change to a template.
pub struct Write<'a> {
    /// A JSON Pointer.
    pub path: String,
    pub patch: &'a str,
    /// The operation in the class, or the handler that returned it.
    pub place: &'a Place,
    pub is_inline: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Shape {
    /// The object that the template describes in `spec.template`.
    Object,
    /// A copy of the template itself, from which machines are made later.
    Template,
}

impl<'a> Part<'a> {
    pub(super) fn object(
        plan: &Plan,
        source: &'a Template,
        name: &str,
        holder: HolderReference,
    ) -> Self {
        Self::new(plan, source, name, holder, Shape::Object)
    }

    pub(super) fn template(
        plan: &Plan,
        source: &'a Template,
        name: &str,
        holder: HolderReference,
    ) -> Self {
        Self::new(plan, source, name, holder, Shape::Template)
    }

    fn new(
        plan: &Plan,
        source: &'a Template,
        name: &str,
        holder: HolderReference,
        shape: Shape,
    ) -> Self {
        let (content, kind) = match shape {
            Shape::Object => (
                &source.object["spec"]["template"],
                object_kind(&source.reference.kind),
            ),
            Shape::Template => (&source.object, source.reference.kind.as_str()),
        };
        let mut object = json!({
            "apiVersion": source.reference.api_version,
            "kind": kind,
            "metadata": {"name": name, "namespace": plan.cluster.namespace},
        });
        copy_content(content, &mut object);
        labels::add(&mut object, labels::of_clone(plan, &source.reference));
        Self {
            source,
            holder,
            template: Value::Null,
            writes: Vec::new(),
            snapshots: None,
            object,
            restored: Vec::new(),
            shape,
            class_namespace: plan.class_namespace.clone(),
        }
    }

    pub fn name(&self) -> &str {
        Object(&self.object).name()
    }

    /// A reference to the object, as v1beta2 writes one.
    pub(super) fn reference(&self) -> Value {
        let (group, _) = json::group_version(&self.source.reference.api_version);
        json!({"apiGroup": group, "kind": self.object["kind"], "name": self.name()})
    }

    /// Starts over from the class's template, with the object's labels and annotations in it.
    pub(super) fn reset(&mut self) {
        self.template = self.source.object.clone();
        self.note(|_| Step::Template);
        json::set(
            &mut self.template,
            "metadata.namespace",
            self.class_namespace.as_str(),
        );
        for field in METADATA {
            let value = json::get(&self.object, field).cloned();
            let field = self.in_template(field);
            json::set_some(&mut self.template, &field, value);
        }
        self.note(|_| Step::Controller);
    }

    pub(super) fn source_template(&self) -> SourceTemplate {
        SourceTemplate {
            id: self.source.id.clone(),
            root: self.in_template("").as_str().into(),
        }
    }

    /// If a journal is recorded, adds a snapshot. `step` receives the template and describes what
    /// changed it.
    pub fn note(&mut self, step: impl FnOnce(&Value) -> Step) {
        if let Some(mut snapshots) = self.snapshots.take() {
            snapshots.push(Snapshot {
                step: step(&self.template),
                object: self.source_template().cast(&self.template),
            });
            self.snapshots = Some(snapshots);
        }
    }

    fn note_object(&mut self, step: Step, object: &Value) {
        if let Some(snapshots) = &mut self.snapshots {
            let object = object.clone();
            snapshots.push(Snapshot { step, object });
        }
    }

    /// Where the template holds what becomes the object's `field`.
    fn in_template(&self, field: &str) -> String {
        match self.shape {
            Shape::Object => format!("spec.template.{field}"),
            Shape::Template => field.to_owned(),
        }
    }

    /// The object as the API server receives and then stores it.
    pub(super) fn finish(&mut self, crds: &Crds, findings: &mut Vec<Finding>) -> Value {
        findings.extend(self.discarded());
        self.copy_back();
        let mut object = self.object.take();
        if self.shape == Shape::Object {
            leave_endpoint_to_provider(&mut object);
        }
        self.note_object(Step::Controller, &object);
        let verdict = crds.admit(&mut object, Writer::Controller, self.source.is_waived);
        self.note_object(Step::Stored, &object);
        let kind = json::text_at(&object, "kind");
        for (code, mut violation) in verdict.faults {
            let field =
                FieldPath::from(self.in_template("").as_str()).join(violation.field.clone());
            let write = self
                .writes
                .iter()
                .rev()
                .find(|write| write.overlaps(&field));
            let cause = write.map_or(String::new(), |write| {
                format!("after patch {:?}, ", write.patch)
            });
            if write.is_none() && self.source.has_faults {
                continue;
            }
            let verb = if code.severity == Severity::Error {
                "is"
            } else {
                "may be"
            };
            violation.wording = Wording::Sentence;
            violation.message = format!(
                "{cause}the {kind} {verb} refused at {}: {}",
                violation.field, violation.message
            );
            let place = write.map_or_else(|| self.source.place(field), |write| write.place.clone());
            findings.push(violation.finding(code, place));
        }
        let place = || self.source.place("kind".into());
        findings.extend(
            verdict
                .skipped
                .iter()
                .map(|rule| not_evaluated(rule, place())),
        );
        object
    }

    /// A warning for each write of an inline patch that [`Self::copy_back`] will not take.
    fn discarded(&self) -> impl Iterator<Item = Finding> {
        let inline = self.writes.iter().filter(|write| write.is_inline);
        inline.filter_map(|write| {
            let taken = ["spec.template.spec", "spec.template.metadata.labels", "spec.template.metadata.annotations"];
            let restored = self.restored.iter().find(|field| {
                let (path, own) = (self.in_template(field), json::get(&self.object, field));
                let written = json::get(&self.template, &path);
                write.overlaps(&path.as_str().into()) && own.is_some() && written.is_some() && written != own
            });
            let (reason, help) = match restored {
                Some(field) => (
                    format!("Cluster API sets the {}'s {field} itself", Object(&self.object).kind()),
                    "set it in the Cluster's topology or in the class, and remove this operation",
                ),
                None if taken.iter().any(|field| write.overlaps(&(*field).into())) => return None,
                None => (
                    "Cluster API takes only spec.template.spec, and the labels and annotations beside it".to_owned(),
                    "start the path with /spec/template/spec",
                ),
            };
            let message = format!("what patch {:?} writes at {} is discarded: {reason}", write.patch, write.path);
            Some(PATCH_DISCARDED.at(write.place.clone(), message).help(help))
        })
    }

    /// Copies the patched subtrees into the object. A subtree that a patch removed entirely keeps
    /// its old value.
    fn copy_back(&mut self) {
        let mut kept = Vec::new();
        for field in &self.restored {
            kept.extend(json::get(&self.object, field).map(|value| (*field, value.clone())));
        }
        let metadata = self.object["metadata"].clone();
        let nested = match self.shape {
            Shape::Object => &["spec"][..],
            Shape::Template => &[
                "spec.template.spec",
                "spec.template.metadata.labels",
                "spec.template.metadata.annotations",
            ],
        };
        for field in METADATA.iter().chain(nested) {
            let from = self.in_template(field);
            json::set_some(
                &mut self.object,
                field,
                json::take(&mut self.template, &from),
            );
        }
        for (field, value) in kept {
            json::set(&mut self.object, field, value);
        }
        for (map, keys) in labels::PROTECTED {
            let entries = json::entry(json::entry(&mut self.object, "metadata"), map);
            for key in keys {
                if let Some(value) = metadata[map].get(key) {
                    json::entry(entries, key).clone_from(value);
                }
            }
        }
    }
}

impl Write<'_> {
    /// Whether the write went to `field`, to a parent of it or into it.
    fn overlaps(&self, field: &FieldPath) -> bool {
        let mut steps = self.path.split('/').skip(1).zip(field.segments());
        steps.all(|(step, segment)| match segment {
            Segment::Key(key) => json::unescape(step) == *key,
            Segment::Index(index) => step == "-" || step.parse() == Ok(*index),
        })
    }
}

pub fn copy_content(template: &Value, object: &mut Value) {
    for field in CONTENT {
        let value = json::get(template, field).filter(|value| !value.is_null());
        json::set_some(object, field, value.cloned());
    }
}

/// The controller does not apply an empty host or a zero port, so that the provider can set them.
fn leave_endpoint_to_provider(object: &mut Value) {
    let Some(Value::Object(endpoint)) = json::get_mut(object, "spec.controlPlaneEndpoint") else {
        return;
    };
    let before = endpoint.len();
    endpoint
        .retain(|key, value| !((key == "host" && *value == "") || (key == "port" && *value == 0)));
    if endpoint.is_empty() && before > 0 {
        json::take(object, "spec.controlPlaneEndpoint");
        if object["spec"] == json!({}) {
            json::take(object, "spec");
        }
    }
}
