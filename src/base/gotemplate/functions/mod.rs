//! The functions that a template can call.

mod builtin;
mod call;
mod compare;
mod escape;
mod refused;
pub mod sprig;

pub use call::Call;
#[cfg(test)]
pub use sprig::METHODS;
pub use sprig::method;

use super::Dialect;
use super::error::{Fault, Result, excerpt};
use super::value::Value;

#[derive(Debug)]
pub struct Function {
    pub name: &'static str,
    /// The number of arguments, or the least number if the function is variadic.
    arity: usize,
    is_variadic: bool,
    pub body: Body,
}

type Run = fn(&Call) -> Result<Value>;

#[derive(Debug)]
pub enum Body {
    Run(Run),
    /// `and` and `or`: evaluation stops at the first argument with this truth value, or at the
    /// last.
    FirstThatIs(bool),
    /// Fails when it is called, for this reason. A branch that is not taken may name it.
    Refused(&'static str),
}

const fn fixed(name: &'static str, arity: usize, run: Run) -> Function {
    Function {
        name,
        arity,
        is_variadic: false,
        body: Body::Run(run),
    }
}

const fn variadic(name: &'static str, least: usize, run: Run) -> Function {
    Function {
        name,
        arity: least,
        is_variadic: true,
        body: Body::Run(run),
    }
}

impl Function {
    pub fn check_arity(&self, given: usize) -> Result<()> {
        if given == self.arity || self.is_variadic && given > self.arity {
            return Ok(());
        }
        let bound = if self.is_variadic { "at least " } else { "" };
        let plural = if self.arity == 1 { "" } else { "s" };
        let message = format!(
            "takes {bound}{} argument{plural}, but got {given}",
            self.arity
        );
        Err(Fault::invalid(message).in_function(self.name))
    }

    /// Calls the function with arguments that have passed [`Self::check_arity`].
    pub fn apply(&self, call: &Call) -> Result<Value> {
        call.heap.budget.scan(
            call.values
                .iter()
                .chain(&call.receiver)
                .map(Value::text_len)
                .sum(),
        )?;
        match self.body {
            Body::Run(run) => run(call).map_err(|fault| fault.in_function(self.name)),
            Body::FirstThatIs(_) => Ok(call.values.last().cloned().unwrap_or(Value::Missing)),
            Body::Refused(reason) => Err(Fault::unsupported(format!("`{}`: {reason}", self.name))),
        }
    }
}

const FOR_HELM_VALUES: &[&[Function]] = &[&[fixed("trimPrefix", 2, |c| {
    c.heap
        .string(c.str(0)?.strip_prefix(c.str(1)?).unwrap_or(c.str(0)?))
})]];

/// Every function of a dialect. Sprig's come first, because its `slice` hides the built-in one.
pub(super) fn all(dialect: Dialect) -> impl Iterator<Item = &'static Function> {
    let (sprig, refused) = match dialect {
        Dialect::Plain => (&[][..], &[][..]),
        Dialect::HelmValues => (FOR_HELM_VALUES, &[][..]),
        Dialect::Sprig => (sprig::TABLES, refused::FUNCTIONS),
    };
    let builtins = [builtin::FUNCTIONS, compare::FUNCTIONS, escape::FUNCTIONS];
    sprig
        .iter()
        .copied()
        .chain(builtins)
        .flatten()
        .chain(refused)
}

pub(super) fn find(name: &str, dialect: Dialect) -> Result<&'static Function> {
    all(dialect)
        .find(|function| function.name == name)
        .ok_or_else(|| {
            let help = help(name, dialect)
                .map(|help| format!("; {help}"))
                .unwrap_or_default();
            Fault::invalid(format!(
                "the function {} is not defined{help}",
                excerpt(name)
            ))
        })
}

fn help(name: &str, dialect: Dialect) -> Option<String> {
    if dialect != Dialect::Sprig && all(Dialect::Sprig).any(|function| function.name == name) {
        return Some("this template has Go's built-in functions only, and none of sprig's".into());
    }
    if let Some(reason) = refused::why_undefined(name).filter(|_| dialect == Dialect::Sprig) {
        return Some(reason.into());
    }
    all(dialect)
        .filter(|function| function.name.len().abs_diff(name.len()) <= 2)
        .map(|function| (strsim::osa_distance(function.name, name), function.name))
        .min()
        .filter(|(distance, _)| *distance <= (name.len() / 3).min(2))
        .map(|(_, closest)| format!("did you mean `{closest}`?"))
}
