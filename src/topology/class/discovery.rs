//! The answers to DiscoverVariables.
//!
//! A fleet often has a copy of one class in each namespace. Like Cluster API, we ask each handler
//! once for the same settings, and so compile its schemas once.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use rayon::prelude::*;

use super::variables::{Checks, compile};
use crate::finding::Finding;
use crate::hooks::wire::ClusterClassVariable;
use crate::openapi::Violation;
use crate::topology::extensions::{Extensions, Handler};

type Settings = BTreeMap<String, String>;

/// By the handler's name and its settings.
#[derive(Default)]
pub struct Discovery(BTreeMap<(String, Settings), Vec<Discovered>>);

pub struct Discovered {
    pub name: String,
    pub required: bool,
    pub checks: Result<Checks, Vec<Violation>>,
}

impl Discovery {
    /// `None` if the call fails. It is then made again for the next class, which gets its own error.
    pub(super) fn ask(
        &mut self,
        handler: &Handler,
        extensions: &dyn Extensions,
        findings: &mut Vec<Finding>,
    ) -> Option<&[Discovered]> {
        let read = |variable: ClusterClassVariable| Discovered {
            name: variable.name,
            required: variable.required,
            checks: compile(variable.schema.open_api_v3_schema),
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
