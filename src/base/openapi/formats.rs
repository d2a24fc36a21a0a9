//! The string formats that Kubernetes checks, which are not those of JSON Schema.
//!
//! Each accepts what the API server's does, quirks included: a value that passes here and is
//! refused there, or the reverse, would make `validate` worthless.

use std::net::{IpAddr, Ipv6Addr};
use std::sync::LazyLock;

use chrono::NaiveDate;
use regex::Regex;

use super::duration;
use crate::base::scalars;
use crate::base::scalars::{is_dns_label, is_dns_subdomain};

pub(super) struct Format {
    pub(super) name: &'static str,
    /// Completes "must be ...".
    pub(super) expected: &'static str,
    pub(super) accepts: fn(&str) -> bool,
}

const fn format(name: &'static str, expected: &'static str, accepts: fn(&str) -> bool) -> Format {
    Format {
        name,
        expected,
        accepts,
    }
}

/// Whether all of `$text` matches a pattern, which is compiled on first use.
macro_rules! fits {
    ($text:expr, $($pattern:literal),+) => {{
        static REGEX: LazyLock<Option<Regex>> =
            LazyLock::new(|| Regex::new(concat!("^(?:", $($pattern),+, ")$")).ok());
        REGEX.as_ref().is_some_and(|regex| regex.is_match($text))
    }};
}

pub(super) const FORMATS: &[Format] = &[
    format("bsonobjectid", "24 hexadecimal digits", |text| {
        text.len() == 24 && is_hex(text)
    }),
    format("byte", "standard base64 on one line", is_base64),
    format("cidr", "a CIDR such as 10.0.0.0/16", is_cidr),
    format("creditcard", "a credit card number", is_card_number),
    format("date", "a date such as 2030-01-31", is_date),
    format(
        "date-time",
        "a time such as 2030-01-31T12:00:00Z",
        is_date_time,
    ),
    format("duration", "a duration such as 90s or 1h30m", |text| {
        duration::lenient(text).is_some()
    }),
    format("email", "an email address", is_email),
    format("hexcolor", "a colour such as #ff8800", |text| {
        fits!(text, "#?(?:[[:xdigit:]]{3}){1,2}")
    }),
    format("hostname", "a host name", is_hostname),
    format("ipv4", "an IPv4 address", |text| {
        text.contains('.') && padded_address(text).is_some()
    }),
    format("ipv6", "an IPv6 address", |text| {
        text.parse::<Ipv6Addr>().is_ok()
    }),
    format("isbn", "an ISBN", |text| {
        is_isbn(text, 10) || is_isbn(text, 13)
    }),
    format("isbn10", "an ISBN of 10 digits", |text| is_isbn(text, 10)),
    format("isbn13", "an ISBN of 13 digits", |text| is_isbn(text, 13)),
    format(
        "k8s-long-name",
        "a name of at most 253 lower-case letters, digits, \"-\" or \".\"",
        is_dns_subdomain,
    ),
    format(
        "k8s-short-name",
        "a name of at most 63 lower-case letters, digits or \"-\"",
        is_dns_label,
    ),
    format("mac", "a MAC address", is_mac),
    format("rgbcolor", "a colour such as rgb(255, 128, 0)", is_rgb),
    format("ssn", "a social security number", |text| {
        fits!(text, "[0-9]{3}[- ][0-9]{2}[- ][0-9]{4}")
    }),
    format("uri", "a URL", is_request_uri),
    format("uuid", "a UUID", |text| uuid_digits(text).is_some()),
    format("uuid3", "a UUID of version 3", |text| {
        is_uuid_of(text, b'3')
    }),
    format("uuid4", "a UUID of version 4", |text| {
        is_uuid_of(text, b'4')
    }),
    format("uuid5", "a UUID of version 5", |text| {
        is_uuid_of(text, b'5')
    }),
];

/// Kubernetes ignores the hyphens in a format's name.
pub(super) fn find(name: &str) -> Option<&'static Format> {
    let letters = |name: &str| name.replace('-', "");
    let wanted = letters(name);
    FORMATS.iter().find(|format| letters(format.name) == wanted)
}

