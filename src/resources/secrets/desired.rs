//! A Secret that topopatch must make.

use std::collections::BTreeMap;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};

use super::{UserSecret, metadata};
use crate::engine::generators::containerd::registry_credentials::{self, PROVIDER_API};
use crate::engine::generators::kubeadm::encryption_config;
use crate::engine::variables::control_plane::Cipher;
use crate::engine::variables::secret_keys::Key;
use crate::engine::variables::{ClusterBuiltin, FileSource};

pub(crate) const REDACTED: &str = "REDACTED";
/// The only type of Secret that a ClusterResourceSet reads.
pub(crate) const RESOURCE_SET_TYPE: &str = "addons.cluster.x-k8s.io/resource-set";

/// A Secret with one entry. It has no `Debug`, so its text cannot be logged.
pub(crate) struct DesiredSecret {
    name: String,
    r#type: &'static str,
    key: String,
    text: String,
    /// `text` without its credentials.
    outline: String,
    /// An existing Secret of this name must never be overwritten.
    pub(crate) create_once: bool,
}

impl DesiredSecret {
    /// The Secret with the static credential provider's answer, given the user's Secret for each
    /// prefix of image names.
    pub(super) fn logins(cluster: &str, logins: &BTreeMap<String, UserSecret>) -> Self {
        let response = |value: fn(&UserSecret, Key) -> &str| {
            let login = |secret| Value::from_iter(Key::LOGIN.map(|k| (k.name(), value(secret, k))));
            let auth = logins
                .iter()
                .map(|(prefix, secret)| (prefix, login(secret)));
            let response = json!({
                "apiVersion": PROVIDER_API,
                "kind": "CredentialProviderResponse",
                "cacheKeyType": "Image",
                "cacheDuration": "0s",
                "auth": auth.collect::<Value>(),
            });
            escaped_json(&response)
        };
        Self {
            name: registry_credentials::secret_name(cluster),
            r#type: "Opaque",
            key: registry_credentials::SECRET_KEY.to_owned(),
            text: response(|secret, key| secret.text(key).unwrap_or_default()),
            outline: response(|_, _| REDACTED),
            create_once: false,
        }
    }

    pub(super) fn ca(name: String, pem: &str) -> Self {
        Self {
            name,
            r#type: "Opaque",
            key: Key::Ca.name().to_owned(),
            text: pem.to_owned(),
            outline: REDACTED.to_owned(),
            create_once: false,
        }
    }

    pub(super) fn file(name: String, content: &[u8]) -> Self {
        Self {
            name,
            r#type: "Opaque",
            key: FileSource::KEY.to_owned(),
            text: BASE64_STANDARD.encode(content),
            outline: REDACTED.to_owned(),
            create_once: false,
        }
    }

    /// The Secret with the encryption key. It is never overwritten, because a new key could not
    /// read what the old one encrypted.
    pub(super) fn encryption(cluster: &str, cipher: Cipher, key: &[u8; 32]) -> Self {
        let text = encryption_config::configuration(cipher, key);
        Self {
            name: encryption_config::secret_name(cluster),
            r#type: "Opaque",
            key: encryption_config::SECRET_KEY.to_owned(),
            outline: text.replace(&BASE64_STANDARD.encode(key), REDACTED),
            text,
            create_once: true,
        }
    }

    /// Holds a manifest for a ClusterResourceSet. `outline` is the manifest without its
    /// credentials.
    pub(crate) fn resource_set(name: String, manifest: String, outline: String) -> Self {
        Self {
            name,
            r#type: RESOURCE_SET_TYPE,
            key: "secret.yaml".to_owned(),
            text: manifest,
            outline,
            create_once: false,
        }
    }

    /// The Secret with its credentials masked, for output. The API server refuses its entry's name,
    /// so applying it by mistake cannot overwrite a real key.
    pub(crate) fn redacted(self) -> Self {
        Self {
            key: format!("{} (redacted)", self.key),
            text: self.outline.clone(),
            ..self
        }
    }

    /// The object, without its owner reference, which needs the uid of a stored Cluster.
    pub(crate) fn object(&self, cluster: &ClusterBuiltin) -> Value {
        let mut metadata = metadata(cluster, &self.name);
        if self.create_once {
            metadata["annotations"] = json!({"topopatch.io/create-once": "true"});
        }
        json!({
            "apiVersion": "v1",
            "kind": "Secret",
            "metadata": metadata,
            "type": self.r#type,
            "stringData": {&self.key: self.text},
        })
    }
}

/// The login for a prefix of images in a Secret that [`DesiredSecret::logins`] once gave.
pub(super) fn earlier_login(secret: &Value, prefix: &str) -> Option<UserSecret> {
    let response = super::entry(secret, registry_credentials::SECRET_KEY)?;
    let response: Value = serde_json::from_slice(&response).ok()?;
    Some(UserSecret::of(
        &json!({"stringData": response["auth"].get(prefix)?}),
    ))
}

/// Prints JSON that is unchanged by being run as a Jinja or Go template, or read as YAML. JSON's
/// own syntax has no character that is special to those, so any such character is inside a string
/// and can be escaped.
pub(crate) fn escaped_json(value: &Value) -> String {
    let json = format!("{value:#}\n");
    let next = json.chars().skip(1).chain(['\n']);
    let escape = |(c, next): (char, char)| {
        let opens_jinja = c == '{' && "{%#".contains(next);
        let is_yaml = matches!(
            c,
            '\u{7f}'..='\u{9f}' | '\u{2028}' | '\u{2029}' | '\u{fffe}' | '\u{ffff}'
        );
        if opens_jinja || is_yaml {
            format!("\\u{:04x}", u32::from(c))
        } else {
            c.to_string()
        }
    };
    json.chars().zip(next).map(escape).collect()
}
