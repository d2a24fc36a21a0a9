//! The revisions that `--git` names, each written to a temporary folder.
//!
//! Files are copied from Git's objects. A checkout would run hooks and filters, and write the index.

use std::ffi::OsStr;
use std::fs;
use std::io::{self, BufRead, BufReader, Read, Seek, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};
use std::process::Command;
use std::str::FromStr;

use tempfile::TempDir;

use super::codes::{BAD_REVISION, MISSING_PROGRAM};
use super::program::{self, Fault};
use super::tree::Tree;
use super::{Trust, helm};
use crate::input::files::{File, Problem};

/// The size limit for all the files of one revision.
const MAX_BYTES: u64 = 4 << 30;
const LINK: &str = "120000";
const SUBMODULE: &str = "160000";

/// `A`, `A..B` or `A...B`, as `git diff` reads them.
#[derive(Clone, Debug)]
pub(crate) struct Range {
    from: String,
    /// Absent for the working tree.
    to: Option<String>,
    is_from_merge_base: bool,
}

/// The earlier and the later state of a repository.
pub(crate) struct Checkouts {
    working: Tree,
    pub(crate) sides: [Tree; 2],
    _folder: TempDir,
}

impl FromStr for Range {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let ends = text.split_once("...").or_else(|| text.split_once(".."));
        let end = |end: &str| match end {
            _ if end.starts_with('-') => Err("a revision cannot start with a dash"),
            "" if ends.is_none() => Err("name a revision, such as origin/main"),
            "" => Ok("HEAD".to_owned()),
            _ => Ok(end.to_owned()),
        };
        Ok(Self {
            from: end(ends.map_or(text, |(from, _)| from))?,
            to: ends.map(|(_, to)| end(to)).transpose()?,
            is_from_merge_base: text.contains("..."),
        })
    }
}

impl Checkouts {
    /// Writes out both revisions. It uses the repository that contains the current folder, or else
    /// the one that contains the first of `paths`.
    pub(crate) fn of(range: &Range, paths: &[PathBuf], trust: &[Trust]) -> Result<Self, Problem> {
        let places = paths.first().into_iter().flat_map(|path| path.ancestors());
        // A clone inside a repository is not a part of it. A submodule is, and has no `.git` folder.
        let is_in_other_clone = |tree: &Tree, path: &Path| {
            let home = Tree::around(path, trust).home;
            home != tree.home && home.starts_with(&tree.home) && home.join(".git").is_dir()
        };
        let holds_all = |tree: &Tree| {
            paths
                .iter()
                .all(|path| tree.place(path).is_some() && !is_in_other_clone(tree, path))
        };
        let mut trees =
            ([Path::new(".")].into_iter().chain(places)).map(|p| Tree::around(p, trust));
        let working = trees.find(holds_all).ok_or_else(|| {
            BAD_REVISION.about("--git needs paths that all lie in one Git repository")
        })?;
        let home = &working.home;
        let to = range.to.as_deref().map(|to| commit(home, to)).transpose()?;
        let mut from = commit(home, &range.from)?;
        if let Some(to) = to.as_deref().filter(|_| range.is_from_merge_base) {
            from = line(git(home).args(["merge-base", &from, to])).map_err(|fault| {
                problem(&fault, "find the merge base of the two revisions")
                    .help("fetch more of the history, as with `git fetch --unshallow`")
            })?;
        }
        let folder = TempDir::new().map_err(|error| problem(&error.into(), "make a folder"))?;
        let wanted: Vec<_> = paths
            .iter()
            .filter_map(|path| working.place(path))
            .collect();
        let side = |name: &str, commit: &str, label: Option<String>| {
            let root = folder.path().canonicalize()?.join(name);
            export(home, commit, &root, &wanted)?;
            Ok(working.at(root, label))
        };
        let (earlier, later) = rayon::join(
            || side("from", &from, Some(range.from.clone())),
            || to.map_or_else(|| Ok(working.clone()), |to| side("to", &to, None)),
        );
        let read = |side: Result<Tree, Fault>| side.map_err(|f| problem(&f, "read the revision"));
        Ok(Self {
            sides: [read(earlier)?, read(later)?],
            working,
            _folder: folder,
        })
    }

    /// Returns where a command-line path is on one side, if it exists there.
    pub(crate) fn find(&self, side: usize, given: &Path) -> Option<PathBuf> {
        let path = self.sides[side].place(given)?;
        path.symlink_metadata().is_ok().then_some(path)
    }

    /// A side's own copy of a file, or else the working tree's. `None` outside the repository.
    pub(crate) fn read(&self, side: usize, given: &Path) -> Option<Result<File, Problem>> {
        Some(match self.find(side, given) {
            Some(path) => self.sides[side].read(&path),
            None => self.working.read(&self.working.place(given)?),
        })
    }
}

/// Returns the addresses of the repository's remotes, or an empty list if they cannot be read.
pub(super) fn remotes(home: &Path) -> Vec<String> {
    let lines = line(git(home).args(["config", "--get-regexp", r"^remote\..*\.url$"]));
    let lines = lines.unwrap_or_default();
    let addresses = lines.lines().filter_map(|line| line.split_once(' '));
    addresses.map(|(_, address)| address.to_owned()).collect()
}