fn is_hex(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

fn is_base64(text: &str) -> bool {
    let data = text.trim_end_matches('=');
    !text.is_empty()
        && text.len().is_multiple_of(4)
        && text.len() - data.len() <= 2
        && data
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b"+/".contains(&byte))
}

/// An address whose numbers may have leading zeros, which old Go accepted and Kubernetes kept.
fn padded_address(text: &str) -> Option<IpAddr> {
    let parts = text.split_inclusive(['.', ':']).map(|part| {
        let digits = part.trim_end_matches(['.', ':']).len();
        let zeros = part.len() - part.trim_start_matches('0').len();
        &part[zeros.min(digits.saturating_sub(1))..]
    });
    parts.collect::<String>().parse().ok()
}

fn is_cidr(text: &str) -> bool {
    scalars::is_cidr(text, padded_address)
}

fn is_mac(text: &str) -> bool {
    let has_length = |bytes: usize| matches!(bytes, 6 | 8 | 20);
    let is_grouped = |(separator, width): (char, usize)| {
        let mut groups = text.split(separator);
        has_length(groups.clone().count() * width / 2)
            && groups.all(|group| group.len() == width && is_hex(group))
    };
    [(':', 2), ('-', 2), ('.', 4)].into_iter().any(is_grouped)
        || (is_hex(text) && text.len().is_multiple_of(2) && has_length(text.len() / 2))
}

/// A name without dots may have a hyphen only as its second character, and the last label of one
/// with dots has only letters.
fn is_hostname(text: &str) -> bool {
    let has_shape = fits!(
        text,
        r"[0-9\pS\pL]-?[0-9\pS\pL]*",
        r"|(?:[0-9\pS\pL](?:[-0-9\pS\pL]*[0-9\pS\pL])?\.)+\pL\pL+"
    );
    has_shape && text.len() <= 255 && text.split('.').all(|label| label.len() <= 63)
}

/// An absolute URL or an absolute path, as Go's `url.ParseRequestURI` reads them.
fn is_request_uri(text: &str) -> bool {
    let has_sound_escapes = |part: &str| {
        part.split('%')
            .skip(1)
            .all(|rest| rest.get(..2).is_some_and(is_hex))
    };
    let target = text.split('?').next().unwrap_or_default();
    let schemed = target
        .split_once(':')
        .filter(|(scheme, _)| fits!(scheme, "[[:alpha:]][-+.[:alnum:]]*"));
    let is_sound = match schemed.map(|(_, rest)| (rest, rest.strip_prefix("//"))) {
        None => text == "*" || (target.starts_with('/') && has_sound_escapes(target)),
        Some((rest, None)) => !rest.starts_with('/') || has_sound_escapes(rest),
        Some((_, Some(rest))) => {
            let authority = rest.split('/').next().unwrap_or_default();
            let bracketed = authority
                .split_once('[')
                .and_then(|(_, host)| host.split([']', '%']).next());
            has_sound_escapes(rest)
                && bracketed.is_none_or(|address| address.parse::<Ipv6Addr>().is_ok())
                && fits!(
                    authority,
                    r"(?:[-._:~!$&'()*+,;=%@[:alnum:]]*@)?",
                    r#"(?:\[[:.[:xdigit:]]+(?:%25[^\]]*)?\]|(?:[-._~!$&'()*+,;=<>"\][:alnum:][:^ascii:]]|%(?:25|[89a-fA-F].))*)"#,
                    r"(?::[0-9]*)?"
                )
        }
    };
    is_sound && !text.chars().any(|c| c.is_ascii_control())
}

