//! Gives a patch its template as the API server returns it, which webhooks may have changed.

use serde_json::{Map, Value};

use super::go_patch;
use crate::base::json::unescape;
use crate::simulator::desired::{Part, Write};
use crate::simulator::webhooks;

/// Whether the fields that an operation needs exist in the stored template.
pub enum Found<'p> {
    /// The fields are as written. If they are missing, the operation fails by itself.
    AsWritten,
    /// This field is in the template's file, but is dropped when the template is stored.
    Dropped(&'p str),
    /// This field is assumed to exist, because the provider's webhook may add it.
    Assumed(&'p str),
}

/// Gives the template the fields on the way to `path` that it gains when it is stored.
pub fn prepare<'p>(part: &mut Part, op: &str, path: &'p str) -> Found<'p> {
    let source = part.source;
    if op != "add"
        && go_patch::find(&source.written, path).is_ok_and(Value::is_null)
        && go_patch::find(&part.template, path).is_err()
        && insert(&mut part.template, path, Value::Null)
    {
        return Found::Dropped(path);
    }
    let may_be_filled = webhooks::fills_templates(&source.reference.kind);
    if source.stored.is_none() && !may_be_filled {
        return Found::AsWritten;
    }
    let parents = path.match_indices('/').skip(1).map(|(end, _)| &path[..end]);
    let mut found = Found::AsWritten;
    for needed in parents.chain((op != "add").then_some(path)) {
        let is_below = |outer: &str, inner: &str| {
            inner
                .strip_prefix(outer)
                .is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
        };
        // From there on, the template is as a patch left it.
        let is_rewritten = |write: &Write| !write.is_inline && is_below(needed, &write.path);
        if part
            .writes
            .iter()
            .any(|write| is_below(&write.path, needed))
        {
            break;
        }
        let stored = source
            .stored
            .as_ref()
            .map(|stored| go_patch::find(stored, needed).ok());
        let value = match (go_patch::find(&part.template, needed).is_ok(), stored) {
            (true, Some(None)) if !part.writes.iter().any(is_rewritten) => {
                return Found::Dropped(needed);
            }
            (true, _) => continue,
            (false, Some(Some(value))) => value.clone(),
            (false, Some(None)) => break,
            (false, None) => {
                if matches!(found, Found::AsWritten) {
                    found = Found::Assumed(needed);
                }
                let is_list = matches!(&path[needed.len()..], "/-" | "/0");
                if is_list {
                    Value::Array(Vec::new())
                } else {
                    Map::new().into()
                }
            }
        };
        insert(&mut part.template, needed, value);
    }
    found
}

/// Sets the field at a JSON Pointer, and says whether its parent is there to hold it.
fn insert(template: &mut Value, path: &str, value: Value) -> bool {
    let (parent, key) = path.rsplit_once('/').unwrap_or_default();
    let Some(Value::Object(fields)) = template.pointer_mut(parent) else {
        return false;
    };
    fields.insert(unescape(key).into_owned(), value);
    true
}
