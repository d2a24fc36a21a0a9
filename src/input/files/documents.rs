//! Splits a file into documents as kubectl does: a run of JSON objects, or else YAML that is cut
//! at each `---` line before it is parsed.

use std::cell::OnceCell;
use std::ops::Range;

use rayon::prelude::*;
use serde_json::Value;

use super::problem::{INPUT_TOO_LARGE, INVALID_SYNTAX, REPEATED_KEY};
use super::source::Source;
use super::{Location, Problem, excerpt, leftover_help};
use crate::base::yaml::{self, Count, Node, Quota, Repeat};

pub(super) const SEPARATOR: &str = "---";
/// A file with more broken documents than this is not a manifest at all.
pub(super) const MAX_ERRORS: usize = 20;
/// The limit for one file. `kubectl get` output for Clusters and their objects reaches two thirds
/// of it at the largest file size.
pub(super) const MAX_IN_FILE: Count = Count {
    nodes: 4_000_000,
    mappings: 600_000,
};

#[derive(Debug)]
pub(super) struct Document {
    /// The document's range in [`Source::text`].
    pub(super) span: Range<usize>,
    /// The syntax tree, which is parsed only when a finding needs a position. Most documents have
    /// no finding.
    tree: OnceCell<Option<Node>>,
    may_hold_secret: OnceCell<bool>,
    /// The ranges of [`Source::written`] that excerpts must mask.
    pub(super) credentials: OnceCell<Vec<Range<usize>>>,
}

impl Document {
    fn new(span: Range<usize>) -> Self {
        Self {
            span,
            tree: OnceCell::new(),
            may_hold_secret: OnceCell::new(),
            credentials: OnceCell::new(),
        }
    }

    pub(super) fn text<'a>(&self, source: &'a Source) -> &'a str {
        &source.text()[self.span.clone()]
    }

    pub(super) fn tree(&self, source: &Source) -> Option<&Node> {
        let quota = Quota::new(MAX_IN_FILE);
        let parse = || yaml::parse(self.text(source), &quota).ok().flatten();
        self.tree.get_or_init(parse).as_ref()
    }

    pub(super) fn may_hold_secret(&self, source: &Source) -> bool {
        *self
            .may_hold_secret
            .get_or_init(|| excerpt::may_hold_secret(self.text(source)))
    }
}

pub(super) type Parsed = Vec<(Document, Value)>;

/// Every document of `source` that is readable and not empty. All files share `quota`.
pub(super) fn parse(source: &Source, quota: &Quota, problems: &mut Vec<Problem>) -> Parsed {
    let text = source.text();
    let mut json_error = None;
    if text.trim_start().starts_with(['{', '/']) {
        if let Err(limit) = quota.part(MAX_IN_FILE).spend(Count::of_json(text)) {
            problems.push(too_many(source, limit));
            return Vec::new();
        }
        match parse_json(text) {
            Ok(documents) => return documents,
            Err(error) => json_error = Some(error),
        }
    }
    let own = quota.part(MAX_IN_FILE);
    let (documents, mut errors, repeats) = parse_yaml(text, &own);
    // With no line: documents are parsed side by side, and any of them may be the one to notice.
    if let Err(limit) = own.check() {
        problems.push(too_many(source, limit));
        return Vec::new();
    }
    problems.extend(repeats.into_iter().map(|repeat| repeated(source, repeat)));
    // The parser that got further is the one that the text was written for, unless JSON has met
    // a comment.
    if let (Some(json), [yaml]) = (json_error, errors.as_mut_slice())
        && (json.offset >= yaml.offset || text.as_bytes().get(json.offset) == Some(&b'/'))
        && !yaml.error.is_past_limit
    {
        *yaml = json;
    }
    problems.extend(errors.into_iter().map(|fault| fault.into_problem(source)));
    documents
}

fn too_many(source: &Source, limit: yaml::Limit) -> Problem {
    let problem = INPUT_TOO_LARGE.about(format!("{} has {limit}", source.name()));
    problem.help("split it into several files")
}

/// An error, and its offset in the whole file.
struct Fault {
    error: yaml::Error,
    offset: usize,
}

impl Fault {
    fn into_problem(self, source: &Source) -> Problem {
        let location = source.fault_at(self.offset);
        if self.error.is_past_limit {
            return INPUT_TOO_LARGE.about(self.error.message).at(location);
        }
        let excerpt = location.excerpt.as_ref();
        let leftover = excerpt.and_then(|excerpt| leftover_help(&excerpt.text));
        let help = if source.is_substituted() {
            leftover.map(|_| "a variable's value is inserted unchanged, and may need quotes".into())
        } else {
            leftover
        };
        // Text from a web page has them, and the parser notices only on the next line.
        let lines = (1..)
            .zip(source.written().lines())
            .skip(location.line.saturating_sub(2));
        let pasted = lines
            .take(location.line.min(2))
            .find(|(_, line)| line.contains('\u{a0}'));
        let pasted = pasted.map(|(number, _): (usize, _)| {
            format!("line {number} has a no-break space, which YAML does not treat as a space")
        });
        INVALID_SYNTAX
            .about(self.error.message)
            .maybe_help(pasted)
            .maybe_help(help)
            .at(location)
    }
}

