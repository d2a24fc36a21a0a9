//! The files beside a case. Their format is a promise to users: see `docs/how-to/golden-tests.md`.
//!
//! None of the names has a manifest's extension, so that tools which read the folder do not treat
//! the expected objects as input or apply them to a cluster.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::Value;

use crate::base::yaml;
use crate::input::files::{File, Manifests, Problem, is_manifest};
use crate::input::report::{Brief, plain};

const OBJECTS: &str = "expected-objects";
const FINDINGS: &str = "expected-findings";
const FIELDS: &str = "expected-fields";
const VERDICTS: &str = "expected-verdicts";
const BEFORE: &str = "before";

pub(super) struct Expected {
    fields: PathBuf,
    verdicts: PathBuf,
    before: PathBuf,
    objects: PathBuf,
    findings: PathBuf,
}

/// The case that the file at `path` belongs to, if it is an expectation.
pub(super) fn case_of(path: &Path) -> Option<PathBuf> {
    let (extension, case) = (path.extension()?, path.with_extension(""));
    let is_known = [OBJECTS, FINDINGS, FIELDS, VERDICTS]
        .iter()
        .any(|known| extension == *known);
    (is_known && is_manifest(&case)).then_some(case)
}

/// Whether `--update` can write such a file again, and so may remove it.
pub(super) fn is_generated(path: &Path) -> bool {
    path.extension().is_none_or(|extension| extension != FIELDS)
}

impl Expected {
    pub(super) fn of(case: &Path) -> Self {
        Self {
            fields: case.with_added_extension(FIELDS),
            verdicts: case.with_added_extension(VERDICTS),
            before: case.with_added_extension(BEFORE),
            objects: case.with_added_extension(OBJECTS),
            findings: case.with_added_extension(FINDINGS),
        }
    }

    pub(super) fn exists(&self) -> bool {
        [&self.objects, &self.findings, &self.fields, &self.verdicts]
            .iter()
            .any(|path| path.exists())
    }

    /// Whether to compare all objects. A case with expected fields or verdicts does so only if it
    /// also has expected objects.
    pub(super) fn wants_objects(&self) -> bool {
        self.objects.exists() || !(self.fields.exists() || self.before.exists())
    }

    pub(super) fn fields(&self, problems: &mut Vec<Problem>) -> Option<Value> {
        let document = read(&self.fields, problems)?.first_document();
        document.map_err(|problem| problems.push(problem)).ok()
    }

    /// Reads the state before the change. Expected verdicts without that file are an error.
    pub(super) fn before(&self, problems: &mut Vec<Problem>) -> Option<File> {
        let file =
            (self.before.exists() || self.verdicts.exists()).then(|| File::read(&self.before))?;
        file.map_err(|problem| problems.push(problem)).ok()
    }

    pub(super) fn verdicts(&self, problems: &mut Vec<Problem>) -> Vec<String> {
        lines(&self.verdicts, problems)
    }

    pub(super) fn write_verdicts(&self, verdicts: &[String]) -> Result<()> {
        write(&self.verdicts, &(verdicts.join("\n") + "\n"))
    }

    pub(super) fn objects(&self, problems: &mut Vec<Problem>) -> Vec<Value> {
        let files = Vec::from_iter(read(&self.objects, problems));
        Manifests::parse(files, None, problems).into_objects()
    }

    /// Reads the expected findings, each in the form of [`Brief::identity`].
    pub(super) fn findings(&self, problems: &mut Vec<Problem>) -> Vec<String> {
        lines(&self.findings, problems)
    }

    pub(super) fn write_objects(&self, objects: &[Value]) -> Result<()> {
        let documents = objects.iter().map(yaml::to_document);
        write(&self.objects, &documents.collect::<Result<String, _>>()?)
    }

    /// Writes the expected findings. Each message is only a comment for reviewers.
    pub(super) fn write_findings(&self, findings: &[Brief]) -> Result<()> {
        let entry = |found: &Brief| format!("# {}\n{}\n", plain(&found.message), found.identity);
        write(
            &self.findings,
            &findings.iter().map(entry).collect::<String>(),
        )
    }
}

fn lines(path: &Path, problems: &mut Vec<Problem>) -> Vec<String> {
    let file = read(path, problems);
    let lines = file
        .iter()
        .flat_map(|file| file.text().lines().map(str::trim));
    let lines = lines.filter(|line| !line.is_empty() && !line.starts_with('#'));
    lines.map(str::to_owned).collect()
}

fn read(path: &Path, problems: &mut Vec<Problem>) -> Option<File> {
    let file = path.exists().then(|| File::read(path))?;
    file.map_err(|problem| problems.push(problem)).ok()
}

/// Writes a file, or removes it if `text` is empty.
pub(super) fn write(path: &Path, text: &str) -> Result<()> {
    let result = match text {
        "" => fs::remove_file(path),
        _ => fs::write(path, text),
    };
    match result {
        Err(error) if text.is_empty() && error.kind() == ErrorKind::NotFound => Ok(()),
        result => result.with_context(|| format!("cannot write {}", path.display())),
    }
}
