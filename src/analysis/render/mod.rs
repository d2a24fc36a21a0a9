//! The pipeline behind `render` and `validate`, which turns files into objects and a report.

pub(crate) mod allow;
pub(super) mod caren;
mod editor_schema;
mod etcd;
mod extensions;
mod kinds;
mod paths;
mod previous;
mod secrets;

use std::sync::Arc;

use serde_json::Value;

use crate::base::finding::{Code, Finding, ObjectId, Severity};
use crate::capi::Object;
use crate::clients::extension::{EXTENSION_UNREACHABLE, Remote};
use crate::input::files::{File, Locator, Manifests, Problem, Variables};
use crate::input::report::Report;
use crate::simulator::{self, NOT_SUBSTITUTED, Rendered, SCHEMA_NOT_CHECKED};
pub(crate) use caren::{CAREN_HANDLERS, names_caren};
pub(crate) use editor_schema::editor_schema;
pub(crate) use extensions::{Registered, Route};
pub(crate) use kinds::misspelt;
pub(crate) use paths::{Paths, Substitution, read_each};
use previous::{Predecessors, Previous};

pub(crate) const NOTHING_TO_CHECK: Code = Code::error(
    "nothing-to-check",
    "The input lacks the objects that the command needs. `render` needs a Cluster. `validate` and \
     its `--previous` each need a Cluster or a ClusterClass. `--crds` needs a \
     CustomResourceDefinition. `diff` needs an object in `--to`, and a Cluster on at least one \
     side. This is an error so that a wrong path cannot pass in CI.",
);

/// Every code of this module, for the manual.
pub(crate) const CODES: &[&Code] = &[
    &NOTHING_TO_CHECK,
    &kinds::MISSPELT_TYPE,
    &crate::clients::extension::UNKNOWN_EXTENSION,
    &EXTENSION_UNREACHABLE,
    &caren::CAREN_HANDLERS,
    &caren::REFUSED_AFTER_MOVE,
    &secrets::SECRET_NOT_GIVEN,
    &crate::resources::secrets::INVALID_SECRET,
    &crate::resources::secrets::SECRET_KEY_UNUSED,
];

/// The text of everything that [`Paths`] names.
pub(crate) struct Files {
    pub(crate) manifests: Vec<File>,
    pub(crate) crds: Vec<File>,
    pub(crate) previous: Vec<File>,
    pub(crate) variables: Option<Variables>,
    pub(crate) problems: Vec<Problem>,
}

/// The parsed input.
pub(crate) struct Input {
    manifests: Manifests,
    crds: Arc<[Value]>,
    /// The state before a change.
    previous: Manifests,
    problems: Vec<Problem>,
}

/// The result of rendering the input.
pub(crate) struct Run<Kept = Rendered> {
    pub(crate) clusters: Vec<Kept>,
    pub(crate) predecessors: Predecessors,
    pub(crate) report: Report,
    /// Whether the input could be read. If not, nothing was checked, because the missing objects
    /// would cause false findings.
    pub(crate) was_readable: bool,
}

impl<Kept> Run<Kept> {
    /// Turns the errors that do not prevent rendering into warnings, for commands that print
    /// objects.
    pub(crate) fn render_anyway(&mut self) {
        let problems = self
            .report
            .diagnostics
            .iter_mut()
            .map(|found| &mut found.problem);
        for problem in problems.filter(|problem| simulator::is_built_in(problem.code)) {
            problem.code = &simulator::RENDERED_ANYWAY;
        }
    }
}

impl Files {
    pub(crate) fn parse(self) -> Input {
        let mut problems = self.problems;
        let crds = parse_crds(self.crds, &mut problems).into_objects().into();
        let wants_previous = !self.previous.is_empty();
        let previous = Manifests::parse(self.previous, self.variables.as_ref(), &mut problems);
        let lacks = |kind| {
            !previous
                .objects()
                .iter()
                .any(|object| Object(object).is_core(kind))
        };
        if wants_previous && !has_error(&problems) && lacks("Cluster") && lacks("ClusterClass") {
            problems
                .push(NOTHING_TO_CHECK.about("--previous holds no Cluster and no ClusterClass"));
        }
        Input {
            manifests: Manifests::parse(self.manifests, self.variables.as_ref(), &mut problems),
            crds,
            previous,
            problems,
        }
    }
}

impl Input {
    pub(crate) fn of(manifests: Manifests, crds: Arc<[Value]>, problems: Vec<Problem>) -> Self {
        Self {
            manifests,
            crds,
            previous: Manifests::default(),
            problems,
        }
    }

    pub(crate) fn objects(&self) -> &[Value] {
        self.manifests.objects()
    }

    /// The objects before a change. There are none without `--previous`.
    pub(crate) fn previous(&self) -> Vec<Value> {
        previous::completed(self.previous.objects(), self.objects())
    }

