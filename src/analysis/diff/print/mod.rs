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

/// Writes the report. The text format has colours, which the writer may strip, and omits `findings`
/// because they go to stderr. The other formats are read on their own, so they include the
/// findings.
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
