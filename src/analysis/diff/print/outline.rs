//! The content that the text and Markdown reports share, as lines that are safe to display.

use std::collections::{BTreeSet, HashMap};

use serde_json::Value;

use crate::analysis::diff::fleet::{Entry, Fleet, Total};
use crate::analysis::diff::verdict::{Change, Part, PartKind, Verdict};
use crate::base::finding::{ObjectId, counted, first_few};
use crate::input::files::mask_urls;
use crate::input::report::plain;

/// Longer lines are cut to this length. The JSON output has the full values.
const MAX_LINE: usize = 400;

/// A group of Clusters with the same change, and the details of that change.
pub(super) struct Section<'a> {
    pub(super) title: String,
    /// The parts that change. Parts with the same change share one heading.
    pub(super) parts: Vec<(String, &'a Part)>,
}

/// A line below a part's heading.
pub(super) enum Line {
    Reason(String),
    Field(String),
    /// It starts with `-`, `+` or a space.
    Value(String),
    Cause(String),
}

/// Returns the summary of the whole change.
pub(super) fn headline(fleet: &Fleet) -> String {
    let clusters =
        |is_it: &dyn Fn(&Entry) -> bool| fleet.clusters.iter().filter(|e| is_it(e)).count();
    let count = fleet.clusters.len() + fleet.untouched;
    let all = counted(count, "Cluster");
    let deleted = clusters(&Entry::is_deleted);
    let changed = clusters(&|entry| entry.gravest() != Verdict::Unchanged);
    let refused = clusters(&|entry| entry.gravest() == Verdict::Refused);
    let clauses = clauses(fleet);
    let gone = fleet.clusters.iter().filter(|entry| entry.is_deleted());
    let gone = machines(Total::of(
        gone.flat_map(|entry| &entry.parts),
        Verdict::Deleted,
    ));
    let mut sentences = Vec::from_iter(match (count, deleted) {
        (_, 0) => None,
        (1, _) => Some(format!("The Cluster is deleted, with {gone}.")),
        (_, 1) => Some(format!("1 of {all} is deleted, with {gone}.")),
        _ => Some(format!("{deleted} of {all} are deleted, with {gone}.")),
    });
    let others = |part: &Part| !matches!(part.verdict, Verdict::Unchanged | Verdict::Refused);
    let rest = fleet
        .parts()
        .any(others)
        .then(|| format!(" If the refused changes are left out, the result is: {clauses}."));
    let rest = rest.unwrap_or_default();
    sentences.extend(match (count, changed - deleted, refused) {
        (_, 0, _) if deleted > 0 => None,
        (_, 0, _) if fleet.not_compared + fleet.not_followed > 0 => Some(format!(
            "The comparison found no difference in {all}, but it is incomplete."
        )),
        (_, 0, _) => Some(format!("No change in {all}.")),
        (1, _, 0) => Some(format!("The Cluster changes: {clauses}.")),
        (1, ..) => Some(format!("The change would be refused.{rest}")),
        (_, 1, 0) => Some(format!("1 of {all} changes: {clauses}.")),
        (_, changed, 0) => Some(format!("{changed} of {all} change: {clauses}.")),
        _ => Some(format!(
            "The change would be refused for {refused} of {all}.{rest}"
        )),
    });
    if let rolling @ 1.. = clusters(&|entry| entry.parts.iter().any(|part| part.rolling > 0)) {
        sentences.push(format!(
            "A rollout is already under way in {}.",
            counted(rolling, "Cluster")
        ));
    }
    if fleet.not_compared > 0 {
        let objects = counted(fleet.not_compared, "other object");
        sentences.push(format!("The change to {objects} was not compared."));
    }
    if fleet.not_followed > 0 {
        let sources = counted(fleet.not_followed, "source");
        sentences.push(format!("{sources} of manifests could not be read."));
    }
    sentences.join(" ")
}

/// Summarises what happens to the machines of the Clusters that are not deleted.
fn clauses(fleet: &Fleet) -> String {
    let parts = || (fleet.clusters.iter().filter(|e| !e.is_deleted())).flat_map(|e| &e.parts);
    let total = |verdict| Total::of(parts(), verdict);
    let mut clauses = vec![format!("{} replaced", machines(total(Verdict::Replaced)))];
    for (total, words) in [
        (total(Verdict::Deleted), "deleted"),
        (Total::removed(parts()), "removed by scaling"),
        (
            total(Verdict::ProviderDecides),
            "that the provider may replace",
        ),
        (total(Verdict::Held), "held back"),
    ] {
        if total.count() != Some(0) {
            clauses.push(format!("{} {words}", machines(total)));
        }
    }
    clauses.join(", ")
}