/// An address as a mail header holds it, so a display name may come first.
fn is_email(text: &str) -> bool {
    let text = text.trim_matches([' ', '\t']);
    let named = text
        .strip_suffix('>')
        .and_then(|rest| rest.rsplit_once('<'));
    let (name, address) = named.unwrap_or(("", text));
    let is_dotted = |part: &str| {
        part.split('.')
            .all(|atom| fits!(atom, r"[-!#$%&'*+/=?^_`{|}~[:alnum:][:^ascii:]]+"))
    };
    let is_literal = |domain: &str| {
        let inner = domain
            .strip_prefix('[')
            .and_then(|rest| rest.strip_suffix(']'));
        inner.is_some_and(|address| address.parse::<IpAddr>().is_ok())
    };
    fits!(name, r#"(?:"[^"]*"|[^"<>@,;:\\\[\]])*"#)
        && address.rsplit_once('@').is_some_and(|(local, domain)| {
            (is_dotted(local) || fits!(local, r#""(?:[^"\\]|\\.)+""#))
                && (is_dotted(domain) || is_literal(domain))
        })
}

fn is_date(text: &str) -> bool {
    fits!(text, "[0-9]{4}-[0-9]{2}-[0-9]{2}") && text.parse::<NaiveDate>().is_ok()
}

fn is_date_time(text: &str) -> bool {
    let mut parts = text.split(['t', 'T']);
    parts.next().is_some_and(is_date)
        && parts.next().is_some_and(|time| {
            fits!(
                time,
                "(?:[01][0-9]|2[0-3])(?::[0-5][0-9]){2}(?:.[0-9]+)?(?:[zZ]|[-+][0-9]{2}:[0-9]{2})"
            )
        })
}

fn is_rgb(text: &str) -> bool {
    let inner = text
        .strip_prefix("rgb(")
        .and_then(|rest| rest.strip_suffix(')'));
    let is_level = |level: &str| {
        level
            .parse::<u8>()
            .is_ok_and(|number| number.to_string() == level)
    };
    inner.is_some_and(|levels| {
        levels.split(',').count() == 3 && levels.split(',').map(str::trim).all(is_level)
    })
}

fn is_isbn(text: &str, length: usize) -> bool {
    let symbols: Vec<char> = text
        .chars()
        .filter(|c| !c.is_ascii_whitespace() && *c != '-')
        .collect();
    let weighed = (1..)
        .zip(&symbols)
        .map(|(place, symbol)| match (length, place, symbol) {
            (10, 10, 'X') => Some(100),
            (10, ..) => Some(symbol.to_digit(10)? * place),
            _ => Some(symbol.to_digit(10)? * if place % 2 == 0 { 3 } else { 1 }),
        });
    let modulus = if length == 10 { 11 } else { 10 };
    symbols.len() == length
        && weighed
            .sum::<Option<u32>>()
            .is_some_and(|sum| sum % modulus == 0)
}

fn is_card_number(text: &str) -> bool {
    let digits: String = text.chars().filter(char::is_ascii_digit).collect();
    let has_issuer = fits!(
        &digits,
        r"4\d{12}(?:\d{3})?|5[1-5]\d{14}|6(?:011|5\d\d)\d{12}|3[47]\d{13}",
        r"|3(?:0[0-5]|[68]\d)\d{11}|(?:2131|1800|35\d{3})\d{11}"
    );
    let values = digits
        .bytes()
        .rev()
        .map(|digit| u32::from(digit - b'0'))
        .zip([1, 2].iter().cycle());
    let luhn = values.map(|(value, weight)| value * weight / 10 + value * weight % 10);
    has_issuer && luhn.sum::<u32>() % 10 == 0
}

/// The 32 digits of a UUID, in which each of the four hyphens is optional.
fn uuid_digits(text: &str) -> Option<Vec<u8>> {
    fits!(
        text,
        "[[:xdigit:]]{8}(?:-?[[:xdigit:]]{4}){3}-?[[:xdigit:]]{12}"
    )
    .then(|| text.bytes().filter(|byte| *byte != b'-').collect())
}

fn is_uuid_of(text: &str, version: u8) -> bool {
    uuid_digits(text).is_some_and(|digits| {
        digits[12] == version && (version == b'3' || b"89abAB".contains(&digits[16]))
    })
}
