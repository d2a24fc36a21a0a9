//! What a caller sees besides the text: the dialects, sharing, positions and messages.

use serde_json::json;

use crate::gotemplate::Template;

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
