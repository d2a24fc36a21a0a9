//! Networks, as Go's `net.ParseCIDR` reads them.

use std::net::IpAddr;

/// Kubernetes has two readings of an address, which differ on leading zeros.
pub(crate) fn is_cidr(text: &str, read: impl Fn(&str) -> Option<IpAddr>) -> bool {
    text.split_once('/').is_some_and(|(address, length)| {
        let most = read(address).map(|found| if found.is_ipv4() { 32 } else { 128 });
        let fits = |most| length.parse().is_ok_and(|length: u8| length <= most);
        !length.starts_with('+') && most.is_some_and(fits)
    })
}
