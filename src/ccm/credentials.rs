//! The Prism Central account that the CCM logs in with.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::{NAMESPACE, SECRET};
use crate::secrets::{self, REDACTED};

const KEY: &str = "credentials";

/// The bytes as the user wrote them. It has no `Debug`, so they cannot be logged.
pub(crate) struct Credentials(Vec<u8>);

impl Credentials {
    /// The error says what is wrong with the Secret, in words that hold none of it.
    pub(crate) fn of(secret: &Value) -> Result<Self, &'static str> {
        let bytes = secrets::entry(secret, KEY).ok_or("has no key credentials")?;
        let list: Vec<Value> = serde_json::from_slice(&bytes)
            .map_err(|_| "has something other than a JSON list in credentials")?;
        // The CCM reads no further.
        let first = list.first().filter(|first| first["type"] == "basic_auth");
        let first = first.ok_or("must start credentials with an entry of type basic_auth")?;
        let login = &first["data"]["prismCentral"];
        let has = |key| login[key].as_str().is_some_and(|text| !text.is_empty());
        if has("username") && has("password") {
            Ok(Self(bytes))
        } else {
            Err("lacks the username or the password of data.prismCentral in credentials")
        }
    }

    /// Stands in for a Secret that cannot be read.
    pub(crate) fn assumed_secret() -> Value {
        let login = json!({"username": REDACTED, "password": REDACTED});
        let list = json!([{"type": "basic_auth", "data": {"prismCentral": login}}]);
        json!({"stringData": {KEY: list.to_string()}})
    }

    /// The workload cluster's Secret. Base64 needs no escaping inside quotes.
    pub(crate) fn manifest(&self) -> String {
        manifest(&BASE64_STANDARD.encode(&self.0))
    }

    pub(crate) fn redacted_manifest() -> String {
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
