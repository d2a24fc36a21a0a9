//! The flags that name the input, and the reading of it.

use std::path::PathBuf;

use super::Files;
use crate::input::files::{self, Problem, Variables};

/// Where the input is, and what to substitute in it.
#[derive(Debug, clap::Args)]
pub(crate) struct Paths {
    /// A manifest, a folder of them at any depth, or - for standard input
    #[arg(short, long = "filename", value_name = "PATH", required = true, num_args = 1..)]
    #[arg(value_hint = clap::ValueHint::AnyPath)]
    files: Vec<PathBuf>,

    #[command(flatten)]
    substitution: Substitution,

    /// The providers' CRDs, to check and default templates and results against
    #[arg(long, value_name = "PATH", num_args = 1.., value_hint = clap::ValueHint::AnyPath)]
    crds: Vec<PathBuf>,
}

/// Where the values of `${VAR}` come from.
#[derive(Debug, clap::Args)]
pub(crate) struct Substitution {
    /// Substitute ${VAR} from the environment, as clusterctl does
    #[arg(long)]
    env: bool,

    /// Substitute ${VAR} from this file of NAME=value lines; --env and later files win
    #[arg(long = "env-file", value_name = "FILE")]
    env_files: Vec<PathBuf>,
}

impl Paths {
    pub(crate) fn is_empty(&self) -> bool {
        self.files.is_empty()
    }

    /// The values of each flag that takes many.
    pub(crate) fn lists(&mut self) -> impl Iterator<Item = &mut Vec<PathBuf>> {
        [&mut self.files, &mut self.crds].into_iter()
    }

    /// The only step that may wait for standard input.
    pub(crate) fn read(&self, previous: &[PathBuf]) -> Files {
        let mut problems = Vec::new();
        let variables = self.substitution.variables(&mut problems);
        // Without all of their values, every `${VAR}` would be reported too.
        let (paths, previous) = if problems.is_empty() {
            (&self.files[..], previous)
        } else {
            (&[][..], &[][..])
        };
        Files {
            manifests: files::read_all(paths, &mut problems),
            crds: files::read_all(&self.crds, &mut problems),
            previous: files::read_all(previous, &mut problems),
            variables,
            problems,
        }
    }
}

impl Substitution {
    pub(crate) fn variables(&self, problems: &mut Vec<Problem>) -> Option<Variables> {
        if !self.env && self.env_files.is_empty() {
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
        variables.read_files(&self.env_files, problems);
        Some(variables)
    }
}
