use serde_json::Value;

use super::Root;
use crate::base::openapi::Schema;
use crate::engine::hooks::Extension;

/// Cluster API drops any other keyword without a word.
const KEYWORDS: [&str; 22] = [
    "additionalProperties",
    "default",
    "description",
    "enum",
    "example",
    "format",
    "items",
    "maxItems",
    "maxLength",
    "maxProperties",
    "maximum",
    "minItems",
    "minLength",
    "minProperties",
    "minimum",
    "pattern",
    "properties",
    "required",
    "type",
    "uniqueItems",
    "x-kubernetes-preserve-unknown-fields",
    "x-kubernetes-validations",
];

/// Calls `check` with the path of each node of each schema, and the node.
fn for_each_node(check: impl Fn(&str, &Value)) {
    fn walk(path: &str, node: &Value, check: &impl Fn(&str, &Value)) {
        check(path, node);
        for (name, property) in node["properties"].as_object().into_iter().flatten() {
            walk(&format!("{path}.{name}"), property, check);
        }
        for inner in [node.get("items"), node.get("additionalProperties")] {
            inner.inspect(|inner| walk(&format!("{path}[]"), inner, check));
        }
    }
    for engine in Extension::new().unwrap().engines() {
        for root in Root::ALL {
            let path = format!("{}: {}", engine.provider().name, root.name());
            walk(&path, &engine.schema(root), &check);
        }
    }
}

#[test]
fn schemas_use_only_what_cluster_api_decodes() {
    for_each_node(|path, node| {
        assert!(node["type"].is_string(), "{path} needs one type");
        for (keyword, value) in node.as_object().unwrap() {
            assert!(KEYWORDS.contains(&keyword.as_str()), "{path}: {keyword}");
            assert!(!value.is_f64(), "{path}: {keyword} must be an integer");
        }
    });
}

#[test]
fn every_field_and_cel_rule_is_explained() {
    for_each_node(|path, node| {
        let description = node["description"].as_str().unwrap_or_default();
        assert!(path.ends_with("[]") || description.ends_with('.'), "{path}");
        for rule in node["x-kubernetes-validations"]
            .as_array()
            .into_iter()
            .flatten()
        {
            assert!(rule["message"].is_string(), "{path}");
        }
    });
}

#[test]
fn every_default_passes_its_own_schema_as_written() {
    for_each_node(|path, node| {
        if let Some(default) = node.get("default") {
            assert_eq!(
                Schema::new(node.clone()).unwrap().check(default),
                [],
                "{path}"
            );
            assert!(default != "", "{path} defaults to an empty string");
        }
    });
}
