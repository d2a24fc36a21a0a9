//! The schema of a ClusterClass's `spec`.

use serde_json::{Value, json};

use super::machines::{self, Holder};
use super::shapes::{
    Fields, anything, boolean, filled, keyed, list, object, one_of, string, string_map, text,
};
use crate::simulator::api::{Role, Version};

pub fn spec(version: Version) -> Value {
    let classes = |role| version.filled(keyed(100, &["class"], workers(version, role)));
    let workers = object([
        ("machineDeployments", classes(Role::MachineDeployment)),
        ("machinePools", classes(Role::MachinePool)),
    ]);
    let planner = filled(object([("generateUpgradePlanExtension", text(512))]));
    let mut fields = vec![
        ("availabilityGates", machines::gates(version)),
        ("controlPlane!", control_plane(version)),
        ("workers", version.filled(workers)),
        ("variables", version.filled(list(1000, variable(version)))),
        ("patches", version.filled(list(1000, patch(version)))),
        ("kubernetesVersions", filled(list(100, text(256)))),
        ("upgrade", filled(object([("external", planner)]))),
    ];
    let mut infrastructure = vec![template(version)];
    match version {
        Version::V1Beta1 => fields.push(("infrastructureNamingStrategy", naming(version).1)),
        Version::V1Beta2 => infrastructure.push(naming(version)),
    }
    fields.push(("infrastructure!", object(infrastructure)));
    object(fields)
}

fn template(version: Version) -> (&'static str, Value) {
    (
        version.pick("ref!", "templateRef!"),
        version.template_reference(),
    )
}

fn naming(version: Version) -> (&'static str, Value) {
    let naming = version.filled(object([("template", text(1024))]));
    (version.pick("namingStrategy", "naming"), naming)
}

fn control_plane(version: Version) -> Value {
    let mut fields = machines::fields(version, Role::ControlPlane, Holder::Class);
    fields.extend([
        template(version),
        naming(version),
        ("metadata", version.metadata()),
        ("machineInfrastructure", object([template(version)])),
    ]);
    object(fields)
}

fn workers(version: Version, role: Role) -> Value {
    let mut fields = machines::fields(version, role, Holder::Class);
    fields.push(naming(version));
    let machine = [
        ("metadata", version.metadata()),
        ("bootstrap!", object([template(version)])),
        ("infrastructure!", object([template(version)])),
    ];
    match version {
        Version::V1Beta1 => fields.push(("template!", object(machine))),
        Version::V1Beta2 => fields.extend(machine),
    }
    object(fields)
}

fn patch(version: Version) -> Value {
    let classes = || object([("names", list(100, text(256)))]);
    let resources = object([
        ("infrastructureCluster", boolean()),
        ("controlPlane", boolean()),
        ("machineDeploymentClass", classes()),
        ("machinePoolClass", classes()),
    ]);
    let selector = object([
        ("apiVersion!", version.api_version()),
        ("kind!", version.kind()),
        ("matchResources!", version.filled(resources)),
    ]);
    let operation = object([
        ("op!", one_of(&["add", "replace", "remove"])),
        ("path!", text(512)),
        ("value", anything()),
        (
            "valueFrom",
            object([("variable", text(256)), ("template", text(10240))]),
        ),
    ]);
    let operations = version.filled(list(100, operation));
    let external = object([
        ("discoverVariablesExtension", text(512)),
        (
            version.pick("generateExtension", "generatePatchesExtension"),
            text(512),
        ),
        (
            version.pick("validateExtension", "validateTopologyExtension"),
            text(512),
        ),
        ("settings", string_map()),
    ]);
    let definition = object([("selector!", selector), ("jsonPatches!", operations)]);
    object([
        ("name!", text(256)),
        ("description", text(1024)),
        ("enabledIf", text(256)),
        ("definitions", list(100, definition)),
        ("external", external),
    ])
}

fn variable(version: Version) -> Value {
    let mut root = schema_keywords(version);
    root.extend([
        ("description", text(4096)),
        ("format", text(32)),
        ("pattern", text(512)),
        ("enum", list(100, anything())),
        ("required", version.filled(list(1000, text(256)))),
    ]);
    let rule = rule([text(4096), text(512), text(1024), text(512)]);
    root.push((
        "x-kubernetes-validations",
        version.filled(keyed(100, &["rule"], rule)),
    ));
    let children = [
        "additionalProperties",
        "allOf",
        "anyOf",
        "items",
        "not",
        "oneOf",
        "properties",
    ];
    root.extend(children.map(|name| (name, anything())));
    object([
        ("name!", text(256)),
        ("required!", boolean()),
        (
            version.pick("metadata", "deprecatedV1Beta1Metadata"),
            version.metadata(),
        ),
        (
            "schema!",
            object([("openAPIV3Schema!", version.filled(object(root)))]),
        ),
    ])
}

/// The schema of a nested node. Below the root the API server checks nothing, and only Go's decoder
/// checks the types.
pub fn nested_schema_node() -> Value {
    let child = || json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
    let many = |items: Value| json!({"type": "array", "items": items});
    let mut fields = schema_keywords(Version::V1Beta1);
    fields.extend(["description", "format", "pattern"].map(|name| (name, string())));
    fields.extend(["additionalProperties", "items", "not"].map(|name| (name, child())));
    fields.extend(["allOf", "anyOf", "oneOf"].map(|name| (name, many(child()))));
    fields.extend([
        ("enum", many(anything())),
        ("required", many(string())),
        (
            "properties",
            json!({"type": "object", "additionalProperties": child()}),
        ),
        (
            "x-kubernetes-validations",
            many(rule([(); 4].map(|()| string()))),
        ),
    ]);
    object(fields)
}

/// The keywords that the root of a variable's schema has in common with the nodes below it.
fn schema_keywords(version: Version) -> Fields {
    let types = ["object", "array", "string", "integer", "number", "boolean"];
    let bounds = [
        "maxItems",
        "maxLength",
        "maxProperties",
        "maximum",
        "minItems",
        "minLength",
        "minProperties",
        "minimum",
    ];
    let flags = [
        "exclusiveMaximum",
        "exclusiveMinimum",
        "uniqueItems",
        "x-kubernetes-int-or-string",
        "x-kubernetes-preserve-unknown-fields",
    ];
    let mut fields = vec![
        ("type", one_of(&types)),
        ("default", anything()),
        ("example", anything()),
        ("x-metadata", version.metadata()),
    ];
    fields.extend(bounds.map(|name| (name, json!({"type": "integer"}))));
    fields.extend(flags.map(|name| (name, boolean())));
    fields
}

fn rule([rule, message, expression, field]: [Value; 4]) -> Value {
    let reasons = [
        "FieldValueInvalid",
        "FieldValueForbidden",
        "FieldValueRequired",
        "FieldValueDuplicate",
    ];
    object([
        ("rule!", rule),
        ("message", message),
        ("messageExpression", expression),
        ("fieldPath", field),
        ("reason", one_of(&reasons)),
    ])
}
