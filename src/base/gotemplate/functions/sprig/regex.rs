//! Searching, replacing and splitting with regular expressions.

use regex::{Captures, Regex, RegexBuilder};

use super::forgive;
use super::re2::{self, Translation};
use super::strings::at_most;
use crate::base::gotemplate::error::{Fault, Result, excerpt};
use crate::base::gotemplate::functions::{Call, Function, fixed};
use crate::base::gotemplate::limits::{Budget, Buffer};
use crate::base::gotemplate::unicode;
use crate::base::gotemplate::value::{Element, List, Value};

pub const FUNCTIONS: &[Function] = &[
    fixed("regexMatch", 2, |c| {
        c.each(0, Call::str)?;
        forgive(is_match(c), || Ok(false.into()))
    }),
    fixed("mustRegexMatch", 2, is_match),
    fixed("regexFind", 2, find),
    fixed("mustRegexFind", 2, find),
    fixed("regexFindAll", 3, find_all),
    fixed("mustRegexFindAll", 3, find_all),
    fixed("regexReplaceAll", 3, |c| replace(c, true)),
    fixed("mustRegexReplaceAll", 3, |c| replace(c, true)),
    fixed("regexReplaceAllLiteral", 3, |c| replace(c, false)),
    fixed("mustRegexReplaceAllLiteral", 3, |c| replace(c, false)),
    fixed("regexSplit", 3, split),
    fixed("mustRegexSplit", 3, split),
    fixed("regexQuoteMeta", 1, |c| {
        let escape = |c| {
            r"\.+*?()|[]{}^$"
                .contains(c)
                .then_some('\\')
                .into_iter()
                .chain([c])
        };
        c.heap
            .string(c.str(0)?.chars().flat_map(escape).collect::<String>())
    }),
];

/// The first two arguments of a call: a compiled pattern and the text to search.
struct Search<'a> {
    regex: Regex,
    pattern: Translation<'a>,
    text: &'a str,
    budget: &'a Budget,
}

impl<'a> Search<'a> {
    fn new(call: &Call<'a>) -> Result<Self> {
        const MOST_BYTES: usize = 1 << 20;
        let (source, text, budget) = (call.str(0)?, call.str(1)?, &call.heap.budget);
        budget.step(source.len())?;
        let pattern = re2::translate(source)?;
        budget.step(100 + 20 * pattern.size + pattern.class_steps)?;
        let regex = RegexBuilder::new(&pattern.syntax)
            .size_limit(MOST_BYTES)
            .build()
            .map_err(|_| {
                Fault::unsupported(format!(
                    "the pattern {}, which is too large or too unusual",
                    excerpt(source)
                ))
            })?;
        let search = Self {
            regex,
            pattern,
            text,
            budget,
        };
        search.pay(text.len())?;
        Ok(search)
    }

    /// At worst, a search tries every part of the pattern at every byte, and carries its groups
    /// along.
    fn pay(&self, bytes: usize) -> Result<()> {
        let effort = self.pattern.size * (1 + self.pattern.names.len() / 2);
        self.budget.step(1 + bytes.saturating_mul(effort) / 128)
    }

    /// With an unbounded repeat, the search for each match may read all the rest of the text.
    fn matches(&self) -> impl Iterator<Item = Result<Captures<'a>>> {
        self.regex.captures_iter(self.text).map(|groups| {
            let rest = self.text.len() - groups.get_match().end();
            self.pay(if self.pattern.is_unbounded {
                rest
            } else {
                rest.min(self.pattern.size)
            })?;
            Ok(groups)
        })
    }

    /// Writes a replacement, in which `$1`, `$name` and `${name}` stand for groups.
    fn expand(&self, out: &mut Buffer, mut rest: &str, groups: &Captures) -> Result<()> {
        while let Some((text, after)) = rest.split_once('$') {
            self.budget.scan(self.pattern.names.len())?;
            out.push(text)?;
            let (text, after) = match reference(after) {
                Some((name, after)) => (self.group(name, groups), after),
                None => ("$", after.strip_prefix('$').unwrap_or(after)),
            };
            out.push(text)?;
            rest = after;
        }
        out.push(rest)
    }

    fn group<'g>(&self, name: &str, groups: &Captures<'g>) -> &'g str {
        let found = match name.parse() {
            Ok(index) if name.len() < 10 && (name == "0" || !name.starts_with('0')) => {
                groups.get(index)
            }
            _ => (1..)
                .zip(&self.pattern.names)
                .filter(|(_, own)| **own == name)
                .find_map(|(index, _)| groups.get(index)),
        };
        found.map_or("", |found| found.as_str())
    }
}

/// Splits what follows a `$` into a group's name and the rest.
fn reference(text: &str) -> Option<(&str, &str)> {
    let inner = text.strip_prefix('{').unwrap_or(text);
    let (name, rest) = inner.split_at(inner.find(|c| !unicode::is_word(c)).unwrap_or(inner.len()));
    let rest = if text.starts_with('{') {
        rest.strip_prefix('}')?
    } else {
        rest
    };
    (!name.is_empty()).then_some((name, rest))
}

fn is_match(call: &Call) -> Result<Value> {
    let search = Search::new(call)?;
    Ok(search.regex.is_match(search.text).into())
}

fn find(call: &Call) -> Result<Value> {
    let search = Search::new(call)?;
    call.heap.string(
        search
            .regex
            .find(search.text)
            .map_or("", |found| found.as_str()),
    )
}

fn find_all(call: &Call) -> Result<Value> {
    let search = Search::new(call)?;
    let found = search.matches().take(at_most(call.int(2)?));
    let list = call.heap.try_list(
        Element::String,
        found.map(|groups| call.heap.string(&groups?[0])),
    )?;
    Ok(if list.is_true() {
        list
    } else {
        Value::List(List::nil(Element::String))
    })
}

fn replace(call: &Call, expands: bool) -> Result<Value> {
    let (search, replacement) = (Search::new(call)?, call.str(2)?);
    let mut out = Buffer::default();
    let mut copied = 0;
    for groups in search.matches() {
        let groups = groups?;
        search.budget.scan(replacement.len())?;
        out.push(&search.text[copied..groups.get_match().start()])?;
        copied = groups.get_match().end();
        if expands {
            search.expand(&mut out, replacement, &groups)?;
        } else {
            out.push(replacement)?;
        }
    }
    out.push(&search.text[copied..])?;
    call.heap.string(out)
}

/// An empty match at either end of the text makes no empty part there.
fn split(call: &Call) -> Result<Value> {
    let (search, most) = (Search::new(call)?, at_most(call.int(2)?));
    if most == 0 {
        return Ok(Value::List(List::nil(Element::String)));
    }
    if search.text.is_empty() {
        return call.heap.strings((!call.str(0)?.is_empty()).then_some(""));
    }
    let mut parts = Vec::new();
    let mut rest = Some(0);
    for groups in search.matches() {
        let found = groups?.get_match();
        let Some(start) = rest.filter(|_| parts.len() + 1 < most) else {
            break;
        };
        if found.end() > 0 {
            parts.push(&search.text[start..found.start()]);
        }
        rest = (found.start() < search.text.len()).then_some(found.end());
    }
    parts.extend(rest.map(|start| &search.text[start..]));
    call.heap.strings(parts)
}
