//! Findings as rustc shows them.

use std::io::{self, Write};

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use textwrap::{Options, WordSplitter};

use super::plain::plain;
use super::{Diagnostic, Report};
use crate::base::finding::Severity;

const WIDTH: usize = 100;

pub(super) fn write(report: &Report, to: &mut impl Write) -> io::Result<()> {
    for diagnostic in &report.distinct() {
        writeln!(to, "{}\n", of(diagnostic))?;
    }
    let codes = report.actionable().map(|found| found.problem.code);
    let gravest = codes.min_by_key(|code| code.severity).map(|code| code.name);
    gravest.map_or(Ok(()), |code| {
        writeln!(
            to,
            "For more about a finding, run `topopatch explain {code}`."
        )
    })
}

pub(super) fn of(diagnostic: &Diagnostic) -> String {
    let problem = &diagnostic.problem;
    let title = level(problem.code.severity).primary_title(plain(&problem.message));
    let title = Group::with_title(title.id(problem.code.name));
    let render = |group: Group| {
        let notes = diagnostic.notes().into_iter();
        let notes = notes.map(|(label, text)| Level::NOTE.with_name(label).message(plain(&text)));
        Renderer::styled().render(&[group.elements(notes)])
    };
    let Some(location) = problem.location.as_deref() else {
        return render(title);
    };
    let (file, line, column) = (plain(&location.file), location.line, location.column);
    if let Some(excerpt) = &location.excerpt {
        let shown = |offset| plain(&excerpt.text[..offset]);
        let (before, through) = (
            shown(excerpt.highlight().start),
            shown(excerpt.highlight().end),
        );
        let snippet = Snippet::source(plain(&excerpt.text))
            .path(&file)
            .line_start(line);
        let snippet = snippet.annotation(AnnotationKind::Primary.span(before.len()..through.len()));
        // The renderer counts the column in the excerpt, which is masked and cut.
        let counted = format!("{file}:{line}:{}", before.chars().count() + 1);
        render(title.element(snippet)).replacen(&counted, &format!("{file}:{line}:{column}"), 1)
    } else if location.known_line().is_none() {
        render(title.element(Origin::path(&file)))
    } else {
        render(title.element(Origin::path(&file).line(line).char_column(column)))
    }
}

/// A paragraph that starts with `lead`. Names and paths stay whole, so that they can be copied.
pub(crate) fn wrapped(text: &str, lead: &str) -> String {
    let indent = " ".repeat(lead.len());
    let options = Options::new(WIDTH)
        .initial_indent(lead)
        .subsequent_indent(&indent)
        .word_splitter(WordSplitter::NoHyphenation)
        .break_words(false);
    textwrap::fill(text, options) + "\n"
}

/// A line that belongs to no place, such as the total at the end of a report.
pub(crate) fn headline(severity: Severity, message: &str) -> String {
    let title = level(severity).primary_title(plain(message));
    Renderer::styled().render(&[Group::with_title(title)])
}

fn level(severity: Severity) -> Level<'static> {
    match severity {
        Severity::Error => Level::ERROR,
        Severity::Warning => Level::WARNING,
        Severity::Notice => Level::NOTE.with_name(severity.name()),
    }
}
