//! The string formats that Kubernetes checks, which are not those of JSON Schema.

use std::net::Ipv4Addr;

use base64::prelude::{BASE64_STANDARD, Engine};

pub(super) struct Format {
    pub(super) name: &'static str,
    /// Completes "must be ...".
    pub(super) expected: &'static str,
    pub(super) accepts: fn(&str) -> bool,
}

pub(super) const FORMATS: &[Format] = &[
    Format {
        name: "byte",
        expected: "standard base64 on one line",
        accepts: |text| BASE64_STANDARD.decode(text).is_ok(),
    },
    Format {
        name: "ipv4",
        expected: "an IPv4 address",
        accepts: |text| text.parse::<Ipv4Addr>().is_ok(),
    },
    Format {
        name: "uri",
        expected: "a URL",
        accepts: |text| text.starts_with('/') || url::Url::parse(text).is_ok(),
    },
    Format {
        name: "uuid",
        expected: "a UUID",
        accepts: is_uuid,
    },
];

pub(super) fn find(name: &str) -> Option<&'static Format> {
    FORMATS.iter().find(|format| format.name == name)
}

/// Each of the four hyphens is optional.
fn is_uuid(text: &str) -> bool {
    let groups = [8, 4, 4, 4, 12].into_iter().enumerate();
    let rest = groups.into_iter().try_fold(text, |rest, (group, length)| {
        let rest = rest.strip_prefix('-').filter(|_| group > 0).unwrap_or(rest);
        let (digits, rest) = rest.split_at_checked(length)?;
        digits
            .bytes()
            .all(|b| b.is_ascii_hexdigit())
            .then_some(rest)
    });
    rest == Some("")
}
