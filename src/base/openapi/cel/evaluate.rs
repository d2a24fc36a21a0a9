//! Walks an expression, and pays a [`Meter`] for each step.
//!
//! The `cel` crate's own walk cannot be stopped, and copies a whole list or map wherever a rule
//! names one. Its values, its arithmetic and its functions are used as they are.

use std::cmp::Ordering;
use std::collections::HashMap;
use std::sync::Arc;

use kube_cel::cel::common::ast::{
    CallExpr, ComprehensionExpr, Expr, ListExpr, MapExpr, SelectExpr, operators,
};
use kube_cel::cel::objects::{Key, KeyRef, Map, OptionalValue};
use kube_cel::cel::{ExecutionError, IdedExpr, ResolveResult, Value};

use super::cost::{LIST_COST, MAP_COST, Meter};
use super::functions::{self, optional};
use super::syntax::{self, ACCUMULATOR, map_entries};

struct Evaluator<'a> {
    /// The variables in scope, innermost last. A loop's result so far may be an error, which a
    /// later item can undo.
    variables: Vec<(&'a str, ResolveResult)>,
    meter: &'a mut Meter,
}

/// The result means nothing if `meter` is exhausted afterwards.
pub fn evaluate(
    expression: &IdedExpr,
    variables: &[(&str, &Value)],
    meter: &mut Meter,
) -> ResolveResult {
    meter.start_run();
    let variables = variables.iter();
    let variables = variables.map(|(name, value)| (*name, Ok(Value::clone(value))));
    let variables = variables.collect();
    Evaluator { variables, meter }.value(expression)
}

impl<'a> Evaluator<'a> {
    fn value(&mut self, node: &'a IdedExpr) -> ResolveResult {
        self.step(node, 1)
    }

    /// Kubernetes does not charge for the variable that an index or a branch of `?:` starts from.
    fn inlined(&mut self, node: &'a IdedExpr) -> ResolveResult {
        self.step(node, 0)
    }

    fn step(&mut self, node: &'a IdedExpr, variable_cost: u64) -> ResolveResult {
        self.meter.work(1)?;
        match &node.expr {
            Expr::Ident(name) => self.variable(name, node, variable_cost),
            Expr::Select(select) => self.select(select, variable_cost),
            Expr::Call(call) => self.call(call, variable_cost),
            Expr::Comprehension(all) => self.comprehension(all),
            Expr::List(list) => {
                self.build(node, LIST_COST)?;
                self.list(list)
            }
            Expr::Map(map) => {
                self.build(node, MAP_COST)?;
                self.map(map)
            }
            Expr::Literal(_) => {
                let value = functions::constant(node)?;
                self.meter.touch(&value).map(|()| value)
            }
            Expr::Struct(_) | Expr::Unspecified => Err(ExecutionError::NoSuchOverload),
        }
    }

    fn is_bound(&self, name: &str) -> bool {
        self.variables.iter().any(|(bound, _)| *bound == name)
    }

    fn variable(&mut self, name: &str, node: &IdedExpr, cost: u64) -> ResolveResult {
        let Some((_, value)) = self.variables.iter_mut().rfind(|(bound, _)| *bound == name) else {
            return functions::constant(node);
        };
        self.meter.cost(cost)?;
        match value {
            // `map` and `filter` read their list once for each item, and it then grows in place.
            Ok(Value::List(_)) if name == ACCUMULATOR => std::mem::replace(value, Ok(Value::Null)),
            _ => value.clone(),
        }
    }

    fn select(&mut self, select: &'a SelectExpr, variable_cost: u64) -> ResolveResult {
        let operand = self.step(&select.operand, variable_cost)?;
        let field = KeyRef::String(&select.field);
        let (holder, is_optional) = unwrapped(&operand);
        let found = match holder {
            Some(Value::Map(fields)) => fields.get(&field).cloned(),
            None | Some(Value::Null) => None,
            Some(_) if select.test => None,
            Some(_) => return Err(ExecutionError::NoSuchOverload),
        };
        match found {
            _ if select.test => Ok(found.is_some().into()),
            _ if is_optional => Ok(optional(found)),
            Some(found) => self.meter.cost(1).map(|()| found),
            None => Err(ExecutionError::no_such_key(&select.field)),
        }
    }

