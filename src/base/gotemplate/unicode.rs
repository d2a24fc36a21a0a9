//! Go's view of Unicode, which differs from Rust's in two ways: its tables are those of Unicode
//! 15.0, and it changes case one character at a time, so `ß` has no upper case.

use std::sync::LazyLock;

use regex_syntax::hir::{self, HirKind};

/// The class of the characters that Go's tables know, in the `regex` crate's syntax.
pub const KNOWN: &str = r"\p{Age=15.0}";

static ASSIGNED: LazyLock<Class> = LazyLock::new(|| Class::new(KNOWN));
static PRINTABLE: LazyLock<Class> = LazyLock::new(|| Class::new(r"\pL\pM\pN\pP\pS"));
static ALPHANUMERIC: LazyLock<Class> = LazyLock::new(|| Class::new(r"\pL\p{Nd}"));
static UPPER: LazyLock<Class> = LazyLock::new(|| Class::new(r"\p{Lu}"));
static LOWER: LazyLock<Class> = LazyLock::new(|| Class::new(r"\p{Ll}"));
static TITLE: LazyLock<Class> = LazyLock::new(|| Class::new(r"\p{Lt}"));

/// A set of characters, taken from the tables that the `regex` crate already links in.
struct Class(Vec<hir::ClassUnicodeRange>);

impl Class {
    fn new(members: &str) -> Self {
        match regex_syntax::parse(&format!("[{members}&&{KNOWN}]")).map(hir::Hir::into_kind) {
            Ok(HirKind::Class(hir::Class::Unicode(class))) => Self(class.ranges().to_vec()),
            _ => Self(Vec::new()),
        }
    }

    fn contains(&self, c: char) -> bool {
        let index = self.0.partition_point(|range| range.end() < c);
        self.0.get(index).is_some_and(|range| range.start() <= c)
    }
}

/// Whether Go leaves `c` unescaped in a quoted string.
pub fn is_printable(c: char) -> bool {
    if c.is_ascii() {
        !c.is_ascii_control()
    } else {
        PRINTABLE.contains(c)
    }
}

/// Whether `c` is a letter, a digit or an underscore.
pub fn is_word(c: char) -> bool {
    if c.is_ascii() {
        c.is_ascii_alphanumeric() || c == '_'
    } else {
        ALPHANUMERIC.contains(c)
    }
}

pub fn is_upper(c: char) -> bool {
    if c.is_ascii() {
        c.is_ascii_uppercase()
    } else {
        UPPER.contains(c)
    }
}

pub fn is_lower(c: char) -> bool {
    if c.is_ascii() {
        c.is_ascii_lowercase()
    } else {
        LOWER.contains(c)
    }
}

pub fn is_title(c: char) -> bool {
    !c.is_ascii() && TITLE.contains(c)
}

pub fn to_lower(c: char) -> char {
    if c == 'İ' {
        'i'
    } else {
        simple_mapping(c, c.to_lowercase())
    }
}

pub fn to_upper(c: char) -> char {
    // Greek with an iota subscript: Rust expands these to two letters, and Go has one.
    let distance = match c {
        '\u{1f80}'..='\u{1f87}' | '\u{1f90}'..='\u{1f97}' | '\u{1fa0}'..='\u{1fa7}' => 8,
        '\u{1fb3}' | '\u{1fc3}' | '\u{1ff3}' => 9,
        _ => return simple_mapping(c, c.to_uppercase()),
    };
    char::from_u32(u32::from(c) + distance).unwrap_or(c)
}

pub fn to_title(c: char) -> char {
    match c {
        'Ǆ'..='ǆ' => 'ǅ',
        'Ǉ'..='ǉ' => 'ǈ',
        'Ǌ'..='ǌ' => 'ǋ',
        'Ǳ'..='ǳ' => 'ǲ',
        // Georgian has capitals, but does not start words with them.
        '\u{10d0}'..='\u{10ff}' => c,
        _ => to_upper(c),
    }
}

fn simple_mapping(c: char, mut mapped: impl Iterator<Item = char>) -> char {
    match (mapped.next(), mapped.next()) {
        (Some(one), None) if c.is_ascii() || ASSIGNED.contains(c) && ASSIGNED.contains(one) => one,
        _ => c,
    }
}
