//! Reads one Cluster's class, and what Cluster API has made of it, from a management cluster.

use std::time::Duration;

use anyhow::{Context, Result};
use futures::future::{join_all, try_join_all};
use kube::core::{Expression, Selector};
use serde_json::Value;
use tokio::time::{Instant, timeout_at};
use tracing::warn;

use super::diff::parts::references;
use crate::base::json::text;
use crate::capi::kind::Kind;
use crate::capi::labels::{CLUSTER_NAME_LABEL, OWNED};
use crate::capi::reader::Live;
use crate::capi::{Cluster, Object};
use crate::engine::hooks::EXTENSION_NAME;
use crate::simulator;

#[derive(Clone)]
pub(crate) struct Class {
    pub(crate) object: Value,
    /// Its templates and our ExtensionConfig, as far as they could be read.
    pub(crate) context: Vec<Value>,
    /// Whether a template does not exist, and everything else was read successfully.
    pub(crate) lacks_template: bool,
}

impl Class {
    /// All that its Clusters are rendered with.
    pub(crate) fn objects(&self) -> Vec<Value> {
        self.context.iter().chain([&self.object]).cloned().collect()
    }
}

pub(crate) struct Reader<'a> {
    live: &'a dyn Live,
    deadline: Instant,
}

impl<'a> Reader<'a> {
    /// Creates a reader whose reads fail once `patience` has passed.
    pub(crate) fn new(live: &'a dyn Live, patience: Duration) -> Self {
        let deadline = Instant::now() + patience;
        Self { live, deadline }
    }

    /// Reads the class from the API server and not from a cache, because one `kubectl apply` often
    /// holds both a class and its Cluster.
    pub(crate) async fn class(&self, cluster: &Value) -> Result<Option<Value>> {
        let Some((namespace, name)) = Cluster(cluster).class() else {
            return Ok(None);
        };
        let cached = self.live.cached_class(namespace, name);
        // The storage version if it is known, and else one that is certainly served.
        let version = text(&cached.as_deref().unwrap_or(cluster)["apiVersion"]);
        let fetched = self.get(version, "ClusterClass", namespace, name).await;
        fetched.or_else(|error| cached.map(|class| Some((*class).clone())).ok_or(error))
    }

    /// Adds the class's templates, skipping those that cannot be read.
    pub(crate) async fn with_templates(&self, class: Value) -> Class {
        let namespace = Object(&class).namespace();
        let templates = simulator::template_references(&class);
        let templates =
            (templates.iter()).map(|to| self.get(&to.api_version, &to.kind, namespace, &to.name));
        let mut fetched = join_all(templates.collect::<Vec<_>>()).await;
        let is_absent = |result: &Result<Option<Value>>| matches!(result, Ok(None));
        let lacks_template = fetched.iter().any(is_absent) && fetched.iter().all(Result::is_ok);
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
            let report = |error: &anyhow::Error| {
                warn!("checking without an object that cannot be read: {error:#}");
            };
            result.inspect_err(report).ok().flatten()
        });
        Class {
            context: readable.collect(),
            lacks_template,
            object: class,
        }
    }

    /// The Cluster's control plane and MachineDeployments, and then their templates. Each is in the
    /// API version that `class` has for its kind.
    pub(crate) async fn objects(&self, cluster: &Value, class: &Value) -> Result<Vec<Value>> {
        let namespace = Object(cluster).namespace();
        let templates = simulator::template_references(class);
        let follow = |to: &Value| {
            let (kind, name) = (text(&to["kind"]).to_owned(), text(&to["name"]).to_owned());
            let mut templates = templates.iter();
            let template = templates
                .find(|t| t.kind == kind || t.kind.strip_suffix("Template") == Some(&kind));
            async move {
                match template {
                    Some(template) => {
                        self.get(&template.api_version, &kind, namespace, &name)
                            .await
                    }
                    None => Ok(None),
                }
            }
        };

        let mut objects = self.owned(cluster, "MachineDeployment").await?;
        objects.retain(|pool| !Object(pool).is_deleting());
        objects.extend(follow(&cluster["spec"]["controlPlaneRef"]).await?);
        let mut wanted = Vec::new();
        for object in &objects {
            wanted.extend(references(object).map(|(_, to)| follow(to)));
        }
        objects.extend(try_join_all(wanted).await?.into_iter().flatten());
        Ok(objects)
    }

    /// The objects of one of Cluster API's own kinds that belong to the Cluster's topology.
    pub(crate) async fn owned(&self, cluster: &Value, kind: &str) -> Result<Vec<Value>> {
        let (object, version) = (Object(cluster), text(&cluster["apiVersion"]));
        let selector = Selector::from_iter([
            Expression::Equal(CLUSTER_NAME_LABEL.to_owned(), object.name().to_owned()),
            Expression::Exists(OWNED.to_owned()),
        ]);
        let listed = self.live.list(version, kind, object.namespace(), selector);
        let listed = timeout_at(self.deadline, listed).await;
        listed.with_context(|| format!("the API server is too slow to list {kind}s"))?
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
