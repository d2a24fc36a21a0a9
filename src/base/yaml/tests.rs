use serde_json::{Value, json};

use super::*;

#[test]
fn reads_what_kubectl_reads() {
    let cases = [
        ("", Value::Null),
        ("# nothing\n", Value::Null),
        (
            "[yes, No, on, n, tRUE]",
            json!([true, false, true, false, "tRUE"]),
        ),
        (
            "[~, null, nULL, '', 'null']",
            json!([null, null, "nULL", "", "null"]),
        ),
        (
            "[0600, 089, 0x1F, 1_000, -0o17]",
            json!([384, 89, 31, 1000, -15]),
        ),
        (
            "[1e3, 1.30, 1.0, 1_0.5, .5]",
            json!([1000, 1.3, 1, 10.5, 0.5]),
        ),
        (
            "[12:30, 2001-01-01, 1.2.3, 1e999]",
            json!(["12:30", "2001-01-01", "1.2.3", "1e999"]),
        ),
        (
            "['0600', \"yes\", !!str 089]",
            json!(["0600", "yes", "089"]),
        ),
        ("a: |-\n  yes", json!({"a": "yes"})),
        (
            "a: >- # b\n  0600\nb:\n  0600",
            json!({"a": "0600", "b": 384}),
        ),
        (
            "{on: 1, 'off': 2, 010: 3}",
            json!({"true": 1, "off": 2, "8": 3}),
        ),
        ("a: 1\r\na: 2\r\nb:\r\n", json!({"a": 2, "b": null})),
        ("é: &x 0600\nb: *x", json!({"é": 384, "b": 384})),
        ("\u{feff}a: 010\nb: on", json!({"a": 8, "b": true})),
        (
            "{a: 1, <<: [{a: 2, b: 2}, {a: 3, c: 3}], b: 4}",
            json!({"a": 2, "b": 4, "c": 3}),
        ),
        (
            "[!!int '7', !!float 1, !!bool 'on', !!null '', !!binary aGk=, !Ref 1, !!str ]",
            json!([7, 1, true, null, "hi", "1", ""]),
        ),
        ("a: b\n  1\nc: <<", json!({"a": "b 1", "c": "<<"})),
        ("'<<': {a: 1}", json!({"<<": {"a": 1}})),
    ];
    for (text, expected) in cases {
        assert_eq!(value_from_str(text), Ok(expected), "{text}");
    }
}

#[test]
fn refuses_with_the_cause_and_the_line() {
    let refusal = |text: &str| value_from_str(text).unwrap_err().to_string();
    assert_eq!(
        refusal("é: 1\nb: -.inf"),
        "line 2: JSON has no infinity or NaN; quote it"
    );
    assert_eq!(
        refusal("<<: 1"),
        "line 1: `<<` takes a mapping or a list of mappings"
    );
    assert_eq!(
        refusal("[a]: 1"),
        "line 1: a key must be a string, a number or a boolean"
    );
    assert_eq!(
        refusal("a: 1\nb: !!int 1e3"),
        "line 2: the value is not of the type that its tag names"
    );
    assert_eq!(
        refusal("a: &a\n- *a"),
        "line 2: a value cannot contain itself"
    );
    let [open, close] = ["[", "]"].map(|bracket| bracket.repeat(60));
    assert_eq!(
        refusal(&format!("a: &a {open}{close}\nb: {open}*a{close}")),
        "line 2: values nest more than 100 levels deep"
    );
    assert!(refusal("ééééé: 1\nb: c: d\ne: f").starts_with("line 2: mapping values"));
    assert_eq!(
        refusal(&"- ".repeat(500)),
        "line 1: values nest more than 100 levels deep"
    );
}

#[test]
fn refuses_an_alias_bomb() {
    let levels = (1..12).map(|n| format!("a{n}: &a{n} [{}]\n", format!("*a{},", n - 1).repeat(9)));
    let text = format!("a0: &a0 x\n{}", levels.collect::<String>());
    let error = value_from_str(&text).unwrap_err();
    assert_eq!(error.message, "aliases expand to more than 100000 values");
}

#[test]
fn json_counts_the_same_whichever_way_it_is_read() {
    let text =
        r#"{"a": [1, -2.5e3, true, null, [], { }, "{\"x\": [1, 2]} \\"], "b": {"c": {"d": 1}}}"#;
    let Count { nodes, mappings } = Count::of_json(text);
    assert_eq!((nodes, mappings), (16, 3));
    let fits = |nodes, mappings| read(text, &Quota::new(Count { nodes, mappings })).is_ok();
    assert_eq!(
        [fits(16, 3), fits(15, 3), fits(16, 2)],
        [true, false, false]
    );
    assert_eq!(Count::of_json("{} 1 2\n3 \"a\"4").nodes, 6);
}

#[test]
fn refuses_embedded_text_that_is_larger_than_any_object() {
    let refusal = |text: String| value_from_str(&text).unwrap_err().to_string();
    assert_eq!(
        refusal("- k: 0\n".repeat(100_001)),
        "it has more than 100000 mappings"
    );
    let repeated = format!("- &a {}\n{}", "x".repeat(64_000), "- *a\n".repeat(1001));
    assert!(refusal(repeated).ends_with("more than 1000000 nodes (keys and values)"));
}

#[test]
fn writes_blocks_and_long_lines_as_they_are() {
    let long = "word ".repeat(40) + "end";
    let text = to_string(&json!({"long": long, "on": ["no", "0600"], "script": "a\nb\n"}));
    let expected = format!("long: {long}\n\"on\":\n- \"no\"\n- \"0600\"\nscript: |\n  a\n  b\n");
    assert_eq!(text, Ok(expected));
}
