//! The values of one Cluster that have been parsed already.
//!
//! An offline run hands the same values to the patches, the rules and the plan, and `diff` does so
//! for both sides.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use serde_json::Value;

use super::{Catalog, Config, Root};
use crate::base::finding::Owner;

/// The catalog that parsed a value, and the value.
type Known = (Arc<Catalog>, Rc<Config>);

#[derive(Default)]
pub(crate) struct Memo(RefCell<BTreeMap<Owner, Vec<Known>>>);

impl Memo {
    /// What [`Catalog::parse`] gives.
    pub(crate) fn parse(
        &self,
        catalog: &Arc<Catalog>,
        root: Root,
        set_by: &Owner,
        given: &Value,
    ) -> Rc<Config> {
        let mut all = self.0.borrow_mut();
        let known = all.entry(set_by.clone()).or_default();
        // A parsed value has its defaults, and filling them in again changes nothing.
        let is_same = |(by, config): &&Known| {
            Arc::ptr_eq(by, catalog) && config.root == root && config.value == *given
        };
        if let Some((_, config)) = known.iter().find(is_same) {
            return Rc::clone(config);
        }
        let config = Rc::new(catalog.parse(root, set_by.clone(), given.clone()));
        known.push((Arc::clone(catalog), Rc::clone(&config)));
        config
    }
}
