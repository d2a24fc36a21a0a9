//! JSON as Go's `encoding/json` writes and reads it.

use serde::de::IgnoredAny;

use super::forgive;
use crate::base::gotemplate::error::{Fault, Result};
use crate::base::gotemplate::functions::{Call, Function, fixed};
use crate::base::gotemplate::limits::{Buffer, Limit};
use crate::base::gotemplate::value::{Heap, Value};
use crate::base::gotemplate::{Dialect, format};

pub const FUNCTIONS: &[Function] = &[
    fixed("toJson", 1, |c| {
        forgive(encode(c, Style::Compact), || c.heap.string(""))
    }),
    fixed("mustToJson", 1, |c| encode(c, Style::Compact)),
    fixed("toPrettyJson", 1, |c| {
        forgive(encode(c, Style::Pretty), || c.heap.string(""))
    }),
    fixed("mustToPrettyJson", 1, |c| encode(c, Style::Pretty)),
    fixed("toRawJson", 1, |c| encode(c, Style::Raw)),
    fixed("mustToRawJson", 1, |c| encode(c, Style::Raw)),
    fixed("fromJson", 1, |c| {
        forgive(decode(c.str(0)?, c.heap), || Ok(Value::Nil))
    }),
    fixed("mustFromJson", 1, |c| decode(c.str(0)?, c.heap)),
];

fn decode(text: &str, heap: &Heap) -> Result<Value> {
    // Parsed JSON can be many times the size of its text, so it is paid for in advance.
    const GROWTH: usize = 64;
    heap.budget.allocate(text.len() * GROWTH)?;
    match serde_json::from_str(text) {
        Ok(json) => heap.import(&json, Dialect::Sprig, 0),
        // Well-formed, but with a lone surrogate, a huge number or deep nesting.
        Err(error) if serde_json::from_str::<IgnoredAny>(text).is_ok() => {
            Err(Fault::unsupported(format!("this JSON: {error}")))
        }
        Err(error) => Err(Fault::invalid(format!("the text is not JSON: {error}"))),
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Style {
    Compact,
    Pretty,
    /// Compact, with `<`, `>` and `&` left as they are.
    Raw,
}

fn encode(call: &Call, style: Style) -> Result<Value> {
    let mut encoder = Encoder {
        out: Buffer::default(),
        style,
        heap: call.heap,
    };
    encoder.value(call.any(0), 0)?;
    call.heap.string(encoder.out)
}

struct Encoder<'a> {
    out: Buffer,
    style: Style,
    heap: &'a Heap,
}

impl Encoder<'_> {
    fn value(&mut self, value: &Value, depth: usize) -> Result<()> {
        Limit::ValueDepth.check(depth)?;
        self.heap.budget.step(1)?;
        match value {
            Value::List(list) if !list.is_nil() => self.members(
                ["[", "]"],
                list.items().iter().map(|item| (None, item)),
                depth,
            ),
            Value::Map(map) if !map.is_nil() => self.members(
                ["{", "}"],
                map.entries().iter().map(|(key, item)| (Some(&**key), item)),
                depth,
            ),
            Value::Missing | Value::Nil | Value::List(_) | Value::Map(_) => self.out.push("null"),
            Value::Float(number) => self.out.push(&float(*number)?),
            Value::String(text) => self.string(text),
            Value::Version(version) => self.string(&version.to_string()),
            _ => format::write(&mut self.out, value, self.heap),
        }
    }

    fn members<'v>(
        &mut self,
        [open, close]: [&str; 2],
        members: impl Iterator<Item = (Option<&'v str>, &'v Value)>,
        depth: usize,
    ) -> Result<()> {
        self.out.push(open)?;
        let mut is_empty = true;
        for (key, item) in members {
            self.out.push(if is_empty { "" } else { "," })?;
            self.new_line(depth + 1)?;
            if let Some(key) = key {
                self.string(key)?;
                self.out.push(if self.style == Style::Pretty {
                    ": "
                } else {
                    ":"
                })?;
            }
            self.value(item, depth + 1)?;
            is_empty = false;
        }
        if !is_empty {
            self.new_line(depth)?;
        }
        self.out.push(close)
    }

    fn new_line(&mut self, depth: usize) -> Result<()> {
        if self.style == Style::Pretty {
            self.out.push("\n")?;
            self.out.push_repeated("  ", depth)?;
        }
        Ok(())
    }

    fn string(&mut self, text: &str) -> Result<()> {
        self.heap.budget.scan(text.len())?;
        let escapes_html = self.style != Style::Raw;
        for c in serde_json::Value::from(text).to_string().chars() {
            if matches!(c, '\u{2028}' | '\u{2029}') || escapes_html && matches!(c, '<' | '>' | '&')
            {
                self.out.push(&format!("\\u{:04x}", u32::from(c)))?;
            } else {
                self.out.push_char(c)?;
            }
        }
        Ok(())
    }
}

fn float(number: f64) -> Result<String> {
    if !number.is_finite() {
        return Err(Fault::invalid(format!("JSON has no {number}")));
    }
    let sign = if number.is_sign_negative() { "-" } else { "" };
    Ok(match format::shortest(number.abs()) {
        (digits, exponent @ -6..21) => format!("{sign}{}", format::positional(&digits, exponent)),
        (digits, exponent) => format!("{sign}{}e{exponent:+}", format::positional(&digits, 0)),
    })
}
