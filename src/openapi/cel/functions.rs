//! The functions that rules can call: Kubernetes' libraries, and our mends to the interpreter.

#![expect(
    clippy::needless_pass_by_value,
    reason = "the interpreter passes arguments by value"
)]

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::{Arc, LazyLock};

use kube_cel::KubeCelExt;
use kube_cel::cel::extractors::This;
use kube_cel::cel::objects::{Key, OptionalValue};
use kube_cel::cel::{Context, ExecutionError, Value};
use regex::Regex;

use crate::openapi::pattern;

/// What `a.?b` is restated as, since the interpreter's own fails on a missing field.
pub const OPTIONAL_SELECT: &str = "@optional_select";

/// What the macros with two variables are restated with.
pub const PAIRS: &str = "@pairs";
pub const QUANTIFY: &str = "@quantify";

const TYPES: [&str; 9] = [
    "bool",
    "bytes",
    "double",
    "int",
    "list",
    "map",
    "null_type",
    "string",
    "uint",
];

/// A scope in which `self` is `value`.
pub fn scope(value: Value) -> Context<'static> {
    static ROOT: LazyLock<Context<'static>> = LazyLock::new(|| {
        let mut root = Context::default().with_all();
        root.add_function("size", size);
        root.add_function("matches", matches);
        root.add_function("type", type_of);
        root.add_function("dyn", |value: Value| Ok::<_, ExecutionError>(value));
        root.add_function(OPTIONAL_SELECT, optional_select);
        root.add_function(PAIRS, pairs);
        root.add_function(QUANTIFY, quantify);
        for name in TYPES {
            root.add_variable_from_value(name, type_value(name));
        }
        root
    });
    let mut scope = ROOT.new_inner_scope();
    scope.add_variable_from_value("self", value);
    scope
}

pub fn optional(value: Option<Value>) -> Value {
    Value::Opaque(Arc::new(
        value.map_or_else(OptionalValue::none, OptionalValue::of),
    ))
}

fn optional_select(operand: Value, field: Arc<String>) -> Result<Value, ExecutionError> {
    let present = <&OptionalValue>::try_from(&operand).map_or(Some(&operand), OptionalValue::value);
    match present {
        Some(Value::Map(fields)) => Ok(optional(fields.map.get(&Key::String(field)).cloned())),
        Some(_) => Err(ExecutionError::NoSuchOverload),
        None => Ok(optional(None)),
    }
}

/// Each index of a list, or key of a map, with its value.
fn pairs(range: Value) -> Result<Value, ExecutionError> {
    let pairs: Vec<Vec<Value>> = match range {
        Value::List(items) => (0_i64..)
            .zip(items.iter())
            .map(|(index, item)| vec![index.into(), item.clone()])
            .collect(),
        Value::Map(fields) => fields
            .map
            .iter()
            .map(|(key, field)| vec![key.into(), field.clone()])
            .collect(),
        _ => return Err(ExecutionError::NoSuchOverload),
    };
    Ok(pairs.into())
}

fn quantify(results: Arc<Vec<Value>>, question: Arc<String>) -> bool {
    let held = results
        .iter()
        .filter(|result| **result == Value::Bool(true))
        .count();
    match question.as_str() {
        "all" => held == results.len(),
        "exists" => held > 0,
        _ => held == 1,
    }
}

/// The interpreter's counts the bytes of a string.
fn size(This(value): This<Value>) -> Result<i64, ExecutionError> {
    let size = match value {
        Value::String(text) => text.chars().count(),
        Value::Bytes(bytes) => bytes.len(),
        Value::List(items) => items.len(),
        Value::Map(fields) => fields.map.len(),
        _ => return Err(ExecutionError::NoSuchOverload),
    };
    Ok(size.try_into().unwrap_or(i64::MAX))
}

/// The interpreter's reads Rust's syntax, and compiles the pattern on every call.
fn matches(This(text): This<Arc<String>>, pattern: Arc<String>) -> Result<bool, ExecutionError> {
    /// A rule may take its pattern from the value, and a server sees no end of values.
    const KEPT: usize = 32;
    thread_local! {
        static COMPILED: RefCell<HashMap<Arc<String>, Option<Arc<Regex>>>> = RefCell::default();
    }
    let compile = |pattern: &Arc<String>| pattern::compile(pattern).ok();
    COMPILED.with_borrow_mut(|compiled| {
        if compiled.len() > KEPT {
            compiled.clear();
        }
        let regex = compiled.entry(pattern).or_insert_with_key(compile).as_ref();
        let regex =
            regex.ok_or_else(|| ExecutionError::function_error("matches", "invalid pattern"))?;
        Ok(regex.is_match(&text))
    })
}

/// The interpreter has no type values. Rules only compare them, so a marked string serves.
fn type_value(name: &str) -> Value {
    format!("\0{name}").into()
}

fn type_of(value: Value) -> Result<Value, ExecutionError> {
    Ok(type_value(match value {
        Value::Bool(_) => "bool",
        Value::Bytes(_) => "bytes",
        Value::Float(_) => "double",
        Value::Int(_) => "int",
        Value::List(_) => "list",
        Value::Map(_) => "map",
        Value::Null => "null_type",
        Value::String(_) => "string",
        Value::UInt(_) => "uint",
        _ => return Err(ExecutionError::NoSuchOverload),
    }))
}
