//! The answers to DiscoverVariables.
//!
//! A fleet often has a copy of one class in each namespace. Like Cluster API, we ask each handler
//! once for the same settings.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::sync::{Arc, Mutex, PoisonError};

use rayon::prelude::*;
use serde_json::Value;

use super::variables::{Checks, compile};
use crate::base::finding::Finding;
use crate::base::openapi::Violation;
use crate::capi::wire::{ClusterClassVariable, Settings};
use crate::simulator::extensions::{Extensions, Handler};

/// By the handler's name and its settings.
#[derive(Default)]
pub struct Discovery(BTreeMap<(String, Settings), Vec<Discovered>>);

pub struct Discovered {
    pub name: String,
    pub required: bool,
    pub checks: Result<Checks, Vec<Violation>>,
}

impl Discovery {
    /// Calls DiscoverVariables, or returns `None` if the call fails. A failure is not cached, so
    /// the next class calls again and gets its own error.
    pub(super) fn ask(
        &mut self,
        handler: &Handler,
        extensions: &dyn Extensions,
        findings: &mut Vec<Finding>,
    ) -> Option<&[Discovered]> {
        let read = |variable: ClusterClassVariable| Discovered {
            name: variable.name,
            required: variable.required,
            checks: compile_once(variable.schema.open_api_v3_schema),
        };
        let key = (handler.name.clone(), handler.settings.clone());
        Some(match self.0.entry(key) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => {
                let response = handler.call(extensions, handler.request(), None, findings)?;
                new.insert(response.variables.into_par_iter().map(read).collect())
            }
        })
    }
}

/// Compiles a schema, with a cache. Compiling costs as much as rendering ten Clusters, and the
/// webhook would do it for every request. A process calls few handlers, so the cache keeps the
/// first schemas that it sees.
fn compile_once(schema: Value) -> Result<Checks, Vec<Violation>> {
    const KEPT: usize = 64;
    static COMPILED: Mutex<Vec<(Value, Checks)>> = Mutex::new(Vec::new());
    let lock = || COMPILED.lock().unwrap_or_else(PoisonError::into_inner);
    let find = |all: &[(Value, Checks)]| {
        let (_, checks) = all.iter().find(|(source, _)| *source == schema)?;
        Some(Arc::clone(checks))
    };
    if let Some(checks) = find(&lock()) {
        return Ok(checks);
    }
    // Unlocked, so that several compile side by side. Of two for one schema, the first stays.
    let checks = compile(schema.clone())?;
    let mut all = lock();
    Ok(find(&all).unwrap_or_else(|| {
        if all.len() < KEPT {
            all.push((schema, Arc::clone(&checks)));
        }
        checks
    }))
}
