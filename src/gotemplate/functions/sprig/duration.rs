//! Lengths of time, which unlike dates need no clock.

use crate::gotemplate::error::{Fault, Result};
use crate::gotemplate::functions::call::{truncate, widen};
use crate::gotemplate::functions::{Call, Function, fixed};
use crate::gotemplate::value::Value;

const SECOND: i64 = 1_000_000_000;
const MINUTE: i64 = 60 * SECOND;
const HOUR: i64 = 60 * MINUTE;
const DAY: i64 = 24 * HOUR;

// Both take a string or an int64. Any other type, int included, counts as zero.
pub const FUNCTIONS: &[Function] = &[
    fixed("duration", 1, duration),
    fixed("durationRound", 1, round),
];

fn duration(call: &Call) -> Result<Value> {
    let total = match call.any(0) {
        Value::String(text) => super::convert::atoi(text),
        Value::Int64(seconds) => *seconds,
        _ => 0,
    };
    total.checked_mul(SECOND).ok_or_else(too_long)?;
    let sign = if total < 0 { "-" } else { "" };
    call.heap.string(
        match (total.abs() / 3600, total.abs() / 60 % 60, total.abs() % 60) {
            (0, 0, seconds) => format!("{sign}{seconds}s"),
            (0, minutes, seconds) => format!("{sign}{minutes}m{seconds}s"),
            (hours, minutes, seconds) => format!("{sign}{hours}h{minutes}m{seconds}s"),
        },
    )
}

fn too_long() -> Fault {
    Fault::unsupported("durations of more than 292 years")
}

fn round(call: &Call) -> Result<Value> {
    let nanoseconds = match call.any(0) {
        Value::String(text) => parse(text).unwrap_or(0),
        Value::Int64(nanoseconds) => *nanoseconds,
        _ => 0,
    };
    let nanoseconds = nanoseconds.checked_abs().ok_or_else(too_long)?;
    let units = [
        (365 * DAY, "y"),
        (30 * DAY, "mo"),
        (DAY, "d"),
        (HOUR, "h"),
        (MINUTE, "m"),
        (SECOND, "s"),
    ];
    call.heap.string(
        match units.into_iter().find(|(size, _)| nanoseconds > *size) {
            Some((size, unit)) => format!("{}{unit}", nanoseconds / size),
            None => "0s".into(),
        },
    )
}

/// Reads a duration such as `-1h30.5m`, in nanoseconds.
fn parse(text: &str) -> Option<i64> {
    let is_numeric = |c: char| c.is_ascii_digit() || c == '.';
    let mut rest = text.strip_prefix(['+', '-']).unwrap_or(text);
    let mut total = 0_i128;
    while !rest.is_empty() {
        let (number, after) = rest.split_at(rest.find(|c| !is_numeric(c))?);
        let (unit, after) = after.split_at(after.find(is_numeric).unwrap_or(after.len()));
        let size = match unit {
            "ns" => 1,
            "us" | "\u{b5}s" | "\u{3bc}s" => 1_000,
            "ms" => 1_000_000,
            "s" => SECOND,
            "m" => MINUTE,
            "h" => HOUR,
            _ => return None,
        };
        total += amount(number, size.into())?;
        rest = after;
    }
    (if text.starts_with('-') { -total } else { total })
        .try_into()
        .ok()
}

/// A decimal number of units of `size` nanoseconds. Go scales the fraction as a float.
fn amount(number: &str, size: i128) -> Option<i128> {
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    if whole.is_empty() && fraction.is_empty() || fraction.contains('.') {
        return None;
    }
    let whole: u64 = format!("0{whole}").parse().ok()?;
    let (mut digits, mut scale) = (0_i128, 1.0);
    for digit in fraction.bytes().map(|byte| i128::from(byte - b'0')) {
        if digits * 10 + digit > 1 << 63 {
            break;
        }
        (digits, scale) = (digits * 10 + digit, scale * 10.0);
    }
    Some(
        i128::from(whole) * size
            + i128::from(truncate(widen(digits) * (widen(size) / scale)).ok()?),
    )
}
