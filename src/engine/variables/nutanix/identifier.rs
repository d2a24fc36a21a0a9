//! References to things in Prism Central.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A name or a UUID. It serialises as the Nutanix provider expects it.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "lowercase", try_from = "Fields")]
pub(crate) enum Identifier {
    Name { name: String },
    Uuid { uuid: String },
}

// A structural schema has no unions, so users write one object with optional fields.
#[derive(Deserialize, JsonSchema)]
#[schemars(extend("x-kubernetes-validations" = [
    {"rule": "has(self.name) == (self.type == 'name')", "message": NAME_RULE},
    {"rule": "has(self.uuid) == (self.type == 'uuid')", "message": UUID_RULE},
    {"rule": "!has(self.uuid) || self.uuid.contains('-')", "message": "uuid must hold hyphens"},
]))]
struct Fields {
    /// Which of `name` and `uuid` is given.
    r#type: Kind,
    /// The name in Prism Central.
    #[schemars(length(min = 1))]
    name: Option<String>,
    /// The UUID in Prism Central.
    #[schemars(length(min = 36, max = 36), extend("format" = "uuid"))]
    uuid: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Kind {
    Uuid,
    Name,
}

const NAME_RULE: &str = "name must be set if type is name, and must not be set otherwise";
const UUID_RULE: &str = "uuid must be set if type is uuid, and must not be set otherwise";

impl TryFrom<Fields> for Identifier {
    type Error = &'static str;

    fn try_from(fields: Fields) -> Result<Self, Self::Error> {
        match (fields.r#type, fields.name, fields.uuid) {
            (Kind::Name, Some(name), None) => Ok(Self::Name { name }),
            (Kind::Uuid, None, Some(uuid)) => Ok(Self::Uuid { uuid }),
            (Kind::Name, None, _) | (Kind::Uuid, Some(_), _) => Err(NAME_RULE),
            (Kind::Name, _, Some(_)) | (Kind::Uuid, _, None) => Err(UUID_RULE),
        }
    }
}
