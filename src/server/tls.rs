//! The server's certificate.

use std::net::IpAddr;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use rustls::ServerConfig;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};

/// Reads a PEM certificate chain and its key.
pub(crate) fn from_files(cert_file: &Path, key_file: &Path) -> Result<ServerConfig> {
    let (cert_name, key_name) = (cert_file.display(), key_file.display());
    let chain = read_certificates(cert_file)?;
    let key = PrivateKeyDer::from_pem_file(key_file)
        .with_context(|| format!("cannot read an unencrypted PEM private key from {key_name}"))?;
    config(chain, key).with_context(|| format!("cannot serve {cert_name} with {key_name}"))
}

/// Reads one or more PEM certificates.
pub(crate) fn read_certificates(file: &Path) -> Result<Vec<CertificateDer<'static>>> {
    let name = file.display();
    let chain: Vec<_> = CertificateDer::pem_file_iter(file)
        .and_then(Iterator::collect)
        .with_context(|| format!("cannot read a certificate from {name}"))?;
    ensure!(!chain.is_empty(), "{name} holds no PEM certificate");
    Ok(chain)
}

/// Makes a certificate for `address` and `localhost`, and returns it as PEM too.
pub(crate) fn self_signed(address: IpAddr) -> Result<(ServerConfig, String)> {
    let names = [address.to_string(), "localhost".to_owned()];
    let made = rcgen::generate_simple_self_signed(names).context("cannot make a certificate")?;
    let key = PrivateKeyDer::Pkcs8(made.signing_key.serialize_der().into());
    Ok((config(vec![made.cert.der().clone()], key)?, made.cert.pem()))
}

fn config(
    chain: Vec<CertificateDer<'static>>,
    key: PrivateKeyDer<'static>,
) -> Result<ServerConfig, rustls::Error> {
    let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
    let mut config = ServerConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()?
        .with_no_client_auth()
        .with_single_cert(chain, key)?;
    config.alpn_protocols = vec![b"h2".to_vec(), b"http/1.1".to_vec()];
    Ok(config)
}
