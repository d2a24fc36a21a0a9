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
use crate::finding::{Finding, first_few};
use crate::live::{self, Live};
use crate::plan::{self, Changes, Kind, Query, Seen, Subject};

pub(crate) const HANDLER: &str = "before-cluster-create";

/// For the loop, which needs moments, and for the user, whose wait fills Cluster API's log.
const SHORT_RETRY_SECONDS: u32 = 1;
const LONG_RETRY_SECONDS: u32 = 5;
/// Within the handler's timeout, past which Cluster API would go ahead.
const READ_TIMEOUT: Duration = Duration::from_secs(7);

#[derive(Deserialize)]
#[serde(expecting = "a JSON object")]
struct Request {
    cluster: Value,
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
    let (mut errors, writes): (Vec<_>, Vec<_>) = match changes {
        Ok(Changes { chains, findings }) => (findings, chains.into_iter().flatten().collect()),
        Err(error) => {
            warn!(handler = HANDLER, "{error:#}");
            return Response {
                message: "topopatch cannot read the management cluster; its log says why".into(),
                retry_after_seconds: LONG_RETRY_SECONDS,
                ..respond(Vec::new())
            };
        }
    };
    errors.retain(Finding::is_error);
    let (message, retry_after_seconds) = if !errors.is_empty() {
        (respond(errors).message, LONG_RETRY_SECONDS)
    } else if let Some(writes) = first_few(writes.iter()) {
        let message = format!("waiting for topopatch to {writes}");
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
async fn pending(extension: &Extension, live: &dyn Live, named: &Value) -> Result<Changes> {
    if provider(live, named).await?.is_none() {
        return Ok(Changes::default());
    }
    let metadata = |key| named["metadata"][key].as_str().unwrap_or_default();
    let namespace = metadata("namespace");
    let Some(cluster) = get(live, Kind::CLUSTER, namespace, metadata("name")).await? else {
        return Ok(Changes::default());
    };
    let provider = provider(live, &cluster).await?;
    let Some(engine) = provider.and_then(|name| extension.engine_of(name)) else {
        return Ok(Changes::default());
    };
    let compute = |seen: &Seen| plan::changes(&Subject::new(engine, &cluster), seen, &[0; 32]);
    let answer = |query: Query| async move {
        // Only HelmChartProxies are listed, and none of them lets a Cluster start any sooner.
        let Some(name) = query.name else {
            return Ok(Vec::new());
        };
        let object = get(live, query.kind, namespace, &name).await?;
        Ok(Vec::from_iter(object))
    };
    Seen::settle_async(compute, answer).await
}

async fn provider(live: &dyn Live, cluster: &Value) -> Result<Option<&'static str>> {
    let Some((namespace, name)) = live::class_of(cluster) else {
        return Ok(None);
    };
    let class = match live.cached_class(namespace, name) {
        None => (get(live, Kind::CLUSTER_CLASS, namespace, name).await?).map(Arc::new),
        cached => cached,
    };
    Ok(class.and_then(|class| live::provider_of(&class)))
}

async fn get(live: &dyn Live, kind: Kind, namespace: &str, name: &str) -> Result<Option<Value>> {
    for api_version in kind.api_versions {
        if let Some(object) = live.get(api_version, kind.name, namespace, name).await? {
            return Ok(Some(object));
        }
    }
    Ok(None)
}
