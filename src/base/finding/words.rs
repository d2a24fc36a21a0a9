//! Formats lists and counts for messages.

use std::fmt::Display;

use itertools::Itertools;

/// How many items a list names before it counts the rest.
const NAMED: usize = 5;

/// The first few of `items` in words, and a count of the rest.
pub(crate) fn first_few(items: impl ExactSizeIterator<Item = impl Display>) -> Option<String> {
    let count = items.len();
    let named = items.take(NAMED).join(", ");
    match count {
        0 => None,
        1..=NAMED => Some(named),
        all => Some(format!("{named} and {} more", all - NAMED)),
    }
}

/// As in `1 Cluster` and `2 Clusters`.
pub(crate) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
