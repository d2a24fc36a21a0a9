//! The lifecycle hooks. They hold back a new Cluster until its prerequisites exist, and a deleted
//! Cluster until it is cleaned up.
//!
//! The hooks only wait, and the controller does the writing. The controller must create the
//! encryption key before the control plane exists, because it refuses to create the key afterwards.
//!
//! Cluster API calls BeforeClusterCreate for every Cluster, including those that do not use
//! topopatch, so it is told to ignore a failed call. GeneratePatches therefore waits too, since no
//! Cluster that uses topopatch is created without it.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use k8s_openapi::jiff::Timestamp;
use serde::Deserialize;
use serde_json::Value;
use tokio::time::timeout;
use tracing::{debug, warn};

use crate::base::finding::{Finding, first_few, normalise};
use crate::capi;
use crate::capi::Object;
use crate::capi::kind::Kind;
use crate::capi::reader::{Forbidden, Live};
use crate::capi::wire::{self, Hook, Response, Status};
use crate::engine::hooks::{Extension, LIFECYCLE_HANDLER, Reply, request};
use crate::engine::rules::Facts;
use crate::engine::rules::change::{self, State};
use crate::engine::runner::Engine;
use crate::engine::variables::control_plane::ENCRYPTION_AT_REST;
use crate::engine::variables::{Config, Root, etcd};
use crate::resources::plan::{self, Changes, Observed, Query, Select, Subject};
use crate::resources::secrets::keyring;

/// The retry delays. The short one is for waiting on the controller, which needs only moments. The
/// long one is for waiting on the user, where frequent retries would fill Cluster API's log.
const SHORT_RETRY_SECONDS: u32 = 1;
const LONG_RETRY_SECONDS: u32 = 5;
/// Within the handler's timeout, so that the Cluster's condition names the cause.
const READ_TIMEOUT: Duration = Duration::from_secs(7);

#[derive(Deserialize)]
#[serde(expecting = "a JSON object")]
struct Request {
    cluster: Value,
}

/// Why a Cluster cannot be made yet.
struct Wait {
    message: String,
    seconds: u32,
}

/// Answers BeforeClusterCreate. Without a management cluster to read, every Cluster passes.
pub(crate) async fn answer(
    extension: &Extension,
    live: Option<&dyn Live>,
    body: &[u8],
) -> Response {
    let respond = |findings| Reply::new(Hook::BeforeClusterCreate, findings).response;
    let named = match request::parse::<Request>(body) {
        Ok(request) => request.cluster,
        Err(finding) => return respond(vec![finding]),
    };
    // Our classes require the variable, so most other Clusters pass without any lookup.
    let config = capi::Cluster(&named).variables().get(Root::Cluster.name());
    let Some(live) = live.filter(|_| config.is_some()) else {
        return respond(Vec::new());
    };
    let wait = in_time(async {
        if engine(extension, live, &named).await?.is_none() {
            return Ok(None);
        }
        let id = [Object(&named).namespace(), Object(&named).name()];
        let endpoints = Object(&named).annotation(etcd::ANNOTATION);
        pending(extension, live, id, endpoints).await
    });
    let wait = wait
        .await
        .unwrap_or_else(|error| Some(Wait::to_read(&error)));
    let (message, retry_after_seconds) = wait.map(|w| (w.message, w.seconds)).unwrap_or_default();
    debug!(handler = LIFECYCLE_HANDLER, retry_after_seconds, "answered");
    Response {
        message,
        retry_after_seconds,
        ..respond(Vec::new())
    }
}

/// Answers BeforeClusterDelete, using only the Cluster in the request.
pub(crate) async fn before_deletion(
    extension: &Extension,
    live: Option<&dyn Live>,
    body: &[u8],
) -> Response {
    let respond = |findings| Reply::new(Hook::BeforeClusterDelete, findings).response;
    let cluster = match request::parse::<Request>(body) {
        Ok(request) => request.cluster,
        Err(finding) => return respond(vec![finding]),
    };
    let config = capi::Cluster(&cluster)
        .variables()
        .get(Root::Cluster.name());
    let is_due = config.is_some() && plan::cleanup::is_awaited(&cluster, Timestamp::now());
    let Some(live) = live.filter(|_| is_due) else {
        return respond(Vec::new());
    };
    let wait = match in_time(engine(extension, live, &cluster)).await {
        Ok(Some(engine)) if engine.provider().base.version >= 2 => Wait {
            message:
                "waiting for topopatch to delete the resources that would outlive the cluster, \
                 such as its load balancers"
                    .to_owned(),
            seconds: LONG_RETRY_SECONDS,
        },
        Ok(_) => return respond(Vec::new()),
        Err(error) => Wait::to_read(&error),
    };
    Response {
        message: wait.message,
        retry_after_seconds: wait.seconds,
        ..respond(Vec::new())
    }
}

