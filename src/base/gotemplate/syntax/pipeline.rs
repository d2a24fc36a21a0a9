//! Parses the inside of an action: declarations, commands, operands and constants.

use super::lexer::{Kind, Token};
use super::parser::Parser;
use super::{Command, Constant, Operand, Pipeline, Span, Term};
use crate::base::gotemplate::error::{Fault, Result, excerpt};
use crate::base::gotemplate::{functions, strconv};

impl Parser<'_> {
    /// Parses a pipeline and the `closer` that ends it.
    pub fn pipeline(&mut self, closer: Kind, most_variables: usize) -> Result<Pipeline> {
        let offset = self.peek(0).span.start;
        let (variables, assigns) = self.declarations(most_variables)?;
        let mut commands = vec![self.command()?];
        // Go lets a pipeline end in a `|`.
        while self.eat(Kind::Pipe) && self.peek(0).kind != closer {
            let command = self.command()?;
            let Operand { term, fields, span } = &command.head;
            if fields.is_empty() && matches!(term, Term::Dot | Term::Constant(_)) {
                return Err(Fault::invalid("expected a function after `|`").at(span.start));
            }
            commands.push(command);
        }
        if !self.eat(closer) {
            let wanted = if closer == Kind::Close { "`}}`" } else { "`)`" };
            return Err(self.expected(wanted, self.peek(0)));
        }
        Ok(Pipeline {
            offset,
            variables,
            assigns,
            commands,
        })
    }

    fn declarations(&mut self, most: usize) -> Result<(Vec<Span>, bool)> {
        let mut variables = Vec::new();
        while self.peek(0).kind == Kind::Variable
            && matches!(
                self.peek(1).kind,
                Kind::Assign | Kind::Declare | Kind::Comma
            )
        {
            let (variable, operator) = (self.advance(), self.advance());
            self.scope.declare(self.text(variable));
            variables.push(variable.span);
            if operator.kind != Kind::Comma {
                return Ok((variables, operator.kind == Kind::Assign));
            }
            if variables.len() == most {
                return Err(self.expected("`:=` or `=`", operator));
            }
            if self.peek(0).kind != Kind::Variable {
                return Err(self.expected("a variable", self.peek(0)));
            }
        }
        Ok((variables, false))
    }

    fn command(&mut self) -> Result<Command> {
        let head = self.operand()?;
        let mut arguments = Vec::new();
        loop {
            let next = self.peek(0);
            match next.kind {
                Kind::Pipe | Kind::Close | Kind::RightParen => {
                    return Ok(Command { head, arguments });
                }
                _ if next.spaced => arguments.push(self.operand()?),
                _ => return Err(self.expected("a space", next)),
            }
        }
    }

    fn operand(&mut self) -> Result<Operand> {
        let first = self.advance();
        let term = self
            .term(first)
            .map_err(|fault| fault.at(first.span.start))?;
        let without_dot = |span: Span| Span {
            start: span.start + 1,
            ..span
        };
        let mut fields = Vec::new();
        if first.kind == Kind::Field {
            fields.push(without_dot(first.span));
        }
        if first.kind != Kind::Dot && !matches!(term, Term::Constant(_)) {
            while self.peek(0).kind == Kind::Field && !self.peek(0).spaced {
                fields.push(without_dot(self.advance().span));
            }
        }
        let end = fields.last().map_or(first.span.end, |field| field.end);
        Ok(Operand {
            span: Span { end, ..first.span },
            term,
            fields,
        })
    }

    fn term(&mut self, token: Token) -> Result<Term> {
        if token.kind == Kind::LeftParen {
            let group = self.nested(|parser| parser.pipeline(Kind::RightParen, 1))?;
            return Ok(Term::Group(Box::new(group)));
        }
        self.simple_term(token)
    }

    fn simple_term(&self, token: Token) -> Result<Term> {
        let text = self.text(token);
        Ok(match (token.kind, text) {
            (Kind::Dot | Kind::Field, _) => Term::Dot,
            (Kind::Variable, _) if self.scope.knows(text) => Term::Variable(token.span),
            (Kind::Variable, _) => {
                return Err(Fault::invalid(format!(
                    "{} is not declared here",
                    excerpt(text)
                )));
            }
            (Kind::Word, "nil") => Term::Constant(Constant::Nil),
            (Kind::Word, "true" | "false") => Term::Constant(Constant::Bool(text == "true")),
            (
                Kind::Word,
                "define" | "block" | "template" | "if" | "with" | "range" | "else" | "end"
                | "break" | "continue",
            ) => {
                return Err(Fault::invalid(format!("`{text}` is not allowed here")));
            }
            (Kind::Word, _) => Term::Function(functions::find(text, self.dialect)?),
            (Kind::Number, _) => Term::Constant(number(text)?),
            (Kind::Char, _) => {
                let c = strconv::unescape_char(&text[1..text.len() - 1])?;
                Term::Constant(Constant::Int(u32::from(c).into()))
            }
            (Kind::String | Kind::RawString, _) => {
                Term::Constant(Constant::String(self.string(token)?.into()))
            }
            _ => return Err(self.expected("a value", token)),
        })
    }

    /// The value of a token in double quotes or backquotes.
    pub fn string(&self, token: Token) -> Result<String> {
        let text = self.text(token);
        let body = &text[1..text.len() - 1];
        if token.kind == Kind::RawString {
            return Ok(body.replace('\r', ""));
        }
        strconv::unescape_string(body).map_err(|fault| fault.at(token.span.start))
    }
}

fn number(text: &str) -> Result<Constant> {
    let looks_like_float = text.contains(['.', 'e', 'E', 'p', 'P']);
    match strconv::parse_int(text) {
        // Go takes the `e` of `-0x1e` for an exponent, and makes the number a float.
        Some(_) if looks_like_float && text.starts_with(['+', '-']) => Err(Fault::unsupported(
            "a sign on a hexadecimal number that has the digit e",
        )),
        Some(number) => Ok(Constant::Int(number)),
        None if text.ends_with('i') => Err(Fault::unsupported("complex numbers")),
        None => match strconv::parse_float(text)? {
            Some(number) if looks_like_float => Ok(Constant::Float(number)),
            _ if text.starts_with("0x") || text.bytes().all(|byte| byte.is_ascii_digit()) => Err(
                Fault::unsupported(format!("{}, which is not a 64-bit int", excerpt(text))),
            ),
            _ => Err(Fault::invalid(format!("{} is not a number", excerpt(text)))),
        },
    }
}
