//! Go's built-in functions for logic, collections and printing.

use super::call::{length, substring};
use super::{Body, Call, Function, fixed, variadic};
use crate::base::gotemplate::error::{Fault, Result};
use crate::base::gotemplate::format;
use crate::base::gotemplate::value::{Element, Value};

pub const FUNCTIONS: &[Function] = &[
    Function {
        name: "and",
        arity: 1,
        is_variadic: true,
        body: Body::FirstThatIs(false),
    },
    Function {
        name: "or",
        arity: 1,
        is_variadic: true,
        body: Body::FirstThatIs(true),
    },
    fixed("not", 1, |c| Ok((!c.any(0).is_true()).into())),
    fixed("len", 1, len),
    variadic("index", 1, index),
    variadic("slice", 1, slice),
    // None of our values is a function.
    variadic("call", 1, |c| Err(c.mismatch(0, "a function"))),
    variadic("print", 0, |c| {
        c.heap.string(format::sprint(c.values, c.heap)?)
    }),
    variadic("printf", 1, |c| {
        c.heap
            .string(format::sprintf(c.str(0)?, c.rest(1), c.heap)?)
    }),
    variadic("println", 0, |c| {
        c.heap
            .string(format::join(c.values, " ", c.heap)?.into_string() + "\n")
    }),
];

fn len(call: &Call) -> Result<Value> {
    Ok(Value::count(match call.any(0) {
        Value::String(text) => text.len(),
        Value::List(list) => list.items().len(),
        Value::Map(map) => map.entries().len(),
        _ => return Err(call.mismatch(0, "a string, a list or a dict")),
    }))
}

fn index(call: &Call) -> Result<Value> {
    let mut value = call.any(0).clone();
    if value.is_nil() {
        return Err(call.mismatch(0, "a string, a list or a dict"));
    }
    for argument in 1..call.values.len() {
        value = match &value {
            Value::Map(map) => match map.get(call.str(argument)?) {
                Some(item) => item,
                None if map.element() == Element::String => call.heap.string("")?,
                None => Value::Nil,
            },
            Value::List(list) => item(&list.items(), position(call, argument)?)?,
            Value::String(text) => Value::Uint8(item(text.as_bytes(), position(call, argument)?)?),
            _ => return Err(Fault::invalid(format!("cannot index {}", value.describe()))),
        };
    }
    Ok(value)
}

fn item<T: Clone>(items: &[T], index: usize) -> Result<T> {
    items.get(index).cloned().ok_or_else(|| {
        Fault::invalid(format!(
            "the index {index} is out of range for a length of {}",
            items.len()
        ))
    })
}

fn position(call: &Call, argument: usize) -> Result<usize> {
    let number = call
        .any(argument)
        .integer()
        .ok_or_else(|| call.mismatch(argument, "an integer"))?;
    number
        .try_into()
        .map_err(|_| Fault::invalid(format!("the index {number} is negative")))
}

fn slice(call: &Call) -> Result<Value> {
    let bounds = call.each(1, position)?;
    let signed = |bound: usize| i64::try_from(bound).unwrap_or(i64::MAX);
    match (call.any(0), bounds.as_slice()) {
        (value @ (Value::String(_) | Value::List(_)), []) => Ok(value.clone()),
        (Value::String(text), &[start]) => {
            call.heap
                .string(substring(text, signed(start), length(text))?)
        }
        (Value::String(text), &[start, end]) => {
            call.heap
                .string(substring(text, signed(start), signed(end))?)
        }
        (Value::List(list), &[start]) => list.slice(start, list.items().len()).map(Value::List),
        (Value::List(list), &[start, end]) => list.slice(start, end).map(Value::List),
        (Value::List(list), &[start, end, capacity]) => {
            list.slice(0, capacity)?.slice(start, end).map(Value::List)
        }
        (Value::String(_) | Value::List(_), _) => Err(Fault::invalid("there are too many indexes")),
        _ => Err(call.mismatch(0, "a string or a list")),
    }
}
