//! Host names and IP addresses.

use std::net::IpAddr;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("must be an IP address or a DNS name, with no scheme, port or brackets")]
pub(crate) struct InvalidHost;

/// An IP address or a DNS name, as it was spelt.
///
/// It holds no quote, space or brace, so it can go into a manifest that a class's author wrote.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct Host(String);

impl Host {
    pub(crate) fn as_str(&self) -> &str {
        &self.0
    }

    pub(crate) fn ip(&self) -> Option<IpAddr> {
        self.0.parse().ok().map(|ip: IpAddr| ip.to_canonical())
    }
}

impl TryFrom<String> for Host {
    type Error = InvalidHost;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        if text.parse::<IpAddr>().is_ok() || is_dns_name(&text) {
            Ok(Self(text))
        } else {
            Err(InvalidHost)
        }
    }
}

impl FromStr for Host {
    type Err = InvalidHost;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        text.to_owned().try_into()
    }
}

fn is_dns_name(text: &str) -> bool {
    let name = text.strip_suffix('.').unwrap_or(text);
    let is_label = |label: &str| {
        let allowed = |b: u8| b.is_ascii_alphanumeric() || matches!(b, b'-' | b'_');
        (1..=63).contains(&label.len()) && !label.starts_with('-') && label.bytes().all(allowed)
    };
    // Digits and dots alone are a mistyped address.
    let is_numeric = name.bytes().all(|b| b.is_ascii_digit() || b == b'.');
    name.len() <= 253 && !is_numeric && name.split('.').all(is_label)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn accepts_addresses_and_names() {
        for text in ["192.0.2.1", "2001:db8::1", "API.example.com.", "k8s_api"] {
            assert_eq!(text.parse::<Host>().unwrap().as_str(), text);
        }
    }

    #[test]
    fn rejects_anything_else() {
        let texts = [
            "",
            "192.0.2.256",
            "192.0.2.1:6443",
            "[2001:db8::1]",
            "https://example.com",
            "a..b",
            "a'\nb: c",
            "{{ x }}",
            "${HOST}",
        ];
        for text in texts {
            assert_eq!(text.parse::<Host>(), Err(InvalidHost), "{text}");
        }
    }
}
