//! Dicts. `set`, `unset` and the merges change their first argument.

use crate::base::gotemplate::error::{Fault, Result};
use crate::base::gotemplate::format;
use crate::base::gotemplate::functions::{Call, Function, fixed, variadic};
use crate::base::gotemplate::limits::Limit;
use crate::base::gotemplate::value::{Element, Heap, Map, Value};

pub const FUNCTIONS: &[Function] = &[
    variadic("dict", 0, dict),
    fixed("get", 2, |c| {
        c.dict(0)?
            .get(c.str(1)?)
            .map_or_else(|| c.heap.string(""), Ok)
    }),
    fixed("hasKey", 2, |c| {
        Ok(c.dict(0)?.get(c.str(1)?).is_some().into())
    }),
    fixed("set", 3, |c| {
        c.dict(0)?.insert(c.text(1)?.clone(), c.any(2), c.heap)?;
        c.dict(0).map(Value::Map)
    }),
    fixed("unset", 2, |c| {
        c.dict(0)?.remove(c.str(1)?);
        c.dict(0).map(Value::Map)
    }),
    variadic("pluck", 1, pluck),
    variadic("pick", 1, pick),
    variadic("omit", 1, omit),
    variadic("dig", 3, dig),
    // Go returns keys and values in a random order. We sort by key, which is one of the possible
    // orders.
    variadic("keys", 0, |c| {
        let dicts = c.each(0, Call::dict)?;
        let entries: Vec<_> = dicts.iter().map(Map::entries).collect();
        c.heap
            .strings(entries.iter().flat_map(|entries| entries.keys()))
    }),
    fixed("values", 1, |c| c.heap.list(c.dict(0)?.entries().values())),
    variadic("merge", 1, |c| merge_all(c, false)),
    variadic("mustMerge", 1, |c| merge_all(c, false)),
    variadic("mergeOverwrite", 1, |c| merge_all(c, true)),
    variadic("mustMergeOverwrite", 1, |c| merge_all(c, true)),
    fixed("deepCopy", 1, deep_copy),
    fixed("mustDeepCopy", 1, deep_copy),
];

fn dict(call: &Call) -> Result<Value> {
    let map = call.heap.map(Element::Any)?;
    let empty = call.heap.string("")?;
    for pair in call.values.chunks(2) {
        let key = call.heap.text(&format::display(&pair[0], call.heap)?)?;
        map.insert(key, pair.get(1).unwrap_or(&empty), call.heap)?;
    }
    Ok(Value::Map(map))
}

fn pluck(call: &Call) -> Result<Value> {
    let (key, dicts) = (call.str(0)?, call.each(1, Call::dict)?);
    call.heap
        .budget
        .scan(key.len().saturating_mul(dicts.len()))?;
    call.heap.try_list(
        Element::Any,
        dicts.iter().filter_map(|dict| dict.get(key)).map(Ok),
    )
}

fn pick(call: &Call) -> Result<Value> {
    let (source, picked) = (call.dict(0)?, call.heap.map(Element::Any)?);
    for key in call.each(1, Call::text)? {
        if let Some(value) = source.get(key) {
            picked.insert(key.clone(), &value, call.heap)?;
        }
    }
    Ok(Value::Map(picked))
}

fn omit(call: &Call) -> Result<Value> {
    let kept = call.heap.map(Element::Any)?;
    for (key, value) in call.dict(0)?.entries().iter() {
        kept.insert(key.clone(), value, call.heap)?;
    }
    for key in call.each(1, Call::str)? {
        kept.remove(key);
    }
    Ok(Value::Map(kept))
}

/// The arguments are the keys, a default and the dict.
fn dig(call: &Call) -> Result<Value> {
    let default = call.values.len() - 2;
    let keys = (0..default)
        .map(|index| call.str(index))
        .collect::<Result<Vec<_>>>()?;
    let mut value = call.any(default + 1).clone();
    for key in keys {
        let found = match &value {
            Value::Map(map) if map.element() == Element::Any => map.get(key),
            _ => {
                return Err(Fault::invalid(format!(
                    "cannot look for a key in {}",
                    value.describe()
                )));
            }
        };
        let Some(found) = found else {
            return Ok(call.any(default).stored());
        };
        value = found;
    }
    Ok(value)
}

fn merge_all(call: &Call, overwrite: bool) -> Result<Value> {
    let mut target = call.dict(0)?;
    for source in call.each(1, Call::dict)? {
        if target.is_nil() && !source.is_nil() {
            target = call.heap.map(Element::Any)?;
        }
        merge(&target, &source, overwrite, call.heap, 0)?;
    }
    Ok(Value::Map(target))
}

/// A null in the source counts only when overwriting, and an empty value in the target never does.
fn merge(target: &Map, source: &Map, overwrite: bool, heap: &Heap, depth: usize) -> Result<()> {
    Limit::ValueDepth.check(depth)?;
    for (key, new) in source.snapshot(heap)? {
        heap.budget.scan(key.len())?;
        let old = target.get(&key).unwrap_or(Value::Missing);
        let wins = match (&old, &new) {
            (_, Value::Nil) => overwrite,
            (Value::Map(old), Value::Map(new))
                if old.element() == Element::Any && new.element() == Element::Any =>
            {
                if !old.is_nil() {
                    merge(old, new, overwrite, heap, depth + 1)?;
                }
                old.entries().is_empty()
            }
            (Value::Map(_), Value::Map(_)) | (Value::Version(_), _) | (_, Value::Version(_)) => {
                return Err(Fault::unsupported(
                    "merging versions, or merging into or from a result of `split`",
                ));
            }
            _ => overwrite || !old.is_true(),
        };
        if wins {
            target.insert(key, &new, heap)?;
        }
    }
    Ok(())
}

fn deep_copy(call: &Call) -> Result<Value> {
    if call.any(0).is_nil() {
        return Err(call.mismatch(0, "a value"));
    }
    copy(call.any(0), call.heap, 0)
}

fn copy(value: &Value, heap: &Heap, depth: usize) -> Result<Value> {
    Limit::ValueDepth.check(depth)?;
    heap.budget.step(1)?;
    match value {
        Value::List(list) if !list.is_nil() => heap.try_list(
            list.element(),
            list.items().iter().map(|item| copy(item, heap, depth + 1)),
        ),
        Value::Map(map) if !map.is_nil() => {
            let copied = heap.map(map.element())?;
            for (key, item) in map.entries().iter() {
                copied.insert(key.clone(), &copy(item, heap, depth + 1)?, heap)?;
            }
            Ok(Value::Map(copied))
        }
        Value::Version(_) => Err(Fault::unsupported("copying a version")),
        _ => Ok(value.clone()),
    }
}
