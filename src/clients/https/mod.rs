//! The HTTPS client for all outgoing requests. It handles trust and proxies like Go's client,
//! which users know from kubectl and Cluster API, and explains in plain words why a connection
//! failed.

mod failure;
mod proxy;
mod trust;

use std::net::SocketAddr;
use std::time::Duration;

use hyper::body::Body;
use hyper_rustls::builderstates::WantsProtocols1;
use hyper_rustls::{FixedServerNameResolver, HttpsConnector, HttpsConnectorBuilder};
use hyper_timeout::TimeoutConnector;
use hyper_util::client::legacy;
use hyper_util::rt::{TokioExecutor, TokioTimer};
use rustls::ClientConfig;
use rustls::pki_types::ServerName;

pub(crate) use failure::{cause, certificate_fault, find, is_about_certificate};
pub(crate) use proxy::Proxy;
pub(crate) use trust::{Purpose, ServerTrust, verify_listed};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);

pub(crate) type Client<B> = legacy::Client<TimeoutConnector<HttpsConnector<proxy::Dialer>>, B>;

/// How to reach one server.
#[derive(Clone)]
pub(crate) struct Route {
    pub(crate) tls: ClientConfig,
    /// The name that its certificate must have, if not the host of the URL.
    pub(crate) server_name: Option<ServerName<'static>>,
    pub(crate) proxy: Option<Proxy>,
}

impl Route {
    /// A request fails if the server is silent for longer than `patience`.
    pub(crate) fn client<B: Body<Data: Send> + Send>(
        &self,
        patience: Option<Duration>,
    ) -> Client<B> {
        let to_proxy = self.connector().enable_http1().build();
        self.client_over(proxy::dialer(self.proxy.clone(), to_proxy), patience)
    }

    /// A client that connects to one of `addresses`, whatever host a request names.
    pub(crate) fn client_at<B: Body<Data: Send> + Send>(
        &self,
        addresses: Vec<SocketAddr>,
    ) -> Client<B> {
        self.client_over(proxy::fixed_dialer(addresses), None)
    }

    fn connector(&self) -> HttpsConnectorBuilder<WantsProtocols1> {
        let builder = HttpsConnectorBuilder::new().with_tls_config(self.tls.clone());
        builder.https_or_http()
    }

    fn client_over<B: Body<Data: Send> + Send>(
        &self,
        dialer: proxy::Dialer,
        patience: Option<Duration>,
    ) -> Client<B> {
        let to_server = self.connector();
        let to_server = match self.server_name.clone() {
            Some(name) => to_server.with_server_name_resolver(FixedServerNameResolver::new(name)),
            None => to_server,
        };
        let mut connector = TimeoutConnector::new(to_server.enable_http1().wrap_connector(dialer));
        connector.set_connect_timeout(Some(CONNECT_TIMEOUT));
        connector.set_read_timeout(patience);
        connector.set_write_timeout(Some(CONNECT_TIMEOUT));
        connector.set_reset_reader_on_write(true);
        let mut client = legacy::Client::builder(TokioExecutor::new());
        client.pool_timer(TokioTimer::new()).build(connector)
    }
}