/// Returns the table's heading and rows. A single Cluster gets one row for each part, and several
/// Clusters get one row for each group.
pub(super) fn table(fleet: &Fleet) -> Vec<Vec<String>> {
    if let [entry] = &fleet.clusters[..] {
        let rows = entry.parts.iter().map(|part| {
            let count = match part.machines {
                Some(0) if !part.verdict.rolls() || part.id.kind < PartKind::ControlPlane => {
                    String::new()
                }
                count => number(count),
            };
            let count = match (part.verdict, scaling(part)) {
                (_, None) => count,
                (Verdict::Scaled, Some(scaling)) => scaling,
                (_, Some(scaling)) => format!("{count}, and scaled {scaling}"),
            };
            vec![
                safe(&part.id.to_string()),
                part.verdict.name().into(),
                count,
            ]
        });
        let heading = ["Part", "Verdict", "Machines"].map(str::to_owned).into();
        return [heading].into_iter().chain(rows).collect();
    }
    let mut columns = vec![
        ("Cluster", PartKind::Cluster),
        ("Infrastructure", PartKind::Infrastructure),
        ("Control plane", PartKind::ControlPlane),
        ("etcd", PartKind::Etcd),
        ("Workers", PartKind::MachineDeployment),
    ];
    let changes =
        |kind| (fleet.parts()).any(|p| p.id.kind == kind && p.verdict != Verdict::Unchanged);
    columns.retain(|(_, kind)| *kind == PartKind::ControlPlane || kind.is_pool() || changes(*kind));
    let titles = columns.iter().map(|(title, _)| *title);
    let heading = ["Clusters"].into_iter().chain(titles).chain(["Replaced"]);
    let rows = fleet.sorted_groups().into_iter().map(|group| {
        let parts = || group.iter().flat_map(|entry| &entry.parts);
        let cells = columns.iter().map(|(_, kind)| {
            let is_in = |p: &&Part| p.id.kind == *kind || (kind.is_pool() && p.id.kind.is_pool());
            cell(parts().filter(is_in).map(|part| part.verdict).collect())
        });
        let first = group.first().map(|e| qualified(&e.id)).unwrap_or_default();
        let name = match group.len() {
            0 | 1 => first,
            all => format!("{first} and {} more", all - 1),
        };
        let total = Total::of(parts(), Verdict::Replaced);
        let more = if total.known > 0 && total.unknown > 0 {
            " or more"
        } else {
            ""
        };
        let total = format!("{}{more}", number(total.count()));
        [name].into_iter().chain(cells).chain([total]).collect()
    });
    let heading = heading.map(str::to_owned).collect();
    [heading].into_iter().chain(rows).collect()
}

pub(super) fn sections(fleet: &Fleet) -> impl Iterator<Item = Section<'_>> {
    fleet.sorted_groups().into_iter().filter_map(|group| {
        let first = *group
            .first()
            .filter(|entry| entry.parts.iter().any(Part::is_notable))?;
        let names = first_few(group.iter().map(|entry| qualified(&entry.id)))?;
        let title = match group.len() {
            1 => format!("Cluster {names}"),
            _ => format!("Clusters {names} (details are for the first Cluster)"),
        };
        let (mut alike, mut seen) = (Vec::<Vec<&Part>>::new(), HashMap::new());
        for part in first.parts.iter().filter(|part| part.is_notable()) {
            let causes: Vec<_> = part.changes.iter().map(|change| &change.causes).collect();
            let at = *seen
                .entry((part.signature(&first.id), causes))
                .or_insert(alike.len());
            match alike.get_mut(at) {
                Some(parts) => parts.push(part),
                None => alike.push(vec![part]),
            }
        }
        let parts = (alike.iter()).filter_map(|parts| Some((heading(parts), *parts.first()?)));
        Some(Section {
            title,
            parts: parts.collect(),
        })
    })
}

