//! Why a text is not YAML that we accept.

use std::fmt;

use serde_saphyr::budget::BudgetBreach;
use serde_saphyr::{MessageFormatter, UserMessageFormatter};

use super::{MAX_ALIASED_NODES, MAX_DEPTH, MAX_TEXT_BYTES};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) struct Error {
    pub(crate) message: String,
    pub(crate) position: Option<Position>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Position {
    /// In bytes from the start of the text.
    pub(crate) offset: usize,
    line: usize,
}

impl Error {
    pub(super) fn unplaced(message: impl fmt::Display) -> Self {
        Self {
            message: message.to_string(),
            position: None,
        }
    }

    pub(super) fn at(text: &str, offset: usize, message: impl Into<String>) -> Self {
        let before = text.bytes().take(offset);
        let line = 1 + before.filter(|byte| *byte == b'\n').count();
        Self {
            message: message.into(),
            position: Some(Position { offset, line }),
        }
    }

    pub(super) fn from_parser(error: &serde_saphyr::Error, text: &str) -> Self {
        let cause = error.original_error();
        let message = match (cause, cause.budget_breach()) {
            (serde_saphyr::Error::AliasReplayLimitExceeded { .. }, _) => {
                format!("aliases expand to more than {MAX_ALIASED_NODES} values")
            }
            (_, Some(BudgetBreach::Depth { .. })) => {
                format!("values nest more than {MAX_DEPTH} levels deep")
            }
            (_, Some(BudgetBreach::ScalarBytes { .. })) => {
                format!("aliases expand to more than {} MiB", MAX_TEXT_BYTES >> 20)
            }
            _ => UserMessageFormatter.format_message(cause).into_owned(),
        };
        let Some(location) = error.location() else {
            return Self::unplaced(message);
        };
        // The parser knows only the character, not the byte, of a syntax error.
        let character = usize::try_from(location.span().offset()).unwrap_or(usize::MAX);
        let offset = text.char_indices().nth(character);
        Self::at(text, offset.map_or(text.len(), |(at, _)| at), message)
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
