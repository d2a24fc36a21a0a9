//! One request, from its headers to its response. Every limit is applied here, for every route.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use axum::body::Body;
use axum::http::request::Parts;
use axum::http::{HeaderValue, Method, Request, Response, Version, header};
use futures::{FutureExt, TryFutureExt};
use hyper::body::Incoming;
use tokio::runtime::Handle;
use tokio::sync::Notify;
use tokio::task::spawn_blocking;
use tokio::time::{Instant, timeout, timeout_at};
use tracing::warn;

use super::Server;
use super::body::{self, Received};
use super::connection::Peer;
use super::limits::{DEADLINE, LIGHT, PER_CALL};
use super::refusal::Refusal;
use super::response::Answer;
use super::routes::Route;
use crate::base::metrics::{METRICS, Outcome};

pub(super) async fn answer(
    server: Arc<Server>,
    peer: Arc<Peer>,
    request: Request<Incoming>,
) -> Response<Body> {
    peer.touch();
    let deadline = Instant::now() + DEADLINE;
    let (head, body) = request.into_parts();
    let is_http1 = head.version < Version::HTTP_2;
    let content_type = head.headers.get(header::CONTENT_TYPE);
    let is_grpc = content_type.is_some_and(|t| t.as_bytes().starts_with(b"application/grpc"));
    let route = server.routes.find(head.uri.path());
    let counted = route.map(|route| route.calls.start());

    let mut body = Some(body);
    let result = match route {
        Some(route) => {
            let serve = serve(&server, &peer, route, head, &mut body, deadline);
            let caught = AssertUnwindSafe(serve).catch_unwind().await;
            caught.unwrap_or(Err(Refusal::Bug))
        }
        None => Err(Refusal::NotFound),
    };
    // A client that is told with a response to close cannot be caught sending its next request.
    let must_close = result.is_err() || !server.lifecycle.is_serving();
    let Answer { response, outcome } = result.unwrap_or_else(|refusal| {
        if let Some(body) = body.filter(|_| is_http1) {
            tokio::spawn(timeout_at(deadline, body::discard(body)));
        }
        refuse(&refusal, &peer, route.map(AsRef::as_ref), is_grpc)
    });
    if let Some(counted) = counted {
        counted.end(outcome);
    }

    let hang_up = Arc::clone(&peer.hang_up);
    let mut response = response.map(|content| content.into_body(&server.in_flight, hang_up));
    if is_http1 && must_close {
        let close = HeaderValue::from_static("close");
        response.headers_mut().insert(header::CONNECTION, close);
    }
    response
}

/// Serves one request. Whatever it does not read stays in `body`.
async fn serve(
    server: &Arc<Server>,
    peer: &Peer,
    route: &Arc<Route>,
    head: Parts,
    body: &mut Option<Incoming>,
    deadline: Instant,
) -> Result<Answer, Refusal> {
    if head.method != Method::POST {
        return Err(Refusal::NotPost);
    }
    if let Some(caller) = peer.caller.as_ref().filter(|_| !route.is_webhook()) {
        caller.authenticate()?;
    }
    let crowded = Arc::new(Notify::new());
    let permit = server.in_flight.acquire(PER_CALL, Arc::clone(&crowded));
    if let Some(body) = body.take_if(|_| route.is_streaming()) {
        let request = Request::from_parts(head, Body::new(body));
        let opened = timeout_at(deadline, Box::pin(server.routes.stream(request)));
        return unless(&crowded, opened.map_err(|_| Refusal::TooSlow)).await;
    }

    let body = body.as_mut().ok_or(Refusal::Bug)?;
    let admitted = async {
        let received = timeout_at(deadline, body::receive(body, route.syntax(), &permit)).await;
        let Received { bytes, weight } = received.map_err(|_| Refusal::TooSlow)??;
        let working = peer.working();
        let turn = timeout(DEADLINE, server.queues.enter(route, weight)).await;
        Ok((bytes, weight, working, turn.map_err(|_| Refusal::Busy)??))
    };
    let (bytes, weight, _working, turn) = unless(&crowded, admitted).await?;
    drop(permit);

    let request = Request::from_parts(head, bytes);
    // The webhook renders on another thread, which a caller that leaves does not stop.
    if weight <= LIGHT && !route.is_webhook() {
        return server
            .queues
            .compute(server.routes.run(route, request))
            .await;
    }
    let (server, route) = (Arc::clone(server), Arc::clone(route));
    let heavy = spawn_blocking(move || {
        // The work goes on if its caller leaves, and so must the turn.
        let _turn = turn;
        Handle::current().block_on(server.routes.run(&route, request))
    });
    heavy.await.map_err(|_| Refusal::Bug)?
}

/// Waits, unless the call loses its permit first.
async fn unless<T>(
    crowded: &Notify,
    waiting: impl Future<Output = Result<T, Refusal>>,
) -> Result<T, Refusal> {
    tokio::select! {
        biased;
        () = crowded.notified() => Err(Refusal::CrowdedOut),
        result = waiting => result,
    }
}

fn refuse(refusal: &Refusal, peer: &Peer, route: Option<&Route>, is_grpc: bool) -> Answer {
    let (reason, path) = (refusal.reason(), route.map(|route| route.path.as_str()));
    // The other messages follow from the reason, or may quote the body.
    let cause = match refusal {
        Refusal::UntrustedCertificate(cause) => Some(cause),
        _ => None,
    };
    warn!(peer = %peer.address, path, reason, cause, "refused a request");
    METRICS.refused(reason);
    let outcome = match refusal {
        Refusal::Bug => Outcome::Error,
        _ => Outcome::Refused,
    };
    Answer::plain(refusal.response(is_grpc), outcome)
}
