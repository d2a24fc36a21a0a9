//! Calls someone else's runtime extension the way Cluster API's client does.

use std::fmt;
use std::str::FromStr;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use rustls::pki_types::CertificateDer;
use ureq::tls::{Certificate, RootCerts, TlsConfig};
use url::{Host, Url};

use super::extensions::{UNKNOWN_EXTENSION, patch_entry};
use crate::finding::{Code, Finding, did_you_mean};
use crate::hooks::wire::{API_VERSION, ExtensionHandler, Hook, Lent, Response, Status};

pub(crate) const EXTENSION_UNREACHABLE: Code = Code::error(
    "extension-unreachable",
    "A call to an extension given with `--extension` failed: there was no connection, no answer \
     in time, a certificate that `--extension-ca` does not vouch for, or an answer that is not a \
     hook response. This is an error even for a handler whose `failurePolicy` is `Ignore`.",
);

/// Cluster API's default and its highest timeout.
const DEFAULT_SECONDS: u32 = 10;
const MAX_SECONDS: u32 = 30;
const MAX_RESPONSE_BYTES: u64 = 64 << 20;

/// An extension's `NAME=URL`.
#[derive(Clone, Debug)]
pub(crate) struct Endpoint {
    pub(crate) name: String,
    url: Url,
}

impl FromStr for Endpoint {
    type Err = String;

    fn from_str(given: &str) -> Result<Self, String> {
        let (name, url) = given
            .split_once('=')
            .filter(|(name, _)| !name.is_empty())
            .ok_or("expected NAME=URL, where NAME is that of the ExtensionConfig")?;
        let url = Url::parse(url).map_err(|error| format!("the URL is not valid: {error}"))?;
        if url.scheme() != "https" {
            return Err("the URL must start with https://, as in an ExtensionConfig".into());
        }
        if !url.username().is_empty() || url.query().is_some() || url.fragment().is_some() {
            return Err("the URL may have no user, query or fragment".into());
        }
        Ok(Self {
            name: name.into(),
            url,
        })
    }
}

pub(crate) struct Remote {
    endpoint: Endpoint,
    agent: ureq::Agent,
    handlers: OnceLock<Result<Vec<ExtensionHandler>, Finding>>,
    /// The first timeout. Waiting again for each Cluster of a fleet would take hours.
    outage: OnceLock<Finding>,
}

impl Remote {
    /// Nothing is sent until a class needs the extension.
    pub(crate) fn new(endpoint: Endpoint, authorities: &[CertificateDer]) -> Self {
        let roots = authorities
            .iter()
            .map(|der| Certificate::from_der(der).to_owned());
        let tls = TlsConfig::builder()
            .unversioned_rustls_crypto_provider(Arc::new(
                rustls::crypto::aws_lc_rs::default_provider(),
            ))
            .root_certs(RootCerts::from(roots));
        // Like Go, never send a loopback address to a proxy.
        let is_local = match endpoint.url.host() {
            Some(Host::Ipv4(address)) => address.is_loopback(),
            Some(Host::Ipv6(address)) => address.is_loopback(),
            host => host == Some(Host::Domain("localhost")),
        };
        let config = ureq::Agent::config_builder()
            .tls_config(tls.build())
            .proxy(ureq::Proxy::try_from_env().filter(|_| !is_local))
            .max_redirects(0)
            .http_status_as_error(false);
        Self {
            endpoint,
            agent: config.build().into(),
            handlers: OnceLock::new(),
            outage: OnceLock::new(),
        }
    }

    pub(super) fn call(
        &self,
        hook: Hook,
        handler: &str,
        request: &Lent,
    ) -> Result<Response, Finding> {
        let handlers = self
            .handlers
            .get_or_init(|| self.discover())
            .as_ref()
            .map_err(Clone::clone)?;
        let served = handlers
            .iter()
            .filter(|served| served.request_hook.hook == hook.name());
        let Some(found) = served.clone().find(|served| served.name == handler) else {
            let name = &self.endpoint.name;
            let message = format!(
                "the extension {name:?} has no {} handler {handler:?}",
                hook.name()
            );
            let help = did_you_mean(handler, served.map(|served| served.name.as_str()));
            return Err(UNKNOWN_EXTENSION
                .at(patch_entry(), message)
                .maybe_help(help));
        };
        let seconds = found.timeout_seconds.filter(|seconds| *seconds > 0);
        let path = format!("{}/{handler}", hook.name().to_lowercase());
        self.post(
            &path,
            request,
            seconds.unwrap_or(DEFAULT_SECONDS).min(MAX_SECONDS),
        )
    }

    fn discover(&self) -> Result<Vec<ExtensionHandler>, Finding> {
        let request = Lent {
            api_version: Some(API_VERSION.into()),
            kind: Some("DiscoveryRequest".into()),
            ..Lent::default()
        };
        let response = self.post("discovery", &request, DEFAULT_SECONDS)?;
        match response.status {
            Status::Success => Ok(response.handlers),
            Status::Failure => Err(self.failure(format!("discovery failed: {}", response.message))),
        }
    }

    fn post(&self, path: &str, request: &Lent, seconds: u32) -> Result<Response, Finding> {
        if let Some(outage) = self.outage.get() {
            return Err(outage.clone());
        }
        let base = self.endpoint.url.as_str().trim_end_matches('/');
        let call = self
            .agent
            .post(format!("{base}/{API_VERSION}/{path}?timeout={seconds}s"));
        let call = call
            .config()
            .timeout_global(Some(Duration::from_secs(seconds.into())))
            .build();
        let failed = |error| self.transport_failure(&error, seconds);
        let body = serde_json::to_vec(request).map_err(|error| self.failure(error))?;
        let mut answer = call.send(body).map_err(failed)?;
        if answer.status() != 200 {
            return Err(self.failure(format!("{path} answered HTTP {}", answer.status())));
        }
        let body = answer.body_mut().with_config().limit(MAX_RESPONSE_BYTES);
        serde_json::from_slice(&body.read_to_vec().map_err(failed)?)
            .map_err(|error| self.failure(format!("{path} gave no hook response: {error}")))
    }

    fn transport_failure(&self, error: &ureq::Error, seconds: u32) -> Finding {
        let cause = match error {
            ureq::Error::Timeout(_) => {
                let outage = || self.failure(format!("no answer within {seconds} s"));
                return self.outage.get_or_init(outage).clone();
            }
            ureq::Error::Io(cause) => cause.to_string(),
            other => other.to_string(),
        };
        let help = cause.contains("certificate").then(|| {
            "the server's certificate must name the URL's host, be signed by one in \
             --extension-ca, and not itself be a CA's"
                .to_owned()
        });
        self.failure(cause).maybe_help(help)
    }

    fn failure(&self, cause: impl fmt::Display) -> Finding {
        let Endpoint { name, url } = &self.endpoint;
        let message = format!("cannot use the extension {name:?} at {url}: {cause}");
        EXTENSION_UNREACHABLE.at(patch_entry(), message)
    }
}
