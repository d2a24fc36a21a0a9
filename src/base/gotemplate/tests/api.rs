//! What a caller sees besides the text: the dialects, sharing, positions and messages.

use serde_json::json;

use crate::base::gotemplate::Template;

#[test]
fn an_integer_is_an_int_when_plain_and_a_float_with_sprig() {
    let data = json!({"size": 1_000_000});
    assert_eq!(
        Template::plain("{{ .size }}")
            .unwrap()
            .render(&data)
            .unwrap(),
        "1000000"
    );
    assert_eq!(
        Template::sprig("{{ .size }}")
            .unwrap()
            .render(&data)
            .unwrap(),
        "1e+06"
    );
}

#[test]
fn threads_share_one_template() {
    let template = Template::plain("{{ .Address }}:{{ .Port }}").unwrap();
    std::thread::scope(|scope| {
        for port in 0..4 {
            let template = &template;
            scope.spawn(move || {
                let text = template
                    .render(&json!({"Address": "vip", "Port": port}))
                    .unwrap();
                assert_eq!(text, format!("vip:{port}"));
            });
        }
    });
}

#[test]
fn a_missing_key_is_located_in_characters_and_the_known_keys_are_listed() {
    let template = Template::plain("a\né: {{ .Adress }}").unwrap();
    let error = template
        .render(&json!({"Address": "vip", "Port": 1}))
        .unwrap_err();
    assert_eq!((error.line(), error.column()), (2, 7));
    assert_eq!(
        error.message(),
        "there is no key `Adress`; the keys here are `Address`, `Port`"
    );
}

#[test]
fn a_render_leaves_no_trace_in_the_next() {
    let template = Template::sprig("{{ .seen }}{{ $_ := set . `seen` true }}").unwrap();
    let data = json!({"seen": false});
    assert_eq!(template.render(&data).unwrap(), "false");
    assert_eq!(template.render(&data).unwrap(), "false");
}

#[test]
fn keys_and_values_come_in_the_order_of_the_keys() {
    let template = Template::sprig("{{ keys . }} {{ values . }}").unwrap();
    assert_eq!(
        template.render(&json!({"b": 1, "a": 2})).unwrap(),
        "[a b] [2 1]"
    );
}

#[test]
fn a_plain_template_says_that_it_lacks_sprig() {
    let error = Template::plain("{{ upper .a }}").unwrap_err();
    assert!(error.message().ends_with("none of sprig's"), "{error}");
}

#[test]
fn an_error_says_where_and_what_to_do() {
    let data = json!({"port": 6443, "proxy": null});
    for (source, column, advice) in [
        (
            "{{ toYaml . }}",
            4,
            "it is a Helm function, and fails in Cluster API too; use `toJson`",
        ),
        ("{{ uuidv4 }}", 4, "Cluster API leaves it out"),
        ("{{ .a | qoute }}", 9, "did you mean `quote`?"),
        ("{{ .my-key }}", 4, "read such a key with `index`"),
        ("a {{ if .a }}", 6, "this `if` has no `end`"),
        ("a {{ .a", 3, "no closing `}}`"),
        (r#"{{ regexMatch "\d" "" }}"#, 15, "double the backslash"),
        (
            "{{ if eq .port 6443 }}{{ end }}",
            7,
            "`eq`: cannot compare a float64 with an int; write",
        ),
        (
            "{{ until .port }}",
            10,
            "argument 1 must be an int (the function `int` makes one)",
        ),
        (
            "{{ .absent | upper }}",
            14,
            "`upper`: the piped value must be a string, found no value",
        ),
        ("{{ trunc 3 }}", 4, "`trunc`: takes 2 arguments, but got 1"),
        (
            "{{ .proxy.url }}",
            10,
            "cannot read the field `url` of null",
        ),
        ("{{ fail `set a region` }}", 4, "`fail`: set a region"),
    ] {
        let error = Template::sprig(source)
            .and_then(|parsed| parsed.render(&data))
            .unwrap_err();
        let text = error.to_string();
        assert!(
            text.starts_with(&format!("line 1, column {column}: ")),
            "{source}: {text}"
        );
        assert!(text.contains(advice), "{source}: {text}");
    }
}
