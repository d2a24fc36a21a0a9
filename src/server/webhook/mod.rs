//! The validating webhook on Cluster, the webhooks on its encryption [`key`], and the one that
//! guards against a [`rollout`].
//!
//! [`review`] fetches what the Cluster refers to ([`gather`]). The rest is pure: each side of the
//! request goes through the pipeline of `validate` ([`render`]), and what the update adds is
//! refused ([`verdict`]). The webhook refuses only proven errors, so it becomes more lenient when
//! it cannot read or render something.

mod gather;
mod key;
mod preflight;
mod render;
mod rollout;
#[cfg(test)]
mod tests;
mod verdict;
pub(crate) mod wire;

use std::sync::Arc;

use serde_json::Value;
use tracing::{info, warn};

use crate::analysis::preflight::Caller;
use crate::base::finding::ObjectId;
use crate::base::metrics::METRICS;
use crate::capi::labels::{CLUSTER_NAME_LABEL, OWN_NAME_LABEL};
use crate::capi::reader::Live;
use crate::capi::{Cluster, Object};
use crate::engine::hooks::Extension;
use crate::engine::rules::change::Neighbours;
use crate::engine::variables::{etcd, secret_keys};
use crate::resources::plan::ADDONS_READY;
use render::Side;
use wire::{Request, Response};

#[derive(Clone, Copy)]
pub(crate) enum Webhook {
    ValidateCluster,
    ValidateKey,
    ValidateRollout,
    MutateKey,
    Preflight,
}

impl Webhook {
    pub(crate) const ALL: [Self; 5] = [
        Self::ValidateCluster,
        Self::ValidateKey,
        Self::ValidateRollout,
        Self::MutateKey,
        Self::Preflight,
    ];

    pub(crate) fn path(self) -> &'static str {
        match self {
            Self::ValidateCluster => "/validate-cluster",
            Self::ValidateKey => "/validate-encryption-key",
            Self::ValidateRollout => "/validate-rollout",
            Self::MutateKey => "/mutate-encryption-key",
            Self::Preflight => "/preflight-cluster",
        }
    }

    /// Its label in the metrics.
    pub(crate) fn handler(self) -> &'static str {
        match self {
            Self::ValidateCluster => "",
            _ => self.path().trim_start_matches('/'),
        }
    }

    pub(crate) async fn review(
        self,
        extension: Arc<Extension>,
        live: Option<&dyn Live>,
        caller: Option<&Caller>,
        request: Request,
    ) -> Response {
        match self {
            Self::Preflight => Box::pin(preflight::review(extension, live, caller, request)).await,
            Self::ValidateCluster => review(extension, live, request).await,
            Self::ValidateKey => key::validate(live, request).await,
            Self::ValidateRollout => Box::pin(rollout::review(extension, live, request)).await,
            Self::MutateKey => key::mutate(live, request).await,
        }
    }
}

/// The fields of a Cluster's `spec` whose change can add a finding.
const JUDGED: [&str; 3] = ["topology", "controlPlaneEndpoint", "clusterNetwork"];

pub(crate) async fn review(
    extension: Arc<Extension>,
    live: Option<&dyn Live>,
    request: Request,
) -> Response {
    let Request {
        uid,
        object,
        old_object,
        ..
    } = request;
    if let Some(other) = copied_label(old_object.as_ref(), &object) {
        let message = format!(
            "remove the label {OWN_NAME_LABEL}: it names the Cluster {other}, so this Cluster \
             would receive that Cluster's credentials"
        );
        return Response::refuse(uid, &message);
    }
    if old_object
        .as_ref()
        .is_some_and(|old| loses_addons(old, &object))
    {
        let message = format!(
            "keep the label {CLUSTER_NAME_LABEL}: without it, the Helm add-on provider would uninstall \
             every add-on of this Cluster"
        );
        return Response::refuse(uid, &message);
    }
    if !needs_judging(old_object.as_ref(), &object) {
        return Response::allow(uid);
    }
    let id = ObjectId::of(&object);
    let (namespace, cluster) = (id.namespace.as_str(), id.name.as_str());
    let unchecked = |uid, reason: String| {
        warn!(namespace, cluster, reason, "admitted unchecked");
        Response::allow(uid).warning([format!("topopatch did not check this Cluster: {reason}")])
    };
    let Some(live) = live else {
        return unchecked(uid, "it runs without access to the API server".to_owned());
    };
    let (old, new) = match gather::sides(&extension, live, old_object, object).await {
        Ok(Some(sides)) => sides,
        Ok(None) => return Response::allow(uid),
        Err(error) => return unchecked(uid, format!("{error:#}")),
    };
    let others = live.cached_clusters_with(&Neighbours::search_terms(&new.cluster));
    let render = move || {
        let neighbours = Neighbours::among(&others);
        (
            verdict::of(&extension, old.as_ref(), &new, &neighbours),
            new,
        )
    };
    match tokio::task::spawn_blocking(render).await {
        Ok((verdict, Side { cluster: new, .. })) => {
            METRICS.found(verdict.refusals.iter().chain(&verdict.warnings));
            // A message may quote a value.
            let refusals = verdict.refusals.iter();
            let codes: Vec<_> = refusals.map(|finding| finding.code.name).collect();
            if !codes.is_empty() {
                info!(namespace, cluster, ?codes, "refused at admission");
            }
            Response::of(uid, &new, &verdict)
        }
        Err(_) => unchecked(uid, "rendering it failed".to_owned()),
    }
}

/// Returns the name of another Cluster, if the request sets topopatch's label to that name.
fn copied_label<'a>(old: Option<&Value>, new: &'a Value) -> Option<&'a Value> {
    let label = new["metadata"]["labels"].get(OWN_NAME_LABEL)?;
    let is_new = old.is_none_or(|old| old["metadata"]["labels"][OWN_NAME_LABEL] != *label);
    (is_new && *label != new["metadata"]["name"]).then_some(label)
}

/// Whether the request takes away the label by which the Cluster's `HelmChartProxy` objects select it.
fn loses_addons(old: &Value, new: &Value) -> bool {
    let is_selected =
        |cluster| Object(cluster).label(CLUSTER_NAME_LABEL) == Some(Object(cluster).name());
    is_selected(old)
        && !is_selected(new)
        && !Object(new).is_deleting()
        && Object(old).condition(ADDONS_READY).is_object()
}

/// Whether the request must be checked. Pausing, finalizers, labels and edits to a deleted Cluster
/// are admitted without reading or rendering anything.
fn needs_judging(old: Option<&Value>, new: &Value) -> bool {
    let is_pending =
        |cluster: &Value| Object(cluster).annotation(etcd::ANNOTATION) == Some(etcd::PENDING);
    let differs = |old: &Value| {
        JUDGED
            .iter()
            .any(|key| old["spec"][key] != new["spec"][key])
            || (is_pending(new) && !is_pending(old))
            || Object(old).annotation(secret_keys::ANNOTATION)
                != Object(new).annotation(secret_keys::ANNOTATION)
    };
    new["kind"] == "Cluster"
        && Cluster(new).has_topology()
        && !Object(new).is_deleting()
        && old.is_none_or(differs)
}
