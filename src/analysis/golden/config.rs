//! The file that marks a folder of cases, and names what they share.

use std::collections::HashMap;
use std::fs;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use serde::Deserialize;

use crate::input::files::{File, Problem, Variables};

/// The file is TOML and not YAML, so that `-f`, kubectl and GitOps controllers ignore it.
pub(super) const NAME: &str = "topopatch-test.toml";

/// The content of the file. Its paths are relative to the file's folder.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub(super) struct Config {
    pub(super) files: Vec<PathBuf>,
    pub(super) crds: Vec<PathBuf>,
    env_files: Vec<PathBuf>,
    env: Option<HashMap<String, String>>,
}

impl Config {
    /// Reads a folder's file, or returns the defaults if there is none.
    pub(super) fn of(folder: &Path) -> Result<Self> {
        let path = folder.join(NAME);
        if !path.exists() {
            return Ok(Self::default());
        }
        let bytes = fs::read(&path).with_context(|| format!("cannot read {}", path.display()))?;
        let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
        // The parser's own report quotes the line, which may hold a credential.
        let mut config: Self = toml::from_str(&text).map_err(|error| {
            let before = error.span().and_then(|span| text.get(..span.start));
            let line = before.unwrap_or_default().matches('\n').count() + 1;
            anyhow!("{}:{line}: {}", path.display(), error.message())
        })?;
        let lists = [&mut config.files, &mut config.crds, &mut config.env_files];
        for path in lists.into_iter().flatten() {
            *path = shortest(&folder.join(&*path));
        }
        Ok(config)
    }

    /// Returns the variables to substitute. The process's environment is never read, so that
    /// results are the same on every machine.
    pub(super) fn variables(&self, problems: &mut Vec<Problem>) -> Option<Variables> {
        if self.env.is_none() && self.env_files.is_empty() {
            return None;
        }
        let mut variables = Variables::new(self.env.clone().unwrap_or_default());
        variables.read_files(&self.env_files, File::read, problems);
        Some(variables)
    }
}

/// Removes `.` and `..` from `path`, unless a symbolic link makes that unsafe.
pub(super) fn shortest(path: &Path) -> PathBuf {
    let mut steps = Vec::new();
    for step in path.components() {
        match (step, steps.last()) {
            (Component::CurDir, _) => {}
            (Component::ParentDir, Some(Component::Normal(_))) => drop(steps.pop()),
            _ => steps.push(step),
        }
    }
    let short: PathBuf = steps.into_iter().collect();
    if short.canonicalize().ok() == path.canonicalize().ok() {
        short
    } else {
        path.to_owned()
    }
}
