//! Cluster API's own kinds as its API server reads them: strictly, and into v1beta2.

mod names;
mod origin;
mod schema;
mod types;
mod upgrade;
mod v1beta1;

pub(super) use crate::capi::labels::GROUP;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::codes::INVALID_FIELD;
use super::inputs::Input;
use crate::base::finding::Wording;
use crate::base::json;
use crate::base::openapi::{Schema, Violation};
use crate::capi::labels::LAST_APPLIED;
pub use names::{check_label_key, check_label_value, check_metadata, check_subdomain};
pub use origin::{Origin, Report};
pub use schema::{resource, schema_node};
pub use types::*;
pub use upgrade::upgrade;

/// The version that Cluster API stores, and in which it creates its own kinds.
pub const API_VERSION: &str = "cluster.x-k8s.io/v1beta2";

/// A version of Cluster API's types, or of its contract with providers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Version {
    V1Beta1,
    V1Beta2,
}

impl Version {
    pub fn name(self) -> &'static str {
        self.pick("v1beta1", "v1beta2")
    }

    pub fn pick<T>(self, v1beta1: T, v1beta2: T) -> T {
        match self {
            Self::V1Beta1 => v1beta1,
            Self::V1Beta2 => v1beta2,
        }
    }
}

/// Returns a copy of `object` without the fields that a management cluster adds, which `kubectl
/// get` prints.
pub fn undumped(object: &Value) -> Value {
    let fields = object.as_object().into_iter().flatten();
    let fields = fields.filter(|(key, _)| *key != "status");
    let mut copy: Value = fields.map(|(k, v)| (k.clone(), v.clone())).collect();
    if let Some(Value::Object(metadata)) = copy.get_mut("metadata") {
        metadata.retain(|key, _| !schema::SERVER_METADATA.contains(&key.as_str()));
        if let Some(Value::Object(annotations)) = metadata.get_mut("annotations") {
            annotations.remove(LAST_APPLIED);
            annotations.remove("cluster.x-k8s.io/conversion-data");
        }
        metadata.retain(|_, value| value.as_object().is_none_or(|map| !map.is_empty()));
    }
    copy
}

/// Each served `apiVersion` of a Cluster, and its schema.
pub fn cluster_schemas() -> impl Iterator<Item = (String, &'static Schema)> {
    [Version::V1Beta2, Version::V1Beta1]
        .into_iter()
        .filter_map(|version| {
            let schema = schema::of("Cluster", version).ok()?;
            Some((format!("{GROUP}/{}", version.name()), schema))
        })
}

/// Reads a Cluster or a ClusterClass into v1beta2, and reports what the API server refuses.
///
/// Refused fields are left out where that helps, so that the later checks can still run.
pub fn read(input: &Input) -> (Report, Option<Value>) {
    let (_, written) = json::group_version(json::text_at(input.object, "apiVersion"));
    let mut versions = [Version::V1Beta1, Version::V1Beta2].into_iter();
    let known = versions.find(|version| version.name() == written);
    let version = known.unwrap_or(Version::V1Beta2);
    let mut report = Report::new(Origin::new(input.id.clone(), version));
    if known.is_none() {
        let message = format!("Cluster API serves v1beta1 and v1beta2, not {written:?}");
        report.add(&INVALID_FIELD, "apiVersion", message);
        return (report, None);
    }
    let (schema, stored) = match [version, Version::V1Beta2].map(|v| schema::of(&input.id.kind, v))
    {
        [Ok(schema), Ok(stored)] => (schema, stored),
        [Err(error), _] | [_, Err(error)] => {
            report.add(&INVALID_FIELD, "kind", error.to_string());
            return (report, None);
        }
    };

    let mut object = undumped(input.object);
    schema.drop_nulls(&mut object);
    let mut violations = schema.check(&object);
    if !violations.is_empty() {
        let unknown = schema.prune(&mut object);
        for violation in &mut violations {
            let found = violation.field.find(&object);
            if unknown.contains(&violation.field) {
                let help = v1beta1::other_spelling(&input.id.kind, version, &violation.field);
                violation.help = help.or(violation.help.take());
            } else if found.is_some_and(json::is_empty) && violation.help.is_none() {
                violation.help = Some("leave the field out, or give it content".to_owned());
            }
        }
        schema.drop_mistyped(&mut object);
    }
    if version == Version::V1Beta1 {
        violations.extend(v1beta1::convert(&input.id.kind, &mut object, stored));
    }
    for violation in violations {
        report.add_refused(violation);
    }

    let metadata: Metadata = parse(&object["metadata"]);
    let name = check_subdomain(&input.id.name)
        .map(|m| Violation::new("name", m).worded(Wording::Sentence));
    let namespace = input.namespace.and_then(names::check_dns_label);
    let namespace =
        namespace.map(|message| Violation::new("namespace", message).worded(Wording::Sentence));
    for violation in metadata.check().into_iter().chain(name).chain(namespace) {
        report.add_violation(&INVALID_FIELD, &"metadata".into(), violation);
    }
    (report, Some(object))
}

/// Reads a part of an object that [`read`] has returned, in which every field has its type.
pub fn parse<T: DeserializeOwned + Default>(value: &Value) -> T {
    T::deserialize(value).unwrap_or_default()
}
