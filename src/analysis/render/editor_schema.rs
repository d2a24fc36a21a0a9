//! A JSON Schema (draft 7) with which an editor completes, documents and checks a Cluster.

use itertools::Itertools;
use serde::Serialize;
use serde_json::{Map, Value, json};

use crate::base::json::{items, text};
use crate::base::openapi::for_editor;
use crate::capi::Object;
use crate::engine::runner::Engine;
use crate::engine::variables::Root;
use crate::simulator;

/// The schema of a document in a file of manifests. It lets any other kind pass, since a Cluster
/// usually shares its file with Secrets.
///
/// It has the variables of `engines`, and those that `classes` define themselves.
pub(crate) fn editor_schema(engines: &[&Engine], classes: &[&Value]) -> Value {
    let ours = engines.iter().flat_map(|engine| engine.schemas());
    let inline = classes
        .iter()
        .flat_map(|class| items(&class["spec"]["variables"]));
    let inline = inline.map(|variable| {
        (
            text(&variable["name"]),
            variable["schema"]["openAPIV3Schema"].clone(),
        )
    });
    let all: Vec<_> = ours
        .chain(inline.filter(|(_, schema)| schema.is_object()))
        .collect();
    let names: Vec<_> = all.iter().map(|(name, _)| *name).unique().collect();
    let mut definitions = Map::new();
    let mut variables = Vec::new();
    for name in &names {
        let schemas = all
            .iter()
            .filter(|(own, _)| own == name)
            .map(|(_, schema)| schema);
        // Two classes may each define it in their own way.
        let schemas = schemas.unique().cloned().map(for_editor).exactly_one();
        let schema = schemas.unwrap_or_else(|all| json!({"anyOf": all.collect::<Value>()}));
        // A class may choose any name, even that of the definition below.
        let value = if Root::is_ours(name) {
            definitions.insert((*name).into(), schema);
            reference(name)
        } else {
            schema
        };
        variables.push(when("name", name, &json!({"properties": {"value": value}})));
    }
    // Another extension may define more variables, so the names are offered and not demanded.
    let mut variable = json!({});
    if !names.is_empty() {
        variable = json!({"properties": {"name": offered(&names)}, "allOf": variables});
    }
    definitions.insert("variable".into(), variable);
    let title = match (engines, classes) {
        ([engine], []) => format!(
            "Cluster for topopatch's {} handlers",
            engine.provider().name
        ),
        _ => format!(
            "Cluster of {}",
            classes
                .iter()
                .map(|class| Object(class).name())
                .unique()
                .join(" or ")
        ),
    };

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
        "title": title,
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
