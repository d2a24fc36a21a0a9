//! Parses an expression, checks the fields that it names, and expands the macros that the parser
//! lacks.

use std::borrow::Cow;

use kube_cel::cel::IdedExpr;
use kube_cel::cel::common::ast::{
    CallExpr, ComprehensionExpr, EntryExpr, Expr, LiteralValue, MapEntryExpr, MapExpr, operators,
};
use kube_cel::cel::parser::Parser;
use serde_json::Value;

use super::values::property;

/// What the parser calls a loop's result so far.
pub const ACCUMULATOR: &str = "@result";

/// The parser and the evaluator recurse, with large frames.
const DEEPEST: u16 = 32;
/// The parser does not count a chain such as `a + b + c`, whose tree is as high as it is long.
const TALLEST: usize = 100;
const LONGEST: usize = 8 << 10;
/// The stack that a tree within these limits needs, in a build without optimisation.
pub const STACK: usize = 16 << 20;
/// The parser builds a chain before we can measure it.
const STACK_PER_BYTE: usize = 16 << 10;

pub enum Fault {
    /// Kubernetes does not compile it either.
    Invalid(String),
    Unsupported(String),
}

pub fn parse(source: &str, schema: &Value) -> Result<IdedExpr, Fault> {
    if source.len() > LONGEST {
        return Err(Fault::Unsupported(format!(
            "it is longer than {LONGEST} bytes"
        )));
    }
    let stack = STACK + source.len() * STACK_PER_BYTE;
    stacker::maybe_grow(stack, stack, || parse_here(source, schema))
}

fn parse_here(source: &str, schema: &Value) -> Result<IdedExpr, Fault> {
    let parser = Parser::new()
        .enable_optional_syntax(true)
        .max_recursion_depth(DEEPEST);
    let mut expression = parser.parse(source).map_err(|errors| {
        let reason = errors.errors.first().map_or("", |error| &error.msg);
        if reason.to_lowercase().contains("recursion") {
            Fault::Unsupported(format!("it nests more than {DEEPEST} levels deep"))
        } else {
            Fault::Invalid(format!("is not valid CEL: {reason}"))
        }
    })?;
    restate(&mut expression, schema, 0)?;
    Ok(expression)
}

fn restate(node: &mut IdedExpr, schema: &Value, depth: usize) -> Result<(), Fault> {
    if depth > TALLEST {
        return Err(Fault::Unsupported(format!(
            "it chains more than {TALLEST} operations"
        )));
    }
    declaration(node, schema)?;
    let children: Vec<&mut IdedExpr> = match &mut node.expr {
        Expr::Call(call) => call
            .target
            .as_deref_mut()
            .into_iter()
            .chain(&mut call.args)
            .collect(),
        Expr::Select(select) => vec![&mut select.operand],
        Expr::List(list) => list.elements.iter_mut().collect(),
        Expr::Map(map) => {
            let pairs = map
                .entries
                .iter_mut()
                .filter_map(|entry| match &mut entry.expr {
                    EntryExpr::MapEntry(pair) => Some([&mut pair.key, &mut pair.value]),
                    EntryExpr::StructField(_) => None,
                });
            pairs.flatten().collect()
        }
        Expr::Comprehension(all) => vec![&mut all.iter_range, &mut all.loop_step],
        Expr::Ident(_) | Expr::Literal(_) => Vec::new(),
        Expr::Struct(_) | Expr::Unspecified => {
            return Err(Fault::Unsupported(
                "topopatch cannot build an object".to_owned(),
            ));
        }
    };
    children
        .into_iter()
        .try_for_each(|child| restate(child, schema, depth + 1))?;
    if let Expr::Call(call) = &node.expr
        && let Some(expanded) = over_pairs(call)
    {
        node.expr = Expr::Comprehension(Box::new(expanded));
    }
    Ok(())
}

