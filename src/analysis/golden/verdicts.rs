//! `CASE.expected-verdicts`: what `diff` says of the change from `CASE.before` to the case.

use serde_json::json;

use super::compare::Difference;
use crate::analysis::diff::{Fleet, Verdict};
use crate::input::report::plain;

const NO_CHANGE: &str = "no change";

/// Returns one line for each part that changes, with the verdict's JSON name.
pub(super) fn lines(fleet: &Fleet) -> Vec<String> {
    let parts = fleet
        .clusters
        .iter()
        .flat_map(|entry| entry.parts.iter().map(move |part| (entry, part)));
    let changed = parts.filter(|(_, part)| part.verdict != Verdict::Unchanged);
    let lines: Vec<_> = changed
        .map(|(entry, part)| {
            let verdict = json!(part.verdict);
            plain(&format!(
                "{}, {}: {}",
                entry.id,
                part.id,
                verdict.as_str().unwrap_or_default()
            ))
        })
        .collect();
    if lines.is_empty() {
        vec![NO_CHANGE.to_owned()]
    } else {
        lines
    }
}

/// Compares the verdicts in any order.
pub(super) fn compare(expected: &[String], actual: &[String]) -> Option<Difference> {
    let only = |sign, these: &[String], others: &[String]| -> Vec<_> {
        let lines = these.iter().filter(|line| !others.contains(line));
        lines
            .map(|line| format!("    {sign} {}\n", plain(line)))
            .collect()
    };
    let details = [only('-', expected, actual), only('+', actual, expected)]
        .concat()
        .concat();
    (!details.is_empty()).then(|| Difference {
        summary: "the verdicts differ".to_owned(),
        details,
    })
}
