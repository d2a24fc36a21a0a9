//! Masks credentials in the values that are shown. Text that might be a credential is masked too.

use std::io::Read;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::Value;

use crate::base::finding::{FieldPath, Segment};
use crate::base::json::text;
use crate::engine::pins;
use crate::engine::template::verbatim;
use crate::input::files::{MASK, is_sensitive_key, mask_field};

/// A file is cut here after unpacking, so that a small gzip stream cannot fill the memory.
const MAX_UNPACKED: u64 = 1 << 20;

/// Returns `value`, a current or former value at `path` of `object`, with its credentials masked.
pub(crate) fn masked(object: &Value, path: &FieldPath, value: &Value) -> Value {
    let value = unmasked(object, path, value);
    mask(&value, &keys(object, path), is_secret(object, path))
}

/// Like [`masked`], but keeps the credentials. Use the result only for comparing.
pub(crate) fn unmasked(object: &Value, path: &FieldPath, value: &Value) -> Value {
    readable(value, encoding(object, path).as_deref())
}

/// The keys of `path`, each as its [`label`].
pub(super) fn keys(object: &Value, path: &FieldPath) -> Vec<String> {
    let (mut keys, mut holder) = (Vec::new(), object);
    for step in path.segments() {
        holder = match step {
            Segment::Key(key) => {
                keys.push(label(holder, key).to_owned());
                &holder[key]
            }
            Segment::Index(index) => &holder[index],
        };
    }
    keys
}

/// Returns a field's name. For the `value` of a variable or an argument, that is the sibling field
/// `name`.
fn label<'a>(holder: &'a Value, key: &'a str) -> &'a str {
    let name = holder["name"].as_str();
    name.filter(|_| key == "value").unwrap_or(key)
}

/// Whether all of the value at `path` is a credential.
pub(super) fn is_secret(object: &Value, path: &FieldPath) -> bool {
    let is_data =
        |step: &Segment| matches!(step, Segment::Key(k) if k == "data" || k == "stringData");
    if object["kind"] == "Secret" && path.segments().first().is_some_and(is_data) {
        return true;
    }
    // The items of a list are as secret as the list.
    let mut segments = path.segments();
    while let [list @ .., Segment::Index(_)] = segments {
        segments = list;
    }
    let [parent @ .., Segment::Key(key)] = segments else {
        return false;
    };
    let parent = FieldPath::from(parent);
    names_secret(parent.find(object).unwrap_or(&Value::Null), key)
}

/// How the value at `path` is encoded, if it is the content of a file.
pub(super) fn encoding(object: &Value, path: &FieldPath) -> Option<String> {
    let [file @ .., Segment::Key(key)] = path.segments() else {
        return None;
    };
    let file = FieldPath::from(file);
    let encoding = file.find(object)?["encoding"].as_str()?;
    (key == "content").then(|| encoding.to_owned())
}

/// `value` with the contents of files decoded, and a Cluster's commands as they were written.
pub(super) fn readable(value: &Value, encoding: Option<&str>) -> Value {
    match (value, encoding) {
        (Value::String(content), Some(encoding)) => decoded(content, encoding).into(),
        // Its quotes would hide a credential from the patterns.
        (Value::String(line), None) => {
            verbatim::code_in(line).map_or_else(|| value.clone(), Value::from)
        }
        (Value::Array(items), _) => items.iter().map(|item| readable(item, None)).collect(),
        (Value::Object(fields), _) => {
            let field = |(key, field): (&String, &Value)| {
                let encoding = value["encoding"].as_str().filter(|_| key == "content");
                (key.clone(), readable(field, encoding))
            };
            fields.iter().map(field).collect()
        }
        _ => value.clone(),
    }
}

/// Masks the credentials in `value`, whose path is `keys`.
pub(super) fn mask(value: &Value, keys: &[String], is_secret: bool) -> Value {
    match value {
        Value::String(text) => mask_field(keys, is_secret, text).into(),
        Value::Number(_) if is_secret => MASK.into(),
        Value::Array(items) => items
            .iter()
            .map(|item| mask(item, keys, is_secret))
            .collect(),
        Value::Object(fields) => {
            let field = |(key, field): (&String, &Value)| {
                let is_data = value["kind"] == "Secret" && key.to_lowercase().ends_with("data");
                // `secret: {name: …}` only refers to one.
                let is_named = !field.is_object() && names_secret(value, key);
                let hides = is_secret || is_named || (is_data && key != "metadata");
                let keys = [keys, &[label(value, key).to_owned()]].concat();
                (key.clone(), mask(field, &keys, hides))
            };
            fields.iter().map(field).collect()
        }
        _ => value.clone(),
    }
}

/// Whether the key suggests a credential, or the name of the argument or file in `holder` does.
fn names_secret(holder: &Value, key: &str) -> bool {
    let path = text(&holder["path"]);
    match key {
        "value" => is_sensitive_key(text(&holder["name"])),
        "content" => {
            let name = path.rsplit('/').next().unwrap_or_default();
            let (stem, extension) = name.rsplit_once('.').unwrap_or((name, ""));
            is_sensitive_key(name)
                || (is_sensitive_key(stem) && extension != "sh")
                || matches!(extension, "key" | "netrc" | "htpasswd")
        }
        _ => key == pins::ANNOTATION || is_sensitive_key(key),
    }
}

fn decoded(content: &str, encoding: &str) -> String {
    let unwrapped: String = content.split_ascii_whitespace().collect();
    let bytes = BASE64_STANDARD.decode(unwrapped).ok().and_then(|bytes| {
        if !encoding.contains("gz") {
            return Some(bytes);
        }
        let mut unpacked = Vec::new();
        let mut reader = flate2::read::MultiGzDecoder::new(&bytes[..]).take(MAX_UNPACKED);
        reader.read_to_end(&mut unpacked).ok().map(|_| unpacked)
    });
    let text = bytes.and_then(|bytes| String::from_utf8(bytes).ok());
    text.unwrap_or_else(|| format!("({} bytes of {encoding} that are not text)", content.len()))
}
