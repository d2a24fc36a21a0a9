//! The Prism Central account that the CCM logs in with.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::manifests::{NAMESPACE, SECRET};
use crate::base::json;
use crate::resources::secrets::{self, REDACTED};

const KEY: &str = "credentials";

/// It has no `Debug`, so it cannot be logged.
pub(super) struct Credentials {
    /// As the user wrote them.
    bytes: Vec<u8>,
    username: String,
}

impl Credentials {
    /// The error says what is wrong with the Secret, in words that hold none of it.
    pub(super) fn of(secret: &Value) -> Result<Self, &'static str> {
        let bytes = secrets::entry(secret, KEY).ok_or("has no key credentials")?;
        let list: Vec<Value> = serde_json::from_slice(&bytes)
            .map_err(|_| "has something other than a JSON list in credentials")?;
        // The CCM reads no further.
        let first = list.first().filter(|first| first["type"] == "basic_auth");
        let first = first.ok_or("must start credentials with an entry of type basic_auth")?;
        let login = &first["data"]["prismCentral"];
        let has = |key| login[key].as_str().is_some_and(|text| !text.is_empty());
        if has("username") && has("password") {
            let username = json::text(&login["username"]).to_lowercase();
            Ok(Self { bytes, username })
        } else {
            Err("lacks the username or the password of data.prismCentral in credentials")
        }
    }

    /// Whether `secret` logs in as the same user. Directories ignore the case of a name.
    pub(super) fn is_account_of(&self, secret: &Value) -> bool {
        Self::of(secret).is_ok_and(|other| other.username == self.username)
    }

    /// Stands in for a Secret that cannot be read.
    pub(super) fn assumed_secret() -> Value {
        let login = json!({"username": REDACTED, "password": REDACTED});
        let list = json!([{"type": "basic_auth", "data": {"prismCentral": login}}]);
        json!({"stringData": {KEY: list.to_string()}})
    }

    /// The workload cluster's Secret. Base64 needs no escaping inside quotes.
    pub(super) fn manifest(&self) -> String {
        manifest(&BASE64_STANDARD.encode(&self.bytes))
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
