//! What the server may read of the management cluster.

use std::collections::BTreeMap;
use std::pin::Pin;
use std::sync::Arc;

use kube::core::Selector;
use serde_json::Value;

/// The API server's answer: by default an object, or `None` if the object does not exist.
pub(crate) type Fetch<'a, T = Option<Value>> =
    Pin<Box<dyn Future<Output = anyhow::Result<T>> + Send + 'a>>;

pub(crate) type Labels = BTreeMap<String, String>;

/// The context of an error that is a refusal by RBAC.
#[derive(Debug, thiserror::Error)]
#[error("permission denied")]
pub(crate) struct Forbidden;

impl Forbidden {
    /// The explanation for the server, which gets its permissions from the chart.
    pub(crate) const FOR_SERVER: &str =
        "topopatch lacks a permission (etcd.managed needs managedEtcd.enabled in the chart)";
}

/// The text of each Cluster and each ClusterClass, without its status.
#[derive(Default)]
pub(crate) struct Cached {
    pub(crate) clusters: Vec<Arc<str>>,
    pub(crate) classes: Vec<Arc<str>>,
}

/// A read-only view of the management cluster.
///
/// Cached objects are in their storage version, with `apiVersion` and `kind`. They may be older or
/// newer than what a caller has, and `None` may only mean that the cache is not filled yet.
pub(crate) trait Live: Send + Sync {
    fn cached_cluster(&self, _namespace: &str, _name: &str) -> Option<Arc<Value>> {
        None
    }

    /// Returns at least the Clusters whose JSON contains one of `terms`.
    fn cached_clusters_with(&self, _terms: &[String]) -> Vec<Value> {
        Vec::new()
    }

    fn cached_class(&self, _namespace: &str, _name: &str) -> Option<Arc<Value>> {
        None
    }

    /// Waits until the caches are filled.
    fn all_cached(&self) -> Fetch<'_, Cached> {
        Box::pin(async { Err(anyhow::anyhow!("there is no cache")) })
    }

    /// Whether `user`, who is the `userInfo` of an admission request, may do what the
    /// `resourceAttributes` of a `SubjectAccessReview` describe.
    fn allows<'a>(&'a self, user: &'a Value, attributes: Value) -> Fetch<'a, bool>;

    /// Asks the API server. The namespace is empty for a cluster-scoped kind.
    fn get<'a>(
        &'a self,
        api_version: &'a str,
        kind: &'a str,
        namespace: &'a str,
        name: &'a str,
    ) -> Fetch<'a>;

    /// The objects that `selector` picks. A kind that is not installed has none.
    fn list<'a>(
        &'a self,
        api_version: &'a str,
        kind: &'a str,
        namespace: &'a str,
        selector: Selector,
    ) -> Fetch<'a, Vec<Value>>;

    /// Whether the kind is installed, in this version.
    fn serves<'a>(&'a self, api_version: &'a str, kind: &'a str) -> Fetch<'a, bool>;
}
