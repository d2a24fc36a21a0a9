//! Verdicts as a comment on a pull request.
//!
//! Text from the input stands only inside code, where it can neither mention a user nor add a
//! link, an image or markup.

use std::io::{self, Write};

use super::outline::{self, Line, Section};
use crate::analysis::diff::{Fleet, Verdict};
use crate::input::report::Report;

/// GitHub refuses a comment of over 65,536 characters. This limit leaves room for text that a CI
/// job adds.
const MAX_BYTES: usize = 60_000;
const MAX_ROWS: usize = 50;
/// The size limit for one group, so that it cannot crowd out the others.
const MAX_SECTION_BYTES: usize = 20_000;
const MAX_FINDINGS_BYTES: usize = 30_000;

pub(super) fn write(fleet: &Fleet, findings: &Report, to: &mut impl Write) -> io::Result<()> {
    let mut comment = format!("**{}**\n", outline::headline(fleet));
    if fleet.any(|verdict| verdict != Verdict::Unchanged) {
        comment += &table(&outline::table(fleet));
    }
    comment += &list(findings);
    let mut sections = outline::sections(fleet);
    while let Some(section) = sections.next() {
        let details = details(&section);
        if comment.len() + details.len() > MAX_BYTES {
            let rest = sections.count() + 1;
            return writeln!(
                to,
                "{comment}\nThe details of {rest} more groups of Clusters do not fit into a \
                 comment."
            );
        }
        comment += &details;
    }
    to.write_all(comment.as_bytes())
}

/// Writes the comment for a run whose input could not be read, so that it replaces the comment of
/// an earlier run.
pub(crate) fn write_failure(findings: &Report, to: &mut impl Write) -> io::Result<()> {
    write!(
        to,
        "**Nothing was compared, because the input has errors.**\n{}",
        list(findings)
    )
}

/// Lists the findings. They come before the details, so that the size limit cuts the details first.
fn list(findings: &Report) -> String {
    let mut lines = findings.lines().into_iter();
    let mut list = String::new();
    while let Some((severity, line)) = lines.next() {
        if list.len() > MAX_FINDINGS_BYTES {
            let rest = lines.count() + 1;
            list.extend([format!(
                "\n- {rest} more findings do not fit into a comment."
            )]);
            break;
        }
        list.extend([format!("\n- **{}** {}", severity.name(), code(&line))]);
    }
    if list.is_empty() { list } else { list + "\n" }
}

/// Formats the table. Only its first column holds names from the input.
fn table(rows: &[Vec<String>]) -> String {
    let mut lines = vec![String::new()];
    for (index, row) in rows.iter().enumerate().take(MAX_ROWS + 1) {
        let mut cells = row.clone();
        if let Some(name) = cells.first_mut().filter(|_| index > 0) {
            *name = code(name).replace('|', "\\|");
        }
        lines.push(format!("| {} |", cells.join(" | ")));
        if index == 0 {
            lines.push(format!("|{}", "---|".repeat(cells.len())));
        }
    }
    if let Some(rest @ 1..) = rows.len().checked_sub(MAX_ROWS + 1) {
        lines.push(format!("\nThe table has {rest} more rows."));
    }
    lines.join("\n") + "\n"
}

fn details(section: &Section) -> String {
    let mut lines = section.parts.iter().flat_map(|(heading, part)| {
        let lines = outline::lines(part).into_iter().map(|line| match line {
            Line::Reason(text) => format!("! {text}"),
            Line::Field(text) => format!("  {text}"),
            Line::Cause(text) => format!("#   {text}"),
            Line::Value(text) => {
                let (sign, rest) = text.split_at_checked(1).unwrap_or_default();
                format!("{sign}   {rest}")
            }
        });
        [format!("@@ {heading} @@")].into_iter().chain(lines)
    });
    let mut body = String::new();
    while let Some(line) = lines.next() {
        if body.len() > MAX_SECTION_BYTES {
            body.extend([format!("# and {} more lines\n", lines.count() + 1)]);
            break;
        }
        body.extend([&line, "\n"]);
    }
    let (title, fence) = (code(&section.title), fence(&body, 3));
    format!(
        "\n{title}\n<details><summary>Changes</summary>\n\n{fence}diff\n{body}{fence}\n\n</details>\n"
    )
}

fn code(text: &str) -> String {
    let fence = fence(text, 1);
    let space = if fence.len() > 1 { " " } else { "" };
    format!("{fence}{space}{text}{space}{fence}")
}

/// Returns a code fence that is longer than any run of backticks in `text`.
fn fence(text: &str, least: usize) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(least.max(longest + 1))
}
