//! Certificates in PEM.

use base64::prelude::{BASE64_STANDARD, Engine};
use itertools::Itertools;
use schemars::JsonSchema;
use serde::Deserialize;
use x509_parser::pem::Pem;

// Each certificate is re-encoded, so that changing line ends or comments in the input does not
// replace machines. A doc comment would become the description of every field of this type.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub(crate) struct Certificates(pub(crate) Vec<String>);

impl TryFrom<String> for Certificates {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        const NO_PEM: &str =
            "must hold certificates in PEM, each from a line -----BEGIN CERTIFICATE-----";
        let text = text.lines().map(str::trim).join("\n");
        let mut found = Vec::new();
        for block in Pem::iter_from_buffer(text.as_bytes()) {
            let block = block.map_err(|_| NO_PEM)?;
            if block.label.contains("KEY") || text.contains("PRIVATE KEY") {
                return Err("must not hold a key, only certificates");
            }
            block
                .parse_x509()
                .map_err(|_| "holds a certificate that is damaged")?;
            let lines = block
                .contents
                .chunks(48)
                .map(|line| BASE64_STANDARD.encode(line));
            found.push(format!(
                "-----BEGIN CERTIFICATE-----\n{}\n-----END CERTIFICATE-----\n",
                lines.format("\n")
            ));
        }
        if found.is_empty() {
            Err(NO_PEM)
        } else {
            Ok(Self(found))
        }
    }
}
