//! Lists.

use super::convert::{to_int, to_strings};
use crate::base::gotemplate::error::{Fault, Result};
use crate::base::gotemplate::format;
use crate::base::gotemplate::functions::{Call, Function, fixed, variadic};
use crate::base::gotemplate::value::{Element, List, Value};

pub const FUNCTIONS: &[Function] = &[
    variadic("list", 0, |c| c.heap.list(c.values)),
    variadic("tuple", 0, |c| c.heap.list(c.values)),
    variadic("concat", 0, concat),
    fixed("sortAlpha", 1, sort_alpha),
    fixed("append", 2, append),
    fixed("mustAppend", 2, append),
    fixed("push", 2, append),
    fixed("mustPush", 2, append),
    fixed("prepend", 2, prepend),
    fixed("mustPrepend", 2, prepend),
    fixed("first", 1, first),
    fixed("mustFirst", 1, first),
    fixed("last", 1, last),
    fixed("mustLast", 1, last),
    fixed("rest", 1, rest),
    fixed("mustRest", 1, rest),
    fixed("initial", 1, initial),
    fixed("mustInitial", 1, initial),
    fixed("reverse", 1, reverse),
    fixed("mustReverse", 1, reverse),
    fixed("compact", 1, compact),
    fixed("mustCompact", 1, compact),
    fixed("uniq", 1, uniq),
    fixed("mustUniq", 1, uniq),
    variadic("without", 1, without),
    variadic("mustWithout", 1, without),
    fixed("has", 2, has),
    fixed("mustHas", 2, has),
    variadic("slice", 1, slice),
    variadic("mustSlice", 1, slice),
    fixed("chunk", 2, chunk),
    fixed("mustChunk", 2, chunk),
];

fn nil() -> Value {
    Value::List(List::nil(Element::Any))
}

fn append(call: &Call) -> Result<Value> {
    call.heap
        .list(call.list(0)?.items().iter().chain(call.rest(1)))
}

fn prepend(call: &Call) -> Result<Value> {
    call.heap
        .list(call.rest(1).iter().chain(call.list(0)?.items().iter()))
}

fn first(call: &Call) -> Result<Value> {
    Ok(call.list(0)?.items().first().cloned().unwrap_or(Value::Nil))
}

fn last(call: &Call) -> Result<Value> {
    Ok(call.list(0)?.items().last().cloned().unwrap_or(Value::Nil))
}

fn rest(call: &Call) -> Result<Value> {
    call.list(0)?
        .items()
        .split_first()
        .map_or_else(|| Ok(nil()), |(_, rest)| call.heap.list(rest))
}

fn initial(call: &Call) -> Result<Value> {
    call.list(0)?
        .items()
        .split_last()
        .map_or_else(|| Ok(nil()), |(_, rest)| call.heap.list(rest))
}

fn reverse(call: &Call) -> Result<Value> {
    call.heap.list(call.list(0)?.items().iter().rev())
}

fn concat(call: &Call) -> Result<Value> {
    let lists: Vec<_> = call
        .each(0, Call::list)?
        .into_iter()
        .map(List::items)
        .collect();
    if lists.iter().all(|items| items.is_empty()) {
        return Ok(nil());
    }
    call.heap.list(lists.iter().flat_map(|items| items.iter()))
}

/// Keeps the items that pass `test`, which also sees those kept so far.
fn filter(call: &Call, test: impl Fn(&Value, &[Value]) -> Result<bool>) -> Result<Value> {
    let mut kept = Vec::new();
    for item in call.list(0)?.items().iter() {
        call.heap.budget.step(1)?;
        if test(item, &kept)? {
            kept.push(item.clone());
        }
    }
    call.heap.list(&kept)
}

fn compact(call: &Call) -> Result<Value> {
    filter(call, |item, _| Ok(item.is_true()))
}

fn uniq(call: &Call) -> Result<Value> {
    filter(call, |item, kept| Ok(!contains(call, kept, item)?))
}

fn without(call: &Call) -> Result<Value> {
    filter(call, |item, _| Ok(!contains(call, call.rest(1), item)?))
}

fn has(call: &Call) -> Result<Value> {
    Ok((!call.any(1).is_nil() && contains(call, &call.list(1)?.items(), call.any(0))?).into())
}

fn contains(call: &Call, items: &[Value], wanted: &Value) -> Result<bool> {
    for item in items {
        if wanted.deep_equal(item, call.heap)? {
            return Ok(true);
        }
    }
    Ok(false)
}

fn slice(call: &Call) -> Result<Value> {
    let list = call.list(0)?;
    if list.items().is_empty() {
        return Ok(Value::Nil);
    }
    let bound = |index, default| match call.values.get(index) {
        Some(value) => to_int(value)?
            .try_into()
            .map_err(|_| Fault::invalid("an index is negative")),
        None => Ok(default),
    };
    list.slice(bound(1, 0)?, bound(2, list.items().len())?)
        .map(Value::List)
}

fn chunk(call: &Call) -> Result<Value> {
    let Ok(size @ 1..) = usize::try_from(call.int(0)?) else {
        return Err(Fault::unsupported("chunks of fewer than one item"));
    };
    call.heap.try_list(
        Element::List,
        call.list(1)?
            .items()
            .chunks(size)
            .map(|items| call.heap.list(items)),
    )
}

fn sort_alpha(call: &Call) -> Result<Value> {
    if !matches!(call.any(0), Value::List(_)) {
        return call
            .heap
            .strings([format::display(call.any(0), call.heap)?]);
    }
    let strings = to_strings(call.any(0), call.heap)?;
    if let Value::List(list) = &strings {
        list.items()
            .iter()
            .try_for_each(|item| call.heap.budget.scan(item.text_len()))?;
        list.sort_strings();
    }
    Ok(strings)
}
