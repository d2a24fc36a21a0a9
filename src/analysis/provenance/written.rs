//! The Cluster and its class as they were written, to which values are traced back.

use serde_json::Value;

use super::history::{Change, entries};
use super::probe::Probe;
use super::{Author, Cause, Input};
use crate::base::finding::{FieldPath, ObjectId, Owner, Place, Segment};
use crate::engine::variables::BUILTIN;
use crate::input::files::variable_path;
use crate::simulator::journal::{InlineWrite, Journal};
use crate::simulator::normalised;

pub(super) struct Written<'a> {
    objects: &'a [Value],
    pub(super) journal: &'a Journal,
    /// The Cluster, converted to v1beta2 like `class`.
    pub(super) cluster: Value,
    pub(super) class: Value,
    /// The Cluster with its variables' defaults.
    settled: &'a Value,
}

impl<'a> Written<'a> {
    pub(super) fn new(objects: &'a [Value], journal: &'a Journal, settled: &'a Value) -> Self {
        let read = |id| {
            let mut namesakes = objects.iter().rev().filter(|object| is(object, id));
            namesakes.find_map(normalised).unwrap_or_default()
        };
        Self {
            objects,
            journal,
            cluster: read(&journal.cluster.id),
            class: read(&journal.class.id),
            settled,
        }
    }

    /// The template, before its CRD's defaults.
    pub(super) fn template(&self, id: &ObjectId) -> Option<&'a Value> {
        self.objects.iter().rfind(|object| is(object, id))
    }

    /// Returns the inputs that `change` comes from, according to `probes`.
    pub(super) fn probed(&self, probes: &[Probe], change: Change) -> Vec<Input> {
        let found = |probe: &Probe| Some(self.of_probe(probe, probe.source(change)?));
        probes.iter().filter_map(found).collect()
    }

    pub(super) fn of_probe(&self, probe: &Probe, field: FieldPath) -> Input {
        let (set_by, name) = probe.config.source(&field);
        self.input(set_by, name, field)
    }

    /// The cause of a field that `write` gave a template of `owner`. `below` leads to the field
    /// from the operation's path.
    pub(super) fn inline(&self, write: &InlineWrite, owner: &Owner, below: &[Segment]) -> Cause {
        let below = FieldPath::from(below);
        let copied = write.copies.iter();
        let copied = copied.map(|path| spelt(path).join(below.clone()));
        let mut inputs = Vec::new();
        for path in copied.chain(write.reads.iter().map(|path| spelt(path))) {
            let input = self.read_by_patch(owner, &path);
            inputs.extend(input.filter(|input| !inputs.contains(input)));
        }
        Cause {
            author: Author::Patch(write.patch.clone()),
            place: Some(write.place.clone()),
            inputs,
        }
    }

    /// Returns the input that a patch read, or `None` if the field is unset, as when a Go template
    /// only tests for it.
    fn read_by_patch(&self, owner: &Owner, path: &FieldPath) -> Option<Input> {
        let (Segment::Key(name), field) = path.segments().split_first()? else {
            return None;
        };
        if name == BUILTIN {
            return Some(Input {
                name: path.to_string(),
                set_by: Owner::Cluster,
                is_default: false,
                place: None,
            });
        }
        let field = FieldPath::from(field);
        let has = |set_by: &Owner, field: &FieldPath| holds(self.settled, set_by, name, field);
        let mut setters = [owner, &Owner::Cluster].into_iter();
        let set_by = setters.find(|set_by| has(set_by, &FieldPath::default()))?;
        has(set_by, &field).then(|| self.input(set_by, name, field))
    }

    fn input(&self, set_by: &Owner, name: &str, field: FieldPath) -> Input {
        let is_default = !holds(&self.cluster, set_by, name, &field);
        let place = if is_default {
            self.default_in_class(name, &field)
        } else {
            Some(Place::Variable {
                set_by: set_by.clone(),
                name: name.to_owned(),
                field: field.clone(),
            })
        };
        Input {
            name: FieldPath::default().key(name).join(field).to_string(),
            set_by: set_by.clone(),
            is_default,
            place,
        }
    }

    /// The innermost `default` on the way to `field`, if the class defines the variable.
    fn default_in_class(&self, name: &str, field: &FieldPath) -> Option<Place> {
        let list = FieldPath::from("spec.variables");
        let mut variables = entries(list.find(&self.class)).iter();
        let index = variables.position(|variable| variable["name"] == name)?;
        let mut schemas = vec![list.index(index).join("schema.openAPIV3Schema")];
        for step in field.segments() {
            let parent = schemas.last()?.clone();
            schemas.push(match step {
                Segment::Key(key) => parent.key("properties").key(key),
                Segment::Index(_) => parent.key("items"),
            });
        }
        let mut defaults = schemas.into_iter().map(|schema| schema.key("default"));
        let found = defaults.rfind(|path| path.find(&self.class).is_some())?;
        Some(self.journal.class.place(found))
    }
}

fn is(object: &Value, id: &ObjectId) -> bool {
    object["kind"] == id.kind
        && object["metadata"]["name"] == id.name
        && ObjectId::of(object) == *id
}

fn holds(cluster: &Value, set_by: &Owner, name: &str, field: &FieldPath) -> bool {
    let path = variable_path(cluster, set_by, name, field);
    path.find(cluster).is_some_and(|value| !value.is_null())
}

/// Reads a path as `valueFrom.variable` spells it, such as `a.b[0].c`.
fn spelt(path: &str) -> FieldPath {
    let steps = path.split(['.', '[', ']']).filter(|step| !step.is_empty());
    let segment = |step: &str| {
        step.parse()
            .map_or(Segment::Key(step.into()), Segment::Index)
    };
    steps.map(segment).collect()
}
