//! The pipeline behind `pin`, which computes each Cluster's pins from the two sides of a change.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rayon::prelude::*;
use serde_json::Value;

use super::pairs::{self, Pair};
use super::{BATCH, Comparison, Sources, batch};
use crate::analysis::diff::{Fleet, Verdict};
use crate::analysis::judge::ClusterState;
use crate::analysis::namesakes::Namesakes;
use crate::analysis::rollout::pin::{self, Occasion, Plan};
use crate::base::finding::{ObjectId, Segment};
use crate::base::json;
use crate::capi::{Cluster, Object};
use crate::clients::extension::Remote;
use crate::engine::hooks::Extension;
use crate::simulator::{self, Prepared};

/// One Cluster that the change affects.
pub(crate) struct Pinned {
    pub(crate) id: ObjectId,
    /// The Cluster before the change, without its `managedFields` and `status`.
    pub(crate) earlier: Value,
    /// The Cluster's manifest after the change.
    pub(crate) manifest: Value,
    /// The plan, or the reason why the Cluster cannot be pinned.
    pub(crate) plan: Result<Plan, String>,
    /// Notes that the Cluster's owner should read before applying the change.
    pub(crate) notes: Vec<String>,
}

/// `fleet` holds the verdicts on `sources`.
pub(crate) fn pins(
    sources: &Sources,
    fleet: &Fleet,
    extension: &Arc<Extension>,
    remotes: [BTreeMap<String, Remote>; 2],
    occasion: &Occasion,
) -> Vec<Pinned> {
    let changed = fleet
        .clusters
        .iter()
        .filter(|entry| entry.gravest() != Verdict::Unchanged);
    let changed: BTreeSet<_> = changed.map(|entry| &entry.id).collect();
    let pairs = pairs::of(sources, &mut Vec::new());
    let comparison = Comparison::new(sources, &pairs, extension, remotes);
    let secrets = sources
        .earlier()
        .into_iter()
        .filter(|object| object["kind"] == "Secret");
    let secrets = sources.is_live().then(|| Namesakes::of(secrets));
    let pairs: Vec<_> = pairs
        .iter()
        .filter(|pair| changed.contains(&pair.id))
        .collect();
    let (later, mut all) = (sources.later(), Vec::new());
    for pairs in pairs.chunks(BATCH) {
        let sides = [0, 1].map(|side| batch::prepare(&comparison, pairs, side));
        let clusters = pairs.iter().filter_map(|pair| pair.clusters[1].as_deref());
        let input = sides[1].context.iter().copied().chain(clusters);
        let extensions = &comparison.environments[1].extensions;
        let recorder = Prepared::new(input, comparison.crds, extensions).keeping_journals();
        let pin = |pair: &&Pair| {
            let plan = |old: Option<&ClusterState>, new: Option<&ClusterState>| {
                let old = old?;
                let plan = new
                    .ok_or("the change deletes it".to_owned())
                    .and_then(|new| {
                        secrets
                            .iter()
                            .try_for_each(|secrets| check_secrets(old, secrets))?;
                        pin::plan(old, new, &recorder, occasion)
                    });
                let written = pair.position.and_then(|at| later.get(at));
                let mut earlier = old.cluster.clone();
                for bulky in ["metadata.managedFields", "status"] {
                    json::take(&mut earlier, bulky);
                }
                Some(Pinned {
                    id: pair.id.clone(),
                    earlier,
                    manifest: simulator::undumped(written.unwrap_or(old.cluster)),
                    plan,
                    notes: secrets
                        .as_ref()
                        .map(|secrets| notes(old, secrets))
                        .unwrap_or_default(),
                })
            };
            batch::with_states(&comparison, pair, &sides, plan).0
        };
        all.par_extend(pairs.par_iter().filter_map(pin));
    }
    all
}

/// The Secrets that a Cluster's variables name, or that a file of one of its objects comes from.
pub(super) fn secret_names(object: &Value) -> BTreeSet<&str> {
    let leaves = json::leaves(&object["spec"]).into_iter();
    let names = leaves.filter_map(|(path, value)| match path.segments() {
        [.., Segment::Key(holder), Segment::Key(key)] if key == "name" => value
            .as_str()
            .filter(|_| holder == "secret" || holder == "secretRef"),
        _ => None,
    });
    names.collect()
}

/// Checks that the Secrets of the current machines exist, because new machines of a pinned part
/// need them too.
fn check_secrets(old: &ClusterState, secrets: &Namesakes) -> Result<(), String> {
    let namespace = Object(old.cluster).namespace();
    let has_files = |object: &&Value| {
        let group = json::group_version(json::text(&object["apiVersion"])).0;
        group.starts_with("bootstrap.") || group.starts_with("controlplane.")
    };
    let mut named = old.live.iter().filter(has_files).flat_map(secret_names);
    match named.find(|name| secrets.find(["Secret", name, namespace]).is_none()) {
        Some(name) => Err(format!(
            "its machines need Secret {name}, which does not exist"
        )),
        None => Ok(()),
    }
}

fn notes(old: &ClusterState, secrets: &Namesakes) -> Vec<String> {
    let cluster = Object(old.cluster);
    let named = secret_names(old.cluster).into_iter();
    let named = named.filter_map(|name| secrets.find(["Secret", name, cluster.namespace()]));
    let owned = named.filter(|secret| Object(secret).belongs_to(cluster));
    let mut notes: Vec<_> = owned
        .map(|secret| {
            format!(
                "Secret {} is owned by the Cluster, and will be deleted with the Cluster",
                Object(secret).name()
            )
        })
        .collect();
    let config = Cluster(old.cluster)
        .variables()
        .get("clusterConfig")
        .unwrap_or(&Value::Null);
    let registries = json::items(&config["imageRegistries"]).iter();
    let has_path = |registry: &Value| {
        let url = url::Url::parse(json::text(&registry["url"]));
        registry["credentials"].is_object() && url.is_ok_and(|url| url.path().len() > 1)
    };
    if old.has_stand_in()
        && registries
            .chain([&config["globalImageRegistryMirror"]])
            .any(has_path)
    {
        notes.push(
            "a registry's URL has a path: CAREN used the registry's login for the whole host, but \
             topopatch uses the login only for images below that path"
                .to_owned(),
        );
    }
    notes
}
