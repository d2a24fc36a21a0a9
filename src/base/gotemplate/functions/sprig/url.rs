//! URLs as Go's `net/url` splits and joins them. The `url` crate follows browsers instead, and
//! would lower the host, drop a default port and refuse a relative reference.

use std::net::Ipv6Addr;

use crate::base::gotemplate::error::{Fault, Result};
use crate::base::gotemplate::functions::escape::percent_encode;
use crate::base::gotemplate::functions::{Call, Function, fixed};
use crate::base::gotemplate::limits::Buffer;
use crate::base::gotemplate::strconv;
use crate::base::gotemplate::value::{Element, Value};

pub const FUNCTIONS: &[Function] = &[
    fixed("urlParse", 1, url_parse),
    fixed("urlJoin", 1, url_join),
];

// The punctuation that each part may hold unescaped.
const HOST: &str = "!$&'()*+,;=:[]<>\"";
const USER: &str = "$&+,;=";
const PATH: &str = "$&+,;=:@/";
const FRAGMENT: &str = "$&+,;=:@/?!()*";

#[derive(Default)]
struct Url<'a> {
    scheme: String,
    opaque: &'a str,
    userinfo: Option<String>,
    host: &'a str,
    path: String,
    query: &'a str,
    fragment: String,
}

/// The message leaves the URL out, because it may hold a password.
fn malformed(reason: &str) -> Fault {
    Fault::invalid(format!("the URL {reason}"))
}

fn url_parse(call: &Call) -> Result<Value> {
    let url = parse(call.str(0)?)?;
    let name = url
        .host
        .rsplit_once(':')
        .filter(|(_, port)| is_port(port))
        .map_or(url.host, |(name, _)| name);
    let hostname = name
        .strip_prefix('[')
        .and_then(|name| name.strip_suffix(']'))
        .unwrap_or(name);
    let map = call.heap.map(Element::Any)?;
    for (key, text) in [
        ("scheme", url.scheme.as_str()),
        ("opaque", url.opaque),
        ("userinfo", url.userinfo.as_deref().unwrap_or_default()),
        ("host", url.host),
        ("hostname", hostname),
        ("path", &url.path),
        ("query", url.query),
        ("fragment", &url.fragment),
    ] {
        map.insert(key.into(), &call.heap.string(text)?, call.heap)?;
    }
    Ok(Value::Map(map))
}

fn parse(text: &str) -> Result<Url<'_>> {
    let (text, fragment) = text.split_once('#').unwrap_or((text, ""));
    if text.contains(|c: char| c.is_ascii_control()) {
        return Err(malformed("has a control character"));
    }
    let (text, query) = text.split_once('?').unwrap_or((text, ""));
    let is_scheme = |text: &str| {
        text.starts_with(|c: char| c.is_ascii_alphabetic())
            && text
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || "+-.".contains(c))
    };
    let (scheme, mut rest) = text
        .split_once(':')
        .filter(|(scheme, _)| is_scheme(scheme))
        .unwrap_or(("", text));
    let mut url = Url {
        scheme: scheme.to_ascii_lowercase(),
        query,
        fragment: unescape(fragment)?,
        ..Url::default()
    };
    if !scheme.is_empty() && !rest.starts_with('/') {
        return Ok(Url {
            opaque: rest,
            ..url
        });
    }
    if starts_like_scheme(rest) {
        return Err(malformed(
            "has a colon in its first segment, but no scheme such as `https://`",
        ));
    }
    if let Some(after) = rest
        .strip_prefix("//")
        .filter(|after| !scheme.is_empty() || !after.starts_with('/'))
    {
        (url.host, rest) = after.split_at(after.find('/').unwrap_or(after.len()));
        if let Some((userinfo, host)) = url.host.rsplit_once('@') {
            (url.userinfo, url.host) = (Some(normalize_userinfo(userinfo)?), host);
        }
        check_host(url.host, &url.scheme)?;
    }
    Ok(Url {
        path: unescape(rest)?,
        ..url
    })
}

