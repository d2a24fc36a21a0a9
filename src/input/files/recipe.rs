//! The files that a built manifest was made from.

use std::sync::Arc;

use serde_json::Value;

use super::source::Source;
use super::{File, Location};
use crate::base::json::text;

#[derive(Clone, Debug, Default)]
pub(crate) struct Recipe {
    /// The file to name where the line cannot be told.
    pub(crate) main: Option<String>,
    /// The input files. Later ones take precedence over earlier ones.
    pub(crate) ingredients: Vec<Ingredient>,
    /// Flux's variables, or the Helm values that an object holds. Later ones take precedence.
    pub(crate) settings: Vec<Setting>,
}

#[derive(Clone, Debug)]
pub(crate) struct Ingredient {
    pub(super) file: Arc<File>,
    pub(super) role: Role,
    /// The scope of the kustomization that names this file.
    pub(super) scope: Arc<Scope>,
    /// The objects that a patch selects, or null.
    pub(super) target: Value,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    /// Objects, a patch, or a kustomization.
    Manifest,
    Values,
    Template,
}

#[derive(Clone, Debug)]
pub(crate) struct Setting {
    pub(crate) name: String,
    pub(crate) value: Value,
    pub(crate) location: Location,
}

/// How a kustomization, and those that include it, change the identity of each of its objects.
#[derive(Clone, Debug, Default)]
pub(crate) struct Scope {
    pub(super) namespace: String,
    pub(super) prefix: String,
    pub(super) suffix: String,
}

impl Recipe {
    pub(crate) fn of(ingredients: Vec<Ingredient>) -> Self {
        // A chart's own values come last, after those of its subcharts, as does a kustomization.
        let values = ingredients.iter().rfind(|part| part.role == Role::Values);
        let main = values
            .or(ingredients.last())
            .map(|part| part.file.name.clone());
        Self {
            main,
            ingredients,
            settings: Vec::new(),
        }
    }

    /// Objects that come from no file.
    pub(crate) fn named(name: &str) -> Self {
        Self {
            main: Some(name.to_owned()),
            ..Self::default()
        }
    }

    pub(crate) fn add_values(&mut self, file: File) {
        self.main = Some(file.name.clone());
        self.ingredients.push(Ingredient::values(file));
    }

    pub(crate) fn is_chart(&self) -> bool {
        self.ingredients
            .iter()
            .any(|part| part.role == Role::Template)
    }

    /// The line of the last ingredient that holds `needle`.
    pub(crate) fn first_use(&self, needle: &str) -> Location {
        let found = self.ingredients.iter().rev().find_map(|part| {
            let offset = part.text().find(needle)?;
            Some(Source::new(File::clone(&part.file)).fault_at(offset))
        });
        found.unwrap_or_else(|| self.somewhere())
    }

    pub(super) fn somewhere(&self) -> Location {
        Location::in_file(self.main.clone().unwrap_or_default())
    }
}

impl Ingredient {
    pub(crate) fn new(file: File) -> Self {
        Self {
            file: Arc::new(file),
            role: Role::Manifest,
            scope: Arc::default(),
            target: Value::Null,
        }
    }

    pub(crate) fn values(file: File) -> Self {
        Self {
            role: Role::Values,
            ..Self::new(file)
        }
    }

    pub(crate) fn template(file: File) -> Self {
        Self {
            role: Role::Template,
            ..Self::new(file)
        }
    }

    /// Builds the ingredient for an inline entry of `patches`, whose key `patch` is at `at`. The
    /// text is padded so that its line numbers match the file.
    pub(crate) fn inline(entry: &Value, at: &Location) -> Self {
        let patch = text(&entry["patch"]);
        let above = at.line.saturating_sub(usize::from(!patch.contains('\n')));
        let file = File::settled(at.file.clone(), "\n".repeat(above) + patch);
        Self::new(file).targeting(entry["target"].clone())
    }

    pub(crate) fn within(self, scope: &Arc<Scope>) -> Self {
        let scope = Arc::clone(scope);
        Self { scope, ..self }
    }

    pub(crate) fn targeting(self, target: Value) -> Self {
        Self { target, ..self }
    }

    pub(crate) fn text(&self) -> &str {
        self.file.text()
    }
}

impl Scope {
    /// Returns the scope inside `kustomization`, which is nested in this scope.
    pub(crate) fn around(&self, kustomization: &Value) -> Self {
        let own = |key| text(&kustomization[key]);
        Self {
            namespace: if self.namespace.is_empty() {
                own("namespace")
            } else {
                &self.namespace
            }
            .to_owned(),
            prefix: format!("{}{}", self.prefix, own("namePrefix")),
            suffix: format!("{}{}", own("nameSuffix"), self.suffix),
        }
    }
}
