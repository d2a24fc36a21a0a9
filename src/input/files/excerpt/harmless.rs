//! What only looks like a credential: a path, an image's name, a digest or a certificate.

use std::ops::Range;
use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;

use super::pattern;
use crate::engine::variables::secret_keys;

/// The shortest run of base64 that is treated as a key when there is no other evidence.
const KEY_LENGTH: usize = 60;
/// The corresponding length for one segment of a path.
const TOKEN_LENGTH: usize = 20;

static BASE64: LazyLock<Regex> =
    LazyLock::new(|| pattern(&format!("[A-Za-z0-9+/]{{{KEY_LENGTH},}}=*")));
/// A word for a digest, or a line as `sha256sum` writes it. Other hexadecimal text may be a key.
static DIGEST_HINT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(?i-u)sha-?\d|digest|hash|checksum|(?:finger|thumb)print|[[:xdigit:]]{64} [ *][\w./]")
});
static CERTIFICATE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(?-u)-----BEGIN CERTIFICATE-----[\w+/=\s\\]*-----END CERTIFICATE-----")
});
/// The end of a key or a flag such as `--password-file`.
static BEFORE_PATH: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"(?i-u)(?:file|path|dir)["']?[\s:=]*$"#));
/// The end of an image's name such as `example.com/external-secrets:`.
static BEFORE_TAG: LazyLock<Regex> = LazyLock::new(|| pattern(r"[a-z0-9]/[a-z0-9._-]+:$"));
static TAG: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?-u)^(?:v?\d+\.\d|(?:v\d+|latest)\b)"));

/// Whether `value` is not a credential, although the text before it, `head`, suggests one.
pub(super) fn is_harmless(head: &str, value: &str) -> bool {
    // A rule for sudo, and our record of the names of a Secret's keys.
    head.trim_end().ends_with("NOPASSWD:")
        || head
            .trim_end_matches([' ', ':', '"'])
            .ends_with(secret_keys::ANNOTATION)
        || (value.trim_start_matches(['"', '\'']).starts_with('/') && BEFORE_PATH.is_match(head))
        || (TAG.is_match(value) && BEFORE_TAG.is_match(head))
}

/// Where `text` has certificates, which are public.
pub(super) fn certificates(text: &str) -> Vec<Range<usize>> {
    CERTIFICATE.find_iter(text).map(|pem| pem.range()).collect()
}

/// The long runs of base64 in `line` that are neither paths nor digests. `name` is the name of the
/// field that holds the line.
pub(super) fn keys(name: &str, line: &str) -> Vec<Range<usize>> {
    let mut runs = BASE64.find_iter(line).peekable();
    let has_digest = runs.peek().is_some() && [name, line].iter().any(|t| DIGEST_HINT.is_match(t));
    let is_digest =
        |step: &str| has_digest && step.len() >= 32 && step.bytes().all(|b| b.is_ascii_hexdigit());
    let is_key = |run: &str| {
        let steps: Vec<_> = run.split('/').filter(|step| !is_digest(step)).collect();
        let is_token = |step: &&str| step.len() >= TOKEN_LENGTH && is_random(step);
        let rest = steps.join("/");
        rest.len() >= KEY_LENGTH
            && (steps.len() == 1 || is_random(&rest) || steps.iter().any(is_token))
    };
    let keys = runs.filter(|run| is_key(run.as_str().trim_end_matches('=')));
    keys.map(|run| run.range()).collect()
}

/// Whether `text` looks random. Random base64 starts a new word at about 45% of its characters, and
/// camel case at about 10%.
fn is_random(text: &str) -> bool {
    let starts_word = |(a, b): &(u8, u8)| {
        (a.is_ascii_lowercase() && b.is_ascii_uppercase())
            || (a.is_ascii_alphabetic() && b.is_ascii_digit())
            || (a.is_ascii_digit() && b.is_ascii_alphabetic())
            || [a, b].contains(&&b'+')
    };
    5 * text.bytes().tuple_windows().filter(starts_word).count() > text.len()
}
