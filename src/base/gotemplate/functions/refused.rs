//! Functions that users may try but that we do not run, each with the reason.

use super::{Body, Function};

const RANDOM: &str = "its result is random, so it would change on every reconcile";
const CLOCK: &str = "its result depends on the clock, so it would change on every reconcile";
const TIME: &str = "dates are not implemented, as they depend on the controller's time zone";
const CRYPTOGRAPHY: &str = "ciphers, certificates and key derivation are not implemented";

/// Functions that Cluster API has.
pub const FUNCTIONS: &[Function] = &[
    refused("ago", CLOCK),
    refused("bcrypt", RANDOM),
    refused("buildCustomCert", CRYPTOGRAPHY),
    refused("decryptAES", CRYPTOGRAPHY),
    refused("derivePassword", CRYPTOGRAPHY),
    refused("encryptAES", RANDOM),
    refused("genCA", RANDOM),
    refused("genCAWithKey", RANDOM),
    refused("genPrivateKey", RANDOM),
    refused("genSelfSignedCert", RANDOM),
    refused("genSelfSignedCertWithKey", RANDOM),
    refused("genSignedCert", RANDOM),
    refused("genSignedCertWithKey", RANDOM),
    refused("htpasswd", RANDOM),
    refused("mustDateModify", TIME),
    refused("mustToDate", TIME),
    refused("must_date_modify", TIME),
    refused("randInt", RANDOM),
    refused("shuffle", RANDOM),
    refused("toDate", TIME),
    refused("unixEpoch", TIME),
];

const fn refused(name: &'static str, reason: &'static str) -> Function {
    Function {
        name,
        arity: 0,
        is_variadic: true,
        body: Body::Refused(reason),
    }
}

/// Explains a well-known name that Cluster API does not have either.
pub fn why_undefined(name: &str) -> Option<&'static str> {
    Some(match name {
        "toYaml" | "mustToYaml" | "toYamlPretty" => {
            "it is a Helm function, and fails in Cluster API too; use `toJson`, since JSON is YAML"
        }
        "fromYaml" | "fromYamlArray" | "fromJsonArray" | "toToml" | "fromToml" | "include"
        | "tpl" | "required" | "lookup" => "it is a Helm function, and fails in Cluster API too",
        "date" | "dateInZone" | "date_in_zone" | "dateModify" | "date_modify" | "htmlDate"
        | "htmlDateInZone" | "now" | "randAlpha" | "randAlphaNum" | "randAscii" | "randBytes"
        | "randNumeric" | "uuidv4" | "env" | "expandenv" | "getHostByName" => {
            "Cluster API leaves it out of sprig, because its result is not repeatable"
        }
        _ => return None,
    })
}
