//! Golden tests for a ClusterClass: each Cluster file against the objects or findings beside it.

mod case;
mod compare;
mod config;
mod coverage;
mod expected;
mod fields;
pub(crate) mod junit;
mod suite;
pub(crate) mod text;
mod verdicts;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, ensure};
use rayon::prelude::*;

use crate::base::finding::Severity;
use crate::clients::extension::Remote;
use crate::engine::hooks::Extension;
use crate::input::files::is_manifest;
use crate::input::report::Report;
use coverage::Coverage;
use suite::Suite;

/// The extensions that cases may call.
pub(crate) struct Tools<'a> {
    pub(crate) extension: &'a Arc<Extension>,
    /// Connects to the extensions other than topopatch.
    pub(crate) remotes: &'a (dyn Fn() -> Result<BTreeMap<String, Remote>> + Sync),
}

/// The results of one suite.
pub(crate) struct Results {
    folder: PathBuf,
    outcomes: Vec<Outcome>,
    /// The patches and generators that no case exercised.
    gaps: Vec<String>,
}

/// The result of one case, or of an expected file that has no case.
struct Outcome {
    path: PathBuf,
    status: Status,
    summary: String,
    details: String,
}

/// From the best to the worst.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Status {
    Passed,
    Updated,
    Removed,
    Failed,
    /// There was nothing to compare.
    Error,
}

/// Every suite, read and ready to run.
pub(crate) struct Suites(Vec<Suite>);

impl<'a> Tools<'a> {
    /// Returns tools that call no other extension.
    pub(crate) fn of(extension: &'a Arc<Extension>) -> Self {
        let remotes = &|| Ok(BTreeMap::new());
        Self { extension, remotes }
    }
}

impl Suites {
    /// Finds the suites, or returns a report of the files that cannot be read. No case may run in
    /// that event, because an update would remove the expected files of a case that was not
    /// recognised.
    pub(crate) fn find(path: &Path) -> Result<Result<Self, Report>> {
        let mut problems = Vec::new();
        let suites = suite::find(path, &mut problems)?;
        problems.retain(|problem| problem.code.severity == Severity::Error);
        if !problems.is_empty() {
            return Ok(Err(problems.into()));
        }
        ensure!(
            suites.iter().any(|suite| !suite.cases.is_empty()),
            "found no case in {}: a case is a .yaml, .yml or .json file that holds a Cluster. If \
             any folder has a {}, only the cases in such folders are run",
            path.display(),
            config::NAME
        );
        Ok(Ok(Self(suites)))
    }

    /// Runs every case. Files are written only if `updates` is set.
    pub(crate) fn run(&self, tools: &Tools, updates: bool) -> Result<Vec<Results>> {
        let suites = self.0.par_iter();
        suites.map(|suite| run(suite, tools, updates)).collect()
    }
}

/// Whether a file of this name would be read as part of a suite.
pub(crate) fn is_input(path: &Path) -> bool {
    is_manifest(path) || path.ends_with(config::NAME) || expected::case_of(path).is_some()
}

impl Results {
    pub(crate) fn have_failed(&self) -> bool {
        let mut statuses = self.outcomes.iter().map(|outcome| outcome.status);
        statuses.any(|status| matches!(status, Status::Failed | Status::Error))
    }
}

fn run(suite: &Suite, tools: &Tools, updates: bool) -> Result<Results> {
    let cases = suite.cases.par_iter();
    let ran = cases.map(|case| case::run(suite, case, tools, updates));
    let (mut outcomes, mut coverage) = (Vec::new(), Coverage::default());
    for (outcome, exercised) in ran.collect::<Result<Vec<_>>>()? {
        outcomes.push(outcome);
        coverage.add(exercised);
    }
    for path in &suite.orphans {
        let updates = updates && expected::is_generated(path);
        if updates {
            expected::write(path, "")?;
        }
        outcomes.push(Outcome {
            path: path.clone(),
            status: if updates {
                Status::Removed
            } else {
                Status::Error
            },
            summary: "it has no case".to_owned(),
            details: String::new(),
        });
    }
    Ok(Results {
        folder: suite.folder.clone(),
        outcomes,
        gaps: Some(coverage.gaps())
            .filter(|_| suite.is_whole)
            .unwrap_or_default(),
    })
}
