//! The entries of the manual, from the handlers that this binary serves. The pages under
//! `docs/reference` and `topopatch explain NAME` are both made from these.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;

use itertools::Itertools;
use serde_json::Value;

use crate::analysis::{fleet, judge, render};
use crate::base::finding::{Code, Severity};
use crate::base::json;
use crate::engine::generators::{Generator, Runs};
use crate::engine::hooks::Extension;
use crate::engine::registry::Provider;
use crate::engine::rules::change;
use crate::engine::runner::{self, Engine};
use crate::engine::variables::Root;
use crate::input::files;
use crate::resources::addons::charts::Chart;
use crate::resources::{addons, plan};
use crate::simulator;

pub(crate) struct Manual<'a>(pub(crate) &'a Extension);

/// A field of `clusterConfig` or `workerConfig`, as some providers define it.
pub(crate) struct VariableEntry {
    /// The path below the variable. A list's key ends in `[]`, and a map's key in `.*`.
    pub(crate) path: Vec<String>,
    /// Its type, default and limits.
    pub(crate) kind: String,
    pub(crate) description: String,
    /// The names of the providers that have the field, or `all`.
    pub(crate) providers: String,
}

impl Manual<'_> {
    /// Returns all generators, sorted by name.
    pub(crate) fn generators(&self) -> Vec<&'static Generator> {
        let mut all: Vec<_> = self.variants().collect();
        all.sort_by_key(|generator| generator.name);
        all.dedup_by_key(|generator| (generator.name, generator.description));
        all
    }

    /// The lines that follow a generator's description.
    pub(crate) fn facts(&self, generator: &Generator) -> Vec<String> {
        let namesakes = || self.variants().filter(|g| g.name == generator.name);
        let mut facts = Vec::new();
        if !generator.reads.is_empty() {
            facts.push(format!("Reads {}", code_list(namesakes().flat_map(reads))));
        }
        let kinds = namesakes()
            .flat_map(|g| g.targets)
            .map(|target| target.kind);
        facts.push(format!("Patches {}", code_list(kinds)));
        if generator.runs == Runs::Always {
            facts.push("Runs without a variable, unless the class skips it".to_owned());
        }
        facts
    }

    /// Returns the generators that read the variable `name`, a parent of it or a field inside it.
    pub(super) fn readers(&self, name: &str) -> BTreeSet<&'static str> {
        let overlaps = |read: String| read.split('.').zip(name.split('.')).all(|(a, b)| a == b);
        let readers = self.variants().filter(|g| reads(g).any(overlaps));
        readers.map(|generator| generator.name).collect()
    }

    /// Returns all finding codes, sorted by name.
    pub(crate) fn codes(&self) -> Vec<&'static Code> {
        let of_modules = [
            runner::CODES,
            files::CODES,
            crate::input::repository::CODES,
            render::CODES,
            plan::CODES,
            addons::charts::CODES,
            fleet::CODES,
            simulator::CODES,
            change::CODES,
            change::OFFLINE_CODES,
            judge::CODES,
            judge::WARNINGS,
            crate::analysis::rollout::CODES,
        ];
        let mut codes = of_modules.concat();
        codes.extend(crate::analysis::preflight::codes());
        codes.extend(addons::ALL.iter().flat_map(|addon| addon.codes));
        codes.extend(
            self.providers()
                .flat_map(|p| &p.rules)
                .map(|rule| rule.code),
        );
        codes.sort_by_key(|code| (code.name, *code));
        codes.dedup();
        codes
    }

    /// Returns the entries sorted by path. A field that several providers share has one entry.
    pub(crate) fn variables(&self, root: Root) -> Vec<VariableEntry> {
        let mut rows: BTreeMap<_, Vec<&str>> = BTreeMap::new();
        let newest = self.newest();
        for engine in &newest {
            for row in fields(&engine.schema(root), &[]) {
                rows.entry(row).or_default().push(engine.provider().name);
            }
        }
        let entry = |((path, kind, description), providers): (Row, Vec<&str>)| VariableEntry {
            path,
            kind,
            description,
            providers: if providers.len() == newest.len() {
                "all".to_owned()
            } else {
                providers.join(", ")
            },
        };
        rows.into_iter().map(entry).collect()
    }

    /// The newest version of each provider.
    pub(crate) fn newest(&self) -> Vec<&Engine> {
        let names = self.providers().map(|provider| provider.name).unique();
        names.filter_map(|name| self.0.engine_of(name)).collect()
    }

    /// Returns every provider's variant of each generator. Variants may have their own variables
    /// and targets.
    fn variants(&self) -> impl Iterator<Item = &'static Generator> {
        self.providers().flat_map(|p| p.generators.iter().copied())
    }

    fn providers(&self) -> impl Iterator<Item = &Provider> {
        self.0.engines().iter().map(Engine::provider)
    }
}

