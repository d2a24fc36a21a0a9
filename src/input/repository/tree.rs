//! One state of a repository on disk: its boundary, and the names of its files in reports.

use std::io;
use std::path::{Component, Path, PathBuf};

use super::Trust;
use super::codes::NOT_TRUSTED;
use crate::input::files::{File, Problem, unreadable};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Tree {
    /// The repository's root. It is `None` outside a Git repository, where the input has no
    /// boundary.
    pub(super) root: Option<PathBuf>,
    /// The root of the working tree, of which this may be another revision.
    pub(super) home: PathBuf,
    /// The prefix of each file name, as in `main:clusters/a.yaml`.
    pub(super) label: Option<String>,
    current_folder: PathBuf,
    may_leave: bool,
}

impl Tree {
    /// The working tree that holds `path`.
    pub(crate) fn around(path: &Path, trust: &[Trust]) -> Self {
        let real = path.canonicalize().unwrap_or_default();
        let root = (real.ancestors()).find(|a| a.is_absolute() && a.join(".git").exists());
        Self {
            root: root.map(Path::to_owned),
            home: root.map(Path::to_owned).unwrap_or_default(),
            label: None,
            current_folder: Path::new(".").canonicalize().unwrap_or_default(),
            may_leave: trust.contains(&Trust::Outside),
        }
    }

    /// Returns the tree for a revision of the same repository that was written to `root`.
    pub(super) fn at(&self, root: PathBuf, label: Option<String>) -> Self {
        Self {
            root: Some(root),
            label,
            ..self.clone()
        }
    }

    /// Maps a command-line path inside the repository to its location in this tree, whether or not
    /// it exists.
    pub(crate) fn place(&self, given: &Path) -> Option<PathBuf> {
        let root = self.root.as_ref()?;
        let absolute = cleaned(&self.current_folder.join(given));
        // The way to the repository may lead through a link, and the way within it must not.
        let mut ancestors = absolute.ancestors();
        let home = ancestors.find(|a| a.canonicalize().is_ok_and(|real| real == self.home))?;
        Some(root.join(absolute.strip_prefix(home).ok()?))
    }

    /// Returns a file's name as a person in the current folder would type it.
    pub(super) fn name(&self, path: &Path) -> String {
        match self.label.as_ref().zip(self.within(path)) {
            Some((label, within)) => format!("{label}:{}", within.display()),
            None => self.plain_name(path),
        }
    }

    fn within<'p>(&self, path: &'p Path) -> Option<&'p Path> {
        path.strip_prefix(self.root.as_ref()?).ok()
    }

    /// Returns a file's name without the revision, so that it is the same in every revision.
    pub(super) fn plain_name(&self, path: &Path) -> String {
        let within = self.within(path);
        let path = within.map_or_else(|| path.to_owned(), |within| self.home.join(within));
        let is_near = within.is_some() && self.current_folder.starts_with(&self.home);
        let shown = if is_near || path.starts_with(&self.current_folder) {
            relative(&self.current_folder, &path)
        } else {
            path
        };
        shown.display().to_string()
    }

    /// Replaces the paths in `text` with their names for reports.
    pub(super) fn renamed(&self, text: &str) -> String {
        let root = self.root.as_ref().unwrap_or(&self.current_folder);
        let label = self.label.as_ref().map(|label| format!("{label}:"));
        text.replace(&format!("{}/", root.display()), &label.unwrap_or_default())
    }

    /// The real path of `path`, unless that is outside the repository or among Git's own files,
    /// where a CI system keeps its token.
    pub(super) fn resolve(&self, path: &Path) -> Result<PathBuf, Problem> {
        let real = path.canonicalize();
        let is_inside = |root: &PathBuf| {
            let path = real.as_ref().map_or_else(|_| cleaned(path), Clone::clone);
            (path.strip_prefix(root))
                .is_ok_and(|within| !within.iter().any(|step| step.eq_ignore_ascii_case(".git")))
        };
        if !self.may_leave && !self.root.as_ref().is_none_or(is_inside) {
            let message = format!("{} leads outside the repository", self.name(path));
            return Err(NOT_TRUSTED.about(message).help(Trust::Outside.help()));
        }
        real.map_err(|error: io::Error| unreadable(self.name(path), &error))
    }

    pub(crate) fn read(&self, path: &Path) -> Result<File, Problem> {
        File::read_as(&self.resolve(path)?, &self.name(path))
    }
}

/// Removes `.` and `..` from `path` without resolving links, as Go programs do when they join
/// paths.
pub(super) fn cleaned(path: &Path) -> PathBuf {
    let mut clean = PathBuf::new();
    for step in path.components() {
        match step {
            Component::CurDir => {}
            Component::ParentDir => drop(clean.pop()),
            _ => clean.push(step),
        }
    }
    clean
}

/// Returns the relative path between two absolute paths.
pub(super) fn relative(from: &Path, to: &Path) -> PathBuf {
    let shared = shared_steps(from, to);
    let up = from.iter().skip(shared).map(|_| "..".as_ref());
    let way: PathBuf = up.chain(to.iter().skip(shared)).collect();
    if way.as_os_str().is_empty() {
        ".".into()
    } else {
        way
    }
}

pub(super) fn shared_steps(one: &Path, other: &Path) -> usize {
    one.iter().zip(other).take_while(|(a, b)| a == b).count()
}
