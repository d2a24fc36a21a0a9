//! The Prism Central account that the CCM logs in with.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::manifests::{NAMESPACE, SECRET};
use crate::resources::secrets::{PrismLogin, REDACTED};

const KEY: &str = PrismLogin::KEY;

pub(crate) struct Credentials(PrismLogin);

impl Credentials {
    /// Reads the account from `secret`. The error says what is wrong without quoting the Secret.
    pub(super) fn of(secret: &Value) -> Result<Self, &'static str> {
        let login = PrismLogin::of(secret)?;
        // Without a username, we cannot tell that this is not the account that manages machines.
        login.username.as_ref().ok_or(PrismLogin::NOT_BASIC)?;
        Ok(Self(login))
    }

    /// Whether `secret` logs in as the same user.
    pub(super) fn is_account_of(&self, secret: &Value) -> bool {
        PrismLogin::of(secret).is_ok_and(|other| other.username == self.0.username)
    }

    /// Stands in for a Secret that cannot be read.
    pub(super) fn assumed_secret() -> Value {
        let login = json!({"username": REDACTED, "password": REDACTED});
        let list = json!([{"type": "basic_auth", "data": {"prismCentral": login}}]);
        json!({"stringData": {KEY: list.to_string()}})
    }

    /// The workload cluster's Secret. Base64 needs no escaping inside quotes.
    pub(super) fn manifest(&self) -> String {
        manifest(&BASE64_STANDARD.encode(&self.0.bytes))
    }

    /// The `type` and the `data` of that Secret.
    pub(crate) fn content(&self) -> Value {
        json!({"type": "Opaque", "data": {KEY: BASE64_STANDARD.encode(&self.0.bytes)}})
    }

    pub(super) fn redacted_manifest() -> String {
        manifest(REDACTED)
    }
}

fn manifest(encoded: &str) -> String {
    format!(
        r#"apiVersion: v1
kind: Secret
metadata:
  name: {SECRET}
  namespace: {NAMESPACE}
type: Opaque
data:
  {KEY}: "{encoded}"
"#
    )
}
