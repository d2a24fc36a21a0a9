//! Rewrites a pattern from Go's syntax into the `regex` crate's.
//!
//! The engines match alike, but read patterns differently. In Go `\d`, `\w`, `\s` and `\b` are
//! ASCII, a stray `{` is a literal, classes have no nesting or set operators, and `a**` is an
//! error. So each literal is written as a code point, and nothing is passed through unread.

use crate::base::gotemplate::error::{Fault, Result, excerpt};
use crate::base::gotemplate::{strconv, unicode};

/// Go's bound on a counted repeat, and on the product of nested ones.
const MOST_REPEATS: usize = 1000;
const MOST_BYTES: usize = 16 * 1024;
const MOST_GROUPS: usize = 64;
const DEEPEST: usize = 16;
/// The cost in steps of building a class from the Unicode tables.
const WIDE_CLASS: usize = 4000;
/// What such a class adds to a pattern's size, as it compiles to many states.
const WIDE_SIZE: usize = 50;

const POSIX_CLASSES: &str =
    "alnum alpha ascii blank cntrl digit graph lower print punct space upper word xdigit";
const CATEGORIES: &str =
    "Cc Cf L Ll Lm Lo Lt Lu M Mc Me Mn N Nd Nl No P Pc Pd Pe Pf Pi Po Ps S Sc Sk Sm So Z Zl Zp Zs";
const SCRIPTS: &str = "Arabic Cyrillic Greek Han Hangul Hebrew Hiragana Katakana Latin Thai";

#[derive(Default)]
pub struct Translation<'a> {
    pub syntax: String,
    /// Each capturing group's name, which is empty if it has none.
    pub names: Vec<&'a str>,
    /// The number of parts, with counted repeats written out.
    pub size: usize,
    /// The steps that its classes take to compile, beyond what its size accounts for.
    pub class_steps: usize,
    pub is_unbounded: bool,
}

pub fn translate(source: &str) -> Result<Translation<'_>> {
    let mut reader = Reader {
        source,
        rest: source,
        out: Translation::default(),
        folds_case: false,
    };
    if source.len() > MOST_BYTES {
        return Err(reader.unsupported(&format!("more than {MOST_BYTES} bytes")));
    }
    reader.sequence(0)?;
    if reader.rest.is_empty() {
        Ok(reader.out)
    } else {
        Err(reader.invalid("a `)` with no `(`"))
    }
}

struct Reader<'a> {
    source: &'a str,
    rest: &'a str,
    out: Translation<'a>,
    folds_case: bool,
}

impl<'a> Reader<'a> {
    fn invalid(&self, flaw: &str) -> Fault {
        Fault::invalid(format!("the pattern {} has {flaw}", excerpt(self.source)))
    }

    fn unsupported(&self, feature: &str) -> Fault {
        Fault::unsupported(format!(
            "{feature}, in the pattern {}",
            excerpt(self.source)
        ))
    }

    fn eat(&mut self, prefix: &str) -> bool {
        self.rest
            .strip_prefix(prefix)
            .map(|rest| self.rest = rest)
            .is_some()
    }

    fn next(&mut self) -> Result<char> {
        let c = self
            .rest
            .chars()
            .next()
            .ok_or_else(|| self.invalid("an unfinished group, class or escape"))?;
        self.rest = &self.rest[c.len_utf8()..];
        Ok(c)
    }

