//! What one render of a Cluster saves the next, and each of its steps the later ones.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::Value;

use super::class::Checks;
use crate::base::finding::Owner;
use crate::engine::variables;

/// It changes no result. Keep one only as long as one Cluster, since it holds that one's values.
#[derive(Default)]
pub(crate) struct Memo {
    /// For the extensions that run in this process.
    pub(crate) parsed: variables::Memo,
    valid: RefCell<BTreeMap<Owner, Vec<(Checks, Value)>>>,
}

impl Memo {
    /// Whether `checks` have found nothing to say about this value of `owner`.
    pub(super) fn is_valid(&self, checks: &Checks, owner: &Owner, value: &Value) -> bool {
        let valid = self.valid.borrow();
        let mut known = valid.get(owner).into_iter().flatten();
        known.any(|(by, other)| Arc::ptr_eq(by, checks) && other == value)
    }

    pub(super) fn add_valid(&self, checks: &Checks, owner: &Owner, value: Value) {
        let mut valid = self.valid.borrow_mut();
        let known = valid.entry(owner.clone()).or_default();
        known.push((Arc::clone(checks), value));
    }
}
