//! Verdicts for programs. Every key is always present, as `null` or `[]` if it has no value.

use std::io::{self, Write};

use serde::Serialize;
use serde_json::{Value, json};

use crate::analysis::diff::fleet::{Entry, Fleet, Total};
use crate::analysis::diff::verdict::{Change, Part, PartKind, Verdict};
use crate::input::files::mask_urls;
use crate::input::report::Report;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Document<'a> {
    machines_replaced: Option<u64>,
    uncounted_parts: usize,
    untouched_clusters: usize,
    objects_not_compared: usize,
    sources_not_followed: usize,
    clusters: Vec<Cluster<'a>>,
    groups: Vec<Group<'a>>,
    findings: Value,
}

#[derive(Serialize)]
struct Cluster<'a> {
    namespace: &'a str,
    name: &'a str,
    group: usize,
    parts: Vec<Summary<'a>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Summary<'a> {
    part: PartKind,
    name: Option<&'a str>,
    verdict: Verdict,
    machines: Option<u64>,
    scaling: Option<Value>,
    steps: &'a [String],
    already_rolling: u64,
    reasons: Vec<String>,
}

#[derive(Serialize)]
struct Group<'a> {
    clusters: Vec<String>,
    parts: Vec<Details<'a>>,
}

#[derive(Serialize)]
struct Details<'a> {
    #[serde(flatten)]
    summary: Summary<'a>,
    changes: Vec<Value>,
}

pub(super) fn write(fleet: &Fleet, findings: &Report, to: &mut impl Write) -> io::Result<()> {
    let total = Total::of(fleet.parts(), Verdict::Replaced);
    let clusters = fleet.clusters.iter().map(|entry| Cluster {
        namespace: &entry.id.namespace,
        name: &entry.id.name,
        group: entry.group,
        parts: entry.parts.iter().map(summary).collect(),
    });
    let groups = fleet.groups.iter().map(|members| {
        let entries = members.iter().filter_map(|at| fleet.clusters.get(*at));
        group(&entries.collect::<Vec<_>>())
    });
    let document = Document {
        machines_replaced: total.count(),
        uncounted_parts: total.unknown,
        untouched_clusters: fleet.untouched,
        clusters: clusters.collect(),
        objects_not_compared: fleet.not_compared,
        sources_not_followed: fleet.not_followed,
        groups: groups.collect(),
        findings: findings.to_json(),
    };
    serde_json::to_writer_pretty(&mut *to, &document)?;
    writeln!(to)
}

fn group<'a>(entries: &[&'a Entry]) -> Group<'a> {
    let parts = entries.iter().take(1).flat_map(|entry| &entry.parts);
    let changed = parts.filter(|part| part.verdict != Verdict::Unchanged);
    let details = changed.map(|part| Details {
        summary: summary(part),
        changes: part.changes.iter().map(change).collect(),
    });
    let name = |entry: &&Entry| format!("{}/{}", entry.id.namespace, entry.id.name);
    Group {
        clusters: entries.iter().map(name).collect(),
        parts: details.collect(),
    }
}

fn summary(part: &Part) -> Summary<'_> {
    Summary {
        part: part.id.kind,
        name: part.id.name.as_deref(),
        verdict: part.verdict,
        machines: part.machines,
        scaling: part
            .scaling
            .map(|[from, to]| json!({"from": from, "to": to})),
        steps: &part.steps,
        already_rolling: part.rolling,
        reasons: (part.reasons.iter()).map(|r| mask_urls(r).into()).collect(),
    }
}

fn change(change: &Change) -> Value {
    let [old, new] = change.masked();
    json!({
        "kind": change.kind,
        "field": mask_urls(&change.field),
        "effect": change.effect,
        "old": old,
        "new": new,
        "lines": change.lines(),
        "causes": change.causes,
    })
}