/// Answers GeneratePatches, with a failure while a new Cluster has to wait. A Cluster that has its
/// control plane costs no request to the API server, and is never held back.
pub(crate) async fn patches(
    extension: &Extension,
    live: &dyn Live,
    handler: &str,
    body: &[u8],
) -> Response {
    let mut cached = None;
    let reply = extension.answer_knowing(Hook::GeneratePatches, handler, body, |id| {
        cached = live.cached_cluster(&id.namespace, &id.name);
        Facts::default()
    });
    if reply.response.status == Status::Failure
        || cached
            .as_deref()
            .is_some_and(|c| capi::Cluster(c).control_plane_name().is_some())
    {
        return reply.response;
    }
    let Some(sent) = Sent::of(extension, handler, body) else {
        return reply.response;
    };
    let id = [sent.namespace.as_str(), sent.name.as_str()];
    let wait = match in_time(pending(extension, live, id, sent.endpoints.as_deref())).await {
        Ok(wait) => wait,
        // With nothing cached it may be running, and then only a key is worth stopping it for.
        Err(error) => (cached.is_some() || sent.may_lack_key).then(|| Wait::to_read(&error)),
    };
    wait.map_or(reply.response, |Wait { message, .. }| Response {
        status: Status::Failure,
        message,
        ..Reply::new(Hook::GeneratePatches, Vec::new()).response
    })
}

/// What a GeneratePatches request says of its Cluster.
struct Sent {
    namespace: String,
    name: String,
    endpoints: Option<String>,
    may_lack_key: bool,
}

impl Sent {
    fn of(extension: &Extension, handler: &str, body: &[u8]) -> Option<Self> {
        let request: wire::Request = request::parse(body).ok()?;
        let (cluster, configs) = extension.cluster_configs(handler, &request)?;
        let config = Config::of_control_plane(&configs);
        let is_encrypted = config.is_some_and(|c| c.cluster_value(&ENCRYPTION_AT_REST).is_some());
        let annotations = &cluster.builtin.metadata.annotations;
        Some(Self {
            namespace: cluster.builtin.namespace.clone(),
            name: cluster.builtin.name.clone(),
            endpoints: annotations.get(etcd::ANNOTATION).cloned(),
            may_lack_key: is_encrypted && !annotations.contains_key(keyring::RECORD),
        })
    }
}

impl Wait {
    fn to_read(error: &anyhow::Error) -> Self {
        warn!(handler = LIFECYCLE_HANDLER, "{error:#}");
        let message = match error.downcast_ref::<Forbidden>() {
            Some(Forbidden) => format!("{}; its log says which", Forbidden::FOR_SERVER),
            None => "topopatch cannot read the management cluster; its log says why".into(),
        };
        let seconds = LONG_RETRY_SECONDS;
        Self { message, seconds }
    }
}

async fn in_time<T>(read: impl Future<Output = Result<T>>) -> Result<T> {
    let read = timeout(READ_TIMEOUT, read).await;
    read.context("the API server is slow").flatten()
}

/// Checks what a new Cluster still waits for. Anyone may call a hook, so the request only
/// identifies the Cluster, and the stored Cluster determines which Secrets are read. `endpoints` is
/// the request's annotation for managed etcd.
async fn pending(
    extension: &Extension,
    live: &dyn Live,
    [namespace, name]: [&str; 2],
    endpoints: Option<&str>,
) -> Result<Option<Wait>> {
    let cluster = get(live, Kind::CLUSTER, namespace, name).await?;
    let Some(cluster) =
        cluster.filter(|cluster| capi::Cluster(cluster).control_plane_name().is_none())
    else {
        return Ok(None);
    };
    let Some(engine) = engine(extension, live, &cluster).await? else {
        return Ok(None);
    };
    let compute =
        |observed: &Observed| plan::changes(&Subject::new(engine, &cluster), observed, &[0; 32]);
    let answer = |query: Query| async move {
        // No HelmChartProxy lets a Cluster start any sooner.
        if query.kind == Kind::HELM_CHART_PROXY && query.select != Select::Installed {
            return Ok(Vec::new());
        }
        query.ask(live, namespace).await
    };
    let Changes {
        chains, findings, ..
    } = Observed::settle_async(compute, answer).await?;
    let mut errors = [findings, refused_settings(&cluster)].concat();
    errors.retain(Finding::is_error);
    let (message, seconds) = if !errors.is_empty() {
        let reply = Reply::new(Hook::BeforeClusterCreate, normalise(errors));
        (reply.response.message, LONG_RETRY_SECONDS)
    } else if let Some(writes) = first_few(chains.iter().flatten().collect::<Vec<_>>().iter()) {
        let message = format!("waiting for topopatch to {writes}");
        (message, SHORT_RETRY_SECONDS)
    } else if endpoints != Object(&cluster).annotation(etcd::ANNOTATION) {
        // Cluster API goes on with the Cluster that it sent, which may be from before the hold on
        // its control plane. Patching that would fail, or use endpoints that a manifest brought.
        let message = format!("waiting for Cluster API to see {}", etcd::ANNOTATION);
        (message, SHORT_RETRY_SECONDS)
    } else {
        return Ok(None);
    };
    Ok(Some(Wait { message, seconds }))
}

