//! The header with which a client logs in to Prism Central.

use base64::prelude::{BASE64_STANDARD, Engine};
use hyper::header::{AUTHORIZATION, HeaderName, HeaderValue};

use crate::base::scalars::fingerprint;
use crate::clients::fence::sensitive;

const API_KEY: HeaderName = HeaderName::from_static("x-ntnx-api-key");

/// It has no `Debug`, so it cannot be logged.
#[derive(Clone)]
pub(crate) struct Login {
    pub(super) header: (HeaderName, HeaderValue),
    /// Equal for two logins to one account, even if their passwords differ.
    pub(crate) account: String,
}

impl Login {
    /// As in Nutanix's clients, a user with the name of the key's header has a key as its password.
    pub(crate) fn basic(username: &str, password: &str) -> Option<Self> {
        if username.eq_ignore_ascii_case(API_KEY.as_str()) {
            return Self::api_key(password);
        }
        let encoded = BASE64_STANDARD.encode(format!("{username}:{password}"));
        Some(Self {
            header: (AUTHORIZATION, sensitive(&format!("Basic {encoded}"))?),
            account: username.to_lowercase(),
        })
    }

    /// `None` if the key is empty, or cannot be sent in a header.
    pub(crate) fn api_key(key: &str) -> Option<Self> {
        Some(Self {
            header: (API_KEY, sensitive(key).filter(|key| !key.is_empty())?),
            account: fingerprint(key.as_bytes()),
        })
    }

    /// Equal only for equal logins.
    pub(crate) fn digest(&self) -> Vec<u8> {
        let digest =
            aws_lc_rs::digest::digest(&aws_lc_rs::digest::SHA256, self.header.1.as_bytes());
        digest.as_ref().to_vec()
    }
}
