//! A field's values as they may be shown.

use std::borrow::Cow;

use serde_json::{Value, json};

use crate::analysis::diff::{masked, unmasked};
use crate::analysis::provenance::{Blamed, Field};
use crate::base::finding::{FieldPath, Segment};
use crate::base::yaml;
use crate::input::report::plain;

/// Returns `value`, a current or former value of `field`, with its credentials masked.
pub(super) fn safe(blamed: &Blamed, field: &Field, value: &Value) -> Value {
    let (object, path) = surroundings(blamed, field);
    masked(&object, &path, value)
}

/// Like [`safe`], but keeps the credentials. Use the result only for comparing.
pub(super) fn bare(blamed: &Blamed, field: &Field, value: &Value) -> Value {
    let (object, path) = surroundings(blamed, field);
    unmasked(&object, &path, value)
}

/// An object that has `field`, and the path in it.
fn surroundings<'a>(blamed: &'a Blamed, field: &Field) -> (Cow<'a, Value>, FieldPath) {
    let is_there = field.history.last().is_some_and(|e| e.value.is_some());
    if is_there {
        return (Cow::Borrowed(&blamed.object), field.path.clone());
    }
    // What gives a credential away is often beside it, and went with it.
    let parent = |field: &Field| Some(field.path.segments().split_last()?.1.to_vec());
    let beside = blamed.fields.iter().filter_map(|other| {
        let is_beside = other.entries == field.entries && parent(other) == parent(field);
        let Segment::Key(key) = other.path.segments().last().filter(|_| is_beside)? else {
            return None;
        };
        let mut edits = other.history.iter().rev();
        Some((key, edits.find_map(|edit| edit.value.clone())?))
    });
    let keys = field.path.segments().iter().filter_map(|step| match step {
        Segment::Key(key) => Some(key),
        Segment::Index(_) => None,
    });
    let holders = keys.clone().rev().skip(1);
    let object = holders.fold(beside.collect::<Value>(), |inner, key| json!({key: inner}));
    (
        Cow::Owned(object),
        keys.fold(FieldPath::default(), FieldPath::key),
    )
}

/// Returns the value if it is a string of several lines.
pub(super) fn as_block(value: &Value) -> Option<&str> {
    value.as_str().filter(|text| text.trim_end().contains('\n'))
}

/// As YAML, on one line.
pub(super) fn in_line(value: &Value) -> String {
    if let Some(text) = as_block(value) {
        return format!("({} lines)", text.lines().count());
    }
    let yaml = yaml::to_string(value).ok();
    let yaml = yaml.filter(|yaml| yaml.lines().count() == 1);
    plain(yaml.unwrap_or_else(|| value.to_string()).trim_end())
}
