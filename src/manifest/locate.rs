//! From the place of a finding to a line of a file.

use std::collections::HashMap;
use std::ops::Range;

use serde_json::Value;

use super::documents::Document;
use super::source::Source;
use super::yaml::Node;
use super::{Excerpt, Location, Manifests, Problem, excerpt, leftover_help};
use crate::finding::{FieldPath, Finding, ObjectId, Owner, Place, Segment};

/// An index of [`Manifests`] by identity.
pub(crate) struct Locator<'a> {
    manifests: &'a Manifests,
    by_id: HashMap<ObjectId, usize>,
}

impl<'a> Locator<'a> {
    pub(crate) fn new(manifests: &'a Manifests) -> Self {
        let mut objects: Vec<_> = manifests.objects.iter().enumerate().collect();
        // An identity has no group, and other projects have a kind `Cluster` too. The last wins.
        objects.sort_by_key(|(_, object)| {
            object["apiVersion"]
                .as_str()
                .is_some_and(|version| version.contains("cluster.x-k8s.io/"))
        });
        let by_id = objects
            .into_iter()
            .map(|(index, object)| (ObjectId::of(object), index));
        Self {
            manifests,
            by_id: by_id.collect(),
        }
    }

    /// `finding` at the line of its field or, if that is absent, of the nearest ancestor. Variables
    /// are those of `cluster`.
    pub(crate) fn place(&self, finding: &Finding, cluster: Option<&ObjectId>) -> Problem {
        let problem = finding
            .code
            .about(&finding.message)
            .maybe_help(finding.help.clone());
        let id = finding.place.object().or(cluster);
        let Some(&index) = id.and_then(|id| self.by_id.get(id)) else {
            return problem;
        };
        let object = &self.manifests.objects[index];
        let field = match &finding.place {
            Place::Object { field, .. } => field.clone(),
            Place::Variable {
                set_by,
                name,
                field,
            } => variable_path(object, set_by, name, field),
            Place::Request(_) | Place::Setting(_) => "spec.topology".into(),
        };
        let origin = &self.manifests.origins[index];
        let (source, documents) = &self.manifests.sources[origin.source];

        let value = field.find(object).and_then(Value::as_str);
        let suspects = value
            .into_iter()
            .chain([finding.message.as_str()])
            .chain(finding.help.as_deref());
        let leftover = suspects
            .filter(|_| finding.is_error() && !source.is_substituted())
            .find_map(leftover_help);
        let path = origin.path.clone().join(field);
        problem
            .maybe_help(leftover)
            .at(in_document(source, &documents[origin.document], &path))
    }
}

/// The path in `cluster` to a field of a variable, or to the list that lacks the variable.
fn variable_path(cluster: &Value, set_by: &Owner, name: &str, field: &FieldPath) -> FieldPath {
    let named = |list: FieldPath, name: &str| {
        let items = list.find(cluster).and_then(Value::as_array);
        match items.and_then(|items| items.iter().position(|item| item["name"] == name)) {
            Some(index) => list.index(index),
            None => list,
        }
    };
    let topology = FieldPath::from("spec.topology");
    let list = match set_by {
        Owner::Cluster => topology.key("variables"),
        Owner::ControlPlane => topology.join("controlPlane.variables.overrides"),
        Owner::Pool { kind, name } => {
            let pools = if kind == "MachinePool" {
                "machinePools"
            } else {
                "machineDeployments"
            };
            named(topology.key("workers").key(pools), name).join("variables.overrides")
        }
    };
    named(list, name).key("value").join(field.clone())
}

/// Where `path`, or as much of it as exists, is written in `document`.
pub(super) fn in_document(source: &Source, document: &Document, path: &FieldPath) -> Location {
    let text = document.text(source);
    let start = document.span.start;
    let written = |span: &Range<usize>| source.to_written(start + span.start..start + span.end);
    let Some(root) = document.tree(source) else {
        return source.position(written(&(text.len() - text.trim_start().len()..0)).start);
    };

    let mut entry = Entry::root(root, text);
    for segment in path.segments() {
        match entry.child(segment) {
            Some(child) => entry = child,
            None => break,
        }
    }
    let entry = entry.or_first_field();
    let key = written(&entry.key.unwrap_or(entry.value).span);
    let line = source.line_at(key.start).1;
    // The value may be on a later line or, behind an alias, on an earlier one.
    let value = Some(written(&entry.value.span))
        .filter(|value| entry.value.is_scalar() && (key.start..line.end).contains(&value.start));
    let whole = written(&(0..text.len()));
    let shares_line = line.start < whole.start || whole.end < line.end;
    let shown = excerpt::Field {
        span: key.start..value.as_ref().unwrap_or(&key).end.min(line.end),
        line,
        hidden: value.filter(|_| entry.is_sensitive || entry.is_in_secret),
        has_secret_nearby: shares_line || document.may_hold_secret(source),
    };
    Location {
        excerpt: (!entry.is_stray_text()).then(|| Excerpt::of_field(source.written(), &shown)),
        ..source.position(key.start)
    }
}

/// A step on the way from a document's root to a field.
#[derive(Clone, Copy)]
struct Entry<'a> {
    text: &'a str,
    key: Option<&'a Node>,
    value: &'a Node,
    is_root: bool,
    /// The key, or the `name` beside it, says that the value is a credential.
    is_sensitive: bool,
    is_in_secret: bool,
}

impl<'a> Entry<'a> {
    fn root(value: &'a Node, text: &'a str) -> Self {
        Self {
            text,
            key: None,
            value,
            is_root: true,
            is_sensitive: false,
            is_in_secret: false,
        }
    }

    fn child(&self, segment: &Segment) -> Option<Self> {
        let parent = Self {
            is_root: false,
            ..*self
        };
        let name = match segment {
            Segment::Key(name) => name,
            Segment::Index(index) => {
                // An alias would lead to its anchor, which may be a credential.
                let value = self
                    .value
                    .items()
                    .get(*index)
                    .filter(|item| !(item.is_aliased && item.is_scalar()))?;
                return Some(Self {
                    key: None,
                    value,
                    ..parent
                });
            }
        };
        let (key, value) = self.value.entry(self.text, name)?;
        let label = match name.as_str() {
            "value" => self.string("name"),
            _ => None,
        };
        let is_secret = self.string("kind").is_none_or(|kind| kind == "Secret");
        Some(Self {
            key: Some(key),
            value,
            is_sensitive: excerpt::is_sensitive_key(label.as_ref().unwrap_or(name))
                || self.is_sensitive && matches!(name.as_str(), "default" | "example" | "enum"),
            is_in_secret: self.is_in_secret
                || is_secret && matches!(name.as_str(), "data" | "stringData"),
            ..parent
        })
    }

    fn string(&self, key: &str) -> Option<String> {
        self.value.entry(self.text, key)?.1.to_key(self.text).ok()
    }

    /// A mapping without a key has no text of its own, so its first field stands for it.
    fn or_first_field(self) -> Self {
        let first = || {
            let (key, _) = *self.value.entries(self.text).ok()?.first()?;
            self.child(&Segment::Key(key.to_key(self.text).ok()?))
        };
        match self.key {
            Some(_) => self,
            None => first().unwrap_or(self),
        }
    }

    /// A file that is only text was given by mistake, and may be a key or a list of passwords.
    fn is_stray_text(&self) -> bool {
        self.is_root && self.value.is_scalar()
    }
}
