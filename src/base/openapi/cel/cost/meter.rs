//! Tracks what the rules on one value have cost as they ran.
//!
//! In addition to Kubernetes' cost, it counts our own work, in steps and in values copied or
//! compared. Some operations are free to Kubernetes however large they get, such as joining two
//! lists, so the cost alone bounds neither time nor memory.

use kube_cel::cel::objects::OptionalValue;
use kube_cel::cel::{ExecutionError, Value};

use super::price::{Kind, LIST_COST, Operand, price, scan, visits_items};

const BYTES_PER_WORK: usize = 16;
/// The work of compiling a pattern.
const PATTERN_WORK: u64 = 1000;
/// The work of one digit. It keeps a rule from asking for more digits than Rust can format, which
/// is 65,535.
const DIGIT_WORK: u64 = 100;

#[derive(Clone, Copy, Default)]
struct Amount {
    cost: u64,
    work: u64,
}

/// The limit for one run of one expression.
const PER_RUN: Amount = Amount {
    cost: 1_000_000,
    work: 5_000_000,
};
/// The limit for all the rules in and below one value.
const PER_VALUE: Amount = Amount {
    cost: 10_000_000,
    work: 50_000_000,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Exhausted {
    #[error("it costs more than Kubernetes' limit of {} on this value", PER_RUN.cost)]
    RunCost,
    #[error("the rules together cost more than Kubernetes' budget of {}", PER_VALUE.cost)]
    ValueCost,
    #[error("it takes more steps or memory than topopatch allows for one rule")]
    RunWork,
    #[error(
        "this rule and the earlier ones use all the steps that topopatch allows for one value, so \
         later rules were not run"
    )]
    ValueWork,
}

#[derive(Default)]
pub struct Meter {
    run: Amount,
    total: Amount,
}

type Spent = Result<(), ExecutionError>;

impl Meter {
    pub fn start_run(&mut self) {
        self.run = Amount::default();
    }

    pub fn exhausted(&self) -> Option<Exhausted> {
        if self.run.cost > PER_RUN.cost {
            Some(Exhausted::RunCost)
        } else if self.total.cost > PER_VALUE.cost {
            Some(Exhausted::ValueCost)
        } else if self.total.work > PER_VALUE.work {
            Some(Exhausted::ValueWork)
        } else {
            (self.run.work > PER_RUN.work).then_some(Exhausted::RunWork)
        }
    }

    /// Whether no further rule runs on this value.
    pub fn has_stopped(&self) -> bool {
        self.exhausted().is_some_and(|by| by != Exhausted::RunWork)
    }

    /// Spends from the budget. After one failure it keeps failing for the rest of the run, even if
    /// `||` discards the error.
    fn spend(&mut self, cost: u64, work: u64) -> Spent {
        // A rule is charged at most its own limit, so that later rules keep their share.
        let work = work.min(PER_RUN.work.saturating_sub(self.run.work) + 1);
        for amount in [&mut self.run, &mut self.total] {
            amount.cost = amount.cost.saturating_add(cost);
            amount.work += work;
        }
        match self.exhausted() {
            Some(by) => Err(ExecutionError::function_error("meter", by)),
            None => Ok(()),
        }
    }

    pub fn cost(&mut self, cost: u64) -> Spent {
        self.spend(cost, 0)
    }

    pub fn work(&mut self, count: usize) -> Spent {
        self.spend(0, count as u64)
    }

    /// Pays for copying or comparing the top level of `value`.
    pub fn touch(&mut self, value: &Value) -> Spent {
        self.work(match value {
            Value::String(text) => text.len() / BYTES_PER_WORK,
            Value::Bytes(bytes) => bytes.len() / BYTES_PER_WORK,
            Value::List(items) => items.len(),
            Value::Map(fields) => 2 * fields.map.len(),
            _ => 0,
        })
    }

