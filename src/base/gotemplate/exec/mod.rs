//! Walks a template's text and control structures.

mod expression;

use super::error::{Fault, Result, excerpt};
use super::limits::{Buffer, Limit};
use super::syntax::{Branch, Choice, Invocation, Node, Pipeline, ROOT};
use super::value::{Heap, Value};
use super::{Template, format};

/// What a missing key prints.
pub(crate) const NO_VALUE: &str = "<no value>";
const MOST_MISPRINTS: usize = 8;

/// A value that an action printed in Go's own notation.
pub(crate) struct Misprint {
    pub(crate) of: Printed,
    pub(crate) text: String,
}

#[derive(Clone, Copy)]
pub(crate) enum Printed {
    Nothing,
    /// A float that was printed with an exponent.
    Float,
    List,
    Map,
    /// The complaint that `printf` prints for a value that does not fit its verb.
    Mismatch,
}

pub(super) fn render(
    template: &Template,
    data: &serde_json::Value,
) -> Result<(String, Vec<Misprint>)> {
    let heap = Heap::default();
    let dot = heap.import(data, template.dialect, 0)?;
    let mut renderer = Renderer {
        template,
        heap: &heap,
        out: Buffer::with_capacity(template.source.len() + 64),
        variables: Vec::new(),
        depth: 0,
        misprints: Vec::new(),
    };
    renderer.definition(ROOT, if dot.is_nil() { &Value::Missing } else { &dot })?;
    Ok((renderer.out.into_string(), renderer.misprints))
}

struct Renderer<'a> {
    template: &'a Template,
    heap: &'a Heap,
    out: Buffer,
    /// The variables of the definition that is running, innermost last.
    variables: Vec<(&'a str, Value)>,
    depth: usize,
    /// The misprints, each with its position in `out`.
    misprints: Vec<Misprint>,
}

/// How a body ended.
#[derive(PartialEq, Eq)]
enum Flow {
    Done,
    Break,
    Continue,
}

impl<'a> Renderer<'a> {
    fn nested<T>(&mut self, run: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.depth = Limit::Nesting.check(self.depth + 1)?;
        let result = run(self);
        self.depth -= 1;
        result
    }

    fn definition(&mut self, name: &str, dot: &Value) -> Result<()> {
        self.heap.budget.scan(name.len())?;
        let body = self.template.definitions.get(name).ok_or_else(|| {
            Fault::invalid(format!("the template {} is not defined", excerpt(name)))
        })?;
        let outer = std::mem::replace(&mut self.variables, vec![("$", dot.clone())]);
        self.body(body, dot)?;
        self.variables = outer;
        Ok(())
    }

    fn body(&mut self, nodes: &'a [Node], dot: &Value) -> Result<Flow> {
        for node in nodes {
            let flow = self.node(node, dot)?;
            if flow != Flow::Done {
                return Ok(flow);
            }
        }
        Ok(Flow::Done)
    }

    fn node(&mut self, node: &'a Node, dot: &Value) -> Result<Flow> {
        let (offset, result) = match node {
            Node::Text(span) => (span.start, self.out.push(span.of(&self.template.source))),
            Node::Action(pipeline) => (pipeline.offset, self.action(pipeline, dot)),
            Node::Template(invocation) => (invocation.offset, self.invoke(invocation, dot)),
            Node::Choice(choice) => return self.scoped(|this| this.choose(choice, dot)),
            Node::Range(branch, otherwise) => {
                let flow = self.scoped(|this| this.range(branch, otherwise, dot));
                return flow.map_err(|fault| fault.at(branch.pipeline.offset));
            }
            Node::Break => return Ok(Flow::Break),
            Node::Continue => return Ok(Flow::Continue),
        };
        result
            .map(|()| Flow::Done)
            .map_err(|fault| fault.at(offset))
    }

    /// Runs a block, and forgets the variables that it declared.
    fn scoped(&mut self, run: impl FnOnce(&mut Self) -> Result<Flow>) -> Result<Flow> {
        let mark = self.variables.len();
        let flow = run(self);
        self.variables.truncate(mark);
        flow
    }

    fn action(&mut self, pipeline: &'a Pipeline, dot: &Value) -> Result<()> {
        let value = self.pipeline(pipeline, dot)?;
        match &value {
            _ if !pipeline.variables.is_empty() => return Ok(()),
            Value::Missing => self.out.push(NO_VALUE)?,
            value => format::write(&mut self.out, value, self.heap)?,
        }
        self.note(&value);
        Ok(())
    }

