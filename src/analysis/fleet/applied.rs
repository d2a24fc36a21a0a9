//! What a stored Cluster becomes when a manifest is applied to it.

use serde_json::{Map, Value, json};

use crate::base::json;
use crate::capi::Object;
use crate::capi::labels::{CONTROLLERS, LAST_APPLIED};
use crate::simulator;

/// An API server stores no more. A file may hold far more, which would take gigabytes to parse.
const MAX_ANNOTATION_BYTES: usize = 256 << 10;

/// `manifest`, with the fields of `stored` that others wrote, as `kubectl apply` keeps them. Among
/// those are the annotations in which the loop records what patches depend on.
pub(super) fn onto(stored: &Value, manifest: &Value) -> Value {
    if Object(manifest).is_stored() {
        return manifest.clone();
    }
    let mut kept = simulator::undumped(stored);
    let last_applied = Object(stored).annotation(LAST_APPLIED);
    let last_applied = last_applied.filter(|text| text.len() <= MAX_ANNOTATION_BYTES);
    let last_applied = last_applied.and_then(|text| serde_json::from_str::<Value>(text).ok());
    let is_same_version = |other: &Value| other["apiVersion"] == stored["apiVersion"];
    if let Some(applied) = &last_applied {
        remove(&mut kept, applied);
    }
    for entry in json::items(&stored["metadata"]["managedFields"]) {
        let is_controller = CONTROLLERS.contains(&json::text(&entry["manager"]));
        if entry["operation"] == "Apply" && !is_controller {
            remove(&mut kept, &as_object(&entry["fieldsV1"]));
        }
    }
    // Unless it is known what others added to the topology, the manifest has all of it.
    if !last_applied.as_ref().is_some_and(is_same_version) {
        json::take(&mut kept, "spec.topology");
    }
    if !is_same_version(manifest) {
        json::retain(&mut kept, "spec", |key, _| {
            matches!(key, "clusterNetwork" | "controlPlaneEndpoint" | "paused")
        });
    }
    json_patch::merge(&mut kept, manifest);
    kept
}

/// Removes each field that `applied` has, and the objects that this leaves empty.
fn remove(object: &mut Value, applied: &Value) {
    let Value::Object(fields) = object else {
        return;
    };
    fields.retain(|key, field| match applied.get(key) {
        None => true,
        Some(inner) if inner.is_object() && field.is_object() => {
            remove(field, inner);
            *field != json!({})
        }
        Some(_) => false,
    });
}

/// The shape of the object that an entry of `managedFields` describes.
fn as_object(owned: &Value) -> Value {
    let members = owned.as_object().into_iter().flatten();
    let fields = members
        .filter_map(|(key, inner)| Some((key.strip_prefix("f:")?.to_owned(), as_object(inner))));
    let fields: Map<_, _> = fields.collect();
    if fields.is_empty() {
        Value::Null
    } else {
        fields.into()
    }
}
