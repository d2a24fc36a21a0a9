//! A server's host and port, and the IP addresses that are never called.

use std::fmt;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::str::FromStr;

use url::{Host, Url};

/// The metadata services of Alibaba Cloud, Azure, Oracle Cloud, AWS and Google Cloud that are
/// outside the link-local ranges.
const METADATA: [IpAddr; 5] = [
    IpAddr::V4(Ipv4Addr::new(100, 100, 100, 200)),
    IpAddr::V4(Ipv4Addr::new(168, 63, 129, 16)),
    IpAddr::V4(Ipv4Addr::new(192, 0, 0, 192)),
    IpAddr::V6(Ipv6Addr::new(0xfd00, 0xec2, 0, 0, 0, 0, 0, 0x254)),
    IpAddr::V6(Ipv6Addr::new(0xfd20, 0xce, 0, 0, 0, 0, 0, 0x254)),
];

/// A host and a port. Two spellings of the same host are equal.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Address {
    host: Host,
    port: u16,
}

impl Address {
    /// `None` if `host` is neither a DNS name nor an IP address.
    pub(crate) fn new(host: &str, port: u16) -> Option<Self> {
        let host = host.parse().map(Host::Ipv6).or_else(|_| Host::parse(host));
        Some(Self {
            host: host.ok()?,
            port,
        })
    }

    pub(crate) fn of(url: &Url) -> Option<Self> {
        Some(Self {
            host: url.host()?.to_owned(),
            port: url.port_or_known_default()?,
        })
    }

    pub(crate) fn ip(&self) -> Option<IpAddr> {
        match self.host {
            Host::Ipv4(ip) => Some(ip.into()),
            Host::Ipv6(ip) => Some(ip.into()),
            Host::Domain(_) => None,
        }
    }
}

impl FromStr for Address {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parsed = text.rsplit_once(':').and_then(|(host, port)| {
            let (host, port) = (Host::parse(host).ok()?, port.parse().ok()?);
            (!text.contains('*')).then_some(Self { host, port })
        });
        parsed.ok_or("give one host and a port, as in prism.example.com:9440")
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.host, self.port)
    }
}

/// Whether a connection to `ip` could reach this machine or its cloud, and not a real server.
pub(super) fn is_forbidden(ip: IpAddr, allows_loopback: bool) -> bool {
    match with_ipv4_unwrapped(ip) {
        ip if ip.is_loopback() => !allows_loopback,
        ip if ip.is_multicast() || METADATA.contains(&ip) => true,
        IpAddr::V4(ip) => ip.is_link_local() || ip.is_broadcast() || ip.octets()[0] == 0,
        IpAddr::V6(ip) => ip.is_unicast_link_local(),
    }
}

/// The IPv4 address inside a mapped, a compatible or a NAT64 address.
fn with_ipv4_unwrapped(ip: IpAddr) -> IpAddr {
    match ip {
        IpAddr::V6(v6) if !v6.is_loopback() => match (v6.segments(), v6.octets()) {
            ([0x64, 0xff9b, 0, 0, 0, 0, ..], [.., a, b, c, d]) => [a, b, c, d].into(),
            _ => v6.to_ipv4().map_or(ip, IpAddr::V4),
        },
        _ => ip,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_addresses_of_real_servers_may_be_called() {
        let forbidden = "127.0.0.1 127.9.9.9 ::1 0.0.0.0 0.1.2.3 :: 169.254.169.254 fe80::1 \
                         224.0.0.1 ff02::1 255.255.255.255 100.100.100.200 168.63.129.16 \
                         fd00:ec2::254 ::ffff:127.0.0.1 ::ffff:169.254.169.254 ::169.254.169.254 \
                         64:ff9b::169.254.169.254 ::ffff:100.100.100.200";
        for ip in forbidden.split_whitespace() {
            assert!(is_forbidden(ip.parse().unwrap(), false), "{ip}");
        }
        for ip in "10.0.0.1 172.16.0.1 192.168.1.1 fd12::1 ::ffff:10.0.0.1".split(' ') {
            assert!(!is_forbidden(ip.parse().unwrap(), false), "{ip}");
        }
        assert!(!is_forbidden("::1".parse().unwrap(), true));
        assert!(is_forbidden("169.254.169.254".parse().unwrap(), true));
    }

    #[test]
    fn a_host_cannot_hide_another() {
        let listed: Address = "prism.example.com:9440".parse().unwrap();
        assert_eq!(Address::new("PRISM.example.com", 9440), Some(listed));
        for host in [
            "prism.example.com@other",
            "other/prism",
            "other#",
            "a:1",
            "",
        ] {
            assert_eq!(Address::new(host, 9440), None, "{host}");
        }
        let ip = |host| Address::new(host, 1).unwrap().ip().unwrap().to_string();
        assert_eq!([ip("0x7f.1"), ip("::1")], ["127.0.0.1", "::1"]);
        for text in ["prism", "https://prism:9440", "*.example.com:443"] {
            assert!(text.parse::<Address>().is_err(), "{text}");
        }
    }
}