    /// Kubernetes builds a constant once, when it compiles the rule.
    fn build(&mut self, node: &IdedExpr, cost: u64) -> Result<(), ExecutionError> {
        self.meter.cost(if is_constant(node) { 0 } else { cost })
    }

    fn list(&mut self, list: &'a ListExpr) -> ResolveResult {
        let mut items = Vec::with_capacity(list.elements.len());
        for (index, item) in list.elements.iter().enumerate() {
            items.extend(self.member(item, list.optional_indices.contains(&index))?);
        }
        Ok(Value::List(items.into()))
    }

    fn map(&mut self, map: &'a MapExpr) -> ResolveResult {
        let mut fields = HashMap::<Key, _>::new();
        for entry in map_entries(map) {
            let key = self.value(&entry.key)?;
            self.meter.touch(&key)?;
            let key = key.try_into().map_err(ExecutionError::UnsupportedKeyType)?;
            fields.extend(self.member(&entry.value, entry.optional)?.map(|v| (key, v)));
        }
        Ok(Value::Map(Map { map: fields.into() }))
    }

    /// Evaluates a member of a literal. A member written with `?` is left out if it is absent.
    fn member(
        &mut self,
        node: &'a IdedExpr,
        is_optional: bool,
    ) -> Result<Option<Value>, ExecutionError> {
        let value = self.value(node)?;
        Ok(if is_optional {
            unwrapped(&value).0.cloned()
        } else {
            Some(value)
        })
    }

    fn comprehension(&mut self, all: &'a ComprehensionExpr) -> ResolveResult {
        let range = self.value(&all.iter_range)?;
        let start = self.value(&all.accu_init);
        let outer = self.variables.len();
        self.variables.push((&all.accu_var, start));
        let result = match &range {
            Value::List(items) => {
                let pairs = (0_i64..).zip(items.iter());
                self.repeat(
                    all,
                    pairs.map(|(index, item)| [item.clone(), index.into(), item.clone()]),
                )
            }
            Value::Map(fields) => self.meter.touch(&range).and_then(|()| {
                // Use a fixed order, so that a loop that ends early always costs the same.
                let mut pairs = Vec::from_iter(&*fields.map);
                pairs.sort_unstable_by_key(|(key, _)| *key);
                let pairs = pairs.into_iter();
                self.repeat(
                    all,
                    pairs.map(|(key, field)| [key.into(), key.into(), field.clone()]),
                )
            }),
            _ => Err(ExecutionError::NoSuchOverload),
        };
        self.variables.truncate(outer);
        result
    }

    /// Runs a loop. Each of `turns` has the value for a loop with one variable, and then the values
    /// for a loop with two.
    fn repeat(
        &mut self,
        all: &'a ComprehensionExpr,
        turns: impl Iterator<Item = [Value; 3]>,
    ) -> ResolveResult {
        let outer = self.variables.len();
        for [single, key, value] in turns {
            self.meter.work(1)?;
            match &all.iter_var2 {
                Some(second) => {
                    (self.variables).extend([(&*all.iter_var, Ok(key)), (second, Ok(value))]);
                }
                None => self.variables.push((&all.iter_var, Ok(single))),
            }
            let goes_on = self.value(&all.loop_cond)? == Value::Bool(true);
            if !goes_on {
                break;
            }
            let so_far = self.value(&all.loop_step);
            self.variables.truncate(outer - 1);
            self.variables.push((&all.accu_var, so_far));
        }
        self.value(&all.result)
    }

