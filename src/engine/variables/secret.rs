//! References to Secrets.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::base::scalars::fingerprint;

/// Where the credentials are kept.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Credentials {
    pub(crate) secret_ref: SecretRef,
}

/// A Secret in the Cluster's namespace.
#[derive(Debug, Deserialize, JsonSchema)]
pub(crate) struct SecretRef {
    /// The name of the Secret.
    #[schemars(length(min = 1, max = 253))]
    pub(crate) name: String,
}

/// Where the content is kept.
#[derive(Debug, Deserialize, JsonSchema)]
pub(crate) struct FileSource {
    pub(crate) secret: SecretKey,
}

/// One value of a Secret in the Cluster's namespace.
#[derive(Debug, Deserialize, JsonSchema)]
pub(crate) struct SecretKey {
    /// The name of the Secret.
    #[schemars(
        length(min = 1, max = 253),
        pattern("^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$")
    )]
    pub(crate) name: String,
    /// The key in its data.
    #[schemars(length(min = 1, max = 253), pattern("^[-._a-zA-Z0-9]+$"))]
    pub(crate) key: String,
}

impl FileSource {
    /// The key in the Secret that [`Self::copy`] names.
    pub(crate) const KEY: &str = "content";

    /// The name of the controller's copy of the value, which is in base64. A bootstrap provider
    /// would paste the value itself into YAML and Jinja, which would alter some text.
    pub(crate) fn copy(&self, cluster: &str) -> String {
        let SecretKey { name, key } = &self.secret;
        let id = fingerprint(format!("{name}/{key}").as_bytes());
        format!("{}{id}", Self::prefix(cluster))
    }

    /// The prefix of the name of every copy.
    pub(crate) fn prefix(cluster: &str) -> String {
        format!("{cluster}-file-")
    }

    /// An entry of `files` with this content.
    pub(crate) fn file(&self, cluster: &str, path: &str, permissions: &str) -> Value {
        json!({
            "path": path,
            "permissions": permissions,
            "encoding": "base64",
            "contentFrom": {"secret": {"name": self.copy(cluster), "key": Self::KEY}},
        })
    }
}
