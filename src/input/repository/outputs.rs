//! Caches kustomize's output for one revision, so that the other revision can reuse it. A pull
//! request leaves most overlays unchanged, and building them takes most of the time of `diff
//! --git`.

use std::collections::HashMap;
use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};

use aws_lc_rs::digest::{self, SHA256};
use serde_json::Value;

use super::Context;
use super::kustomization::Graph;
use crate::input::files::File;

#[derive(Default)]
pub(crate) struct Outputs(Mutex<HashMap<Inputs, File>>);

/// The hash of all that a build depends on.
#[derive(PartialEq, Eq, Hash)]
pub(super) struct Inputs(Vec<u8>);

impl Inputs {
    /// `None` if the build reads anything that `graph` does not hold.
    pub(super) fn of(
        context: &Context,
        folder: &Path,
        edit: &Value,
        graph: &Graph,
    ) -> Option<Self> {
        if graph.is_partial {
            return None;
        }
        let mut hash = digest::Context::new(&SHA256);
        let mut add = |text: &str| {
            hash.update(&text.len().to_le_bytes());
            hash.update(text.as_bytes());
        };
        add(&context.tree.plain_name(folder));
        add(&edit.to_string());
        for (path, ingredient) in &graph.ingredients {
            add(&context.tree.plain_name(path));
            add(ingredient.text());
        }
        Some(Self(hash.finish().as_ref().to_vec()))
    }
}

impl Outputs {
    pub(super) fn get(&self, inputs: &Inputs) -> Option<File> {
        self.lock().get(inputs).cloned()
    }

    pub(super) fn insert(&self, inputs: Inputs, output: File) {
        self.lock().insert(inputs, output);
    }

    fn lock(&self) -> MutexGuard<'_, HashMap<Inputs, File>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
