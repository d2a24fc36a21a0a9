//! Reads the paths on a command line as text files.

use std::collections::HashSet;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{fmt, fs};

use rayon::prelude::*;
use serde_json::Value;
use walkdir::{DirEntry, WalkDir};

use super::documents::{self, MAX_IN_FILE, Parsed};
use super::position::in_document;
use super::problem::{INPUT_TOO_LARGE, UNREADABLE_FILE, too_large_together};
use super::source::Source;
use super::{Location, MAX_FILE_BYTES, MAX_TOTAL_BYTES, Problem, Recipe, objects};
use crate::base::finding::{FieldPath, Severity};
use crate::base::yaml::Quota;

const STDIN: &str = "-";
const EXTENSIONS: [&str; 3] = ["yaml", "yml", "json"];

#[derive(Clone, Debug)]
pub(crate) struct File {
    /// The path as the user gave it.
    pub(super) name: String,
    /// Every line ends in `\n` alone.
    pub(super) text: String,
    /// Whether the file was found in a folder and not named by the user, so that it may be meant
    /// for another tool.
    pub(super) from_folder: bool,
    /// What it was built from, if a program wrote it.
    pub(super) recipe: Option<Arc<Recipe>>,
    /// Whether substitution is finished, so that every remaining `${` is meant to stay.
    pub(super) is_settled: bool,
}

/// A file that is yet to be read.
pub(crate) struct Entry {
    pub(crate) path: PathBuf,
    pub(crate) name: String,
    pub(crate) from_folder: bool,
}

/// Reads each file, each folder's manifests and, for `-`, standard input. No file is read twice.
pub(crate) fn read_all(paths: &[PathBuf], problems: &mut Vec<Problem>) -> Vec<File> {
    read_up_to(MAX_TOTAL_BYTES, paths, problems)
}

pub(super) fn read_up_to(most: usize, paths: &[PathBuf], problems: &mut Vec<Problem>) -> Vec<File> {
    let (mut seen, mut entries) = (HashSet::new(), Vec::new());
    for given in paths {
        let from_folder = given != STDIN && given.is_dir();
        let mut found = if from_folder {
            manifests_in(given, |_| true, problems)
        } else {
            vec![given.clone()]
        };
        problems.extend(found.is_empty().then(|| holds_nothing(given)));
        found.retain(|path| seen.insert(path.canonicalize().unwrap_or_else(|_| path.clone())));
        entries.extend(found.into_iter().map(|path| Entry {
            name: path.display().to_string(),
            path,
            from_folder,
        }));
    }
    let files = read_entries_up_to(most, &entries, problems);
    files.into_iter().flatten().collect()
}

/// Reads one file for each of `entries`, or none at all if they are too large together.
pub(crate) fn read_entries(entries: &[Entry], problems: &mut Vec<Problem>) -> Vec<Option<File>> {
    read_entries_up_to(MAX_TOTAL_BYTES, entries, problems)
}

fn read_entries_up_to(
    most: usize,
    entries: &[Entry],
    problems: &mut Vec<Problem>,
) -> Vec<Option<File>> {
    let total = AtomicUsize::new(0);
    let read_one = |entry: &Entry| {
        let from_folder = entry.from_folder;
        let file = File::read_as(&entry.path, &entry.name).map(|file| File {
            from_folder,
            ..file
        });
        let bytes = file.as_ref().map_or(0, |file| file.text.len());
        (total.fetch_add(bytes, Ordering::Relaxed) + bytes <= most).then_some(file)
    };
    let Some(read) = entries.par_iter().map(read_one).collect::<Option<Vec<_>>>() else {
        problems.push(past_total(most));
        return Vec::new();
    };
    let files = read
        .into_iter()
        .map(|file| file.map_err(|problem| problems.push(problem)).ok());
    files.collect()
}

pub(crate) fn check_total(files: &[File]) -> Result<(), Problem> {
    let total: usize = files.iter().map(|file| file.text.len()).sum();
    if total > MAX_TOTAL_BYTES {
        return Err(past_total(MAX_TOTAL_BYTES));
    }
    Ok(())
}

fn past_total(most: usize) -> Problem {
    too_large_together(format!("more than {} MiB", most >> 20))
}

pub(crate) fn holds_nothing(folder: &Path) -> Problem {
    UNREADABLE_FILE.about(format!(
        "{} holds no .yaml, .yml or .json file",
        folder.display()
    ))
}

