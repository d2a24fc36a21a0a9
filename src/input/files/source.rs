//! A file's text before and after substitution, and places in it.

use std::cell::OnceCell;
use std::fmt;
use std::ops::Range;

use serde_json::Value;

use super::documents::Document;
use super::origin::{self, Piece};
use super::position::in_document;
use super::variables::Substituted;
use super::{Excerpt, File};
use crate::base::finding::FieldPath;

/// A place in a file as it was written.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Location {
    pub(crate) file: String,
    /// The line, counted from 1, or 0 if only the file is known.
    pub(crate) line: usize,
    /// The column in characters, counted from 1.
    pub(crate) column: usize,
    /// Absent if the line cannot be shown without the risk of showing a credential.
    pub(crate) excerpt: Option<Excerpt>,
}

impl Location {
    pub(super) fn in_file(file: String) -> Self {
        Self {
            file,
            line: 0,
            column: 0,
            excerpt: None,
        }
    }

    pub(crate) fn known_line(&self) -> Option<usize> {
        (self.line > 0).then_some(self.line)
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.file)?;
        self.known_line()
            .map_or(Ok(()), |line| write!(f, ":{line}"))
    }
}

#[derive(Debug)]
pub(super) struct Source {
    file: File,
    substituted: Option<Substituted>,
    line_starts: OnceCell<Vec<usize>>,
    /// The files that this source was built from. They are parsed when a line in one of them is
    /// first needed.
    pub(super) pieces: OnceCell<Vec<Piece>>,
}

impl Source {
    pub(super) fn new(file: File) -> Self {
        Self {
            file,
            substituted: None,
            line_starts: OnceCell::new(),
            pieces: OnceCell::new(),
        }
    }

    pub(super) fn with(mut self, substituted: Substituted) -> Self {
        self.substituted = Some(substituted);
        self
    }

    pub(super) fn name(&self) -> &str {
        &self.file.name
    }

    pub(super) fn is_from_folder(&self) -> bool {
        self.file.from_folder
    }

    pub(super) fn is_substituted(&self) -> bool {
        self.substituted.is_some()
    }

    pub(super) fn is_settled(&self) -> bool {
        self.file.is_settled
    }

    /// Where a person wrote `field` of `object`, which is at `path` in `document`.
    pub(super) fn locate(
        &self,
        document: &Document,
        object: &Value,
        path: FieldPath,
        field: FieldPath,
    ) -> Location {
        match &self.file.recipe {
            Some(recipe) => origin::locate(self, recipe, object, &field),
            None => in_document(self, document, &path.join(field)),
        }
    }

    /// The text as written in the file. Excerpts come from here, so they never show a variable's
    /// value.
    pub(super) fn written(&self) -> &str {
        &self.file.text
    }

    /// The text after substitution, which is what gets parsed.
    pub(super) fn text(&self) -> &str {
        self.substituted
            .as_ref()
            .map_or(self.written(), Substituted::text)
    }

    /// The part of [`Self::written`] that became `span` of [`Self::text`].
    pub(super) fn to_written(&self, span: Range<usize>) -> Range<usize> {
        let span = match &self.substituted {
            Some(substituted) => substituted.to_written(span),
            None => span,
        };
        let boundary = |offset| self.written().floor_char_boundary(offset);
        boundary(span.start)..boundary(span.end.max(span.start))
    }

    /// The number and the bytes of the written line that holds `offset`.
    pub(super) fn line_at(&self, offset: usize) -> (usize, Range<usize>) {
        let starts = self.line_starts.get_or_init(|| {
            let breaks = self.written().match_indices('\n').map(|(at, _)| at + 1);
            std::iter::once(0).chain(breaks).collect()
        });
        let number = starts.partition_point(|start| *start <= offset);
        let end = starts
            .get(number)
            .map_or(self.written().len(), |next| next - 1);
        (number, starts[number - 1]..end)
    }

    /// The location of a written offset, with no excerpt.
    pub(super) fn position(&self, offset: usize) -> Location {
        let (line, bytes) = self.line_at(offset);
        Location {
            file: self.file.name.clone(),
            line,
            column: 1 + self.written()[bytes.start..offset].chars().count(),
            excerpt: None,
        }
    }

    /// The location of an offset of [`Self::text`] at which reading failed.
    pub(super) fn fault_at(&self, offset: usize) -> Location {
        // An error at the end of the file is about the last line that has something on it.
        let offset = offset.min(self.text().trim_end().len());
        let offset = self.to_written(offset..offset).start;
        Location {
            excerpt: Excerpt::of_fault(self.written(), self.line_at(offset).1, offset),
            ..self.position(offset)
        }
    }
}
