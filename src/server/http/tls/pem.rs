//! A file of certificates, or of a key.

use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use x509_parser::time::ASN1Time;

/// What a file held at one moment.
#[derive(PartialEq, Eq)]
pub(super) struct Pem {
    pub(super) name: String,
    /// The file's text, or the reason why it could not be read.
    text: Result<String, String>,
}

impl Pem {
    pub(super) fn read(path: &Path) -> Self {
        // Windows tools put a byte order mark first, or write UTF-16.
        let decode = |bytes: Vec<u8>| encoding_rs::UTF_8.decode(&bytes).0.into_owned();
        Self {
            name: path.display().to_string(),
            text: std::fs::read(path).map(decode).map_err(|e| e.to_string()),
        }
    }

    pub(super) fn certificates(&self) -> Result<Vec<CertificateDer<'static>>> {
        let name = &self.name;
        let chain: Vec<_> = CertificateDer::pem_slice_iter(self.bytes()?)
            .collect::<Result<_, _>>()
            .with_context(|| format!("cannot read a certificate from {name}"))?;
        ensure!(!chain.is_empty(), "{name} holds no PEM certificate");
        Ok(chain)
    }

    pub(super) fn private_key(&self) -> Result<PrivateKeyDer<'static>> {
        // The parser's own error may quote a line of the key.
        let key = PrivateKeyDer::from_pem_slice(self.bytes()?).ok();
        let name = &self.name;
        key.with_context(|| format!("cannot read an unencrypted PEM private key from {name}"))
    }

    /// When the first of its certificates expires.
    pub(super) fn expiry(&self) -> Option<ASN1Time> {
        let certificates = self.certificates().ok()?;
        let ends = certificates.iter().filter_map(|der| {
            let (_, certificate) = x509_parser::parse_x509_certificate(der).ok()?;
            Some(certificate.validity().not_after)
        });
        ends.min_by_key(ASN1Time::timestamp)
    }

    fn bytes(&self) -> Result<&[u8]> {
        let text = self.text.as_ref().map(String::as_bytes);
        text.map_err(|cause| anyhow!("cannot read {}: {cause}", self.name))
    }
}