    /// Records a value that is being printed, if that will be in Go's notation.
    fn note(&mut self, value: &Value) {
        let of = match value {
            _ if self.misprints.len() >= MOST_MISPRINTS => return,
            Value::Missing => Printed::Nothing,
            Value::Float(number) if number.abs() >= 1e6 => Printed::Float,
            Value::List(_) if value.is_true() => Printed::List,
            Value::Map(_) => Printed::Map,
            _ => return,
        };
        let text = match of {
            Printed::Nothing => NO_VALUE.to_owned(),
            _ => format::display(value, self.heap).unwrap_or_default(),
        };
        if !text.is_empty() && (!matches!(of, Printed::Float) || text.contains("e+")) {
            self.misprints.push(Misprint { of, text });
        }
    }

    fn invoke(&mut self, invocation: &'a Invocation, dot: &Value) -> Result<()> {
        let dot = match &invocation.argument {
            Some(pipeline) => self.pipeline(pipeline, dot)?,
            None => Value::Missing,
        };
        self.nested(|this| this.definition(&invocation.name, &dot))
    }

    fn choose(&mut self, choice: &'a Choice, dot: &Value) -> Result<Flow> {
        for Branch { pipeline, body } in &choice.branches {
            let value = self.pipeline(pipeline, dot)?;
            if value.is_true() {
                let dot = if choice.sets_dot { &value } else { dot };
                return self.nested(|this| this.body(body, dot));
            }
        }
        self.nested(|this| this.body(&choice.otherwise, dot))
    }

    fn range(&mut self, branch: &'a Branch, otherwise: &'a [Node], dot: &Value) -> Result<Flow> {
        let subject = self.pipeline(&branch.pipeline, dot)?;
        let mut ran = false;
        for (key, item) in iterate(subject, branch.pipeline.variables.len(), self.heap)? {
            ran = true;
            self.heap.budget.step(1)?;
            self.bind(&branch.pipeline, key, &item)?;
            if self.scoped(|this| this.nested(|this| this.body(&branch.body, &item)))?
                == Flow::Break
            {
                break;
            }
        }
        if ran {
            return Ok(Flow::Done);
        }
        // In Go a `break` in the `else` ends this loop, but a `continue` goes on to the outer one.
        let flow = self.nested(|this| this.body(otherwise, dot))?;
        Ok(if flow == Flow::Break {
            Flow::Done
        } else {
            flow
        })
    }

    /// Gives a loop's variables their values for one iteration.
    fn bind(&mut self, pipeline: &'a Pipeline, key: Value, item: &Value) -> Result<()> {
        let values = [key, item.clone()]
            .into_iter()
            .skip(2 - pipeline.variables.len());
        for (index, (name, value)) in pipeline.variables.iter().zip(values).enumerate() {
            if pipeline.assigns {
                *self.variable(*name)? = value;
            } else {
                let slot = self.variables.len() - pipeline.variables.len() + index;
                self.variables[slot].1 = value;
            }
        }
        Ok(())
    }
}

/// The keys and items that `range` visits.
fn iterate(
    subject: Value,
    variables: usize,
    heap: &Heap,
) -> Result<Box<dyn Iterator<Item = (Value, Value)>>> {
    let unkeyed = |item| (Value::Missing, item);
    Ok(match subject {
        Value::Missing => Box::new(std::iter::empty()),
        Value::List(list) => {
            Box::new((0..usize::MAX).map_while(move |index| {
                Some((Value::count(index), list.items().get(index)?.clone()))
            }))
        }
        Value::Map(map) => Box::new(
            map.snapshot(heap)?
                .into_iter()
                .map(|(key, item)| (Value::String(key), item)),
        ),
        _ if subject.integer().is_some() && variables > 1 => {
            return Err(Fault::invalid(
                "a range over an integer has one variable, not two",
            ));
        }
        Value::Int(count) => Box::new((0..count).map(Value::Int).map(unkeyed)),
        Value::Int64(count) => Box::new((0..count).map(Value::Int64).map(unkeyed)),
        Value::Uint8(count) => Box::new((0..count).map(Value::Uint8).map(unkeyed)),
        Value::Uint64(count) => Box::new((0..count).map(Value::Uint64).map(unkeyed)),
        _ => {
            let found = subject.describe();
            return Err(Fault::invalid(format!(
                "`range` needs a list, a dict or an int, found {found}"
            )));
        }
    })
}
