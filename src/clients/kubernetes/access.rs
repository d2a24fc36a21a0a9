//! Where an API server is and how we prove who we are, from a kubeconfig or from the Pod.

use std::fs;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use hyper::Uri;
use hyper::header::HeaderValue;
use kube::Config;
use kube::client::ConfigExt;
use kube::config::{AuthInfo, Cluster};
use rustls::crypto::aws_lc_rs;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName};
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::{Error, InconsistentKeys};
use secrecy::ExposeSecret;
use url::Url;

use crate::clients::https::{Proxy, Route, ServerTrust};
use crate::clients::kubernetes::failure::login_fault;
use crate::clients::kubernetes::kubeconfig::{self, Selected};

pub(crate) struct Access {
    /// The address, the namespace, and the kinds of login that kube handles.
    pub(crate) config: Config,
    pub(crate) route: Route,
    pub(crate) token: Option<Token>,
}

/// A bearer token. It is handled here because kube also sends a token file's final line break, and
/// panics on a token that is not a valid header value.
#[derive(Clone)]
pub(crate) enum Token {
    Fixed(HeaderValue),
    /// Read for each request, since whoever wrote it may renew it.
    File(String),
}

impl Access {
    pub(crate) fn of_pod() -> Result<Self> {
        let mut config = Config::incluster()?;
        let token = config.auth_info.token_file.take().map(Token::File);
        let route = Route {
            tls: tls(&config)?,
            server_name: None,
            proxy: None,
        };
        Ok(Self {
            config,
            route,
            token,
        })
    }

    pub(crate) fn of_kubeconfig(path: Option<&Path>, context: Option<&str>) -> Result<Self> {
        Self::new(kubeconfig::select(path, context)?).with_context(|| match path {
            Some(path) => format!("cannot use --kubeconfig {}", path.display()),
            None => "cannot use the kubeconfig".to_owned(),
        })
    }

    pub(super) fn new(
        Selected {
            cluster,
            mut user,
            namespace,
        }: Selected,
    ) -> Result<Self> {
        let authorities = pem(
            "certificate-authority",
            cluster.certificate_authority_data.as_deref(),
            cluster.certificate_authority.as_deref(),
        )?;
        let identity = take_identity(&mut user)?;
        let is_insecure = cluster.insecure_skip_tls_verify == Some(true);
        let wants_tls = authorities.is_some() || identity.is_some() || is_insecure;
        let mut config = Config::new(address(&cluster, wants_tls)?);
        let is_plain = config.cluster_url.scheme_str() == Some("http");
        // Like kubectl, send no credential where anyone on the way can read it.
        if is_plain {
            user = AuthInfo::default();
        }
        let token = take_token(&mut user)?;
        if let Some(exec) = user.exec.as_mut().filter(|exec| exec.provide_cluster_info) {
            let told = (&cluster).try_into().ok();
            exec.cluster =
                Some(told.context("cannot pass certificate-authority-data to the exec plugin")?);
        }
        config.auth_info = user;
        config.default_namespace = namespace;
        config.accept_invalid_certs = is_insecure;
        // With no list at all, kube loads the system's.
        config.root_cert = (authorities.is_some() || is_insecure || is_plain).then(Vec::new);

        let mut tls = tls(&config)?;
        if let Some(authorities) = authorities.filter(|_| !is_insecure) {
            let trusted = CertificateDer::pem_slice_iter(&authorities)
                .flatten()
                .collect();
            let trust = ServerTrust::new(trusted)
                .map_err(|fault| anyhow!("certificate-authority {fault}"))?;
            tls.dangerous().set_certificate_verifier(trust);
        }
        if let Some(identity) = identity {
            tls.client_auth_cert_resolver = Arc::new(SingleCertAndKey::from(identity));
        }
        let server_name = cluster
            .tls_server_name
            .map(ServerName::try_from)
            .transpose();
        let proxy = match &cluster.proxy_url {
            Some(url) => Some(
                Proxy::at(url, &config.cluster_url)
                    .map_err(|fault| anyhow!("proxy-url {fault}"))?,
            ),
            None => Proxy::from_environment(&config.cluster_url),
        };
        let route = Route {
            tls,
            server_name: server_name
                .ok()
                .context("tls-server-name is not a host name")?,
            proxy,
        };
        Ok(Self {
            config,
            route,
            token,
        })
    }
}

impl Token {
    pub(crate) fn header(&self) -> Result<HeaderValue> {
        match self {
            Self::Fixed(header) => Ok(header.clone()),
            Self::File(path) => {
                let token = fs::read_to_string(path);
                bearer(&token.with_context(|| format!("cannot read the tokenFile {path}"))?)
            }
        }
    }
}

/// Builds the TLS configuration. This runs any exec plugin, which may supply a client certificate.
fn tls(config: &Config) -> Result<rustls::ClientConfig> {
    // kube takes the process's default provider. An error means that it is set already.
    let _ = aws_lc_rs::default_provider().install_default();
    let tls = config.rustls_client_config();
    tls.map_err(|error| anyhow!(login_fault(&error, &config.auth_info)))
}

