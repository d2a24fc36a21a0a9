//! The Prism Central that the environment variables of Nutanix's tools describe.

use anyhow::{Context, Result};
use base64::prelude::{BASE64_STANDARD, Engine};

use crate::clients::fence::Address;
use crate::clients::prism::Login;
use crate::engine::variables::nutanix::DEFAULT_PORT;

pub(crate) struct Environment {
    pub(crate) address: Address,
    pub(crate) is_insecure: bool,
    /// It is sent only to `address`.
    pub(super) login: Option<Login>,
    /// PEM text, which may be empty.
    pub(super) bundle: String,
}

impl Environment {
    /// `None` if `NUTANIX_ENDPOINT` is not set.
    pub(crate) fn read(variable: impl Fn(&str) -> Option<String>) -> Result<Option<Self>> {
        let get =
            |name: &str| variable(&format!("NUTANIX_{name}")).filter(|value| !value.is_empty());
        let Some(endpoint) = get("ENDPOINT") else {
            return Ok(None);
        };
        let port = get("PORT").map_or(Ok(DEFAULT_PORT), |port| port.trim().parse());
        let port = port.ok().context("NUTANIX_PORT is not a port number")?;
        let endpoint = endpoint
            .trim()
            .trim_start_matches("https://")
            .trim_end_matches('/');
        let address = Address::new(endpoint, port).or_else(|| endpoint.parse().ok());
        let login = match (
            get("API_KEY"),
            get("USERNAME").or_else(|| get("USER")),
            get("PASSWORD"),
        ) {
            (Some(key), ..) => Some(Login::api_key(&key)),
            (None, Some(user), Some(password)) => Some(Login::basic(&user, &password)),
            _ => None,
        };
        // clusterctl's templates take the bundle in base64, and Nutanix's client takes it as PEM.
        let bundle = get("ADDITIONAL_TRUST_BUNDLE").unwrap_or_default();
        let decoded = BASE64_STANDARD.decode(bundle.replace(char::is_whitespace, ""));
        Ok(Some(Self {
            address: address.context("NUTANIX_ENDPOINT is not a host name or an IP address")?,
            is_insecure: get("INSECURE").is_some_and(|value| value == "true"),
            login: login
                .map(|login| login.context("the Nutanix API key has a line break"))
                .transpose()?,
            bundle: decoded.map_or(bundle, |pem| String::from_utf8_lossy(&pem).into_owned()),
        }))
    }
}
