//! Client certificates.
//!
//! The handshake only proves that a caller has the key of what it presents. Whether that is
//! trusted is decided for each call, because:
//!
//! - the API server calls the webhook on the same port, with no certificate or with another CA's;
//! - a connection can outlive both its certificate and the CA's place in the file;
//! - a refusal can then say what is wrong, which a TLS alert cannot.

use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use rustls::client::danger::HandshakeSignatureValid;
use rustls::crypto::{verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::{CertificateDer, UnixTime};
use rustls::server::WebPkiClientVerifier;
use rustls::server::danger::{ClientCertVerified, ClientCertVerifier};
use rustls::{
    CertificateError, DigitallySignedStruct, DistinguishedName, Error, RootCertStore,
    SignatureScheme,
};
use tokio::sync::watch;

use super::{PROVIDER, reload};
use crate::clients::https::{Purpose, certificate_fault, verify_listed};
use crate::server::http::refusal::Refusal;

/// Checking a chain costs as much as a whole hook call, so the result is kept for this long.
const RECHECK_AFTER: Duration = Duration::from_mins(1);

struct Verifier {
    trusted: Vec<CertificateDer<'static>>,
    chains: Arc<dyn ClientCertVerifier>,
}

/// The CAs of `--client-ca-file`, as they are now.
#[derive(Clone)]
pub(crate) struct ClientAuthorities(watch::Receiver<Arc<Verifier>>);

impl ClientAuthorities {
    pub(crate) fn from_file(file: &Path) -> Result<Self> {
        let followed = reload::follow("client-ca", [file], |[pem]| {
            let mut roots = RootCertStore::empty();
            let trusted = pem.certificates()?;
            for certificate in &trusted {
                let added = roots.add(certificate.clone());
                added.with_context(|| format!("cannot trust a certificate of {}", pem.name))?;
            }
            let provider = Arc::clone(&PROVIDER);
            let builder = WebPkiClientVerifier::builder_with_provider(roots.into(), provider);
            let chains = builder.build()?;
            Ok(Verifier { trusted, chains })
        });
        followed.map(Self)
    }
}

/// What one connection presented.
pub(in crate::server::http) struct Caller {
    authorities: ClientAuthorities,
    chain: Vec<CertificateDer<'static>>,
    /// The verifier that last accepted `chain`, and when.
    accepted: Mutex<Option<(Arc<Verifier>, Instant)>>,
}

impl Caller {
    pub(in crate::server::http) fn new(
        authorities: ClientAuthorities,
        chain: Option<&[CertificateDer<'static>]>,
    ) -> Self {
        Self {
            authorities,
            chain: chain.unwrap_or_default().to_vec(),
            accepted: Mutex::default(),
        }
    }

    pub(in crate::server::http) fn authenticate(&self) -> Result<(), Refusal> {
        let (leaf, intermediates) = self.chain.split_first().ok_or(Refusal::NoCertificate)?;
        let verifier = Arc::clone(&self.authorities.0.borrow());
        let mut accepted = self.accepted.lock().unwrap_or_else(PoisonError::into_inner);
        let still_holds = |(by, at): &(Arc<Verifier>, Instant)| {
            Arc::ptr_eq(by, &verifier) && at.elapsed() < RECHECK_AFTER
        };
        if !accepted.as_ref().is_some_and(still_holds) {
            let now = UnixTime::now();
            let by_chain = || {
                (verifier.chains)
                    .verify_client_cert(leaf, intermediates, now)
                    .map(drop)
            };
            let verdict = verify_listed(leaf, &verifier.trusted, Purpose::Client, now);
            verdict.unwrap_or_else(by_chain).map_err(untrusted)?;
            *accepted = Some((verifier, Instant::now()));
        }
        Ok(())
    }
}

fn untrusted(error: Error) -> Refusal {
    Refusal::UntrustedCertificate(match error {
        Error::InvalidCertificate(
            CertificateError::UnknownIssuer | CertificateError::BadSignature,
        ) => "no CA of --client-ca-file has signed it".to_owned(),
        Error::InvalidCertificate(
            CertificateError::InvalidPurpose | CertificateError::InvalidPurposeContext { .. },
        ) => "it is not for client authentication".to_owned(),
        Error::InvalidCertificate(fault) => format!("it {}", certificate_fault(&fault)),
        other => other.to_string(),
    })
}

/// Requests a client certificate. It accepts any certificate whose key the caller has, and also a
/// caller without one.
#[derive(Debug)]
pub(super) struct ProofOfKey;

impl ClientCertVerifier for ProofOfKey {
    fn client_auth_mandatory(&self) -> bool {
        false
    }

    fn root_hint_subjects(&self) -> &[DistinguishedName] {
        &[]
    }

    fn verify_client_cert(
        &self,
        _: &CertificateDer<'_>,
        _: &[CertificateDer<'_>],
        _: UnixTime,
    ) -> Result<ClientCertVerified, Error> {
        Ok(ClientCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let algorithms = &PROVIDER.signature_verification_algorithms;
        verify_tls12_signature(message, certificate, signature, algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let algorithms = &PROVIDER.signature_verification_algorithms;
        verify_tls13_signature(message, certificate, signature, algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        let algorithms = &PROVIDER.signature_verification_algorithms;
        algorithms.supported_schemes()
    }
}

#[cfg(test)]
mod tests {
    use rcgen::{BasicConstraints, CertificateParams, IsCa, KeyPair};

    use super::*;

    #[tokio::test]
    async fn a_certificate_that_is_its_own_ca_is_accepted_if_it_is_in_the_file() {
        let [listed, other] = [(); 2].map(|()| {
            let mut params = CertificateParams::default();
            params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
            params.self_signed(&KeyPair::generate().unwrap()).unwrap()
        });
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, listed.pem()).unwrap();
        let authorities = ClientAuthorities::from_file(file.path()).unwrap();
        let is_accepted = |certificate: rcgen::Certificate| {
            let caller = Caller::new(authorities.clone(), Some(&[certificate.into()]));
            caller.authenticate().is_ok()
        };
        assert_eq!([listed, other].map(is_accepted), [true, false]);
    }
}
