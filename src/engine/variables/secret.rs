//! References to Secrets.

use schemars::JsonSchema;
use serde::Deserialize;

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
