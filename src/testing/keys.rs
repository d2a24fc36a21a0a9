//! Secrets with encryption keys.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::resources::secrets::Keyring;

/// The key of the Cluster `team/demo`. Each word of `providers` is `identity` or the name of an
/// aescbc key, whose bytes follow from the name.
pub(crate) fn key_secret(providers: &str) -> Value {
    let provider = |name: &str| {
        if name == "identity" {
            return json!({"identity": {}});
        }
        let secret = BASE64_STANDARD.encode(format!("{name:-<32}"));
        json!({"aescbc": {"keys": [{"name": name, "secret": secret}]}})
    };
    let providers: Vec<_> = providers.split(' ').map(provider).collect();
    let config = json!({
        "apiVersion": "apiserver.config.k8s.io/v1",
        "kind": "EncryptionConfiguration",
        "resources": [{"resources": ["secrets", "configmaps"], "providers": providers}],
    });
    json!({
        "apiVersion": "v1",
        "kind": "Secret",
        "metadata": {"name": "demo-encryption-config", "namespace": "team"},
        "stringData": {"config": config.to_string()},
    })
}

/// The id of one of the keys of [`key_secret`].
pub(crate) fn key_id(name: &str) -> String {
    let keyring = json!(Keyring::of(&key_secret(name)).unwrap());
    keyring["secrets"][0].as_str().unwrap().to_owned()
}
