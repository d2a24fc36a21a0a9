//! Computes the result of applying a manifest to a stored object, in the way that the object was
//! last applied.

use serde_json::{Map, Value, json};

use crate::analysis::diff::brakes::is_cluster_brake;
use crate::base::json::{self, items, text};
use crate::capi::labels::{CONTROLLERS, GROUP, LAST_APPLIED};
use crate::capi::{Cluster, Object};
use crate::simulator;

/// The most that an API server stores in annotations. A file may hold far more, which would take
/// gigabytes to parse.
const MAX_ANNOTATION_BYTES: usize = 256 << 10;
/// The lists of a Cluster whose items a server-side apply merges by name.
const KEYED: [&str; 4] = [
    "variables",
    "overrides",
    "machineDeployments",
    "machinePools",
];
/// Flux's field manager, and the name prefixes of the managers whose fields Flux takes over.
const FLUX: (&str, [&str; 2]) = ("kustomize-controller", ["kubectl", "before-first-apply"]);

/// Returns `manifest` with the fields of `stored` that other managers wrote. Those include the
/// annotations in which topopatch's controller records the inputs of the patches.
///
/// A field with an unknown manager is kept, unless removing it could replace machines. That applies
/// to a pause or another brake, and to labels and annotations if a patch `reads_metadata`.
pub(super) fn onto(stored: &Value, manifest: &Value, reads_metadata: bool) -> Value {
    if Object(manifest).is_stored() {
        return manifest.clone();
    }
    let mut kept = simulator::undumped(stored);
    let is_same_version = |other: &Value| other["apiVersion"] == stored["apiVersion"];
    let entries = items(&stored["metadata"]["managedFields"]);
    let applier = applier(entries, manifest);
    if let Some(applier) = applier.filter(|entry| entry["operation"] == "Apply")
        && is_same_version(applier)
        && is_same_version(manifest)
    {
        let (own, others): (Vec<_>, Vec<_>) =
            entries.iter().partition(|entry| acts_for(entry, applier));
        let [own, others] = [own, others].map(|list| {
            list.iter()
                .map(|entry| &entry["fieldsV1"])
                .collect::<Vec<_>>()
        });
        prune(&mut kept, manifest, &own, &others);
        merge(&mut kept, manifest, true);
        return kept;
    }

    let last_applied = Object(stored).annotation(LAST_APPLIED);
    let last_applied = last_applied.filter(|text| text.len() <= MAX_ANNOTATION_BYTES);
    let last_applied = last_applied.and_then(|text| serde_json::from_str::<Value>(text).ok());
    match (&last_applied, applier) {
        (Some(earlier), _) => remove(&mut kept, earlier),
        (None, Some(applier)) => remove(&mut kept, &as_object(&applier["fieldsV1"])),
        (None, None) => remove_doubtful(&mut kept, reads_metadata),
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

/// The entry of `managedFields` that owns the most of `manifest`.
fn applier<'a>(entries: &'a [Value], manifest: &Value) -> Option<&'a Value> {
    let candidates = entries.iter().filter(|entry| {
        !CONTROLLERS.contains(&text(&entry["manager"])) && entry["subresource"].is_null()
    });
    let counted = candidates.map(|entry| {
        (
            shared(&entry["fieldsV1"]["f:spec"], &manifest["spec"]),
            entry,
        )
    });
    // Another manager may own a whole pool, but hardly the name of the class.
    let names_class = |entry: &Value| {
        let topology = &entry["fieldsV1"]["f:spec"]["f:topology"];
        topology
            .get("f:classRef")
            .or(topology.get("f:class"))
            .is_some()
    };
    let best = counted.max_by_key(|(count, entry)| {
        (
            names_class(entry),
            *count > 0,
            entry["operation"] == "Apply",
            *count,
        )
    });
    best.filter(|(count, _)| *count > 0).map(|(_, entry)| entry)
}

fn acts_for(entry: &Value, applier: &Value) -> bool {
    let (flux, taken_over) = FLUX;
    let name = text(&entry["manager"]);
    std::ptr::eq(entry, applier)
        || (applier["manager"] == flux && taken_over.iter().any(|start| name.starts_with(start)))
}

/// How many fields of `value` are among `owned`.
fn shared(owned: &Value, value: &Value) -> usize {
    let fields = value.as_object().into_iter().flatten();
    let fields = fields.filter_map(|(key, field)| Some((owned.get(format!("f:{key}"))?, field)));
    fields.map(|(owned, field)| 1 + shared(owned, field)).sum()
}

/// Removes what the applier owned alone and no longer sets, with all that is below it.
fn prune(stored: &mut Value, manifest: &Value, own: &[&Value], others: &[&Value]) {
    let keeps = |member: String, child: &mut Value, written: Option<&Value>| {
        let [own, others] = [own, others].map(|sets| {
            sets.iter()
                .filter_map(|set| set.get(&member))
                .collect::<Vec<_>>()
        });
        prune(child, written.unwrap_or(&Value::Null), &own, &others);
        own.is_empty() || !others.is_empty() || written.is_some()
    };
    match stored {
        _ if own.is_empty() => {}
        Value::Object(fields) => {
            fields.retain(|key, field| keeps(format!("f:{key}"), field, manifest.get(key)));
        }
        Value::Array(list) => list.retain_mut(|item| {
            let name = item["name"].clone();
            let written = items(manifest).iter().find(|other| other["name"] == name);
            keeps(format!("k:{}", json!({"name": name})), item, written)
        }),
        _ => {}
    }
}

/// Merges `manifest` into `stored`. Lists inside a variable's value have no merge keys.
fn merge(stored: &mut Value, manifest: &Value, has_keys: bool) {
    let (Value::Object(fields), Value::Object(written)) = (&mut *stored, manifest) else {
        return stored.clone_from(manifest);
    };
    for (key, value) in written.iter().filter(|(_, value)| !value.is_null()) {
        match (fields.entry(key).or_insert(Value::Null), value) {
            (Value::Array(list), Value::Array(written))
                if has_keys && KEYED.contains(&key.as_str()) =>
            {
                let mut others = std::mem::take(list);
                for item in written {
                    let position = others
                        .iter()
                        .position(|other| other["name"] == item["name"]);
                    let mut merged = position.map(|at| others.remove(at)).unwrap_or_default();
                    merge(&mut merged, item, true);
                    list.push(merged);
                }
                list.append(&mut others);
            }
            (field, _) => merge(field, value, has_keys && key != "value"),
        }
    }
}

fn remove_doubtful(object: &mut Value, reads_metadata: bool) {
    if Cluster(object).is_paused() {
        json::take(object, "spec.paused");
    }
    let is_written_by_controller =
        |key: &str| key.contains(GROUP) || key.starts_with("topopatch.io/");
    for map in ["metadata.labels", "metadata.annotations"] {
        json::retain(object, map, |key, _| {
            !is_cluster_brake(key) && (!reads_metadata || is_written_by_controller(key))
        });
    }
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
