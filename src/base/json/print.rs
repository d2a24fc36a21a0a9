//! Prints a value with the same bytes as `serde_json`, but faster.
//!
//! Most of a patch is scripts, which `serde_json` escapes a byte at a time.

use serde_json::Value;

pub(crate) fn print(value: &Value, to: &mut Vec<u8>) {
    match value {
        Value::String(text) => print_text(text, to),
        Value::Array(items) => enclose(*b"[]", items, to, print),
        Value::Object(fields) => enclose(*b"{}", fields, to, |(key, field), to| {
            print_text(key, to);
            to.push(b':');
            print(field, to);
        }),
        scalar => to.extend_from_slice(scalar.to_string().as_bytes()),
    }
}

pub(crate) fn print_text(text: &str, to: &mut Vec<u8>) {
    json_escape_simd::escape_into(text, to);
}

fn enclose<T>(
    [open, close]: [u8; 2],
    members: impl IntoIterator<Item = T>,
    to: &mut Vec<u8>,
    print: impl Fn(T, &mut Vec<u8>),
) {
    to.push(open);
    for (index, member) in members.into_iter().enumerate() {
        if index > 0 {
            to.push(b',');
        }
        print(member, to);
    }
    to.push(close);
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn prints_what_serde_json_prints() {
        let mut rng = fastrand::Rng::with_seed(1);
        // Every length up to some vector registers, with an escape at any place or at none.
        for length in (0..200).cycle().take(4000) {
            let odds = rng.u8(1..);
            let text: String = std::iter::repeat_with(|| match rng.u8(..odds) {
                0 => rng.char('\0'..='\u{7f}'),
                1 => rng.char(..),
                _ => 'a',
            })
            .take(length)
            .collect();
            let value = json!({&text: [&text, {}, [], null, true, -1, rng.f64() * 1e20], "z": 0});
            let mut printed = b"before".to_vec();
            print(&value, &mut printed);
            assert_eq!(String::from_utf8(printed), Ok(format!("before{value}")));
        }
    }
}
