//! BeforeClusterCreate: holds a new Cluster back until what it needs is there.
//!
//! It only waits. The reconcile loop does the writing, and must make the encryption key before
//! there is a control plane, after which it would refuse to.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::Value;
use tokio::time::timeout;
use tracing::{debug, warn};

use super::wire::{Hook, Response};
use super::{Extension, Reply, request};
use crate::engine::Engine;
use crate::finding::{Finding, first_few};
use crate::live::{self, Forbidden, Live};
use crate::plan::{self, Changes, Kind, Query, Seen, Subject};
use crate::variables::{Root, etcd};

pub(super) const HANDLER: &str = "before-cluster-create";

/// For the loop, which needs moments, and for the user, whose wait fills Cluster API's log.
const SHORT_RETRY_SECONDS: u32 = 1;
const LONG_RETRY_SECONDS: u32 = 5;
/// Within the handler's timeout, so that the Cluster's condition names the cause.
const READ_TIMEOUT: Duration = Duration::from_secs(7);

#[derive(Deserialize)]
#[serde(expecting = "a JSON object")]
struct Request {
    cluster: Value,
}

#[derive(Default)]
struct Pending {
    changes: Changes,
    is_request_stale: bool,
}

/// Without a management cluster to read, every Cluster passes.
pub(crate) async fn answer(
    extension: &Extension,
    live: Option<&dyn Live>,
    body: &[u8],
) -> Response {
    let respond = |findings| Reply::new(Hook::BeforeClusterCreate, findings).response;
    let cluster = match request::parse::<Request>(body) {
        Ok(request) => request.cluster,
        Err(finding) => return respond(vec![finding]),
    };
    let Some(live) = live else {
        return respond(Vec::new());
    };
    let changes = timeout(READ_TIMEOUT, pending(extension, live, &cluster)).await;
    let changes = changes.context("the API server is slow").flatten();
    let Pending {
        changes,
        is_request_stale,
    } = match changes {
        Ok(pending) => pending,
        Err(error) => {
            warn!(handler = HANDLER, "{error:#}");
            let message = match error.downcast_ref::<Forbidden>() {
                Some(Forbidden) => format!("{}; its log says which", Forbidden::FOR_SERVER),
                None => "topopatch cannot read the management cluster; its log says why".into(),
            };
            return Response {
                message,
                retry_after_seconds: LONG_RETRY_SECONDS,
                ..respond(Vec::new())
            };
        }
    };
    let writes: Vec<_> = changes.chains.into_iter().flatten().collect();
    let mut errors = changes.findings;
    errors.retain(Finding::is_error);
    let (message, retry_after_seconds) = if !errors.is_empty() {
        (respond(errors).message, LONG_RETRY_SECONDS)
    } else if let Some(writes) = first_few(writes.iter()) {
        let message = format!("waiting for topopatch to {writes}");
        (message, SHORT_RETRY_SECONDS)
    } else if is_request_stale {
        let message = format!("waiting for Cluster API to see {}", etcd::ANNOTATION);
        (message, SHORT_RETRY_SECONDS)
    } else {
        (String::new(), 0)
    };
    debug!(handler = HANDLER, retry_after_seconds, "answered");
    Response {
        message,
        retry_after_seconds,
        ..respond(Vec::new())
    }
}

/// Anyone may call a hook. So the request only says which Cluster is meant, and the stored one says
/// which Secrets are looked at.
async fn pending(extension: &Extension, live: &dyn Live, named: &Value) -> Result<Pending> {
    // Our classes require the variable, so most other Clusters pass without any lookup.
    let variables = named["spec"]["topology"]["variables"].as_array();
    let mut set = variables
        .into_iter()
        .flatten()
        .map(|variable| &variable["name"]);
    if !set.any(|key| key == Root::Cluster.name())
        || engine(extension, live, named).await?.is_none()
    {
        return Ok(Pending::default());
    }
    let metadata = |key| named["metadata"][key].as_str().unwrap_or_default();
    let namespace = metadata("namespace");
    let Some(cluster) = get(live, Kind::CLUSTER, namespace, metadata("name")).await? else {
        return Ok(Pending::default());
    };
    let Some(engine) = engine(extension, live, &cluster).await? else {
        return Ok(Pending::default());
    };
    let compute = |seen: &Seen| plan::changes(&Subject::new(engine, &cluster), seen, &[0; 32]);
    let answer = |query: Query| async move {
        // No HelmChartProxy lets a Cluster start any sooner.
        if query.kind == Kind::HELM_CHART_PROXY {
            return Ok(Vec::new());
        }
        query.ask(live, namespace).await
    };
    // Cluster API goes on with the Cluster that it sent, which may be from before the hold on its
    // control plane. Patching that would fail, or use endpoints that a manifest brought along.
    let [requested, stored] =
        [named, &cluster].map(|c| &c["metadata"]["annotations"][etcd::ANNOTATION]);
    Ok(Pending {
        changes: Seen::settle_async(compute, answer).await?,
        is_request_stale: requested != stored,
    })
}

