//! Prints one value under one `printf` verb. A verb that does not suit the value is no error in
//! Go: it prints a complaint such as `%!d(float64=6443)`, and so do we.

use super::float;
use crate::base::gotemplate::error::{Fault, Result};
use crate::base::gotemplate::limits::{Buffer, Limit};
use crate::base::gotemplate::value::{Heap, Value};
use crate::base::gotemplate::{strconv, unicode};

/// More decimals than any float64 has.
const MOST_DECIMALS: usize = 1100;

#[derive(Clone, Copy)]
#[expect(
    clippy::struct_excessive_bools,
    reason = "printf's flags are independent"
)]
pub struct Verb {
    pub letter: char,
    pub width: usize,
    pub precision: Option<usize>,
    pub sharp: bool,
    pub zero: bool,
    pub plus: bool,
    pub minus: bool,
    pub space: bool,
}

impl Default for Verb {
    fn default() -> Self {
        Self {
            letter: 'v',
            width: 0,
            precision: None,
            sharp: false,
            zero: false,
            plus: false,
            minus: false,
            space: false,
        }
    }
}

impl Verb {
    pub fn write(mut self, out: &mut Buffer, value: &Value, heap: &Heap) -> Result<()> {
        // On `%v`, a plus asks for the names of struct fields and not for a sign.
        self.plus &= self.letter != 'v';
        match (self.letter, value) {
            ('v' | 'T', Value::Missing | Value::Nil) if !self.sharp => self.pad(out, "<nil>"),
            ('v', Value::String(_)) if self.sharp => Self {
                letter: 'q',
                sharp: false,
                ..self
            }
            .value(out, value, heap, 0),
            ('v', Value::Bool(_) | Value::Int(_) | Value::Int64(_) | Value::Float(_)) => Self {
                sharp: false,
                ..self
            }
            .value(out, value, heap, 0),
            ('v' | 'T', _) if self.sharp => Err(self.unsupported(value)),
            ('p' | 'w', _) => Err(self.unsupported(value)),
            ('T', _) => self.pad(out, self.truncate(value.type_name())),
            (letter, Value::Missing | Value::Nil) => out.push(&format!("%!{letter}(<nil>)")),
            _ => self.value(out, value, heap, 0),
        }
    }

    fn value(self, out: &mut Buffer, value: &Value, heap: &Heap, depth: usize) -> Result<()> {
        Limit::ValueDepth.check(depth)?;
        heap.budget.scan(value.text_len())?;
        match value {
            Value::List(list) => {
                out.push("[")?;
                for (index, item) in list.items().iter().enumerate() {
                    out.push(if index > 0 { " " } else { "" })?;
                    self.value(out, item, heap, depth + 1)?;
                }
                out.push("]")
            }
            Value::Map(map) => {
                out.push("map[")?;
                for (index, (key, item)) in map.entries().iter().enumerate() {
                    out.push(if index > 0 { " " } else { "" })?;
                    self.value(out, &Value::String(key.clone()), heap, depth)?;
                    out.push(":")?;
                    self.value(out, item, heap, depth + 1)?;
                }
                out.push("]")
            }
            _ => self.scalar(out, value),
        }
    }

    fn scalar(self, out: &mut Buffer, value: &Value) -> Result<()> {
        match (self.letter, value, value.integer()) {
            (_, Value::Missing | Value::Nil, _) => out.push("<nil>"),
            ('v' | 't', Value::Bool(value), _) => self.pad(out, &value.to_string()),
            ('v' | 'd' | 'b' | 'o' | 'O' | 'x' | 'X', _, Some(number)) => self.integer(out, number),
            ('c' | 'q' | 'U', _, Some(number)) => self.character(out, number),
            ('v' | 'e' | 'E' | 'f' | 'F' | 'g' | 'G', Value::Float(number), _) if !self.sharp => {
                self.float(out, *number)
            }
            ('v' | 's' | 'q' | 'x' | 'X', Value::String(text), _) => self.string(out, text),
            ('v' | 's' | 'q' | 'x' | 'X', Value::Version(version), _) => {
                self.string(out, &version.to_string())
            }
            ('b' | 'x' | 'X', Value::Float(_), _) | (_, Value::Version(_), _) => {
                Err(self.unsupported(value))
            }
            (_, Value::Float(_), _) if self.sharp => Err(self.unsupported(value)),
            (letter, ..) => {
                out.push(&format!("%!{letter}({}=", value.type_name()))?;
                Self {
                    letter: 'v',
                    ..self
                }
                .scalar(out, value)?;
                out.push(")")
            }
        }
    }

    fn unsupported(self, value: &Value) -> Fault {
        let sharp = if self.sharp { "#" } else { "" };
        Fault::unsupported(format!(
            "the verb `%{sharp}{}` on {}",
            self.letter,
            value.describe()
        ))
    }

    fn pad(self, out: &mut Buffer, text: &str) -> Result<()> {
        if self.width == 0 {
            return out.push(text);
        }
        let missing = self.width.saturating_sub(text.chars().count());
        if self.minus {
            out.push(text)?;
            out.push_repeated(" ", missing)
        } else {
            out.push_repeated(if self.zero { "0" } else { " " }, missing)?;
            out.push(text)
        }
    }

