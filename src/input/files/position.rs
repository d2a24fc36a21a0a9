//! From the path of a field to its position in a document.

use std::ops::Range;

use super::documents::Document;
use super::source::Source;
use super::{Excerpt, Location, excerpt};
use crate::base::finding::{FieldPath, Segment};
use crate::base::yaml::Node;

/// Where `path`, or as much of it as exists, is written in `document`.
pub(super) fn in_document(source: &Source, document: &Document, path: &FieldPath) -> Location {
    let text = document.text(source);
    let start = document.span.start;
    let written = |span: &Range<usize>| source.to_written(start + span.start..start + span.end);
    let Some(root) = document.tree(source) else {
        return source.position(written(&(text.len() - text.trim_start().len()..0)).start);
    };

    let mut entry = Entry::root(root, text);
    for segment in path.segments() {
        match entry.child(segment) {
            Some(child) => entry = child,
            None => break,
        }
    }
    let entry = entry.or_first_field();
    let key = written(&entry.key.unwrap_or(entry.value).span);
    let line = source.line_at(key.start).1;
    // The value may be on a later line or, behind an alias, on an earlier one.
    let value = Some(written(&entry.value.span))
        .filter(|value| entry.value.is_scalar() && (key.start..line.end).contains(&value.start));
    let whole = written(&(0..text.len()));
    let shares_line = line.start < whole.start || whole.end < line.end;
    let shown = excerpt::Field {
        span: key.start..value.as_ref().unwrap_or(&key).end.min(line.end),
        line,
        hidden: (document.credentials)
            .get_or_init(|| excerpt::credentials_of(source, document, root)),
        has_secret_nearby: shares_line || document.may_hold_secret(source),
    };
    Location {
        excerpt: (!entry.is_stray_text()).then(|| Excerpt::of_field(source.written(), &shown)),
        ..source.position(key.start)
    }
}

/// A step on the way from a document's root to a field.
#[derive(Clone, Copy)]
struct Entry<'a> {
    text: &'a str,
    key: Option<&'a Node>,
    value: &'a Node,
    is_root: bool,
}

impl<'a> Entry<'a> {
    fn root(value: &'a Node, text: &'a str) -> Self {
        Self {
            text,
            key: None,
            value,
            is_root: true,
        }
    }

    fn child(&self, segment: &Segment) -> Option<Self> {
        let parent = Self {
            is_root: false,
            ..*self
        };
        let name = match segment {
            Segment::Key(name) => name,
            Segment::Index(index) => {
                // An alias would lead to its anchor, which may be a credential.
                let value = self
                    .value
                    .items()
                    .get(*index)
                    .filter(|item| !(item.is_aliased && item.is_scalar()))?;
                return Some(Self {
                    key: None,
                    value,
                    ..parent
                });
            }
        };
        let (key, value) = self.value.entry(self.text, name)?;
        Some(Self {
            key: Some(key),
            value,
            ..parent
        })
    }

    /// Falls back to the first field of a mapping that has no key, because such a mapping has no
    /// text of its own.
    fn or_first_field(self) -> Self {
        let first = || {
            let (key, _) = *self.value.entries(self.text).ok()?.first()?;
            self.child(&Segment::Key(key.to_key(self.text).ok()?))
        };
        match self.key {
            Some(_) => self,
            None => first().unwrap_or(self),
        }
    }

    /// Whether the document is plain text. Such a file was given by mistake, and may be a key or a
    /// list of passwords.
    fn is_stray_text(&self) -> bool {
        self.is_root && self.value.is_scalar()
    }
}
