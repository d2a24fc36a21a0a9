//! A Secret with a Prism Central account, as the Nutanix provider and its CCM read it.

use serde_json::Value;

use crate::base::json;

/// A Prism Central account. It has no `Debug`, so it cannot be logged.
pub(crate) struct PrismLogin {
    /// The credentials as the user wrote them.
    pub(crate) bytes: Vec<u8>,
    /// The username in lower case, since directory services ignore case. An API key has no
    /// username.
    pub(crate) username: Option<String>,
    /// `data.prismCentral` of the first entry.
    pub(crate) fields: Value,
}

impl PrismLogin {
    pub(crate) const KEY: &str = "credentials";

    /// Reads the account from `secret`. The error says what is wrong without quoting the Secret.
    pub(crate) fn of(secret: &Value) -> Result<Self, &'static str> {
        let bytes = super::entry(secret, Self::KEY).ok_or("has no key credentials")?;
        let list: Vec<Value> = serde_json::from_slice(&bytes)
            .map_err(|_| "has something other than a JSON list in credentials")?;
        // Neither the provider nor the CCM reads past the first entry.
        let first = list.first().unwrap_or(&Value::Null);
        let field = |key| json::text(&first["data"]["prismCentral"][key]);
        let username = match json::text(&first["type"]) {
            "api_key" => None,
            "basic_auth" if field("username").is_empty() || field("password").is_empty() => {
                return Err(
                    "lacks the username or the password of data.prismCentral in credentials",
                );
            }
            "basic_auth" => Some(field("username").to_lowercase()),
            _ => return Err(Self::NOT_BASIC),
        };
        let fields = first["data"]["prismCentral"].clone();
        Ok(Self {
            bytes,
            username,
            fields,
        })
    }

    pub(crate) const NOT_BASIC: &str = "must have an entry of type basic_auth first in credentials";
}
