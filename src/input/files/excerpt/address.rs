//! Finds credentials in text that is known to be an address.
//!
//! A login can look like anything, so only text that is clearly a scheme, a host, a port or a path
//! stays visible.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::pattern;
use crate::engine::variables::sensitive::{NO_PROXY, PROXY_VARIABLES};

/// What may stand before a login: quotes, the start of `${VAR:=default}`, and a scheme.
static LEAD: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"(?-u)^[\s"']*(?:\$\{\w+:?[=-])?(?:[A-Za-z]\w{1,7}://)?"#));
/// Matches a placeholder for a value that comes from elsewhere.
static REFERENCE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"\$\{[A-Za-z0-9_]+\}|\{\{[^}]*\}\}|^\$[A-Za-z0-9_(]+$"));
/// The syntax around a default, and a shell's quotes.
static SYNTAX: LazyLock<Regex> = LazyLock::new(|| pattern(r#"(?-u)\$\{\w+:?[=-]|[}"']"#));
static HOST_AND_PATH: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(?-u)^(?:[\w.*-]*|\[[[:xdigit:]:.]+\])(?::\d{1,5})?(?:/[\w.~%+=,/-]*)?$")
});
static DIGEST: LazyLock<Regex> = LazyLock::new(|| pattern(r"^@sha[0-9]+:[[:xdigit:]]{32}"));
/// Matches the assignment of a proxy variable. The value ends at the quote that encloses the whole
/// assignment, or else at the end of its shell word.
static PROXY: LazyLock<Regex> = LazyLock::new(|| {
    let name = format!("(?i-u:{}|{NO_PROXY})=", PROXY_VARIABLES.join("|"));
    let quoted = r#"(?:\\.|[^"\\])*"#;
    let word = format!(r#"(?:'[^']*'|"{quoted}"|\\.|[^\s'"\\;])+"#);
    pattern(&format!(
        r#""{name}({quoted})|'{name}([^']+)|{name}({word})"#
    ))
});

/// Returns the position of the `@` that ends a login. The `@` before an image's digest does not
/// count.
pub(super) fn login_end(text: &str) -> Option<usize> {
    let mut signs = text.rmatch_indices('@').map(|(at, _)| at);
    signs.find(|at| !DIGEST.is_match(&text[*at..]))
}

/// Returns the ranges of the login and the query of the address in `part` of `text`. An address of
/// an unknown form is masked whole.
pub(super) fn in_address(text: &str, part: Range<usize>) -> Vec<Range<usize>> {
    let start = part.start + LEAD.find(&text[part.clone()]).map_or(0, |lead| lead.end());
    let rest = text[start..part.end].trim_end();
    let rest = rest.trim_end_matches(['"', '\'', '\\']);
    let login = login_end(rest);
    let host = login.map_or(0, |at| at + 1);
    let query = rest[host..].find('?').map(|at| host + at);
    let place = REFERENCE.replace_all(&rest[host..query.unwrap_or(rest.len())], "0");
    let found = if HOST_AND_PATH.is_match(&SYNTAX.replace_all(&place, "")) {
        [login.map(|at| 0..at), query.map(|at| at + 1..rest.len())]
    } else {
        [Some(0..rest.len()), None]
    };
    let found = found.into_iter().flatten().filter(|mask| !mask.is_empty());
    found
        .map(|mask| start + mask.start..start + mask.end)
        .collect()
}

/// Returns the credentials in the proxy variables that a line of a script or of a systemd unit
/// sets.
pub(super) fn in_environment(line: &str) -> Vec<Range<usize>> {
    let values = PROXY.captures_iter(line).filter_map(|groups| {
        let value = groups.iter().skip(1).flatten().next()?;
        let name = groups[0]
            .trim_start_matches(['"', '\''])
            .split('=')
            .next()?;
        let is_address =
            !name.eq_ignore_ascii_case(NO_PROXY) || login_end(value.as_str()).is_some();
        is_address.then(|| value.range())
    });
    values.flat_map(|value| in_address(line, value)).collect()
}
