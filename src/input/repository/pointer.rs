//! Pointers, which are the objects of Flux and Argo CD that point to manifests, and what each
//! resolves to.

use std::cell::OnceCell;
use std::path::{Path, PathBuf};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::Value;

use super::build::Plan;
use super::codes::{BUILD_FAILED, SOURCE_CHANGED};
use super::tree::{cleaned, shared_steps};
use super::{Context, Source, argo, flux, git};
use crate::base::finding::{FieldPath, ObjectId, Place, Severity};
use crate::base::json::{self, items, text};
use crate::capi::Object;
use crate::input::files::{
    CIPHERTEXT, File, Ingredient, Location, Locator, Problem, Recipe, Setting,
};

/// The strings that mark a pointer. A text that contains none of them has no pointer.
const MARKS: [&str; 3] = [
    "toolkit.fluxcd.io/v",
    "argoproj.io/v",
    "fluxcd.controlplane.io/v",
];

pub(super) fn is_in(text: &str) -> bool {
    MARKS.iter().any(|mark| text.contains(mark))
}

/// An object of the input.
#[derive(Clone, Copy)]
pub(super) struct Found<'a> {
    pub(super) object: &'a Value,
    /// The file or folder that it comes from.
    pub(super) home: &'a Path,
    pub(super) locator: &'a Locator<'a>,
}

/// All that a pointer may refer to.
pub(super) struct Known<'a> {
    pub(super) context: &'a Context<'a>,
    pub(super) objects: Vec<Found<'a>>,
    pub(super) remotes: &'a OnceCell<Vec<String>>,
}

/// Why a pointer is not followed.
pub(super) enum Stop {
    /// The pointer's manifests cannot be read. The text is a clause that follows "because".
    Gap(String),
    Fault(Problem),
}

/// What a pointer resolves to.
pub(super) struct Resolved<'a> {
    pub(super) pointer: Found<'a>,
    pub(super) plans: Vec<Plan>,
    pub(super) stops: Vec<Stop>,
    /// Where the manifests come from. No build shows a change to this.
    pub(super) origin: Vec<Value>,
    /// The other inputs that determine the manifests, if the manifests cannot be read.
    pub(super) inputs: Vec<Value>,
    /// What was left out of a build. Each entry has a clause that follows "because", and everything
    /// known about the omitted part.
    pub(super) omissions: Vec<(String, Value)>,
    /// Its files of values, each with its real path.
    pub(super) values: Vec<(PathBuf, File)>,
    /// The variables and values that objects hold, each with its name. Later ones win.
    settings: Vec<(String, Value, Found<'a>, FieldPath)>,
    /// Its lists of inline patches.
    pub(super) patches: Vec<FieldPath>,
}

impl From<Problem> for Stop {
    fn from(problem: Problem) -> Self {
        Self::Fault(problem)
    }
}

impl<'a> Found<'a> {
    pub(super) fn locate(self, field: FieldPath) -> Option<Location> {
        let id = ObjectId::of(self.object);
        self.locator.locate(&Place::Object { id, field }, None)
    }

    /// Each entry of a `ConfigMap` or a Secret, with its field. Encrypted values stay encrypted.
    pub(super) fn data(self) -> impl Iterator<Item = (&'a str, String, FieldPath)> {
        ["data", "stringData"].into_iter().flat_map(move |field| {
            let is_encoded = field == "data" && self.object["kind"] == "Secret";
            let entries = self.object[field].as_object().into_iter().flatten();
            entries.map(move |(key, value)| {
                let value = value
                    .as_str()
                    .map_or_else(|| value.to_string(), str::to_owned);
                let is_encoded = is_encoded && !value.starts_with(CIPHERTEXT);
                let decoded =
                    is_encoded.then(|| BASE64_STANDARD.decode(value.replace('\n', "")).ok());
                let decoded = decoded
                    .flatten()
                    .map(|bytes| String::from_utf8_lossy(&bytes).into());
                (
                    key.as_str(),
                    decoded.unwrap_or(value),
                    FieldPath::from(field).key(key),
                )
            })
        })
    }
}

