//! The values of one Cluster that have been parsed already.
//!
//! An offline run hands the same values to the patches, the rules and the plan, and `diff` does so
//! for both sides.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use serde_json::Value;

use super::{Catalog, Config, Root};
use crate::finding::Owner;

/// A value, and the catalog that parsed it. That is only ever compared.
type Known = (*const Catalog, Rc<Config>);

#[derive(Default)]
pub(crate) struct Memo(RefCell<BTreeMap<Owner, Vec<Known>>>);

impl Memo {
    /// What [`Catalog::parse`] gives.
    pub(crate) fn parse(
        &self,
        catalog: &Catalog,
        root: Root,
        set_by: &Owner,
        given: &Value,
    ) -> Rc<Config> {
        let mut all = self.0.borrow_mut();
        let known = all.entry(set_by.clone()).or_default();
        // A parsed value has its defaults, and filling them in again changes nothing.
        let is_same = |(by, config): &&Known| {
            std::ptr::eq(*by, catalog) && config.root == root && config.value == *given
        };
        if let Some((_, config)) = known.iter().find(is_same) {
            return Rc::clone(config);
        }
        let config = Rc::new(catalog.parse(root, set_by.clone(), given.clone()));
        known.push((catalog, Rc::clone(&config)));
        config
    }
}