/// Lists the manifests below `folder` recursively, sorted by name so that the order is the same on
/// every machine. `takes` can exclude a file or a whole folder.
pub(crate) fn manifests_in(
    folder: &Path,
    mut takes: impl FnMut(&DirEntry) -> bool,
    problems: &mut Vec<Problem>,
) -> Vec<PathBuf> {
    let mut found = Vec::new();
    let walk = WalkDir::new(folder).follow_links(true).sort_by_file_name();
    for entry in walk
        .into_iter()
        .filter_entry(|entry| is_visible(entry) && takes(entry))
    {
        match entry {
            Ok(entry) if entry.file_type().is_file() && is_manifest(entry.path()) => {
                found.push(entry.into_path());
            }
            Ok(_) => {}
            // A link that loops, or that dangles under another name, hides no manifest.
            Err(error) => {
                let path = error.path().unwrap_or(folder);
                let matters = is_manifest(path) || path.is_dir();
                if let Some(cause) = error.io_error().filter(|_| matters) {
                    problems.push(unreadable(path.display(), cause));
                }
            }
        }
    }
    found
}

pub(crate) fn is_visible(entry: &DirEntry) -> bool {
    entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".")
}

/// Whether a folder's file is read, going by its name.
pub(crate) fn is_manifest(path: &Path) -> bool {
    let extension = path.extension().unwrap_or_default();
    EXTENSIONS
        .iter()
        .any(|known| extension.eq_ignore_ascii_case(known))
}

impl File {
    pub(crate) fn name(&self) -> &str {
        &self.name
    }

    pub(crate) fn text(&self) -> &str {
        &self.text
    }

    pub(crate) fn found_in_folder(self) -> Self {
        Self {
            from_folder: true,
            ..self
        }
    }

    /// A program's output, in which nothing more is to be substituted.
    pub(crate) fn settled(name: String, text: String) -> Self {
        Self {
            name,
            text,
            from_folder: false,
            recipe: None,
            is_settled: true,
        }
    }

    pub(crate) fn built_from(self, recipe: Recipe) -> Self {
        Self {
            recipe: Some(Arc::new(recipe)),
            ..self
        }
    }

    /// Parses the first document, which is null if the file is empty.
    pub(crate) fn first_document(&self) -> Result<Value, Problem> {
        let mut problems = Vec::new();
        let (_, parsed) = self.parsed(&mut problems);
        match problems
            .into_iter()
            .find(|problem| problem.code.severity == Severity::Error)
        {
            Some(problem) => Err(problem),
            None => Ok(parsed
                .into_iter()
                .next()
                .map(|(_, value)| value)
                .unwrap_or_default()),
        }
    }

    /// Where a field of its first document is written.
    pub(crate) fn locate(&self, field: &FieldPath) -> Option<Location> {
        let (source, parsed) = self.parsed(&mut Vec::new());
        Some(in_document(&source, &parsed.first()?.0, field))
    }

    /// Whether it is for another tool, as Helm values are.
    pub(crate) fn is_foreign(&self) -> bool {
        let mut problems = Vec::new();
        let (source, parsed) = self.clone().found_in_folder().parsed(&mut problems);
        objects::is_foreign(&source, &parsed, &problems)
    }

    fn parsed(&self, problems: &mut Vec<Problem>) -> (Source, Parsed) {
        let source = Source::new(self.clone());
        let parsed = documents::parse(&source, &Quota::new(MAX_IN_FILE), problems);
        (source, parsed)
    }

    pub(crate) fn read(path: &Path) -> Result<Self, Problem> {
        Self::read_as(path, &path.display().to_string())
    }

    pub(crate) fn read_as(path: &Path, name: &str) -> Result<Self, Problem> {
        if path == STDIN {
            return Self::from_reader("<stdin>", io::stdin().lock());
        }
        let file = fs::File::open(path).map_err(|error| unreadable(name, &error))?;
        Self::from_reader(name, file)
    }

    pub(crate) fn from_reader(name: &str, reader: impl Read) -> Result<Self, Problem> {
        let mut bytes = Vec::new();
        let read = reader
            .take(MAX_FILE_BYTES as u64 + 1)
            .read_to_end(&mut bytes);
        if read.map_err(|error| unreadable(name, &error))? > MAX_FILE_BYTES {
            let message = format!("{name} is larger than {} MiB", MAX_FILE_BYTES >> 20);
            return Err(INPUT_TOO_LARGE
                .about(message)
                .help("split it into several files"));
        }
        let (text, encoding, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
        let file = Self {
            name: name.to_owned(),
            text: text.replace("\r\n", "\n").replace('\r', "\n"),
            from_folder: false,
            recipe: None,
            is_settled: false,
        };
        if !is_malformed {
            return Ok(file);
        }
        let offset = file.text.find(char::REPLACEMENT_CHARACTER).unwrap_or(0);
        let problem = UNREADABLE_FILE.about(format!("{name} is not {} text", encoding.name()));
        Err(problem
            .at(Source::new(file).position(offset))
            .help("save it as UTF-8"))
    }
}

pub(crate) fn unreadable(name: impl fmt::Display, cause: &io::Error) -> Problem {
    UNREADABLE_FILE.about(format!("cannot read {name}: {cause}"))
}
