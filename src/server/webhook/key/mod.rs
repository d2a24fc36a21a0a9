//! The two webhooks on the Secret that holds a cluster's encryption key.

use anyhow::{Context, Result};
use itertools::Itertools;
use serde_json::{Value, json};
use tokio::time::timeout;
use tracing::{info, warn};

use super::gather::PATIENCE;
use super::wire::{Request, Response};
use crate::base::json::text;
use crate::capi::Object;
use crate::capi::kind::Kind;
use crate::capi::reader::Live;
use crate::engine::generators::kubeadm::encryption_config::{SECRET_KEY, cluster_of};
use crate::resources::plan::{self, Query};
use crate::resources::secrets::keyring::RETIRED;
use crate::resources::secrets::{self, Keyring};

/// The annotation that `clusterctl move` sets just before it deletes the objects that it has
/// copied.
const MOVED: &str = "clusterctl.cluster.x-k8s.io/delete-for-move";

/// Refuses an update or a deletion that takes a key away from a running cluster.
pub(super) async fn validate(live: Option<&dyn Live>, request: Request) -> Response {
    let (uid, new) = (request.uid, request.object);
    let Some(old) = request.old_object else {
        return Response::allow(uid);
    };
    let is_unchanged = secrets::entry(&old, SECRET_KEY) == secrets::entry(&new, SECRET_KEY);
    let is_moved = new.is_null() && Object(&old).annotation(MOVED).is_some();
    if is_unchanged || is_moved {
        return Response::allow(uid);
    }
    let verdict = match user(live, &old).await {
        Ok(Some(cluster)) => judge(&cluster, &old, &new),
        Ok(None) => Ok(None),
        // A lost key cannot be had back, so this webhook does not pass what it cannot check.
        Err(error) => Err(format!(
            "topopatch cannot tell whether the key is in use: {error:#}"
        )),
    };
    match verdict {
        Ok(warning) => Response::allow(uid).warning(warning),
        Err(message) => {
            let [namespace, secret] = ["namespace", "name"].map(|key| text(&old["metadata"][key]));
            info!(namespace, secret, "refused at admission");
            Response::refuse(uid, &message)
        }
    }
}

/// Removes an owner reference to a Cluster that no longer exists. A backup of the Secret may have
/// one, and the garbage collector would then delete the restored Secret at once.
pub(super) async fn mutate(live: Option<&dyn Live>, request: Request) -> Response {
    let owners = Object(&request.object).owners();
    let cluster = cluster(live, &request.object).await;
    // In doubt the owner goes, since a key needs none.
    let cluster = cluster
        .inspect_err(|error| warn!("{error:#}"))
        .ok()
        .flatten();
    let is_stale = |owner: &Value| {
        plan::is_cluster(owner)
            && cluster
                .as_ref()
                .is_none_or(|c| c["metadata"]["uid"] != owner["uid"])
    };
    let is_key = cluster_of(Object(&request.object).name()).is_some();
    if !is_key || !owners.iter().any(is_stale) {
        return Response::allow(request.uid);
    }
    let kept: Vec<_> = owners.iter().filter(|owner| !is_stale(owner)).collect();
    let patch = json!([{"op": "replace", "path": "/metadata/ownerReferences", "value": kept}]);
    Response::allow(request.uid).patched(&patch)
}

/// The Cluster whose key `secret` holds.
async fn cluster(live: Option<&dyn Live>, secret: &Value) -> Result<Option<Value>> {
    match cluster_of(Object(secret).name()) {
        Some(name) => beside(live, secret, Query::named(Kind::CLUSTER, name)).await,
        None => Ok(None),
    }
}

/// The Cluster, if its data may need the keys in `secret`.
async fn user(live: Option<&dyn Live>, secret: &Value) -> Result<Option<Value>> {
    let is_running =
        |cluster: &Value| Keyring::is_in_use(cluster) && !Object(cluster).is_deleting();
    let Some(cluster) = cluster(live, secret).await?.filter(is_running) else {
        return Ok(None);
    };
    let ca = Query::named(Kind::SECRET, &secrets::ca_name(Object(&cluster).name()));
    let is_restore =
        Keyring::is_unused(&cluster, secret) && beside(live, secret, ca).await?.is_some();
    Ok((!is_restore).then_some(cluster))
}

/// An object in the namespace of `secret`.
async fn beside(live: Option<&dyn Live>, secret: &Value, query: Query) -> Result<Option<Value>> {
    let live = live.context("it runs without access to the API server")?;
    let read = timeout(PATIENCE, query.ask(live, Object(secret).namespace()));
    Ok(read.await.context("the API server is slow")??.pop())
}

/// Returns a refusal as an error, or else any warning. `new` is null for a deletion.
fn judge(cluster: &Value, old: &Value, new: &Value) -> Result<Option<String>, String> {
    // A Secret that has lost a recorded key may be put back as it was.
    let recorded = Keyring::recorded(cluster).unwrap_or_default();
    let stored = Keyring::of(old).ok();
    let stored = stored.filter(|keyring| recorded.dropped(keyring, old).is_empty());
    let in_use = stored.unwrap_or(recorded);

    let name = Object(cluster).name();
    if new.is_null() {
        let needed = in_use.dropped(&Keyring::default(), old).iter().join(",");
        return if needed.is_empty() {
            Ok(None)
        } else {
            Err(format!(
                "Cluster {name} cannot read its data without this Secret, so delete the Cluster \
                 first. If you are sure that no data needs these keys, annotate the Secret with \
                 {RETIRED}={needed}"
            ))
        };
    }
    let next = Keyring::of(new).map_err(|fault| format!("after this edit the Secret {fault}"))?;
    let dropped = in_use.dropped(&next, new);
    if let Some(writer) = dropped.iter().find(|id| in_use.writes_with(id)) {
        return Err(format!(
            "this edit drops the key {writer}, with which Cluster {name} writes its data. To \
             rotate the key, keep both the old and the new key until the control plane has rolled \
             out and all data has been rewritten"
        ));
    }
    if !dropped.is_empty() {
        let dropped = dropped.iter().join(",");
        return Err(format!(
            "this edit drops {dropped}, which the data of Cluster {name} may still need. Once the \
             control plane has rolled out and all data has been rewritten, annotate the Secret \
             with {RETIRED}={dropped}"
        ));
    }
    Ok(in_use.unknown_writer(&next).map(|writer| {
        format!(
            "the running API servers lack {writer}, so they cannot read data that new API servers \
             write with that key. To avoid this, list the new key after the current key, and roll \
             out the control plane first"
        )
    }))
}

#[cfg(test)]
mod tests;
