//! Reads a `printf` format and hands each verb its argument.

use super::verb::Verb;
use crate::base::gotemplate::error::{Fault, Result};
use crate::base::gotemplate::limits::Buffer;
use crate::base::gotemplate::value::{Heap, Value};

/// The largest width or precision that Go is sure to accept.
const WIDEST: usize = 1_000_000;

pub fn sprintf(format: &str, arguments: &[Value], heap: &Heap) -> Result<Buffer> {
    let mut printer = Printer {
        out: Buffer::default(),
        rest: format,
        arguments,
        next: 0,
        has_indexes: false,
        has_bad_index: false,
    };
    while let Some((text, rest)) = printer.rest.split_once('%') {
        // An index that is never closed is searched for to the end of the format.
        heap.budget
            .scan(if printer.has_bad_index { rest.len() } else { 0 })?;
        printer.out.push(text)?;
        printer.rest = rest;
        printer.directive(heap)?;
    }
    printer.finish(heap)
}

struct Printer<'a> {
    out: Buffer,
    rest: &'a str,
    arguments: &'a [Value],
    next: usize,
    /// Whether any verb chose its argument, as in `%[2]s`. Go then overlooks unused ones.
    has_indexes: bool,
    /// Whether the verb being read has an index that is misplaced or out of range.
    has_bad_index: bool,
}

impl Printer<'_> {
    fn directive(&mut self, heap: &Heap) -> Result<()> {
        let verb = self.modifiers()?;
        let Some(letter) = self.rest.chars().next() else {
            return self.out.push("%!(NOVERB)");
        };
        self.rest = &self.rest[letter.len_utf8()..];
        match self.arguments.get(self.next) {
            _ if letter == '%' => self.out.push("%"),
            _ if self.has_bad_index => self.out.push(&format!("%!{letter}(BADINDEX)")),
            None => self.out.push(&format!("%!{letter}(MISSING)")),
            Some(value) => {
                self.next += 1;
                Verb { letter, ..verb }.write(&mut self.out, value, heap)
            }
        }
    }

    /// Reads everything between the `%` and the verb's letter.
    fn modifiers(&mut self) -> Result<Verb> {
        let after_flags = self.rest.trim_start_matches(['#', '0', '+', '-', ' ']);
        let flags = &self.rest[..self.rest.len() - after_flags.len()];
        let [sharp, zero, plus, minus, space] =
            ['#', '0', '+', '-', ' '].map(|flag| flags.contains(flag));
        let mut verb = Verb {
            sharp,
            zero,
            plus,
            minus,
            space,
            ..Verb::default()
        };
        self.rest = after_flags;
        self.has_bad_index = false;

        let mut has_index = self.index();
        if self.eat('*') {
            has_index = false;
            match self.size_argument() {
                Some((width, is_negative)) => {
                    verb.width = width;
                    verb.minus |= is_negative;
                }
                None => self.out.push("%!(BADWIDTH)")?,
            }
        } else if let Some(width) = self.digits()? {
            verb.width = width;
            self.has_bad_index |= has_index;
        }

        if self.rest.len() > 1 && self.eat('.') {
            self.has_bad_index |= has_index;
            has_index = self.index();
            if self.eat('*') {
                has_index = false;
                match self.size_argument() {
                    Some((precision, false)) => verb.precision = Some(precision),
                    _ => self.out.push("%!(BADPREC)")?,
                }
            } else {
                verb.precision = Some(self.digits()?.unwrap_or(0));
            }
        }
        if !has_index {
            self.index();
        }
        Ok(verb)
    }

    fn eat(&mut self, wanted: char) -> bool {
        self.rest
            .strip_prefix(wanted)
            .map(|rest| self.rest = rest)
            .is_some()
    }

    fn digits(&mut self) -> Result<Option<usize>> {
        let (digits, rest) = self
            .rest
            .split_at(self.rest.bytes().take_while(u8::is_ascii_digit).count());
        self.rest = rest;
        match digits.parse() {
            _ if digits.is_empty() => Ok(None),
            Ok(number @ ..=WIDEST) => Ok(Some(number)),
            _ => Err(Fault::unsupported(format!(
                "a width or a precision above {WIDEST}"
            ))),
        }
    }

    /// Takes the argument of a `*`: its magnitude, and whether it is negative.
    fn size_argument(&mut self) -> Option<(usize, bool)> {
        let argument = self.arguments.get(self.next)?;
        self.next += 1;
        let number = argument.integer()?;
        let size = usize::try_from(number.unsigned_abs())
            .ok()
            .filter(|&size| size <= WIDEST)?;
        Some((size, number < 0))
    }

    /// Reads an index such as `[2]`, and says whether there was a well-formed one.
    fn index(&mut self) -> bool {
        if !self.eat('[') {
            return false;
        }
        self.has_indexes = true;
        let Some((digits, rest)) = self.rest.split_once(']').filter(|_| self.rest.len() > 1) else {
            self.has_bad_index = true;
            return false;
        };
        self.rest = rest;
        let index = digits
            .parse::<usize>()
            .ok()
            .filter(|index| !digits.starts_with('+') && index / 10 <= WIDEST);
        match index {
            Some(index @ 1..) if index <= self.arguments.len() => self.next = index - 1,
            _ => self.has_bad_index = true,
        }
        index.is_some()
    }

    fn finish(mut self, heap: &Heap) -> Result<Buffer> {
        self.out.push(self.rest)?;
        if !self.has_indexes && self.next < self.arguments.len() {
            for (index, value) in self.arguments[self.next..].iter().enumerate() {
                self.out.push(if index == 0 { "%!(EXTRA " } else { ", " })?;
                if !value.is_nil() {
                    self.out.push(value.type_name())?;
                    self.out.push("=")?;
                }
                super::write(&mut self.out, value, heap)?;
            }
            self.out.push(")")?;
        }
        Ok(self.out)
    }
}