impl<'a> Known<'a> {
    pub(super) fn resolve(&self) -> Vec<Resolved<'a>> {
        let written = self
            .objects
            .iter()
            .filter(|found| !Object(found.object).is_stored());
        written
            .filter_map(|found| self.resolve_one(*found))
            .collect()
    }

    fn resolve_one(&self, pointer: Found<'a>) -> Option<Resolved<'a>> {
        let mut resolved = Resolved {
            pointer,
            plans: Vec::new(),
            stops: Vec::new(),
            origin: Vec::new(),
            inputs: Vec::new(),
            omissions: Vec::new(),
            values: Vec::new(),
            settings: Vec::new(),
            patches: Vec::new(),
        };
        let group = json::group_version(text(&pointer.object["apiVersion"])).0;
        let outcomes = match (group, Object(pointer.object).kind()) {
            ("kustomize.toolkit.fluxcd.io", "Kustomization") => {
                vec![flux::kustomization(self, &mut resolved)]
            }
            ("helm.toolkit.fluxcd.io", "HelmRelease") => vec![flux::release(self, &mut resolved)],
            ("argoproj.io", "Application") => argo::application(self, &mut resolved),
            ("argoproj.io", "ApplicationSet") | ("fluxcd.controlplane.io", "ResourceSet") => {
                vec![Err(Stop::Gap(
                    "only its controller can tell what it generates".into(),
                ))]
            }
            _ => return None,
        };
        for outcome in outcomes {
            match outcome {
                Ok(plan) => resolved.plans.push(plan),
                Err(stop) => resolved.stops.push(stop),
            }
        }
        Some(resolved)
    }

    /// Finds the object that `reference` names. One repository may serve several management
    /// clusters, so if several objects have that name, the one in the nearest file is used.
    pub(super) fn find(&self, from: Found, reference: &Value) -> Option<Found<'a>> {
        let namespace =
            (reference["namespace"].as_str()).unwrap_or(Object(from.object).namespace());
        let is_it = |found: &&Found| {
            let object = Object(found.object);
            object.kind() == reference["kind"]
                && object.name() == reference["name"]
                && (object.namespace() == namespace
                    || object.namespace().is_empty()
                    || namespace.is_empty())
        };
        let found = self.objects.iter().filter(is_it);
        found
            .max_by_key(|found| shared_steps(found.home, from.home))
            .copied()
    }

    /// Returns the root of the repository at `address`, which contains `path`, if it is this
    /// repository.
    ///
    /// Only the last segment of an address is compared, because forks and mirrors share it. If
    /// either address is unknown, it is enough that the path exists.
    pub(super) fn top(
        &self,
        from: Found,
        address: Option<&str>,
        path: &str,
    ) -> Result<PathBuf, Stop> {
        let tree = self.context.tree;
        let remotes = (self.remotes).get_or_init(|| {
            tree.root
                .iter()
                .flat_map(|_| git::remotes(&tree.home))
                .collect()
        });
        if let Some((root, address)) = tree
            .root
            .as_ref()
            .zip(address)
            .filter(|_| !remotes.is_empty())
        {
            return if remotes
                .iter()
                .any(|own| repository_name(own) == repository_name(address))
            {
                Ok(root.clone())
            } else {
                Err(Stop::Gap(format!(
                    "it points to another repository, {address}"
                )))
            };
        }
        let is_inside = |top: &&Path| {
            tree.root
                .as_ref()
                .map_or(top.parent().is_some(), |root| top.starts_with(root))
        };
        let above = from.home.ancestors().filter(is_inside);
        let mut tops = tree.root.as_deref().into_iter().chain(above);
        // Every repository has a top, so that path proves nothing.
        let top = tops.find(|top| below(top, path) != *top && below(top, path).exists());
        top.map(Path::to_owned).ok_or_else(|| {
            Stop::Gap(format!(
                "topopatch cannot tell whether its path {path:?} is in this repository"
            ))
        })
    }

    /// The real path of the folder that a pointer names.
    pub(super) fn folder(&self, top: &Path, path: &str) -> Result<PathBuf, Stop> {
        let folder = below(top, path);
        if !folder.is_dir() {
            return Err(BUILD_FAILED
                .about(format!("the repository has no folder {path:?}"))
                .into());
        }
        Ok(self.context.tree.resolve(&folder)?)
    }
}