fn parse_json(text: &str) -> Result<Parsed, Fault> {
    let mut stream = serde_json::Deserializer::from_str(text).into_iter::<Value>();
    let mut documents = Vec::new();
    let mut start = 0;
    while let Some(value) = stream.next() {
        let mut value = value.map_err(|error| json_fault(text, &error))?;
        yaml::normalise_numbers(&mut value);
        documents.push((Document::new(start..stream.byte_offset()), value));
        start = stream.byte_offset();
    }
    Ok(documents)
}

fn json_fault(text: &str, error: &serde_json::Error) -> Fault {
    let above = text
        .split_inclusive('\n')
        .take(error.line().saturating_sub(1));
    let message = error.to_string();
    let cause = message.split(" at line ").next().unwrap_or_default();
    Fault {
        error: yaml::Error::from_message(&format!("not valid JSON: {cause}")),
        offset: above.map(str::len).sum::<usize>() + error.column().saturating_sub(1),
    }
}

fn parse_yaml(text: &str, quota: &Quota) -> (Parsed, Vec<Fault>, Vec<Repeat>) {
    let (mut documents, mut faults, mut repeats) = (Vec::new(), Vec::new(), Vec::new());
    let mut allowance = yaml::Allowance::for_text(text);
    for (span, early) in read_ahead(text, quota) {
        let value = |span: &Range<usize>| {
            let (value, found) = early.unwrap_or_else(|| yaml::read(&text[span.clone()], quota))?;
            let found = found.into_iter().take(MAX_ERRORS - repeats.len());
            repeats.extend(found.map(|offsets| offsets.map(|offset| span.start + offset)));
            allowance.admit(value)
        };
        let read = span.and_then(|span| match value(&span) {
            Ok(value) => Ok((Document::new(span), value)),
            Err(error) => Err(Fault {
                offset: span.start + error.position.map_or(0, |position| position.offset),
                error,
            }),
        });
        match read {
            Ok((_, Value::Null)) => {}
            Ok(document) => documents.push(document),
            Err(fault) => {
                let is_past_limit = fault.error.is_past_limit;
                faults.push(fault);
                if is_past_limit || faults.len() == MAX_ERRORS {
                    break;
                }
            }
        }
    }
    (documents, faults, repeats)
}

fn repeated(source: &Source, offsets: Repeat) -> Problem {
    // With no excerpt, since a line by itself does not show whether its value is a credential.
    let [Location { line, .. }, location] =
        offsets.map(|offset| source.position(source.to_written(offset..offset).start));
    let problem = REPEATED_KEY.about(format!("this key replaces the one on line {line}"));
    problem
        .help("remove one of the two keys, or merge their values")
        .at(location)
}

type Span = Result<Range<usize>, Fault>;
type Read = Result<(Value, Vec<Repeat>), yaml::Error>;

/// Returns each document, with its value unless it may have an anchor. Aliases can make a document
/// huge, so documents with anchors are parsed later, one at a time, within the file's allowance.
fn read_ahead(text: &str, quota: &Quota) -> impl Iterator<Item = (Span, Option<Read>)> {
    /// How many documents are parsed in one batch. The limit keeps a file that is full of errors
    /// quick to refuse.
    const AT_ONCE: usize = 256;
    let read = |span: Span| {
        let document = span.as_ref().ok().and_then(|span| text.get(span.clone()));
        let plain = document.filter(|document| !document.contains('&'));
        (span, plain.map(|text| yaml::read(text, quota)))
    };
    let mut spans = split(text);
    let batches = std::iter::from_fn(move || {
        let batch: Vec<_> = spans.by_ref().take(AT_ONCE).collect();
        (!batch.is_empty()).then(|| batch.into_par_iter().map(read).collect::<Vec<_>>())
    });
    batches.flatten()
}

/// The spans between separator lines.
fn split(text: &str) -> impl Iterator<Item = Span> {
    let lines = text.split_inclusive('\n').scan(0, |next, line| {
        let start = std::mem::replace(next, *next + line.len());
        Some((start..*next, line))
    });
    let separators = lines.filter_map(|(span, line)| Some((span, line.strip_prefix(SEPARATOR)?)));
    let mut start = 0;
    separators
        .chain([(text.len()..text.len(), "")])
        .map(move |(line, rest)| {
            let document = std::mem::replace(&mut start, line.end)..line.start;
            if rest.trim().is_empty() || rest.trim().starts_with('#') {
                return Ok(document);
            }
            Err(Fault {
                error: yaml::Error::unplaced("kubectl allows only a comment after `---`"),
                offset: line.start,
            })
        })
}
