//! The grammar of `${VAR}` forms, which is that of <https://github.com/drone/envsubst>.
//!
//! The crates for this follow the shell, which also expands a bare `$VAR` and reads a backslash,
//! and so would break the scripts inside a manifest.

use std::collections::{BTreeSet, HashSet};
use std::ops::Range;

use super::{MAX_FILE_BYTES, Variables, operators};

pub(super) const MAX_DEPTH: usize = 32;

/// Longer operators stand before their prefixes.
const OPERATORS: [&str; 20] = [
    ":=", ":-", ":?", ":+", "=", ":", "##", "#", "%%", "%", "//", "/#", "/%", "/", "^^", ",,",
    "^,", ",^", "^", ",",
];

/// Those that give a default.
pub(super) const DEFAULTS: [&str; 5] = [":=", ":-", ":?", ":+", "="];

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Fault {
    Unset(BTreeSet<String>),
    Malformed,
    TooDeep,
    TooLarge,
}

/// The text after substitution, with a map back to the written text.
#[derive(Debug, Default)]
pub(crate) struct Substituted {
    text: String,
    replacements: Vec<Replacement>,
}

#[derive(Debug)]
struct Replacement {
    written: Range<usize>,
    result: Range<usize>,
}

impl Substituted {
    pub(crate) fn text(&self) -> &str {
        &self.text
    }

    /// The written span for `span`, widened to hold the whole of any form that it touches.
    pub(crate) fn to_written(&self, span: Range<usize>) -> Range<usize> {
        let last_before = |limit: usize| {
            let count = self
                .replacements
                .partition_point(|form| form.result.start < limit);
            self.replacements[..count].last()
        };
        let past = |form: &Replacement, offset: usize| {
            form.written.end + offset.saturating_sub(form.result.end)
        };
        let start = last_before(span.start + 1).map_or(span.start, |form| {
            if span.start < form.result.end {
                form.written.start
            } else {
                past(form, span.start)
            }
        });
        start..last_before(span.end).map_or(span.end, |form| past(form, span.end))
    }
}

/// Replaces every form in `written`, or gives the offset of the first that fails.
pub(super) fn expand(written: &str, variables: &Variables) -> Result<Substituted, (usize, Fault)> {
    let mut parser = Parser {
        rest: written,
        variables,
        lacking: Vec::new(),
    };
    let mut done = Substituted::default();
    let (mut seen, mut unset, mut first_unset) = (HashSet::new(), BTreeSet::new(), None);
    while let Some(length) = parser.rest.find('$') {
        done.text.push_str(parser.take(length));
        let start = written.len() - parser.rest.len();
        let result_start = done.text.len();
        if parser.eat("${") {
            let form = parser.form(0).map_err(|fault| (start, fault))?;
            if !variables.is_flux {
                let is_needed = seen.insert(form.name) && !form.has_arguments;
                parser.lacking.clear();
                parser
                    .lacking
                    .extend((is_needed && variables.get(form.name).is_none()).then_some(form.name));
            }
            for name in parser.lacking.drain(..) {
                unset.insert(name.to_owned());
                first_unset.get_or_insert(start);
            }
            done.text.push_str(&form.value);
        } else if parser.eat("$$") {
            done.text.push('$');
        } else {
            done.text.push_str(parser.take(1));
            continue;
        }
        if done.text.len() > MAX_FILE_BYTES {
            return Err((start, Fault::TooLarge));
        }
        done.replacements.push(Replacement {
            written: start..written.len() - parser.rest.len(),
            result: result_start..done.text.len(),
        });
    }
    done.text.push_str(parser.rest);
    first_unset.map_or(Ok(done), |offset| Err((offset, Fault::Unset(unset))))
}

/// The variable's name at the start of `text`.
pub(super) fn name_in(text: &str) -> &str {
    let end = text.find(|c: char| !c.is_alphanumeric() && c != '_');
    &text[..end.unwrap_or(text.len())]
}

/// The variable of each form in `text`.
pub(crate) fn names_in(text: &str) -> impl Iterator<Item = &str> {
    let forms = text.split("$$").flat_map(|part| part.split("${").skip(1));
    forms.map(|form| name_in(form.trim_start_matches('#')))
}

struct Form<'a> {
    name: &'a str,
    /// Whether the form has an argument. clusterctl treats any argument as a default, even the `v`
    /// of `${VERSION#v}`.
    has_arguments: bool,
    value: String,
}

