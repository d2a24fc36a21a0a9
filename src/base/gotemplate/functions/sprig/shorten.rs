//! Cutting and wrapping strings. Like sprig, these count bytes and not characters.

use crate::base::gotemplate::error::Result;
use crate::base::gotemplate::functions::call::{length, substring};
use crate::base::gotemplate::functions::{Call, Function, fixed};
use crate::base::gotemplate::limits::Buffer;
use crate::base::gotemplate::value::Value;

pub const FUNCTIONS: &[Function] = &[
    fixed("trunc", 2, |c| {
        let (count, text) = (c.int(0)?, c.str(1)?);
        let end = length(text);
        c.heap.string(match count {
            ..0 => substring(text, (end + count).max(0), end)?,
            _ => substring(text, 0, count.min(end))?,
        })
    }),
    fixed("substr", 3, |c| {
        let (start, end, text) = (c.int(0)?, c.int(1)?, c.str(2)?);
        let is_open = start >= 0 && !(0..=length(text)).contains(&end);
        c.heap.string(substring(
            text,
            start.max(0),
            if is_open { length(text) } else { end },
        )?)
    }),
    fixed("abbrev", 2, |c| {
        c.heap.string(abbreviate(c.str(1)?, 0, c.int(0)?)?)
    }),
    fixed("abbrevboth", 3, |c| {
        c.heap.string(abbreviate(c.str(2)?, c.int(0)?, c.int(1)?)?)
    }),
    fixed("wrap", 2, |c| wrap(c, c.str(1)?, "\n", false)),
    fixed("wrapWith", 3, |c| wrap(c, c.str(2)?, c.str(1)?, true)),
    fixed("nospace", 1, |c| {
        let text = c.str(0)?;
        if !latin1(text).any(char::is_whitespace) {
            return c.heap.string(text);
        }
        c.heap.string(
            latin1(text)
                .filter(|c| !c.is_whitespace())
                .collect::<String>(),
        )
    }),
    fixed("initials", 1, |c| {
        let text: String = latin1(c.str(0)?).collect();
        c.heap.string(
            text.split_whitespace()
                .filter_map(|word| word.chars().next())
                .collect::<String>(),
        )
    }),
];

/// Sprig takes each byte for a character here, and so garbles all text but ASCII.
fn latin1(text: &str) -> impl Iterator<Item = char> {
    text.bytes().map(char::from)
}

/// Fits `text` in `width` bytes, dots included, keeping the byte at `offset` in view.
fn abbreviate(text: &str, offset: i64, width: i64) -> Result<String> {
    let end = length(text);
    if end <= width || width < if offset > 0 { 7 } else { 4 } {
        return Ok(text.into());
    }
    let tail = end - (width - 3);
    Ok(match offset.min(tail) {
        ..=4 => format!("{}...", substring(text, 0, width - 3)?),
        start if start < tail => format!("...{}...", substring(text, start, start + width - 6)?),
        _ => format!("...{}", substring(text, tail, end)?),
    })
}

fn wrap(call: &Call, mut rest: &str, newline: &str, cuts_words: bool) -> Result<Value> {
    let width = call.int(0)?.max(1);
    let window = usize::try_from(width).unwrap_or(usize::MAX);
    let mut out = Buffer::default();
    while rest.len() > window {
        if let Some(after) = rest.strip_prefix(' ') {
            rest = after;
            continue;
        }
        let (line, after) = match rest.as_bytes()[..=window]
            .iter()
            .rposition(|&byte| byte == b' ')
        {
            Some(space) => (&rest[..space], &rest[space + 1..]),
            None if cuts_words => (
                substring(rest, 0, width)?,
                substring(rest, width, length(rest))?,
            ),
            None => match rest.split_once(' ') {
                Some(halves) => halves,
                None => break,
            },
        };
        out.push(line)?;
        out.push(if newline.is_empty() { "\n" } else { newline })?;
        rest = after;
    }
    out.push(rest)?;
    call.heap.string(out)
}
