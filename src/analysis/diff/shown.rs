//! Prepares a change for display: decoded, masked, and as a line diff if it is long.

use std::collections::BTreeSet;

use serde_json::Value;
use similar::{Algorithm, ChangeTag, capture_diff_slices, group_diff_ops};

use super::mask::{mask, readable};
use super::verdict::Change;
use crate::base::yaml;

/// The unchanged lines that are kept around a changed one.
const CONTEXT: usize = 2;
const NO_NEWLINE: &str = "\\ no line break at the end";

impl Change {
    /// The old and the new value, without credentials.
    pub(crate) fn masked(&self) -> [Option<Value>; 2] {
        (self.readable()).map(|value| Some(mask(&value?, &self.keys, self.is_secret)))
    }

    /// A unified diff without its headers, unless each value fits on a line.
    pub(crate) fn lines(&self) -> Option<Vec<String>> {
        let raw = self.readable();
        if !raw.iter().flatten().any(is_long) {
            return None;
        }
        // Masked lines would hide that a password has changed.
        let (raw, shown) = (as_lines(&raw), as_lines(&self.masked()));
        let lines_up = [0, 1]
            .iter()
            .all(|side| raw[*side].len() == shown[*side].len());
        let [old, new] = if lines_up { &raw } else { &shown };
        let hunks = group_diff_ops(capture_diff_slices(Algorithm::Myers, old, new), CONTEXT);
        let hunks = hunks.iter().map(|hunk| {
            let lines = hunk
                .iter()
                .flat_map(|op| op.iter_changes(&shown[0], &shown[1]));
            let line = |line: similar::Change<String>| match line.tag() {
                ChangeTag::Equal => format!(" {}", line.value()),
                ChangeTag::Delete => format!("-{}", line.value()),
                ChangeTag::Insert => format!("+{}", line.value()),
            };
            lines.map(line).collect::<Vec<_>>()
        });
        let mut lines = hunks.collect::<Vec<_>>().join(&" ...".to_owned());
        if lines.is_empty() {
            lines.push(" (the values differ only in their encoding, or in masked text)".to_owned());
        }
        Some(lines)
    }

    /// Returns what distinguishes this change from others: its values, or only the differing lines
    /// of long values.
    pub(super) fn essence(&self) -> [Vec<String>; 2] {
        let [old, new] = as_lines(&self.values);
        let mut essence = [Vec::new(), Vec::new()];
        for op in capture_diff_slices(Algorithm::Myers, &old, &new) {
            if op.tag() != similar::DiffTag::Equal {
                essence[0].extend(old.get(op.old_range()).into_iter().flatten().cloned());
                essence[1].extend(new.get(op.new_range()).into_iter().flatten().cloned());
            }
        }
        essence
    }

    /// The lines of a text, or the items of a flag's list.
    pub(crate) fn pieces(text: &str) -> impl Iterator<Item = &str> {
        text.split(if text.contains('\n') { '\n' } else { ',' })
    }

    /// Returns the pieces of a changed string that only the old (0) or the new (1) value has.
    /// Returns `None` if the values are not strings, or differ in another way.
    pub(crate) fn own_pieces(&self, side: usize) -> Option<Vec<&str>> {
        let [own, other] = [side, 1 - side].map(|side| self.values[side].as_ref()?.as_str());
        let [own, other] = [own?, other?].map(|text| Self::pieces(text).collect::<BTreeSet<_>>());
        (own != other).then(|| own.difference(&other).copied().collect())
    }

    fn readable(&self) -> [Option<Value>; 2] {
        [0, 1].map(|side| {
            let value = self.values[side].as_ref()?;
            Some(readable(value, self.encodings[side].as_deref()))
        })
    }
}

fn is_long(value: &Value) -> bool {
    match value {
        Value::String(text) => text.contains('\n'),
        Value::Array(items) => !items.is_empty(),
        Value::Object(fields) => !fields.is_empty(),
        _ => false,
    }
}

fn as_lines(values: &[Option<Value>; 2]) -> [Vec<String>; 2] {
    let texts = values.each_ref().map(|value| match value {
        None => String::new(),
        Some(Value::String(text)) => text.clone(),
        Some(value) if is_long(value) => {
            yaml::to_string(value).unwrap_or_else(|_| value.to_string())
        }
        Some(value) => format!("{value}\n"),
    });
    let is_open = texts
        .each_ref()
        .map(|text| !text.is_empty() && !text.ends_with('\n'));
    let differ_at_end = is_open[0] != is_open[1] && values.iter().all(Option::is_some);
    [0, 1].map(|side| {
        let lines = texts[side].split_terminator('\n');
        let remark = (differ_at_end && is_open[side]).then_some(NO_NEWLINE);
        lines.chain(remark).map(str::to_owned).collect()
    })
}
