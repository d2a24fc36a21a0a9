//! What a folder holds: manifests, kustomizations and charts.

use std::path::{Path, PathBuf};

use walkdir::DirEntry;

use super::tree::Tree;
use crate::input::files::{Problem, is_manifest, manifests_in};

const KUSTOMIZATIONS: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Form {
    Manifest,
    Kustomization,
    Chart,
}

pub(super) fn kustomization_in(folder: &Path) -> Option<PathBuf> {
    let mut files = KUSTOMIZATIONS.iter().map(|name| folder.join(name));
    files.find(|file| file.symlink_metadata().is_ok())
}

/// How a folder is built, if it is. A `Chart.yaml` with nothing to render is only a stray file.
pub(super) fn form_of(folder: &Path) -> Option<Form> {
    let has = |name| folder.join(name).exists();
    if kustomization_in(folder).is_some() {
        Some(Form::Kustomization)
    } else {
        (has("Chart.yaml") && (has("templates") || has("charts"))).then_some(Form::Chart)
    }
}

/// The folder that a named file stands for, if it is a kustomization.
pub(super) fn of_kustomization(file: &Path) -> Option<PathBuf> {
    let is_one = KUSTOMIZATIONS.iter().any(|name| file.ends_with(name)) && file.is_file();
    is_one.then(|| Path::new(".").join(file.parent().unwrap_or(file)))
}

/// Visits everything at or below `folder`, sorted by name. The content of a folder that is built
/// belongs to that build.
pub(super) fn walk(
    tree: &Tree,
    folder: &Path,
    problems: &mut Vec<Problem>,
) -> Vec<(PathBuf, Form)> {
    let (mut found, mut refused) = (Vec::new(), Vec::new());
    let takes = |entry: &DirEntry| {
        let (path, is_folder) = (entry.path(), entry.file_type().is_dir());
        if entry.path_is_symlink()
            && (is_folder || is_manifest(path))
            && let Err(problem) = tree.resolve(path)
        {
            refused.push(problem);
            return false;
        }
        let form = is_folder.then(|| form_of(path)).flatten();
        found.extend(form.map(|form| (path.to_owned(), form)));
        form.is_none()
    };
    let manifests = manifests_in(folder, takes, problems);
    problems.extend(refused);
    found.extend(manifests.into_iter().map(|path| (path, Form::Manifest)));
    found.sort();
    found
}
