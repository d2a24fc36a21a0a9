//! Renders a chart with the real Helm.

use std::path::{Path, PathBuf};
use std::{fs, io};

use itertools::Itertools;
use serde_json::Value;
use tempfile::TempDir;
use walkdir::WalkDir;

use super::build::Built;
use super::{Context, kustomize, program};
use crate::base::json::{items, text};
use crate::capi::labels::GROUP;
use crate::input::files::{File, Ingredient, MAX_FILE_BYTES, Problem};

/// One installation of a chart.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Release {
    pub(super) name: Option<String>,
    pub(super) namespace: Option<String>,
    /// The text of each file of values. Later ones win.
    pub(super) values: Vec<String>,
    /// Flags such as `--set=a=b`.
    pub(super) settings: Vec<String>,
    /// The kustomize patches of each of a `HelmRelease`'s post-renderers.
    pub(super) patches: Vec<Value>,
}

pub(super) fn build(context: &Context, chart: &Path, release: &Release) -> Built {
    let mut problems = Vec::new();
    let ingredients = files(context, chart, &mut problems);
    Built::of(ingredients, problems, || {
        let mut output = template(context, chart, release)?;
        for patches in &release.patches {
            output = kustomize::patch(context, chart, &output, patches)?;
        }
        Ok(vec![output])
    })
}

/// Supplies the Git-ignored dependencies of a chart from a past revision. A dependency from the
/// same repository is linked. The others come from the working tree, if its lock file is the same.
pub(super) fn supply_dependencies(chart: &Path, in_working_tree: &Path) -> io::Result<()> {
    let manifest = File::read(&chart.join("Chart.yaml")).and_then(|file| file.first_document());
    let [lock, own_lock] =
        [in_working_tree, chart].map(|chart| fs::read(chart.join("Chart.lock")).ok());
    let charts = chart.join("charts");
    for (index, dependency) in items(&manifest.unwrap_or_default()["dependencies"])
        .iter()
        .enumerate()
    {
        let start = format!("{}-", text(&dependency["name"]));
        fs::create_dir_all(&charts)?;
        if let Some(path) = text(&dependency["repository"]).strip_prefix("file://") {
            std::os::unix::fs::symlink(Path::new("..").join(path), charts.join(index.to_string()))?;
        } else if lock.is_some() && lock == own_lock {
            for archive in fs::read_dir(in_working_tree.join("charts"))
                .into_iter()
                .flatten()
                .flatten()
            {
                if archive.file_type()?.is_file()
                    && archive.file_name().to_string_lossy().starts_with(&start)
                {
                    fs::copy(archive.path(), charts.join(archive.file_name()))?;
                }
            }
        }
    }
    Ok(())
}

/// The chart's files that are text. Helm follows links, and a template can print any file.
fn files(
    context: &Context,
    chart: &Path,
    problems: &mut Vec<Problem>,
) -> Vec<(PathBuf, Ingredient)> {
    let mut found = Vec::new();
    let walk = WalkDir::new(chart).follow_links(true).sort_by_file_name();
    let takes = |entry: &walkdir::DirEntry| {
        let refusal = entry
            .path_is_symlink()
            .then(|| context.tree.resolve(entry.path()).err());
        refusal
            .flatten()
            .map(|problem| problems.push(problem))
            .is_none()
    };
    for entry in walk.into_iter().filter_entry(takes).flatten() {
        let path = entry.path();
        if entry.file_type().is_file()
            && let (Ok(real), Ok(file)) = (context.tree.resolve(path), context.tree.read(path))
        {
            let ingredient = if path.ends_with("values.yaml") {
                Ingredient::values(file)
            } else {
                Ingredient::template(file)
            };
            found.push((real, ingredient));
        }
    }
    // A chart at the top of a repository has Git's own files in it.
    if chart.join(".git").is_dir() {
        problems.extend(context.tree.resolve(&chart.join(".git")).err());
    }
    found
}

fn template(context: &Context, chart: &Path, release: &Release) -> Result<File, Problem> {
    let run = || {
        let mut helm = program::command("helm");
        // A schema may refer to another by its address, which Helm would fetch.
        helm.args(["template", "--skip-tests", "--skip-schema-validation"]);
        helm.env_remove("HELM_NAMESPACE");
        // A chart may make its Cluster only where Cluster API is installed.
        for (version, kind) in
            ["v1beta1", "v1beta2"]
                .into_iter()
                .cartesian_product(["", "/Cluster", "/ClusterClass"])
        {
            helm.arg(format!("--api-versions={GROUP}/{version}{kind}"));
        }
        helm.arg(format!(
            "--namespace={}",
            release.namespace.as_deref().unwrap_or("default")
        ));
        // Helm would split a path of the input's at commas, and fetch one that looks like an address.
        let folder = TempDir::new()?;
        for (index, values) in release.values.iter().enumerate() {
            fs::write(folder.path().join(format!("values-{index}.yaml")), values)?;
            helm.arg(format!("--values=values-{index}.yaml"));
        }
        helm.current_dir(folder.path()).args(&release.settings);
        helm.arg("--").args(&release.name).arg(chart);
        program::run(&mut helm, MAX_FILE_BYTES as u64)
    };
    let output = run().map_err(|fault| context.failure("helm", chart, &fault))?;
    File::from_reader(
        &format!("<helm template {}>", context.tree.name(chart)),
        output,
    )
}