/// Returns a heading such as `MachineDeployment a, b: 5 machines replaced`.
pub(super) fn heading(parts: &[&Part]) -> String {
    let Some(first) = parts.first() else {
        return String::new();
    };
    let names: Vec<_> = parts.iter().filter_map(|p| p.id.name.as_ref()).collect();
    let names = first_few(names.iter()).map(|names| format!(" {names}"));
    let total = Total::of(parts.iter().copied(), first.verdict);
    let verdict = match first.verdict {
        Verdict::Replaced => format!("{} replaced", machines(total)),
        Verdict::Held | Verdict::Created | Verdict::Deleted | Verdict::ProviderDecides
            if total.count() != Some(0) =>
        {
            format!("{} ({})", first.verdict.name(), machines(total))
        }
        Verdict::Scaled => format!("scaled {}", scaling(first).unwrap_or_default()),
        verdict => verdict.name().to_owned(),
    };
    let kind = first.id.kind.name();
    safe(&format!("{kind}{}: {verdict}", names.unwrap_or_default()))
}

pub(super) fn lines(part: &Part) -> Vec<Line> {
    let mut lines: Vec<_> = part.reasons.iter().map(|r| Line::Reason(safe(r))).collect();
    for change in &part.changes {
        let is_milder = part.verdict.rolls() && !change.effect.rolls();
        let remark = if is_milder {
            " (replaces no machine)"
        } else {
            ""
        };
        let field = format!("{} {}{remark}", change.kind, change.field);
        lines.push(Line::Field(safe(&field)));
        lines.extend(
            values(change)
                .iter()
                .map(|line| Line::Value(cut(plain(line)))),
        );
        lines.extend(change.causes.iter().map(|cause| {
            let line = cause
                .line
                .map(|line| format!(":{line}"))
                .unwrap_or_default();
            let place = cause.file.as_ref().map(|file| format!(" ({file}{line})"));
            Line::Cause(safe(&format!(
                "{}{}",
                cause.description,
                place.unwrap_or_default()
            )))
        }));
    }
    lines
}

fn values(change: &Change) -> Vec<String> {
    change.lines().unwrap_or_else(|| {
        let signed = ['-', '+'].into_iter().zip(change.masked());
        let line = |(sign, value): (char, Option<Value>)| match value? {
            Value::String(text) if is_bare(&text) => Some(format!("{sign}{text}")),
            value => Some(format!("{sign}{value}")),
        };
        signed.filter_map(line).collect()
    })
}

/// Whether a string reads the same without its quotes.
fn is_bare(text: &str) -> bool {
    !text.is_empty() && text.trim() == text && serde_json::from_str::<Value>(text).is_err()
}

fn cell(mut verdicts: BTreeSet<Verdict>) -> String {
    if verdicts.len() > 1 {
        verdicts.remove(&Verdict::Unchanged);
    }
    let words = verdicts.iter().rev().map(|verdict| match verdict {
        Verdict::Replaced => "replaced",
        Verdict::Updated => "updated",
        Verdict::Held => "held",
        other => other.name(),
    });
    words.collect::<Vec<_>>().join(", ")
}

fn machines(total: Total) -> String {
    let count = usize::try_from(total.known).unwrap_or(usize::MAX);
    match (total.known, total.unknown) {
        (0, 0) => "no machine".to_owned(),
        (_, 0) => counted(count, "machine"),
        (0, _) => "an unknown number of machines".to_owned(),
        _ => format!("at least {}", counted(count, "machine")),
    }
}

/// Describes a change of size, such as `from 3 to 1`.
fn scaling(part: &Part) -> Option<String> {
    let [from, to] = part.scaling?.map(number);
    Some(format!("from {from} to {to}"))
}

fn number(count: Option<u64>) -> String {
    count.map_or("unknown".to_owned(), |count| count.to_string())
}

fn qualified(id: &ObjectId) -> String {
    match id.namespace.as_str() {
        "default" => safe(&id.name),
        namespace => safe(&format!("{namespace}/{}", id.name)),
    }
}

fn safe(text: &str) -> String {
    cut(plain(&mask_urls(text)))
}

fn cut(mut line: String) -> String {
    if line.len() > MAX_LINE {
        line.truncate(line.floor_char_boundary(MAX_LINE));
        line.push_str("...");
    }
    line
}
