//! Evaluates pipelines: variables, fields and calls.

use super::{MOST_MISPRINTS, Misprint, Printed, Renderer};
use crate::base::gotemplate::Dialect;
use crate::base::gotemplate::error::{Fault, Result, excerpt};
use crate::base::gotemplate::functions::{self, Body, Call, Function};
use crate::base::gotemplate::syntax::{Constant, Operand, Pipeline, Span, Term};
use crate::base::gotemplate::value::Value;

/// The functions that print their arguments as an action does.
const PRINTERS: [&str; 7] = [
    "cat", "print", "printf", "println", "quote", "squote", "toString",
];

/// The arguments that a command passes to its first word.
#[derive(Default)]
struct Arguments<'a> {
    written: &'a [Operand],
    /// The value of the previous command, which comes last.
    piped: Option<Value>,
}

impl Arguments<'_> {
    fn len(&self) -> usize {
        self.written.len() + usize::from(self.piped.is_some())
    }
}

impl<'a> Renderer<'a> {
    pub(super) fn pipeline(&mut self, pipeline: &'a Pipeline, dot: &Value) -> Result<Value> {
        let mut piped = None;
        for command in &pipeline.commands {
            if matches!(command.head.term, Term::Constant(Constant::Nil)) {
                return Err(
                    Fault::invalid("`nil` can only be an argument").at(command.head.span.start)
                );
            }
            let arguments = Arguments {
                written: &command.arguments,
                piped,
            };
            let value = self.operand(&command.head, arguments, dot)?;
            piped = Some(if value.is_nil() {
                Value::Missing
            } else {
                value
            });
        }
        let value = piped.unwrap_or(Value::Missing);
        for &name in &pipeline.variables {
            if pipeline.assigns {
                *self.variable(name)? = value.clone();
            } else {
                self.variables.push((self.text(name), value.clone()));
            }
        }
        Ok(value)
    }

    pub(super) fn variable(&mut self, span: Span) -> Result<&mut Value> {
        let name = self.text(span);
        let Some(index) = self
            .variables
            .iter()
            .rposition(|(declared, _)| *declared == name)
        else {
            let message = format!(
                "{} is not declared here; `:=` declares a variable",
                excerpt(name)
            );
            return Err(Fault::invalid(message).at(span.start));
        };
        self.heap
            .budget
            .scan((self.variables.len() - index).saturating_mul(name.len()))?;
        Ok(&mut self.variables[index].1)
    }

    fn text(&self, span: Span) -> &'a str {
        span.of(&self.template.source)
    }

    /// The arguments go to the operand's last field, or to its term if it has no field.
    fn operand(
        &mut self,
        operand: &'a Operand,
        arguments: Arguments<'a>,
        dot: &Value,
    ) -> Result<Value> {
        let at_operand = |fault: Fault| fault.at(operand.span.start);
        let Some((last, path)) = operand.fields.split_last() else {
            return self.term(operand, arguments, dot).map_err(at_operand);
        };
        let mut value = self
            .term(operand, Arguments::default(), dot)
            .map_err(at_operand)?;
        for name in path {
            value = self
                .field(value, *name, Arguments::default(), dot)
                .map_err(|f| f.at(name.start - 1))?;
        }
        self.field(value, *last, arguments, dot)
            .map_err(|fault| fault.at(last.start - 1))
    }

    fn term(
        &mut self,
        operand: &'a Operand,
        arguments: Arguments<'a>,
        dot: &Value,
    ) -> Result<Value> {
        self.heap.budget.step(1)?;
        match &operand.term {
            Term::Function(function) => self.call(function, None, arguments, dot),
            _ if arguments.len() > 0 => Err(not_a_function(self.text(operand.span))),
            Term::Dot => Ok(dot.clone()),
            Term::Variable(name) => self.variable(*name).cloned(),
            Term::Group(pipeline) => self.nested(|this| this.pipeline(pipeline, dot)),
            Term::Constant(constant) => Ok(match constant {
                Constant::Nil => Value::Missing,
                Constant::Bool(value) => Value::Bool(*value),
                Constant::Int(number) => Value::Int(*number),
                Constant::Float(number) => Value::Float(*number),
                Constant::String(text) => Value::String(text.clone()),
            }),
        }
    }

    fn field(
        &mut self,
        receiver: Value,
        span: Span,
        arguments: Arguments<'a>,
        dot: &Value,
    ) -> Result<Value> {
        let name = self.text(span);
        let is_lenient = self.template.dialect == Dialect::Sprig;
        self.heap.budget.scan(name.len())?;
        match &receiver {
            Value::Missing if is_lenient => Ok(Value::Missing),
            Value::Map(_) if arguments.len() > 0 => Err(not_a_function(name)),
            Value::Map(map) => match map.get(name) {
                Some(value) => Ok(value),
                None if is_lenient => Ok(Value::Missing),
                None => Err(no_such_key(name, map.entries().keys().map(AsRef::as_ref))),
            },
            Value::Version(version) => {
                let method = functions::method(version, name)?;
                self.call(method, Some(receiver), arguments, dot)
            }
            _ => Err(no_fields(name, &receiver)),
        }
    }

    fn call(
        &mut self,
        function: &'static Function,
        receiver: Option<Value>,
        arguments: Arguments<'a>,
        dot: &Value,
    ) -> Result<Value> {
        function.check_arity(arguments.len())?;
        let mut values = Vec::with_capacity(arguments.len());
        for operand in arguments.written {
            let value = self.operand(operand, Arguments::default(), dot)?;
            if matches!(function.body, Body::FirstThatIs(wanted) if value.is_true() == wanted) {
                return Ok(value);
            }
            values.push(value);
        }
        values.extend(arguments.piped);
        let result = function.apply(&Call {
            heap: self.heap,
            receiver,
            values: &values,
            written: arguments.written,
        })?;
        if PRINTERS.contains(&function.name) {
            if matches!(&result, Value::String(text) if function.name == "printf" && text.contains("%!"))
            {
                self.misprints.truncate(MOST_MISPRINTS);
                let (of, text) = (Printed::Mismatch, "%!".to_owned());
                self.misprints.push(Misprint { of, text });
            }
            let given = values
                .iter()
                .filter(|value| !matches!(value, Value::Missing));
            given.for_each(|value| self.note(value));
        }
        Ok(result)
    }
}

fn not_a_function(name: &str) -> Fault {
    Fault::invalid(format!(
        "{} is not a function, so it takes no arguments",
        excerpt(name)
    ))
}

fn no_fields(name: &str, receiver: &Value) -> Fault {
    Fault::invalid(format!(
        "cannot read the field {} of {}",
        excerpt(name),
        receiver.describe()
    ))
}

fn no_such_key<'a>(name: &str, keys: impl ExactSizeIterator<Item = &'a str>) -> Fault {
    const SHOWN: usize = 8;
    let more = if keys.len() > SHOWN { " and more" } else { "" };
    let keys: Vec<_> = keys.take(SHOWN).map(excerpt).collect();
    let known = if keys.is_empty() {
        "none".into()
    } else {
        keys.join(", ")
    };
    Fault::invalid(format!(
        "there is no key {}; the keys here are {known}{more}",
        excerpt(name)
    ))
}
