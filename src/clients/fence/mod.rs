//! Calls to servers that a Cluster names.
//!
//! Whoever writes a Cluster chooses these addresses. Without a fence, they could have a Secret sent
//! to a server of their own, or scan the network that topopatch runs in.

mod address;
mod connection;

use std::net::SocketAddr;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use hyper::StatusCode;
use tokio::net::{TcpStream, lookup_host};
use tokio::time::{Instant, timeout, timeout_at};

pub(crate) use address::Address;
pub(crate) use connection::{Connection, Reply, Trust, sensitive};

/// How long one call may take, from resolving the name to the last byte of the answer.
pub(crate) const CALL_TIMEOUT: Duration = Duration::from_secs(8);
const PROBE_TIMEOUT: Duration = Duration::from_secs(3);

/// Why a call gave no usable answer. The text is a clause in which "it" is the server, and it
/// never quotes a header or a body.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Failure {
    #[error("{0} is not among the allowed hosts")]
    NotListed(Address),
    #[error("{0} is not allowed to get a login without verified TLS")]
    Insecure(Address),
    #[error("it has a loopback, link-local, multicast or cloud metadata address")]
    Forbidden,
    #[error("{0}")]
    Unreachable(String),
    #[error("{0}")]
    Certificate(String),
    #[error("it refused the login")]
    Unauthorized,
    #[error("it answered with HTTP status {}", .0.as_u16())]
    Status(StatusCode),
    #[error("its answer does not have the expected form")]
    Malformed,
    #[error("its answer is too large")]
    TooLarge,
    #[error("it gave only a part of a list")]
    Incomplete,
    #[error("the time for the checks ran out")]
    OutOfTime,
    #[error("the checks need too many calls")]
    TooManyCalls,
}

/// Which servers may be called.
#[derive(Clone, Default)]
pub(crate) struct Fence {
    pub(crate) hosts: Vec<Address>,
    /// These may also get a login over plain HTTP, or without a verified certificate.
    pub(crate) insecure_hosts: Vec<Address>,
    /// Treats every host as one of `insecure_hosts`.
    pub(crate) allows_any_host: bool,
    pub(crate) allows_loopback: bool,
    /// Whether `HTTPS_PROXY` is followed. A proxy resolves names itself, so their addresses go
    /// unchecked.
    pub(crate) uses_proxy: bool,
}

impl Fence {
    pub(crate) fn lists(&self, address: &Address) -> bool {
        self.hosts.contains(address) || self.insecure_hosts.contains(address)
    }

    /// Decides without any call whether `address` may be called.
    pub(crate) fn admit(&self, address: &Address, exposes_login: bool) -> Result<(), Failure> {
        if !self.allows_any_host && !self.lists(address) {
            return Err(Failure::NotListed(address.clone()));
        }
        if exposes_login && !self.allows_any_host && !self.insecure_hosts.contains(address) {
            return Err(Failure::Insecure(address.clone()));
        }
        match address.ip() {
            Some(ip) if address::is_forbidden(ip, self.allows_loopback) => Err(Failure::Forbidden),
            _ => Ok(()),
        }
    }

    /// The caller connects to these very addresses, so that a second DNS answer cannot differ.
    async fn resolve(&self, address: &Address) -> Result<Vec<SocketAddr>, Failure> {
        let unknown = |_| Failure::Unreachable("DNS gives no address for its name".to_owned());
        let found = lookup_host(address.to_string()).await.map_err(unknown)?;
        let check = |found: SocketAddr| {
            let is_forbidden = address::is_forbidden(found.ip(), self.allows_loopback);
            (!is_forbidden).then_some(found).ok_or(Failure::Forbidden)
        };
        found.map(check).collect()
    }

    /// Whether something accepts a TCP connection at `address`. Nothing is sent, so it need not be
    /// listed.
    pub(crate) async fn is_listening(&self, address: &Address) -> bool {
        let connect = async {
            let addresses = self.resolve(address).await.ok()?;
            TcpStream::connect(&addresses[..]).await.ok()
        };
        matches!(timeout(PROBE_TIMEOUT, connect).await, Ok(Some(_)))
    }
}

/// The time and the number of calls that one run of the checks may take.
pub(crate) struct Budget {
    deadline: Option<Instant>,
    most_calls: usize,
    calls: AtomicUsize,
}

impl Budget {
    pub(crate) fn new(deadline: Option<Instant>, most_calls: usize) -> Self {
        Self {
            deadline,
            most_calls,
            calls: AtomicUsize::new(0),
        }
    }

    /// Gives `work` up at the deadline.
    pub(crate) async fn in_time<T>(&self, work: impl Future<Output = T>) -> Result<T, Failure> {
        match self.deadline {
            Some(deadline) if deadline <= Instant::now() => Err(Failure::OutOfTime),
            Some(deadline) => timeout_at(deadline, work).await.or(Err(Failure::OutOfTime)),
            None => Ok(work.await),
        }
    }

    fn take_call(&self) -> Result<(), Failure> {
        let is_allowed = self.calls.fetch_add(1, Ordering::Relaxed) < self.most_calls;
        is_allowed.then_some(()).ok_or(Failure::TooManyCalls)
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::testing::prism::{Server, reply};

    #[tokio::test]
    async fn no_call_is_made_beyond_the_budget() {
        let server = Server::start(|_| reply(200, &[], "")).await;
        let fence = Arc::new(Fence {
            allows_any_host: true,
            allows_loopback: true,
            ..Fence::default()
        });
        let (address, budget) = (server.address.to_string(), Arc::new(Budget::new(None, 2)));
        let connection =
            Connection::new(address.parse().unwrap(), Trust::Insecure, &fence, &budget);
        for expected in [None, None, Some(Failure::TooManyCalls)] {
            assert_eq!(connection.call("/", None, None).await.err(), expected);
        }
        assert_eq!(server.seen().len(), 2);

        let silent = Server::start(|_| None).await.address.to_string();
        let budget = Arc::new(Budget::new(
            Some(Instant::now() + Duration::from_millis(50)),
            2,
        ));
        let connection = Connection::new(silent.parse().unwrap(), Trust::Insecure, &fence, &budget);
        assert_eq!(
            connection.call("/", None, None).await.err(),
            Some(Failure::OutOfTime)
        );
    }
}
