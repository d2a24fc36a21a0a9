//! Splits source into tokens. Comments and trim markers are handled here, and do not reach the
//! parser.

use super::Span;
use crate::base::gotemplate::error::{Fault, Result, excerpt};
use crate::base::gotemplate::unicode;

const SPACE: [char; 4] = [' ', '\t', '\r', '\n'];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Text,
    Open,
    Close,
    LeftParen,
    RightParen,
    Pipe,
    Comma,
    Assign,
    Declare,
    Dot,
    Field,
    Variable,
    /// A keyword, a function's name, `true`, `false` or `nil`.
    Word,
    Number,
    Char,
    String,
    RawString,
    End,
}

#[derive(Clone, Copy, Debug)]
pub struct Token {
    pub kind: Kind,
    pub span: Span,
    /// Whether white space comes before it, which tells `.a .b` from `.a.b`.
    pub spaced: bool,
}

pub fn tokenize(source: &str) -> Result<Vec<Token>> {
    let mut lexer = Lexer {
        source,
        offset: 0,
        tokens: Vec::with_capacity(16),
    };
    while let Some(length) = find_open(lexer.rest()) {
        let open = lexer.offset + length;
        let trims = matches!(
            source.as_bytes()[open + 2..],
            [b'-', b' ' | b'\t' | b'\r' | b'\n', ..]
        );
        let text = &lexer.rest()[..length];
        lexer.text(if trims {
            text.trim_end_matches(SPACE)
        } else {
            text
        });
        lexer.offset = open;
        lexer
            .action(if trims { 4 } else { 2 })
            .map_err(|fault| fault.at(open))?;
    }
    lexer.text(lexer.rest());
    Ok(lexer.tokens)
}

/// A search for one character is several times faster than a search for two.
fn find_open(text: &str) -> Option<usize> {
    text.match_indices('{')
        .map(|(at, _)| at)
        .find(|at| text[at + 1..].starts_with('{'))
}

struct Lexer<'a> {
    source: &'a str,
    offset: usize,
    tokens: Vec<Token>,
}

impl<'a> Lexer<'a> {
    fn rest(&self) -> &'a str {
        &self.source[self.offset..]
    }

    fn emit(&mut self, kind: Kind, length: usize, spaced: bool) {
        let span = Span {
            start: self.offset,
            end: self.offset + length,
        };
        self.tokens.push(Token { kind, span, spaced });
        self.offset = span.end;
    }

    fn text(&mut self, text: &str) {
        if !text.is_empty() {
            self.emit(Kind::Text, text.len(), false);
        }
    }

    fn action(&mut self, opener: usize) -> Result<()> {
        if let Some(comment) = self.rest()[opener..].strip_prefix("/*") {
            let (_, after) = comment
                .split_once("*/")
                .ok_or_else(|| Fault::invalid("this comment has no closing `*/`"))?;
            self.offset = self.source.len() - after.len();
            self.offset += closer(after)
                .ok_or_else(|| Fault::invalid("a comment must end with `*/}}` or `*/ -}}`"))?;
            return Ok(());
        }
        self.emit(Kind::Open, opener, false);
        let mut spaced = false;
        loop {
            if let Some(length) = closer(self.rest()) {
                self.emit(Kind::Close, length, spaced);
                return Ok(());
            }
            match self.rest().chars().next() {
                None => return Err(Fault::invalid("this action has no closing `}}`")),
                Some(c) if SPACE.contains(&c) => {
                    self.offset += 1;
                    spaced = true;
                }
                Some(c) => {
                    let (kind, length) = token(c, self.rest()).map_err(|f| f.at(self.offset))?;
                    self.emit(kind, length, spaced);
                    spaced = false;
                }
            }
        }
    }
}

/// The length of the closing delimiter that `text` starts with, and of the space that it trims.
fn closer(text: &str) -> Option<usize> {
    if text.starts_with("}}") {
        return Some(2);
    }
    let after = text.strip_prefix(SPACE)?.strip_prefix("-}}")?;
    Some(text.len() - after.trim_start_matches(SPACE).len())
}

/// The kind and length of the token that `text` starts with.
fn token(first: char, text: &str) -> Result<(Kind, usize)> {
    let rest = &text[first.len_utf8()..];
    Ok(match first {
        '(' => (Kind::LeftParen, 1),
        ')' => (Kind::RightParen, 1),
        '|' => (Kind::Pipe, 1),
        ',' => (Kind::Comma, 1),
        '=' => (Kind::Assign, 1),
        ':' if rest.starts_with('=') => (Kind::Declare, 2),
        '"' => (Kind::String, 1 + quoted(rest, b'"')?),
        '\'' => (Kind::Char, 1 + quoted(rest, b'\'')?),
        '`' => (Kind::RawString, 1 + quoted(rest, b'`')?),
        '$' => (Kind::Variable, 1 + name(rest)?),
        '.' if !rest.starts_with(|c: char| c.is_ascii_digit()) => match name(rest)? {
            0 => (Kind::Dot, 1),
            length => (Kind::Field, 1 + length),
        },
        '.' | '+' | '-' | '0'..='9' => (Kind::Number, number(text)),
        _ if unicode::is_word(first) => (Kind::Word, name(text)?),
        _ => return Err(Fault::invalid(format!("unexpected {first:?} in an action"))),
    })
}

fn name(text: &str) -> Result<usize> {
    let after = text.trim_start_matches(unicode::is_word);
    match after.chars().next() {
        Some('-') => Err(Fault::invalid(
            "a name cannot contain '-'; read such a key with `index`, as in `index . \"my-key\"`",
        )),
        Some(c) if !SPACE.contains(&c) && !".,|:()".contains(c) && !after.starts_with("}}") => {
            Err(Fault::invalid(format!("unexpected {c:?} after a name")))
        }
        _ => Ok(text.len() - after.len()),
    }
}

/// Takes every character that could belong to a number, and leaves validation to the parser.
fn number(text: &str) -> usize {
    text.find(|c| !unicode::is_word(c) && !".+-".contains(c))
        .unwrap_or(text.len())
}

/// The length of `text` up to and including the closing `quote`.
fn quoted(text: &str, quote: u8) -> Result<usize> {
    let raw = quote == b'`';
    let mut escaped = false;
    for (index, byte) in text
        .bytes()
        .enumerate()
        .take_while(|&(_, byte)| raw || byte != b'\n')
    {
        if byte == quote && !escaped {
            return Ok(index + 1);
        }
        escaped = !raw && !escaped && byte == b'\\';
    }
    Err(Fault::invalid(format!(
        "the quote before {} is never closed",
        excerpt(text)
    )))
}
