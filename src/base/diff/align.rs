//! Matches the items of an old list with those of a new one, across insertions, removals and moves.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

/// One item of either list, or of both.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Item<'a> {
    pub(crate) name: Option<&'a str>,
    /// The item's position in the old list and in the new list.
    pub(crate) positions: [Option<usize>; 2],
}

pub(crate) type Alignment<'a> = Vec<Item<'a>>;

impl Item<'_> {
    pub(crate) fn at(old: Option<usize>, new: Option<usize>) -> Self {
        Self {
            name: None,
            positions: [old, new],
        }
    }
}

/// Aligns the lists in one pass, without detecting moves. An item that appears later in the other
/// list is kept, and the items before it count as added or removed. If neither of two items appears
/// later, they count as one edited item.
pub(crate) fn in_order(old: &[Value], new: &[Value]) -> Alignment<'static> {
    let (mut aligned, mut from, mut to) = (Vec::new(), 0, 0);
    loop {
        let (takes_old, takes_new) = match (&old[from..], &new[to..]) {
            ([], []) => return aligned,
            ([before, rest @ ..], [after, later @ ..])
                if before == after || !(later.contains(before) || rest.contains(after)) =>
            {
                (true, true)
            }
            ([before, ..], wanted) if !wanted.contains(before) => (true, false),
            _ => (false, true),
        };
        aligned.push(Item::at(takes_old.then_some(from), takes_new.then_some(to)));
        from += usize::from(takes_old);
        to += usize::from(takes_new);
    }
}

/// Aligns by name if one key identifies every item, and otherwise by position if the lists have
/// equally many objects.
pub(crate) fn by_name<'a>(old: &'a [Value], new: &'a [Value]) -> Option<Alignment<'a>> {
    let named = |key| Some([positions(old, key)?, positions(new, key)?]);
    if let Some(named) = ["path", "name", "conditionType", "key", "type"]
        .into_iter()
        .find_map(named)
    {
        let all: BTreeSet<_> = named.iter().flat_map(BTreeMap::keys).copied().collect();
        let item = |name| Item {
            name: Some(name),
            positions: named.each_ref().map(|side| side.get(name).copied()),
        };
        return Some(all.into_iter().map(item).collect());
    }
    let are_parallel = old.len() == new.len() && old.iter().chain(new).all(Value::is_object);
    are_parallel.then(|| {
        (0..old.len())
            .map(|at| Item::at(Some(at), Some(at)))
            .collect()
    })
}

/// The position of each item by its `key`, if every item has a unique one.
fn positions<'a>(list: &'a [Value], key: &str) -> Option<BTreeMap<&'a str, usize>> {
    // Nutanix identifiers are `{type: name, name: …}`, where the name is the very thing that
    // changes.
    let name = |item: &'a Value| item[key].as_str().filter(|_| item["type"] != "name");
    let named = (list.iter().enumerate()).map(|(index, item)| Some((name(item)?, index)));
    let named: BTreeMap<_, _> = named.collect::<Option<_>>()?;
    (named.len() == list.len()).then_some(named)
}

/// The keys by which Kubernetes' lists of objects tell their entries apart, the likeliest first.
pub(crate) const IDENTITIES: [&str; 6] = ["name", "path", "key", "id", "uuid", "deviceName"];

/// Returns the position in `old` of each entry of `new`. It prefers an equal entry, then an entry
/// with the same name, and then the next unmatched entry for which `may_succeed` holds.
pub(crate) fn pair(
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

/// Whether two entries are objects without names, so that nothing shows them to be different
/// things.
pub(crate) fn are_nameless(old: &Value, new: &Value) -> bool {
    [old, new]
        .into_iter()
        .all(|entry| entry.is_object() && identity(entry).is_none())
}

/// The key and the value that name a list's entry.
pub(crate) fn identity(entry: &Value) -> Option<(&'static str, &str)> {
    IDENTITIES
        .into_iter()
        .find_map(|key| Some((key, entry.get(key)?.as_str()?)))
}
