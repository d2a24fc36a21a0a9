//! `ManifestService`, which runs the command line's pipeline on a request instead of files.
//!
//! Each function also returns whether its response is a success.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::proto::{
    self, DiffRequest, DiffResponse, RenderRequest, RenderResponse, Status, Substitution,
    ValidateRequest, ValidateResponse,
};
use crate::analysis::diff::Verdict;
use crate::analysis::diff::print::{self, Format};
use crate::analysis::fleet::{self, Sources};
use crate::analysis::render::{Files, Registered, Run};
use crate::base::finding::Severity;
use crate::engine::hooks::Extension;
use crate::input::files::{File, Problem, Variables};
use crate::input::report::Report;

pub(super) fn render(extension: &Arc<Extension>, request: RenderRequest) -> (bool, RenderResponse) {
    let request = ValidateRequest {
        manifests: request.manifests,
        crds: request.crds,
        substitution: request.substitution,
        previous: Vec::new(),
    };
    let mut run = run(extension, request, &["Cluster"]);
    run.render_anyway();
    let (is_success, findings) = findings(&run.report);
    let clusters = run.clusters.into_iter().filter(|_| is_success);
    let clusters = clusters.map(|rendered| proto::RenderedCluster {
        cluster: Some((&rendered.cluster).into()),
        objects: rendered.objects.iter().map(ToString::to_string).collect(),
    });
    let response = RenderResponse {
        status: Status::of(is_success).into(),
        findings,
        clusters: clusters.collect(),
    };
    (is_success, response)
}

pub(super) fn validate(
    extension: &Arc<Extension>,
    request: ValidateRequest,
) -> (bool, ValidateResponse) {
    let run = run(extension, request, &["Cluster", "ClusterClass"]);
    let (is_success, findings) = findings(&run.report);
    let status = Status::of(is_success).into();
    (is_success, ValidateResponse { status, findings })
}

pub(super) fn diff(extension: &Arc<Extension>, request: DiffRequest) -> (bool, DiffResponse) {
    let mut problems = Vec::new();
    let sides = [
        read("before", request.before, &mut problems),
        read("manifests", request.manifests, &mut problems),
        read("after", request.after, &mut problems),
    ];
    let crds = read("crds", request.crds, &mut problems);
    let variables = request.substitution.map(variables);
    let sources = Sources::parse(sides, crds, variables.as_ref(), problems);
    let no_other_extension = Default::default();
    let preview = fleet::run(&sources, extension, no_other_extension);

    let fleet = preview.fleet.as_ref();
    let is_success = fleet.is_some_and(|fleet| !fleet.any(|verdict| verdict == Verdict::Refused));
    let markdown = fleet.and_then(|fleet| {
        let mut text = Vec::new();
        print::write(fleet, &preview.report, Format::Markdown, &mut text).ok()?;
        String::from_utf8(text).ok()
    });
    let response = DiffResponse {
        status: Status::of(is_success).into(),
        findings: findings(&preview.report).1,
        comparison: fleet.map(Into::into),
        markdown: markdown.unwrap_or_default(),
    };
    (is_success, response)
}

/// The manifests must hold an object of one of `kinds`.
fn run(extension: &Arc<Extension>, request: ValidateRequest, kinds: &[&str]) -> Run {
    let mut problems = Vec::new();
    let files = Files {
        manifests: read("manifests", request.manifests, &mut problems),
        crds: read("crds", request.crds, &mut problems),
        previous: read("previous", request.previous, &mut problems),
        variables: request.substitution.map(variables),
        problems,
    };
    let mut input = files.parse();
    input.require_any(kinds);
    let no_other_extension = BTreeMap::new();
    let extensions = Registered::new(Arc::clone(extension), no_other_extension, input.objects());
    input.render(&extensions)
}

/// Reads the request's files. A file without a name is named after its position in the request's
/// `field`.
fn read(field: &str, files: Vec<proto::File>, problems: &mut Vec<Problem>) -> Vec<File> {
    let files = files.into_iter().enumerate().filter_map(|(index, file)| {
        let name = Some(file.name).filter(|name| !name.is_empty());
        let name = name.unwrap_or_else(|| format!("{field}[{index}]"));
        let read = File::from_reader(&name, file.content.as_bytes());
        read.map_err(|problem| problems.push(problem)).ok()
    });
    files.collect()
}

fn variables(substitution: Substitution) -> Variables {
    Variables::new(substitution.values.into_iter().collect())
}

fn findings(report: &Report) -> (bool, Vec<proto::Finding>) {
    let findings = report.diagnostics.iter().map(Into::into);
    (report.count(Severity::Error) == 0, findings.collect())
}
