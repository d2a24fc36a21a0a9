//! How the Nutanix provider reaches Prism Central.

use base64::prelude::{BASE64_STANDARD, Engine};
use schemars::JsonSchema;
use serde::Deserialize;
use url::Url;

use crate::base::scalars::Host;
use crate::engine::variables::Variable;
use crate::engine::variables::secret::Credentials;

pub(crate) const DEFAULT_PORT: u16 = 9440;

pub(crate) const PRISM_CENTRAL: Variable<PrismCentral> =
    Variable::cluster("nutanix.prismCentralEndpoint").required();

/// The Prism Central that manages the cluster's machines.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct PrismCentral {
    /// The `https://` URL of Prism Central. The default port is 9440, and a path is dropped.
    #[schemars(with = "String", pattern("^https://"), extend("format" = "uri"))]
    pub(crate) url: PrismUrl,
    /// The account that creates and deletes machines. The Nutanix provider deletes this Secret
    /// with the cluster, so each Cluster needs its own.
    pub(crate) credentials: Credentials,
    /// Skips the check of Prism Central's certificate. If unset, the class's value stays.
    pub(crate) insecure: Option<bool>,
    /// CA certificates to trust for Prism Central: a PEM file, encoded as base64. If this is set,
    /// the Nutanix provider stops checking the certificate in some of its calls.
    #[schemars(with = "Option<String>", length(min = 1, max = 1_048_576))]
    #[schemars(extend("format" = "byte"))]
    pub(crate) additional_trust_bundle: Option<TrustBundle>,
}

#[derive(Debug, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct PrismUrl {
    pub(crate) host: Host,
    pub(crate) port: u16,
}

impl TryFrom<String> for PrismUrl {
    type Error = String;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        // Under the scheme https, `Url` would forget an explicit port 443.
        let url = Url::parse(&text.replacen("https", "prism", 1))
            .map_err(|error| format!("must be a URL: {error}"))?;
        let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
        let host = host
            .parse()
            .map_err(|_| "its host must be an IP address or a DNS name")?;
        match url.port().unwrap_or(DEFAULT_PORT) {
            0 => Err("its port must be between 1 and 65535".to_owned()),
            port => Ok(Self { host, port }),
        }
    }
}

/// The decoded PEM text.
#[derive(Debug, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct TrustBundle(pub(crate) String);

impl TryFrom<String> for TrustBundle {
    type Error = &'static str;

    fn try_from(encoded: String) -> Result<Self, Self::Error> {
        let bytes = BASE64_STANDARD.decode(encoded);
        let text = String::from_utf8(bytes.map_err(|_| "must be standard base64")?);
        text.map(Self)
            .map_err(|_| "must encode PEM text, not a binary certificate")
    }
}
