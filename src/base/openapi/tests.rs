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

#[test]
fn formats_keep_the_quirks_of_kubernetes() {
    for (format, accepted, refused) in [
        ("byte", "YR==", ""),
        ("cidr", "010.0.0.0/8", "10.0.0.0/33"),
        ("datetime", "2030-01-31t00:00:00z", "2030-02-30T00:00:00Z"),
        ("duration", "about 3 days", "3"),
        ("hostname", "a-b.example.com", "ab-c"),
        ("ipv4", "::ffff:192.0.2.010", "192.0.2"),
        ("uri", "https://a.example:99999/b c", "a.example/b"),
    ] {
        let schema = Schema::new(json!({"type": "string", "format": format})).unwrap();
        assert_eq!(schema.check(&accepted.into()), [], "{format}");
        assert_eq!(schema.check(&refused.into()).len(), 1, "{format}");
    }
}

#[test]
fn patterns_are_read_as_go_reads_them() {
    let properties = json!({"a": {"type": "string", "pattern": r"^[\w-.]+$"}});
    assert_eq!(lines(&properties, &json!({"a": "x-1.y"})), [""; 0]);
    assert_eq!(
        lines(&properties, &json!({"a": "é"})),
        [r"a: must match the pattern ^[\w-.]+$ []"]
    );
}

#[test]
fn durations_are_read_as_go_reads_them() {
    let millis = |text| super::go_duration(text).map(|duration| duration.num_milliseconds());
    assert_eq!(
        ["0", "-1.5s", "1h.5m", "2000µs"].map(millis),
        [0, -1500, 3_630_000, 2].map(Some)
    );
    assert_eq!(
        ["", "5", "1m0", "1d", ".s", "9999999h"].map(millis),
        [None; 6]
    );
}

fn broken(rule: Value, value: &Value) -> Vec<String> {
    let mut schema = json!({"type": "object", "properties": {
        "a_b": {"type": "string"},
        "ratio": {"type": "number"},
        "inner": {"type": "object", "properties": {"n": {"type": "integer"}}},
    }});
    schema["x-kubernetes-validations"] = vec![rule].into();
    let rules = super::Rules::new(&schema);
    let verdict = rules.check(value);
    assert!(
        rules.faults.is_empty() && verdict.skipped.is_empty(),
        "{rules:?} {verdict:?}"
    );
    let line = |found: &super::Violation| format!("{}: {}", found.field, found.message);
    verdict.violations.iter().map(line).collect()
}

#[test]
fn rules_see_values_as_kubernetes_shows_them() {
    let value = json!({"a_b": "éé", "ratio": 1});
    for rule in [
        "size(self.a_b) == 2",
        "self.ratio / 2.0 == 0.5 && type(self.ratio) == double",
        "self.?inner.n.orValue(7) == 7",
        "[3, 2].all(i, v, i + v == 3) && {'a': 1, 'b': 1}.existsOne(k, v, k == 'a' && v == 1)",
        "self != oldSelf",
    ] {
        assert_eq!(broken(json!({"rule": rule}), &value), [""; 0], "{rule}");
    }
}

#[test]
fn a_rules_message_never_quotes_the_value() {
    let value = json!({"a_b": "hunter2", "ratio": 3});
    let rule = |computed| json!({"rule": "false", "fieldPath": ".a_b", "message": "no", "messageExpression": computed});
    assert_eq!(broken(rule("'not ' + self.a_b"), &value), ["a_b: no"]);
    assert_eq!(
        broken(rule("'has ' + string(size(self.a_b))"), &value),
        ["a_b: has 7"]
    );
    assert_eq!(
        broken(json!({"rule": "int(self.a_b) > 0"}), &value),
        [": the rule `int(self.a_b) > 0` fails, because int() refuses the value"]
    );
}

#[test]
fn a_rule_about_change_runs_where_a_value_replaces_another() {
    let rule = |rule| json!({"type": "string", "x-kubernetes-validations": [rule]});
    let quoting =
        json!({"rule": "self == oldSelf", "message": "no", "messageExpression": "oldSelf"});
    let plain = json!({"rule": "self == oldSelf"});
    let rules = super::Rules::new(&json!({"type": "object", "properties": {
        "properties": rule(quoting),
        "map": {"type": "object", "additionalProperties": rule(plain)},
    }}));
    let broken = |old: Value, new: Value| -> Vec<_> {
        let violations = rules.check_update(&old, &new).violations.into_iter();
        violations
            .map(|v| format!("{}: {}", v.field, v.message))
            .collect()
    };
    let with = |text| json!({"properties": text});
    assert_eq!(broken(with("hunter2"), with("other")), ["properties: no"]);
    assert_eq!(broken(json!({}), with("first")), [""; 0]);
    assert_eq!(broken(with("last"), json!({})), [""; 0]);
    assert_eq!(
        broken(
            json!({"map": {"a": "1", "b": "1"}}),
            json!({"map": {"a": "1", "b": "2", "c": "3"}})
        ),
        ["map.b: must satisfy the rule `self == oldSelf`"]
    );
}
