//! The bodies of Cluster API's runtime hooks, under upstream's names.
//!
//! They are the same from v1.10 to v1.14, and unknown fields are ignored so that a newer caller
//! still works. See <https://pkg.go.dev/sigs.k8s.io/cluster-api/api/runtime/hooks/v1alpha1>.

use std::collections::BTreeMap;

use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

/// The `apiVersion` of every request and response, and the first two segments of every URL.
pub(crate) const API_VERSION: &str = "hooks.runtime.cluster.x-k8s.io/v1alpha1";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Hook {
    Discovery,
    DiscoverVariables,
    GeneratePatches,
    ValidateTopology,
    BeforeClusterCreate,
}

impl Hook {
    /// The name as it stands in `kind`. A URL holds it in lower case.
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Discovery => "Discovery",
            Self::DiscoverVariables => "DiscoverVariables",
            Self::GeneratePatches => "GeneratePatches",
            Self::ValidateTopology => "ValidateTopology",
            Self::BeforeClusterCreate => "BeforeClusterCreate",
        }
    }
}

/// A request to any hook. The topology hooks differ only in that items to validate have no `uid`,
/// and the discovery hooks have neither variables nor items.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", expecting = "a JSON object")]
pub(crate) struct Request {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) api_version: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) kind: Option<String>,
    #[serde(default, deserialize_with = "null_as_empty")]
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) settings: BTreeMap<String, String>,
    #[serde(default, deserialize_with = "null_as_empty")]
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) variables: Vec<Variable>,
    #[serde(default, deserialize_with = "null_as_empty")]
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) items: Vec<RequestItem>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct RequestItem {
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub(crate) uid: String,
    pub(crate) holder_reference: HolderReference,
    /// The class's template, with earlier patches applied.
    pub(crate) object: Value,
    /// The holder's overrides and its part of `builtin`.
    #[serde(default, deserialize_with = "null_as_empty")]
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) variables: Vec<Variable>,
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
pub(crate) struct Variable {
    pub(crate) name: String,
    pub(crate) value: Value,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Status {
    Success,
    #[default]
    Failure,
}

/// A response from any hook. Each hook fills at most one of the lists.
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
    /// The patch as JSON text.
    #[serde(with = "go_bytes")]
    pub(crate) patch: Vec<u8>,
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
fn null_as_empty<'de, D, T>(deserializer: D) -> Result<T, D::Error>
where
    D: Deserializer<'de>,
    T: Default + Deserialize<'de>,
{
    Option::deserialize(deserializer).map(Option::unwrap_or_default)
}

/// Go writes `[]byte` as a string of padded base64.
mod go_bytes {
    use base64::prelude::{BASE64_STANDARD, Engine};
    use serde::{Deserializer, Serializer, de::Error};

    pub(super) fn serialize<S: Serializer>(bytes: &[u8], to: S) -> Result<S::Ok, S::Error> {
        to.serialize_str(&BASE64_STANDARD.encode(bytes))
    }

    pub(super) fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<u8>, D::Error> {
        let text: String = super::null_as_empty(from)?;
        BASE64_STANDARD.decode(text).map_err(Error::custom)
    }
}
