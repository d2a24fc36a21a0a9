//! The flags that name the input, and the reading of it.

use std::path::{Path, PathBuf};

use super::{Files, has_error};
use crate::input::files::{self, File, Problem, Variables};
use crate::input::repository::{self, Reader};

/// Where the input is, and what to substitute in it.
#[derive(Debug, clap::Args)]
pub(crate) struct Paths {
    /// A manifest, a folder that is searched recursively for manifests, or - for standard input
    #[arg(short, long = "filename", value_name = "PATH", required = true, num_args = 1..)]
    #[arg(value_hint = clap::ValueHint::AnyPath)]
    files: Vec<PathBuf>,

    #[command(flatten)]
    substitution: Substitution,

    #[command(flatten)]
    building: repository::Options,

    /// The providers' CRDs, which are used to validate and default the templates and the rendered
    /// objects
    #[arg(long, value_name = "PATH", num_args = 1.., value_hint = clap::ValueHint::AnyPath)]
    crds: Vec<PathBuf>,
}

/// Where the values of `${VAR}` come from.
#[derive(Debug, clap::Args)]
pub(crate) struct Substitution {
    /// Substitute ${VAR} from the environment, as clusterctl does
    #[arg(long)]
    env: bool,

    /// Substitute ${VAR} from this file of NAME=value lines. --env and later files take precedence
    #[arg(long = "env-file", value_name = "FILE")]
    env_files: Vec<PathBuf>,
}

impl Paths {
    pub(crate) fn is_empty(&self) -> bool {
        self.files.is_empty()
    }

    /// Whether values from the environment, an env file or a file of Helm values go into the input.
    pub(crate) fn substitutes(&self) -> bool {
        self.substitution.env
            || !self.substitution.env_files.is_empty()
            || !self.building.values.is_empty()
    }

    /// The values of each flag that takes many.
    pub(crate) fn lists(&mut self) -> impl Iterator<Item = &mut Vec<PathBuf>> {
        [&mut self.files, &mut self.crds].into_iter()
    }

    /// Reads the files. This is the only step that may wait for standard input.
    pub(crate) fn read(&self, previous: &[PathBuf]) -> Files {
        let mut problems = Vec::new();
        let variables = self.substitution.variables(&[], File::read, &mut problems);
        let values = read_each(&self.building.values, File::read, &mut problems);
        // Without all of their values, every `${VAR}` would be reported too.
        let (paths, previous) = if problems.is_empty() {
            (&self.files[..], previous)
        } else {
            (&[][..], &[][..])
        };
        let reader = Reader {
            trust: &self.building.trust,
            values: &values,
            variables: variables.as_ref(),
            ..Reader::default()
        };
        let [manifests, previous] =
            [paths, previous].map(|paths| reader.read(paths, &mut problems));
        if !has_error(&problems) {
            problems.extend(repository::check_values(
                &self.building.values,
                [&manifests, &previous].into_iter(),
            ));
        }
        Files {
            manifests: manifests.into_files(&mut problems),
            crds: files::read_all(&self.crds, &mut problems),
            previous: previous.files,
            variables,
            problems,
        }
    }
}

impl Substitution {
    /// `more` are env files that come after those of the flag.
    pub(crate) fn variables(
        &self,
        more: &[PathBuf],
        read: impl Fn(&Path) -> Result<File, Problem>,
        problems: &mut Vec<Problem>,
    ) -> Option<Variables> {
        if !self.env && self.env_files.is_empty() && more.is_empty() {
            return None;
        }
        let environment = std::env::vars_os()
            .filter(|_| self.env)
            .map(|(name, value)| {
                (
                    name.to_string_lossy().into(),
                    value.to_string_lossy().into(),
                )
            });
        let mut variables = Variables::new(environment.collect());
        variables.read_files(&[&self.env_files, more].concat(), read, problems);
        Some(variables)
    }
}

pub(crate) fn read_each(
    paths: &[PathBuf],
    read: impl Fn(&Path) -> Result<File, Problem>,
    problems: &mut Vec<Problem>,
) -> Vec<File> {
    let files = paths
        .iter()
        .map(|path| read(path).map_err(|problem| problems.push(problem)));
    files.flatten().collect()
}
