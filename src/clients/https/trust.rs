//! Verifies certificates against a list of trusted ones.
//!
//! Go accepts a certificate that is itself on the list, even if it is marked as a CA, as those from
//! `openssl req -x509` are. rustls only follows chains, and refuses such a certificate.

use std::sync::Arc;

use anyhow::{Context, Result};
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{WebPkiServerVerifier, verify_server_name};
use rustls::crypto::{self, WebPkiSupportedAlgorithms, aws_lc_rs};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme,
};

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
    /// `None` if any certificate is accepted.
    chains: Option<Arc<WebPkiServerVerifier>>,
}

impl ServerTrust {
    /// Builds the verifier. Like Go, it skips a certificate that it cannot parse.
    pub(crate) fn new(trusted: Vec<CertificateDer<'static>>) -> Result<Arc<Self>> {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(trusted.iter().cloned());
        let provider = aws_lc_rs::default_provider().into();
        let chains = WebPkiServerVerifier::builder_with_provider(roots.into(), provider).build();
        let chains = chains.ok().context("holds no valid PEM certificate")?;
        let chains = Some(chains);
        Ok(Arc::new(Self { trusted, chains }))
    }

    /// Accepts any certificate, for a server that the user has marked as insecure.
    pub(crate) fn insecure() -> Arc<Self> {
        let (trusted, chains) = (Vec::new(), None);
        Arc::new(Self { trusted, chains })
    }

    /// The settings of a client that has no certificate of its own.
    pub(crate) fn into_config(self: Arc<Self>) -> Result<ClientConfig, Error> {
        let builder = ClientConfig::builder_with_provider(aws_lc_rs::default_provider().into());
        let builder = builder.with_safe_default_protocol_versions()?.dangerous();
        Ok(builder
            .with_custom_certificate_verifier(self)
            .with_no_client_auth())
    }
}

fn algorithms() -> WebPkiSupportedAlgorithms {
    aws_lc_rs::default_provider().signature_verification_algorithms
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
        let Some(chains) = &self.chains else {
            return Ok(ServerCertVerified::assertion());
        };
        let Some(verdict) = verify_listed(leaf, &self.trusted, Purpose::Server, now) else {
            return chains.verify_server_cert(leaf, intermediates, name, ocsp, now);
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
        crypto::verify_tls12_signature(message, leaf, signature, &algorithms())
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        crypto::verify_tls13_signature(message, leaf, signature, &algorithms())
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        algorithms().supported_schemes()
    }
}
