//! Probes and metrics, over plain HTTP.
//!
//! They have a thread of their own, so a busy server still passes its liveness probe.

use std::sync::Arc;
use std::thread;

use anyhow::{Context, Result};
use axum::Router;
use axum::http::{StatusCode, header};
use axum::routing::get;
use hyper::server::conn::http1;
use hyper_util::rt::TokioIo;
use hyper_util::service::TowerToHyperService;
use prometheus_client::metrics::gauge::Gauge;
use tokio::net::TcpListener;
use tokio::runtime;
use tokio::sync::Notify;
use tokio::time::timeout;

use super::limits::{DEADLINE, HEADERS};
use super::semaphore::EvictingSemaphore;
use super::{Lifecycle, listener};
use crate::base::metrics::METRICS;

const CONNECTIONS: usize = 128;
const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

/// Answers for as long as the process runs. The TLS port must be listening by now.
pub(crate) fn start(listener: TcpListener, lifecycle: Lifecycle) -> Result<()> {
    let runtime = runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    let listener = listener.into_std()?;
    let listener = {
        let _in_runtime = runtime.enter();
        TcpListener::from_std(listener)?
    };
    let run = move || runtime.block_on(serve(listener, router(lifecycle)));
    let spawned = thread::Builder::new().name("ops".into()).spawn(run);
    spawned.map(drop).context("cannot start a thread")
}

fn router(lifecycle: Lifecycle) -> Router {
    let ready = async move || {
        if lifecycle.is_serving() {
            (StatusCode::OK, "ok\n")
        } else {
            (StatusCode::SERVICE_UNAVAILABLE, "shutting down\n")
        }
    };
    let metrics = async || match METRICS.encode() {
        Ok(text) => Ok(([(header::CONTENT_TYPE, OPEN_METRICS)], text)),
        Err(_) => Err(StatusCode::INTERNAL_SERVER_ERROR),
    };
    let paths = "this port serves /healthz, /readyz and /metrics\n";
    Router::new()
        .route("/healthz", get("ok\n"))
        .route("/readyz", get(ready))
        .route("/metrics", get(metrics))
        .fallback((StatusCode::NOT_FOUND, paths))
}

async fn serve(listener: TcpListener, router: Router) {
    let connections = EvictingSemaphore::new(CONNECTIONS, Gauge::default());
    let mut http = http1::Builder::new();
    http.keep_alive(false).max_buf_size(HEADERS.into());
    loop {
        let (stream, _) = listener::accept(&listener).await;
        let service = TowerToHyperService::new(router.clone());
        let connection = http.serve_connection(TokioIo::new(stream), service);
        let evicted = Arc::new(Notify::new());
        let permit = connections.acquire(1, Arc::clone(&evicted));
        tokio::spawn(async move {
            tokio::select! {
                _ = timeout(DEADLINE, connection) => {}
                () = evicted.notified() => {}
            }
            drop(permit);
        });
    }
}
