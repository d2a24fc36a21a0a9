//! The URL of an image registry.

use std::net::{IpAddr, Ipv6Addr};
use std::str::FromStr;

use serde::Deserialize;

use super::Host;

/// The message never holds the URL, which may hold a password.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum InvalidRegistryUrl {
    #[error("must start with http:// or https://")]
    Scheme,
    #[error("must not hold a login, which belongs in the Secret that credentials.secretRef names")]
    Login,
    #[error("must have a DNS name or an IP address as its host, and may have a port")]
    Host,
    #[error("must have a path of letters, digits and . _ ~ - only, with no .. segment or query")]
    Path,
}

/// A registry's URL. It has no character that is special to TOML, Jinja or a quoted shell word, and
/// its host is a harmless name for a folder.
///
/// The `url` crate would drop a default port, which containerd and the kubelet tell apart, and
/// would resolve `..` where it has to be refused.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct RegistryUrl {
    host: String,
    locator: String,
    endpoint: String,
}

impl RegistryUrl {
    /// A registry that answers over HTTPS at `address`.
    pub(crate) fn at(address: IpAddr) -> Self {
        match address {
            IpAddr::V4(address) => Self::new("https", &address.to_string(), &[]),
            IpAddr::V6(address) => Self::new("https", &format!("[{address}]"), &[]),
        }
    }

    /// The host, with its port if one was given.
    pub(crate) fn host(&self) -> &str {
        &self.host
    }

    /// The prefix of the names of the registry's images.
    pub(crate) fn locator(&self) -> &str {
        &self.locator
    }

    /// Where the distribution API serves those images.
    pub(crate) fn endpoint(&self) -> &str {
        &self.endpoint
    }

    /// The root of the distribution API, with a slash at its end.
    pub(crate) fn api_root(&self) -> String {
        let repository = self.locator.strip_prefix(&self.host).unwrap_or_default();
        format!(
            "{}/",
            self.endpoint
                .strip_suffix(repository)
                .unwrap_or(&self.endpoint)
        )
    }

    /// Whether the host is a pattern, which only the kubelet understands.
    pub(crate) fn has_wildcard(&self) -> bool {
        self.host.contains('*')
    }

    pub(crate) fn is_http(&self) -> bool {
        self.endpoint.starts_with("http://")
    }

    /// Whether the registry runs on the node itself.
    pub(crate) fn is_loopback(&self) -> bool {
        let host = without_port(&self.host).trim_matches(['[', ']']);
        host == "localhost" || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
    }

    /// A path that starts or ends with `v2` already says where the API is.
    fn new(scheme: &str, host: &str, path: &[&str]) -> Self {
        let (api, repository) = match path {
            ["v2", repository @ ..] => (&["v2"][..], repository),
            [.., "v2"] => (path, &[][..]),
            _ => (&["v2"][..], path),
        };
        let below_api = [api, repository].concat().join("/");
        Self {
            host: host.to_owned(),
            locator: [&[host], repository].concat().join("/"),
            endpoint: format!("{scheme}://{host}/{below_api}"),
        }
    }
}

impl FromStr for RegistryUrl {
    type Err = InvalidRegistryUrl;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let Some((scheme @ ("http" | "https"), rest)) = text.split_once("://") else {
            return Err(InvalidRegistryUrl::Scheme);
        };
        let (host, path) = rest.split_once('/').unwrap_or((rest, ""));
        let path: Vec<_> = path
            .split('/')
            .filter(|s| !matches!(*s, "" | "."))
            .collect();
        let is_plain = |b: u8| b.is_ascii_alphanumeric() || b"._~-".contains(&b);
        if host.contains('@') {
            Err(InvalidRegistryUrl::Login)
        } else if !is_host_and_port(host) {
            Err(InvalidRegistryUrl::Host)
        } else if path.iter().any(|s| *s == ".." || !s.bytes().all(is_plain)) {
            Err(InvalidRegistryUrl::Path)
        } else {
            Ok(Self::new(scheme, host, &path))
        }
    }
}

impl TryFrom<String> for RegistryUrl {
    type Error = InvalidRegistryUrl;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}

fn without_port(text: &str) -> &str {
    let is_port = |port: &str| !port.starts_with(['+', '0']) && port.parse::<u16>().is_ok();
    match text.rsplit_once(':') {
        Some((host, port)) if is_port(port) => host,
        _ => text,
    }
}

fn is_host_and_port(text: &str) -> bool {
    let host = without_port(text);
    match host.strip_prefix('[').and_then(|h| h.strip_suffix(']')) {
        Some(address) => address.parse::<Ipv6Addr>().is_ok(),
        None => !host.contains(':') && host.replace('*', "x").parse::<Host>().is_ok(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_api_root_appears_once() {
        let cases = [
            ("https://r.io", "r.io", "https://r.io/v2"),
            ("https://r.io:443/", "r.io:443", "https://r.io:443/v2"),
            ("http://r.io//a/./b/", "r.io/a/b", "http://r.io/v2/a/b"),
            ("https://r.io/v2/", "r.io", "https://r.io/v2"),
            ("https://r.io/v2/a", "r.io/a", "https://r.io/v2/a"),
            ("https://r.io/api/v2", "r.io", "https://r.io/api/v2"),
            ("https://[::1]:5000", "[::1]:5000", "https://[::1]:5000/v2"),
            ("https://*.r.io", "*.r.io", "https://*.r.io/v2"),
        ];
        for (text, locator, endpoint) in cases {
            let url: RegistryUrl = text.parse().unwrap();
            assert_eq!((url.locator(), url.endpoint()), (locator, endpoint));
        }
    }

    #[test]
    fn anything_else_is_refused() {
        use InvalidRegistryUrl::{Host, Login, Path, Scheme};

        let cases = [
            ("oci://r.io", Scheme),
            ("https://me:secret@r.io", Login),
            ("https://", Host),
            ("https://..", Host),
            ("https://::1", Host),
            ("https://r.io:", Host),
            ("https://r.io:65536", Host),
            ("https://r.io?a", Host),
            ("https://r.io/a/../b", Path),
            ("https://r.io/%2e%2e", Path),
            ("https://r.io/a?b", Path),
            ("https://r.io/a'b", Path),
        ];
        for (text, error) in cases {
            assert_eq!(text.parse::<RegistryUrl>(), Err(error), "{text}");
        }
    }
}
