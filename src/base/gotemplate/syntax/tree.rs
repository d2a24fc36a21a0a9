//! The parsed form of a template. Text and names are spans of the source, so that parsing copies
//! little and every error has a position.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::base::gotemplate::functions::Function;

/// The name that Cluster API gives to the template itself, by which it can call itself.
pub const ROOT: &str = "tpl";

/// The template itself and all that it defines, by name.
pub type Definitions = BTreeMap<Box<str>, Vec<Node>>;

/// A range of bytes in the source.
#[derive(Clone, Copy, Debug)]
pub struct Span {
    pub start: usize,
    pub end: usize,
}

impl Span {
    pub fn of(self, source: &str) -> &str {
        &source[self.start..self.end]
    }
}

#[derive(Debug)]
pub enum Node {
    Text(Span),
    Action(Pipeline),
    Choice(Choice),
    Range(Branch, Vec<Node>),
    Template(Invocation),
    Break,
    Continue,
}

/// An `if` or a `with`. Its `else if` branches form a list, so a long chain is not deep.
#[derive(Debug)]
pub struct Choice {
    /// Whether a branch's value becomes the dot, as in `with`.
    pub sets_dot: bool,
    pub branches: Vec<Branch>,
    pub otherwise: Vec<Node>,
}

#[derive(Debug)]
pub struct Branch {
    pub pipeline: Pipeline,
    pub body: Vec<Node>,
}

/// A call of a named template.
#[derive(Debug)]
pub struct Invocation {
    pub offset: usize,
    pub name: Box<str>,
    pub argument: Option<Pipeline>,
}

#[derive(Debug)]
pub struct Pipeline {
    pub offset: usize,
    /// The variables that receive the value. Only `range` has two.
    pub variables: Vec<Span>,
    /// Whether they exist already (`=`) or are new (`:=`).
    pub assigns: bool,
    pub commands: Vec<Command>,
}

/// One stage of a pipeline.
#[derive(Debug)]
pub struct Command {
    pub head: Operand,
    pub arguments: Vec<Operand>,
}

/// A term and the fields that are read from it. `.a.b` is the dot and two fields.
#[derive(Debug)]
pub struct Operand {
    pub span: Span,
    pub term: Term,
    pub fields: Vec<Span>,
}

#[derive(Debug)]
pub enum Term {
    Dot,
    Variable(Span),
    Function(&'static Function),
    Group(Box<Pipeline>),
    Constant(Constant),
}

#[derive(Debug)]
pub enum Constant {
    Nil,
    Bool(bool),
    Int(i64),
    Float(f64),
    String(Arc<str>),
}