/// The webhook refuses these, but a Cluster may have been admitted while it was off or down.
fn refused_settings(cluster: &Value) -> Vec<Finding> {
    let objects = &[];
    let mut findings = change::check(None, &State { cluster, objects });
    findings.retain(Finding::is_tolerated);
    findings
}

async fn engine<'a>(
    extension: &'a Extension,
    live: &dyn Live,
    cluster: &Value,
) -> Result<Option<&'a Engine>> {
    let Some((namespace, name)) = capi::Cluster(cluster).class() else {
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
    use crate::testing::{Fixture, Management, edit, example};

    fn without_addons(name: &str) -> Vec<Value> {
        let mut objects = example(name);
        let none = json!({"ccm": {"install": false}, "cni": null, "csi": null});
        edit(&mut objects, "clusterConfig.addons", &none);
        objects
    }

    fn air_gapped() -> Management {
        let stored = without_addons("nutanix/air-gapped");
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

    /// The status and the message of a GeneratePatches call for the Cluster `team/demo`.
    async fn patch(live: &Management, config: &Value) -> (Status, String) {
        let mut fixture = Fixture::parse(
            "{provider: nutanix, variables: {}, templates: [{holder: Cluster, kind: OtherTemplate, \
             apiVersion: example.com/v1, spec: {}}]}",
        );
        fixture
            .variables
            .insert("clusterConfig".to_owned(), config.clone());
        let body = serde_json::to_vec(&fixture.request()).unwrap();
        let response = patches(
            &Extension::new().unwrap(),
            live,
            "nutanix-patches-v1",
            &body,
        )
        .await;
        (response.status, response.message)
    }

    #[tokio::test]
    async fn patches_wait_for_the_key_until_there_is_a_control_plane() {
        let config = json!({"encryptionAtRest": {}});
        let mut live = Management {
            stored: without_addons("nutanix/cluster"),
            ..Management::default()
        };
        edit(&mut live.stored, "clusterConfig", &config);
        let message = "waiting for topopatch to create Secret demo-encryption-config";
        assert_eq!(
            patch(&live, &config).await,
            (Status::Failure, message.into())
        );

        live.is_down = true;
        assert_eq!(patch(&live, &config).await.0, Status::Failure);
        assert_eq!(patch(&live, &json!({})).await.0, Status::Success);

        live.cached = live.stored.clone();
        edit(
            &mut live.cached,
            "Cluster.spec.controlPlaneRef",
            &json!({"name": "made"}),
        );
        live.asked.get_mut().unwrap().clear();
        assert_eq!(patch(&live, &config).await.0, Status::Success);
        assert_eq!(live.asked.into_inner().unwrap(), [""; 0]);
    }

    #[tokio::test]
    async fn holds_a_leak_that_no_webhook_has_seen() {
        let mut live = air_gapped();
        let url = json!("http://mirror.example.com");
        edit(
            &mut live.stored,
            "clusterConfig.globalImageRegistryMirror.url",
            &url,
        );
        let (retry, message) = call(&live, &request(&live.stored)).await;
        assert_eq!(retry, LONG_RETRY_SECONDS);
        assert!(message.contains("[login-over-http]"), "{message}");
    }

    fn managed_etcd() -> Management {
        Management {
            stored: without_addons("nutanix/managed-etcd"),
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
            let cluster = live.stored.iter().find(|o| o["kind"] == "Cluster").unwrap();
            let subject = Subject::new(extension.engine_of("nutanix").unwrap(), cluster);
            let changes = Observed::settle(
                |observed| plan::changes(&subject, observed, &[0; 32]),
                |query| query.answer_from(&live.stored),
            );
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
