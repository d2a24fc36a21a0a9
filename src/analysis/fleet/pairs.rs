//! Each Cluster's earlier and later state.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::{Sources, applied};
use crate::base::finding::{Code, ObjectId, first_few};
use crate::base::json;
use crate::capi::{Cluster, Object, is_cluster};
use crate::input::files::Problem;

pub(super) const AMBIGUOUS_CLUSTER: Code = Code::error(
    "ambiguous-cluster",
    "`diff` cannot tell which Cluster is meant. Either one side defines the Cluster twice, or the \
     Cluster has no namespace in `--to` and `--from` has that name in several namespaces, or the \
     Cluster is outside `--namespace`.",
);

pub(super) const NAMESPACE_ADDED: Code = Code::warning(
    "namespace-added",
    "A Cluster has no namespace in `--from`, and the Cluster with the same name has a namespace \
     in `--to`. `diff` assumes that the Cluster in `--from` is in `default`, so it reports one \
     Cluster as deleted and the other as created.",
);

pub(super) struct Pair<'a> {
    pub(super) id: ObjectId,
    /// Before and after. One is absent if the Cluster is created or deleted.
    pub(super) clusters: [Option<Cow<'a, Value>>; 2],
    /// The Cluster's index among the objects of the later side.
    pub(super) position: Option<usize>,
    /// Whether the later side leaves it as it is.
    pub(super) is_kept: bool,
}

/// Pairs the Clusters of the two sides, sorted by namespace and name. A Cluster without a topology
/// renders nothing, so it is skipped unless the later side names or deletes it.
pub(super) fn of<'a>(sources: &'a Sources, problems: &mut Vec<Problem>) -> Vec<Pair<'a>> {
    let (earlier, later) = (sources.earlier(), sources.later());
    let (shared, scope) = (sources.own_and_shared()[1], sources.namespace.as_deref());
    let mut pairs = BTreeMap::new();
    let mut namespaces = BTreeMap::<_, Vec<_>>::new();
    let lists_all = sources.lists_all();
    let mut classes =
        (earlier.iter().copied().chain(later)).filter(|o| o["kind"] == "ClusterClass");
    let reads_metadata = classes.any(|class| {
        class["spec"]["patches"]
            .to_string()
            .contains("cluster.metadata")
    });
    let shared: BTreeSet<_> = shared.iter().map(ObjectId::of).collect();
    for cluster in earlier.iter().copied().filter(|o| is_cluster(o)) {
        let id = ObjectId::of(cluster);
        // Applying a file deletes nothing from a management cluster.
        let is_safe = Object(cluster).is_stored() && !sources.is_whole;
        let is_kept = !lists_all || is_safe || shared.contains(&id);
        let pair = Pair {
            id: id.clone(),
            clusters: [Some(cluster), is_kept.then_some(cluster)].map(|c| c.map(Cow::Borrowed)),
            position: None,
            is_kept,
        };
        match pairs.insert(id.clone(), pair) {
            Some(Pair {
                clusters: [Some(other), _],
                ..
            }) if *other != *cluster => {
                problems.push(twice(&id, "before the change"));
            }
            Some(_) => {}
            None => namespaces.entry(id.name).or_default().push(id.namespace),
        }
    }
    for (position, written) in later.iter().enumerate().filter(|(_, o)| is_cluster(o)) {
        let mut cluster = Cow::Borrowed(written);
        let homes = namespaces.get(Object(written).name());
        match home(written, homes.map_or(&[], Vec::as_slice), scope) {
            Ok("default") => {}
            Ok(home) => json::set(cluster.to_mut(), "metadata.namespace", home),
            Err(problem) => problems.push(problem),
        }
        let id = ObjectId::of(&cluster);
        let before = pairs.remove(&id);
        let other = before.as_ref().and_then(|pair| later.get(pair.position?));
        if other.is_some_and(|other| other != written) {
            problems.push(twice(
                &id,
                if sources.is_whole {
                    "after the change"
                } else {
                    "in --to"
                },
            ));
        }
        let old = before.and_then(
            |Pair {
                 clusters: [old, _], ..
             }| old,
        );
        if let Some(old) = old.as_deref().filter(|old| Object(old).is_stored()) {
            cluster = Cow::Owned(applied::onto(old, &cluster, reads_metadata));
        }
        let pair = Pair {
            id: id.clone(),
            clusters: [old, Some(cluster)],
            position: Some(position),
            is_kept: false,
        };
        pairs.insert(id, pair);
    }
    problems.extend(namespaces_added(&pairs));
    let matters = |pair: &Pair| {
        !pair.is_kept || (pair.clusters.iter().flatten()).any(|c| Cluster(c).has_topology())
    };
    pairs.into_values().filter(matters).collect()
}

fn namespaces_added(pairs: &BTreeMap<ObjectId, Pair>) -> impl Iterator<Item = Problem> {
    let created = pairs.values().filter(|pair| pair.clusters[0].is_none());
    created.filter_map(|Pair { id, .. }| {
        let namespace = "default".to_owned();
        let [old, new] = &pairs
            .get(&ObjectId {
                namespace,
                ..id.clone()
            })?
            .clusters;
        let is_unplaced = Object(old.as_ref()?).namespace().is_empty();
        let message = format!("{id} has the namespace {} only in --to", id.namespace);
        let help =
            "if the Cluster has always been in that namespace, set metadata.namespace in --from \
             too";
        (is_unplaced && new.is_none()).then(|| NAMESPACE_ADDED.about(message).help(help))
    })
}

/// Chooses the namespace of a manifest that has none. That is the namespace of the Cluster with the
/// same name in `homes`, or else the only namespace that was read.
fn home<'a>(
    cluster: &'a Value,
    homes: &'a [String],
    scope: Option<&'a str>,
) -> Result<&'a str, Problem> {
    let name = Object(cluster).name();
    match (Object(cluster).namespace(), homes, scope) {
        ("", [sole], _) => Ok(sole),
        ("", [], _) => Ok(scope.unwrap_or("default")),
        ("", ..) if homes.iter().any(|home| home == "default") => Ok("default"),
        ("", ..) => {
            let all = first_few(homes.iter()).unwrap_or_default();
            let message = format!("there is a Cluster {name} in each of the namespaces {all}");
            Err(AMBIGUOUS_CLUSTER
                .about(message)
                .help("set metadata.namespace in --to"))
        }
        (own, _, Some(scope)) if own != scope => {
            let message =
                format!("Cluster {name} is in the namespace {own}, and only {scope} was read");
            Err(AMBIGUOUS_CLUSTER
                .about(message)
                .help("leave --namespace out"))
        }
        (own, ..) => Ok(own),
    }
}

fn twice(id: &ObjectId, side: &str) -> Problem {
    let message = format!("{id} in namespace {} is defined twice {side}", id.namespace);
    AMBIGUOUS_CLUSTER.about(message)
}
