//! The type of an unquoted scalar, as `go.yaml.in/yaml/v2` decides it.

use serde_json::Value;

/// The value of the unquoted scalar `written`, unless it is a number that JSON cannot hold.
pub(super) fn resolve(written: &str) -> Option<Value> {
    Some(match written {
        "y" | "Y" | "yes" | "Yes" | "YES" | "true" | "True" | "TRUE" | "on" | "On" | "ON" => {
            true.into()
        }
        "n" | "N" | "no" | "No" | "NO" | "false" | "False" | "FALSE" | "off" | "Off" | "OFF" => {
            false.into()
        }
        "null" | "Null" | "NULL" => Value::Null,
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

/// A float as it is after a trip through Go's JSON, which writes `1e3` as the integer `1000`.
pub(super) fn number(float: f64) -> Value {
    let integer = float.to_string().parse::<i64>();
    integer.map_or_else(|_| float.into(), Value::from)
}

/// Gives each float in parsed JSON the same trip.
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

/// Whether the scalar at `offset` is the body of a `|-` or `>-` block, which is always a string.
pub(super) fn follows_block_header(text: &str, offset: usize) -> bool {
    let before = text.get(..offset).unwrap_or_default().trim_end_matches(' ');
    let Some(above) = before.strip_suffix('\n') else {
        return false;
    };
    let line = above.rsplit('\n').next().unwrap_or_default();
    if memchr::memchr2(b'|', b'>', line.as_bytes()).is_none() {
        return false;
    }
    let code = line
        .split_whitespace()
        .take_while(|word| !word.starts_with('#'));
    code.last().is_some_and(|word| {
        let options = word.strip_prefix(['|', '>']);
        options.is_some_and(|options| options.chars().all(|c| "+-123456789".contains(c)))
    })
}

fn unsigned(number: &str) -> &str {
    number.strip_prefix(['+', '-']).unwrap_or(number)
}

/// Go's `strconv.ParseInt` with base 0, for which a leading zero means octal.
fn integer(written: &str) -> Option<Value> {
    let magnitude = unsigned(written);
    let (radix, digits) = match magnitude.split_at_checked(2) {
        Some(("0x" | "0X", digits)) => (16, digits),
        Some(("0o" | "0O", digits)) => (8, digits),
        Some(("0b" | "0B", digits)) => (2, digits),
        _ if magnitude.starts_with('0') => (8, magnitude),
        _ => (10, magnitude),
    };
    if digits.starts_with('+') {
        return None;
    }
    let magnitude = u64::from_str_radix(digits, radix).ok()?;
    if written.starts_with('-') {
        0_i64.checked_sub_unsigned(magnitude).map(Value::from)
    } else {
        Some(magnitude.into())
    }
}

fn float(written: &str) -> Option<Value> {
    let float: f64 = written.parse().ok()?;
    float.is_finite().then(|| number(float))
}
