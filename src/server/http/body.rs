//! Reads a request's body within the limits.

use axum::body::Bytes;
use http_body_util::BodyExt;
use hyper::body::{Body, Incoming};

use super::limits::{BODY, PARSED, PARSED_REVIEW, PER_CALL};
use super::refusal::Refusal;
use super::semaphore::Permit;

/// A buffer stays smaller than this multiple of the bytes that have arrived.
const GROWTH: usize = 4;

/// For certain bytes, the most memory that parsing needs for each occurrence, in addition to the
/// text.
///
/// The size of a body is a poor estimate: `{"":0},` needs ninety times its length.
type Prices = &'static [(u8, usize)];

/// The costs of a map's first node, a list's first items, and each further item or field.
const JSON_MARKS: [(u8, usize); 4] = [(b'{', 640), (b'[', 128), (b',', 64), (b':', 64)];

/// JSON inside protobuf. Each item of a list starts with the tag of field 1, 2 or 3, or with a
/// padded one that ends in zero. The protos use no other field number for a list.
const PROTOBUF_MARKS: [(u8, usize); 4] = [(0x0a, 384), (0x12, 384), (0x1a, 384), (0, 384)];

/// What a body will be read as.
#[derive(Clone, Copy)]
pub(super) enum Syntax {
    Json,
    /// JSON from the API server, or from anyone who claims to be the API server.
    Review,
    Protobuf,
}

pub(super) struct Received {
    pub(super) bytes: Bytes,
    /// An estimate of the memory that it takes when parsed.
    pub(super) weight: usize,
}

impl Syntax {
    fn weigh(self, bytes: &[u8]) -> usize {
        let price = |marks: Prices| -> usize {
            let count = |mark| memchr::memchr_iter(mark, bytes).count();
            marks.iter().map(|(mark, cost)| count(*mark) * cost).sum()
        };
        let marks = match self {
            Self::Json | Self::Review => price(&JSON_MARKS),
            Self::Protobuf => price(&JSON_MARKS) + price(&PROTOBUF_MARKS),
        };
        2 * bytes.len() + marks
    }
}

/// Reads the body, and grows `permit` as it arrives. A body with no `syntax` is not parsed by this
/// process.
pub(super) async fn receive(
    body: &mut Incoming,
    syntax: Option<Syntax>,
    permit: &Permit,
) -> Result<Received, Refusal> {
    let declared = body.size_hint().exact();
    let most = declared.map_or(Ok(BODY), usize::try_from).ok();
    let most = most.filter(|size| *size <= BODY).ok_or(Refusal::TooLarge)?;
    let heaviest = match syntax {
        Some(Syntax::Review) => PARSED_REVIEW,
        _ => PARSED,
    };
    let (mut buffer, mut weight) = (Vec::new(), 0);
    while let Some(frame) = body.frame().await {
        let Ok(bytes) = frame.map_err(|_| Refusal::Truncated)?.into_data() else {
            continue;
        };
        let length = buffer.len() + bytes.len();
        if length > most {
            return Err(Refusal::TooLarge);
        }
        weight += syntax.map_or(0, |syntax| syntax.weigh(&bytes));
        if weight > heaviest {
            return Err(Refusal::TooManyValues(heaviest));
        }
        if buffer.is_empty() && body.is_end_stream() {
            permit.resize(PER_CALL + length);
            return Ok(Received { bytes, weight });
        }
        if length > buffer.capacity() {
            buffer.reserve_exact(most.min(GROWTH * length) - buffer.len());
            permit.resize(PER_CALL + buffer.capacity());
        }
        buffer.extend_from_slice(&bytes);
    }
    let bytes = buffer.into();
    Ok(Received { bytes, weight })
}

/// Reads a refused body to its end. An HTTP/1.1 client that is still writing would otherwise see a
/// reset connection, and not the refusal.
pub(super) async fn discard(mut body: Incoming) {
    while let Some(Ok(_)) = body.frame().await {}
}
