//! Verdicts for a terminal, a program and a pull request.

mod json;
mod markdown;
mod outline;
mod text;

use std::io::{self, Write};

use super::Fleet;
pub(crate) use text::write_part;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Format {
    /// A table, then each change with its cause
    Text,
    /// One JSON object
    Json,
    /// A comment for a pull request
    Markdown,
}

/// Text is written with colours, for the writer to keep or to strip.
pub(crate) fn write(fleet: &Fleet, format: Format, to: &mut impl Write) -> io::Result<()> {
    match format {
        Format::Text => text::write(fleet, to),
        Format::Json => json::write(fleet, to),
        Format::Markdown => markdown::write(fleet, to),
    }
}
