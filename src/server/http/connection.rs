//! One connection, from its handshake to its end.

use std::convert::Infallible;
use std::io::ErrorKind;
use std::net::SocketAddr;
use std::pin::pin;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use futures::FutureExt;
use hyper::service::service_fn;
use hyper_util::rt::{TokioExecutor, TokioIo};
use hyper_util::server::conn::auto;
use tokio::net::TcpStream;
use tokio::sync::Notify;
use tokio::time::{Instant, sleep, sleep_until, timeout};
use tokio_rustls::server::TlsStream;
use tracing::{debug, warn};

use super::limits::{CONNECTION_WINDOW, DEADLINE, DRAIN, HEADERS, IDLE, WINDOW};
use super::semaphore::Permit;
use super::tls::Caller;
use super::{Phase, Server, call};

/// How long a peer gets to learn that its idle connection is closing, so that it loses no call.
const GRACE: Duration = Duration::from_millis(250);

/// The other end of a connection.
pub(super) struct Peer {
    pub(super) address: SocketAddr,
    /// Absent if no certificate is needed.
    pub(super) caller: Option<Caller>,
    /// Ends the connection at once, which is the only way to discard a response that nobody reads.
    pub(super) hang_up: Arc<Notify>,
    permit: Permit,
    /// When the next request's headers are due.
    due: Mutex<Instant>,
    /// How many of its calls are being worked on.
    working: AtomicUsize,
}

/// Marks a call in progress. While it exists, the peer is waiting for the server, and does not
/// count as idle.
pub(super) struct Working<'a>(&'a Peer);

pub(super) async fn serve(server: Arc<Server>, stream: TcpStream, address: SocketAddr) {
    let crowded = Arc::new(Notify::new());
    let permit = server.connections.acquire(1, Arc::clone(&crowded));
    let mut draining = pin!(server.lifecycle.clone().reached(Phase::Draining));
    let stream = tokio::select! {
        stream = handshake(&server, stream, address) => stream,
        () = crowded.notified() => None,
        () = &mut draining => None,
    };
    let Some(stream) = stream else { return };
    let chain = stream.get_ref().1.peer_certificates();
    let peer = Arc::new(Peer {
        address,
        caller: (server.tls.clients.clone()).map(|authorities| Caller::new(authorities, chain)),
        hang_up: Arc::default(),
        permit,
        due: Mutex::new(Instant::now() + DEADLINE),
        working: AtomicUsize::new(0),
    });

    let mut http = auto::Builder::new(TokioExecutor::new());
    http.http1().max_buf_size(HEADERS.into());
    http.http2()
        .max_header_list_size(HEADERS.into())
        .initial_connection_window_size(CONNECTION_WINDOW)
        .initial_stream_window_size(WINDOW);
    let service = service_fn(|request| {
        call::answer(Arc::clone(&server), Arc::clone(&peer), request).map(Ok::<_, Infallible>)
    });
    let conversation = async {
        let mut connection = pin!(http.serve_connection(TokioIo::new(stream), service));
        let is_draining = tokio::select! {
            result = &mut connection => return result,
            () = draining => true,
            () = crowded.notified() => false,
            () = peer.overdue() => false,
        };
        connection.as_mut().graceful_shutdown();
        tokio::select! {
            result = connection => result,
            _ = timeout(DRAIN, peer.quiet()), if !is_draining => Ok(()),
        }
    };
    tokio::select! {
        result = conversation => result.unwrap_or_else(|error| debug!(%error, "connection failed")),
        () = peer.hang_up.notified() => warn!(peer = %address, "dropped responses that were not read"),
    }
}

async fn handshake(
    server: &Server,
    stream: TcpStream,
    peer: SocketAddr,
) -> Option<TlsStream<TcpStream>> {
    match timeout(DEADLINE, server.tls.acceptor.accept(stream)).await {
        Ok(Ok(stream)) => return Some(stream),
        // A TCP probe connects and leaves.
        Ok(Err(error))
            if [ErrorKind::UnexpectedEof, ErrorKind::ConnectionReset].contains(&error.kind()) => {}
        Ok(Err(error)) => warn!(%peer, %error, "TLS handshake failed"),
        Err(_) => debug!("TLS handshake timed out"),
    }
    None
}

impl Peer {
    /// Notes that the connection is in use.
    pub(super) fn touch(&self) {
        *self.due() = Instant::now() + IDLE;
        self.permit.renew();
    }

    pub(super) fn working(&self) -> Working<'_> {
        self.working.fetch_add(1, Relaxed);
        Working(self)
    }

    async fn overdue(&self) {
        loop {
            let due = *self.due();
            if due <= Instant::now() {
                return;
            }
            sleep_until(due).await;
        }
    }

    /// Resolves after a whole [`GRACE`] period in which none of the peer's calls was in progress.
    async fn quiet(&self) {
        loop {
            let before = self.working.load(Relaxed);
            sleep(GRACE).await;
            if before + self.working.load(Relaxed) == 0 {
                return;
            }
        }
    }

    fn due(&self) -> MutexGuard<'_, Instant> {
        self.due.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Working<'_> {
    fn drop(&mut self) {
        self.0.working.fetch_sub(1, Relaxed);
    }
}
