//! Durations as Go and Kubernetes read them.

use std::sync::LazyLock;

use chrono::TimeDelta;
use regex::Regex;

use crate::base::scalars::{Duration, SECOND};

/// Each unit's length in nanoseconds, its symbols, and the word that any longer name starts with.
const UNITS: [(i64, &[&str], &str); 8] = [
    (1, &["ns"], "nano"),
    (1_000, &["us", "µs"], "micro"),
    (1_000_000, &["ms"], "milli"),
    (SECOND, &["s"], "sec"),
    (60 * SECOND, &["m"], "min"),
    (3600 * SECOND, &["h", "hr"], "hour"),
    (24 * 3600 * SECOND, &["d"], "day"),
    (7 * 24 * 3600 * SECOND, &["w", "wk"], "week"),
];

/// Reads what Go's `time.ParseDuration` reads, such as `1h30m` or `1.5s`.
pub(crate) fn go_duration(text: &str) -> Option<TimeDelta> {
    let duration: Duration = text.parse().ok()?;
    Some(TimeDelta::nanoseconds(duration.nanoseconds()))
}

/// Reads the format `duration`, which also takes any text that holds an amount such as `3 days`.
pub fn lenient(text: &str) -> Option<TimeDelta> {
    static AMOUNT: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(r"([0-9]+)[\t\n\f\r ]*([A-Za-zµ]+)").ok());
    go_duration(text).or_else(|| {
        let amounts = AMOUNT.as_ref()?.captures_iter(text).filter_map(|found| {
            let (_, [count, name]) = found.extract();
            let name = name.to_lowercase();
            let (unit, ..) = UNITS.iter().find(|(_, symbols, word)| {
                symbols.contains(&name.as_str()) || name.starts_with(word)
            })?;
            Some(count.parse::<i64>().ok()?.saturating_mul(*unit))
        });
        amounts
            .reduce(i64::saturating_add)
            .map(TimeDelta::nanoseconds)
    })
}