impl<'a> Resolved<'a> {
    pub(super) fn add_setting(
        &mut self,
        name: &str,
        value: Value,
        holder: Found<'a>,
        field: FieldPath,
    ) {
        self.settings.push((name.to_owned(), value, holder, field));
    }

    /// Records each of a chart's `values`. With `is_text`, all of them are in one string at
    /// `field`.
    pub(super) fn add_values(
        &mut self,
        values: &Value,
        holder: Found<'a>,
        field: &FieldPath,
        is_text: bool,
    ) {
        for (path, value) in json::leaves(values) {
            let name = path.last_key().unwrap_or_default();
            let field = if is_text {
                field.clone()
            } else {
                field.clone().join(path)
            };
            self.add_setting(&name, value.clone(), holder, field);
        }
    }

    /// The text of a file of values.
    pub(super) fn add_file(&mut self, context: &Context, path: &Path) -> Result<String, Problem> {
        let file = context.tree.read(path)?;
        let text = file.text().to_owned();
        self.inputs.push(text.as_str().into());
        self.values.push((context.tree.resolve(path)?, file));
        Ok(text)
    }

    /// `recipe`, with all that the pointer adds to a build.
    pub(super) fn complete(&self, recipe: &Recipe) -> Recipe {
        let mut recipe = recipe.clone();
        for (_, file) in &self.values {
            recipe.add_values(file.clone());
        }
        for list in &self.patches {
            for (index, patch) in list
                .find(self.pointer.object)
                .map_or(&[][..], items)
                .iter()
                .enumerate()
            {
                let location = self.pointer.locate(list.clone().index(index).key("patch"));
                let inline = location.map(|at| Ingredient::inline(patch, &at));
                recipe.ingredients.extend(inline);
            }
        }
        for (name, value, holder, field) in &self.settings {
            recipe
                .settings
                .extend(holder.locate(field.clone()).map(|location| Setting {
                    name: name.clone(),
                    value: value.clone(),
                    location,
                }));
        }
        if let Some(setting) = recipe.settings.last().filter(|_| recipe.is_chart()) {
            recipe.main = Some(setting.location.file.clone());
        }
        recipe
    }

    /// Places a problem at the pointer, unless it already has a place.
    pub(super) fn placed(&self, mut problem: Problem) -> Problem {
        if problem.location.is_none() && problem.code.severity == Severity::Error {
            problem.location = self.pointer.locate("metadata.name".into()).map(Box::new);
        }
        problem
    }

    /// What `diff` compares besides the builds.
    pub(super) fn sources(&self) -> Vec<Source> {
        let object = self.pointer.object;
        let (view, id) = (Object(object), ObjectId::of(object));
        let source = |gap: Option<&String>, state: Value| Source {
            name: format!("{} {}/{}", id.kind, id.namespace, id.name),
            gap: gap.cloned(),
            state,
            is_accepted: view.allows(SOURCE_CHANGED.name),
            location: self.pointer.locate("metadata.name".into()),
        };
        let gap = self.stops.iter().find_map(|stop| match stop {
            Stop::Gap(reason) => Some(reason),
            Stop::Fault(_) => None,
        });
        let mut state = self.origin.clone();
        if gap.is_some() {
            state.extend(self.inputs.iter().chain([&object["spec"]]).cloned());
            return vec![source(gap, state.into())];
        }
        let omitted =
            (self.omissions.iter()).map(|(reason, state)| source(Some(reason), state.clone()));
        omitted.chain([source(None, state.into())]).collect()
    }
}

/// A path from the top of a repository. As in Flux, `..` stops there.
pub(super) fn below(top: &Path, path: &str) -> PathBuf {
    let within = cleaned(Path::new(path.trim_start_matches('/')));
    top.components().chain(within.components()).collect()
}

fn repository_name(address: &str) -> String {
    let name = address.trim_end_matches('/').rsplit(['/', ':']).next();
    name.unwrap_or_default()
        .trim_end_matches(".git")
        .to_lowercase()
}
