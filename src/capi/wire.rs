//! The bodies of Cluster API's runtime hooks, under upstream's names.
//!
//! They are the same from v1.10 to v1.14, and unknown fields are ignored so that a newer caller
//! still works. See <https://pkg.go.dev/sigs.k8s.io/cluster-api/api/runtime/hooks/v1alpha1>.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

use super::patch::Patch;
use crate::capi::go_bytes;

/// The `apiVersion` of every request and response, and the first two segments of every URL.
pub(crate) const API_VERSION: &str = "hooks.runtime.cluster.x-k8s.io/v1alpha1";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Hook {
    Discovery,
    DiscoverVariables,
    GeneratePatches,
    ValidateTopology,
    BeforeClusterCreate,
    BeforeClusterDelete,
}

impl Hook {
    /// The fields of a patch's `external` that name a handler.
    pub(crate) const FIELDS: [(Self, &str); 3] = [
        (Self::DiscoverVariables, "discoverVariablesExtension"),
        (Self::GeneratePatches, "generatePatchesExtension"),
        (Self::ValidateTopology, "validateTopologyExtension"),
    ];

    /// The name as it appears in `kind`. A URL holds it in lower case.
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Discovery => "Discovery",
            Self::DiscoverVariables => "DiscoverVariables",
            Self::GeneratePatches => "GeneratePatches",
            Self::ValidateTopology => "ValidateTopology",
            Self::BeforeClusterCreate => "BeforeClusterCreate",
            Self::BeforeClusterDelete => "BeforeClusterDelete",
        }
    }
}

/// What a class's patch, or an ExtensionConfig, tells a handler.
pub(crate) type Settings = BTreeMap<String, String>;

/// A request to any hook. The topology hooks differ only in that items to validate have no `uid`,
/// and the discovery hooks have neither variables nor items.
///
/// `Object` holds a template and `Json` a variable's value, so that a reader can leave them as
/// text.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", expecting = "a JSON object")]
#[serde(bound(deserialize = "Object: Deserialize<'de>, Json: Deserialize<'de>"))]
pub(crate) struct Request<Object = Value, Json = Value> {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) api_version: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) kind: Option<String>,
    #[serde(default, deserialize_with = "null_as_empty")]
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) settings: Settings,
    #[serde(default, deserialize_with = "null_as_empty")]
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) variables: Vec<Variable<Json>>,
    #[serde(default, deserialize_with = "null_as_empty")]
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) items: Vec<RequestItem<Object, Json>>,
}

/// A request made in this process, which borrows its values.
pub(crate) type BorrowedRequest<'a> = Request<Cow<'a, Value>, Cow<'a, Value>>;

impl BorrowedRequest<'_> {
    pub(crate) fn to_static(&self) -> BorrowedRequest<'static> {
        let own = |value: &Value| Cow::Owned(value.clone());
        let variables = |variables: &[Variable<Cow<Value>>]| {
            let variables = variables.iter().map(|variable| Variable {
                name: variable.name.clone(),
                value: own(&variable.value),
            });
            variables.collect()
        };
        let items = self.items.iter().map(|item| RequestItem {
            uid: item.uid.clone(),
            holder_reference: item.holder_reference.clone(),
            object: own(&item.object),
            variables: variables(&item.variables),
        });
        Request {
            api_version: self.api_version.clone(),
            kind: self.kind.clone(),
            settings: self.settings.clone(),
            variables: variables(&self.variables),
            items: items.collect(),
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[serde(bound(deserialize = "Object: Deserialize<'de>, Json: Deserialize<'de>"))]
pub(crate) struct RequestItem<Object = Value, Json = Value> {
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub(crate) uid: String,
    pub(crate) holder_reference: HolderReference,
    /// The class's template, with earlier patches applied.
    pub(crate) object: Object,
    /// The overrides of the object that references the template, and its part of `builtin`.
    #[serde(default, deserialize_with = "null_as_empty")]
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) variables: Vec<Variable<Json>>,
}

/// The object, and the field in it, that refers to a template.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct HolderReference {
    #[serde(default)]
    pub(crate) api_version: String,
    pub(crate) kind: String,
    #[serde(default)]
    pub(crate) namespace: String,
    #[serde(default)]
    pub(crate) name: String,
    pub(crate) field_path: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Variable<Json = Value> {
    pub(crate) name: String,
    pub(crate) value: Json,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Status {
    Success,
    #[default]
    Failure,
}

/// A response from any hook. Each hook fills at most one of the lists. Print it with
/// [`Self::to_json`].
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Response {
    pub(crate) api_version: String,
    pub(crate) kind: String,
    pub(crate) status: Status,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub(crate) message: String,
    /// For a lifecycle hook: how long Cluster API must wait before it asks again.
    #[serde(skip_serializing_if = "is_zero")]
    pub(crate) retry_after_seconds: u32,
    #[serde(deserialize_with = "null_as_empty")]
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) handlers: Vec<ExtensionHandler>,
    #[serde(deserialize_with = "null_as_empty")]
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) variables: Vec<ClusterClassVariable>,
    #[serde(deserialize_with = "null_as_empty")]
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) items: Vec<ResponseItem>,
}

impl Response {
    pub(crate) fn to_json(&self) -> serde_json::Result<Vec<u8>> {
        let patches = self
            .items
            .iter()
            .map(|item| item.patch.size() / 3 * 4 + 128);
        let mut json = Vec::with_capacity(256 + patches.sum::<usize>());
        let mut serializer = serde_json::Serializer::with_formatter(&mut json, go_bytes::Base64);
        self.serialize(&mut serializer)?;
        Ok(json)
    }
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct ExtensionHandler {
    pub(crate) name: String,
    pub(crate) request_hook: GroupVersionHook,
    pub(crate) timeout_seconds: Option<u32>,
    pub(crate) failure_policy: Option<String>,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct GroupVersionHook {
    pub(crate) api_version: String,
    pub(crate) hook: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct ClusterClassVariable {
    pub(crate) name: String,
    /// Always sent: from v1.13 Cluster API cannot store a variable without it.
    #[serde(default)]
    pub(crate) required: bool,
    pub(crate) schema: VariableSchema,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct VariableSchema {
    #[serde(rename = "openAPIV3Schema")]
    pub(crate) open_api_v3_schema: Value,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct ResponseItem {
    pub(crate) uid: String,
    pub(crate) patch_type: PatchType,
    pub(crate) patch: Patch,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum PatchType {
    #[serde(rename = "JSONPatch")]
    JsonPatch,
    #[serde(rename = "JSONMergePatch")]
    JsonMergePatch,
}

#[expect(
    clippy::trivially_copy_pass_by_ref,
    reason = "serde passes a reference"
)]
fn is_zero(number: &u32) -> bool {
    *number == 0
}

/// Go writes a nil slice or map as `null`.
pub(crate) fn null_as_empty<'de, D, T>(deserializer: D) -> Result<T, D::Error>
where
    D: Deserializer<'de>,
    T: Default + Deserialize<'de>,
{
    Option::deserialize(deserializer).map(Option::unwrap_or_default)
}
