//! Parses an expression, checks the fields that it names, and restates what the interpreter lacks.

use kube_cel::cel::IdedExpr;
use kube_cel::cel::common::ast::{
    CallExpr, ComprehensionExpr, EntryExpr, Expr, ListExpr, LiteralValue, operators,
};
use kube_cel::cel::parser::Parser;
use serde_json::Value;

use super::functions::{OPTIONAL_SELECT, PAIRS, QUANTIFY};
use super::values::property;

/// The parser and the interpreter recurse, with large frames.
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
        // The interpreter panics on these.
        Expr::Struct(_) | Expr::Unspecified => {
            return Err(Fault::Unsupported(
                "topopatch cannot build an object".to_owned(),
            ));
        }
    };
    children
        .into_iter()
        .try_for_each(|child| restate(child, schema, depth + 1))?;
    node.expr = match std::mem::take(&mut node.expr) {
        Expr::Call(call) if call.func_name == operators::OPT_SELECT => optional_select(call.args),
        Expr::Call(call) => over_pairs(call),
        // After `.?`, the rest of a chain is optional too.
        Expr::Select(select) if is_optional(&select.operand) => {
            let field = LiteralValue::String(select.field.as_str().into());
            let selected = optional_select(vec![*select.operand, bare(Expr::Literal(field))]);
            if select.test {
                call("hasValue", vec![bare(selected)])
            } else {
                selected
            }
        }
        other => other,
    };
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

fn is_optional(node: &IdedExpr) -> bool {
    matches!(&node.expr, Expr::Call(call) if [OPTIONAL_SELECT, operators::OPT_INDEX].contains(&call.func_name.as_str()))
}

fn optional_select(args: Vec<IdedExpr>) -> Expr {
    call(OPTIONAL_SELECT, args)
}

/// Restates a macro such as `x.all(key, value, test)` as a question about the list of the results.
fn over_pairs(original: CallExpr) -> Expr {
    let is_macro =
        ["all", "exists", "existsOne", "exists_one"].contains(&original.func_name.as_str());
    let (true, Some(range), [key, value, test]) =
        (is_macro, &original.target, original.args.as_slice())
    else {
        return Expr::Call(original);
    };
    let (Expr::Ident(key), Expr::Ident(value)) = (&key.expr, &value.expr) else {
        return Expr::Call(original);
    };
    let name = |name: &str| bare(Expr::Ident(name.to_owned()));
    let empty = || bare(Expr::List(ListExpr::default()));
    // A loop over nothing gives a name to its initial value.
    let bind = |variable: &str, index: i64, result| {
        let index = bare(Expr::Literal(LiteralValue::Int(index.into())));
        bare(Expr::Comprehension(Box::new(ComprehensionExpr {
            iter_range: empty(),
            accu_var: variable.to_owned(),
            accu_init: bare(call(operators::INDEX, vec![name("@pair"), index])),
            result,
            ..ComprehensionExpr::default()
        })))
    };
    let result = bare(Expr::List(ListExpr::new(vec![bind(
        key,
        0,
        bind(value, 1, test.clone()),
    )])));
    let results = bare(Expr::Comprehension(Box::new(ComprehensionExpr {
        iter_range: bare(call(PAIRS, vec![IdedExpr::clone(range)])),
        iter_var: "@pair".to_owned(),
        iter_var2: None,
        accu_var: "@results".to_owned(),
        accu_init: empty(),
        loop_cond: bare(Expr::Literal(LiteralValue::Boolean(true.into()))),
        loop_step: bare(call(operators::ADD, vec![name("@results"), result])),
        result: name("@results"),
    })));
    let question = LiteralValue::String(original.func_name.as_str().into());
    call(QUANTIFY, vec![results, bare(Expr::Literal(question))])
}

fn call(name: &str, args: Vec<IdedExpr>) -> Expr {
    Expr::Call(CallExpr {
        func_name: name.to_owned(),
        target: None,
        args,
    })
}

fn bare(expr: Expr) -> IdedExpr {
    IdedExpr { id: 0, expr }
}
