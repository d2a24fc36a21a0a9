//! An object as YAML, with each line's author in the margin.

use std::path::Path;

use clap::builder::styling::{AnsiColor, Style};

use super::shown::{in_line, safe};
use super::{DIM, Subject};
use crate::analysis::provenance::{Author, Edit, Entry, Field};
use crate::base::finding::Segment;
use crate::input::files::Location;
use crate::input::report::plain;

#[derive(Default)]
struct Row {
    author: String,
    style: Style,
    line: String,
    is_removed: bool,
    yaml: String,
    remark: String,
}

/// One step of a field's path. An index alone would not distinguish a removed list entry from the
/// next entry.
#[derive(PartialEq)]
enum Step<'a> {
    Key(&'a str),
    Entry(Option<&'a Entry>),
}

pub(super) fn of(subject: &Subject, fields: &[&Field]) -> String {
    let (mut rows, mut previous) = (Vec::new(), Vec::new());
    for field in fields {
        let steps = steps(field);
        let shared = steps.iter().zip(&previous).take_while(|(a, b)| a == b);
        let shared = shared.count().min(steps.len().saturating_sub(1));
        // A list stands under its key, and what follows a dash stands beside it.
        let mut lead = String::new();
        for (depth, step) in steps.iter().enumerate() {
            let is_last = depth + 1 == steps.len();
            let indents = !matches!(steps.get(depth + 1), Some(Step::Entry(_)));
            match step {
                Step::Entry(_) => lead += if depth < shared { "  " } else { "- " },
                Step::Key(key) if is_last => lead.extend([&plain(key), ": "]),
                Step::Key(key) => {
                    if depth >= shared {
                        let yaml = format!("{lead}{}:", plain(key));
                        rows.push(Row {
                            yaml,
                            ..Row::default()
                        });
                    }
                    lead = " ".repeat(lead.len() + if indents { 2 } else { 0 });
                }
            }
        }
        rows.extend(row(subject, field, &lead));
        previous = steps;
    }

    let widest = |cell: fn(&Row) -> &String| rows.iter().map(|r| cell(r).chars().count()).max();
    let [authors, lines] = [widest(|r| &r.author), widest(|r| &r.line)].map(|w| w.unwrap_or(0));
    let text = rows.iter().map(|row| {
        let Row {
            author,
            style,
            line,
            yaml,
            remark,
            ..
        } = row;
        let margin = format!("{style}{author:authors$}{style:#}  {DIM}{line:lines$}{DIM:#}");
        let (bar, look) = if row.is_removed {
            ('x', AnsiColor::Red.on_default())
        } else {
            ('|', Style::new())
        };
        let remark = (!remark.is_empty()).then(|| format!("  {DIM}# {remark}{DIM:#}"));
        format!(
            "{margin} {look}{bar} {yaml}{look:#}{}\n",
            remark.unwrap_or_default()
        )
    });
    text.collect::<Vec<_>>().concat()
}

fn steps(field: &Field) -> Vec<Step<'_>> {
    let mut entries = field.entries.iter();
    let steps = field.path.segments().iter().map(|segment| match segment {
        Segment::Key(key) => Step::Key(key),
        Segment::Index(_) => Step::Entry(entries.next()),
    });
    steps.collect()
}

fn row(subject: &Subject, field: &Field, lead: &str) -> Option<Row> {
    let (last, earlier) = field.history.split_last()?;
    let shown = |edit: &Edit| Some(in_line(&safe(subject.blamed, field, edit.value.as_ref()?)));
    let mut remarks: Vec<_> = last.cause.inputs.iter().map(ToString::to_string).collect();
    match (earlier.last(), &last.value) {
        (Some(before), None) => remarks.push(format!("removed, was in {}", before.cause.author)),
        (Some(before), _) if before.value.is_some() && before.value != last.value => {
            remarks.push(format!("was {} in {}", shown(before)?, before.cause.author));
        }
        _ => {}
    }
    let location = last.cause.location(subject.locator, &subject.blame.cluster);
    let line = location.map(|location| {
        let name = Path::new(&location.file).file_name().unwrap_or_default();
        let file = plain(&name.to_string_lossy());
        Location { file, ..location }.to_string()
    });
    let (author, colour) = match &last.cause.author {
        // An object has only one.
        Author::Template(_) => ("template".to_owned(), None),
        author @ (Author::Generator(_) | Author::Loop) => {
            (author.to_string(), Some(AnsiColor::Green))
        }
        author @ (Author::Patch(_) | Author::Extension(_)) => {
            (author.to_string(), Some(AnsiColor::Yellow))
        }
        author @ (Author::Cluster | Author::Pin) => (author.to_string(), None),
        author => (author.to_string(), Some(AnsiColor::Cyan)),
    };
    Some(Row {
        author: plain(&author),
        style: Style::new().fg_color(colour.map(Into::into)),
        line: line.unwrap_or_default(),
        is_removed: last.value.is_none(),
        yaml: format!("{lead}{}", field.history.iter().rev().find_map(shown)?),
        remark: plain(&remarks.join("; ")),
    })
}
