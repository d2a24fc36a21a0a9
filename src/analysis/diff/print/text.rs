//! Verdicts for a terminal.

use std::io::{self, Write};

use clap::builder::styling::{AnsiColor, Style};

use super::outline::{self, Line};
use crate::analysis::diff::Fleet;
use crate::analysis::diff::verdict::{Part, Verdict};

const BOLD: Style = Style::new().bold();

pub(super) fn write(fleet: &Fleet, to: &mut impl Write) -> io::Result<()> {
    if fleet.any(|verdict| verdict != Verdict::Unchanged) {
        write_table(&outline::table(fleet), to)?;
    }
    writeln!(to, "{BOLD}{}{BOLD:#}", outline::headline(fleet))?;
    for section in outline::sections(fleet) {
        writeln!(to, "\n{BOLD}{}{BOLD:#}", section.title)?;
        for (heading, part) in section.parts {
            write_under(&heading, part, to)?;
        }
    }
    Ok(())
}

/// One part's verdict and changes, indented, and with colours for the writer to keep or to strip.
pub(crate) fn write_part(part: &Part, to: &mut impl Write) -> io::Result<()> {
    write_under(&outline::heading(&[part]), part, to)
}

fn write_under(heading: &str, part: &Part, to: &mut impl Write) -> io::Result<()> {
    let style = match part.verdict {
        Verdict::Refused => AnsiColor::Red.on_default().bold(),
        verdict if verdict.rolls() => AnsiColor::Yellow.on_default().bold(),
        _ => BOLD,
    };
    writeln!(to, "  {style}{heading}{style:#}")?;
    outline::lines(part).iter().try_for_each(|line| match line {
        Line::Reason(text) | Line::Field(text) => writeln!(to, "    {text}"),
        Line::Cause(text) => writeln!(to, "      {text}"),
        Line::Value(text) => {
            let (sign, rest) = text.split_at_checked(1).unwrap_or_default();
            let style = match sign {
                "-" => AnsiColor::Red.on_default(),
                "+" => AnsiColor::Green.on_default(),
                _ => Style::new(),
            };
            let gap = if rest.is_empty() { "" } else { " " };
            writeln!(to, "      {style}{sign}{gap}{rest}{style:#}")
        }
    })
}

pub(crate) fn write_table(rows: &[Vec<String>], to: &mut impl Write) -> io::Result<()> {
    let columns = rows.first().map_or(0, Vec::len);
    let width = |column| {
        rows.iter()
            .filter_map(|row| row.get(column))
            .map(|c: &String| c.chars().count())
            .max()
    };
    let widths: Vec<_> = (0..columns).filter_map(width).collect();
    for (index, row) in rows.iter().enumerate() {
        let cells = row.iter().zip(&widths);
        let cells: Vec<_> = cells
            .map(|(cell, width)| format!("{cell:width$}"))
            .collect();
        let style = if index == 0 { BOLD } else { Style::new() };
        writeln!(to, "{style}{}{style:#}", cells.join("  ").trim_end())?;
    }
    writeln!(to)
}
