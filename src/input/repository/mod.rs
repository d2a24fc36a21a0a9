//! What people keep in a repository: plain manifests, kustomizations, Helm charts, and the objects
//! of Flux and Argo CD that point to those. The real programs build them.
//!
//! Anyone can open a pull request, so nothing is fetched, no plugin runs, and no file outside the
//! repository is read, unless a [`Trust`] allows it.

mod argo;
mod build;
mod codes;
mod flux;
mod folder;
mod follow;
mod git;
mod helm;
mod kustomization;
mod kustomize;
mod outputs;
mod pointer;
mod post_build;
mod program;
mod tree;
mod unit;

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use clap::ValueEnum;
use itertools::Itertools;
use serde_json::Value;

use super::files::{self, File, Location, Problem, Variables};
use codes::BUILD_FAILED;
use codes::VALUES_NOT_USED;
pub(crate) use codes::{BAD_REVISION, CODES, MISSING_PROGRAM, SOURCE_CHANGED, SOURCE_NOT_FOLLOWED};
pub(crate) use git::{Checkouts, Range};
pub(crate) use outputs::Outputs;
use program::Fault;
use tree::Tree;

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub(crate) enum Trust {
    /// Allow a kustomization to fetch remote resources
    Remote,
    /// Allow a kustomization to run plugins and Helm, and therefore any program
    Plugins,
    /// Allow links and kustomizations to lead outside the Git repository
    Outside,
}

/// How folders are built.
#[derive(Debug, Default, clap::Args)]
pub(crate) struct Options {
    /// Values for each Helm chart among the paths. Later files take precedence
    #[arg(long, value_name = "FILE")]
    pub(crate) values: Vec<PathBuf>,

    /// Allow the input to do something that would be unsafe in an untrusted pull request
    #[arg(long, value_name = "WHAT", value_delimiter = ',')]
    pub(crate) trust: Vec<Trust>,
}

/// Reads the paths of one option.
#[derive(Clone, Copy, Default)]
pub(crate) struct Reader<'a> {
    pub(crate) trust: &'a [Trust],
    pub(crate) values: &'a [File],
    /// The variables from the command line, which replace those that Flux would read from its
    /// management cluster.
    pub(crate) variables: Option<&'a Variables>,
    /// The side of `--git` in which all the paths lie.
    pub(crate) checkout: Option<&'a Tree>,
    /// Whether an empty folder is a valid state, and not an error.
    pub(crate) may_be_empty: bool,
    /// The earlier revision. A file that was part of a build there, and is part of no build here,
    /// is no longer applied.
    pub(crate) earlier: Option<&'a Contents>,
    /// Shared by the two sides of `--git`.
    pub(crate) outputs: Option<&'a Outputs>,
}

#[derive(Default)]
pub(crate) struct Contents {
    pub(crate) files: Vec<File>,
    pub(crate) sources: Vec<Source>,
    has_chart: bool,
    /// The names of the files under the paths that were read only as a part of another build.
    parts: HashSet<String>,
}

/// Where a Flux or Argo CD object gets its manifests or its values.
#[derive(Clone, Debug)]
pub(crate) struct Source {
    pub(crate) name: String,
    /// Why the source could not be read, as a clause that follows "because".
    pub(crate) gap: Option<String>,
    /// Everything known about the source that no build shows, or null.
    pub(crate) state: Value,
    /// Whether its annotation says that it has nothing to do with Clusters.
    pub(crate) is_accepted: bool,
    pub(crate) location: Option<Location>,
}

/// What every build of one repository shares.
struct Context<'a> {
    tree: &'a Tree,
    trust: &'a [Trust],
    variables: Option<&'a Variables>,
    outputs: Option<&'a Outputs>,
}

impl Trust {
    fn help(self) -> String {
        let name = self
            .to_possible_value()
            .map(|value| value.get_name().to_owned());
        format!(
            "if you trust everyone who can change this input, pass --trust {}",
            name.unwrap_or_default()
        )
    }
}

impl Reader<'_> {
    pub(crate) fn read(&self, paths: &[PathBuf], problems: &mut Vec<Problem>) -> Contents {
        let (mut contents, mut seen, mut found) = (Contents::default(), HashSet::new(), Vec::new());
        let tree_of = |path: &&Path| {
            (self.checkout.cloned()).unwrap_or_else(|| Tree::around(path, self.trust))
        };
        for (tree, paths) in &paths.iter().map(PathBuf::as_path).chunk_by(tree_of) {
            let context = Context {
                tree: &tree,
                trust: self.trust,
                variables: self.variables,
                outputs: self.outputs,
            };
            let units = unit::find(
                self,
                &context,
                &paths.collect_vec(),
                &mut seen,
                &mut contents,
                &mut found,
            );
            follow::all(self, &context, units, &mut contents, &mut found);
        }
        if let Err(problem) = files::check_total(&contents.files) {
            contents.files.clear();
            found.push(problem);
        }
        // Each overlay meets the fault of its base, and one program that is missing fails every build.
        let identity = |problem: &Problem| match problem.code {
            code if *code == MISSING_PROGRAM => (problem.help.concat(), None),
            _ => (
                problem.message.clone(),
                problem.location.as_ref().map(ToString::to_string),
            ),
        };
        problems.extend(found.into_iter().unique_by(identity));
        contents
    }
}

impl Contents {
    /// The files, with a notice for each source that was not followed.
    pub(crate) fn into_files(self, problems: &mut Vec<Problem>) -> Vec<File> {
        problems.extend(self.sources.iter().filter_map(Source::notice));
        self.files
    }
}

/// Reports an error if there are `values` and none of `all` has a chart to use them.
pub(crate) fn check_values<'a>(
    values: &[PathBuf],
    mut all: impl Iterator<Item = &'a Contents>,
) -> Option<Problem> {
    let file = values
        .first()
        .filter(|_| !all.any(|contents| contents.has_chart))?;
    let message = format!(
        "{} holds values, and no path is a Helm chart that takes them",
        file.display()
    );
    Some(VALUES_NOT_USED.about(message))
}

impl Source {
    pub(crate) fn notice(&self) -> Option<Problem> {
        let gap = self.gap.as_ref().filter(|_| !self.is_accepted)?;
        let message = format!("not all of {} was read, because {gap}", self.name);
        Some(
            SOURCE_NOT_FOLLOWED
                .about(message)
                .maybe_at(self.location.clone()),
        )
    }
}

impl Context<'_> {
    fn failure(&self, program: &str, folder: &Path, fault: &Fault) -> Problem {
        let name = self.tree.name(folder);
        match fault {
            Fault::Missing => {
                let others = if program == "kustomize" {
                    " or kubectl"
                } else {
                    ""
                };
                let problem = MISSING_PROGRAM
                    .about(format!("{name} needs {program}, which is not on the PATH"));
                problem.help(format!("install {program}{others}"))
            }
            _ => BUILD_FAILED.about(format!(
                "{program} cannot build {name}: {}",
                self.tree.renamed(&fault.to_string())
            )),
        }
    }
}

impl From<Vec<File>> for Contents {
    fn from(files: Vec<File>) -> Self {
        Self {
            files,
            ..Self::default()
        }
    }
}
