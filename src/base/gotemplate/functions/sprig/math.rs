//! Integer arithmetic, which wraps as Go's does, and rounding and sequences.

use super::convert::{to_float, to_int};
use crate::base::gotemplate::error::{Fault, Result};
use crate::base::gotemplate::format;
use crate::base::gotemplate::functions::{Call, Function, fixed, variadic};
use crate::base::gotemplate::value::{Element, Value};

pub const FUNCTIONS: &[Function] = &[
    variadic("add", 0, |c| fold(c, i64::wrapping_add)),
    fixed("add1", 1, |c| {
        Ok(Value::Int64(to_int(c.any(0))?.wrapping_add(1)))
    }),
    fixed("sub", 2, |c| fold(c, i64::wrapping_sub)),
    variadic("mul", 1, |c| fold(c, i64::wrapping_mul)),
    fixed("div", 2, |c| divide(c, i64::wrapping_div)),
    fixed("mod", 2, |c| divide(c, i64::wrapping_rem)),
    variadic("max", 1, |c| fold(c, i64::max)),
    variadic("biggest", 1, |c| fold(c, i64::max)),
    variadic("min", 1, |c| fold(c, i64::min)),
    variadic("maxf", 1, |c| extreme(c, 1.0)),
    variadic("minf", 1, |c| extreme(c, -1.0)),
    fixed("ceil", 1, |c| Ok(Value::Float(to_float(c.any(0))?.ceil()))),
    fixed("floor", 1, |c| {
        Ok(Value::Float(to_float(c.any(0))?.floor()))
    }),
    variadic("round", 2, round),
    fixed("until", 1, |c| {
        sequence(c, 0, c.int(0)?, c.int(0)?.signum())
    }),
    fixed("untilStep", 3, |c| {
        sequence(c, c.int(0)?, c.int(1)?, c.int(2)?)
    }),
    variadic("seq", 0, seq),
];

fn fold(call: &Call, combine: fn(i64, i64) -> i64) -> Result<Value> {
    let first = to_int(call.any(0))?;
    call.rest(1)
        .iter()
        .try_fold(first, |total, value| Ok(combine(total, to_int(value)?)))
        .map(Value::Int64)
}

fn divide(call: &Call, combine: fn(i64, i64) -> i64) -> Result<Value> {
    if to_int(call.any(1))? == 0 {
        return Err(Fault::invalid("division by zero"));
    }
    fold(call, combine)
}

/// The number that lies furthest in `direction`. In Go, infinity beats NaN and NaN beats the rest.
fn extreme(call: &Call, direction: f64) -> Result<Value> {
    let numbers = call.each(0, |call, index| to_float(call.any(index)))?;
    let rank = |number: &f64| {
        if number.is_nan() {
            f64::MAX
        } else {
            number * direction
        }
    };
    let furthest = numbers.into_iter().max_by(|a, b| {
        rank(a)
            .total_cmp(&rank(b))
            .then(a.is_nan().cmp(&b.is_nan()))
    });
    Ok(furthest.map_or(Value::Nil, Value::Float))
}

fn round(call: &Call) -> Result<Value> {
    // Up to here a power of ten is exact, however it is computed.
    const MOST_PLACES: u64 = 22;
    let places = call.int(1)?;
    let threshold = call.each(2, Call::float)?.first().copied().unwrap_or(0.5);
    if places.unsigned_abs() > MOST_PLACES {
        return Err(Fault::unsupported(format!(
            "rounding to more than {MOST_PLACES} places"
        )));
    }
    let power = (0..places.abs()).fold(1.0, |power: f64, _| power * 10.0);
    let scale = if places < 0 { power.recip() } else { power };
    let scaled = scale * to_float(call.any(0))?;
    Ok(Value::Float(
        if scaled.fract() >= threshold {
            scaled.ceil()
        } else {
            scaled.floor()
        } / scale,
    ))
}

fn overflow() -> Fault {
    Fault::unsupported("a sequence that overflows int64")
}

/// The numbers from `start` up to but not including `bound`.
fn sequence(call: &Call, start: i64, bound: i64, step: i64) -> Result<Value> {
    let numbers = std::iter::successors(Some(i128::from(start)), |number| {
        Some(number + i128::from(step))
    })
    .map(|number| i64::try_from(number).map_err(|_| overflow()))
    .take_while(
        |number| !matches!(number, Ok(number) if step == 0 || bound.cmp(number) != step.cmp(&0)),
    );
    call.heap
        .try_list(Element::Int, numbers.map(|number| number.map(Value::Int)))
}

fn seq(call: &Call) -> Result<Value> {
    let (start, step, end) = match *call.each(0, Call::int)? {
        [end] => (1, None, end),
        [start, end] => (start, None, end),
        [start, step, end] => (start, Some(step), end),
        _ => return call.heap.string(""),
    };
    let direction = if end < start { -1 } else { 1 };
    let bound = end.checked_add(direction).ok_or_else(overflow)?;
    let numbers = format::display(
        &sequence(call, start, bound, step.unwrap_or(direction))?,
        call.heap,
    )?;
    call.heap.string(numbers.trim_matches(['[', ']']))
}
