//! The results for a terminal, with colours for the writer to keep or to strip.

use std::io::{self, Write};

use clap::builder::styling::AnsiColor;

use super::{Results, Status};
use crate::input::report::{plain, wrapped};

const STATUSES: [(Status, &str, &str, AnsiColor); 5] = [
    (Status::Passed, "ok", "passed", AnsiColor::Green),
    (Status::Updated, "updated", "updated", AnsiColor::Yellow),
    (Status::Removed, "removed", "removed", AnsiColor::Yellow),
    (Status::Failed, "FAILED", "failed", AnsiColor::Red),
    (Status::Error, "ERROR", "in error", AnsiColor::Red),
];

pub(crate) fn write(results: &[Results], to: &mut impl Write) -> io::Result<()> {
    let outcomes = || results.iter().flat_map(|results| &results.outcomes);
    for outcome in outcomes() {
        for (_, label, _, colour) in STATUSES.iter().filter(|(s, ..)| *s == outcome.status) {
            let (style, path) = (colour.on_default().bold(), outcome.path.to_string_lossy());
            write!(to, "{style}{label:7}{style:#} {}", plain(&path))?;
        }
        match outcome.summary.as_str() {
            "" => writeln!(to)?,
            summary => writeln!(to, ": {summary}")?,
        }
        if !outcome.details.is_empty() {
            writeln!(to, "{}", outcome.details.trim_end())?;
        }
    }
    for Results { folder, gaps, .. } in results.iter().filter(|r| !r.gaps.is_empty()) {
        writeln!(
            to,
            "\nNot exercised in {}:",
            plain(&folder.to_string_lossy())
        )?;
        for gap in gaps {
            write!(to, "{}", wrapped(&plain(gap), "  - "))?;
        }
    }
    let totals = STATUSES.iter().filter_map(|(status, _, word, _)| {
        let count = outcomes().filter(|o| o.status == *status).count();
        (count > 0).then(|| format!("{count} {word}"))
    });
    writeln!(to, "\n{}", totals.collect::<Vec<_>>().join(", "))
}
