//! Durations as Go and Kubernetes read them.

use std::sync::LazyLock;

use chrono::TimeDelta;
use regex::Regex;

const SECOND: i64 = 1_000_000_000;

/// Each unit's length in nanoseconds, its symbols, and the word that any longer name starts with.
/// Go itself knows only the first symbol of the units up to the hour.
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
    let mut rest = text.strip_prefix(['-', '+']).unwrap_or(text);
    let is_numeric = |c: char| c.is_ascii_digit() || c == '.';
    let mut total = 0_i64;
    while rest != "0" || rest.len() + 1 < text.len() {
        let (number, after) = rest.split_at(rest.find(|c| !is_numeric(c))?);
        let (symbol, after) = after.split_at(after.find(is_numeric).unwrap_or(after.len()));
        let symbol = symbol.replace(['µ', 'μ'], "u");
        let (unit, ..) = UNITS[..6]
            .iter()
            .find(|(_, symbols, _)| symbols[0] == symbol)?;
        total = total.checked_add(scaled(number, *unit)?)?;
        if after.is_empty() {
            break;
        }
        rest = after;
    }
    Some(TimeDelta::nanoseconds(if text.starts_with('-') {
        -total
    } else {
        total
    }))
}

fn scaled(number: &str, unit: i64) -> Option<i64> {
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    if whole.is_empty() && fraction.is_empty() {
        return None;
    }
    let tenth = |sum: i64, digit: char| Some((sum + unit * i64::from(digit.to_digit(10)?)) / 10);
    let fraction = fraction.chars().rev().try_fold(0, tenth)?;
    format!("0{whole}")
        .parse::<i64>()
        .ok()?
        .checked_mul(unit)?
        .checked_add(fraction)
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
