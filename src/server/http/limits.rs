//! Limits on the memory and time that callers can make the server spend. `docs/reference/server.md`
//! lists them.

use std::time::Duration;

const KIB: usize = 1 << 10;
pub(super) const MIB: usize = 1 << 20;

pub(super) const CONNECTIONS: usize = 1024;
/// Bytes of one request's headers. hyper takes no less than 8 KiB.
pub(super) const HEADERS: u16 = 32 << 10;
/// What HTTP/2 lets a peer send on one stream before we have read it.
pub(super) const WINDOW: u32 = 512 << 10;
/// The HTTP/2 window for a whole connection. It is larger than a stream's, so that one waiting
/// stream cannot block the others.
pub(super) const CONNECTION_WINDOW: u32 = 2 * WINDOW;

/// Bytes of one request's body. A Cluster with 1,000 pools sends up to a quarter of this.
pub(super) const BODY: usize = crate::server::grpc::REQUEST_BYTES;
/// Bytes of all the requests that are arriving or queued, and the responses that are not yet sent.
pub(super) const IN_FLIGHT: usize = 128 * MIB;
/// How much a call adds to [`IN_FLIGHT`] apart from its body: its headers and its task.
pub(super) const PER_CALL: usize = 48 * KIB;
/// How much an open gRPC stream counts: a full window, and an unread answer.
pub(super) const PER_STREAM: usize = WINDOW as usize + 128 * KIB;

/// The memory of one parsed request, and of all the heavy ones that are worked on at once. A
/// Cluster with 1,000 pools needs under half of this. The engine's copies take as much again.
pub(super) const PARSED: usize = 256 * MIB;
/// The memory limit for one parsed webhook request. No Cluster that etcd can store comes near it.
pub(super) const PARSED_REVIEW: usize = 64 * MIB;
/// A request that needs more memory than this is heavy. The limit corresponds to about 40 pools,
/// and a few milliseconds of work.
pub(super) const LIGHT: usize = 4 * MIB;

/// The timeout for each of the TLS handshake, the first request's headers, a body, and the wait in
/// a queue. Cluster API has given up by then.
pub(super) const DEADLINE: Duration = Duration::from_secs(10);
/// How long a connection may wait for its next request. It is above the 90 s for which Go keeps
/// one, so that the client closes first and loses no call.
pub(super) const IDLE: Duration = Duration::from_mins(2);
/// How long calls in flight may take to end. Kubernetes kills a Pod after 30 s by default.
pub(super) const DRAIN: Duration = Duration::from_secs(20);
