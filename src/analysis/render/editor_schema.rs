//! A JSON Schema (draft 7) with which an editor completes, documents and checks a Cluster.

use serde::Serialize;
use serde_json::{Map, Value, json};

use crate::base::openapi::for_editor;
use crate::engine::runner::Engine;
use crate::engine::variables::Root;
use crate::simulator;

/// The schema of a document in a file of manifests. It lets any other kind pass, since a Cluster
/// usually shares its file with Secrets.
pub(crate) fn editor_schema(engine: &Engine) -> Value {
    let mut definitions = Map::new();
    let mut variables = Vec::new();
    for root in Root::ALL {
        let name = root.name();
        definitions.insert(name.into(), for_editor(engine.schema(root)));
        variables.push(when(
            "name",
            name,
            &json!({"properties": {"value": reference(name)}}),
        ));
    }
    // A class may define variables of its own, so our names are offered and not demanded.
    let name = offered(&Root::ALL.map(Root::name));
    definitions.insert(
        "variable".into(),
        json!({"properties": {"name": name}, "allOf": variables}),
    );

    let mut versions = Vec::new();
    let mut clusters = Vec::new();
    for (version, schema) in simulator::cluster_schemas() {
        let mut cluster = for_editor(schema.source().clone());
        link_variables(&mut cluster);
        if let Some(Value::Object(fields)) = cluster.get_mut("properties") {
            fields.insert("status".into(), json!({"type": "object"}));
        }
        clusters.push(when("apiVersion", &version, &cluster));
        versions.push(version);
    }
    json!({
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": format!("Cluster for topopatch's {} handlers", engine.provider().name),
        "properties": {"apiVersion": offered(&versions), "kind": offered(&["Cluster"])},
        "allOf": [when("kind", "Cluster", &json!({"allOf": clusters}))],
        "definitions": definitions,
    })
}

/// Any string, with `values` as completions.
fn offered(values: &impl Serialize) -> Value {
    json!({"anyOf": [{"enum": values}, {"type": "string"}]})
}

fn when(key: &str, value: &str, then: &Value) -> Value {
    json!({"if": {"type": "object", "properties": {key: {"const": value}}, "required": [key]}, "then": then})
}

fn reference(name: &str) -> Value {
    json!({"$ref": format!("#/definitions/{name}")})
}

/// Applies our definitions to the items of `variables` and of each `overrides` below `schema`.
fn link_variables(schema: &mut Value) {
    let Value::Object(node) = schema else { return };
    if node
        .get("properties")
        .is_some_and(|fields| fields.get("name").and(fields.get("value")).is_some())
    {
        node.insert("allOf".into(), json!([reference("variable")]));
    } else {
        node.values_mut().for_each(link_variables);
    }
}