fn git(home: &Path) -> Command {
    let mut git = program::command("git");
    // A hook has these set for its own repository, which a submodule is not.
    git.env_remove("GIT_DIR").env_remove("GIT_WORK_TREE");
    git.arg("-C").arg(home).args(["-c", "core.fsmonitor="]);
    git
}

fn line(command: &mut Command) -> Result<String, Fault> {
    let text = io::read_to_string(program::run(command, MAX_BYTES)?)?;
    Ok(text.trim().to_owned())
}

fn commit(home: &Path, revision: &str) -> Result<String, Problem> {
    let arguments = ["rev-parse", "--verify", &format!("{revision}^{{commit}}")];
    line(git(home).args(arguments)).map_err(|fault| match fault {
        Fault::Failed(message) if message.ends_with("Needed a single revision") => BAD_REVISION
            .about(format!("this clone has no revision {revision:?}"))
            .help("check its name, or fetch it first, as with `git fetch origin main`"),
        _ => problem(&fault, &format!("find {revision:?}")),
    })
}

fn problem(fault: &Fault, task: &str) -> Problem {
    match fault {
        Fault::Missing => MISSING_PROGRAM.about("--git needs git, which is not on the PATH"),
        _ => BAD_REVISION.about(format!("git cannot {task}: {fault}")),
    }
}

/// Writes a commit of the repository at `home` to `root`. A submodule that is not checked out is left
/// out, unless it overlaps one of the `wanted` paths.
fn export(home: &Path, commit: &str, root: &Path, wanted: &[PathBuf]) -> Result<(), Fault> {
    let mut listing = Vec::new();
    let arguments = ["ls-tree", "-r", "-z", "--full-tree", commit];
    program::run(git(home).args(arguments), MAX_BYTES)?.read_to_end(&mut listing)?;
    let entries: Vec<_> = listing.split(|byte| *byte == 0).filter_map(entry).collect();
    let (submodules, blobs): (Vec<_>, Vec<_>) = entries
        .into_iter()
        .partition(|(mode, ..)| *mode == SUBMODULE);

    // Every folder is made before any link, so that nothing is written through one.
    fs::create_dir_all(root)?;
    let parents = blobs.iter().filter_map(|(.., path)| path.parent());
    for folder in parents.chain(submodules.iter().map(|(.., path)| *path)) {
        fs::create_dir_all(root.join(folder))?;
    }
    let mut names = tempfile::tempfile()?;
    let ids: String = blobs.iter().flat_map(|(_, id, _)| [*id, "\n"]).collect();
    names.write_all(ids.as_bytes())?;
    names.rewind()?;
    let contents = program::run(
        git(home).args(["cat-file", "--batch"]).stdin(names),
        MAX_BYTES,
    )?;
    let (mut contents, mut links) = (BufReader::new(contents), Vec::new());
    for &(mode, _, path) in &blobs {
        let mut header = String::new();
        contents.read_line(&mut header)?;
        let size = header
            .trim()
            .rsplit(' ')
            .next()
            .and_then(|s| s.parse().ok());
        let lacks = || Fault::Failed(format!("this clone lacks {}", path.display()));
        let mut content = (&mut contents).take(size.ok_or_else(lacks)?);
        if mode == LINK {
            let mut target = Vec::new();
            content.read_to_end(&mut target)?;
            links.push((target, root.join(path)));
        } else {
            io::copy(&mut content, &mut fs::File::create_new(root.join(path))?)?;
        }
        contents.skip_until(b'\n')?;
    }
    let charts = blobs
        .iter()
        .filter(|(mode, _, path)| *mode != LINK && path.ends_with("Chart.yaml"));
    for chart in charts.filter_map(|(.., path)| path.parent()) {
        let own = chart.join("charts");
        if !blobs
            .iter()
            .chain(&submodules)
            .any(|(.., path)| path.starts_with(&own))
        {
            helm::supply_dependencies(&root.join(chart), &home.join(chart))?;
        }
    }
    for (_, id, path) in submodules {
        let inner = home.join(path);
        if inner.join(".git").exists() {
            export(&inner, id, &root.join(path), wanted)?;
        } else if (wanted.iter()).any(|w| w.starts_with(&inner) || inner.starts_with(w)) {
            return Err(Fault::Failed(format!(
                "the submodule {} is not checked out; run `git submodule update --init`",
                path.display()
            )));
        }
    }
    for (target, link) in links {
        std::os::unix::fs::symlink(OsStr::from_bytes(&target), link)?;
    }
    Ok(())
}

/// The mode, the object and the path in a line of `git ls-tree`. A path that Git itself would refuse
/// to check out is left out.
fn entry(line: &[u8]) -> Option<(&str, &str, &Path)> {
    let tab = line.iter().position(|byte| *byte == b'\t')?;
    let mut words = std::str::from_utf8(&line[..tab]).ok()?.split(' ');
    let path = Path::new(OsStr::from_bytes(&line[tab + 1..]));
    let is_safe = |step| matches!(step, Component::Normal(s) if !s.eq_ignore_ascii_case(".git"));
    (path.components().all(is_safe)).then_some((words.next()?, words.nth(1)?, path))
}
