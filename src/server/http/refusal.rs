//! Why a request is not served, in words for its caller.

use axum::body::Bytes;
use axum::http::{HeaderValue, Response, StatusCode, header};
use tonic::{Code, Status};

use super::limits::{BODY, DEADLINE, IN_FLIGHT, MIB};

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub(super) enum Refusal {
    #[error("no such hook, handler or method")]
    NotFound,
    #[error("the method must be POST")]
    NotPost,
    #[error("this call needs a client certificate, and none was presented")]
    NoCertificate,
    #[error("the client certificate is not trusted: {0}")]
    UntrustedCertificate(String),
    #[error("the request is larger than {} MiB", BODY / MIB)]
    TooLarge,
    #[error("the request holds too many values: it would take over {} MiB to read", .0 / MIB)]
    TooManyValues(usize),
    #[error("the request's body did not arrive within {DEADLINE:?}")]
    TooSlow,
    #[error("the request's body ends early")]
    Truncated,
    #[error("the body is not an AdmissionReview: {0}")]
    NotAReview(String),
    #[error(
        "over {} MiB are in flight, so the server dropped this request, which had waited longest",
        IN_FLIGHT / MIB
    )]
    CrowdedOut,
    #[error("the server is busy, and could not start the request within {DEADLINE:?}")]
    Busy,
    #[error("topopatch failed on this request, which is a bug; its log says where")]
    Bug,
}

impl Refusal {
    /// Its label in metrics, its HTTP status and its gRPC code.
    fn describe(&self) -> (&'static str, StatusCode, Code) {
        use Code as Grpc;
        use StatusCode as Http;
        let too_large = |reason| (reason, Http::PAYLOAD_TOO_LARGE, Grpc::ResourceExhausted);
        let invalid = |reason| (reason, Http::BAD_REQUEST, Grpc::InvalidArgument);
        let later = |reason| (reason, Http::SERVICE_UNAVAILABLE, Grpc::Unavailable);
        // Not 401, which must name a scheme of HTTP's own.
        let unknown = |reason| (reason, Http::FORBIDDEN, Grpc::Unauthenticated);
        match self {
            Self::NotFound => ("not-found", Http::NOT_FOUND, Grpc::Unimplemented),
            Self::NotPost => ("not-post", Http::METHOD_NOT_ALLOWED, Grpc::Unimplemented),
            Self::NoCertificate => unknown("no-certificate"),
            Self::UntrustedCertificate(_) => unknown("untrusted-certificate"),
            Self::TooLarge => too_large("too-large"),
            Self::TooManyValues(_) => too_large("too-many-values"),
            Self::TooSlow => ("too-slow", Http::REQUEST_TIMEOUT, Grpc::DeadlineExceeded),
            Self::Truncated => invalid("truncated"),
            Self::NotAReview(_) => invalid("malformed"),
            Self::CrowdedOut => later("crowded-out"),
            Self::Busy => later("busy"),
            Self::Bug => ("bug", Http::INTERNAL_SERVER_ERROR, Grpc::Internal),
        }
    }

    pub(super) fn reason(&self) -> &'static str {
        self.describe().0
    }

    pub(super) fn response(&self, is_grpc: bool) -> Response<Bytes> {
        let (_, status, code) = self.describe();
        if is_grpc {
            return Status::new(code, self.to_string()).into_http();
        }
        let mut response = Response::new(format!("{self}\n").into());
        *response.status_mut() = status;
        let mut set = |name, value| {
            let value = HeaderValue::from_static(value);
            response.headers_mut().insert(name, value);
        };
        set(header::CONTENT_TYPE, "text/plain; charset=utf-8");
        match self {
            Self::NotPost => set(header::ALLOW, "POST"),
            Self::CrowdedOut | Self::Busy => set(header::RETRY_AFTER, "1"),
            _ => {}
        }
        response
    }
}
