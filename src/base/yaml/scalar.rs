//! The type of a scalar, as `go.yaml.in/yaml/v2` decides it.

use base64::prelude::{BASE64_STANDARD, Engine};
use granit_parser::{ScalarStyle, Tag};
use serde_json::{Number, Value};

use super::node::Content;
use crate::base::gotemplate::parse_int;

const MISTYPED: &str = "the value is not of the type that its tag names";

/// What a scalar means, or why it cannot be JSON.
pub(super) fn read(
    text: &str,
    style: ScalarStyle,
    tag: Option<&Tag>,
) -> Result<Content, &'static str> {
    let resolved = || resolve(text).ok_or("JSON has no infinity or NaN; quote it");
    let typed = |fits: fn(&Value) -> bool| (resolved().ok().filter(fits)).ok_or(MISTYPED);
    let standard = tag.map(|tag| {
        tag.suffix_in_namespace("tag:yaml.org,2002:")
            .unwrap_or_default()
    });
    let value = match standard.as_deref() {
        None if style.is_plain() && text == "<<" => return Ok(Content::Merge),
        None if style.is_plain() => resolved()?,
        Some("merge") if text == "<<" => return Ok(Content::Merge),
        Some("null") => typed(Value::is_null)?,
        Some("bool") => typed(Value::is_boolean)?,
        Some("int") => integer(&text.replace('_', "")).ok_or(MISTYPED)?,
        Some("float") => typed(Value::is_number)?,
        Some("binary") => {
            let bytes = BASE64_STANDARD.decode(text.replace(['\r', '\n'], ""));
            String::from_utf8_lossy(&bytes.or(Err("the value of !!binary is not base64"))?).into()
        }
        // With any other tag, such as `!Ref`, it is a string.
        _ => text.into(),
    };
    Ok(Content::Scalar(value))
}

/// The value of the unquoted scalar `written`, unless it is a number that JSON cannot hold.
fn resolve(written: &str) -> Option<Value> {
    Some(match written {
        "y" | "Y" | "yes" | "Yes" | "YES" | "true" | "True" | "TRUE" | "on" | "On" | "ON" => {
            true.into()
        }
        "n" | "N" | "no" | "No" | "NO" | "false" | "False" | "FALSE" | "off" | "Off" | "OFF" => {
            false.into()
        }
        "" | "~" | "null" | "Null" | "NULL" => Value::Null,
        ".nan" | ".NaN" | ".NAN" => return None,
        _ if matches!(unsigned(written), ".inf" | ".Inf" | ".INF") => return None,
        _ if written.starts_with(|c: char| c.is_ascii_digit() || "+-.".contains(c)) => {
            let digits = written.replace('_', "");
            let number = integer(&digits).or_else(|| float(&digits));
            number.unwrap_or_else(|| written.into())
        }
        _ => written.into(),
    })
}

/// A float after a round trip through Go's JSON, which writes `1e3` as the integer `1000`.
fn number(float: f64) -> Value {
    let integer = float.to_string().parse::<i64>();
    integer.map_or_else(|_| float.into(), Value::from)
}

/// Applies [`number`] to each float in parsed JSON.
pub(crate) fn normalise_numbers(value: &mut Value) {
    match value {
        Value::Number(parsed) if parsed.is_f64() => {
            *value = parsed.as_f64().map_or(Value::Null, number);
        }
        Value::Array(items) => items.iter_mut().for_each(normalise_numbers),
        Value::Object(fields) => fields.values_mut().for_each(normalise_numbers),
        _ => {}
    }
}

fn unsigned(number: &str) -> &str {
    number.strip_prefix(['+', '-']).unwrap_or(number)
}

fn integer(written: &str) -> Option<Value> {
    Number::from_i128(parse_int(written)?).map(Value::Number)
}

fn float(written: &str) -> Option<Value> {
    let float: f64 = written.parse().ok()?;
    float.is_finite().then(|| number(float))
}