    fn pad_with_spaces(self, out: &mut Buffer, text: &str) -> Result<()> {
        Self {
            zero: false,
            ..self
        }
        .pad(out, text)
    }

    fn truncate(self, text: &str) -> &str {
        let end = self
            .precision
            .and_then(|count| text.char_indices().nth(count));
        end.map_or(text, |(end, _)| &text[..end])
    }

    fn sign(self, is_negative: bool) -> &'static str {
        match (is_negative, self.plus, self.space) {
            (true, ..) => "-",
            (_, true, _) => "+",
            (.., true) => " ",
            _ => "",
        }
    }

    /// Puts zeros before `digits`, up to the width if the flags ask for it.
    fn fill(self, sign: &str, digits: &str) -> String {
        let width = if self.zero && !self.minus {
            self.width
        } else {
            0
        };
        with_zeros(digits, width.saturating_sub(sign.len()))
    }

    fn integer(self, out: &mut Buffer, number: i128) -> Result<()> {
        let (sign, magnitude) = (self.sign(number < 0), number.unsigned_abs());
        let (prefix, digits) = match self.letter {
            'b' => ("0b", format!("{magnitude:b}")),
            'o' | 'O' => ("0", format!("{magnitude:o}")),
            'x' => ("0x", format!("{magnitude:x}")),
            'X' => ("0X", format!("{magnitude:X}")),
            _ => ("", magnitude.to_string()),
        };
        let digits = match self.precision {
            Some(0) if number == 0 => return self.pad_with_spaces(out, ""),
            Some(precision) => with_zeros(&digits, precision),
            None => self.fill(sign, &digits),
        };
        let has_prefix = self.sharp && !(prefix == "0" && digits.starts_with('0'));
        let prefix = if has_prefix { prefix } else { "" };
        let octal = if self.letter == 'O' { "0o" } else { "" };
        self.pad_with_spaces(out, &[sign, octal, prefix, &digits].concat())
    }

    fn character(self, out: &mut Buffer, number: i128) -> Result<()> {
        let exact = u32::try_from(number).ok().and_then(char::from_u32);
        let text = exact.unwrap_or(char::REPLACEMENT_CHARACTER).to_string();
        match self.letter {
            'c' => self.pad(out, &text),
            'q' => self.pad(out, strconv::quote(&text, '\'', self.plus)?.as_ref()),
            _ => {
                let code = format!("{:04X}", number & i128::from(u64::MAX));
                let code = with_zeros(&code, self.precision.unwrap_or(0));
                match exact.filter(|&c| self.sharp && unicode::is_printable(c)) {
                    Some(c) => self.pad_with_spaces(out, &format!("U+{code} '{c}'")),
                    None => self.pad_with_spaces(out, &format!("U+{code}")),
                }
            }
        }
    }

    fn float(self, out: &mut Buffer, number: f64) -> Result<()> {
        if number.is_nan() {
            return self.pad_with_spaces(out, &[self.sign(false), "NaN"].concat());
        }
        let (sign, magnitude) = (self.sign(number.is_sign_negative()), number.abs());
        if number.is_infinite() {
            return self.pad_with_spaces(
                out,
                &[if sign.is_empty() { "+" } else { sign }, "Inf"].concat(),
            );
        }
        let decimals = self.precision.unwrap_or(6);
        if decimals > MOST_DECIMALS {
            return Err(Fault::unsupported(format!(
                "more than {MOST_DECIMALS} decimals"
            )));
        }
        let mut digits = match self.letter {
            'f' | 'F' => format!("{magnitude:.decimals$}"),
            'e' | 'E' => float::scientific(magnitude, decimals),
            _ => float::general(magnitude, self.precision),
        };
        if self.letter.is_ascii_uppercase() {
            digits.make_ascii_uppercase();
        }
        self.pad(out, &[sign, &self.fill(sign, &digits)].concat())
    }

    fn string(self, out: &mut Buffer, text: &str) -> Result<()> {
        if matches!(self.letter, 'x' | 'X') {
            return self.pad(out, self.hexadecimal(text)?.as_ref());
        }
        let text = self.truncate(text);
        let needs_escape =
            |c: char| c == '`' || c == '\u{feff}' || c.is_ascii_control() && c != '\t';
        match self.letter {
            'q' if self.sharp && !text.contains(needs_escape) => {
                self.pad(out, &format!("`{text}`"))
            }
            'q' => self.pad(out, strconv::quote(text, '"', self.plus)?.as_ref()),
            _ => self.pad(out, text),
        }
    }

    fn hexadecimal(self, text: &str) -> Result<Buffer> {
        let mut out = Buffer::default();
        for (index, byte) in text
            .bytes()
            .take(self.precision.unwrap_or(usize::MAX))
            .enumerate()
        {
            let gap = if self.space && index > 0 { " " } else { "" };
            let prefix = if self.sharp && (self.space || index == 0) {
                "0x"
            } else {
                ""
            };
            let digits = format!("{gap}{prefix}{byte:02x}");
            out.push(&if self.letter == 'X' {
                digits.to_ascii_uppercase()
            } else {
                digits
            })?;
        }
        Ok(out)
    }
}

/// Rust's own padding panics on a width above 65,535, and Go allows ten million.
fn with_zeros(digits: &str, width: usize) -> String {
    "0".repeat(width.saturating_sub(digits.len())) + digits
}
