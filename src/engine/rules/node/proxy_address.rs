use url::Url;

use crate::base::finding::{Code, Finding};
use crate::engine::rules::{Rule, Topology};
use crate::engine::variables::node::PROXY;

const CODE: Code = Code::error(
    "invalid-proxy",
    "The address of a proxy is neither `host:port` nor a URL with the scheme `http`, `https`, \
     `socks5` or `socks5h`. containerd and the kubelet would ignore it or fail with it, and pull \
     no image.",
)
.since(2);

pub(super) const RULE: Rule = Rule { code: &CODE, check };

fn check(topology: &Topology, findings: &mut Vec<Finding>) {
    for (item, _) in topology.nodes() {
        let Some(proxy) = item.get(&PROXY) else {
            continue;
        };
        for (field, address) in [("http", &proxy.http), ("https", &proxy.https)] {
            if address
                .as_ref()
                .is_some_and(|text| !is_usable(text.as_str()))
            {
                let finding = CODE.of_field(
                    item.place(&PROXY.definition, field),
                    "is not the address of a proxy",
                );
                findings.push(finding.help(
                    "write http://HOST:PORT; in the credentials, write %23 for #, %2F for \
                     /, %3F for ? and %25 for %",
                ));
            }
        }
    }
}

/// Go's parser is stricter than ours about a login.
fn is_usable(address: &str) -> bool {
    let (scheme, rest) = address.split_once("://").unwrap_or(("http", address));
    let login = rest.rsplit_once('@').map_or("", |(login, _)| login);
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || "-._~!$&'()*+,;=:%@".contains(c);
    let is_escape = |after: &str| {
        after
            .get(..2)
            .is_some_and(|digits| u8::from_str_radix(digits, 16).is_ok())
    };
    ["http", "https", "socks5", "socks5h"].contains(&scheme.to_lowercase().as_str())
        && login.chars().all(is_allowed)
        && login.split('%').skip(1).all(is_escape)
        && !rest.contains(' ')
        && Url::parse(&format!("http://{rest}")).is_ok()
}

#[cfg(test)]
mod tests {
    #[test]
    fn an_address_is_usable_as_go_reads_it() {
        let good = [
            "proxy:3128",
            "http://proxy",
            "HTTPS://me:p%23w@[2001:db8::1]:8443/",
            "socks5://a@b:c@proxy:1080",
        ];
        let bad = [
            "proxy:port",
            "http://",
            "htp://proxy",
            "http://me:12#w@proxy",
            "http://me:100%@proxy",
            r"http://corp\me:pw@proxy",
            "proxy:3128 ",
            "proxy:70000",
        ];
        for address in good.into_iter().chain(bad) {
            assert_eq!(
                super::is_usable(address),
                good.contains(&address),
                "{address}"
            );
        }
    }
}
