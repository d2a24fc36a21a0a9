//! How a case's result differs from what it expects.

use std::collections::{BTreeMap, BTreeSet};
use std::io;

use serde_json::Value;

use crate::analysis::classes::Classes;
use crate::analysis::diff::{self, Part, Verdict, print};
use crate::analysis::fleet;
use crate::analysis::judge::{ClusterState, Judgement, judge};
use crate::analysis::provenance::{Blame, differences};
use crate::analysis::render::{Input, Registered, report};
use crate::base::finding::{ObjectId, counted};
use crate::capi::is_cluster;
use crate::input::files::Locator;
use crate::input::report::{Brief, plain};
use crate::simulator::Rendered;

#[derive(Default)]
pub(super) struct Difference {
    /// A summary on one line.
    pub(super) summary: String,
    pub(super) details: String,
}

impl Difference {
    pub(super) fn showing(summary: &str, findings: &[Brief]) -> Self {
        Self {
            summary: summary.to_owned(),
            details: findings.iter().map(|found| indented(&found.text)).collect(),
        }
    }

    pub(super) fn and(self, other: Self) -> Self {
        Self {
            summary: [self.summary, other.summary].join("; "),
            details: [self.details, other.details].concat(),
        }
    }
}

/// Compares findings in any order. A finding that occurs twice must be expected twice.
pub(super) fn findings(mut expected: Vec<String>, actual: &[Brief]) -> Option<Difference> {
    let mut unexpected = Vec::new();
    for found in actual {
        match expected.iter().position(|line| *line == found.identity) {
            Some(at) => drop(expected.remove(at)),
            None => unexpected.push(found.clone()),
        }
    }
    let new = counted(unexpected.len(), "new finding");
    let new = (!unexpected.is_empty()).then(|| Difference::showing(&new, &unexpected));
    let lines = expected
        .iter()
        .map(|line| format!("  no longer found: {}\n", plain(line)));
    let gone = (!expected.is_empty()).then(|| Difference {
        summary: format!("{} gone", counted(expected.len(), "finding")),
        details: lines.collect::<Vec<_>>().concat(),
    });
    new.into_iter().chain(gone).reduce(Difference::and)
}

/// The actual result of a case.
pub(super) struct Actual<'a> {
    pub(super) input: &'a Input,
    pub(super) extensions: &'a Registered,
    pub(super) clusters: &'a [Rendered],
    /// The objects of all Clusters. It is empty if the case has an error.
    pub(super) objects: &'a [Value],
    pub(super) findings: &'a [Brief],
    pub(super) blames: &'a [Blame],
}

/// Compares objects in any order. Every difference fails the case, and [`judge`] is used only to
/// describe its effect.
pub(super) fn objects(expected: &[Value], actual: &Actual) -> io::Result<Option<Difference>> {
    if only_in(expected, actual.objects).is_empty() && expected.len() == actual.objects.len() {
        return Ok(None);
    }
    if expected.is_empty() {
        return Ok(Some(Difference::showing("it is no longer refused", &[])));
    }
    let (locator, changes) = (actual.input.locator(), judged(expected, actual));
    let added = changes
        .iter()
        .flat_map(|c| c.judgement.added.iter().map(|found| (Some(&c.id), found)));
    let mut about_change = report(Vec::new(), added, &locator).briefs();
    // The case's own findings are compared with those that it expects.
    about_change.retain(|found| {
        actual
            .findings
            .iter()
            .all(|own| own.identity != found.identity)
    });
    let mut difference = if actual.objects.is_empty() {
        Difference::showing("it is now refused", &[])
    } else {
        describe(changes, actual.blames, &locator)?
    };
    difference
        .details
        .extend(about_change.iter().map(|found| indented(&found.text)));
    Ok(Some(difference))
}

/// The change to one Cluster, from its expected objects to its actual objects.
struct Change {
    id: ObjectId,
    objects: [Vec<Value>; 2],
    judgement: Judgement,
}

fn judged(expected: &[Value], actual: &Actual) -> Vec<Change> {
    let groups = expected.chunk_by(|_, next| !is_cluster(next));
    let id_of = |group: &[Value]| ObjectId::of(group.first().unwrap_or(&Value::Null));
    let earlier: Vec<_> = groups
        .map(|group| Rendered::of(id_of(group), group.to_vec()))
        .collect();
    let mut clusters: BTreeMap<&ObjectId, [Option<&Rendered>; 2]> = BTreeMap::new();
    for (side, all) in [&earlier[..], actual.clusters].into_iter().enumerate() {
        for rendered in all {
            clusters.entry(&rendered.cluster).or_default()[side] = Some(rendered);
        }
    }
    let (input, extensions) = (actual.input.objects(), actual.extensions);
    let classes = Classes::among(input);
    let changes = clusters.into_iter().map(|(id, [old, new])| {
        let objects = [old, new].map(|side| side.map(|r| r.objects.clone()).unwrap_or_default());
        let old = old.and_then(|old| {
            Some(ClusterState::new(
                old.objects.first()?,
                None,
                old,
                extensions,
            ))
        });
        let written = input
            .iter()
            .rfind(|object| ObjectId::of(object) == *id && is_cluster(object));
        let new = written
            .zip(new)
            .map(|(cluster, new)| ClusterState::new(cluster, classes.of(cluster), new, extensions));
        Change {
            id: id.clone(),
            objects,
            judgement: judge(old.as_ref(), new.as_ref()),
        }
    });
    changes.collect()
}

