//! Go's built-in escaping functions.

use super::{Call, Function, variadic};
use crate::base::gotemplate::error::Result;
use crate::base::gotemplate::limits::Buffer;
use crate::base::gotemplate::value::Value;
use crate::base::gotemplate::{format, unicode};

pub const FUNCTIONS: &[Function] = &[
    variadic("html", 0, |c| escape(c, html)),
    variadic("js", 0, |c| escape(c, js)),
    variadic("urlquery", 0, |c| escape(c, query)),
];

fn escape(call: &Call, write: fn(&mut Buffer, char) -> Result<()>) -> Result<Value> {
    let printable = |value: &Value| {
        if value.is_nil() {
            Value::String("<no value>".into())
        } else {
            value.clone()
        }
    };
    let values: Vec<_> = call.values.iter().map(printable).collect();
    let mut out = Buffer::default();
    for c in format::sprint(&values, call.heap)?.as_ref().chars() {
        write(&mut out, c)?;
    }
    call.heap.string(out)
}

fn html(out: &mut Buffer, c: char) -> Result<()> {
    match c {
        '\0' => out.push_char(char::REPLACEMENT_CHARACTER),
        '"' => out.push("&#34;"),
        '\'' => out.push("&#39;"),
        '&' => out.push("&amp;"),
        '<' => out.push("&lt;"),
        '>' => out.push("&gt;"),
        _ => out.push_char(c),
    }
}

fn js(out: &mut Buffer, c: char) -> Result<()> {
    if matches!(c, '\\' | '\'' | '"') {
        out.push("\\")?;
    }
    if matches!(c, '<' | '>' | '&' | '=') || c != '\x7f' && !unicode::is_printable(c) {
        out.push(&format!("\\u{:04X}", u32::from(c)))
    } else {
        out.push_char(c)
    }
}

fn query(out: &mut Buffer, c: char) -> Result<()> {
    if c == ' ' {
        out.push("+")
    } else {
        percent_encode(out, c, "")
    }
}

/// Writes `c` for a URL. Letters, digits, `-_.~` and the characters of `kept` stay as they are.
pub fn percent_encode(out: &mut Buffer, c: char, kept: &str) -> Result<()> {
    if c.is_ascii_alphanumeric() || "-_.~".contains(c) || kept.contains(c) {
        return out.push_char(c);
    }
    c.encode_utf8(&mut [0; 4])
        .bytes()
        .try_for_each(|byte| out.push(&format!("%{byte:02X}")))
}
