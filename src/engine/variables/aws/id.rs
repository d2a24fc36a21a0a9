//! The IDs of EC2 resources.
//!
//! Their form is checked when they are parsed, not by the schema. CAREN's schemas let any text
//! through, and a stricter one would block every edit of a Cluster that already holds such text.

use schemars::JsonSchema;
use serde::Deserialize;

macro_rules! resource_id {
    ($name:ident, $prefix:literal) => {
        #[derive(Debug, Deserialize, JsonSchema)]
        #[serde(try_from = "String")]
        pub(crate) struct $name(String);

        impl $name {
            /// Returns the ID unless it is empty, as it is after the substitution of an unset
            /// variable.
            pub(crate) fn given(&self) -> Option<&str> {
                Some(self.0.as_str()).filter(|id| !id.is_empty())
            }
        }

        impl TryFrom<String> for $name {
            type Error = &'static str;

            fn try_from(id: String) -> Result<Self, Self::Error> {
                if id.is_empty() || id.strip_prefix($prefix).is_some_and(is_serial) {
                    return Ok(Self(id));
                }
                Err(concat!(
                    "must be ",
                    $prefix,
                    " and then 8 or 17 hexadecimal digits in lower case"
                ))
            }
        }
    };
}

resource_id!(AmiId, "ami-");
resource_id!(SecurityGroupId, "sg-");
resource_id!(SubnetId, "subnet-");
resource_id!(VpcId, "vpc-");

fn is_serial(digits: &str) -> bool {
    matches!(digits.len(), 8 | 17)
        && digits
            .bytes()
            .all(|b| matches!(b, b'0'..=b'9' | b'a'..=b'f'))
}