async fn engine<'a>(
    extension: &'a Extension,
    live: &dyn Live,
    cluster: &Value,
) -> Result<Option<&'a Engine>> {
    let Some((namespace, name)) = live::class_of(cluster) else {
        return Ok(None);
    };
    let class = match live.cached_class(namespace, name) {
        None => (get(live, Kind::CLUSTER_CLASS, namespace, name).await?).map(Arc::new),
        cached => cached,
    };
    Ok(class.and_then(|class| extension.engine_of_class(&class)))
}

async fn get(live: &dyn Live, kind: Kind, namespace: &str, name: &str) -> Result<Option<Value>> {
    Ok(Query::named(kind, name).ask(live, namespace).await?.pop())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::testing::{Management, edit, example};

    fn air_gapped() -> Management {
        let stored = example("nutanix/air-gapped");
        Management {
            cached: stored.clone(),
            stored,
            ..Management::default()
        }
    }

    fn request(objects: &[Value]) -> Vec<u8> {
        let cluster = objects.iter().find(|object| object["kind"] == "Cluster");
        json!({"cluster": cluster}).to_string().into_bytes()
    }

    async fn call(live: &Management, body: &[u8]) -> (u32, String) {
        let response = answer(&Extension::new().unwrap(), Some(live), body).await;
        (response.retry_after_seconds, response.message)
    }

    #[tokio::test]
    async fn looks_only_at_the_secrets_of_the_stored_cluster() {
        let live = air_gapped();
        let mut sent = live.stored.clone();
        let reference = "clusterConfig.globalImageRegistryMirror.credentials.secretRef";
        edit(&mut sent, reference, &json!({"name": "another"}));
        let (retry, message) = call(&live, &request(&sent)).await;
        assert_eq!(retry, LONG_RETRY_SECONDS);
        assert!(
            message.contains(r#"Secret "air-gapped-mirror" does not exist"#),
            "{message}"
        );
    }

    #[tokio::test]
    async fn waits_for_the_key() {
        let mut live = air_gapped();
        let patch = json!({"encryptionAtRest": {}, "globalImageRegistryMirror": null});
        edit(&mut live.stored, "clusterConfig", &patch);
        let message = "waiting for topopatch to create Secret air-gapped-encryption-config";
        let answer = call(&live, &request(&live.stored)).await;
        assert_eq!(answer, (SHORT_RETRY_SECONDS, message.to_owned()));
    }

    fn managed_etcd() -> Management {
        Management {
            stored: example("nutanix/managed-etcd"),
            ..Management::default()
        }
    }

    #[tokio::test]
    async fn names_the_etcdadm_controller_that_is_missing() {
        let mut live = managed_etcd();
        live.not_installed = vec!["EtcdadmConfig"];
        let (retry, message) = call(&live, &request(&live.stored)).await;
        assert_eq!(retry, LONG_RETRY_SECONDS);
        assert!(
            message.contains("aws/etcdadm-bootstrap-provider"),
            "{message}"
        );
        assert!(!message.contains("aws/etcdadm-controller"), "{message}");
    }

    #[tokio::test]
    async fn waits_until_cluster_api_sees_the_hold_on_the_control_plane() {
        let mut live = managed_etcd();
        let unheld = request(&live.stored);
        edit(&mut live.stored, "Cluster.metadata.uid", &json!("1"));
        let extension = Extension::new().unwrap();
        loop {
            let sent = serde_json::from_slice::<Request>(&unheld).unwrap().cluster;
            let changes = pending(&extension, &live, &sent).await.unwrap().changes;
            let Some(write) = changes.chains.into_iter().flatten().next() else {
                break;
            };
            match write.kind() {
                "Cluster" => edit(&mut live.stored, "Cluster", &write.body),
                _ => live.stored.push(write.body),
            }
        }
        let (retry, message) = call(&live, &unheld).await;
        assert_eq!(retry, SHORT_RETRY_SECONDS);
        assert!(message.ends_with(etcd::ANNOTATION), "{message}");
        assert_eq!(call(&live, &request(&live.stored)).await.0, 0);
    }

    #[tokio::test]
    async fn an_outage_holds_back_only_our_clusters() {
        let mut live = air_gapped();
        live.is_down = true;
        let body = request(&live.stored);
        assert_eq!(call(&live, &body).await.0, LONG_RETRY_SECONDS);
        edit(
            &mut live.cached,
            "ClusterClass.spec",
            &json!({"patches": null}),
        );
        assert_eq!(call(&live, &body).await, (0, String::new()));
    }

    #[tokio::test]
    async fn another_cluster_passes_in_an_outage_with_nothing_cached() {
        let mut live = air_gapped();
        live.is_down = true;
        live.cached.clear();
        edit(
            &mut live.stored,
            "Cluster.spec.topology",
            &json!({"variables": null}),
        );
        assert_eq!(
            call(&live, &request(&live.stored)).await,
            (0, String::new())
        );
    }

    #[tokio::test]
    async fn without_a_connection_every_cluster_passes() {
        let body = request(&air_gapped().stored);
        let response = answer(&Extension::new().unwrap(), None, &body).await;
        let passed = json!({
            "apiVersion": "hooks.runtime.cluster.x-k8s.io/v1alpha1",
            "kind": "BeforeClusterCreateResponse",
            "status": "Success",
        });
        assert_eq!(json!(response), passed);
    }
}
