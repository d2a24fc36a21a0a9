//! The most that an expression can cost on one value, based on the value's schema.

use kube_cel::cel::IdedExpr;
use kube_cel::cel::common::ast::{CallExpr, ComprehensionExpr, Expr, LiteralValue, operators};
use serde_json::Value;

use super::bounds::largest;
use super::price::{Kind, LIST_COST, MAP_COST, Operand, price, scan, shared_kind, visits_items};
use crate::base::openapi::cel::syntax::{self, map_entries};
use crate::base::openapi::cel::values::property;

/// Kubernetes treats every named format as a pattern of 128 characters.
const FORMAT_PATTERN_COST: u64 = 32;

/// What is known about a result. By default nothing is known, which gives the lowest cost.
#[derive(Clone, Copy, Default)]
struct Shape<'a> {
    largest: Operand,
    /// The schema, if the result is a part of `self`.
    schema: Option<&'a Value>,
}

struct Estimator<'a> {
    /// The innermost comes last.
    variables: Vec<(&'a str, Shape<'a>)>,
    /// The cost of everything that has been visited.
    cost: u64,
}

pub fn estimate(expression: &IdedExpr, schema: &Value) -> u64 {
    let root = Shape::of(Some(schema));
    let mut estimator = Estimator {
        variables: vec![("self", root), ("oldSelf", root)],
        cost: 0,
    };
    estimator.visit(expression);
    estimator.cost
}

impl<'a> Shape<'a> {
    fn of(schema: Option<&'a Value>) -> Self {
        let largest = schema.map(largest).unwrap_or_default();
        Self { largest, schema }
    }

    fn new(kind: Kind, size: u64) -> Self {
        Self {
            largest: Operand { kind, size },
            schema: None,
        }
    }

    fn scalar() -> Self {
        Self::new(Kind::Scalar, 1)
    }

    /// An item of a list, or a value of a map.
    fn element(self) -> Self {
        let element =
            |schema: &'a Value| schema.get("items").or(schema.get("additionalProperties"));
        Self::of(self.schema.and_then(element))
    }
}

impl<'a> Estimator<'a> {
    fn add(&mut self, cost: u64) {
        self.cost = self.cost.saturating_add(cost);
    }

    /// Returns the cost and the result of `node`, without adding the cost to the total.
    fn apart(&mut self, node: &'a IdedExpr) -> (u64, Shape<'a>) {
        let before = std::mem::take(&mut self.cost);
        let shape = self.visit(node);
        (std::mem::replace(&mut self.cost, before), shape)
    }

