//! The functions that rules can call: Kubernetes' libraries, and our fixes to the interpreter.

#![expect(
    clippy::needless_pass_by_value,
    reason = "the interpreter passes arguments by value"
)]

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::{Arc, LazyLock};

use kube_cel::KubeCelExt;
use kube_cel::cel::common::ast::{CallExpr, Expr};
use kube_cel::cel::extractors::This;
use kube_cel::cel::objects::OptionalValue;
use kube_cel::cel::{Context, ExecutionError, IdedExpr, ResolveResult, Value};
use regex::Regex;

use super::syntax::bare;
use crate::base::openapi::pattern;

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

static LIBRARY: LazyLock<Context<'static>> = LazyLock::new(|| {
    let mut root = Context::default().with_all();
    root.add_function("matches", matches);
    root.add_function("type", type_of);
    root.add_function("dyn", |value: Value| Ok::<_, ExecutionError>(value));
    for name in TYPES {
        root.add_variable_from_value(name, type_value(name));
    }
    root
});

/// The value of a literal, or of the name of a type.
pub fn constant(node: &IdedExpr) -> ResolveResult {
    LIBRARY.resolve(node)
}

/// Calls a function or an operator. A method's receiver is the first of `operands`.
pub fn call(name: &str, is_method: bool, operands: Vec<Value>) -> ResolveResult {
    let mut scope = LIBRARY.new_inner_scope();
    let mut variables = operands.into_iter().enumerate().map(|(index, value)| {
        let variable = format!("@{index}");
        scope.add_variable_from_value(&variable, value);
        bare(Expr::Ident(variable))
    });
    let call = CallExpr {
        func_name: name.to_owned(),
        target: is_method.then(|| variables.next()).flatten().map(Box::new),
        args: variables.collect(),
    };
    // A message may quote a large value, and a loop copies its error for each item that is left.
    (scope.resolve(&bare(Expr::Call(call)))).map_err(|error| match error {
        ExecutionError::FunctionError { function, .. } => {
            ExecutionError::function_error(&function, "")
        }
        other => other,
    })
}

pub fn optional(value: Option<Value>) -> Value {
    Value::Opaque(Arc::new(
        value.map_or_else(OptionalValue::none, OptionalValue::of),
    ))
}

/// Replaces the interpreter's `matches`, which reads Rust's syntax and compiles the pattern on
/// every call.
fn matches(This(text): This<Arc<String>>, pattern: Arc<String>) -> Result<bool, ExecutionError> {
    /// The cache is bounded, because a rule may take its pattern from the value, and a server sees
    /// any number of values.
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