fn describe(changes: Vec<Change>, blames: &[Blame], locator: &Locator) -> io::Result<Difference> {
    let (mut details, mut all, has_several) = (Vec::new(), Vec::new(), changes.len() > 1);
    for Change {
        id,
        objects: [old, new],
        judgement,
    } in changes
    {
        let mut parts = judgement.parts;
        parts.retain(|part| part.verdict != Verdict::Unchanged);
        if let Some(blame) = blames.iter().find(|blame| blame.cluster == id) {
            for change in parts.iter_mut().flat_map(|part| &mut part.changes) {
                change.causes = fleet::causes(blame, change, 1, locator, "");
            }
        }
        let mut text = Vec::new();
        parts
            .iter()
            .try_for_each(|part| print::write_part(part, &mut text))?;
        if parts.is_empty() {
            text = unjudged(&old, &new).into_bytes();
        }
        if has_several && !text.is_empty() {
            details.push(format!("  In {}:\n", plain(&id.to_string())));
        }
        details.push(String::from_utf8_lossy(&text).into_owned());
        all.extend(parts);
    }
    Ok(Difference {
        summary: verdict(&all),
        details: details.concat(),
    })
}

/// What the change would do to a cluster that has the expected objects.
fn verdict(parts: &[Part]) -> String {
    let rolling = || parts.iter().filter(|part| part.verdict.rolls());
    let machines: Option<u64> = rolling().map(|part| part.machines).sum();
    let machines = machines.and_then(|count| usize::try_from(count).ok());
    let is_certain = rolling().all(|part| part.verdict != Verdict::ProviderDecides);
    let effect = match machines.filter(|count| *count > 0 && is_certain) {
        _ if parts.iter().any(|p| p.verdict == Verdict::Refused) => "would be refused".to_owned(),
        _ if rolling().next().is_none() => "would replace no machine".to_owned(),
        Some(count) => format!("would replace {}", counted(count, "machine")),
        None if is_certain => "would replace machines".to_owned(),
        None => "may replace machines".to_owned(),
    };
    format!("the objects differ, which {effect}")
}

/// The differences that Cluster API would not act on, such as a name or a variable's spelling.
fn unjudged(expected: &[Value], actual: &[Value]) -> String {
    let (old, mut new) = (only_in(expected, actual), only_in(actual, expected));
    let mut lines = Vec::new();
    for old in old {
        let id = ObjectId::of(old);
        let Some(at) = new.iter().position(|new| new["kind"] == id.kind) else {
            lines.push(format!("{id} is gone"));
            continue;
        };
        let new = new.remove(at);
        let paths = [differences(old, Some(new)), differences(new, Some(old))].concat();
        if paths.is_empty() {
            lines.push(format!("{id} has a list in another order"));
        }
        for path in paths
            .into_iter()
            .map(|(path, _)| path)
            .collect::<BTreeSet<_>>()
        {
            lines.push(format!("{} {path}", id.kind));
            lines.extend(
                [('-', old), ('+', new)]
                    .into_iter()
                    .filter_map(|(sign, object)| {
                        let value = diff::masked(object, &path, path.find(object)?);
                        Some(format!("  {sign} {value}"))
                    }),
            );
        }
    }
    lines.extend(
        new.iter()
            .map(|new| format!("{} is new", ObjectId::of(new))),
    );
    let lines = lines.iter().map(|line| format!("    {}\n", plain(line)));
    lines.collect::<Vec<_>>().concat()
}

/// Returns the objects of `these` that `other` lacks. Each object of `other` matches at most once.
fn only_in<'a>(these: &'a [Value], other: &[Value]) -> Vec<&'a Value> {
    let mut left: Vec<_> = other.iter().collect();
    let is_unmatched = |object: &&Value| {
        let found = left.iter().position(|other| other == object);
        found.map(|at| left.remove(at)).is_none()
    };
    these.iter().filter(is_unmatched).collect()
}

fn indented(text: &str) -> String {
    let lines = text.trim_end().lines().map(|line| format!("  {line}\n"));
    lines.collect::<Vec<_>>().concat()
}
