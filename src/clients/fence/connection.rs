//! HTTP requests to one server that the fence has admitted. No redirect is followed.

use std::sync::{Arc, LazyLock};

use http_body_util::{BodyExt, Full, LengthLimitError, Limited};
use hyper::body::Bytes;
use hyper::header::{CONTENT_TYPE, HeaderName, HeaderValue};
use hyper::{Method, Request, Response, StatusCode, Uri};
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use tokio::sync::OnceCell;
use tokio::time::timeout;
use tower::BoxError;

use super::{Address, Budget, CALL_TIMEOUT, Failure, Fence};
use crate::clients::https::{self, Client, Proxy, Route, ServerTrust};

const MAX_BODY_BYTES: usize = 8 << 20;

static SYSTEM_CERTIFICATES: LazyLock<Vec<CertificateDer<'static>>> =
    LazyLock::new(|| rustls_native_certs::load_native_certs().certs);

pub(crate) type Reply = Response<Bytes>;

/// How a server proves who it is.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Trust {
    /// By a certificate from one of the system's CAs, or from one in this PEM text.
    Bundle(String),
    /// TLS with any certificate.
    Insecure,
    /// Plain HTTP.
    Plain,
}

pub(crate) struct Connection {
    address: Address,
    trust: Trust,
    fence: Arc<Fence>,
    budget: Arc<Budget>,
    client: OnceCell<Client<Full<Bytes>>>,
}

impl Connection {
    /// Nothing is resolved or sent yet.
    pub(crate) fn new(
        address: Address,
        trust: Trust,
        fence: &Arc<Fence>,
        budget: &Arc<Budget>,
    ) -> Self {
        Self {
            address,
            trust,
            fence: Arc::clone(fence),
            budget: Arc::clone(budget),
            client: OnceCell::new(),
        }
    }

    pub(crate) fn budget(&self) -> &Budget {
        &self.budget
    }

    /// A GET, or a POST if there is a JSON `body`. `path` starts with a slash.
    pub(crate) async fn call(
        &self,
        path: &str,
        login: Option<(HeaderName, HeaderValue)>,
        body: Option<String>,
    ) -> Result<Reply, Failure> {
        let is_verified = matches!(self.trust, Trust::Bundle(_));
        self.fence
            .admit(&self.address, login.is_some() && !is_verified)?;
        self.budget.take_call()?;
        let scheme = if self.trust == Trust::Plain {
            "http"
        } else {
            "https"
        };
        let mut request = Request::builder().uri(format!("{scheme}://{}{path}", self.address));
        if let Some((name, value)) = login {
            request = request.header(name, value);
        }
        if body.is_some() {
            request = request
                .method(Method::POST)
                .header(CONTENT_TYPE, "application/json");
        }
        let request = request.body(body.unwrap_or_default().into());
        let request = request.or(Err(Failure::Malformed))?;
        let exchange = timeout(CALL_TIMEOUT, self.exchange(request));
        self.budget.in_time(exchange).await?.unwrap_or_else(|_| {
            let seconds = CALL_TIMEOUT.as_secs();
            Err(Failure::Unreachable(format!(
                "it did not answer within {seconds} seconds"
            )))
        })
    }

    async fn exchange(&self, request: Request<Full<Bytes>>) -> Result<Reply, Failure> {
        let client = self
            .client
            .get_or_try_init(|| self.client(request.uri()))
            .await?;
        let response = client.request(request).await;
        let (head, body) = response
            .map_err(|error| failure(&error.into()))?
            .into_parts();
        // A refusal must be recognised even if its body breaks off.
        if head.status == StatusCode::UNAUTHORIZED {
            return Ok(Reply::from_parts(head, Bytes::new()));
        }
        let body = Limited::new(body, MAX_BODY_BYTES).collect().await;
        Ok(Reply::from_parts(
            head,
            body.map_err(|error| failure(&error))?.to_bytes(),
        ))
    }

    async fn client(&self, uri: &Uri) -> Result<Client<Full<Bytes>>, Failure> {
        let trust = match &self.trust {
            Trust::Bundle(pem) => {
                let given = CertificateDer::pem_slice_iter(pem.as_bytes()).flatten();
                ServerTrust::new(given.chain(SYSTEM_CERTIFICATES.iter().cloned()).collect()).ok()
            }
            Trust::Insecure | Trust::Plain => Some(ServerTrust::insecure()),
        };
        let tls = trust.and_then(|trust| trust.into_config().ok());
        let no_trust = || Failure::Certificate("there is no CA to verify it with".to_owned());
        let route = Route {
            tls: tls.ok_or_else(no_trust)?,
            server_name: None,
            proxy: Proxy::from_environment(uri).filter(|_| self.fence.uses_proxy),
        };
        Ok(match route.proxy {
            Some(_) => route.client(None),
            None => route.client_at(self.fence.resolve(&self.address).await?),
        })
    }
}

/// A header's value that is never shown. `None` if it has a character that a header cannot hold.
pub(crate) fn sensitive(text: &str) -> Option<HeaderValue> {
    let mut value = HeaderValue::from_str(text).ok()?;
    value.set_sensitive(true);
    Some(value)
}

fn failure(error: &BoxError) -> Failure {
    if error.is::<LengthLimitError>() {
        Failure::TooLarge
    } else if https::is_about_certificate(&**error) {
        Failure::Certificate(https::cause(&**error))
    } else {
        Failure::Unreachable(https::cause(&**error))
    }
}