    fn variable(&self, name: &str) -> Option<Shape<'a>> {
        let found = self.variables.iter().rfind(|(bound, _)| *bound == name);
        found.map(|(_, shape)| *shape)
    }

    fn visit(&mut self, node: &'a IdedExpr) -> Shape<'a> {
        match &node.expr {
            Expr::Literal(LiteralValue::String(text)) => {
                Shape::new(Kind::Text, text.inner().chars().count() as u64)
            }
            Expr::Literal(LiteralValue::Bytes(bytes)) => {
                Shape::new(Kind::Text, bytes.inner().len() as u64)
            }
            Expr::Literal(_) => Shape::scalar(),
            Expr::Ident(name) => {
                let shape = self.variable(name);
                self.add(shape.is_some().into());
                shape.unwrap_or_default()
            }
            Expr::Select(select) => {
                let operand = self.visit(&select.operand);
                if select.test {
                    return Shape::scalar();
                }
                self.add((operand.largest.kind == Kind::Map).into());
                Shape::of(operand.schema.and_then(|of| property(of, &select.field)))
            }
            Expr::List(list) => {
                self.add(LIST_COST);
                for item in &list.elements {
                    self.visit(item);
                }
                Shape::new(Kind::List, list.elements.len() as u64)
            }
            Expr::Map(map) => {
                self.add(MAP_COST);
                for entry in map_entries(map) {
                    self.visit(&entry.key);
                    self.visit(&entry.value);
                }
                Shape::new(Kind::Map, map.entries.len() as u64)
            }
            Expr::Comprehension(all) => self.comprehension(all),
            Expr::Call(call) => self.call(call),
            Expr::Struct(_) | Expr::Unspecified => Shape::default(),
        }
    }

    fn comprehension(&mut self, all: &'a ComprehensionExpr) -> Shape<'a> {
        let range = self.visit(&all.iter_range);
        let start = self.visit(&all.accu_init);
        let outer = self.variables.len();
        self.variables.push((&all.accu_var, start));
        // Kubernetes gives the key of a map no size.
        let first = match (range.largest.kind, &all.iter_var2) {
            (Kind::List, None) => range.element(),
            (Kind::List, Some(_)) => Shape::new(Kind::Scalar, 0),
            _ if range.schema.is_some() => Shape::new(Kind::Text, 0),
            _ => Shape::default(),
        };
        self.variables.push((&all.iter_var, first));
        let second = all.iter_var2.as_deref();
        (self.variables).extend(second.map(|name| (name, range.element())));
        let [(condition, _), (step, _)] = [&all.loop_cond, &all.loop_step].map(|n| self.apart(n));
        self.add((condition.saturating_add(step)).saturating_mul(range.largest.size));
        self.visit(&all.result);
        self.variables.truncate(outer);
        match start.largest.kind {
            Kind::List => Shape::new(Kind::List, range.largest.size),
            _ => Shape::scalar(),
        }
    }

    fn call(&mut self, call: &'a CallExpr) -> Shape<'a> {
        if let (operators::CONDITIONAL, [condition, yes, no]) = (&*call.func_name, &*call.args) {
            self.visit(condition);
            let [(yes_cost, yes), (no_cost, no)] = [yes, no].map(|branch| self.apart(branch));
            self.add(yes_cost.max(no_cost));
            let size = yes.largest.size.max(no.largest.size);
            return Shape::new(shared_kind(yes.largest, no.largest), size);
        }
        let (function, receiver) = syntax::callee(call, |name| self.variable(name).is_some());
        let operands = receiver.into_iter().chain(&call.args);
        let shapes: Vec<_> = operands.map(|operand| self.visit(operand)).collect();
        let [first, second] = [0, 1].map(|at| shapes.get(at).copied().unwrap_or_default());
        let result = result(&function, call, first, second);
        let (item, [first, second]) = (first.element().largest, [first.largest, second.largest]);
        self.add(match &*function {
            operators::LOGICAL_AND | operators::LOGICAL_OR => 0,
            name if visits_items(name) => match (first.kind, item.kind) {
                (Kind::List, Kind::Text) => first.size.saturating_mul(1 + scan(item.size)),
                (Kind::List, _) => first.size,
                _ => scan(first.size),
            },
            "join" => scan(result.largest.size),
            "lists.range" => result.largest.size.saturating_add(LIST_COST + 1),
            "validate" => scan(second.size).saturating_mul(FORMAT_PATTERN_COST),
            name => price(name, receiver.is_some(), [first, second]),
        });
        result
    }
}

fn result<'a>(function: &str, call: &CallExpr, first: Shape<'a>, second: Shape<'a>) -> Shape<'a> {
    let (size, other) = (first.largest.size, second.largest.size);
    let count = |argument: usize| match &call.args.get(argument)?.expr {
        Expr::Literal(LiteralValue::Int(count)) => u64::try_from(*count.inner()).ok(),
        _ => None,
    };
    match function {
        operators::INDEX => first.element(),
        operators::ADD => match shared_kind(first.largest, second.largest) {
            Kind::Scalar => Shape::scalar(),
            Kind::Unknown => Shape::default(),
            kind => Shape::new(kind, size.saturating_add(other)),
        },
        operators::SUBSTRACT
        | operators::MULTIPLY
        | operators::DIVIDE
        | operators::MODULO
        | operators::NEGATE
        | "double"
        | "indexOf"
        | "int"
        | "lastIndexOf"
        | "size"
        | "uint" => Shape::scalar(),
        "find" | "lowerAscii" | "replace" | "substring" | "trim" | "upperAscii" => {
            Shape::new(Kind::Text, size)
        }
        "join" => {
            let items = size.saturating_mul(first.element().largest.size);
            let separators = size.saturating_sub(1).saturating_mul(other);
            Shape::new(Kind::Text, items.saturating_add(separators))
        }
        "split" => Shape::new(Kind::List, count(1).unwrap_or(size)),
        "distinct" | "findAll" | "sort" => Shape::new(Kind::List, size),
        "reverse" => Shape::new(first.largest.kind, size),
        "lists.range" => Shape::new(Kind::List, count(0).unwrap_or(0)),
        _ => Shape::default(),
    }
}
