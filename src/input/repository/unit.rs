//! Units, which are the files, kustomizations and charts that the paths on a command line resolve
//! to.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use serde_json::Value;

use super::build::Built;
use super::codes::MISSING_PROGRAM;
use super::folder::{self, Form};
use super::helm::{self, Release};
use super::kustomization::{self, Graph};
use super::{Contents, Context, Reader, Source, kustomize, pointer};
use crate::input::files::{self, Entry, File, Problem};

pub(super) struct Unit {
    /// The real path of the file or folder.
    pub(super) path: PathBuf,
    /// The real path of the file that another build would read if it included this unit.
    pub(super) key: PathBuf,
    pub(super) form: Form,
    is_named: bool,
    /// Whether it may hold objects of Flux or Argo CD.
    pub(super) has_pointers: bool,
    graph: Option<Graph>,
    /// The unit's output. A manifest has it from the start, and other units are built when needed.
    pub(super) built: Option<Built>,
}

/// Finds the units, in order. It skips a base, a component or a patch that another kustomization
/// includes.
pub(super) fn find(
    reader: &Reader,
    context: &Context,
    paths: &[&Path],
    seen: &mut HashSet<PathBuf>,
    contents: &mut Contents,
    problems: &mut Vec<Problem>,
) -> Vec<Unit> {
    let mut found = Vec::new();
    for given in paths {
        let start = problems.len();
        let all = expand(reader, context, given, problems);
        if all.is_empty() && problems.len() == start && !reader.may_be_empty {
            problems.push(files::holds_nothing(given));
        }
        for (path, form) in all {
            let real = path.canonicalize().unwrap_or_else(|_| path.clone());
            let is_named = path == *given || !given.is_dir();
            found.extend(
                seen.insert(real.clone())
                    .then_some((path, real, form, is_named)),
            );
        }
    }
    let manifests = found.iter().filter(|(.., form, _)| *form == Form::Manifest);
    let entries: Vec<_> = manifests
        .map(|(path, .., is_named)| Entry {
            name: reader
                .checkout
                .map_or_else(|| path.display().to_string(), |tree| tree.name(path)),
            path: path.clone(),
            from_folder: !is_named,
        })
        .collect();
    let mut files = files::read_entries(&entries, problems).into_iter();
    let found: Vec<_> = (found.into_iter())
        .map(|(_, real, form, is_named)| {
            (
                real,
                form,
                is_named,
                (form == Form::Manifest).then(|| files.next()?).flatten(),
            )
        })
        .collect();
    let unit = |(path, form, is_named, file)| Unit::new(context, path, form, is_named, file);
    let mut units: Vec<_> = found.into_par_iter().filter_map(unit).collect();

    let mut taken_in = HashSet::new();
    for unit in &units {
        let paths = unit.graph.iter().flat_map(|graph| &graph.ingredients);
        taken_in.extend(
            paths
                .map(|(path, _)| path)
                .filter(|path| **path != unit.key)
                .cloned(),
        );
    }
    taken_in.extend(
        reader
            .values
            .iter()
            .filter_map(|file| Path::new(file.name()).canonicalize().ok()),
    );
    // Two that include each other must not hide each other's error.
    let is_faulty = |unit: &Unit| {
        unit.graph
            .as_ref()
            .is_some_and(|graph| !graph.problems.is_empty())
    };
    let stands_alone = |unit: &Unit| unit.is_named && unit.form != Form::Manifest;
    let is_part =
        |unit: &mut Unit| !stands_alone(unit) && !is_faulty(unit) && taken_in.contains(&unit.key);
    let parts = units.extract_if(.., is_part);
    contents
        .parts
        .extend(parts.map(|unit| context.tree.plain_name(&unit.key)));
    units
}

fn expand(
    reader: &Reader,
    context: &Context,
    given: &Path,
    problems: &mut Vec<Problem>,
) -> Vec<(PathBuf, Form)> {
    if let Some(Err(problem)) = reader.checkout.map(|tree| tree.resolve(given)) {
        problems.push(problem);
        Vec::new()
    } else if given != "-" && given.is_dir() {
        folder::walk(context.tree, given, problems)
    } else if let Some(folder) = folder::of_kustomization(given).filter(|_| !is_flux(given)) {
        vec![(folder, Form::Kustomization)]
    } else {
        vec![(given.to_owned(), Form::Manifest)]
    }
}

/// Whether the file holds a Flux Kustomization. People often give such a file the name of
/// kustomize's own.
fn is_flux(path: &Path) -> bool {
    let document = File::read(path).and_then(|file| file.first_document());
    document.is_ok_and(|document| pointer::is_in(crate::base::json::text(&document["apiVersion"])))
}

impl Unit {
    /// Returns `None` for a path that is not a unit by itself, and for a file that could not be
    /// read.
    fn new(
        context: &Context,
        path: PathBuf,
        form: Form,
        is_named: bool,
        file: Option<File>,
    ) -> Option<Self> {
        let mut unit = Self {
            key: path.clone(),
            path,
            form,
            is_named,
            has_pointers: false,
            graph: None,
            built: None,
        };
        match form {
            Form::Manifest => {
                let file = file?;
                unit.has_pointers = pointer::is_in(file.text());
                unit.built = Some(Built {
                    files: vec![file],
                    ..Built::default()
                });
            }
            Form::Kustomization => {
                if let Ok((key, _, value)) = kustomization::read(context, &unit.path) {
                    unit.key = (is_named || value["kind"] != "Component").then_some(key)?;
                }
                let graph = Graph::of(context, &unit.path);
                unit.has_pointers =
                    (graph.ingredients.iter()).any(|(_, part)| pointer::is_in(part.text()));
                unit.graph = Some(graph);
            }
            Form::Chart => unit.key.push("Chart.yaml"),
        }
        Some(unit)
    }

    pub(super) fn build(&mut self, context: &Context, values: &[File]) {
        if self.built.is_some() {
            return;
        }
        let mut built = if let Some(graph) = self.graph.take() {
            kustomize::build(context, &self.path, graph)
        } else {
            let release = Release {
                values: values.iter().map(|file| file.text().to_owned()).collect(),
                ..Release::default()
            };
            let mut built = helm::build(context, &self.path, &release);
            for file in values {
                built.recipe.add_values(file.clone());
            }
            built
        };
        built.files = built.traced(&built.recipe);
        self.built = Some(built);
    }

    /// Reports a chart as a source that was not followed, if the chart was found in a folder and
    /// fails with its default values. That is not an error, because the chart may be meant to get
    /// more values.
    pub(super) fn as_source(&self, context: &Context, values: &[File]) -> Option<Source> {
        let is_stray = self.form == Form::Chart && !self.is_named && values.is_empty();
        let built = self.built.as_ref().filter(|_| is_stray)?;
        let problem = built
            .problems
            .first()
            .filter(|problem| *problem.code != MISSING_PROGRAM)?;
        Some(Source {
            name: format!("the chart {}", context.tree.plain_name(&self.path)),
            gap: Some(context.tree.renamed(&problem.message)),
            state: built
                .recipe
                .ingredients
                .iter()
                .map(|part| Value::from(part.text()))
                .collect(),
            is_accepted: false,
            location: None,
        })
    }
}
