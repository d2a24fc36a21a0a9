//! Kubernetes' names: DNS labels and subdomains, and the keys and values of labels and taints. None
//! holds a separator of the kubelet's `--register-with-taints`.

use serde::{Deserialize, Serialize};

const SYNTAX: &str = "1 to 63 letters, digits, '-', '_' or '.', with a letter or digit at each end";

/// A name such as `dedicated` or `example.com/dedicated`.
#[derive(Debug, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct QualifiedName(String);

impl TryFrom<String> for QualifiedName {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        if !is_qualified_name(&text) {
            return Err(format!(
                "must be an optional lower-case domain and '/', then {SYNTAX}"
            ));
        }
        Ok(Self(text))
    }
}

/// A value that is not empty.
#[derive(Debug, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct LabelValue(String);

impl TryFrom<String> for LabelValue {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        is_label_word(&text)
            .then_some(Self(text))
            .ok_or_else(|| format!("must be {SYNTAX}"))
    }
}

pub(crate) fn is_qualified_name(text: &str) -> bool {
    match text.split_once('/') {
        Some((domain, name)) => is_dns_subdomain(domain) && is_label_word(name),
        None => is_label_word(text),
    }
}

/// Whether the key of a label has `domain`, or a subdomain of that, before its slash.
pub(crate) fn is_in_domain(key: &str, domain: &str) -> bool {
    let prefix = key
        .split_once('/')
        .and_then(|(own, _)| own.strip_suffix(domain));
    prefix.is_some_and(|prefix| prefix.is_empty() || prefix.ends_with('.'))
}

pub(crate) fn is_label_word(text: &str) -> bool {
    const INNER: [char; 3] = ['-', '_', '.'];
    (1..=63).contains(&text.len())
        && text.trim_matches(INNER) == text
        && (text.chars()).all(|c| c.is_ascii_alphanumeric() || INNER.contains(&c))
}

pub(crate) fn is_dns_label(text: &str) -> bool {
    text.len() <= 63 && !text.contains('.') && is_dns_subdomain(text)
}

pub(crate) fn is_dns_subdomain(text: &str) -> bool {
    let is_end = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    let is_label = |label: &str| {
        label.starts_with(is_end)
            && label.ends_with(is_end)
            && label.chars().all(|c| is_end(c) || c == '-')
    };
    text.len() <= 253 && text.split('.').all(is_label)
}
