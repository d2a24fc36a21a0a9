//! Which proxy a server is behind, and the connection through it.

use std::fmt;
use std::net::{IpAddr, SocketAddr};

use anyhow::{Context, Result};
use hyper::Uri;
use hyper_rustls::{HttpsConnector, MaybeHttpsStream};
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::client::legacy::connect::proxy::{SocksV5, Tunnel};
use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use hyper_util::rt::TokioIo;
use tokio::net::TcpStream;
use tower::util::BoxCloneSyncService;
use tower::{BoxError, ServiceExt};

/// Opens the stream to a server.
pub(crate) type Dialer = BoxCloneSyncService<Uri, MaybeHttpsStream<TokioIo<TcpStream>>, BoxError>;

/// A proxy. It is displayed without its login.
#[derive(Clone)]
pub(crate) struct Proxy(Intercept);

/// The server was not reached, because the proxy was unreachable or refused to connect to it.
#[derive(Debug, thiserror::Error)]
#[error("cannot connect through the proxy {proxy}")]
pub(super) struct ProxyFailed {
    proxy: String,
    pub(super) source: BoxError,
}

impl Proxy {
    /// The error does not quote `url`, which may hold a password.
    pub(crate) fn at(url: &str, server: &Uri) -> Result<Self> {
        let found = Matcher::builder().all(url).build().intercept(server);
        let is_usable = |found: &Intercept| {
            !found
                .uri()
                .scheme_str()
                .is_some_and(|s| s.starts_with("socks4"))
        };
        (found.filter(is_usable).map(Self)).context("is not an http://, https:// or socks5:// URL")
    }

    /// Returns the proxy from `HTTPS_PROXY`, `HTTP_PROXY` and `NO_PROXY`. A server on loopback
    /// never uses one.
    pub(crate) fn from_environment(server: &Uri) -> Option<Self> {
        Self::from_variables(server, |name| std::env::var(name).ok())
    }

    fn from_variables(server: &Uri, get: impl Fn(&str) -> Option<String>) -> Option<Self> {
        let host = server.host()?.trim_matches(['[', ']']);
        if host == "localhost" || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback()) {
            return None;
        }
        let [http, https, no] = ["HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY"].map(|name| {
            let upper = get(name).filter(|value| !value.is_empty());
            upper
                .or_else(|| get(&name.to_lowercase()))
                .unwrap_or_default()
        });
        let matcher = Matcher::builder().http(http).https(https).no(no).build();
        matcher.intercept(server).map(Self)
    }

    async fn connect(
        &self,
        to_proxy: HttpsConnector<HttpConnector>,
        server: Uri,
    ) -> Result<MaybeHttpsStream<TokioIo<TcpStream>>, BoxError> {
        let address = self.0.uri().clone();
        if matches!(address.scheme_str(), Some("http" | "https")) {
            let mut tunnel = Tunnel::new(address, to_proxy);
            if let Some(login) = self.0.basic_auth() {
                tunnel = tunnel.with_auth(login.clone());
            }
            return Ok(tunnel.oneshot(server).await?);
        }
        let mut socks = SocksV5::new(address, tcp());
        if let Some((user, password)) = self.0.raw_auth() {
            socks = socks.with_auth(user.to_owned(), password.to_owned());
        }
        Ok(MaybeHttpsStream::Http(socks.oneshot(server).await?))
    }
}

impl fmt::Display for Proxy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0.uri().to_string().trim_end_matches('/'))
    }
}

pub(super) fn dialer(proxy: Option<Proxy>, to_proxy: HttpsConnector<HttpConnector>) -> Dialer {
    let Some(proxy) = proxy else {
        let direct = tcp().map_response(MaybeHttpsStream::Http);
        return Dialer::new(direct.map_err(BoxError::from));
    };
    Dialer::new(tower::service_fn(move |server| {
        let (proxy, to_proxy) = (proxy.clone(), to_proxy.clone());
        async move {
            let connected = proxy.connect(to_proxy, server).await;
            let proxy = proxy.to_string();
            connected.map_err(|source| ProxyFailed { proxy, source }.into())
        }
    }))
}

pub(super) fn fixed_dialer(addresses: Vec<SocketAddr>) -> Dialer {
    Dialer::new(tower::service_fn(move |_| {
        let addresses = addresses.clone();
        async move {
            let stream = TcpStream::connect(&addresses[..]).await?;
            stream.set_nodelay(true)?;
            Ok(MaybeHttpsStream::Http(TokioIo::new(stream)))
        }
    }))
}

fn tcp() -> HttpConnector {
    let mut connector = HttpConnector::new();
    connector.enforce_http(false);
    connector
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_environment_picks_a_proxy_as_it_does_for_go() {
        let variables = |name: &str| match name {
            "HTTPS_PROXY" => Some(String::new()),
            "https_proxy" => Some("ann:hunter2@proxy.example:3128".to_owned()),
            "ALL_PROXY" => Some("socks5://other.example:1080".to_owned()),
            "NO_PROXY" => Some(".inner.example, 192.0.2.0/24".to_owned()),
            _ => None,
        };
        let of = |server| Proxy::from_variables(&Uri::from_static(server), variables);
        let shown = of("https://api.example").unwrap().to_string();
        assert_eq!(shown, "http://proxy.example:3128");
        for direct in [
            "http://api.example",
            "https://api.inner.example",
            "https://192.0.2.7:6443",
            "https://localhost:6443",
            "https://[::1]:6443",
        ] {
            assert!(of(direct).is_none(), "{direct}");
        }
    }
}
