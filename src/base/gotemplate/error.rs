//! What can go wrong, and where in the template it did.

use super::limits::Limit;

/// The result of anything that parses or renders.
pub type Result<T, E = Fault> = std::result::Result<T, E>;

/// Why a template could not be parsed or rendered.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}, column {column}: {message}")]
pub(crate) struct Error {
    line: usize,
    column: usize,
    message: String,
    pub(super) cause: Cause,
}

impl Error {
    /// The line within the template's source, from 1.
    #[cfg(test)]
    pub(crate) fn line(&self) -> usize {
        self.line
    }

    /// The column within that line, in characters, from 1.
    #[cfg(test)]
    pub(crate) fn column(&self) -> usize {
        self.column
    }

    /// Whether Go is known to fail as well.
    pub(crate) fn is_shared_by_go(&self) -> bool {
        matches!(self.cause, Cause::Invalid(_))
    }

    /// The text without the position, for a caller that shows a position in a file instead.
    pub(crate) fn message(&self) -> &str {
        &self.message
    }
}

/// The kinds of failure. Only the first says anything about what Go would do.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Cause {
    /// Go fails as well.
    #[error("{0}")]
    Invalid(String),
    /// Go may succeed, with a result that we cannot promise to match.
    #[error("topopatch does not support {0}")]
    Unsupported(String),
    /// The template asks for more than we allow.
    #[error("{0}")]
    Limit(Limit),
}

/// A failure that is being propagated and gathers context on the way. It is boxed to keep recursive
/// frames small.
#[derive(Debug)]
pub struct Fault(Box<Details>);

#[derive(Debug)]
struct Details {
    cause: Cause,
    function: Option<&'static str>,
    offset: Option<usize>,
}

impl Fault {
    fn new(cause: Cause) -> Self {
        Self(Box::new(Details {
            cause,
            function: None,
            offset: None,
        }))
    }

    /// A failure that Go would have too.
    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new(Cause::Invalid(message.into()))
    }

    /// A feature that Go has and we lack. `feature` completes the sentence "topopatch does not
    /// support".
    pub fn unsupported(feature: impl Into<String>) -> Self {
        Self::new(Cause::Unsupported(feature.into()))
    }

    /// Whether Go fails too. Sprig swallows some errors, and only these may be swallowed.
    pub fn is_invalid(&self) -> bool {
        matches!(self.0.cause, Cause::Invalid(_))
    }

    /// Records a byte offset in the source. The first one recorded is the most precise, and stays.
    pub fn at(mut self, offset: usize) -> Self {
        self.0.offset.get_or_insert(offset);
        self
    }

    /// Records the function that failed.
    pub fn in_function(mut self, name: &'static str) -> Self {
        self.0.function = Some(name);
        self
    }

    /// Turns the offset into a line and a column of `source`.
    pub fn locate(self, source: &str) -> Error {
        let Details {
            cause,
            function,
            offset,
        } = *self.0;
        let before = source.get(..offset.unwrap_or(0)).unwrap_or(source);
        Error {
            line: before.matches('\n').count() + 1,
            column: before.chars().rev().take_while(|&c| c != '\n').count() + 1,
            message: match function {
                Some(name) => format!("`{name}`: {cause}"),
                None => cause.to_string(),
            },
            cause,
        }
    }
}

impl From<Limit> for Fault {
    fn from(limit: Limit) -> Self {
        Self::new(Cause::Limit(limit))
    }
}

/// Quotes text for a message, cut so that the message stays one short line.
pub fn excerpt(text: &str) -> String {
    let start = &text[..text.floor_char_boundary(60)];
    let ellipsis = if start.len() < text.len() { "..." } else { "" };
    format!("`{}{ellipsis}`", start.replace('\n', "\\n"))
}
