//! What the webhooks of the kubeadm providers, which ship with Cluster API, refuse in a new object.
//!
//! Their rules on updates, and those on the number of replicas, are in `rules::change`.

mod config;
mod control_plane;
mod ignition;

use serde_json::Value;

use crate::base::finding::FieldPath;
use crate::base::json;
use crate::base::openapi::Violation;

/// The faults of a kubeadm object or template, in v1beta1 or v1beta2. Any other kind has none.
pub fn refusals(object: &Value) -> Vec<Violation> {
    let kind = json::text(&object["kind"]);
    let is_template = kind.ends_with("Template");
    let root = if is_template {
        "spec.template.spec"
    } else {
        "spec"
    };
    let spec = json::get(object, root).unwrap_or(&Value::Null);
    let violations = match kind {
        "KubeadmConfig" | "KubeadmConfigTemplate" => config::check(spec),
        "KubeadmControlPlane" | "KubeadmControlPlaneTemplate" => {
            control_plane::check(spec, is_template)
        }
        _ => return Vec::new(),
    };
    violations.into_iter().map(|v| v.below(root)).collect()
}

/// Whether Go sees anything but the zero value of a string, a struct or a list.
fn is_set(value: &Value) -> bool {
    match value {
        Value::Object(fields) => fields.values().any(is_set),
        _ => !value.is_null() && value != "" && !json::is_empty(value),
    }
}

/// Each entry of the list at `list`, with a way to refuse one of its fields.
fn entries<'a>(
    parent: &'a Value,
    list: &'a str,
) -> impl Iterator<Item = (&'a Value, impl Fn(&str, &str) -> Violation + 'a)> {
    let items = json::get(parent, list).map_or(&[][..], json::items);
    items.iter().enumerate().map(move |(index, entry)| {
        let refuse = move |field: &str, message: &str| {
            Violation::new(FieldPath::from(list).index(index).join(field), message)
        };
        (entry, refuse)
    })
}
