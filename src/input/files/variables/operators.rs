//! What each operator of a `${VAR}` form does. Where clusterctl and the shell differ, this follows
//! clusterctl: for example, `:?` and `:+` only give a default.

use glob::Pattern;

use super::MAX_FILE_BYTES;
use super::expand::{DEFAULTS, Fault};

pub(super) fn apply(operator: &str, value: &str, arguments: &[String]) -> Result<String, Fault> {
    let first = arguments.first().map_or("", String::as_str);
    let second = arguments.get(1).map(String::as_str);
    let reversed = |text: &str| text.chars().rev().collect::<String>();
    let (head, tail) = value.split_at(value.ceil_char_boundary(1));
    Ok(match (operator, second) {
        ("^", _) => head.to_uppercase() + tail,
        (",", _) => head.to_lowercase() + tail,
        ("^^", _) => value.to_uppercase(),
        (",,", _) => value.to_lowercase(),
        (":", _) => substring(value, first, second).unwrap_or_else(|| value.to_owned()),
        ("#" | "##", _) => trim(value, first, operator == "##").to_owned(),
        ("%" | "%%", _) => reversed(trim(&reversed(value), &reversed(first), operator == "%%")),
        ("/", to) => value.replacen(first, to.unwrap_or_default(), 1),
        ("//", to) => {
            let to = to.unwrap_or_default();
            if value.matches(first).count().saturating_mul(to.len()) > MAX_FILE_BYTES {
                return Err(Fault::TooLarge);
            }
            value.replace(first, to)
        }
        ("/#", Some(to)) if value.starts_with(first) => value.replacen(first, to, 1),
        ("/%", Some(to)) if let Some(kept) = value.strip_suffix(first) => format!("{kept}{to}"),
        _ if DEFAULTS.contains(&operator) && value.is_empty() => arguments.concat(),
        _ => value.to_owned(),
    })
}

/// Returns a substring, counted in bytes. A negative `start` or `length` counts from the end.
/// Returns `None` if an argument is not a number.
fn substring(value: &str, start: &str, length: Option<&str>) -> Option<String> {
    let start = match start.parse::<isize>().ok()? {
        start @ 0.. => start.unsigned_abs(),
        start => value.len().saturating_add_signed(start),
    };
    let length = match length.map_or(Ok(isize::MAX), str::parse).ok()? {
        length @ 0.. => length.unsigned_abs(),
        length => value
            .len()
            .saturating_add_signed(length)
            .saturating_sub(start),
    };
    let bytes: Vec<_> = value.bytes().skip(start).take(length).collect();
    Some(String::from_utf8_lossy(&bytes).into_owned())
}

/// `value` without the shortest or the longest prefix that is not empty and matches `pattern`.
fn trim<'a>(value: &'a str, pattern: &str, longest: bool) -> &'a str {
    let Ok(pattern) = Pattern::new(&from_go_pattern(pattern)) else {
        return value;
    };
    let ends = value.char_indices().map(|(at, c)| at + c.len_utf8());
    let mut matching = ends.filter(|end| pattern.matches(&value[..*end]));
    let end = if longest {
        matching.next_back()
    } else {
        matching.next()
    };
    &value[end.unwrap_or(0)..]
}

/// Go escapes with a backslash, negates a class with `^` and gives `**` no meaning of its own.
fn from_go_pattern(pattern: &str) -> String {
    let mut converted = String::new();
    let mut characters = pattern.chars();
    while let Some(next) = characters.next() {
        match next {
            '\\' => converted += &Pattern::escape(&characters.next().unwrap_or(next).to_string()),
            '^' if converted.ends_with('[') => converted.push('!'),
            '*' if converted.ends_with('*') => {}
            _ => converted.push(next),
        }
    }
    converted
}
