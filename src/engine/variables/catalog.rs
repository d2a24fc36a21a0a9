//! The variables of one provider: their schemas, and the parsing of values against them.

use std::sync::OnceLock;

use serde_json::{Value, json};

use super::config::{Config, Entry};
use super::pool::{self, Layers, POOL_CONFIG};
use super::{Definition, Root, Section, groups, structural};
use crate::base::finding::{Code, Owner, Wording};
use crate::base::json;
use crate::base::openapi::{InvalidSchema, Rules, Schema, Violation};

pub(crate) const INVALID_VARIABLE: Code = Code::error(
    "invalid-variable",
    "A value in `clusterConfig`, `workerConfig` or `poolConfig` does not match its schema, or \
     cannot be written into a template safely.",
);

pub(crate) struct Catalog {
    variables: Vec<(Section, Definition)>,
    /// The version of our handlers that the schemas are for.
    version: u32,
    cluster: Compiled,
    worker: Compiled,
    /// The CEL rules of `workerConfig`.
    worker_rules: OnceLock<Rules>,
}

/// Compiled on first use, since a process mostly serves one provider.
type Compiled = OnceLock<Result<Schema, InvalidSchema>>;

impl Catalog {
    /// Places each definition in its only section or, if it has several, in those that are also in
    /// `sections`. If several definitions have the same place, the first is used.
    pub(crate) fn new(
        version: u32,
        sections: &[Section],
        definitions: impl IntoIterator<Item = Definition>,
    ) -> Self {
        let mut variables: Vec<(Section, Definition)> = Vec::new();
        for definition in definitions.into_iter().filter(|d| d.since <= version) {
            let is_placed = |s: &&Section| sections.contains(s) || definition.sections.len() == 1;
            for &section in definition.sections.iter().filter(is_placed) {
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
            worker_rules: OnceLock::new(),
        }
    }

    /// The `openAPIV3Schema` of `root`.
    pub(crate) fn schema(&self, root: Root) -> Value {
        assemble(root, self.version, &self.variables)
    }

    /// The name and the schema of each variable that DiscoverVariables returns.
    pub(crate) fn schemas(&self) -> [(&'static str, Value); 3] {
        let [cluster, worker] = Root::ALL.map(|root| (root.name(), self.schema(root)));
        let pool = (POOL_CONFIG, pool::schema(worker.1.clone()));
        [cluster, worker, pool]
    }

    /// Defaults and parses a value. A variable with a fault is reported and left out, so that the
    /// others can still be checked.
    pub(crate) fn parse(&self, root: Root, set_by: Owner, mut value: Value) -> Config {
        if let Ok(schema) = self.compiled(root) {
            schema.apply_defaults(&mut value);
        }
        self.read(root, set_by, value, None)
    }

    /// Like [`Self::parse`], for the `poolConfig` that `set_by` sets, merged over `workers`.
    pub(crate) fn merge(&self, workers: Option<&Config>, set_by: &Owner, pool: &Value) -> Config {
        let below = workers.map_or((Owner::Cluster, json!({})), |w| {
            (w.set_by.clone(), w.value.clone())
        });
        let mut given = below.1.clone();
        pool::merge("", &mut given, pool);
        let mut value = given.clone();
        if let Ok(schema) = self.compiled(Root::Worker) {
            schema.apply_defaults(&mut value);
        }
        // A default may fill in fields of a variable that is set. It must not add a variable, which
        // would replace the class's value.
        for (_, definition) in in_root(Root::Worker, &self.variables) {
            if json::get(&given, definition.path).is_none() {
                json::take(&mut value, definition.path);
            }
        }
        let owner = if *set_by == Owner::Cluster {
            &below.0
        } else {
            set_by
        }
        .clone();
        let above = (set_by.clone(), pool.clone());
        self.read(Root::Worker, owner, value, Some(Layers { below, above }))
    }

    fn read(&self, root: Root, set_by: Owner, value: Value, layers: Option<Layers>) -> Config {
        let mut violations = match self.compiled(root) {
            Ok(schema) => match schema.check(&value) {
                // Cluster API has already evaluated the CEL rules for every value that was not
                // merged.
                none if none.is_empty() && layers.is_some() => {
                    let rules = self
                        .worker_rules
                        .get_or_init(|| Rules::new(schema.source()));
                    rules.check(&value).violations
                }
                violations => violations,
            },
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
        let mut config = Config {
            root,
            set_by,
            value,
            faults: Vec::new(),
            entries,
            layers,
        };
        for violation in violations {
            let place = config.place(violation.field.clone());
            let finding = violation.finding(&INVALID_VARIABLE, place);
            config.faults.push(finding.affecting(&config.set_by));
        }
        config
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
    let group = |keys: &[&str]| json!({"type": "object", "description": groups::description(keys)});
    let mut schema = group(&[root.name()]);
    for (section, definition) in in_root(root, variables) {
        let keys: Vec<&str> = section.keys(definition.path).collect();
        let Some((name, parents)) = keys.split_last() else {
            continue;
        };
        let parent = parents
            .iter()
            .enumerate()
            .fold(&mut schema, |node, (depth, key)| {
                let child = &mut node["properties"][key];
                if child.is_null() {
                    *child = group(&parents[..=depth]);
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