    fn call(&mut self, call: &'a CallExpr, variable_cost: u64) -> ResolveResult {
        match (&*call.func_name, call.target.as_deref(), &*call.args) {
            (operators::LOGICAL_AND, _, [left, right]) => self.either(false, left, right),
            (operators::LOGICAL_OR, _, [left, right]) => self.either(true, left, right),
            (operators::CONDITIONAL, _, [condition, yes, no]) => {
                let holds = boolean(self.value(condition))?;
                self.inlined(if holds { yes } else { no })
            }
            (operators::NOT_STRICTLY_FALSE, _, [operand]) => {
                let holds = boolean(self.value(operand)).unwrap_or(true);
                self.meter.cost(1).map(|()| holds.into())
            }
            (
                name @ (operators::INDEX | operators::OPT_INDEX | operators::OPT_SELECT),
                _,
                [of, key],
            ) => {
                let (of, key) = (self.step(of, variable_cost)?, self.inlined(key)?);
                self.index(&of, &key, name != operators::INDEX)
            }
            (name @ ("or" | "orValue"), Some(first), [other]) => {
                let first = self.value(first)?;
                match <&OptionalValue>::try_from(&first)?.value() {
                    Some(_) if name == "or" => Ok(first),
                    Some(present) => Ok(present.clone()),
                    None => self.value(other),
                }
            }
            // A macro that the parser does not know, such as `transformList(i, v, ...)`.
            (
                name,
                Some(_),
                [
                    IdedExpr {
                        expr: Expr::Ident(first),
                        ..
                    },
                    _,
                    ..,
                ],
            ) if !self.is_bound(first) => Err(ExecutionError::undeclared_reference(name)),
            _ => self.function(call),
        }
    }

    /// Evaluates `&&` or `||`. A side whose value is `decisive` decides the result, even if the
    /// other side fails.
    fn either(&mut self, decisive: bool, left: &'a IdedExpr, right: &'a IdedExpr) -> ResolveResult {
        let left = boolean(self.value(left));
        if left == Ok(decisive) {
            return Ok(decisive.into());
        }
        let right = boolean(self.value(right));
        if right == Ok(decisive) {
            return Ok(decisive.into());
        }
        left.and(right).map(Value::Bool)
    }

    fn index(&mut self, operand: &Value, key: &Value, may_miss: bool) -> ResolveResult {
        self.meter.touch(key)?;
        let (holder, is_optional) = unwrapped(operand);
        let item = |items: &[Value], at: Option<usize>| {
            let item = at.and_then(|at| items.get(at)).cloned();
            item.ok_or_else(|| ExecutionError::IndexOutOfBounds(key.clone()))
        };
        let found = match (holder, key) {
            (Some(Value::List(items)), Value::Int(at)) => item(items, (*at).try_into().ok()),
            (Some(Value::List(items)), Value::UInt(at)) => item(items, (*at).try_into().ok()),
            (Some(Value::Map(fields)), _) => {
                let name = KeyRef::try_from(key).map_err(ExecutionError::UnsupportedKeyType)?;
                (fields.get(&name).cloned()).ok_or_else(|| ExecutionError::no_such_key(""))
            }
            (None, _) => return Ok(optional(None)),
            _ => return Err(ExecutionError::NoSuchOverload),
        };
        if may_miss || is_optional {
            return Ok(optional(found.ok()));
        }
        self.meter.cost(1).and(found)
    }

    /// A call whose operands are all evaluated first.
    fn function(&mut self, call: &'a CallExpr) -> ResolveResult {
        let (name, receiver) = syntax::callee(call, |name| self.is_bound(name));
        let operands = receiver.into_iter().chain(&call.args);
        let mut operands: Vec<_> = operands
            .map(|node| self.value(node))
            .collect::<Result<_, _>>()?;
        let is_free = match (&*name, &*call.args) {
            (operators::IN, [_, list]) => is_constant(list),
            _ => converts_constant(call),
        };
        if !is_free {
            self.meter.call(&name, receiver.is_some(), &operands)?;
        }
        if let Some(result) = self.operator(&name, &mut operands)? {
            return Ok(result);
        }
        self.meter.library_work(&name, &operands)?;
        functions::call(&name, receiver.is_some(), operands)
    }

