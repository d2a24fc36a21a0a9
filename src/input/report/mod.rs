//! What a run found, placed in the user's files and written for a person or for CI.

mod alike;
mod brief;
mod github;
mod json;
mod plain;
mod text;

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};

use crate::base::finding::{Finding, ObjectId, Place, Severity, first_few};
use crate::input::files::{Locator, Manifests, Problem, mask_urls};
pub(crate) use brief::Brief;
pub(crate) use plain::plain;
pub(crate) use text::{headline, wrapped};

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Format {
    /// Text with source lines, on stderr
    Text,
    /// One JSON object, on stdout
    Json,
    /// GitHub Actions annotations, on stdout
    Github,
}

/// Everything that a run found, in the order of files and lines.
#[derive(Debug, Default)]
pub(crate) struct Report {
    pub(crate) diagnostics: Vec<Diagnostic>,
}

#[derive(Clone, Debug)]
pub(crate) struct Diagnostic {
    pub(crate) problem: Problem,
    /// The object to change, and the path of the field in it.
    pub(crate) object: Option<ObjectId>,
    pub(crate) field: Option<String>,
    /// The affected Clusters, if the finding is about another object.
    pub(crate) clusters: Vec<ObjectId>,
    /// The affected pools, or the control plane.
    pub(crate) affects: BTreeSet<String>,
}

impl Report {
    /// Builds a report. Each of `findings` comes with the Cluster that was being rendered, if any.
    /// A finding about a class is reported once, however many Clusters it affects.
    pub(crate) fn new<'a>(
        problems: Vec<Problem>,
        findings: impl IntoIterator<Item = (Option<&'a ObjectId>, &'a Finding)>,
        locator: &Locator,
    ) -> Self {
        let mut joined = BTreeMap::new();
        for (cluster, finding) in findings {
            let object = finding.place.object().or(cluster);
            let key = (
                object,
                &finding.place,
                finding.code.name,
                &finding.message,
                &finding.help,
            );
            let diagnostic = joined.entry(key).or_insert_with(|| Diagnostic {
                object: object.cloned(),
                field: field_of(&finding.place),
                ..locator.place(finding, cluster).into()
            });
            let others = cluster.filter(|cluster| Some(*cluster) != object);
            diagnostic.clusters.extend(others.cloned());
            diagnostic.clusters.dedup();
            diagnostic
                .affects
                .extend(finding.affects.iter().map(ToString::to_string));
        }
        let problems = problems.into_iter().map(Diagnostic::from);
        let mut diagnostics: Vec<_> = problems.chain(joined.into_values()).collect();
        diagnostics.sort_by(|a, b| a.problem.location.cmp(&b.problem.location));
        Self { diagnostics }
    }

    /// As `validate --output json` lists them.
    pub(crate) fn to_json(&self) -> serde_json::Value {
        self.diagnostics.iter().map(json::finding).collect()
    }

    /// Returns each distinct finding on one line, the most severe first.
    pub(crate) fn lines(&self) -> Vec<(Severity, String)> {
        let line = |found: Diagnostic| {
            let Problem {
                code,
                message,
                location,
                ..
            } = &found.problem;
            let notes = found
                .notes()
                .into_iter()
                .map(|(label, text)| format!("; {label}: {text}"));
            let place = (location.as_ref()).map(|at| format!(" ({at})"));
            let line = [format!("[{}] {message}", code.name)]
                .into_iter()
                .chain(place)
                .chain(notes);
            (code.severity, plain(&line.collect::<String>()))
        };
        let mut lines: Vec<_> = self.distinct().into_iter().map(line).collect();
        lines.sort_by_key(|(severity, _)| *severity);
        lines
    }

    pub(crate) fn count(&self, severity: Severity) -> usize {
        let severities = self
            .diagnostics
            .iter()
            .map(|found| found.problem.code.severity);
        severities.filter(|found| *found == severity).count()
    }

    /// Writes the report. The text format has colours, which the writer may strip.
    pub(crate) fn write(&self, format: Format, to: &mut impl Write) -> io::Result<()> {
        match format {
            Format::Text => text::write(self, to),
            Format::Json => json::write(self, to),
            Format::Github => self
                .diagnostics
                .iter()
                .try_for_each(|found| github::write(found, to)),
        }
    }
}

pub(crate) fn field_of(place: &Place) -> Option<String> {
    match place {
        Place::Object { field, .. } => Some(field.to_string()).filter(|path| !path.is_empty()),
        _ => Some(place.to_string()),
    }
}

impl From<Vec<Problem>> for Report {
    fn from(problems: Vec<Problem>) -> Self {
        Self::new(problems, [], &Locator::new(&Manifests::default()))
    }
}

impl From<Problem> for Diagnostic {
    fn from(mut problem: Problem) -> Self {
        // A template or another extension may quote a value that our own messages would not.
        for text in problem.help.iter_mut().chain([&mut problem.message]) {
            *text = mask_urls(text).into_owned();
        }
        Self {
            problem,
            object: None,
            field: None,
            clusters: Vec::new(),
            affects: BTreeSet::new(),
        }
    }
}

impl Diagnostic {
    fn place(&self) -> Option<String> {
        self.object.as_ref().map(|object| match &self.field {
            Some(field) => format!("{}, {field}", qualified(object)),
            None => qualified(object),
        })
    }

    /// The labelled lines that follow the message.
    fn notes(&self) -> Vec<(&'static str, String)> {
        let clusters = first_few(self.clusters.iter().map(qualified));
        let affects = match (first_few(self.affects.iter()), clusters) {
            (Some(pools), Some(clusters)) => Some(format!("{pools} of {clusters}")),
            (pools, clusters) => pools.or(clusters),
        };
        let help = self
            .problem
            .help
            .iter()
            .map(|help| ("help", Some(help.clone())));
        let notes = [("in", self.place()), ("affects", affects)]
            .into_iter()
            .chain(help);
        notes
            .filter_map(|(label, text)| Some((label, text?)))
            .collect()
    }
}

fn qualified(id: &ObjectId) -> String {
    match id.namespace.as_str() {
        _ if id.name.is_empty() => id.kind.clone(),
        "default" => id.to_string(),
        namespace => format!("{} {namespace}/{}", id.kind, id.name),
    }
}
