//! The server's certificate, and the authorities that vouch for its callers.

mod clients;
mod pem;
mod reload;

use std::net::IpAddr;
use std::path::Path;
use std::sync::{Arc, LazyLock};

use anyhow::{Context, Result};
use rustls::ServerConfig;
use rustls::crypto::{CryptoProvider, aws_lc_rs};
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::server::{ClientHello, ResolvesServerCert};
use rustls::sign::CertifiedKey;
use tokio::sync::watch;
use tokio_rustls::TlsAcceptor;

pub(super) use clients::Caller;
pub(crate) use clients::ClientAuthorities;
use pem::Pem;

static PROVIDER: LazyLock<Arc<CryptoProvider>> =
    LazyLock::new(|| Arc::new(aws_lc_rs::default_provider()));

/// The certificate and key that the next handshake gets.
#[derive(Debug)]
pub(crate) struct Identity(watch::Receiver<Arc<CertifiedKey>>);

impl Identity {
    /// Reads a PEM certificate chain and its key, and again whenever they change.
    pub(crate) fn from_files(cert_file: &Path, key_file: &Path) -> Result<Self> {
        let followed = reload::follow("serving", [cert_file, key_file], |[cert, key]| {
            CertifiedKey::from_der(cert.certificates()?, key.private_key()?, &PROVIDER)
                .with_context(|| format!("cannot serve {} with {}", cert.name, key.name))
        });
        followed.map(Self)
    }

    /// Makes a certificate for `address` and `localhost`, and returns it as PEM too.
    pub(crate) fn self_signed(address: IpAddr) -> Result<(Self, String)> {
        let names = [address.to_string(), "localhost".to_owned()];
        let made =
            rcgen::generate_simple_self_signed(names).context("cannot make a certificate")?;
        let key = PrivateKeyDer::Pkcs8(made.signing_key.serialize_der().into());
        let pair = CertifiedKey::from_der(vec![made.cert.der().clone()], key, &PROVIDER)?;
        Ok((Self(watch::channel(Arc::new(pair)).1), made.cert.pem()))
    }
}

impl ResolvesServerCert for Identity {
    fn resolve(&self, _: ClientHello<'_>) -> Option<Arc<CertifiedKey>> {
        Some(Arc::clone(&self.0.borrow()))
    }
}

/// All that a handshake needs.
#[derive(Clone)]
pub(crate) struct Tls {
    pub(super) acceptor: TlsAcceptor,
    pub(super) clients: Option<ClientAuthorities>,
}

impl Tls {
    pub(crate) fn new(identity: Identity, clients: Option<ClientAuthorities>) -> Result<Self> {
        let config = ServerConfig::builder_with_provider(Arc::clone(&PROVIDER))
            .with_safe_default_protocol_versions()?;
        let config = match clients {
            Some(_) => config.with_client_cert_verifier(Arc::new(clients::ProofOfKey)),
            None => config.with_no_client_auth(),
        };
        let mut config = config.with_cert_resolver(Arc::new(identity));
        config.alpn_protocols = vec![b"h2".to_vec(), b"http/1.1".to_vec()];
        let acceptor = Arc::new(config).into();
        Ok(Self { acceptor, clients })
    }
}

/// Reads one or more PEM certificates.
pub(crate) fn read_certificates(file: &Path) -> Result<Vec<CertificateDer<'static>>> {
    Pem::read(file).certificates()
}
