//! Runs one case.

use std::path::Path;

use anyhow::Result;

use super::compare::{self, Actual, Difference};
use super::coverage::Coverage;
use super::expected::Expected;
use super::{Outcome, Register, Status, config};
use crate::analysis::provenance;
use crate::analysis::render::Input;
use crate::base::finding::{Severity, counted};
use crate::clients::extension::EXTENSION_UNREACHABLE;
use crate::input::report::Report;
use crate::simulator::Random;

pub(super) fn run(
    path: &Path,
    input: &Input,
    register: &Register,
    updates: bool,
) -> Result<(Outcome, Coverage)> {
    let extensions = register(input.objects())?;
    let run = input.render(&extensions);
    let findings = run.report.briefs();
    let is_refused = run.report.count(Severity::Error) > 0;
    let rendered = run.clusters.iter().filter(|_| !is_refused);
    let objects: Vec<_> = rendered
        .flat_map(|cluster| cluster.objects.clone())
        .collect();
    let blames = provenance::record(
        input.objects(),
        input.crds(),
        &extensions,
        Random::Alike,
        |_| !is_refused,
    );
    let coverage = Coverage::of(input.objects(), &blames);
    let outcome = |status, Difference { summary, details }| {
        let path = path.to_owned();
        let outcome = Outcome {
            path,
            status,
            summary,
            details,
        };
        Ok((outcome, coverage))
    };

    // That says nothing of the class, and must not replace what the case expects.
    if findings.iter().any(|f| *f.code == EXTENSION_UNREACHABLE) {
        let summary = "an extension did not answer";
        return outcome(Status::Error, Difference::showing(summary, &findings));
    }
    // Recorded as a finding, this would pass for ever and test nothing.
    if is_refused && input.objects().iter().all(|o| o["kind"] != "ClusterClass") {
        let summary = format!(
            "it has no ClusterClass: put one beside it, or name one under `files` in {}",
            config::NAME
        );
        return outcome(Status::Error, Difference::showing(&summary, &[]));
    }
    if objects.is_empty() && !is_refused {
        let summary = "it renders nothing";
        return outcome(Status::Error, Difference::showing(summary, &findings));
    }
    let expected = Expected::of(path);
    let is_new = !expected.exists();
    let mut problems = Vec::new();
    let old_objects = expected.objects(&mut problems);
    let old_findings = expected.findings(&mut problems);
    let is_damaged = !problems.is_empty();

    let actual = Actual {
        input,
        extensions: &extensions,
        clusters: &run.clusters,
        objects: &objects,
        findings: &findings,
        blames: &blames,
    };
    let in_objects = compare::objects(&old_objects, &actual)?;
    let in_findings = compare::findings(old_findings, &findings);
    // A file that still holds stays as it is, with its comments and line endings.
    if updates && (is_damaged || in_objects.is_some()) {
        expected.write_objects(&objects)?;
    }
    if updates && (is_damaged || in_findings.is_some()) {
        expected.write_findings(&findings)?;
    }

    let (failure, difference) = if is_damaged {
        let problems = Report::from(problems).briefs();
        let summary = "what it expects cannot be read";
        (Status::Error, Difference::showing(summary, &problems))
    } else if is_new {
        let counts = [(objects.len(), "object"), (findings.len(), "finding")];
        let [objects, found] = counts.map(|(count, noun)| counted(count, noun));
        let state = if updates {
            "it is new"
        } else {
            "it has no expectations"
        };
        let summary = format!("{state}, and gives {objects} and {found}");
        (Status::Error, Difference::showing(&summary, &findings))
    } else if let Some(both) = [in_objects, in_findings]
        .into_iter()
        .flatten()
        .reduce(Difference::and)
    {
        (Status::Failed, both)
    } else {
        return outcome(Status::Passed, Difference::default());
    };
    outcome(if updates { Status::Updated } else { failure }, difference)
}
