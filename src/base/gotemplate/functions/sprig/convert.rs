//! Conversions. None fails in sprig: what cannot be converted is zero.

use crate::base::gotemplate::error::Result;
use crate::base::gotemplate::functions::call::{truncate, widen};
use crate::base::gotemplate::functions::{Function, fixed};
use crate::base::gotemplate::value::{Element, Heap, Value};
use crate::base::gotemplate::{format, strconv};

pub const FUNCTIONS: &[Function] = &[
    fixed("int", 1, |c| to_int(c.any(0)).map(Value::Int)),
    fixed("int64", 1, |c| to_int(c.any(0)).map(Value::Int64)),
    fixed("float64", 1, |c| to_float(c.any(0)).map(Value::Float)),
    fixed("atoi", 1, |c| Ok(Value::Int(atoi(c.str(0)?)))),
    fixed("toDecimal", 1, |c| {
        Ok(Value::Int64(
            i64::from_str_radix(&format::display(c.any(0), c.heap)?, 8).unwrap_or(0),
        ))
    }),
    fixed("toString", 1, |c| {
        c.heap.string(format::display(c.any(0), c.heap)?)
    }),
    fixed("toStrings", 1, |c| to_strings(c.any(0), c.heap)),
];

pub fn to_int(value: &Value) -> Result<i64> {
    Ok(match value {
        Value::Bool(value) => (*value).into(),
        Value::Int(number) | Value::Int64(number) => *number,
        Value::Uint8(number) => (*number).into(),
        Value::Uint64(number) => number.cast_signed(),
        Value::Float(number) => truncate(*number)?,
        Value::String(text) => strconv::parse_int(without_fraction(text)).unwrap_or(0),
        _ => 0,
    })
}

fn without_fraction(text: &str) -> &str {
    let is_digits = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
    match text.split_once('.') {
        Some((whole, fraction))
            if is_digits(whole.trim_start_matches(['+', '-'])) && is_digits(fraction) =>
        {
            whole
        }
        _ => text,
    }
}

pub fn to_float(value: &Value) -> Result<f64> {
    Ok(match value {
        Value::Bool(value) => (*value).into(),
        Value::Float(number) => *number,
        Value::String(text) => strconv::parse_float(text)?.unwrap_or(0.0),
        _ => value.integer().map_or(0.0, widen),
    })
}

/// Go's `Atoi` with its error dropped, which leaves the nearest bound on overflow.
pub fn atoi(text: &str) -> i64 {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let digits = &unsigned[..unsigned.bytes().take_while(u8::is_ascii_digit).count()];
    let bound = if text.starts_with('-') {
        i64::MIN
    } else {
        i64::MAX
    };
    // Go notices a bad character only if the digits before it fit in an unsigned 64-bit integer.
    let overflows = !digits.is_empty() && (digits == unsigned || digits.parse::<u64>().is_err());
    text.parse().unwrap_or(if overflows { bound } else { 0 })
}

/// A `[]string` stays the same list. Anything else is printed, without its nulls.
pub fn to_strings(value: &Value, heap: &Heap) -> Result<Value> {
    let print = |items: &[Value]| {
        heap.budget.step(items.len())?;
        let present = items.iter().filter(|item| !item.is_nil());
        heap.try_list(
            Element::String,
            present.map(|item| heap.string(format::display(item, heap)?)),
        )
    };
    match value {
        Value::List(list) if list.element() == Element::String => Ok(value.clone()),
        Value::List(list) => print(&list.items()),
        _ => print(std::slice::from_ref(value)),
    }
}
