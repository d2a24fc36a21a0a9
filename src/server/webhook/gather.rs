//! Fetches the class of a Cluster, and the class's templates.

use std::time::Duration;

use anyhow::{Context, Result};
use futures::future::OptionFuture;
use serde_json::Value;
use tokio::time::{Instant, timeout_at};
use tracing::warn;

use super::render::{Class, Side};
use crate::capi::kind::Kind;
use crate::capi::reader::Live;
use crate::capi::{Cluster, Object};
use crate::engine::hooks::{EXTENSION_NAME, Extension};
use crate::simulator;

/// Half of the time that an API server gives a webhook by default. A late answer would count as a
/// refusal.
pub(super) const PATIENCE: Duration = Duration::from_secs(5);

/// The old and the new Cluster with their classes, or `None` if neither is ours.
pub(super) async fn sides(
    extension: &Extension,
    live: &dyn Live,
    old: Option<Value>,
    new: Value,
) -> Result<Option<(Option<Side>, Side)>> {
    let reader = Reader {
        live,
        deadline: Instant::now() + PATIENCE,
    };
    let is_ours = |class: &Value| extension.engine_of_class(class).is_some();
    let is_known_as_foreign = |cluster| {
        let cached = Cluster(cluster)
            .class()
            .and_then(|(ns, name)| live.cached_class(ns, name));
        cached.is_some_and(|class| !is_ours(&class))
    };
    if old.iter().chain([&new]).all(is_known_as_foreign) {
        return Ok(None);
    }
    let earlier = old
        .as_ref()
        .filter(|old| Cluster(old).class() != Cluster(&new).class());
    let earlier_class = match earlier {
        Some(old) => reader.class(old).await.ok().flatten(),
        None => None,
    };
    let is_leaving = earlier_class.as_ref().is_some_and(is_ours);
    let class = match reader.class(&new).await {
        // The variables that it loses are enough to judge by.
        Err(_) if is_leaving => None,
        class => class?,
    };
    if !is_leaving && !class.as_ref().is_some_and(is_ours) {
        return Ok(None);
    }
    let class = OptionFuture::from(class.map(|class| reader.with_templates(class))).await;
    let old_class = match earlier_class {
        Some(class) => Some(reader.with_templates(class).await),
        None => class.clone().filter(|_| earlier.is_none()),
    };
    let side = |cluster, class| Side { cluster, class };
    Ok(Some((
        old.map(|old| side(old, old_class)),
        side(new, class),
    )))
}

struct Reader<'a> {
    live: &'a dyn Live,
    deadline: Instant,
}

impl Reader<'_> {
    /// Asks the API server, since one `kubectl apply` often holds both a class and its Cluster.
    async fn class(&self, cluster: &Value) -> Result<Option<Value>> {
        let Some((namespace, name)) = Cluster(cluster).class() else {
            return Ok(None);
        };
        let cached = self.live.cached_class(namespace, name);
        // The storage version if it is known, and else one that is certainly served.
        let version = cached.as_deref().unwrap_or(cluster)["apiVersion"].as_str();
        let version = version.unwrap_or_default();
        let fetched = self.get(version, "ClusterClass", namespace, name).await;
        fetched.or_else(|error| cached.map(|class| Some((*class).clone())).ok_or(error))
    }

    /// What cannot be read is left out.
    async fn with_templates(&self, class: Value) -> Class {
        let namespace = Object(&class).namespace();
        let mut fetched = Vec::new();
        for to in simulator::template_references(&class) {
            let template = self.get(&to.api_version, &to.kind, namespace, &to.name);
            fetched.push(template.await);
        }
        // Its settings lie under those of the class's patch.
        let kind = Kind::EXTENSION_CONFIG;
        let mut releases = Kind::CLUSTER_CLASS
            .api_versions
            .iter()
            .zip(kind.api_versions);
        if let Some((_, version)) = releases.find(|(of_class, _)| class["apiVersion"] == **of_class)
        {
            fetched.push(self.get(version, kind.name, "", EXTENSION_NAME).await);
        }
        let readable = fetched.into_iter().filter_map(|result| {
            let report = |error: &anyhow::Error| warn!("judging without an object: {error:#}");
            result.inspect_err(report).ok().flatten()
        });
        Class {
            context: readable.collect(),
            object: class,
        }
    }

    async fn get(
        &self,
        api_version: &str,
        kind: &str,
        namespace: &str,
        name: &str,
    ) -> Result<Option<Value>> {
        let fetch = self.live.get(api_version, kind, namespace, name);
        let answer = timeout_at(self.deadline, fetch).await;
        answer.with_context(|| format!("the API server is too slow to give {kind} {name}"))?
    }
}
