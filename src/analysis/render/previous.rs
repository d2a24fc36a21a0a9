//! The state before a change, for `validate --previous`.

use std::collections::BTreeMap;

use itertools::Itertools;
use serde_json::Value;

use super::Registered;
use crate::analysis::classes::{Classes, identity};
use crate::analysis::diff::live;
use crate::analysis::judge::{ClusterState, judge};
use crate::analysis::namesakes::Namesakes;
use crate::base::finding::{Finding, ObjectId};
use crate::capi::{Object, is_cluster};
use crate::engine::rules::change::Neighbours;
use crate::simulator::{self, Rendered};

/// What each Cluster was rendered to before the change.
pub(crate) struct Predecessors {
    /// The earlier ID of each Cluster that existed.
    ids: BTreeMap<ObjectId, ObjectId>,
    rendered: BTreeMap<ObjectId, Rendered>,
}

impl Predecessors {
    pub(crate) fn of(&self, cluster: &ObjectId) -> Option<&Rendered> {
        self.rendered.get(self.ids.get(cluster)?)
    }
}

pub(super) struct Previous<'a> {
    pub(super) predecessors: Predecessors,
    extensions: &'a Registered,
    general_findings: Vec<Finding>,
    live: live::Index<'a>,
    old_classes: Classes<'a>,
    new_classes: Classes<'a>,
    old_neighbours: Neighbours,
    new_neighbours: Neighbours,
    old_clusters: BTreeMap<ObjectId, &'a Value>,
    new_clusters: BTreeMap<ObjectId, &'a Value>,
}

impl<'a> Previous<'a> {
    /// `before` is [`completed`], and may be empty.
    pub(super) fn new(
        before: &'a [Value],
        current: &'a [Value],
        crds: &[Value],
        extensions: &'a Registered,
    ) -> Self {
        let outcome = simulator::render_keeping(before, crds, extensions, |mut rendered| {
            extensions.add_made(&mut rendered);
            (rendered.cluster.clone(), rendered)
        });
        let (old_clusters, new_clusters) = (by_id(before), by_id(current));
        Self {
            predecessors: Predecessors {
                ids: pair(&old_clusters, &new_clusters),
                rendered: outcome.clusters.into_iter().collect(),
            },
            extensions,
            general_findings: outcome.findings,
            live: live::Index::new(before),
            old_classes: Classes::among(before),
            new_classes: Classes::among(current),
            old_neighbours: Neighbours::among(before),
            new_neighbours: Neighbours::among(current),
            old_clusters,
            new_clusters,
        }
    }

    /// All findings about a Cluster and about its change.
    pub(super) fn judge(&self, new: &Rendered) -> Vec<Finding> {
        let Some(cluster) = self.new_clusters.get(&new.cluster) else {
            return new.findings.clone();
        };
        let old = self.predecessors.of(&new.cluster);
        let old = old.and_then(|old| Some((*self.old_clusters.get(&old.cluster)?, old)));
        let live = old
            .map(|(cluster, _)| self.live.of(cluster))
            .unwrap_or_default();
        let old = old.map(|(cluster, rendered)| ClusterState {
            general_findings: &self.general_findings,
            live: &live,
            neighbours: Some(&self.old_neighbours),
            ..ClusterState::new(
                cluster,
                self.old_classes.of(cluster),
                rendered,
                self.extensions,
            )
        });
        let new = ClusterState {
            neighbours: Some(&self.new_neighbours),
            ..ClusterState::new(cluster, self.new_classes.of(cluster), new, self.extensions)
        };
        let judgement = judge(old.as_ref(), Some(&new));
        [judgement.added, judgement.known].concat()
    }
}

/// Returns the current objects that `previous` does not replace, followed by `previous`. The
/// Clusters come only from `previous`, unless it has none, which means that only their classes
/// changed.
pub(super) fn completed(previous: &[Value], current: &[Value]) -> Vec<Value> {
    if previous.is_empty() {
        return Vec::new();
    }
    let has_clusters = previous.iter().any(is_cluster);
    // A look-up prefers an object that has the namespace, so it would miss these.
    let unplaced = Namesakes::of(previous.iter().filter(|o| Object(o).namespace().is_empty()));
    let is_replaced = |o| (has_clusters && is_cluster(o)) || unplaced.find(identity(o)).is_some();
    let kept = current.iter().filter(|o| !is_replaced(o));
    kept.chain(previous).cloned().collect()
}

/// Finds the earlier ID of each new Cluster. A manifest without a namespace lands wherever it is
/// applied, so it is paired with the only Cluster of its name.
fn pair(
    old: &BTreeMap<ObjectId, &Value>,
    new: &BTreeMap<ObjectId, &Value>,
) -> BTreeMap<ObjectId, ObjectId> {
    let is_unplaced = |cluster: &Value| cluster["metadata"]["namespace"].is_null();
    let namesakes = old.iter().into_group_map_by(|(id, _)| &id.name);
    let earlier = |id: &ObjectId, cluster| {
        if old.contains_key(id) {
            return Some(id.clone());
        }
        let (sole, before) = namesakes.get(&id.name)?.iter().exactly_one().ok()?;
        let has_moved = is_unplaced(before) && !new.contains_key(sole);
        (is_unplaced(cluster) || has_moved).then(|| (*sole).clone())
    };
    new.iter()
        .filter_map(|(id, cluster)| Some((id.clone(), earlier(id, cluster)?)))
        .collect()
}

fn by_id(objects: &[Value]) -> BTreeMap<ObjectId, &Value> {
    let clusters = objects.iter().filter(|object| is_cluster(object));
    clusters.map(|c| (ObjectId::of(c), c)).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_earlier_object_without_a_namespace_replaces_the_current_one() {
        let class = |metadata| json!({"kind": "ClusterClass", "metadata": metadata});
        let earlier = class(json!({"name": "a"}));
        let current = ["a", "b"].map(|name| class(json!({"name": name, "namespace": "team"})));
        let completed = completed(std::slice::from_ref(&earlier), &current);
        assert_eq!(completed, [current[1].clone(), earlier]);
    }
}
