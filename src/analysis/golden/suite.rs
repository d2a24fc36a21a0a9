//! Finds the cases below a path, and what each shares with its neighbours.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;
use walkdir::WalkDir;

use super::config::{self, Config, shortest};
use super::expected;
use crate::analysis::fleet::Sources;
use crate::analysis::render::{Input, misspelt, parse_crds};
use crate::base::finding::ObjectId;
use crate::capi::is_cluster;
use crate::input::files::{
    self, File, Locator, Manifests, Problem, Variables, is_manifest, is_visible,
};
use crate::input::repository::Reader;

/// The cases that have the same nearest config file.
pub(super) struct Suite {
    pub(super) folder: PathBuf,
    pub(super) cases: Vec<(PathBuf, File)>,
    /// Expectations that have no case.
    pub(super) orphans: Vec<PathBuf>,
    /// Whether every case of the suite is included, which the coverage report needs.
    pub(super) is_whole: bool,
    shared: Vec<File>,
    crds: Arc<[Value]>,
    variables: Option<Variables>,
}

/// The suites with a case or an expectation at or below `path`.
pub(super) fn find(path: &Path, problems: &mut Vec<Problem>) -> Result<Vec<Suite>> {
    let wanted = path.canonicalize();
    let wanted = wanted.with_context(|| format!("cannot read {}", path.display()))?;
    let start = match path.parent() {
        Some(parent) if !wanted.is_dir() => Path::new(".").join(parent),
        _ => path.to_owned(),
    };
    let real = start.canonicalize()?;
    let height = real.ancestors().position(|a| a.join(config::NAME).exists());
    let top = (0..height.unwrap_or(0)).fold(start, |folder, _| folder.join(".."));
    let top = shortest(&top);

    let files = files_below(&top)?;
    let configs = files.iter().filter(|file| file.ends_with(config::NAME));
    let mut members: BTreeMap<_, Vec<_>> = configs
        .filter_map(|file| Some((file.parent()?, Vec::new())))
        .collect();
    if members.is_empty() {
        members.insert(&top, Vec::new());
    }
    let is_wanted = |file: &Path| file.canonicalize().is_ok_and(|f| f.starts_with(&wanted));
    // A link to a case is where it stands, and not where it leads.
    let is_wanted = |file: &PathBuf| is_wanted(file) || file.parent().is_some_and(is_wanted);
    for file in &files {
        let nearest = file.ancestors().find(|a| members.contains_key(a));
        if let Some(members) = nearest.and_then(|folder| members.get_mut(folder)) {
            members.push(shortest(file));
        } else if expected::case_of(file).is_some() && is_wanted(file) {
            let file = shortest(file);
            bail!(
                "{} is in no suite, so its case would not run; put a {} beside it",
                file.display(),
                config::NAME
            );
        }
    }
    let suites = members
        .into_iter()
        .filter(|(_, all)| all.iter().any(is_wanted));
    suites
        .map(|(folder, files)| Suite::new(folder, &files, is_wanted, problems))
        .collect()
}

/// Lists the files below `top`, sorted by name. It skips hidden files, and anything that `-f` would
/// skip.
fn files_below(top: &Path) -> Result<Vec<PathBuf>> {
    let walk = WalkDir::new(top).follow_links(true).sort_by_file_name();
    let mut files = Vec::new();
    for entry in walk.into_iter().filter_entry(is_visible) {
        match entry {
            Ok(entry) if entry.file_type().is_file() => files.push(entry.into_path()),
            // A folder that cannot be listed may hide a failing case.
            Err(error) if error.loop_ancestor().is_none() => {
                let path = error.path().unwrap_or(top);
                ensure!(!is_manifest(path) && !path.is_dir(), error.to_string());
            }
            _ => {}
        }
    }
    Ok(files)
}

impl Suite {
    fn new(
        folder: &Path,
        members: &[PathBuf],
        is_wanted: impl Fn(&PathBuf) -> bool,
        problems: &mut Vec<Problem>,
    ) -> Result<Self> {
        let config = Config::of(folder)?;
        let variables = config.variables(problems);
        let clusters_in = |file: &File, problems: &mut Vec<Problem>| -> Vec<ObjectId> {
            let manifests = Manifests::parse(vec![file.clone()], variables.as_ref(), problems);
            let objects = manifests.objects();
            let clusters = objects.iter().filter(|o| is_cluster(o));
            let clusters: Vec<_> = clusters.map(ObjectId::of).collect();
            // It may be meant for a case. As a shared file it would spoil every other.
            if clusters.is_empty() {
                let typos = objects.iter().filter_map(misspelt);
                problems.extend(typos.map(|typo| Locator::new(&manifests).place(&typo, None)));
            }
            clusters
        };

        let own: BTreeSet<_> = members
            .iter()
            .filter_map(|p| p.canonicalize().ok())
            .collect();
        let is_own = |file: &File| {
            Path::new(file.name())
                .canonicalize()
                .is_ok_and(|p| own.contains(&p))
        };
        let reader = Reader {
            variables: variables.as_ref(),
            ..Reader::default()
        };
        let mut shared = reader.read(&config.files, problems).files;
        shared.retain(|file| !is_own(file));
        for file in &shared {
            if let Some(cluster) = clusters_in(file, problems).first() {
                bail!(
                    "{} holds {cluster}, which would be part of every case; list only classes, \
                     templates and Secrets under `files` in {}",
                    file.name(),
                    folder.join(config::NAME).display()
                );
            }
        }
        let crds = files::read_all(&config.crds, problems);
        let is_for_crds = |path: &PathBuf| config.crds.iter().any(|crds| path.starts_with(crds));
        let mut cases = Vec::new();
        for path in members.iter().filter(|p| is_manifest(p) && !is_for_crds(p)) {
            match File::read(path).map(File::found_in_folder) {
                Ok(file) if clusters_in(&file, problems).is_empty() => shared.push(file),
                Ok(file) => cases.push((path.clone(), file)),
                Err(problem) => problems.push(problem),
            }
        }

        let is_orphan = |path: &&PathBuf| {
            expected::case_of(path).is_some_and(|case| cases.iter().all(|(p, _)| *p != case))
        };
        let orphans = members.iter().filter(is_orphan).filter(|p| is_wanted(p));
        let orphans = orphans.cloned().collect();
        let all = cases.len();
        cases.retain(|(path, _)| is_wanted(path));
        Ok(Self {
            folder: shortest(folder),
            is_whole: cases.len() == all,
            cases,
            orphans,
            shared,
            crds: parse_crds(crds, problems).into_objects().into(),
            variables,
        })
    }

    /// Builds the change from `before` to the case. Both sides get the shared files, and their own
    /// objects take precedence.
    pub(super) fn change(&self, before: File, case: &File) -> Sources {
        let [earlier, later] =
            [before, case.clone()].map(|own| self.shared.iter().cloned().chain([own]).collect());
        let mut sources = Sources::parse(
            [earlier, Vec::new(), later],
            Vec::new(),
            self.variables.as_ref(),
            Vec::new(),
        );
        sources.crds = self.crds.to_vec();
        sources
    }

    /// Builds the input of a case. The case comes last, so that its own objects take precedence.
    pub(super) fn input(&self, case: &File) -> Input {
        let files = self.shared.iter().chain([case]).cloned().collect();
        let mut problems = Vec::new();
        let manifests = Manifests::parse(files, self.variables.as_ref(), &mut problems);
        Input::of(manifests, Arc::clone(&self.crds), problems)
    }
}
