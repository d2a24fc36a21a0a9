//! Trimming, testing, building, splitting and joining strings.

use std::collections::BTreeSet;

use crate::base::gotemplate::error::{Fault, Result};
use crate::base::gotemplate::functions::{Call, Function, fixed, variadic};
use crate::base::gotemplate::limits::Buffer;
use crate::base::gotemplate::value::{Element, Value};
use crate::base::gotemplate::{format, strconv};

pub const FUNCTIONS: &[Function] = &[
    fixed("hello", 0, |c| c.heap.string("Hello!")),
    fixed("trim", 1, |c| c.heap.string(c.str(0)?.trim())),
    fixed("trimAll", 2, trim_all),
    fixed("trimall", 2, trim_all),
    fixed("trimPrefix", 2, |c| {
        c.heap
            .string(c.str(1)?.strip_prefix(c.str(0)?).unwrap_or(c.str(1)?))
    }),
    fixed("trimSuffix", 2, |c| {
        c.heap
            .string(c.str(1)?.strip_suffix(c.str(0)?).unwrap_or(c.str(1)?))
    }),
    fixed("contains", 2, |c| Ok(c.str(1)?.contains(c.str(0)?).into())),
    fixed("hasPrefix", 2, |c| {
        Ok(c.str(1)?.starts_with(c.str(0)?).into())
    }),
    fixed("hasSuffix", 2, |c| {
        Ok(c.str(1)?.ends_with(c.str(0)?).into())
    }),
    fixed("replace", 3, |c| {
        let mut out = Buffer::default();
        replace(&mut out, c.str(2)?, c.str(0)?, c.str(1)?)?;
        c.heap.string(out)
    }),
    fixed("repeat", 2, |c| {
        c.heap.string(repeat(c.str(1)?, c.int(0)?)?)
    }),
    fixed("indent", 2, |c| indent(c, "")),
    fixed("nindent", 2, |c| indent(c, "\n")),
    fixed("plural", 3, |c| {
        c.heap
            .string([c.str(0)?, c.str(1)?][usize::from(c.int(2)? != 1)])
    }),
    variadic("quote", 0, |c| {
        quote(c, |text| {
            strconv::quote(text, '"', false).map(Buffer::into_string)
        })
    }),
    variadic("squote", 0, |c| quote(c, |text| Ok(format!("'{text}'")))),
    variadic("cat", 0, |c| join(c, c.values, " ")),
    fixed("join", 2, |c| match c.any(1) {
        Value::List(list) => join(c, &list.items(), c.str(0)?),
        _ => join(c, c.rest(1), c.str(0)?),
    }),
    fixed("splitList", 2, |c| {
        c.heap.strings(split(c.str(1)?, c.str(0)?, usize::MAX))
    }),
    fixed("split", 2, |c| {
        numbered(c, split(c.str(1)?, c.str(0)?, usize::MAX))
    }),
    fixed("splitn", 3, |c| {
        numbered(c, split(c.str(2)?, c.str(0)?, at_most(c.int(1)?)))
    }),
];

/// Reads a count of results, where a negative one means all.
pub fn at_most(count: i64) -> usize {
    count.try_into().unwrap_or(usize::MAX)
}

fn trim_all(call: &Call) -> Result<Value> {
    let mut unwanted = BTreeSet::new();
    unwanted.extend(call.str(0)?.chars());
    call.heap
        .string(call.str(1)?.trim_matches(|c| unwanted.contains(&c)))
}

fn replace(out: &mut Buffer, text: &str, old: &str, new: &str) -> Result<()> {
    for (index, part) in text.split(old).enumerate() {
        out.push(if index > 0 { new } else { "" })?;
        out.push(part)?;
    }
    Ok(())
}

fn repeat(text: &str, count: i64) -> Result<Buffer> {
    let count = count
        .try_into()
        .map_err(|_| Fault::invalid(format!("the count {count} is negative")))?;
    let mut out = Buffer::default();
    out.push_repeated(text, count)?;
    Ok(out)
}

fn indent(call: &Call, start: &str) -> Result<Value> {
    let margin = repeat(" ", call.int(0)?)?.into_string();
    let mut out = Buffer::default();
    out.push(start)?;
    out.push(&margin)?;
    replace(&mut out, call.str(1)?, "\n", &format!("\n{margin}"))?;
    call.heap.string(out)
}

fn quote(call: &Call, enclose: fn(&str) -> Result<String>) -> Result<Value> {
    let mut out = Buffer::default();
    for (index, value) in call
        .values
        .iter()
        .filter(|value| !value.is_nil())
        .enumerate()
    {
        out.push(if index > 0 { " " } else { "" })?;
        out.push(&enclose(&format::display(value, call.heap)?)?)?;
    }
    call.heap.string(out)
}

fn join(call: &Call, values: &[Value], separator: &str) -> Result<Value> {
    call.heap.budget.step(values.len())?;
    call.heap.string(format::join(
        values.iter().filter(|value| !value.is_nil()),
        separator,
        call.heap,
    )?)
}

/// Splits into at most `most` parts. An empty separator splits between characters.
fn split<'a>(
    text: &'a str,
    separator: &'a str,
    most: usize,
) -> Box<dyn Iterator<Item = &'a str> + 'a> {
    if !separator.is_empty() {
        return Box::new(text.splitn(most, separator));
    }
    Box::new(
        text.char_indices()
            .take(most)
            .enumerate()
            .map(move |(index, (start, c))| {
                if index + 1 == most {
                    &text[start..]
                } else {
                    &text[start..start + c.len_utf8()]
                }
            }),
    )
}

fn numbered<'a>(call: &Call, parts: impl Iterator<Item = &'a str>) -> Result<Value> {
    let map = call.heap.map(Element::String)?;
    for (index, part) in parts.enumerate() {
        map.insert(
            call.heap.text(&format!("_{index}"))?,
            &call.heap.string(part)?,
            call.heap,
        )?;
    }
    Ok(Value::Map(map))
}
