//! Findings as rustc shows them.

use std::io::{self, Write};

use annotate_snippets::{Annotation, AnnotationKind, Group, Level, Origin, Renderer, Snippet};

use super::Diagnostic;
use super::plain::plain;
use crate::finding::Severity;
use crate::manifest::Excerpt;

pub(super) fn write(diagnostic: &Diagnostic, to: &mut impl Write) -> io::Result<()> {
    let problem = &diagnostic.problem;
    let title = level(problem.code.severity).primary_title(plain(&problem.message));
    let mut group = Group::with_title(title.id(problem.code.name));
    if let Some(location) = &problem.location {
        // An excerpt is masked and cut, so the column cannot be taken from it.
        let origin = Origin::path(plain(&location.file)).line(location.line);
        let snippet = location
            .excerpt
            .as_ref()
            .map(|excerpt| snippet(excerpt).line_start(location.line));
        group = group
            .element(origin.char_column(location.column))
            .elements(snippet);
    }
    let notes = diagnostic.notes().into_iter();
    let notes = notes.map(|(label, text)| Level::NOTE.with_name(label).message(plain(&text)));
    writeln!(
        to,
        "{}\n",
        Renderer::styled().render(&[group.elements(notes)])
    )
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

fn snippet(excerpt: &Excerpt) -> Snippet<'static, Annotation<'static>> {
    let highlight = excerpt.highlight();
    let shown = |offset| plain(&excerpt.text[..offset]).len();
    let span = shown(highlight.start)..shown(highlight.end);
    Snippet::source(plain(&excerpt.text)).annotation(AnnotationKind::Primary.span(span))
}