/// A server without a scheme has TLS if the kubeconfig sets any of it up.
fn address(cluster: &Cluster, wants_tls: bool) -> Result<Uri> {
    let server = cluster
        .server
        .as_deref()
        .context("its cluster has no server")?;
    let scheme = match (server.contains("://"), wants_tls) {
        (true, _) => "",
        (false, true) => "https://",
        (false, false) => "http://",
    };
    let parse = || {
        let url = Url::parse(&format!("{scheme}{server}")).ok()?;
        let origin = url.origin().ascii_serialization();
        let is_http = matches!(url.scheme(), "http" | "https");
        format!("{origin}{}", url.path())
            .parse()
            .ok()
            .filter(|_| is_http)
    };
    parse().context("its server is not an https:// or http:// URL, or a host and a port")
}

/// Returns the value of `<field>-data`, or else the content of the file that `field` names.
fn pem(field: &str, data: Option<&str>, file: Option<&str>) -> Result<Option<Vec<u8>>> {
    let decode = |data: &str| {
        let decoded = BASE64_STANDARD.decode(data.replace(['\r', '\n'], "")).ok();
        decoded.with_context(|| format!("{field}-data is not base64"))
    };
    let read = |file| fs::read(file).with_context(|| format!("cannot read the {field} {file}"));
    data.map(decode).or_else(|| file.map(read)).transpose()
}

/// Takes the client certificate and key out of `user`. rustls would parse the certificate and
/// refuse X.509 version 1, which API servers accept.
fn take_identity(user: &mut AuthInfo) -> Result<Option<CertifiedKey>> {
    let (data, file) = (
        user.client_certificate_data.take(),
        user.client_certificate.take(),
    );
    let (key_data, key_file) = (user.client_key_data.take(), user.client_key.take());
    let Some(chain) = pem("client-certificate", data.as_deref(), file.as_deref())? else {
        return Ok(None);
    };
    let chain: Vec<_> = CertificateDer::pem_slice_iter(&chain).flatten().collect();
    ensure!(
        !chain.is_empty(),
        "client-certificate holds no PEM certificate"
    );
    let key_data = key_data.as_ref().map(ExposeSecret::expose_secret);
    let key = pem("client-key", key_data, key_file.as_deref())?;
    let key = key.context("its user has a client-certificate, but no client-key")?;
    let key = PrivateKeyDer::from_pem_slice(&key).ok();
    let key = key.context("client-key holds no unencrypted PEM private key")?;
    let key = aws_lc_rs::sign::any_supported_type(&key).ok().context(
        "client-key is not an RSA key of at least 2048 bits, an ECDSA key on P-256, P-384 or P-521, or an Ed25519 key",
    )?;
    let identity = CertifiedKey::new(chain, key);
    ensure!(
        identity.keys_match() != Err(Error::InconsistentKeys(InconsistentKeys::KeyMismatch)),
        "client-key is not the key of client-certificate"
    );
    Ok(Some(identity))
}

/// A file that can be read wins over a token, and either wins over an exec plugin.
fn take_token(user: &mut AuthInfo) -> Result<Option<Token>> {
    let file = user.token_file.take().map(Token::File);
    let file = file.map(|file| file.header().map(|_| file));
    let token = match (file, user.token.take()) {
        (Some(Ok(file)), _) => file,
        (_, Some(token)) => Token::Fixed(bearer(token.expose_secret())?),
        (Some(Err(unreadable)), None) => return Err(unreadable),
        (None, None) => return Ok(None),
    };
    user.exec = None;
    Ok(Some(token))
}

fn bearer(token: &str) -> Result<HeaderValue> {
    let header = HeaderValue::try_from(format!("Bearer {}", token.trim())).ok();
    let mut header = header.context("the token has a line break or a control character")?;
    header.set_sensitive(true);
    Ok(header)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_client_certificate_need_not_be_of_version_3() {
        let made = rcgen::generate_simple_self_signed([]).unwrap();
        let mut der = made.cert.der().to_vec();
        let version = memchr::memmem::find(&der, &[0xa0, 3, 2, 1, 2]).unwrap() + 4;
        der[version] = 0;
        let body = BASE64_STANDARD.encode(&der);
        let pem = format!("-----BEGIN CERTIFICATE-----\n{body}\n-----END CERTIFICATE-----\n");
        let mut user = AuthInfo {
            client_certificate_data: Some(BASE64_STANDARD.encode(pem)),
            client_key_data: Some(
                BASE64_STANDARD
                    .encode(made.signing_key.serialize_pem())
                    .into(),
            ),
            ..AuthInfo::default()
        };
        let identity = take_identity(&mut user).unwrap().unwrap();
        assert_eq!(*identity.cert[0], der);
    }
}
