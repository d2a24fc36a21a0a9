//! Finds the lists that a patch overwrites.

use serde_json::Value;

use super::go_patch;
use crate::base::finding::Finding;
use crate::simulator::codes::LIST_OVERWRITTEN;
use crate::simulator::desired::Part;

/// The pointer of a list at or below `path` that loses entries when `new` is written there.
pub fn overwritten(template: &Value, op: &str, path: &str, new: &Value) -> Option<String> {
    // An `add` at a position inserts.
    if op == "add" && path.ends_with("/0") {
        return None;
    }
    let old = go_patch::find(template, path).ok()?;
    loses(old, new).map(|below| format!("{path}{below}"))
}

/// Returns what the inline patches have written so far: each write's index, the pointer of the list
/// or object that it wrote to, and the content there.
pub fn written_inline(part: &Part) -> Vec<(usize, String, Value)> {
    let inline = part
        .writes
        .iter()
        .enumerate()
        .filter(|(_, write)| write.is_inline);
    let written = inline.filter_map(|(position, write)| {
        let list = write
            .path
            .strip_suffix("/-")
            .or(write.path.strip_suffix("/0"));
        let path = list.unwrap_or(&write.path);
        let value = go_patch::find(&part.template, path).ok()?;
        (value.is_array() || value.is_object()).then(|| (position, path.to_owned(), value.clone()))
    });
    written.collect()
}

/// A warning for each list among `written` from which the external patch `name` took entries.
pub fn replaced(written: Vec<(usize, String, Value)>, part: &Part, name: &str) -> Vec<Finding> {
    let lost = written.into_iter().filter_map(|(position, path, old)| {
        let below = loses(&old, go_patch::find(&part.template, &path).unwrap_or(&Value::Null))?;
        let write = part.writes.get(position)?;
        let message = format!(
            "the external patch {name:?} replaces {path}{below} in {}, and drops what patch {:?} put there",
            part.source.id, write.patch
        );
        let help = format!("set the entries through the variables of {name:?}, or move this patch after it");
        Some(LIST_OVERWRITTEN.at(write.place.clone(), message).help(help))
    });
    lost.collect()
}

fn loses(old: &Value, new: &Value) -> Option<String> {
    match old {
        Value::Array(entries) => {
            let kept = new.as_array().map_or(&[][..], Vec::as_slice);
            let is_lost = |entry: &Value| {
                !is_placeholder(entry) && !kept.iter().any(|other| succeeds(other, entry))
            };
            entries.iter().any(is_lost).then(String::new)
        }
        Value::Object(fields) => fields.iter().find_map(|(key, field)| {
            let below = loses(field, &new[key])?;
            Some(format!(
                "/{}{below}",
                jsonptr::Token::new(key.as_str()).encoded()
            ))
        }),
        _ => None,
    }
}

/// Whether `new` is `old`, or a new version of it: an entry of the same name or path.
fn succeeds(new: &Value, old: &Value) -> bool {
    new == old
        || ["name", "path"]
            .iter()
            .any(|key| old[key].is_string() && old[key] == new[key])
}

/// Whether an entry is only there to satisfy the template's CRD until a patch replaces it.
fn is_placeholder(entry: &Value) -> bool {
    match entry {
        Value::String(text) => text.is_empty() || text.to_lowercase().contains("placeholder"),
        Value::Object(fields) => {
            // A taint or an argument may well have no value.
            let mut others = fields
                .iter()
                .filter(|(key, field)| *key != "value" || *field != "");
            fields.is_empty() || others.any(|(_, field)| is_placeholder(field))
        }
        Value::Array(entries) => entries.iter().any(is_placeholder),
        _ => entry.is_null(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_entry_with_an_empty_value_is_a_loss_and_one_with_no_name_is_not() {
        let is_lost = |entry| loses(&json!([entry]), &json!([])).is_some();
        assert!(is_lost(json!({"key": "dedicated", "value": ""})));
        assert!(!is_lost(json!({"type": "name", "name": ""})));
    }
}
