//! The variables of one provider: their schemas, and the parsing of values against them.

use std::sync::OnceLock;

use serde_json::{Value, json};

use super::config::{Config, Entry};
use super::{Definition, Root, Section, groups, structural};
use crate::base::finding::{Code, Finding, Owner, Place, Wording};
use crate::base::openapi::{InvalidSchema, Schema, Violation};

pub(crate) const INVALID_VARIABLE: Code = Code::error(
    "invalid-variable",
    "A value in `clusterConfig` or `workerConfig` breaks its schema, or cannot be written into a \
     template safely.",
);

pub(crate) struct Catalog {
    variables: Vec<(Section, Definition)>,
    /// The version of our handlers that the schemas are for.
    version: u32,
    cluster: Compiled,
    worker: Compiled,
}

/// Compiled on first use, since a process mostly serves one provider.
type Compiled = OnceLock<Result<Schema, InvalidSchema>>;

impl Catalog {
    /// Places each definition in those of `sections` that it names. Of several definitions for one
    /// place, the first counts.
    pub(crate) fn new(
        version: u32,
        sections: &[Section],
        definitions: impl IntoIterator<Item = Definition>,
    ) -> Self {
        let mut variables: Vec<(Section, Definition)> = Vec::new();
        for definition in definitions.into_iter().filter(|d| d.since <= version) {
            for &section in definition.sections.iter().filter(|s| sections.contains(s)) {
                let place = (section, definition.path);
                if !variables.iter().any(|(s, d)| (*s, d.path) == place) {
                    variables.push((section, definition));
                }
            }
        }
        Self {
            variables,
            version,
            cluster: OnceLock::new(),
            worker: OnceLock::new(),
        }
    }

    /// The `openAPIV3Schema` of `root`.
    pub(crate) fn schema(&self, root: Root) -> Value {
        assemble(root, self.version, &self.variables)
    }

    /// Defaults and parses a value. A variable with a fault is reported and left out, so that the
    /// others can still be checked.
    pub(crate) fn parse(&self, root: Root, set_by: Owner, mut value: Value) -> Config {
        let mut violations = match self.compiled(root) {
            Ok(schema) => {
                schema.apply_defaults(&mut value);
                schema.check(&value)
            }
            Err(error) => vec![Violation::new("", error.to_string()).worded(Wording::Sentence)],
        };
        let mut entries = Vec::new();
        for (section, definition) in in_root(root, &self.variables) {
            let mut keys = section.keys(definition.path);
            let Some(given) = keys.try_fold(&value, |node, key| node.get(key)) else {
                continue;
            };
            let field = || section.field(definition.path);
            let inside = |v: &Violation| v.field.segments().starts_with(field().segments());
            if violations.iter().any(inside) {
                continue;
            }
            match (definition.parse)(given) {
                Ok(parsed) => entries.push(Entry {
                    section,
                    path: definition.path,
                    parsed,
                }),
                Err(violation) => violations.push(violation.below(field())),
            }
        }
        let to_finding = |violation: Violation| -> Finding {
            let place = Place::Variable {
                set_by: set_by.clone(),
                name: root.name().to_owned(),
                field: violation.field.clone(),
            };
            violation
                .finding(&INVALID_VARIABLE, place)
                .affecting(&set_by)
        };
        let faults = violations.into_iter().map(to_finding).collect();
        Config {
            root,
            set_by,
            value,
            faults,
            entries,
        }
    }

    pub(crate) fn compiled(&self, root: Root) -> Result<&Schema, &InvalidSchema> {
        let cell = match root {
            Root::Cluster => &self.cluster,
            Root::Worker => &self.worker,
        };
        cell.get_or_init(|| Schema::new(self.schema(root))).as_ref()
    }
}

fn in_root(
    root: Root,
    variables: &[(Section, Definition)],
) -> impl Iterator<Item = (Section, &Definition)> {
    let all = variables
        .iter()
        .map(|(section, definition)| (*section, definition));
    all.filter(move |(section, _)| section.root() == root)
}

fn assemble(root: Root, version: u32, variables: &[(Section, Definition)]) -> Value {
    let group = |key| json!({"type": "object", "description": groups::description(key)});
    let mut schema = group(root.name());
    for (section, definition) in in_root(root, variables) {
        let keys: Vec<&str> = section.keys(definition.path).collect();
        let Some((name, parents)) = keys.split_last() else {
            continue;
        };
        let parent = parents.iter().fold(&mut schema, |node, key| {
            let child = &mut node["properties"][key];
            if child.is_null() {
                *child = group(key);
            }
            child
        });
        parent["properties"][name] = structural::generate(definition.schema, version);
        if let Some((_, default)) = definition.defaults.iter().find(|(s, _)| *s == section) {
            parent["properties"][name]["default"] = json!(default);
        }
        for (_, revise) in definition.revisions.iter().filter(|r| r.0 <= version) {
            revise(&mut parent["properties"][name]);
        }
        if definition.required {
            match &mut parent["required"] {
                Value::Array(required) => required.push(json!(name)),
                absent => *absent = json!([name]),
            }
        }
    }
    schema
}
