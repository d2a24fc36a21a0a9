//! Why a text is not YAML that we accept.

use std::fmt;

use serde_saphyr::budget::BudgetBreach;
use serde_saphyr::{MessageFormatter, UserMessageFormatter};

use super::{MAX_ALIASED_NODES, MAX_DEPTH, MAX_TEXT_BYTES};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) struct Error {
    pub(crate) message: String,
    pub(crate) position: Option<Position>,
    /// The text may well be valid, but is more than we read.
    pub(crate) is_past_limit: bool,
}

#[derive(Clone, Copy, Debug, thiserror::Error)]
pub(super) enum Limit {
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
    line: usize,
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

    pub(super) fn at(text: &str, offset: usize, message: &str) -> Self {
        Self {
            position: Some(Position::new(text, offset)),
            ..Self::unplaced(message)
        }
    }

    pub(super) fn past(limit: Limit) -> Self {
        Self {
            is_past_limit: true,
            ..Self::unplaced(limit)
        }
    }

    /// A parser's message. Those for YAML and for JSON both report their own limit in these words.
    pub(crate) fn from_message(message: &str) -> Self {
        if message.ends_with("recursion limit exceeded") {
            Self::past(Limit::Depth)
        } else {
            Self::unplaced(message)
        }
    }

    pub(super) fn from_parser(error: &serde_saphyr::Error, text: &str) -> Self {
        let cause = error.original_error();
        let unplaced = match (cause, cause.budget_breach()) {
            (_, Some(BudgetBreach::Depth { .. })) => Self::past(Limit::Depth),
            (
                _,
                Some(BudgetBreach::ScalarBytes { .. } | BudgetBreach::RecordedAnchorBytes { .. }),
            ) => Self::past(Limit::AliasedText),
            (serde_saphyr::Error::AliasReplayLimitExceeded { .. }, _) | (_, Some(_)) => {
                Self::past(Limit::AliasedValues)
            }
            _ => Self::from_message(&UserMessageFormatter.format_message(cause)),
        };
        let position = error.location().map(|location| {
            // The parser knows only the character, not the byte, of a syntax error.
            let character = usize::try_from(location.span().offset()).unwrap_or(usize::MAX);
            let offset = text.char_indices().nth(character);
            Position::new(text, offset.map_or(text.len(), |(at, _)| at))
        });
        Self {
            position,
            ..unplaced
        }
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
