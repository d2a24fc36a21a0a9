//! Go's comparisons. Integers of any type compare with one another, but never with a float.

use std::cmp::Ordering;
use std::rc::Rc;

use super::{Call, Function, fixed, variadic};
use crate::base::gotemplate::error::{Fault, Result};
use crate::base::gotemplate::value::Value;

// Go defines `gt` and `ge` by negation, so both hold for NaN.
pub const FUNCTIONS: &[Function] = &[
    variadic("eq", 2, eq),
    fixed("ne", 2, |c| Ok((!equal(c.any(0), c.any(1))?).into())),
    fixed("lt", 2, |c| {
        Ok(order(c)?.is_some_and(Ordering::is_lt).into())
    }),
    fixed("le", 2, |c| {
        Ok(order(c)?.is_some_and(Ordering::is_le).into())
    }),
    fixed("gt", 2, |c| {
        Ok(order(c)?.is_none_or(Ordering::is_gt).into())
    }),
    fixed("ge", 2, |c| {
        Ok(order(c)?.is_none_or(Ordering::is_ge).into())
    }),
];

fn eq(call: &Call) -> Result<Value> {
    for other in call.rest(1) {
        if equal(call.any(0), other)? {
            return Ok(true.into());
        }
    }
    Ok(false.into())
}

fn equal(a: &Value, b: &Value) -> Result<bool> {
    let is_nil = |value: &Value| match value {
        Value::List(list) => list.is_nil(),
        Value::Map(map) => map.is_nil(),
        _ => value.is_nil(),
    };
    let is_same_kind = a.kind() == b.kind();
    match (a, b) {
        _ if a.is_nil() || b.is_nil() || is_same_kind && (is_nil(a) || is_nil(b)) => {
            Ok(is_nil(a) && is_nil(b))
        }
        (Value::Bool(a), Value::Bool(b)) => Ok(a == b),
        (Value::Version(a), Value::Version(b)) if is_same_kind => Ok(if a.is_pointer {
            Rc::ptr_eq(a, b)
        } else {
            a == b
        }),
        _ => Ok(compare(a, b)?.is_some_and(Ordering::is_eq)),
    }
}

fn order(call: &Call) -> Result<Option<Ordering>> {
    compare(call.any(0), call.any(1))
}

fn compare(a: &Value, b: &Value) -> Result<Option<Ordering>> {
    let help = match (a, b, a.integer(), b.integer()) {
        (.., Some(a), Some(b)) => return Ok(Some(a.cmp(&b))),
        (Value::Float(a), Value::Float(b), ..) => return Ok(a.partial_cmp(b)),
        (Value::String(a), Value::String(b), ..) => return Ok(Some(a.cmp(b))),
        (Value::Float(_), _, _, Some(_)) | (_, Value::Float(_), Some(_), _) => {
            "; write the integer as a float, such as `1.0`, or convert the float with `int`"
        }
        _ => "",
    };
    Err(Fault::invalid(format!(
        "cannot compare {} with {}{help}",
        a.describe(),
        b.describe()
    )))
}