fn starts_like_scheme(path: &str) -> bool {
    path.split('/')
        .next()
        .is_some_and(|segment| segment.contains(':'))
}

fn is_port(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit())
}

fn is_plain(c: char, punctuation: &str) -> bool {
    c.is_ascii_alphanumeric() || "-_.~".contains(c) || punctuation.contains(c)
}

fn check_host(host: &str, scheme: &str) -> Result<()> {
    if host.contains('%') {
        return Err(Fault::unsupported(
            "escapes or an IPv6 zone in a URL's host",
        ));
    }
    let is_valid = if let Some(rest) = host.strip_prefix('[') {
        rest.split_once(']').is_some_and(|(address, port)| {
            address.parse::<Ipv6Addr>().is_ok()
                && (port.is_empty() || port.strip_prefix(':').is_some_and(is_port))
        })
    } else {
        // Other schemes may list several hosts, each with its port.
        let port = if matches!(scheme, "http" | "https") {
            host.split_once(':')
        } else {
            host.rsplit_once(':')
        };
        port.is_none_or(|(_, port)| is_port(port))
            && host
                .chars()
                .all(|c| !c.is_ascii() || c != '[' && is_plain(c, HOST))
    };
    if is_valid {
        Ok(())
    } else {
        Err(malformed("has an invalid host or port"))
    }
}

fn normalize_userinfo(text: &str) -> Result<String> {
    if !text.chars().all(|c| is_plain(c, "!$&'()*+,;=:%@")) {
        return Err(malformed("has an invalid user or password"));
    }
    let parts = text
        .splitn(2, ':')
        .map(|part| escape(&unescape(part)?, USER));
    Ok(parts.collect::<Result<Vec<_>>>()?.join(":"))
}

fn unescape(text: &str) -> Result<String> {
    let is_escape = |after: &str| {
        after
            .get(..2)
            .is_some_and(|hex| hex.bytes().all(|byte| byte.is_ascii_hexdigit()))
    };
    if !text.split('%').skip(1).all(is_escape) {
        return Err(malformed("has a `%` that starts no escape"));
    }
    strconv::utf8(percent_encoding::percent_decode_str(text).collect())
}

fn escape(text: &str, kept: &str) -> Result<String> {
    let mut out = Buffer::default();
    text.chars()
        .try_for_each(|c| percent_encode(&mut out, c, kept))?;
    Ok(out.into_string())
}

fn url_join(call: &Call) -> Result<Value> {
    let dict = call.dict(0)?;
    let part = |key: &str| match dict.get(key) {
        None => Ok("".into()),
        Some(Value::String(text)) => call.heap.budget.scan(text.len()).map(|()| text),
        Some(value) => Err(Fault::invalid(format!(
            "`{key}` must be a string, found {}",
            value.describe()
        ))),
    };
    let (scheme, opaque, host, path) = (
        part("scheme")?,
        part("opaque")?,
        part("host")?,
        part("path")?,
    );
    let userinfo = match &*part("userinfo")? {
        "" => None,
        userinfo => parse(&format!("proto://{userinfo}@host"))?.userinfo,
    };
    let path = if &*path == "*" {
        "*".into()
    } else {
        escape(&path, PATH)?
    };

    let mut url = if scheme.is_empty() {
        String::new()
    } else {
        format!("{scheme}:")
    };
    if opaque.is_empty() {
        if userinfo.is_some() || !host.is_empty() || !scheme.is_empty() && !path.is_empty() {
            url += "//";
        }
        url.extend(userinfo.map(|userinfo| userinfo + "@"));
        url += &escape(&host, HOST)?;
        if !host.is_empty() && !path.is_empty() && !path.starts_with('/') {
            url += "/";
        } else if url.is_empty() && starts_like_scheme(&path) {
            url += "./";
        }
        url += &path;
    } else {
        url += &opaque;
    }
    for (mark, text) in [
        ("?", &*part("query")?),
        ("#", &escape(&part("fragment")?, FRAGMENT)?),
    ] {
        if !text.is_empty() {
            url.extend([mark, text]);
        }
    }
    call.heap.string(url)
}
