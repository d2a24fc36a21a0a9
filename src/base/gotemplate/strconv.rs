//! Numbers and strings in the syntax of Go's source code.

use super::error::{Fault, Result, excerpt};
use super::limits::Buffer;
use super::unicode;

/// Reads an integer with an optional sign, base prefix and underscores. A leading 0 means octal.
pub fn parse_int<T: TryFrom<i128>>(text: &str) -> Option<T> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let (radix, digits) = match unsigned.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, &unsigned[2..]),
        [b'0', b'o' | b'O', ..] => (8, &unsigned[2..]),
        [b'0', b'b' | b'B', ..] => (2, &unsigned[2..]),
        [b'0', _, ..] => (8, &unsigned[1..]),
        _ => (10, unsigned),
    };
    let digits = if radix == 10 {
        digits
    } else {
        digits.strip_prefix('_').unwrap_or(digits)
    };
    if digits.starts_with('+') {
        return None;
    }
    let magnitude = u64::from_str_radix(&without_separators(digits, radix)?, radix).ok()?;
    let sign = if text.starts_with('-') { -1 } else { 1 };
    T::try_from(i128::from(magnitude) * sign).ok()
}

/// Reads a float. As in Go, one that is too large is no number, but `inf` is.
pub fn parse_float(text: &str) -> Result<Option<f64>> {
    let unsigned = text
        .strip_prefix(['+', '-'])
        .unwrap_or(text)
        .to_ascii_lowercase();
    if unsigned.starts_with("0x") && unsigned.contains('p') {
        return Err(Fault::unsupported("hexadecimal floats"));
    }
    let number = without_separators(text, 10).and_then(|digits| digits.parse::<f64>().ok());
    Ok(number.filter(|number| {
        number.is_finite() || unsigned.starts_with("inf") || text.eq_ignore_ascii_case("nan")
    }))
}

/// Drops the underscores, each of which must stand between two digits.
fn without_separators(text: &str, radix: u32) -> Option<String> {
    let is_digit = |c: char| c.is_digit(radix);
    text.match_indices('_')
        .all(|(at, _)| text[..at].ends_with(is_digit) && text[at + 1..].starts_with(is_digit))
        .then(|| text.replace('_', ""))
}

/// Reads the text between double quotes.
pub fn unescape_string(mut body: &str) -> Result<String> {
    let mut bytes = Vec::with_capacity(body.len());
    while !body.is_empty() {
        match next_unit(&mut body, '"')? {
            Unit::Byte(byte) => bytes.push(byte),
            Unit::Char(c) => bytes.extend_from_slice(c.encode_utf8(&mut [0; 4]).as_bytes()),
        }
    }
    utf8(bytes)
}

/// Reads the text between single quotes.
pub fn unescape_char(mut body: &str) -> Result<char> {
    match next_unit(&mut body, '\'')? {
        _ if !body.is_empty() => Err(Fault::invalid(
            "single quotes hold one character; a string needs double quotes",
        )),
        Unit::Byte(byte) => Ok(byte.into()),
        Unit::Char(c) => Ok(c),
    }
}

/// Go's strings hold any bytes. Ours hold text, as must the YAML that a template produces.
pub fn utf8(bytes: Vec<u8>) -> Result<String> {
    String::from_utf8(bytes).map_err(|_| Fault::unsupported("strings that are not valid UTF-8"))
}

enum Unit {
    Byte(u8),
    Char(char),
}

fn next_unit(rest: &mut &str, quote: char) -> Result<Unit> {
    let text = *rest;
    let number = |from: usize, to: usize, radix| {
        let digits = text
            .get(from..to)
            .filter(|digits| !digits.starts_with('+'))?;
        u32::from_str_radix(digits, radix).ok()
    };
    let byte = |code: Option<u32>| Some(Unit::Byte(code?.try_into().ok()?));
    let character = |code: Option<u32>| Some(Unit::Char(code?.try_into().ok()?));
    let mut chars = text.chars();
    let (unit, length) = match (chars.next(), chars.next()) {
        (None, _) => return Err(Fault::invalid("there is no character between the quotes")),
        (Some('\\'), Some('x')) => (byte(number(2, 4, 16)), 4),
        (Some('\\'), Some('0'..='7')) => (byte(number(1, 4, 8)), 4),
        (Some('\\'), Some('u')) => (character(number(2, 6, 16)), 6),
        (Some('\\'), Some('U')) => (character(number(2, 10, 16)), 10),
        (Some('\\'), Some(c)) if c == quote || c == '\\' => (Some(Unit::Char(c)), 2),
        (Some('\\'), letter) => (letter.and_then(control_character).map(Unit::Char), 2),
        (Some(c), _) => (Some(Unit::Char(c)), c.len_utf8()),
    };
    let unit = unit.ok_or_else(|| {
        let escape = excerpt(&text[..text.ceil_char_boundary(length)]);
        Fault::invalid(format!(
            "{escape} is not an escape; double the backslash, or use backquotes"
        ))
    })?;
    *rest = &text[length..];
    Ok(unit)
}

const CONTROL_ESCAPES: [(char, char); 7] = [
    ('a', '\x07'),
    ('b', '\x08'),
    ('f', '\x0c'),
    ('n', '\n'),
    ('r', '\r'),
    ('t', '\t'),
    ('v', '\x0b'),
];

/// The character that a backslash and `letter` stand for.
pub fn control_character(letter: char) -> Option<char> {
    CONTROL_ESCAPES
        .iter()
        .find(|escape| escape.0 == letter)
        .map(|escape| escape.1)
}

/// Writes `text` as a Go literal between two `quote` characters.
pub fn quote(text: &str, quote: char, ascii_only: bool) -> Result<Buffer> {
    let mut out = Buffer::with_capacity(text.len() + 2);
    out.push_char(quote)?;
    for c in text.chars() {
        if c == quote || c == '\\' {
            out.push_char('\\')?;
            out.push_char(c)?;
        } else if unicode::is_printable(c) && (c.is_ascii() || !ascii_only) {
            out.push_char(c)?;
        } else if let Some((letter, _)) = CONTROL_ESCAPES.iter().find(|escape| escape.1 == c) {
            out.push_char('\\')?;
            out.push_char(*letter)?;
        } else {
            out.push(&match u32::from(c) {
                code @ ..0x80 => format!("\\x{code:02x}"),
                code @ ..0x1_0000 => format!("\\u{code:04x}"),
                code => format!("\\U{code:08x}"),
            })?;
        }
    }
    out.push_char(quote)?;
    Ok(out)
}
