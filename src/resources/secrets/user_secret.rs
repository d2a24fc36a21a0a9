//! A registry Secret of the user's.

use std::collections::BTreeMap;

use serde_json::Value;

use super::entry;
use crate::base::scalars::PastedText;
use crate::engine::variables::secret_keys::{self, Key, Keys};

pub(crate) const PEM_CERTIFICATE: &str = "-----BEGIN CERTIFICATE-----";

/// The values that topopatch reads from a Secret. It has no `Debug`, so none can be logged.
#[derive(Clone)]
pub(crate) struct UserSecret(BTreeMap<Key, Vec<u8>>);

impl UserSecret {
    pub(crate) fn of(secret: &Value) -> Self {
        let values = Key::ALL.into_iter().filter_map(|key| {
            let value = entry(secret, key.name())?;
            // Templates leave a login blank where there is none.
            (key == Key::Ca || !value.is_empty()).then_some((key, value))
        });
        Self(values.collect())
    }

    pub(crate) fn keys(&self) -> Keys {
        self.0.keys().copied().collect()
    }

    pub(crate) fn text(&self, key: Key) -> Option<&str> {
        str::from_utf8(self.0.get(&key)?).ok()
    }

    /// Says what is wrong with the Secret, without quoting its values.
    pub(crate) fn fault(&self) -> Option<&'static str> {
        self.faulty_value()
            .or_else(|| secret_keys::fault(&self.keys()))
    }

    /// Mistakes that nodes would accept at first, and fail on later.
    pub(super) fn mistakes(&self) -> Vec<String> {
        let mistake = |key: Key| {
            // In a file, a value may be a variable that is substituted later.
            let text = self.text(key).filter(|text| !text.starts_with("${"))?;
            match key {
                Key::Ca => (!text.contains(PEM_CERTIFICATE))
                    .then(|| "has no PEM certificate in ca.crt".to_owned()),
                _ => text
                    .contains(['\n', '\r'])
                    .then(|| format!("has a line break in {}", key.name())),
            }
        };
        Key::ALL.into_iter().filter_map(mistake).collect()
    }

    fn faulty_value(&self) -> Option<&'static str> {
        let ca = self.text(Key::Ca);
        if self.0.keys().any(|key| self.text(*key).is_none()) {
            Some("has a value that is not UTF-8")
        } else if ca?.trim().is_empty() {
            Some("has an empty ca.crt")
        } else if PastedText::has_jinja(ca?) {
            // The bootstrap provider pastes the CA into the user data as it is.
            Some("has text in ca.crt that cloud-init would read as Jinja")
        } else {
            None
        }
    }
}
