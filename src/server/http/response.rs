//! A response, which counts as in flight until its peer has taken it.

use std::sync::Arc;

use axum::body::{Body, Bytes};
use axum::http::{HeaderMap, Response};
use http_body_util::{BodyExt, Full};
use tokio::sync::Notify;

use super::limits::{PER_CALL, PER_STREAM};
use super::semaphore::{EvictingSemaphore, Permit};
use crate::base::metrics::Outcome;

pub(super) struct Answer {
    pub(super) response: Response<Content>,
    pub(super) outcome: Outcome,
}

pub(super) enum Content {
    /// With its trailers, if it is gRPC.
    Whole(Bytes, Option<HeaderMap>),
    Stream(Body),
}

/// Response bytes that own their permit, because hyper drops a body long before it has sent the
/// bytes.
struct Seated {
    bytes: Bytes,
    _seat: Permit,
}

impl AsRef<[u8]> for Seated {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

impl Answer {
    pub(super) fn plain(response: Response<Bytes>, outcome: Outcome) -> Self {
        let response = response.map(|bytes| Content::Whole(bytes, None));
        Self { response, outcome }
    }
}

impl Content {
    /// Converts the response to a body. `hang_up` is notified if the content is evicted from
    /// `in_flight`.
    pub(super) fn into_body(
        self,
        in_flight: &Arc<EvictingSemaphore>,
        hang_up: Arc<Notify>,
    ) -> Body {
        match self {
            Self::Whole(bytes, trailers) => {
                let permit = in_flight.acquire(PER_CALL + bytes.len(), hang_up);
                let body = Full::new(Bytes::from_owner(Seated {
                    bytes,
                    _seat: permit,
                }));
                match trailers {
                    Some(trailers) => Body::new(body.with_trailers(async { Some(Ok(trailers)) })),
                    None => Body::new(body),
                }
            }
            Self::Stream(body) => {
                let permit = in_flight.acquire(PER_STREAM, hang_up);
                Body::new(body.map_frame(move |frame| {
                    permit.renew();
                    frame
                }))
            }
        }
    }
}
