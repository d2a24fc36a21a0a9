//! Each small language that topopatch reads itself.

use serde_json::json;

use super::{damage, fuzz};
use crate::base::gotemplate::{self, Template};
use crate::base::openapi::{Rules, Schema};
use crate::base::scalars::{self, Duration, Host, PastedText, Quantity, RegistryUrl, Version};
use crate::input::files::{File, Variables, mask_field, mask_urls};

#[track_caller]
pub(super) fn fuzz_text(
    cases: u64,
    sound: &[&str],
    target: impl Fn(&str) -> bool + Send + 'static,
) {
    let make = |rng: &mut fastrand::Rng| damage::text(rng.choice(sound).unwrap(), rng).into_bytes();
    fuzz(cases, make, move |bytes| {
        target(str::from_utf8(bytes).unwrap())
    });
}

#[test]
fn quantities_and_durations() {
    fuzz_text(3000, &["4Gi", "1.5e3", "-100m", "+0.001Ei"], |text| {
        let Ok(quantity) = text.parse::<Quantity>() else {
            return false;
        };
        let printed = quantity.to_string();
        assert_eq!(printed.parse::<Quantity>().unwrap().to_string(), printed);
        true
    });
    let durations = ["1h30m", "-1.5s", "2562047h47m16.854775807s", "100µs"];
    fuzz_text(3000, &durations, |text| text.parse::<Duration>().is_ok());
}

#[test]
fn names_and_addresses() {
    fuzz_text(2000, &["v1.34.1", "1.2.3-rc.1+b"], |text| {
        text.parse::<Version>().is_ok()
    });
    fuzz_text(2000, &["a.example.com", "10.0.0.1", "fd00::1"], |text| {
        text.parse::<Host>().is_ok()
    });
    let urls = ["https://a.example.com:5000/v2/b", "http://[fd00::1]/"];
    fuzz_text(2000, &urls, |text| text.parse::<RegistryUrl>().is_ok());
    fuzz_text(2000, &["example.com/a-b", "a"], scalars::is_qualified_name);
    fuzz_text(2000, &["ssh-ed25519 AAAA a@b"], |text| {
        text.parse::<PastedText>().is_ok()
    });
}

#[test]
fn string_formats() {
    let samples = [
        ("byte", "YWJj"),
        ("cidr", "10.0.0.0/8"),
        ("creditcard", "4111 1111 1111 1111"),
        ("date", "2024-02-29"),
        ("date-time", "2024-02-29T12:00:00.5+01:00"),
        ("duration", "3 days 4h"),
        ("email", "A B <a@example.com>"),
        ("hostname", "a.example.com"),
        ("ipv4", "10.0.0.1"),
        ("ipv6", "::ffff:10.0.0.1"),
        ("isbn", "978-0-306-40615-7"),
        ("mac", "00:00:5e:00:53:01"),
        ("rgbcolor", "rgb(1, 2, 3)"),
        ("uri", "https://a:b@example.com:1/%41?b#c"),
    ];
    for (format, sample) in samples {
        let schema = Schema::new(json!({"type": "string", "format": format})).unwrap();
        fuzz_text(1000, &[sample], move |text| {
            schema.check(&json!(text)).is_empty()
        });
    }
}

#[test]
fn go_regular_expressions() {
    let sound = [
        r"^(?P<a>[[:alpha:]\d-]{1,3}|\pL+?)\b$",
        r"(?i)\Qa.b\E[^\x{41}]\z",
    ];
    fuzz_text(2000, &sound, |text| gotemplate::regex_syntax(text).is_ok());
}

#[test]
fn go_templates() {
    let sound = [
        r#"{{- range $i, $v := .list }}{{ if gt $v 1.5 }}{{ printf "%5.2f %q" $v $i }}{{ end }}{{ end -}}"#,
        r#"{{ define "t" }}{{ . | toJson }}{{ end }}{{ template "t" .map }}{{/* a */}}{{ 'a' }}"#,
        r#"{{ semverCompare ">=1.2, <2 || ~3.1" .version }} {{ regexReplaceAll "(a)+" "baa" "${1}" }}"#,
        r#"{{ repeat 3 "ab" | indent 2 | trunc 5 }} {{ until 4 | join "," }} {{ slice .list 0 1 }}"#,
    ];
    let data = json!({"list": [1, 2], "map": {"a": null}, "version": "v1.34.1"});
    fuzz_text(2000, &sound, move |text| {
        Template::sprig(text).is_ok_and(|template| template.render(&data).is_ok())
    });
}

#[test]
fn cel_rules() {
    let sound = [
        "self.list.all(x, x > 0) && has(self.name)",
        "quantity('1Gi').isLessThan(quantity(self.name)) || size(self.name) == 3",
        "cidr('10.0.0.0/8').containsIP('10.1.2.3') && self.name.matches('^[0-9]')",
        "self.?name.orValue('').substring(1, 2) != '' ? duration('1h') > duration('1s') : false",
    ];
    fuzz_text(80, &sound, |rule| {
        let rules = Rules::new(&json!({
            "type": "object",
            "properties": {
                "name": {"type": "string"},
                "list": {"type": "array", "items": {"type": "integer"}},
            },
            "x-kubernetes-validations": [{"rule": rule}],
        }));
        let verdict = rules.check(&json!({"name": "2Gi", "list": [1, 2]}));
        verdict.violations.is_empty() && verdict.skipped.is_empty()
    });
}

#[test]
fn deep_and_long_cel_rules_are_evaluated_or_skipped() {
    let nested = |n| format!("{}1{} != []", "[".repeat(n), "]".repeat(n));
    let chained = |n| format!("1{} > 0", "+1".repeat(n));
    let cases = [
        (nested(28), false),
        (nested(300), true),
        (chained(95), false),
        (chained(4000), true),
        (chained(99_000), true),
    ];
    for (rule, is_skipped) in cases {
        let rules =
            Rules::new(&json!({"type": "object", "x-kubernetes-validations": [{"rule": rule}]}));
        let verdict = rules.check(&json!({}));
        assert_eq!(
            (verdict.violations.len(), verdict.skipped.len()),
            (0, usize::from(is_skipped)),
            "{rule:.40}"
        );
    }
}

#[test]
fn env_files_and_masks() {
    fuzz_text(
        2000,
        &["# a\nexport A=\"b\\n\" # c\nB='d\ne'\nC=f"],
        |text| {
            let file = File::from_reader("values.env", text.as_bytes());
            file.is_ok_and(|file| Variables::default().add_file(file).is_ok())
        },
    );
    let sound = ["password: |\n  a\nurl: https://b:c@example.com\n--token=d $6$e$f"];
    for keys in [Vec::new(), vec!["proxy".to_owned(), "http".to_owned()]] {
        fuzz_text(2000, &sound, move |text| {
            mask_urls(&mask_field(&keys, false, text)) == text
        });
    }
}
