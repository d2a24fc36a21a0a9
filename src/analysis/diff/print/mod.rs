//! Verdicts for a terminal, a program and a pull request.

mod json;
mod markdown;
mod outline;
mod text;

use std::io::{self, Write};

use super::Fleet;
use crate::input::report::Report;
pub(crate) use markdown::write_failure;
pub(crate) use text::{write_part, write_table};

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Format {
    /// A table, then each change with its cause
    Text,
    /// One JSON object
    Json,
    /// A comment for a pull request
    Markdown,
}

/// Text is written with colours, for the writer to keep or to strip. It leaves `findings` to
/// standard error, while the other formats are read alone and so hold them.
pub(crate) fn write(
    fleet: &Fleet,
    findings: &Report,
    format: Format,
    to: &mut impl Write,
) -> io::Result<()> {
    match format {
        Format::Text => text::write(fleet, to),
        Format::Json => json::write(fleet, findings, to),
        Format::Markdown => markdown::write(fleet, findings, to),
    }
}
