//! An object as a cache holds it: as text, which takes a tenth of the memory of a parsed value.

use std::borrow::Cow;
use std::sync::Arc;

use kube::Resource;
use kube::api::{ApiResource, DynamicObject, ObjectMeta};
use serde::Deserialize;
use serde_json::Value;

use crate::capi::Cluster;
use crate::capi::labels::LAST_APPLIED;

/// A cached object. Each object of a list is packed as soon as it is read, so that a whole page is
/// never parsed in memory.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "DynamicObject")]
pub(super) struct CachedObject {
    /// Only the metadata that a watch and a store need.
    metadata: ObjectMeta,
    /// The name of a Cluster's class.
    pub(super) class: Option<String>,
    /// The object as JSON, without its bulkiest fields and without the fields that change when only
    /// its status does.
    pub(super) json: Arc<str>,
}

impl CachedObject {
    pub(super) fn value(&self) -> Option<Value> {
        serde_json::from_str(&self.json).ok()
    }

    pub(super) fn mentions(&self, text: &str) -> bool {
        self.json.contains(text)
    }

    pub(super) fn says_the_same_as(&self, other: &Self) -> bool {
        self.json == other.json
    }
}

impl TryFrom<DynamicObject> for CachedObject {
    type Error = serde_json::Error;

    fn try_from(mut object: DynamicObject) -> Result<Self, Self::Error> {
        let metadata = ObjectMeta {
            namespace: object.metadata.namespace.clone(),
            name: object.metadata.name.clone(),
            uid: object.metadata.uid.clone(),
            resource_version: object.metadata.resource_version.take(),
            ..ObjectMeta::default()
        };
        object.metadata.managed_fields = None;
        if let Some(annotations) = &mut object.metadata.annotations {
            annotations.remove(LAST_APPLIED);
        }
        if let Some(fields) = object.data.as_object_mut() {
            fields.remove("status");
        }
        Ok(Self {
            metadata,
            class: Cluster(&object.data)
                .class()
                .map(|(_, name)| name.to_owned()),
            json: serde_json::to_string(&object)?.as_str().into(),
        })
    }
}

impl Resource for CachedObject {
    type DynamicType = ApiResource;
    type Scope = <DynamicObject as Resource>::Scope;

    fn kind(resource: &ApiResource) -> Cow<'_, str> {
        DynamicObject::kind(resource)
    }

    fn group(resource: &ApiResource) -> Cow<'_, str> {
        DynamicObject::group(resource)
    }

    fn version(resource: &ApiResource) -> Cow<'_, str> {
        DynamicObject::version(resource)
    }

    fn plural(resource: &ApiResource) -> Cow<'_, str> {
        DynamicObject::plural(resource)
    }

    fn meta(&self) -> &ObjectMeta {
        &self.metadata
    }

    fn meta_mut(&mut self) -> &mut ObjectMeta {
        &mut self.metadata
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn keeps_all_but_what_a_change_of_status_changes() {
        let kept = json!({
            "apiVersion": "cluster.x-k8s.io/v1beta2",
            "kind": "Cluster",
            "metadata": {"name": "a", "namespace": "b", "annotations": {"c": "d"}},
            "spec": {"topology": {"classRef": {"name": "e"}}},
        });
        let hold = |change: Value| {
            let mut object = kept.clone();
            json_patch::merge(&mut object, &change);
            CachedObject::deserialize(object).unwrap()
        };
        let stored = hold(json!({
            "metadata": {
                "resourceVersion": "7",
                "managedFields": [{"manager": "f"}],
                "annotations": {LAST_APPLIED: "{}"},
            },
            "status": {"phase": "Provisioned"},
        }));
        assert_eq!(stored.value().as_ref(), Some(&kept));
        assert_eq!(stored.class.as_deref(), Some("e"));
        assert_eq!(stored.meta().resource_version.as_deref(), Some("7"));
        assert!(stored.says_the_same_as(&hold(json!({}))));
        assert!(!stored.says_the_same_as(&hold(json!({"spec": {"paused": true}}))));
    }
}
