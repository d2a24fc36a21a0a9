//! What keeps our calls from harming a Prism Central that the Nutanix provider also needs.

use std::collections::BTreeMap;
use std::time::Duration;

use hyper::StatusCode;
use hyper::header::RETRY_AFTER;
use memchr::memmem;
use tokio::sync::Mutex;
use tokio::time::{Instant, sleep, sleep_until};

use super::Login;
use crate::clients::fence::{Connection, Failure, Reply};

/// The lowest rate limit that Prism Central is known to have is two calls of an operation a second.
const INTERVAL: Duration = Duration::from_millis(500);
const LONGEST_RETRY_SECONDS: u64 = 3;
/// Repeated failures lock the account, so a refused login is not sent again for this long.
const REFUSAL_MEMORY: Duration = Duration::from_mins(5);
/// A server that did not answer is left alone for this long, so that nobody waits for it again.
const OUTAGE_MEMORY: Duration = Duration::from_secs(30);

/// Lets one call at a time through to one Prism Central.
#[derive(Default)]
pub(crate) struct Pace(Mutex<State>);

#[derive(Default)]
struct State {
    /// When each operation may be called again.
    next: BTreeMap<&'static str, Instant>,
    /// When each login was refused, by its digest.
    refused: BTreeMap<Vec<u8>, Instant>,
    outage: Option<(Instant, Failure)>,
}

/// One request. Prism Central counts requests by their `operation`.
pub(super) struct Call {
    pub(super) operation: &'static str,
    pub(super) path: String,
    pub(super) body: Option<String>,
}

impl Pace {
    /// The reply to `call`, if it is a success. A busy server is asked once more.
    pub(super) async fn send(
        &self,
        connection: &Connection,
        login: &Login,
        call: &Call,
    ) -> Result<Reply, Failure> {
        let mut state = self.0.lock().await;
        state.refused.retain(|_, at| at.elapsed() < REFUSAL_MEMORY);
        if state.refused.contains_key(&login.digest()) {
            return Err(Failure::Unauthorized);
        }
        if let Some((_, failure)) = state
            .outage
            .as_ref()
            .filter(|(at, _)| at.elapsed() < OUTAGE_MEMORY)
        {
            return Err(failure.clone());
        }
        let mut reply = state.send(connection, login, call).await?;
        if is_busy(&reply) {
            sleep(retry_delay(&reply)).await;
            reply = state.send(connection, login, call).await?;
        }
        match reply.status() {
            StatusCode::OK => Ok(reply),
            StatusCode::UNAUTHORIZED => {
                state.refused.insert(login.digest(), Instant::now());
                Err(Failure::Unauthorized)
            }
            status => Err(Failure::Status(status)),
        }
    }
}

impl State {
    async fn send(
        &mut self,
        connection: &Connection,
        login: &Login,
        call: &Call,
    ) -> Result<Reply, Failure> {
        if let Some(next) = self.next.get(call.operation) {
            sleep_until(*next).await;
        }
        let header = Some(login.header.clone());
        let reply = connection.call(&call.path, header, call.body.clone()).await;
        self.next.insert(call.operation, Instant::now() + INTERVAL);
        if let Err(failure @ Failure::Unreachable(_)) = &reply {
            self.outage = Some((Instant::now(), failure.clone()));
        }
        reply
    }
}

fn is_busy(reply: &Reply) -> bool {
    match reply.status().as_u16() {
        200 | 401 => false,
        408 | 429 | 503 | 504 => true,
        _ => memmem::find(reply.body(), b"RATE_LIMIT_EXCEEDED").is_some(),
    }
}

fn retry_delay(reply: &Reply) -> Duration {
    let names = [
        RETRY_AFTER.as_str(),
        "x-api-ratelimit-refresh-period-seconds",
    ];
    let seconds = |name| {
        reply
            .headers()
            .get(name)?
            .to_str()
            .ok()?
            .parse::<u64>()
            .ok()
    };
    let seconds = names.into_iter().find_map(seconds).unwrap_or(1);
    Duration::from_secs(seconds.min(LONGEST_RETRY_SECONDS))
}
