//! Lengths of time, which unlike dates need no clock.

use crate::base::gotemplate::error::{Fault, Result};
use crate::base::gotemplate::functions::{Call, Function, fixed};
use crate::base::gotemplate::value::Value;
use crate::base::scalars::{Duration, SECOND};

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
    let total = total.checked_mul(SECOND).ok_or_else(too_long)?;
    call.heap
        .string(Duration::from_nanoseconds(total).to_string())
}

fn too_long() -> Fault {
    Fault::unsupported("durations of more than 292 years")
}

fn round(call: &Call) -> Result<Value> {
    let nanoseconds = match call.any(0) {
        Value::String(text) => text.parse().map_or(0, Duration::nanoseconds),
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
