//! What the webhooks of the kubeadm providers, which ship with Cluster API, refuse in a new object.
//!
//! Their rules on updates, and those on the number of replicas, are in `rules::change`.

mod config;
mod control_plane;
mod ignition;
pub mod schemas;

use std::collections::HashSet;

use serde_json::Value;

use crate::base::finding::{FieldPath, Wording};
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

/// The lists of arguments in v1beta2 that may hold a name only once.
const ARGUMENTS: [&str; 6] = [
    "clusterConfiguration.apiServer.extraArgs",
    "clusterConfiguration.controllerManager.extraArgs",
    "clusterConfiguration.etcd.local.extraArgs",
    "clusterConfiguration.scheduler.extraArgs",
    "initConfiguration.nodeRegistration.kubeletExtraArgs",
    "joinConfiguration.nodeRegistration.kubeletExtraArgs",
];

/// Finds repeated arguments. The CRDs check this in CEL, which compares each pair and does not name
/// the repeated argument.
pub fn repeated_arguments(object: &Value) -> Vec<Violation> {
    let Some(root) = config_root(json::text(&object["kind"])) else {
        return Vec::new();
    };
    let config = json::get(object, root).unwrap_or(&Value::Null);
    let of_list = |list| {
        let mut names = HashSet::new();
        entries(config, list).filter_map(move |(argument, refuse)| {
            let name = argument["name"].as_str()?;
            let repeat = || {
                refuse(
                    "name",
                    &format!("an earlier argument has the name {name} too"),
                )
            };
            (!names.insert(name)).then(|| repeat().worded(Wording::Sentence).below(root))
        })
    };
    ARGUMENTS.into_iter().flat_map(of_list).collect()
}

/// Where an object of this kind has its `KubeadmConfigSpec`.
pub fn config_root(kind: &str) -> Option<&'static str> {
    match kind {
        "KubeadmConfig" => Some("spec"),
        "KubeadmConfigTemplate" => Some("spec.template.spec"),
        "KubeadmControlPlane" => Some("spec.kubeadmConfigSpec"),
        "KubeadmControlPlaneTemplate" => Some("spec.template.spec.kubeadmConfigSpec"),
        _ => None,
    }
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
