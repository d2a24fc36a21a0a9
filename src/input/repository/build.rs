//! What a Flux or Argo CD object asks to have built, and what comes of it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use serde_json::Value;

use super::helm::{self, Release};
use super::{Context, kustomize, post_build};
use crate::base::json;
use crate::capi::Object;
use crate::input::files::{File, Ingredient, Manifests, Problem, Recipe};

/// The kinds that matter here and belong to no namespace.
const CLUSTER_WIDE: [&str; 3] = ["CustomResourceDefinition", "ExtensionConfig", "Namespace"];

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Plan {
    pub(super) folder: PathBuf,
    pub(super) tool: Tool,
    /// The namespace for the objects that have none.
    pub(super) namespace: Option<String>,
    /// Labels and annotations for every object.
    pub(super) metadata: Value,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Tool {
    /// These files, as they are.
    None(Vec<PathBuf>),
    Kustomize {
        /// The fields that are written into the kustomization.
        edit: Value,
        post_build: Option<PostBuild>,
    },
    Helm(Release),
}

/// The variables that Flux substitutes.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct PostBuild {
    pub(super) values: BTreeMap<String, String>,
    /// Whether the management cluster has variables that the input lacks.
    pub(super) is_partial: bool,
}

#[derive(Default)]
pub(super) struct Built {
    pub(super) files: Vec<File>,
    /// The real paths of the files that it was built from.
    pub(super) read: Vec<PathBuf>,
    pub(super) recipe: Recipe,
    pub(super) problems: Vec<Problem>,
}

impl Built {
    /// Builds with `run`, unless there are `problems` already, since a problem may mean that the
    /// build is not allowed.
    pub(super) fn of(
        ingredients: Vec<(PathBuf, Ingredient)>,
        mut problems: Vec<Problem>,
        run: impl FnOnce() -> Result<Vec<File>, Problem>,
    ) -> Self {
        let files = problems.is_empty().then(run).transpose();
        let files = files.map_err(|problem| problems.push(problem));
        let (read, ingredients) = ingredients.into_iter().unzip();
        Self {
            files: files.ok().flatten().unwrap_or_default(),
            read,
            recipe: Recipe::of(ingredients),
            problems,
        }
    }

    /// Returns the built files with `recipe` attached, so that their fields can be traced to their
    /// sources.
    pub(super) fn traced(&self, recipe: &Recipe) -> Vec<File> {
        self.files
            .iter()
            .map(|file| file.clone().built_from(recipe.clone()))
            .collect()
    }
}

impl Plan {
    pub(super) fn new(folder: PathBuf, tool: Tool) -> Self {
        Self {
            folder,
            tool,
            namespace: None,
            metadata: Value::Null,
        }
    }

    /// The objects as they would be applied.
    pub(super) fn build(&self, context: &Context) -> Built {
        let mut built = match &self.tool {
            Tool::None(paths) => plain(context, paths),
            Tool::Kustomize { edit, .. } => kustomize::build_edited(context, &self.folder, edit),
            Tool::Helm(release) => helm::build(context, &self.folder, release),
        };
        built
            .recipe
            .main
            .get_or_insert_with(|| context.tree.name(&self.folder));
        if let Tool::Kustomize {
            post_build: Some(post_build),
            ..
        } = &self.tool
        {
            post_build::substitute(&mut built, post_build, context.variables);
        }
        let files = match self.tool {
            Tool::None(_) => std::mem::take(&mut built.files),
            _ => built.traced(&built.recipe),
        };
        let mut objects = Manifests::parse(files, None, &mut built.problems).into_objects();
        for object in &mut objects {
            self.complete(object);
        }
        let name = format!("<built from {}>", context.tree.name(&self.folder));
        let file = (!objects.is_empty()).then(|| File::settled(name, objects.iter().join("\n")));
        built.files = file.into_iter().collect();
        built
    }

    fn complete(&self, object: &mut Value) {
        let is_unplaced =
            Object(object).namespace().is_empty() && !CLUSTER_WIDE.contains(&Object(object).kind());
        json::set_some(
            object,
            "metadata.namespace",
            self.namespace.clone().filter(|_| is_unplaced),
        );
        for key in ["labels", "annotations"] {
            if let Some(more) = self.metadata.get(key).filter(|more| more.is_object()) {
                json_patch::merge(json::entry(json::entry(object, "metadata"), key), more);
            }
        }
    }
}

fn plain(context: &Context, paths: &[PathBuf]) -> Built {
    let read = |path: &Path| Ok((context.tree.resolve(path)?, context.tree.read(path)?));
    let (files, problems): (Vec<_>, Vec<Problem>) =
        paths.iter().map(|path| read(path)).partition_result();
    let ingredients =
        (files.iter()).map(|(path, file)| (path.clone(), Ingredient::new(file.clone())));
    let mut built = Built::of(ingredients.collect(), problems, || {
        Ok(files
            .into_iter()
            .map(|(_, file)| file.found_in_folder())
            .collect())
    });
    built.recipe.main = None;
    built
}
