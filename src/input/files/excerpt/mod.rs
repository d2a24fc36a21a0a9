//! The piece of a source line that a report shows. Reports end up in CI logs, so it never holds a
//! credential.

mod address;
mod credentials;
mod document;
mod fields;
mod harmless;
mod lines;
#[cfg(test)]
mod tests;

use std::ops::Range;

use regex::Regex;

use super::documents::SEPARATOR;
pub(super) use credentials::may_hold_secret;
pub(crate) use credentials::{is_sensitive_key, mask_urls};
pub(super) use document::credentials_of;
pub(crate) use fields::mask_field;

pub(crate) const MASK: &str = "***";
const CUT: &str = "...";
/// How many bytes are kept before, inside and after the highlight.
const MARGIN: usize = 120;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Excerpt {
    pub(crate) text: String,
    start: usize,
    end: usize,
}

/// A field of a document that could be parsed. All ranges are in the file's text.
pub(super) struct Field<'a> {
    pub(super) line: Range<usize>,
    /// The key and, if it is on the line, the value.
    pub(super) span: Range<usize>,
    /// What is known to be a credential, anywhere in the document.
    pub(super) hidden: &'a [Range<usize>],
    pub(super) has_secret_nearby: bool,
}

impl Excerpt {
    /// The bytes of `text` that the report is about.
    pub(crate) fn highlight(&self) -> Range<usize> {
        self.start..self.end
    }

    pub(super) fn of_field(file: &str, field: &Field) -> Self {
        let Field { line, span, .. } = field;
        // Other objects may share the line, as in compact JSON, and are then left out.
        let is_shared = field.has_secret_nearby || line.len() > 2 * MARGIN;
        let keeps = |side: &str| !is_shared || side.chars().all(|c| " \t-,:{[".contains(c));
        let (from, head) = if keeps(&file[line.start..span.start]) {
            (line.start, "")
        } else {
            (span.start, CUT)
        };
        let (to, tail) = if keeps(&file[span.end..line.end]) {
            (line.end, "")
        } else {
            (span.end, CUT)
        };
        let moved = |offset: usize| offset.clamp(from, to) - from + head.len();
        let text = format!("{head}{}{tail}", &file[from..to]);
        let (start, end) = (moved(span.start), moved(span.end));
        let hidden = field.hidden.iter().map(|it| moved(it.start)..moved(it.end));
        let mut masks: Vec<_> = hidden.filter(|mask| !mask.is_empty()).collect();
        masks.extend(credentials::in_line(&text));
        masks.extend(address::in_environment(&text));
        masks.extend(harmless::keys("", &text));
        let parts = [0..start, start..end, end..text.len()].into_iter();
        masks.extend(parts.filter_map(|part| credentials::in_url(&text, part)));
        Self { text, start, end }.masked(masks).cropped()
    }

    /// The excerpt for an error at `offset`, in text whose structure is therefore unknown.
    pub(super) fn of_fault(file: &str, line: Range<usize>, offset: usize) -> Option<Self> {
        let separator = format!("\n{SEPARATOR}");
        let above = file[..line.start].rsplit(&separator).next()?;
        let rest = file[line.start..].split(&separator).next()?;
        let text = &file[line.clone()];
        if may_hold_secret(above)
            || may_hold_secret(rest)
            || may_continue(above, text, credentials::is_named_in)
        {
            return None;
        }
        let start = offset - line.start;
        let excerpt = Self {
            text: text.to_owned(),
            start,
            end: text.ceil_char_boundary(start + 1),
        };
        let is_below_address = may_continue(above, text, credentials::is_address_named_in);
        let mut masks = credentials::in_broken_line(text, is_below_address);
        masks.extend(harmless::keys("", text));
        Some(excerpt.masked(masks).cropped())
    }

    fn masked(mut self, mut masks: Vec<Range<usize>>) -> Self {
        masks.sort_by_key(|mask| mask.start);
        masks.dedup_by(|next, mask| {
            let overlaps = next.start <= mask.end;
            if overlaps {
                mask.end = mask.end.max(next.end);
            }
            overlaps
        });
        let moved = |offset: usize, inside: usize| {
            masks
                .iter()
                .rev()
                .fold(offset, |offset, mask| match offset {
                    _ if offset <= mask.start => offset,
                    _ if offset < mask.end => mask.start + inside,
                    _ => offset - mask.len() + MASK.len(),
                })
        };
        (self.start, self.end) = (moved(self.start, 0), moved(self.end, MASK.len()));
        let mut text = String::new();
        let mut copied = 0;
        for mask in &masks {
            text.extend([&self.text[copied..mask.start], MASK]);
            copied = mask.end;
        }
        self.text = text + &self.text[copied..];
        self
    }

    /// Shortens the excerpt. Call it after masking, which needs to see a value's key to recognise a
    /// credential.
    fn cropped(self) -> Self {
        let end = self
            .text
            .floor_char_boundary(self.end.min(self.start + MARGIN));
        let from = self
            .text
            .floor_char_boundary(self.start.saturating_sub(MARGIN));
        let to = self.text.floor_char_boundary(end + MARGIN);
        let head = if from > 0 { CUT } else { "" };
        let tail = if to < self.text.len() { CUT } else { "" };
        Self {
            text: format!("{head}{}{tail}", &self.text[from..to]),
            start: self.start - from + head.len(),
            end: end - from + head.len(),
        }
    }
}

/// `text` with a mask in place of each of `masks`.
fn without(text: &str, masks: Vec<Range<usize>>) -> String {
    let whole = Excerpt {
        text: text.to_owned(),
        start: 0,
        end: 0,
    };
    whole.masked(masks).text
}

#[expect(
    clippy::expect_used,
    reason = "the patterns are constants, and tests use each"
)]
fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("the pattern is valid")
}

/// Whether `is_named` holds for the line before `line`, or for a line that `line` is indented
/// under.
fn may_continue(above: &str, line: &str, is_named: fn(&str) -> bool) -> bool {
    let indent = |line: &str| line.len() - line.trim_start_matches([' ', '\t', '-']).len();
    let mut depth = indent(line);
    let lines = above.lines().rev().filter(|line| !line.trim().is_empty());
    lines.enumerate().any(|(distance, line)| {
        let encloses = indent(line) < depth;
        depth = depth.min(indent(line));
        (encloses || distance == 0) && is_named(line)
    })
}
