//! Why a text is not YAML that we accept.

use std::fmt;

use granit_parser::ScanError;

use crate::base::yaml::{MAX_ALIASED_NODES, MAX_DEPTH, MAX_TEXT_BYTES};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) struct Error {
    pub(crate) message: String,
    pub(crate) position: Option<Position>,
    /// Whether the text exceeds one of our limits. It may still be valid YAML.
    pub(crate) is_past_limit: bool,
}

#[derive(Clone, Copy, Debug, thiserror::Error)]
pub(crate) enum Limit {
    #[error("more than {0} nodes (keys and values)")]
    Nodes(usize),
    #[error("more than {0} mappings")]
    Mappings(usize),
    #[error("values nest more than {MAX_DEPTH} levels deep")]
    Depth,
    #[error("aliases expand to more than {MAX_ALIASED_NODES} values")]
    AliasedValues,
    #[error("aliases expand to more than {} MiB", MAX_TEXT_BYTES >> 20)]
    AliasedText,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Position {
    /// In bytes from the start of the text.
    pub(crate) offset: usize,
    pub(crate) line: usize,
}

impl Position {
    fn new(text: &str, offset: usize) -> Self {
        let before = text.bytes().take(offset);
        let line = 1 + before.filter(|byte| *byte == b'\n').count();
        Self { offset, line }
    }
}

impl Error {
    pub(crate) fn unplaced(message: impl fmt::Display) -> Self {
        Self {
            message: message.to_string(),
            position: None,
            is_past_limit: false,
        }
    }

    pub(super) fn at(self, text: &str, offset: usize) -> Self {
        Self {
            position: Some(Position::new(text, offset)),
            ..self
        }
    }

    pub(crate) fn past(limit: Limit) -> Self {
        let message = match limit {
            Limit::Nodes(_) | Limit::Mappings(_) => format!("it has {limit}"),
            _ => limit.to_string(),
        };
        Self {
            is_past_limit: true,
            ..Self::unplaced(message)
        }
    }

    /// Wraps a parser's message. The YAML and JSON parsers both report their recursion limit in the
    /// same words.
    pub(crate) fn from_message(message: &str) -> Self {
        if message.ends_with("recursion limit exceeded") {
            Self::past(Limit::Depth)
        } else {
            Self::unplaced(message)
        }
    }

    pub(super) fn from_parser(error: &ScanError, text: &str) -> Self {
        // The parser may know only the character, not the byte, of a syntax error.
        let character = text.char_indices().nth(error.marker().index());
        Self::from_message(&error.info()).at(text, character.map_or(text.len(), |(at, _)| at))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.position {
            Some(Position { line, .. }) => write!(f, "line {line}: {}", self.message),
            None => f.write_str(&self.message),
        }
    }
}
