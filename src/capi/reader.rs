//! What the server may read of the management cluster, and what its objects refer to.

use std::collections::BTreeMap;
use std::pin::Pin;
use std::sync::Arc;

use crate::base::json;
use serde_json::Value;

/// The API server's answer: by default an object, or `None` if it says that there is none.
pub(crate) type Fetch<'a, T = Option<Value>> =
    Pin<Box<dyn Future<Output = anyhow::Result<T>> + Send + 'a>>;

pub(crate) type Labels = BTreeMap<String, String>;

/// The context of an error that is a refusal by RBAC.
#[derive(Debug, thiserror::Error)]
#[error("permission denied")]
pub(crate) struct Forbidden;

impl Forbidden {
    /// What it means for the server, whose rights the chart gives.
    pub(crate) const FOR_SERVER: &str =
        "topopatch lacks a permission (etcd.managed needs managedEtcd.enabled in the chart)";
}

/// A read-only view of the management cluster.
///
/// Cached objects are in their storage version, with `apiVersion` and `kind`. They may be older or
/// newer than what a caller has, and `None` may only mean that the cache is not filled yet.
pub(crate) trait Live: Send + Sync {
    fn cached_cluster(&self, namespace: &str, name: &str) -> Option<Arc<Value>>;

    fn cached_class(&self, namespace: &str, name: &str) -> Option<Arc<Value>>;

    /// Asks the API server. The namespace is empty for a kind that has none.
    fn get<'a>(
        &'a self,
        api_version: &'a str,
        kind: &'a str,
        namespace: &'a str,
        name: &'a str,
    ) -> Fetch<'a>;

    /// The objects that have all of `labels`. A kind that is not installed has none.
    fn list<'a>(
        &'a self,
        api_version: &'a str,
        kind: &'a str,
        namespace: &'a str,
        labels: &'a Labels,
    ) -> Fetch<'a, Vec<Value>>;

    /// Whether the kind is installed, in this version.
    fn serves<'a>(&'a self, api_version: &'a str, kind: &'a str) -> Fetch<'a, bool>;
}

/// The namespace and the name of a Cluster's class, in v1beta1 or v1beta2.
pub(crate) fn class_of(cluster: &Value) -> Option<(&str, &str)> {
    let topology = &cluster["spec"]["topology"];
    let reference = &topology["classRef"];
    let name = first_text([&reference["name"], &topology["class"]])?;
    let namespace = first_text([
        &reference["namespace"],
        &topology["classNamespace"],
        &cluster["metadata"]["namespace"],
    ]);
    Some((namespace.unwrap_or("default"), name))
}

/// The full names of the patch handlers that a class names, in v1beta1 or v1beta2.
pub(crate) fn patch_handlers(class: &Value) -> impl Iterator<Item = &str> {
    let patches = json::items(&class["spec"]["patches"]).iter();
    patches.filter_map(|patch| {
        let external = &patch["external"];
        first_text([
            &external["generatePatchesExtension"],
            &external["generateExtension"],
        ])
    })
}

/// Go writes an unset string as an empty one.
fn first_text<const N: usize>(values: [&Value; N]) -> Option<&str> {
    let mut texts = values.into_iter().filter_map(Value::as_str);
    texts.find(|text| !text.is_empty())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::engine::hooks::Extension;

    #[test]
    fn finds_the_class_in_either_version() {
        let cases = [
            (json!({"class": "c", "classNamespace": ""}), Some("own")),
            (json!({"class": "c", "classNamespace": "n"}), Some("n")),
            (json!({"classRef": {"name": "c"}}), Some("own")),
            (
                json!({"classRef": {"name": "c", "namespace": "n"}}),
                Some("n"),
            ),
            (json!(null), None),
        ];
        for (topology, namespace) in cases {
            let cluster = json!({"metadata": {"namespace": "own"}, "spec": {"topology": topology}});
            assert_eq!(class_of(&cluster), namespace.map(|n| (n, "c")), "{cluster}");
        }
    }

    #[test]
    fn a_class_is_ours_only_if_it_names_our_patch_handler() {
        let cases = [
            ("nutanix-patches-v1.topopatch", Some("nutanix")),
            ("eks-patches-v1.topopatch", Some("eks")),
            ("nutanix-patches-v1.other", None),
            ("nutanix-patches-v9.topopatch", None),
            ("vsphere-patches-v1.topopatch", None),
        ];
        let extension = Extension::new().unwrap();
        for field in ["generatePatchesExtension", "generateExtension"] {
            for (handler, provider) in cases {
                let patches = json!([{"name": "inline"}, {"external": {field: handler}}]);
                let class = json!({"spec": {"patches": patches}});
                let found = extension.engine_of_class(&class).map(|e| e.provider().name);
                assert_eq!(found, provider, "{class}");
            }
        }
    }
}
