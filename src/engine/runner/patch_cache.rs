//! Patches that serve several items of one request.
//!
//! Pools of one class that override nothing get the same patches, so only the first pool's patch is
//! computed.

use serde_json::Value;

use super::Patch;
use crate::engine::item::Item;

/// Bounds the comparisons for each item. A Cluster has a few pool classes, at one or two versions.
const KEPT: usize = 16;

#[derive(Default)]
pub(super) struct PatchCache<'a>(Vec<(&'a Item, &'a Value, Patch)>);

impl<'a> PatchCache<'a> {
    /// Returns the patch of an earlier item that gives generators the same input as this one.
    pub(super) fn patch_for(&self, item: &Item, spec: &Value) -> Option<Patch> {
        let (.., patch) = self.0.iter().find(|(other, other_spec, _)| {
            item.is_patched_like(other) && (std::ptr::eq(spec, *other_spec) || spec == *other_spec)
        })?;
        Some(patch.clone())
    }

    /// Caches a patch. Call this only for an item that gave no finding, since a finding names its
    /// item.
    pub(super) fn add(&mut self, item: &'a Item, spec: &'a Value, patch: &Patch) {
        if self.0.len() < KEPT && !item.has_override() {
            self.0.push((item, spec, patch.clone()));
        }
    }
}
