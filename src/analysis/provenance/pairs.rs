//! Which entry of a list became which, when others were inserted, removed or moved around it.

use serde_json::Value;

/// The keys by which Kubernetes' lists of objects tell their entries apart, the likeliest first.
pub(super) const IDENTITIES: [&str; 6] = ["name", "path", "key", "id", "uuid", "deviceName"];

/// For each of `new`, its position in `old`: that of an equal entry, or else of its namesake, or
/// else of the next one left for which `may_succeed` holds.
pub(super) fn pair(
    old: &[Value],
    new: &[Value],
    may_succeed: fn(&Value, &Value) -> bool,
) -> Vec<Option<usize>> {
    let is_namesake = |a: &Value, b: &Value| identity(a).is_some() && identity(a) == identity(b);
    let mut left: Vec<_> = old.iter().enumerate().collect();
    let mut pairs = vec![None; new.len()];
    let tests: [fn(&Value, &Value) -> bool; 3] = [Value::eq, is_namesake, may_succeed];
    for is_match in tests {
        for (entry, found) in new.iter().zip(&mut pairs) {
            if found.is_none()
                && let Some(at) = left.iter().position(|(_, old)| is_match(old, entry))
            {
                *found = Some(left.remove(at).0);
            }
        }
    }
    pairs
}

/// Whether two entries are objects that have no name to tell that they are different things.
pub(super) fn are_nameless(old: &Value, new: &Value) -> bool {
    [old, new]
        .into_iter()
        .all(|entry| entry.is_object() && identity(entry).is_none())
}

/// The key and the value that name a list's entry.
pub(super) fn identity(entry: &Value) -> Option<(&'static str, &str)> {
    IDENTITIES
        .into_iter()
        .find_map(|key| Some((key, entry.get(key)?.as_str()?)))
}
