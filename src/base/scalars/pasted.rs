//! Users' text on its way into cloud-init.
//!
//! The bootstrap providers build user data by pasting fields into YAML without quotes, and
//! cloud-init renders the kubeadm provider's whole document, files included, as a Jinja template.

use std::borrow::Cow;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Host;

/// The message never holds the text, which may be a credential.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum UnsafeText {
    #[error("must not hold a line break or another control character")]
    Control,
    #[error("must not hold {{{{, {{% or {{#, which cloud-init would read as Jinja")]
    Jinja,
}

// One line that can stand anywhere in user data. It has no `Debug`, as it may be a credential, and
// no doc comment, which would become the description of every field of this type.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub(crate) struct PastedText(String);

impl PastedText {
    pub(crate) fn check(text: &str) -> Result<(), UnsafeText> {
        // YAML takes the first two for line breaks, and allows none of the others.
        let is_special = |c| {
            matches!(
                c,
                '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}'
            )
        };
        if text.contains(|c: char| c.is_control() || is_special(c)) {
            Err(UnsafeText::Control)
        } else if Self::has_jinja(text) {
            Err(UnsafeText::Jinja)
        } else {
            Ok(())
        }
    }

    pub(crate) fn has_jinja(text: &str) -> bool {
        ["{{", "{%", "{#"].iter().any(|jinja| text.contains(jinja))
    }

    pub(crate) fn as_str(&self) -> &str {
        &self.0
    }

    /// Returns the text to put in a field that is pasted into YAML, so that YAML reads back this
    /// exact text. Quotes are added only where they are needed.
    pub(crate) fn as_yaml_scalar(&self) -> Cow<'_, str> {
        if is_plain_string(&self.0) {
            Cow::Borrowed(&self.0)
        } else {
            // A JSON string is a double-quoted YAML scalar.
            Cow::Owned(Value::from(self.as_str()).to_string())
        }
    }
}

impl TryFrom<String> for PastedText {
    type Error = UnsafeText;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        Self::check(&text).map(|()| Self(text))
    }
}

impl From<&Host> for PastedText {
    fn from(host: &Host) -> Self {
        Self(host.as_str().to_owned())
    }
}

impl FromStr for PastedText {
    type Err = UnsafeText;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        text.to_owned().try_into()
    }
}

/// Whether YAML 1.1, which cloud-init speaks, reads the unquoted `text` as that very string.
fn is_plain_string(text: &str) -> bool {
    const KEYWORDS: [&str; 9] = ["y", "n", "yes", "no", "on", "off", "true", "false", "null"];
    text.starts_with(|c: char| c.is_alphanumeric() || "$/_(".contains(c))
        && !text.ends_with([':', ' '])
        && !text.contains(": ")
        && !text.contains(" #")
        && !KEYWORDS.iter().any(|word| word.eq_ignore_ascii_case(text))
        && !may_be_number_or_date(text)
}

/// Numbers include `0b1`, `1_000` and the base 60 of `1:30`.
fn may_be_number_or_date(text: &str) -> bool {
    let is_part = |c: char| c.is_ascii_digit() || "_:.+- bBeEoOtTZ".contains(c);
    text.starts_with(|c: char| c.is_ascii_digit())
        && text.matches('.').count() <= 1
        && (text.starts_with("0x") || text.starts_with("0X") || text.chars().all(is_part))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::yaml;

    fn scalar(text: &str) -> String {
        let text: PastedText = text.parse().unwrap();
        text.as_yaml_scalar().into_owned()
    }

    #[test]
    fn ordinary_text_gets_no_quotes() {
        let texts = [
            "ALL=(ALL) NOPASSWD:ALL",
            "$y$j9T$salt$hash/.",
            "ssh-ed25519 AAAA+/= me@host#1",
            "0.pool.ntp.org",
            "192.0.2.1",
            "2001:db8::1",
        ];
        for text in texts {
            assert_eq!(scalar(text), text);
        }
    }

    #[test]
    fn text_that_yaml_would_misread_is_quoted() {
        let syntax = [
            "", "a: b", "a #b", "a:", " a", "a ", "*", "!", "'a'", "\"\\", "[a]", "- a",
        ];
        let types = [
            "No",
            "null",
            "~",
            "1000",
            "0x1F",
            "1.5e3",
            "1:2:3:4:5:6:7:8",
            "2024-01-01",
        ];
        for text in syntax.into_iter().chain(types) {
            let quoted = scalar(text);
            assert!(quoted.starts_with('"'), "{text}");
            assert_eq!(yaml::value_from_str(&quoted).unwrap(), text);
        }
    }

    #[test]
    fn what_no_quoting_can_protect_is_refused() {
        for text in ["a\nb", "a\r", "\t", "\0", "\u{85}", "\u{2028}"] {
            assert_eq!(PastedText::check(text), Err(UnsafeText::Control));
        }
        for text in ["{{ a }}", "a{%", "{#"] {
            assert_eq!(PastedText::check(text), Err(UnsafeText::Jinja));
        }
    }
}
