//! Calls someone else's runtime extension the way Cluster API's client does.

use std::fmt;
use std::str::FromStr;
use std::sync::OnceLock;
use std::time::Duration;

use anyhow::anyhow;
use http_body_util::{BodyExt, Full, LengthLimitError, Limited};
use hyper::body::Bytes;
use hyper::{Request, StatusCode};
use rustls::pki_types::CertificateDer;
use tokio::runtime::{self, Runtime};
use tower::BoxError;
use url::Url;

use crate::base::finding::{Code, Finding, did_you_mean};
use crate::capi::wire::{API_VERSION, BorrowedRequest, ExtensionHandler, Hook, Response, Status};
use crate::clients::https::{self, Client, Proxy, Route, ServerTrust};
use crate::simulator::patch_entry;

pub(crate) const UNKNOWN_EXTENSION: Code = Code::error(
    "unknown-extension",
    "The ClusterClass names a handler (`<handler>.<ExtensionConfig>`) that does not belong to \
     topopatch or to an extension given with `--extension`. The result would be wrong without \
     that handler's patches, so pass the extension's address with `--extension`.",
);

pub(crate) const EXTENSION_UNREACHABLE: Code = Code::error(
    "extension-unreachable",
    "A call to an extension given with `--extension` failed: the connection failed, the call \
     timed out, the certificate is not trusted by `--extension-ca`, or the answer is not a hook \
     response. This is an error even for a handler whose `failurePolicy` is `Ignore`.",
);

/// Cluster API's default and its highest timeout.
const DEFAULT_SECONDS: u32 = 10;
const MAX_SECONDS: u32 = 30;
const MAX_RESPONSE_BYTES: usize = 64 << 20;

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
            .ok_or("expected NAME=URL, where NAME is the name of the ExtensionConfig")?;
        let url = Url::parse(url).map_err(|error| format!("the URL is not valid: {error}"))?;
        if url.scheme() != "https" {
            return Err("the URL must start with https://, as in an ExtensionConfig".into());
        }
        if !url.username().is_empty() || url.query().is_some() || url.fragment().is_some() {
            return Err("the URL must not have a user, a query or a fragment".into());
        }
        Ok(Self {
            name: name.into(),
            url,
        })
    }
}

pub(crate) struct Remote {
    endpoint: Endpoint,
    client: Client<Full<Bytes>>,
    /// The runtime that makes the requests, while the calling threads block.
    runtime: Runtime,
    handlers: OnceLock<Result<Vec<ExtensionHandler>, Finding>>,
    /// The first timeout, which later calls return at once. Waiting again for each Cluster of a
    /// fleet would take hours.
    outage: OnceLock<Finding>,
}

impl Remote {
    /// Nothing is sent until a class needs the extension.
    pub(crate) fn new(
        endpoint: Endpoint,
        authorities: &[CertificateDer<'static>],
    ) -> anyhow::Result<Self> {
        let trust = ServerTrust::new(authorities.to_vec())
            .map_err(|fault| anyhow!("--extension-ca {fault}"))?;
        let route = Route {
            tls: trust.into_config()?,
            server_name: None,
            proxy: Proxy::from_environment(&endpoint.url.as_str().parse()?),
        };
        let mut runtime = runtime::Builder::new_multi_thread();
        Ok(Self {
            endpoint,
            client: route.client(None),
            runtime: runtime.worker_threads(1).enable_all().build()?,
            handlers: OnceLock::new(),
            outage: OnceLock::new(),
        })
    }

    pub(crate) fn call(
        &self,
        hook: Hook,
        handler: &str,
        request: &BorrowedRequest,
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
        let request = BorrowedRequest {
            api_version: Some(API_VERSION.into()),
            kind: Some("DiscoveryRequest".into()),
            ..BorrowedRequest::default()
        };
        let response = self.post("discovery", &request, DEFAULT_SECONDS)?;
        match response.status {
            Status::Success => Ok(response.handlers),
            Status::Failure => Err(self.failure(format!("discovery failed: {}", response.message))),
        }
    }

    fn post(
        &self,
        path: &str,
        request: &BorrowedRequest,
        seconds: u32,
    ) -> Result<Response, Finding> {
        if let Some(outage) = self.outage.get() {
            return Err(outage.clone());
        }
        let base = self.endpoint.url.as_str().trim_end_matches('/');
        let url = format!("{base}/{API_VERSION}/{path}?timeout={seconds}s");
        let body = serde_json::to_vec(request).map_err(|error| self.failure(error))?;
        let limit = Duration::from_secs(seconds.into());
        let exchange = async { tokio::time::timeout(limit, self.exchange(url, body)).await };
        let Ok(answer) = self.runtime.block_on(exchange) else {
            let outage = || self.failure(format!("no answer within {seconds} s"));
            return Err(self.outage.get_or_init(outage).clone());
        };
        let (status, body) = answer.map_err(|error| self.transport_failure(&error))?;
        if status != StatusCode::OK {
            return Err(self.failure(format!("{path} answered HTTP {status}")));
        }
        serde_json::from_slice(&body)
            .map_err(|error| self.failure(format!("{path} gave no hook response: {error}")))
    }

    async fn exchange(&self, url: String, body: Vec<u8>) -> Result<(StatusCode, Bytes), BoxError> {
        let request = Request::post(url).body(body.into())?;
        let (head, body) = self.client.request(request).await?.into_parts();
        let body = Limited::new(body, MAX_RESPONSE_BYTES).collect().await?;
        Ok((head.status, body.to_bytes()))
    }

    fn transport_failure(&self, error: &BoxError) -> Finding {
        if error.is::<LengthLimitError>() {
            return self.failure(format!(
                "its answer is larger than {} MiB",
                MAX_RESPONSE_BYTES >> 20
            ));
        }
        let help = https::is_about_certificate(&**error).then(|| {
            "the server's certificate must name the URL's host, and --extension-ca must hold that \
             certificate or its CA"
                .to_owned()
        });
        self.failure(https::cause(&**error)).maybe_help(help)
    }

    fn failure(&self, cause: impl fmt::Display) -> Finding {
        let Endpoint { name, url } = &self.endpoint;
        let message = format!("cannot use the extension {name:?} at {url}: {cause}");
        EXTENSION_UNREACHABLE.at(patch_entry(), message)
    }
}
