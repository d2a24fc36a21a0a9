//! Verifies certificates against a list of trusted ones.
//!
//! Go accepts a certificate that is itself on the list, even if it is marked as a CA, as those from
//! `openssl req -x509` are. rustls only follows chains, and refuses such a certificate.

use std::sync::Arc;

use anyhow::{Context, Result};
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{WebPkiServerVerifier, verify_server_name};
use rustls::crypto::aws_lc_rs;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};

#[derive(Clone, Copy)]
pub(crate) enum Purpose {
    Server,
    Client,
}

/// Verifies a certificate that is itself in `trusted`, without checking its names. Returns `None`
/// for any other certificate.
pub(crate) fn verify_listed(
    certificate: &CertificateDer,
    trusted: &[CertificateDer],
    purpose: Purpose,
    now: UnixTime,
) -> Option<Result<(), Error>> {
    let verify = || {
        let parsed = x509_parser::parse_x509_certificate(certificate);
        let (_, parsed) = parsed.or(Err(CertificateError::BadEncoding))?;
        let usage = parsed.extended_key_usage();
        let usage = usage.or(Err(CertificateError::BadEncoding))?;
        let is_meant = usage.is_none_or(|usage| match purpose {
            Purpose::Server => usage.value.any || usage.value.server_auth,
            Purpose::Client => usage.value.any || usage.value.client_auth,
        });
        let (now, validity) = (now.as_secs().cast_signed(), parsed.validity());
        if now < validity.not_before.timestamp() {
            Err(CertificateError::NotValidYet)
        } else if now > validity.not_after.timestamp() {
            Err(CertificateError::Expired)
        } else {
            is_meant
                .then_some(())
                .ok_or(CertificateError::InvalidPurpose)
        }
    };
    (trusted.contains(certificate)).then(|| verify().map_err(Error::from))
}

/// Verifies a server against some certificates, and no others.
#[derive(Debug)]
pub(crate) struct ServerTrust {
    trusted: Vec<CertificateDer<'static>>,
    chains: Arc<WebPkiServerVerifier>,
}

impl ServerTrust {
    /// Builds the verifier. Like Go, it skips a certificate that it cannot parse.
    pub(crate) fn new(trusted: Vec<CertificateDer<'static>>) -> Result<Arc<Self>> {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(trusted.iter().cloned());
        let provider = aws_lc_rs::default_provider().into();
        let chains = WebPkiServerVerifier::builder_with_provider(roots.into(), provider).build();
        let chains = chains.ok().context("holds no valid PEM certificate")?;
        Ok(Arc::new(Self { trusted, chains }))
    }
}

impl ServerCertVerifier for ServerTrust {
    fn verify_server_cert(
        &self,
        leaf: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let Some(verdict) = verify_listed(leaf, &self.trusted, Purpose::Server, now) else {
            return (self.chains).verify_server_cert(leaf, intermediates, name, ocsp, now);
        };
        verdict?;
        verify_server_name(&ParsedCertificate::try_from(leaf)?, name)?;
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.chains.verify_tls12_signature(message, leaf, signature)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.chains.verify_tls13_signature(message, leaf, signature)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.chains.supported_verify_schemes()
    }
}
