//! Parses text, control structures and definitions.

use std::collections::BTreeSet;

use super::lexer::{self, Kind, Token};
use super::{Branch, Choice, Definitions, Invocation, Node, ROOT, Span};
use crate::base::gotemplate::Dialect;
use crate::base::gotemplate::error::{Fault, Result, excerpt};
use crate::base::gotemplate::limits::Limit;

pub(in crate::base::gotemplate) fn parse(source: &str, dialect: Dialect) -> Result<Definitions> {
    Limit::Source.check(source.len())?;
    let mut parser = Parser {
        source,
        dialect,
        tokens: lexer::tokenize(source)?,
        position: 0,
        depth: 0,
        scope: Scope::default(),
        definitions: Definitions::new(),
        filled: BTreeSet::new(),
    };
    let (body, stop) = parser.body()?;
    if stop.kind != Kind::End {
        let message = format!("this `{}` has no block to belong to", parser.text(stop));
        return Err(Fault::invalid(message).at(stop.span.start));
    }
    parser.define(ROOT.into(), body)?;
    Ok(parser.definitions)
}

pub struct Parser<'a> {
    pub source: &'a str,
    pub(super) dialect: Dialect,
    pub scope: Scope<'a>,
    tokens: Vec<Token>,
    position: usize,
    depth: usize,
    definitions: Definitions,
    /// The names of the definitions that are not blank.
    filled: BTreeSet<Box<str>>,
}

/// The scope at one point of a definition. A nested definition inherits none of it.
#[derive(Default)]
pub struct Scope<'a> {
    variables: BTreeSet<&'a str>,
    /// The same names in order of declaration, so that a block's end can forget its own.
    declared: Vec<&'a str>,
    loops: usize,
}

impl<'a> Scope<'a> {
    pub fn declare(&mut self, name: &'a str) {
        if self.variables.insert(name) {
            self.declared.push(name);
        }
    }

    pub fn knows(&self, name: &str) -> bool {
        name == "$" || self.variables.contains(name)
    }

    fn forget_from(&mut self, mark: usize) {
        for name in self.declared.drain(mark..) {
            self.variables.remove(name);
        }
    }
}

impl<'a> Parser<'a> {
    pub fn peek(&self, ahead: usize) -> Token {
        let span = Span {
            start: self.source.len(),
            end: self.source.len(),
        };
        let end = Token {
            kind: Kind::End,
            span,
            spaced: false,
        };
        self.tokens
            .get(self.position + ahead)
            .copied()
            .unwrap_or(end)
    }

    pub fn advance(&mut self) -> Token {
        let token = self.peek(0);
        self.position += 1;
        token
    }

    pub fn eat(&mut self, kind: Kind) -> bool {
        let found = self.peek(0).kind == kind;
        self.position += usize::from(found);
        found
    }