    /// Like [`Self::touch`], for the whole value. It pays as it goes, because a list may hold
    /// another list many times.
    pub fn traverse(&mut self, value: &Value) -> Spent {
        self.touch(value)?;
        match value {
            Value::List(items) => items.iter().try_for_each(|item| self.traverse(item)),
            Value::Map(fields) => fields.map.iter().try_for_each(|(key, field)| {
                self.touch(&key.into())?;
                self.traverse(field)
            }),
            Value::Opaque(_) => present(value).map_or(Ok(()), |inner| self.traverse(inner)),
            _ => Ok(()),
        }
    }

    /// Pays Kubernetes' price for a call, before it is made.
    pub fn call(&mut self, function: &str, is_method: bool, operands: &[Value]) -> Spent {
        let sizes = [0, 1].map(|at| operands.get(at).map(operand).unwrap_or_default());
        // Counting characters reads them.
        let held = operands.iter().map(|value| present(value).unwrap_or(value));
        let mut texts = held.filter(|value| matches!(value, Value::String(_)));
        texts.try_for_each(|text| self.touch(text))?;
        self.cost(match (function, operands) {
            (name, [receiver, ..]) if visits_items(name) => visit_cost(receiver),
            ("lists.range", [Value::Int(count)]) => count.max(&0).unsigned_abs() + LIST_COST + 1,
            ("join", [list, ..]) => visit_cost(list).min(scan(sizes[0].size)),
            _ => price(function, is_method, sizes),
        })
    }

    /// Pays for a library function's copy of its operands, and for what it may make of them.
    pub fn library_work(&mut self, function: &str, operands: &[Value]) -> Spent {
        let before = self.run.work;
        operands.iter().try_for_each(|value| self.traverse(value))?;
        let copied = self.run.work - before;
        let [first, second, third] =
            [0, 1, 2].map(|at| operands.get(at).map_or(0, |value| operand(value).size));
        let text = |bytes: u64| bytes / BYTES_PER_WORK as u64;
        let work = match (function, operands) {
            ("distinct", _) => copied.saturating_mul(first),
            ("sets.contains" | "sets.equivalent" | "sets.intersects", _) => {
                copied.saturating_mul(first.min(second))
            }
            ("indexOf" | "lastIndexOf", [Value::String(_), ..]) => {
                text(first.saturating_mul(second))
            }
            ("join", _) => text(first.saturating_mul(second)),
            ("replace", _) => text((first / second.max(1) + 1).saturating_mul(third)),
            ("split", _) => first,
            ("find", _) => PATTERN_WORK,
            ("findAll", _) => PATTERN_WORK + first,
            ("format", [Value::String(format), ..]) => digits(format).saturating_mul(DIGIT_WORK),
            _ => 0,
        };
        self.spend(0, work)
    }
}

fn present(value: &Value) -> Option<&Value> {
    <&OptionalValue>::try_from(value).ok()?.value()
}

fn operand(value: &Value) -> Operand {
    let (kind, size) = match value {
        Value::String(text) => (Kind::Text, text.chars().count()),
        Value::Bytes(bytes) => (Kind::Text, bytes.len()),
        Value::List(items) => (Kind::List, items.len()),
        Value::Map(fields) => (Kind::Map, fields.map.len()),
        Value::Opaque(_) => return present(value).map(operand).unwrap_or_default(),
        _ => (Kind::Scalar, 1),
    };
    let size = size as u64;
    Operand { kind, size }
}

/// A list or a map inside the list is left out.
fn visit_cost(receiver: &Value) -> u64 {
    let of = |value: &Value| match value {
        Value::String(text) => text.len() as u64 / 10,
        Value::Bytes(_) | Value::List(_) | Value::Map(_) => 0,
        _ => 1,
    };
    match receiver {
        Value::List(items) => items.iter().map(of).sum(),
        other => of(other),
    }
}

/// How many decimals the clauses of a format ask for, as `%.3f` asks for three.
fn digits(format: &str) -> u64 {
    let precisions = format.split("%.").skip(1).filter_map(|clause| {
        let mut numbers = clause.split(|c: char| !c.is_ascii_digit());
        numbers.next()?.parse::<u64>().ok()
    });
    precisions.fold(0, u64::saturating_add)
}