    fn take_while(&mut self, test: impl Fn(char) -> bool) -> &'a str {
        let taken;
        (taken, self.rest) = self
            .rest
            .split_at(self.rest.find(|c| !test(c)).unwrap_or(self.rest.len()));
        taken
    }

    fn emit(&mut self, syntax: &str) {
        self.out.syntax += syntax;
        self.out.size += 1;
    }

    fn literal(&mut self, c: char) {
        self.emit(&format!(r"\x{{{:x}}}", u32::from(c)));
    }

    /// Reads up to a `)` or the end. Returns the largest product of nested counted repeats.
    fn sequence(&mut self, depth: usize) -> Result<usize> {
        let mut most = 1;
        while !self.rest.is_empty() && !self.rest.starts_with(')') {
            if self.eat("|") {
                self.emit("|");
                continue;
            }
            if self.repeat().is_some() {
                return Err(self.invalid("a repeat with nothing to repeat"));
            }
            let before = self.out.size;
            let inner = self.atom(depth)?;
            let count = match (self.repeat(), inner) {
                (None, _) => 1,
                (Some(_), None) => return Err(self.unsupported("a repeat of flags or of nothing")),
                (Some(bounds), _) => self.emit_repeat(bounds)?,
            };
            most = most.max(count * inner.unwrap_or(1));
            if most > MOST_REPEATS {
                return Err(self.unsupported("nested repeats of more than 1000"));
            }
            self.out.size = before + (self.out.size - before) * count;
        }
        Ok(most)
    }

    /// Reads a repeat's bounds, if one comes next.
    fn repeat(&mut self) -> Option<(usize, Option<usize>)> {
        let number = |digits: &str| {
            let is_number = digits == "0" || digits.starts_with(|c| matches!(c, '1'..='9'));
            (is_number && !digits.contains(',')).then(|| digits.parse().unwrap_or(usize::MAX))
        };
        let (operator, mut rest) = self.rest.split_at_checked(1)?;
        let bounds = match operator {
            "*" => (0, None),
            "+" => (1, None),
            "?" => (0, Some(1)),
            "{" => {
                let (counts, after) =
                    rest.split_at(rest.find(|c: char| !c.is_ascii_digit() && c != ',')?);
                rest = after.strip_prefix('}')?;
                match counts.split_once(',').unwrap_or((counts, counts)) {
                    (least, "") => (number(least)?, None),
                    (least, most) => (number(least)?, Some(number(most)?)),
                }
            }
            _ => return None,
        };
        self.rest = rest;
        Some(bounds)
    }

    /// Returns how many copies of its subject the repeat needs.
    fn emit_repeat(&mut self, (least, most): (usize, Option<usize>)) -> Result<usize> {
        let count = most.unwrap_or(least);
        if count < least || count > MOST_REPEATS {
            return Err(self.invalid("a repeat count that is reversed or above 1000"));
        }
        let lazy = if self.eat("?") { "?" } else { "" };
        self.out.is_unbounded |= most.is_none();
        let most = most.map(|most| most.to_string()).unwrap_or_default();
        let syntax = format!("{{{least},{most}}}{lazy}");
        self.out.syntax += &syntax;
        Ok(count.max(1))
    }

    /// Returns the product of the repeats inside, or `None` if there was nothing to repeat.
    fn atom(&mut self, depth: usize) -> Result<Option<usize>> {
        if self.eat(r"\Q") {
            let quoted;
            (quoted, self.rest) = self.rest.split_once(r"\E").unwrap_or((self.rest, ""));
            quoted.chars().for_each(|c| self.literal(c));
            return Ok((!quoted.is_empty()).then_some(1));
        }
        if self.named_class()? {
            return Ok(Some(1));
        }
        match self.next()? {
            '(' => return self.group(depth + 1),
            '[' => self.class()?,
            c @ ('.' | '^' | '$') => self.emit(&c.to_string()),
            '\\' if self.eat("A") => self.emit(r"\A"),
            '\\' if self.eat("z") => self.emit(r"\z"),
            '\\' if self.eat("b") => self.emit(r"(?-u:\b)"),
            '\\' if self.eat("B") => self.emit(r"(?-u:\B)"),
            '\\' => self.escape().map(|c| self.literal(c))?,
            c => self.literal(c),
        }
        Ok(Some(1))
    }

    fn group(&mut self, depth: usize) -> Result<Option<usize>> {
        if self.eat("?P<") || self.eat("?<") {
            let name = self.take_while(|c| c.is_ascii() && unicode::is_word(c));
            if name.is_empty() || !self.eat(">") {
                return Err(self.invalid("a bad group name, or a look-behind, which Go lacks"));
            }
            self.out.names.push(name);
            self.emit("(");
        } else if self.eat("?") {
            let flags = self.take_while(|c| "imsU-".contains(c));
            let end = self.next()?;
            if flags.ends_with('-') || flags.matches('-').count() > 1 || !matches!(end, ':' | ')') {
                return Err(self.invalid("unknown flags, or a look-ahead, which Go lacks"));
            }
            self.folds_case |= flags.contains('i');
            self.emit(&format!("(?{flags}{end}"));
            if end == ')' {
                return Ok(None);
            }
        } else {
            self.out.names.push("");
            self.emit("(");
        }
        if depth > DEEPEST || self.out.names.len() > MOST_GROUPS {
            return Err(self.unsupported(&format!(
                "more than {MOST_GROUPS} groups, or {DEEPEST} levels of them"
            )));
        }
        let repeats = self.sequence(depth)?;
        self.next()?;
        self.emit(")");
        Ok(Some(repeats))
    }

    fn class(&mut self) -> Result<()> {
        let (open, size) = (if self.eat("^") { "[^" } else { "[" }, self.out.size);
        self.emit(open);
        loop {
            if !self.posix_class()? && !self.named_class()? {
                self.class_range()?;
            } else if self.folds_case {
                // The member may be negated, and then most of Unicode is folded.
                self.out.class_steps += WIDE_CLASS;
            }
            if self.eat("]") {
                break;
            }
        }
        self.emit("]");
        // A search matches a class in one step, however many members it has.
        self.out.class_steps += 4 * (self.out.size - size);
        self.out.size = size + 2;
        Ok(())
    }

    /// Reads one character or a range of them.
    fn class_range(&mut self) -> Result<()> {
        let low = self.class_member()?;
        self.literal(low);
        if self.rest.starts_with("-]") || !self.eat("-") {
            return Ok(());
        }
        let high = self.class_member()?;
        if high < low {
            return Err(self.invalid("a range that runs backwards"));
        }
        self.emit("-");
        self.literal(high);
        if self.folds_case {
            self.out.class_steps += (high as usize - low as usize) / 16;
        }
        Ok(())
    }

    fn class_member(&mut self) -> Result<char> {
        if self.eat("\\") {
            self.escape()
        } else {
            self.next()
        }
    }

    fn posix_class(&mut self) -> Result<bool> {
        let Some((name, rest)) = self
            .rest
            .strip_prefix("[:")
            .and_then(|rest| rest.split_once(":]"))
        else {
            return Ok(false);
        };
        if !is_listed(name.strip_prefix('^').unwrap_or(name), POSIX_CLASSES) {
            return Err(self.invalid("an unknown class name"));
        }
        self.rest = rest;
        self.emit(&format!("[[:{name}:]]"));
        Ok(true)
    }

    /// Reads a class such as `\d` or `\p{Lu}`, if one comes next.
    fn named_class(&mut self) -> Result<bool> {
        let &[b'\\', letter, ..] = self.rest.as_bytes() else {
            return Ok(false);
        };
        let members = match letter.to_ascii_lowercase() {
            b'd' => "0-9",
            b's' => r"\t\n\f\r ",
            b'w' => "0-9A-Za-z_",
            b'p' => return self.unicode_class(letter == b'P').map(|()| true),
            _ => return Ok(false),
        };
        self.rest = &self.rest[2..];
        self.emit(&format!(
            "[{}{members}]",
            if letter.is_ascii_uppercase() { "^" } else { "" }
        ));
        Ok(true)
    }

    fn unicode_class(&mut self, mut is_negated: bool) -> Result<()> {
        self.rest = &self.rest[2..];
        let mut name = self.next()?.to_string();
        if name == "{" {
            is_negated ^= self.eat("^");
            name = self.take_while(|c| c != '}').into();
            self.next()?;
        }
        let property = match name {
            _ if self.folds_case => return Err(self.unsupported("a Unicode class after `(?i)`")),
            _ if is_listed(&name, CATEGORIES) => "gc",
            _ if is_listed(&name, SCRIPTS) => "sc",
            _ => return Err(self.unsupported(&format!("the Unicode class {}", excerpt(&name)))),
        };
        let not = if is_negated { "^" } else { "" };
        self.emit(&format!(
            r"[{not}\p{{{property}={name}}}&&{}]",
            unicode::KNOWN
        ));
        self.out.class_steps += WIDE_CLASS;
        self.out.size += WIDE_SIZE;
        Ok(())
    }

    /// Reads what follows a backslash and stands for one character.
    fn escape(&mut self) -> Result<char> {
        let is_octal = |c: char| c.is_digit(8);
        let start = self.rest;
        let code = match self.next()? {
            c if c.is_ascii() && !c.is_ascii_alphanumeric() => return Ok(c),
            c @ ('a' | 'f' | 'n' | 'r' | 't' | 'v') => strconv::control_character(c).map(u32::from),
            // A lone digit would be a back-reference.
            c @ '0'..='7' if c == '0' || self.rest.starts_with(is_octal) => {
                let digits;
                (digits, self.rest) =
                    start.split_at(start.chars().take(3).take_while(|&c| is_octal(c)).count());
                u32::from_str_radix(digits, 8).ok()
            }
            'x' if self.eat("{") => {
                let digits = self.take_while(|c| c.is_ascii_hexdigit());
                u32::from_str_radix(digits, 16)
                    .ok()
                    .filter(|_| self.eat("}"))
            }
            'x' => self
                .next()?
                .to_digit(16)
                .zip(self.next()?.to_digit(16))
                .map(|(high, low)| high * 16 + low),
            _ => None,
        };
        let code = code.filter(|&code| code <= char::MAX.into());
        let code =
            code.ok_or_else(|| self.invalid("an escape or a back-reference that Go lacks"))?;
        char::from_u32(code).ok_or_else(|| self.unsupported("a surrogate"))
    }
}

fn is_listed(name: &str, names: &str) -> bool {
    names.split(' ').any(|listed| listed == name)
}
