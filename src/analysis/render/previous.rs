//! The state before a change, for the rules about change.

use std::collections::BTreeMap;

use itertools::Itertools;
use serde_json::Value;

use super::Registered;
use crate::base::finding::ObjectId;
use crate::capi::is_cluster;
use crate::engine::rules::change::{self, State};
use crate::simulator::{self, Rendered};

pub(super) struct Previous<'a> {
    rendered: BTreeMap<ObjectId, Vec<Value>>,
    old_clusters: BTreeMap<ObjectId, &'a Value>,
    new_clusters: BTreeMap<ObjectId, &'a Value>,
}

impl<'a> Previous<'a> {
    /// `before` is [`completed`], and may be empty.
    pub(super) fn new(before: &'a [Value], current: &'a [Value], extensions: &Registered) -> Self {
        let rendered = simulator::render(before, &[], extensions).clusters;
        Self {
            rendered: rendered
                .into_iter()
                .map(|r| (r.cluster, r.objects))
                .collect(),
            old_clusters: by_id(before),
            new_clusters: by_id(current),
        }
    }

    /// Adds to a Cluster the findings about its change.
    pub(super) fn check(&self, new: &mut Rendered) {
        let Some(cluster) = self.new_clusters.get(&new.cluster) else {
            return;
        };
        // A manifest without a namespace lands wherever it is applied.
        let sole_namesake = || {
            let namesakes = self
                .rendered
                .iter()
                .filter(|(id, _)| id.name == new.cluster.name);
            let is_unplaced = |cluster: &&Value| cluster["metadata"]["namespace"].is_null();
            let has_moved = |id| {
                self.old_clusters.get(id).is_some_and(is_unplaced)
                    && !self.new_clusters.contains_key(id)
            };
            let sole = namesakes.exactly_one().ok();
            sole.filter(|(id, _)| is_unplaced(cluster) || has_moved(*id))
        };
        let old = self.rendered.get_key_value(&new.cluster);
        let old = old.or_else(sole_namesake).and_then(|(id, objects)| {
            let cluster = self.old_clusters.get(id)?;
            Some(State { cluster, objects })
        });
        let objects = &new.objects;
        let mut findings = change::check(old.as_ref(), &State { cluster, objects });
        if let Some(old) = old {
            findings.extend(new.check_update(&old, cluster, &findings));
        }
        new.findings.extend(findings);
    }
}

/// `previous`, after the current objects that it does not replace. The Clusters are all its own,
/// unless it has none: then only their classes changed.
pub(super) fn completed(previous: &[Value], current: &[Value]) -> Vec<Value> {
    if previous.is_empty() {
        return Vec::new();
    }
    let has_clusters = previous.iter().any(is_cluster);
    let kept = current.iter().filter(|o| !(has_clusters && is_cluster(o)));
    kept.chain(previous).cloned().collect()
}

fn by_id(objects: &[Value]) -> BTreeMap<ObjectId, &Value> {
    let clusters = objects.iter().filter(|object| is_cluster(object));
    clusters.map(|c| (ObjectId::of(c), c)).collect()
}
