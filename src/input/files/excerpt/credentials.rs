//! Patterns that recognise credentials where no schema identifies them. Text that might be a
//! credential is treated as one.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::address::{in_address, login_end};
use super::harmless::is_harmless;
use super::{pattern, without};

/// The end of a key whose value is a credential. `secretRef` and `tokenTTL` do not match. The word
/// "password" counts anywhere and loosely, since a finding is often about a misspelt key.
const KEY: &str = r"(?i-u:(?:pas+w|pas+ord|pas+phrase)[\w.-]*|(?:pass|pwd|token|secret|credential|auth|authorization|(?:private|api|access|secret|license|client)[_-]?key(?:-data)?)s?\b)";

/// The end of a key whose value is the address of a server.
const ADDRESS_KEY: &str = r"(?i-u:(?:proxy|repository|proxies|http|url|uri|endpoint|external|mirror|registry|registries)s?)";

/// A login with no scheme before it, as a proxy's address may have. It captures the password.
const BARE_LOGIN: &str = r#"[^\s:"'=,]:((?:\\"|[^\s"/])(?:\\"|[^\s"])*)@(?:[A-Za-z0-9_.-]+|\[[[:xdigit:]:]+\])(?::[0-9]{1,5})?(?:$|[^A-Za-z0-9_.:-]|:\s)"#;

static SCHEME: LazyLock<Regex> = LazyLock::new(|| pattern(r"://|:\\/\\/"));
static WITHOUT_SCHEME: LazyLock<Regex> = LazyLock::new(|| pattern(BARE_LOGIN));

/// Each pattern captures a value that is recognisable as a credential in any context.
static VALUES: LazyLock<[Regex; 3]> = LazyLock::new(|| {
    [
        // A command's argument.
        r#"--[\w-]*(?:password|token|secret|key)\s+("[^"]*"|'[^']*'|\S+)"#,
        // What makes a signed URL valid.
        r#"[?&;](?i-u:[\w-]*signature|sig|key)=([^\s"'&]+)"#,
        // A crypt(3) hash.
        r#"(\$+(?:\d[a-z]?|g?y|argon2\w*)\$[^\s"']+)"#,
    ]
    .map(pattern)
});
/// The ways in which scripts and data on one line pass a credential.
static IN_COMMAND: LazyLock<[Regex; 7]> = LazyLock::new(|| {
    [
        r#"\s(?:-u|--user|--proxy-user|--creds)[\s=]*["']?[^\s:]+:(\S+)"#,
        r"(?i-u:\blogin\b).*\s(?:-p|password)\s+(\S+)",
        // The path of a key's file is none.
        r#"--[\w-]*key=["']?([^\s"'/]\S*)"#,
        // A flag and its value as two items of a list.
        r#"--[\w-]*(?:password|token|secret|key)\\?["']?,\s*([^,\]]+)"#,
        &format!(r"<[\w:.-]*{KEY}[^<>]*>([^<]+)"),
        r"(.+)\|\s*(?:sudo\s+)?(?:chpasswd|.*--password-stdin)",
        r#"\b(?:stringData|data)\\?["']?\s*:\s*\{(.*)"#,
    ]
    .map(pattern)
});
static SENSITIVE_KEY: LazyLock<Regex> = LazyLock::new(|| pattern(&format!("{KEY}$")));
static AFTER_KEY: LazyLock<Regex> = LazyLock::new(|| {
    let value = r#""(?:\\.|[^"\\])*"|'(?:''|[^'])*'|[^\s{].*"#;
    pattern(&format!(
        r#"{KEY}\\?["']?(?:\s*:\s+|:|\s*=\s*|["']?,\s*"?value"?:\s*)({value})"#
    ))
});
static AFTER_BROKEN_KEY: LazyLock<Regex> =
    LazyLock::new(|| pattern(&format!(r#"{KEY}[\s"':=]*(.*)"#)));
static ADDRESS: LazyLock<Regex> = LazyLock::new(|| pattern(&format!("{ADDRESS_KEY}$")));
static BROKEN_ADDRESS: LazyLock<Regex> =
    LazyLock::new(|| pattern(&format!(r#"{ADDRESS_KEY}["']?\s*:(?:$|[^/])"#)));
/// What stands before the value in a line of YAML.
static BEFORE_VALUE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"(?-u)^[\s-]*(?:["']?[\w.-]+["']?:(?:\s+|$))?"#));
static SECRET: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r#"(?m)kind\W{1,8}Secret|stringData|(?:^|[{,])\s*\\?["']?data\\?["']?\s*:"#)
});

pub(crate) fn is_sensitive_key(key: &str) -> bool {
    SENSITIVE_KEY.is_match(key)
}

pub(super) fn is_address_key(key: &str) -> bool {
    ADDRESS.is_match(key)
}

pub(super) fn is_address_named_in(line: &str) -> bool {
    BROKEN_ADDRESS.is_match(line)
}

pub(crate) fn may_hold_secret(document: &str) -> bool {
    SECRET.is_match(document)
}

pub(super) fn is_named_in(line: &str) -> bool {
    AFTER_BROKEN_KEY.is_match(line)
}

/// The credentials in a line of a valid document, apart from the logins of URLs.
pub(super) fn in_line(line: &str) -> Vec<Range<usize>> {
    let others = [&*WITHOUT_SCHEME, &*AFTER_KEY];
    captured(line, VALUES.iter().chain(others).chain(&*IN_COMMAND))
}

/// Returns the credentials in a line of an invalid document. Quotes and colons cannot be trusted
/// there, so a value runs to the end of the line.
pub(super) fn in_broken_line(line: &str, is_below_address: bool) -> Vec<Range<usize>> {
    let mut found = in_line(line);
    found.extend(captured(line, [&*AFTER_BROKEN_KEY]));
    if is_below_address || is_address_named_in(line) || login_end(line).is_some() {
        let start = BEFORE_VALUE.find(line).map_or(0, |lead| lead.end());
        found.extend(in_address(line, start..line.len()));
    }
    found
}

/// The login of a URL in `part` of a line. It may be a bare token, and it runs to the last `@`,
/// since people do not always escape an `@`, a space or a quote. An `@` beyond `part` belongs to
/// another value.
pub(super) fn in_url(line: &str, part: Range<usize>) -> Option<Range<usize>> {
    let start = SCHEME.find_at(&line[..part.end], part.start)?.end();
    Some(start..start + login_end(&line[start..part.end])?).filter(|login| !login.is_empty())
}

/// `text` without the login of any address in it.
pub(crate) fn mask_urls(text: &str) -> Cow<'_, str> {
    if !text.contains('@') {
        return text.into();
    }
    let lines = text.split_inclusive('\n').map(|line| {
        let mut logins = captured(line, [&*WITHOUT_SCHEME]);
        logins.extend(in_url(line, 0..line.len()));
        without(line, logins)
    });
    lines.collect()
}

fn captured<'a>(line: &str, patterns: impl IntoIterator<Item = &'a Regex>) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    for pattern in patterns {
        let mut from = 0;
        while let Some(value) = pattern.captures_at(line, from).and_then(|all| all.get(1)) {
            // A value may run to the end of the line, and a credential may follow a harmless one.
            let is_shown = value.is_empty() || is_harmless(&line[..value.start()], value.as_str());
            found.extend((!is_shown).then(|| value.range()));
            let next = if is_shown { value.start() } else { value.end() };
            if next == from {
                break;
            }
            from = next;
        }
    }
    found
}
