//! An HTTPS server on loopback, and the answers that make it a small Prism Central.

use std::convert::Infallible;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex};

use http_body_util::Full;
use hyper::body::{Bytes, Incoming};
use hyper::server::conn::http1;
use hyper::{HeaderMap, Request, Response};
use hyper_util::rt::TokioIo;
use regex::Regex;
use rustls::pki_types::PrivateKeyDer;
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio_rustls::TlsAcceptor;

use crate::base::yaml;

pub(crate) type Reply = Response<Full<Bytes>>;

/// A request's decoded path and query, and its headers.
#[derive(Clone, Debug)]
pub(crate) struct Seen {
    pub(crate) target: String,
    pub(crate) headers: HeaderMap,
}

pub(crate) struct Server {
    pub(crate) address: SocketAddr,
    /// Its self-signed certificate, as PEM.
    pub(crate) certificate: String,
    seen: Arc<Mutex<Vec<Seen>>>,
}

impl Server {
    /// A request for which `answer` gives `None` is never answered.
    pub(crate) async fn start(
        answer: impl Fn(&Seen) -> Option<Reply> + Send + Sync + 'static,
    ) -> Self {
        let names = ["127.0.0.1", "localhost"].map(str::to_owned);
        let pair = rcgen::generate_simple_self_signed(names).unwrap();
        let key = PrivateKeyDer::Pkcs8(pair.signing_key.serialize_der().into());
        let provider = rustls::crypto::aws_lc_rs::default_provider().into();
        let config = rustls::ServerConfig::builder_with_provider(provider);
        let config = config
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_no_client_auth();
        let config = config
            .with_single_cert(vec![pair.cert.der().clone()], key)
            .unwrap();
        let (tls, seen) = (
            TlsAcceptor::from(Arc::new(config)),
            Arc::<Mutex<Vec<_>>>::default(),
        );
        let (log, answer) = (Arc::clone(&seen), Arc::new(answer));
        let service = hyper::service::service_fn(move |request: Request<Incoming>| {
            let target = request.uri().to_string();
            let target = percent_encoding::percent_decode_str(&target)
                .decode_utf8_lossy()
                .into();
            let seen = Seen {
                target,
                headers: request.headers().clone(),
            };
            let reply = answer(&seen);
            log.lock().unwrap().push(seen);
            async {
                match reply {
                    Some(reply) => Ok::<_, Infallible>(reply),
                    None => std::future::pending().await,
                }
            }
        });
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap();
        tokio::spawn(async move {
            while let Ok((socket, _)) = listener.accept().await {
                let (handshake, service) = (tls.accept(socket), service.clone());
                tokio::spawn(async {
                    let stream = TokioIo::new(handshake.await.ok()?);
                    http1::Builder::new()
                        .serve_connection(stream, service)
                        .await
                        .ok()
                });
            }
        });
        Self {
            address,
            certificate: pair.cert.pem(),
            seen,
        }
    }

    pub(crate) fn seen(&self) -> Vec<Seen> {
        self.seen.lock().unwrap().clone()
    }
}

#[expect(clippy::unnecessary_wraps, reason = "a server's answer may be `None`")]
pub(crate) fn reply(
    status: u16,
    headers: &[(&str, &str)],
    body: impl Into<Bytes>,
) -> Option<Reply> {
    let head = Response::builder().status(status);
    let head = headers
        .iter()
        .fold(head, |head, (name, value)| head.header(*name, *value));
    Some(head.body(Full::new(body.into())).unwrap())
}

/// Each list of a Prism Central on which the Nutanix example can be created, by the end of its path.
pub(crate) fn entities() -> Value {
    yaml::value_from_str(include_str!("../../tests/fixtures/preflight/prism.yaml")).unwrap()
}

/// The page of `entities` that `request` asks for. Only a filter's `eq` on names and categories counts.
pub(crate) fn list(entities: &Value, request: &Seen) -> Option<Reply> {
    let (path, query) = request
        .target
        .split_once('?')
        .unwrap_or((&request.target, ""));
    let mut lists = entities.as_object().unwrap().iter();
    let all = lists
        .find(|(end, _)| path.ends_with(*end))
        .map_or(&[][..], |(_, all)| crate::base::json::items(all));
    let condition = Regex::new(r"\b(name|key|value|\w+/deviceName) eq '([^']*)'").unwrap();
    let is_wanted = |entity: &&Value| {
        let has = |found: regex::Captures| {
            entity.pointer(&format!("/{}", &found[1])) == Some(&json!(found[2]))
        };
        condition.captures_iter(query).all(has)
    };
    let wanted: Vec<_> = all.iter().filter(is_wanted).collect();
    let page = query
        .strip_prefix("$page=")
        .and_then(|rest| rest.split('&').next()?.parse().ok());
    let mut body = json!({"metadata": {"totalAvailableResults": wanted.len()}});
    if let Some(data) = wanted.chunks(100).nth(page.unwrap_or(0)) {
        body["data"] = json!(data);
    }
    reply(200, &[], body.to_string())
}
