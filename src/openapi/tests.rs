use serde_json::{Value, json};

use super::Schema;

fn lines(properties: &Value, value: &Value) -> Vec<String> {
    let schema = Schema::new(json!({"type": "object", "properties": properties})).unwrap();
    let mut lines: Vec<String> = schema
        .check(value)
        .into_iter()
        .map(|v| {
            format!(
                "{}: {} [{}]",
                v.field,
                v.message,
                v.help.unwrap_or_default()
            )
        })
        .collect();
    lines.sort();
    lines
}

#[test]
fn reports_every_violation_without_its_value() {
    let properties = json!({
        "bootType": {"type": "string", "enum": ["uefi", "legacy"]},
        "empty": {"type": "object"},
        "map": {"type": "object", "additionalProperties": {"type": "string"}},
        "users": {"type": "array", "items": {"type": "object", "required": ["name"], "properties": {
            "name": {"type": "string"},
            "hash": {"type": "string", "maxLength": 3},
        }}},
    });
    let value = json!({
        "bootTyp": "x",
        "bootType": "UEFI",
        "empty": {"a": 1},
        "map": {"0": 1},
        "users": [{"hash": "hunter2"}],
    });
    assert_eq!(
        lines(&properties, &value),
        [
            r#"bootTyp: unknown field "bootTyp" [did you mean "bootType"?]"#,
            r#"bootType: must be one of "uefi", "legacy" [did you mean "uefi"?]"#,
            r#"empty.a: unknown field "a" []"#,
            "map.0: must be of type string, not number [put the value in quotes]",
            "users[0].hash: must have at most 3 characters []",
            r#"users[0].name: "name" is required []"#,
        ]
    );
}

#[test]
fn follows_the_kubernetes_extensions() {
    let properties = json!({
        "free": {"type": "object", "x-kubernetes-preserve-unknown-fields": true},
        "port": {"x-kubernetes-int-or-string": true},
        "id": {"type": "string", "format": "uuid"},
    });
    let good =
        json!({"free": {"a": 1}, "port": "http", "id": "00061f7f44f7-19dc-3be1-7cc25586ee44"});
    assert_eq!(lines(&properties, &good), [""; 0]);
    assert_eq!(
        lines(&properties, &json!({"port": true, "id": "00061f7f"})),
        [
            "id: must be a UUID []",
            "port: must be of type integer or string, not boolean []"
        ]
    );
}

#[test]
fn defaults_fill_absent_and_null_fields_of_existing_parents() {
    let leaf = json!({"type": "object", "properties": {"n": {"type": "integer", "default": 1}}});
    let mut defaulted = leaf.clone();
    defaulted["default"] = json!({});
    let schema = Schema::new(json!({"type": "object", "properties": {
        "absent": leaf, "created": defaulted, "list": {"type": "array", "items": leaf},
    }}))
    .unwrap();
    let mut value = json!({"list": [{"n": null}, {"n": 0}]});
    schema.apply_defaults(&mut value);
    assert_eq!(
        value,
        json!({"created": {"n": 1}, "list": [{"n": 1}, {"n": 0}]})
    );
}