    pub(crate) fn crds(&self) -> &[Value] {
        &self.crds
    }

    /// The report on an input that could not be read.
    pub(crate) fn faults(&self) -> Option<Report> {
        has_error(&self.problems).then(|| self.problems.clone().into())
    }

    /// A notice if a class has templates for which there is no schema.
    pub(crate) fn unchecked_kinds(&self) -> Option<Problem> {
        let kinds = simulator::unchecked_kinds(self.objects(), self.crds())?;
        let notice = SCHEMA_NOT_CHECKED.about(format!("the fields of {kinds} were not checked"));
        Some(notice.help("give the providers' CRDs with --crds"))
    }

    pub(crate) fn allow_crd_refusals(&mut self) {
        allow::allow_refusals(Arc::make_mut(&mut self.crds));
    }

    pub(crate) fn locator(&self) -> Locator<'_> {
        Locator::new(&self.manifests)
    }

    /// How many objects there are of one of Cluster API's own kinds.
    pub(crate) fn count(&self, kind: &str) -> usize {
        self.objects()
            .iter()
            .filter(|object| Object(object).is_core(kind))
            .count()
    }

    /// Refuses an input that has none of the `wanted` kinds.
    pub(crate) fn require_any(&mut self, wanted: &[&str]) {
        let is_explained = has_error(&self.problems)
            || self
                .objects()
                .iter()
                .any(|object| kinds::misspelt(object).is_some());
        if is_explained || wanted.iter().any(|kind| self.count(kind) > 0) {
            return;
        }
        let help = if self.count("ClusterClass") > 0 {
            "add a Cluster with -f, or check the class alone with `topopatch validate`"
        } else {
            "give -f a Cluster of cluster.x-k8s.io, its ClusterClass and the class's templates"
        };
        let message = format!("the input holds no {}", wanted.join(" and no "));
        self.problems
            .push(NOTHING_TO_CHECK.about(message).help(help));
    }

    pub(crate) fn render(&self, extensions: &Registered) -> Run {
        self.render_keeping(extensions, |rendered| rendered)
    }

    /// Renders each Cluster, and stores only what `keep` returns for it. The findings go into the
    /// report.
    pub(crate) fn render_keeping<Kept: Send>(
        &self,
        extensions: &Registered,
        keep: impl Fn(Rendered) -> Kept + Sync,
    ) -> Run<Kept> {
        let was_readable = !has_error(&self.problems);
        let objects = if was_readable { self.objects() } else { &[] };
        let before = previous::completed(self.previous.objects(), objects);
        let previous = Previous::new(&before, objects, self.crds(), extensions);
        let finish = |mut rendered: Rendered| {
            extensions.add_made(&mut rendered);
            let findings = previous.judge(&rendered);
            ((rendered.cluster.clone(), findings), keep(rendered))
        };
        let outcome = simulator::render_keeping(objects, self.crds(), extensions, finish);
        let (own, clusters): (Vec<_>, _) = outcome.clusters.into_iter().unzip();

        let mut general = outcome.findings;
        general.extend(objects.iter().filter_map(kinds::misspelt));
        let general = general.iter().map(|finding| (None, finding));
        let particular = (own.iter())
            .flat_map(|(id, findings)| findings.iter().map(move |finding| (Some(id), finding)));
        Run {
            report: report(
                self.problems.clone(),
                general.chain(particular),
                &self.locator(),
            ),
            clusters,
            predecessors: previous.predecessors,
            was_readable,
        }
    }
}

/// Like [`Report::new`], but omits warnings about a deliberately escaped `${VAR}`, and those that
/// an annotation accepts.
pub(crate) fn report<'a>(
    problems: Vec<Problem>,
    findings: impl Iterator<Item = (Option<&'a ObjectId>, &'a Finding)>,
    locator: &Locator,
) -> Report {
    let is_meant = |(cluster, finding): &(Option<&ObjectId>, &Finding)| {
        allow::is_annotated(finding, *cluster, locator)
            || (*finding.code == NOT_SUBSTITUTED
                && cluster.is_some_and(|id| locator.has_only_escaped_variables(id)))
    };
    Report::new(problems, findings.filter(|found| !is_meant(found)), locator)
}

pub(crate) fn parse_crds(files: Vec<File>, problems: &mut Vec<Problem>) -> Manifests {
    let wants_crds = !files.is_empty();
    // A provider's components file asks for credentials that its CRDs do not need.
    let crds = Manifests::parse(files, None, problems);
    let is_crd = |object: &Value| object["kind"] == "CustomResourceDefinition";
    if wants_crds && !has_error(problems) && !crds.objects().iter().any(is_crd) {
        problems.push(NOTHING_TO_CHECK.about("--crds holds no CustomResourceDefinition"));
    }
    crds
}

pub(crate) fn has_error(problems: &[Problem]) -> bool {
    problems
        .iter()
        .any(|problem| problem.code.severity == Severity::Error)
}