/// The schema of what `node` selects from `self`. Kubernetes refuses a field that it lacks.
fn declaration<'a>(node: &IdedExpr, root: &'a Value) -> Result<Option<&'a Value>, Fault> {
    match &node.expr {
        Expr::Ident(name) if name == "self" || name == "oldSelf" => Ok(Some(root)),
        Expr::Select(select) => {
            let Some(parent) =
                declaration(&select.operand, root)?.filter(|parent| parent["type"] == "object")
            else {
                return Ok(None);
            };
            let found =
                property(parent, &select.field).or_else(|| parent.get("additionalProperties"));
            let unknown = || Fault::Invalid(format!("the schema has no field {:?}", select.field));
            found.map(Some).ok_or_else(unknown)
        }
        _ => Ok(None),
    }
}

/// Expands a macro with two variables, such as `x.all(key, value, test)`, into the loop that the
/// parser builds for the one-variable macro of the same name.
fn over_pairs(original: &CallExpr) -> Option<ComprehensionExpr> {
    let (Some(range), [key, value, test]) = (&original.target, original.args.as_slice()) else {
        return None;
    };
    let (Expr::Ident(key), Expr::Ident(value)) = (&key.expr, &value.expr) else {
        return None;
    };
    let so_far = || bare(Expr::Ident(ACCUMULATOR.to_owned()));
    let flag = |holds: bool| bare(Expr::Literal(LiteralValue::Boolean(holds.into())));
    let number = |count: i64| bare(Expr::Literal(LiteralValue::Int(count.into())));
    let unless_false = |operand| call(operators::NOT_STRICTLY_FALSE, [operand]);
    let [accu_init, loop_cond, loop_step, result] = match original.func_name.as_str() {
        "all" => [
            flag(true),
            unless_false(so_far()),
            call(operators::LOGICAL_AND, [so_far(), test.clone()]),
            so_far(),
        ],
        "exists" => [
            flag(false),
            unless_false(call(operators::LOGICAL_NOT, [so_far()])),
            call(operators::LOGICAL_OR, [so_far(), test.clone()]),
            so_far(),
        ],
        "existsOne" | "exists_one" => {
            let one_more = call(operators::ADD, [so_far(), number(1)]);
            [
                number(0),
                flag(true),
                call(operators::CONDITIONAL, [test.clone(), one_more, so_far()]),
                call(operators::EQUALS, [so_far(), number(1)]),
            ]
        }
        _ => return None,
    };
    Some(ComprehensionExpr {
        iter_range: IdedExpr::clone(range),
        iter_var: key.clone(),
        iter_var2: Some(value.clone()),
        accu_var: ACCUMULATOR.to_owned(),
        accu_init,
        loop_cond,
        loop_step,
        result,
    })
}

/// The function's whole name, and its receiver. The parser treats the `sets` of `sets.contains` as
/// a receiver, but no variable has that name.
pub fn callee(
    call: &CallExpr,
    is_variable: impl Fn(&str) -> bool,
) -> (Cow<'_, str>, Option<&IdedExpr>) {
    let receiver = call.target.as_deref();
    match receiver.map(|node| &node.expr) {
        Some(Expr::Ident(library)) if !is_variable(library) => {
            (format!("{library}.{}", call.func_name).into(), None)
        }
        _ => (call.func_name.as_str().into(), receiver),
    }
}

pub fn map_entries(map: &MapExpr) -> impl Iterator<Item = &MapEntryExpr> {
    map.entries.iter().filter_map(|entry| match &entry.expr {
        EntryExpr::MapEntry(pair) => Some(pair),
        EntryExpr::StructField(_) => None,
    })
}

fn call(name: &str, args: impl Into<Vec<IdedExpr>>) -> IdedExpr {
    bare(Expr::Call(CallExpr {
        func_name: name.to_owned(),
        target: None,
        args: args.into(),
    }))
}

pub fn bare(expr: Expr) -> IdedExpr {
    IdedExpr { id: 0, expr }
}
