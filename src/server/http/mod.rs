//! The TLS port, on which Cluster API, the API server and gRPC clients call, and the ops port.
//!
//! A [`connection`] hands each request to [`call`], which enforces the [`limits`] and passes it to
//! one of the [`routes`].

mod body;
mod call;
mod connection;
mod limits;
pub(crate) mod listener;
pub(crate) mod ops;
mod queues;
mod refusal;
mod response;
mod routes;
mod semaphore;
mod shutdown;
#[cfg(test)]
mod tests;
pub(crate) mod tls;
mod validate;

use std::pin::pin;
use std::sync::Arc;

use tokio::net::TcpListener;
use tokio::task::JoinSet;
use tokio::time::timeout;
use tracing::{Instrument, warn};

use crate::base::metrics::METRICS;
use queues::Queues;
pub(crate) use routes::Routes;
use semaphore::EvictingSemaphore;
pub(crate) use shutdown::{Lifecycle, Phase, Signals};
use tls::Tls;

/// What all connections share.
struct Server {
    tls: Tls,
    routes: Routes,
    lifecycle: Lifecycle,
    connections: Arc<EvictingSemaphore>,
    in_flight: Arc<EvictingSemaphore>,
    queues: Queues,
}

/// Serves until [`Phase::Draining`], then lets the calls in flight end.
pub(crate) async fn serve(listener: TcpListener, tls: Tls, routes: Routes, lifecycle: Lifecycle) {
    // Connections that are on their way out count too. The usual soft limit is 1,024.
    let wanted = 4 * limits::CONNECTIONS as u64;
    if !rlimit::increase_nofile_limit(wanted).is_ok_and(|limit| limit >= wanted) {
        warn!(wanted, "the limit on open files is low");
    }
    let server = Arc::new(Server {
        tls,
        routes,
        lifecycle,
        connections: EvictingSemaphore::new(limits::CONNECTIONS, METRICS.connections.clone()),
        in_flight: EvictingSemaphore::new(limits::IN_FLIGHT, METRICS.buffered_bytes.clone()),
        queues: Queues::new(),
    });
    let mut draining = pin!(async {
        server.lifecycle.clone().reached(Phase::Leaving).await;
        server.routes.grpc.leave().await;
        server.lifecycle.clone().reached(Phase::Draining).await;
        server.routes.grpc.end_watches().await;
    });
    let mut connections = JoinSet::new();
    loop {
        tokio::select! {
            (stream, peer) = listener::accept(&listener) => {
                let task = connection::serve(Arc::clone(&server), stream, peer);
                connections.spawn(task.instrument(tracing::debug_span!("connection", %peer)));
            }
            Some(_) = connections.join_next() => {}
            () = &mut draining => break,
        }
    }
    drop(listener);
    let drained = async { while connections.join_next().await.is_some() {} };
    if timeout(limits::DRAIN, drained).await.is_err() {
        warn!("gave up waiting for open connections");
    }
}
