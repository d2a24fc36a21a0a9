//! From the paths on a command line to text.

use std::collections::HashSet;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{fmt, fs};

use rayon::prelude::*;
use walkdir::{DirEntry, WalkDir};

use super::problem::{INPUT_TOO_LARGE, UNREADABLE_FILE, too_large_together};
use super::source::Source;
use super::{MAX_FILE_BYTES, MAX_TOTAL_BYTES, Problem};

const STDIN: &str = "-";
const EXTENSIONS: [&str; 3] = ["yaml", "yml", "json"];

#[derive(Clone, Debug)]
pub(crate) struct File {
    /// The path as the user gave it.
    pub(super) name: String,
    /// Every line ends in `\n` alone.
    pub(super) text: String,
    /// Nobody named this file, so it may be meant for another tool.
    pub(super) from_folder: bool,
}

/// Reads each file, each folder's manifests and, for `-`, standard input. No file is read twice.
pub(crate) fn read_all(paths: &[PathBuf], problems: &mut Vec<Problem>) -> Vec<File> {
    read_up_to(MAX_TOTAL_BYTES, paths, problems)
}

pub(super) fn read_up_to(most: usize, paths: &[PathBuf], problems: &mut Vec<Problem>) -> Vec<File> {
    let total = AtomicUsize::new(0);
    let read_one = |path: &PathBuf| {
        let file = File::read(path);
        let bytes = file.as_ref().map_or(0, |file| file.text.len());
        (total.fetch_add(bytes, Ordering::Relaxed) + bytes <= most).then_some(file)
    };
    let mut seen = HashSet::new();
    let mut files = Vec::new();
    for given in paths {
        let from_folder = given != STDIN && given.is_dir();
        let mut found = if from_folder {
            manifests_in(given, problems)
        } else {
            vec![given.clone()]
        };
        found.retain(|path| seen.insert(path.canonicalize().unwrap_or_else(|_| path.clone())));
        let Some(read) = found.par_iter().map(read_one).collect::<Option<Vec<_>>>() else {
            problems.push(too_large_together(format!("more than {} MiB", most >> 20)));
            return Vec::new();
        };
        for file in read {
            match file {
                Ok(file) => files.push(File {
                    from_folder,
                    ..file
                }),
                Err(problem) => problems.push(problem),
            }
        }
    }
    files
}

/// The manifests at any depth below `folder`, by name, so that the order is the same everywhere.
fn manifests_in(folder: &Path, problems: &mut Vec<Problem>) -> Vec<PathBuf> {
    let mut found = Vec::new();
    let walk = WalkDir::new(folder).follow_links(true).sort_by_file_name();
    for entry in walk.into_iter().filter_entry(is_visible) {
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
    if found.is_empty() {
        let message = format!("{} holds no .yaml, .yml or .json file", folder.display());
        problems.push(UNREADABLE_FILE.about(message));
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

    pub(crate) fn read(path: &Path) -> Result<Self, Problem> {
        if path == STDIN {
            return Self::from_reader("<stdin>", io::stdin().lock());
        }
        let name = path.display().to_string();
        let file = fs::File::open(path).map_err(|error| unreadable(&name, &error))?;
        Self::from_reader(&name, file)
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

fn unreadable(name: impl fmt::Display, cause: &io::Error) -> Problem {
    UNREADABLE_FILE.about(format!("cannot read {name}: {cause}"))
}