    /// Evaluates the operators that need no copy of their operands. On `None`, the caller passes
    /// the call to the library.
    fn operator(
        &mut self,
        name: &str,
        operands: &mut [Value],
    ) -> Result<Option<Value>, ExecutionError> {
        let take = |value: &mut Value| std::mem::replace(value, Value::Null);
        let count = |length: usize| Value::Int(length.try_into().unwrap_or(i64::MAX));
        Ok(Some(match (name, operands) {
            (operators::LOGICAL_NOT, [Value::Bool(holds)]) => (!*holds).into(),
            (operators::EQUALS | operators::NOT_EQUALS, [left, right]) => {
                self.meter.traverse(left)?;
                ((left == right) == (name == operators::EQUALS)).into()
            }
            (operators::IN, [key, Value::Map(fields)]) => {
                let key = KeyRef::try_from(&*key).map_err(ExecutionError::UnsupportedKeyType)?;
                fields.get(&key).is_some().into()
            }
            (operators::IN, [item, list @ Value::List(_)]) => {
                self.meter.traverse(list)?;
                matches!(list, Value::List(items) if items.contains(item)).into()
            }
            (operators::ADD, [Value::List(left), Value::List(right)]) => {
                let copied = if Arc::strong_count(left) > 1 {
                    left.len()
                } else {
                    0
                };
                self.meter.work(copied + right.len())?;
                Arc::make_mut(left).extend_from_slice(right);
                Value::List(std::mem::take(left))
            }
            (operators::ADD, [left @ (Value::Int(_) | Value::String(_)), right]) => {
                (take(left) + take(right))?
            }
            (_, [Value::Int(left), Value::Int(right)]) => {
                return Ok(is_ordered(name, (*left).cmp(right)).map(Value::Bool));
            }
            ("size", [Value::String(text)]) => count(text.chars().count()),
            ("size", [Value::List(items)]) => count(items.len()),
            ("size", [Value::Map(fields)]) => count(fields.map.len()),
            _ => return Ok(None),
        }))
    }
}

fn boolean(result: ResolveResult) -> Result<bool, ExecutionError> {
    match result? {
        Value::Bool(holds) => Ok(holds),
        _ => Err(ExecutionError::NoSuchOverload),
    }
}

fn is_ordered(operator: &str, order: Ordering) -> Option<bool> {
    match operator {
        operators::LESS => Some(order.is_lt()),
        operators::LESS_EQUALS => Some(order.is_le()),
        operators::GREATER => Some(order.is_gt()),
        operators::GREATER_EQUALS => Some(order.is_ge()),
        _ => None,
    }
}

/// What `value` holds, and whether it is an optional. After `.?`, the rest of a chain is one too.
fn unwrapped(value: &Value) -> (Option<&Value>, bool) {
    match value {
        Value::Opaque(opaque) if let Some(optional) = opaque.downcast_ref::<OptionalValue>() => {
            (optional.value(), true)
        }
        _ => (Some(value), false),
    }
}

fn is_constant(node: &IdedExpr) -> bool {
    match &node.expr {
        Expr::Literal(_) => true,
        Expr::List(list) => list.elements.iter().all(is_constant),
        Expr::Map(map) => map_entries(map).all(|e| is_constant(&e.key) && is_constant(&e.value)),
        Expr::Call(call) => converts_constant(call),
        _ => false,
    }
}

fn converts_constant(call: &CallExpr) -> bool {
    let converts = matches!(
        &*call.func_name,
        "bool"
            | "bytes"
            | "double"
            | "duration"
            | "dyn"
            | "int"
            | "string"
            | "timestamp"
            | "type"
            | "uint"
    );
    converts && call.args.iter().all(is_constant)
}