struct Parser<'a> {
    rest: &'a str,
    variables: &'a Variables,
    /// The variables that were read with neither a value nor a default.
    lacking: Vec<&'a str>,
}

impl<'a> Parser<'a> {
    /// Reads and evaluates what follows a `${`.
    fn form(&mut self, depth: usize) -> Result<Form<'a>, Fault> {
        if depth == MAX_DEPTH {
            return Err(Fault::TooDeep);
        }
        let wants_length = self.eat("#");
        // Spaces are an old spelling, allowed only around a bare name.
        let is_spaced = self.skip(|c| c.is_ascii_whitespace());
        let name = self.take(name_in(self.rest).len());
        let is_spaced = self.skip(|c| c.is_ascii_whitespace()) || is_spaced;
        let operator = OPERATORS.into_iter().find(|operator| self.eat(operator));
        let extras = [wants_length, is_spaced, operator.is_some()];
        let is_refused = name.is_empty() || (is_spaced && self.variables.is_flux);
        if is_refused || extras.into_iter().filter(|extra| *extra).count() > 1 {
            return Err(Fault::Malformed);
        }
        let operator = operator.unwrap_or_default();
        let arguments = self.arguments(operator, depth)?;
        if !self.eat("}") {
            return Err(Fault::Malformed);
        }
        let value = self.variables.get(name);
        if value.is_none() && !DEFAULTS.contains(&operator) {
            self.lacking.push(name);
        }
        let value = value.unwrap_or_default();
        Ok(Form {
            name,
            has_arguments: !arguments.is_empty(),
            value: if wants_length {
                value.len().to_string()
            } else {
                operators::apply(operator, value, &arguments)?
            },
        })
    }

    fn arguments(&mut self, operator: &str, depth: usize) -> Result<Vec<String>, Fault> {
        let mut arguments = Vec::new();
        match operator {
            _ if DEFAULTS.contains(&operator) => {
                let mut length = 0;
                while !self.rest.starts_with('}') {
                    let part = self.argument("}", &[], depth)?;
                    length += part.len();
                    if length > MAX_FILE_BYTES {
                        return Err(Fault::TooLarge);
                    }
                    arguments.push(part);
                }
            }
            ":" => {
                arguments.push(self.argument(":}", &[], depth)?);
                if self.skip(|c| c == ':') {
                    arguments.push(self.argument("}", &[], depth)?);
                }
            }
            "#" | "##" | "%" | "%%" => arguments.push(self.argument("}", &[], depth)?),
            "/" | "//" | "/#" | "/%" => {
                let escapes = ["$$", r"\\", r"\/"];
                arguments.push(self.argument("/", &escapes, depth)?);
                if !self.skip(|c| c == '/') {
                    return Err(Fault::Malformed);
                }
                if !self.rest.starts_with('}') {
                    arguments.push(self.argument("}", &escapes, depth)?);
                }
            }
            _ => {}
        }
        Ok(arguments)
    }

    /// One nested form, or text up to one of `ends`. Each of `escapes` stands for its second byte.
    fn argument(&mut self, ends: &str, escapes: &[&str], depth: usize) -> Result<String, Fault> {
        if self.eat("${") {
            return Ok(self.form(depth + 1)?.value);
        }
        let mut text = String::new();
        while let Some(next) = self.rest.chars().next()
            && !ends.contains(next)
            && !self.rest.starts_with("${")
        {
            match escapes.iter().find(|escape| self.eat(escape)) {
                Some(escape) => text.push_str(&escape[1..]),
                None => text.push_str(self.take(next.len_utf8())),
            }
        }
        if text.is_empty() {
            Err(Fault::Malformed)
        } else {
            Ok(text)
        }
    }

    fn take(&mut self, length: usize) -> &'a str {
        let taken;
        (taken, self.rest) = self.rest.split_at(length);
        taken
    }

    fn eat(&mut self, prefix: &str) -> bool {
        self.rest
            .strip_prefix(prefix)
            .map(|rest| self.rest = rest)
            .is_some()
    }

    /// Whether there was anything to skip.
    fn skip(&mut self, unwanted: fn(char) -> bool) -> bool {
        let length = self.rest.len() - self.rest.trim_start_matches(unwanted).len();
        !self.take(length).is_empty()
    }
}
