//! The schemas of Cluster and ClusterClass in both served versions.
//!
//! The versions share most fields, so each part is written once and takes the version.
//! `tests/conformance` compares their results with those of the real API server.

mod class;
mod cluster;
mod machines;
mod shapes;

use std::sync::OnceLock;

use serde_json::Value;

use super::Version;
use crate::base::json;
use crate::base::openapi::{InvalidSchema, Schema};
use shapes::{anything, filled, matching, object, string, string_map, text, with};

/// The fields of `metadata` that only a management cluster writes, and that no result depends on.
pub const SERVER_METADATA: &[&str] = &[
    "creationTimestamp",
    "deletionGracePeriodSeconds",
    "deletionTimestamp",
    "finalizers",
    "generation",
    "managedFields",
    "ownerReferences",
    "resourceVersion",
    "selfLink",
];

const LABEL: &str = "[a-z0-9]([-a-z0-9]*[a-z0-9])?";

/// The schema of a whole Cluster or ClusterClass.
pub fn of(kind: &str, version: Version) -> Result<&'static Schema, &'static InvalidSchema> {
    static SCHEMAS: [OnceLock<Result<Schema, InvalidSchema>>; 4] = [const { OnceLock::new() }; 4];
    let is_class = kind == "ClusterClass";
    let slot = &SCHEMAS[usize::from(is_class) * 2 + version as usize];
    let build = || {
        let spec = if is_class { class::spec } else { cluster::spec };
        Schema::new(resource(object([("spec!", spec(version))])))
    };
    slot.get_or_init(build).as_ref()
}

/// The schema of one node of a variable's schema, which leaves the node's children unchecked.
pub fn schema_node() -> Option<&'static Schema> {
    static NODE: OnceLock<Option<Schema>> = OnceLock::new();
    NODE.get_or_init(|| Schema::new(class::nested_schema_node()).ok())
        .as_ref()
}

/// Adds the fields that every object has to the root of its schema, and takes away `status`,
/// which the API server ignores on creation.
pub fn resource(mut schema: Value) -> Value {
    let names = ["name", "generateName", "namespace", "uid"].map(|name| (name, string()));
    let maps = ["labels", "annotations"].map(|name| (name, string_map()));
    let server = SERVER_METADATA.iter().map(|name| (*name, anything()));
    let metadata = object(names.into_iter().chain(maps).chain(server));
    json::set(&mut schema, "properties.metadata", metadata);
    json::set(&mut schema, "properties.apiVersion", string());
    json::set(&mut schema, "properties.kind", string());
    json::take(&mut schema, "properties.status");
    schema
}

impl Version {
    /// An object or a list that only v1beta1 allows to be empty.
    fn filled(self, schema: Value) -> Value {
        match self {
            Self::V1Beta1 => schema,
            Self::V1Beta2 => filled(schema),
        }
    }

    fn subdomain(self, longest: u32) -> Value {
        let strict = with(text(longest), "format", "k8s-long-name");
        self.pick(text(longest), strict)
    }

    fn api_version(self) -> Value {
        let pattern = format!(r"{LABEL}(\.{LABEL})*/[a-z]([-a-z0-9]*[a-z0-9])?");
        self.pick(text(512), matching(317, &pattern))
    }

    fn kind(self) -> Value {
        self.pick(
            text(256),
            matching(63, "[a-zA-Z]([-a-zA-Z0-9]*[a-zA-Z0-9])?"),
        )
    }

    /// A reference, which in v1beta2 names the API by the field `api`.
    fn reference(self, api: (&'static str, Value)) -> Value {
        let loose = [
            "apiVersion",
            "fieldPath",
            "kind",
            "name",
            "namespace",
            "resourceVersion",
            "uid",
        ];
        self.pick(
            object(loose.map(|name| (name, string()))),
            object([api, ("kind!", self.kind()), ("name!", self.subdomain(253))]),
        )
    }

    fn template_reference(self) -> Value {
        self.reference(("apiVersion!", self.api_version()))
    }

    fn metadata(self) -> Value {
        self.filled(object([
            ("labels", string_map()),
            ("annotations", string_map()),
        ]))
    }
}