/// The lines that follow an add-on's description.
pub(crate) fn chart_facts(chart: &Chart) -> [String; 3] {
    let release = match chart.namespace {
        "" => String::new(),
        namespace => format!(", as the release `{}` in `{namespace}`", chart.release),
    };
    [
        format!("Set by `clusterConfig.{}`", chart.variable),
        format!(
            "Installs `{}` {} from `{}`{release}",
            chart.name, chart.version, chart.repository
        ),
        format!("Providers: {}", chart.providers.join(", ")),
    ]
}

/// What the manual says of a finding's code.
pub(crate) fn describe(code: &Code) -> String {
    let severity = match code.severity {
        Severity::Error if code.stops_since == u32::MAX => {
            "Error, but a running Cluster is still reconciled"
        }
        Severity::Error if code.stops_since > 0 => {
            "Error, but the `-v1` handlers still let a running Cluster be reconciled"
        }
        Severity::Error => "Error",
        Severity::Warning => "Warning",
        Severity::Notice => "Notice",
    };
    format!("{severity}. {}", code.description)
}

fn reads(generator: &Generator) -> impl Iterator<Item = String> {
    generator.reads.iter().flat_map(|variable| {
        let sections = variable.sections.iter();
        sections.map(|section| section.full_name(variable.path))
    })
}

/// Formats `names` as a list of code spans, without duplicates.
pub(super) fn code_list(names: impl IntoIterator<Item = impl Display>) -> String {
    let quoted = names.into_iter().map(|name| format!("`{name}`"));
    quoted.unique().join(", ")
}

/// A field's path, type and description.
type Row = (Vec<String>, String, String);

/// Each field below `schema`.
fn fields(schema: &Value, parent: &[String]) -> Vec<Row> {
    let mut rows = Vec::new();
    for (name, field) in schema["properties"].as_object().into_iter().flatten() {
        let (step, inner) = match (field.get("items"), field.get("additionalProperties")) {
            (Some(items), _) => (format!("{name}[]"), items),
            (_, Some(values)) => (format!("{name}.*"), values),
            _ => (name.clone(), field),
        };
        let mut kind = vec![match inner["enum"].as_array() {
            Some(options) => code_list(options.iter().filter_map(Value::as_str)),
            None => inner["type"].as_str().unwrap_or("any").to_owned(),
        }];
        let mut required = json::items(&schema["required"]).iter();
        kind.extend(required.any(|n| n == name).then(|| "required".to_owned()));
        kind.extend(
            field
                .get("default")
                .map(|value| format!("default `{value}`")),
        );
        let limits = [
            ("minimum", "from"),
            ("maximum", "up to"),
            ("maxItems", "at most"),
        ];
        for (keyword, words) in limits {
            kind.extend(field.get(keyword).map(|limit| format!("{words} {limit}")));
        }
        let path = [parent, &[step]].concat();
        rows.extend(fields(inner, &path));
        let description = field["description"].as_str().unwrap_or_default();
        rows.push((path, kind.join(", "), description.to_owned()));
    }
    rows
}
