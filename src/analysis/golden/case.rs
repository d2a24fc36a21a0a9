//! Runs one case.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;

use super::compare::{self, Actual, Difference};
use super::coverage::Coverage;
use super::expected::Expected;
use super::suite::Suite;
use super::{Outcome, Status, Tools, config, fields, verdicts};
use crate::analysis::fleet;
use crate::analysis::provenance;
use crate::analysis::render::Registered;
use crate::base::finding::{Severity, counted};
use crate::clients::extension::EXTENSION_UNREACHABLE;
use crate::input::files::File;
use crate::input::report::Report;
use crate::simulator::Random;

pub(super) fn run(
    suite: &Suite,
    (path, file): &(PathBuf, File),
    tools: &Tools,
    updates: bool,
) -> Result<(Outcome, Coverage)> {
    let input = &suite.input(file);
    let extensions = Registered::new(
        Arc::clone(tools.extension),
        (tools.remotes)()?,
        input.objects(),
    );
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
        let path = path.clone();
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
            "it has no ClusterClass: put one in the same folder, or list one under `files` in {}",
            config::NAME
        );
        return outcome(Status::Error, Difference::showing(&summary, &[]));
    }
    if objects.is_empty() && !is_refused {
        let summary = "it renders nothing";
        return outcome(Status::Error, Difference::showing(summary, &findings));
    }
    let actual = Actual {
        input,
        extensions: &extensions,
        clusters: &run.clusters,
        objects: &objects,
        findings: &findings,
        blames: &blames,
    };
    let expected = Expected::of(path);
    let (mut status, mut difference) = recorded(&expected, &actual, updates)?;
    for (other, more) in asserted(suite, file, &expected, &actual, tools, updates)? {
        difference = if status == Status::Passed {
            more
        } else {
            difference.and(more)
        };
        status = status.max(other);
    }
    outcome(status, difference)
}

/// Compares the objects and the findings.
fn recorded(expected: &Expected, actual: &Actual, updates: bool) -> Result<(Status, Difference)> {
    let (objects, findings) = (actual.objects, actual.findings);
    let wants_objects = expected.wants_objects();
    let is_new = !expected.exists() && wants_objects;
    let mut problems = Vec::new();
    let old_objects = expected.objects(&mut problems);
    let old_findings = expected.findings(&mut problems);
    let is_damaged = !problems.is_empty();

    let in_objects = wants_objects
        .then(|| compare::objects(&old_objects, actual))
        .transpose()?
        .flatten();
    let in_findings = compare::findings(old_findings, findings);
    // A file that still holds stays as it is, with its comments and line endings.
    if updates && wants_objects && (is_damaged || in_objects.is_some()) {
        expected.write_objects(objects)?;
    }
    if updates && (is_damaged || in_findings.is_some()) {
        expected.write_findings(findings)?;
    }

    let (failure, difference) = if is_damaged {
        (Status::Error, unreadable(&problems.into()))
    } else if is_new {
        let counts = [(objects.len(), "object"), (findings.len(), "finding")];
        let [objects, found] = counts.map(|(count, noun)| counted(count, noun));
        let state = if updates {
            "it is new"
        } else {
            "it has no expectations"
        };
        let summary = format!("{state}, and gives {objects} and {found}");
        (Status::Error, Difference::showing(&summary, findings))
    } else if let Some(both) = [in_objects, in_findings]
        .into_iter()
        .flatten()
        .reduce(Difference::and)
    {
        (Status::Failed, both)
    } else {
        return Ok((Status::Passed, Difference::default()));
    };
    Ok((if updates { Status::Updated } else { failure }, difference))
}

/// Compares the fields and the verdicts, if the case has any. A person wrote the fields, so an
/// update leaves those alone.
fn asserted(
    suite: &Suite,
    case: &File,
    expected: &Expected,
    actual: &Actual,
    tools: &Tools,
    updates: bool,
) -> Result<Vec<(Status, Difference)>> {
    let (mut problems, mut found) = (Vec::new(), Vec::new());
    let in_fields =
        (expected.fields(&mut problems)).and_then(|fields| fields::compare(&fields, actual.blames));
    found.extend(in_fields.map(|difference| (Status::Failed, difference)));
    if let Some(before) = expected.before(&mut problems) {
        let remotes = [(tools.remotes)()?, (tools.remotes)()?];
        let preview = fleet::run(&suite.change(before, case), tools.extension, remotes);
        let Some(now) = preview.fleet.as_ref().map(verdicts::lines) else {
            return Ok(vec![(Status::Error, unreadable(&preview.report))]);
        };
        if let Some(difference) = verdicts::compare(&expected.verdicts(&mut problems), &now) {
            updates.then(|| expected.write_verdicts(&now)).transpose()?;
            found.push((
                if updates {
                    Status::Updated
                } else {
                    Status::Failed
                },
                difference,
            ));
        }
    }
    found.extend((!problems.is_empty()).then(|| (Status::Error, unreadable(&problems.into()))));
    Ok(found)
}

fn unreadable(report: &Report) -> Difference {
    Difference::showing("its expected files cannot be read", &report.briefs())
}