    pub fn text(&self, token: Token) -> &'a str {
        token.span.of(self.source)
    }

    pub fn expected(&self, wanted: &str, found: Token) -> Fault {
        let text = excerpt(self.text(found).trim());
        Fault::invalid(format!("expected {wanted}, found {text}")).at(found.span.start)
    }

    /// Runs `parse` one level deeper.
    pub fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.depth = Limit::Nesting
            .check(self.depth + 1)
            .map_err(|f| f.at(self.peek(0).span.start))?;
        let parsed = parse(self);
        self.depth -= 1;
        parsed
    }

    fn close(&mut self) -> Result<()> {
        if self.eat(Kind::Close) {
            Ok(())
        } else {
            Err(self.expected("`}}`", self.peek(0)))
        }
    }

    /// The next token's text if it is a word, which may be a keyword.
    fn word(&self) -> &'a str {
        let token = self.peek(0);
        if token.kind == Kind::Word {
            self.text(token)
        } else {
            ""
        }
    }

    /// Parses up to an `else`, an `end` or the end of the source, and returns that token too.
    fn body(&mut self) -> Result<(Vec<Node>, Token)> {
        let mut nodes = Vec::new();
        loop {
            let token = self.advance();
            match (token.kind, self.word()) {
                (Kind::End, _) => return Ok((nodes, token)),
                (Kind::Text, _) => nodes.push(Node::Text(token.span)),
                (_, "else" | "end") => return Ok((nodes, self.advance())),
                (_, "define") if self.depth == 0 => {
                    let keyword = self.advance();
                    let name = self.template_name()?;
                    self.close()?;
                    self.definition(keyword, name)?;
                }
                _ => nodes.push(self.action()?),
            }
        }
    }

    fn action(&mut self) -> Result<Node> {
        match self.word() {
            "if" | "with" => self.choice(),
            "range" => self.range(),
            "template" | "block" => self.invocation(),
            "break" => self.jump(Node::Break),
            "continue" => self.jump(Node::Continue),
            _ => self.pipeline(Kind::Close, 1).map(Node::Action),
        }
    }

    fn choice(&mut self) -> Result<Node> {
        let keyword = self.advance();
        let mark = self.scope.declared.len();
        let mut branches = Vec::new();
        let otherwise = loop {
            let pipeline = self.pipeline(Kind::Close, 1)?;
            let (body, stop) = self.nested(Self::body)?;
            branches.push(Branch { pipeline, body });
            if self.text(stop) != "else" || self.word() != self.text(keyword) {
                break self.otherwise(keyword, stop)?;
            }
            self.advance();
        };
        self.scope.forget_from(mark);
        Ok(Node::Choice(Choice {
            sets_dot: self.text(keyword) == "with",
            branches,
            otherwise,
        }))
    }

    fn range(&mut self) -> Result<Node> {
        let keyword = self.advance();
        let mark = self.scope.declared.len();
        let pipeline = self.pipeline(Kind::Close, 2)?;
        self.scope.loops += 1;
        let (body, stop) = self.nested(Self::body)?;
        self.scope.loops -= 1;
        let otherwise = self.otherwise(keyword, stop)?;
        self.scope.forget_from(mark);
        Ok(Node::Range(Branch { pipeline, body }, otherwise))
    }

    /// Parses what remains of a block whose body ended at `stop`: an optional `else`, and `end`.
    fn otherwise(&mut self, keyword: Token, mut stop: Token) -> Result<Vec<Node>> {
        let mut nodes = Vec::new();
        if self.text(stop) == "else" {
            self.close()?;
            (nodes, stop) = self.nested(Self::body)?;
        }
        self.end(keyword, stop)?;
        Ok(nodes)
    }

    fn end(&mut self, keyword: Token, stop: Token) -> Result<()> {
        match self.text(stop) {
            "end" => self.close(),
            "else" => Err(self.expected("`end`", stop)),
            _ => {
                let message = format!("this `{}` has no `end`", self.text(keyword));
                Err(Fault::invalid(message).at(keyword.span.start))
            }
        }
    }

    fn jump(&mut self, node: Node) -> Result<Node> {
        let keyword = self.advance();
        if self.scope.loops == 0 {
            let message = format!("this `{}` is outside any `range`", self.text(keyword));
            return Err(Fault::invalid(message).at(keyword.span.start));
        }
        self.close()?;
        Ok(node)
    }

    fn invocation(&mut self) -> Result<Node> {
        let keyword = self.advance();
        let is_block = self.text(keyword) == "block";
        let name = self.template_name()?;
        let argument = if !is_block && self.eat(Kind::Close) {
            None
        } else {
            Some(self.pipeline(Kind::Close, 1)?)
        };
        if is_block {
            self.definition(keyword, name.clone())?;
        }
        Ok(Node::Template(Invocation {
            offset: keyword.span.start,
            name,
            argument,
        }))
    }

    fn template_name(&mut self) -> Result<Box<str>> {
        let token = self.advance();
        match token.kind {
            Kind::String | Kind::RawString => Ok(self.string(token)?.into()),
            _ => Err(self.expected("a template's name in quotes", token)),
        }
    }

    fn definition(&mut self, keyword: Token, name: Box<str>) -> Result<()> {
        let outer = std::mem::take(&mut self.scope);
        let (body, stop) = self.nested(Self::body)?;
        self.scope = outer;
        self.end(keyword, stop)?;
        self.define(name, body)
            .map_err(|fault| fault.at(keyword.span.start))
    }

    /// A blank definition is replaced by any other definition with the same name.
    fn define(&mut self, name: Box<str>, body: Vec<Node>) -> Result<()> {
        let is_blank = body
            .iter()
            .all(|node| matches!(node, Node::Text(span) if span.of(self.source).trim().is_empty()));
        if !self.filled.contains(&name) {
            if !is_blank {
                self.filled.insert(name.clone());
            }
            self.definitions.insert(name, body);
        } else if !is_blank {
            return Err(Fault::invalid(format!(
                "the template {} is defined twice",
                excerpt(&name)
            )));
        }
        Ok(())
    }
}
