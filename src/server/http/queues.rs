//! Limits the calls that run at once, by the memory that they need.
//!
//! Each kind of call has its own queue, so that no other call delays a light hook call.

use std::pin::pin;
use std::sync::Arc;

use futures::future::poll_immediate;
use tokio::runtime::Handle;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::body::Syntax;
use super::limits::{LIGHT, MIB, PARSED};
use super::refusal::Refusal;
use super::routes::Route;

/// How much larger a pool is when rendered than in its Cluster.
const RENDERED: usize = 64;

pub(super) struct Queues {
    /// Hook calls that run on the thread that read them.
    light: Queue,
    /// Hook calls that get a thread of their own.
    heavy: Queue,
    /// Calls of the webhook, which wait for the API server and which anyone may make.
    reviews: Queue,
    /// Calls of the preflight webhook. A slow Prism Central must not hold up the other webhooks.
    preflights: Queue,
    /// Calls that run in their own process, and so use no memory here.
    workers: Queue,
    /// The threads that light calls may compute on at once.
    cores: Semaphore,
}

struct Queue {
    free: Arc<Semaphore>,
    /// The queue's memory budget. A call that needs more runs alone.
    bytes: usize,
    calls: usize,
}

impl Queues {
    pub(super) fn new() -> Self {
        let queue = |bytes, calls| Queue {
            free: Arc::new(Semaphore::new(bytes)),
            bytes,
            calls,
        };
        Self {
            light: queue(64 * MIB, 1024),
            heavy: queue(PARSED, 4),
            reviews: queue(PARSED, 16),
            preflights: queue(PARSED / 2, 8),
            workers: queue(2, 2),
            cores: Semaphore::new(Handle::current().metrics().num_workers().max(2) - 1),
        }
    }

    /// Waits for a turn, which lasts as long as the permit.
    pub(super) async fn enter(
        &self,
        route: &Route,
        weight: usize,
    ) -> Result<OwnedSemaphorePermit, Refusal> {
        let (queue, need) = match route.syntax() {
            None => (&self.workers, 0),
            Some(_) if route.is_preflight() => (&self.preflights, weight.saturating_mul(RENDERED)),
            Some(Syntax::Review) => (&self.reviews, weight.saturating_mul(RENDERED)),
            Some(_) if weight <= LIGHT => (&self.light, weight),
            Some(_) => (&self.heavy, weight),
        };
        let share = need.clamp(queue.bytes / queue.calls, queue.bytes);
        let share = u32::try_from(share).map_err(|_| Refusal::Bug)?;
        let permit = Arc::clone(&queue.free).acquire_many_owned(share).await;
        permit.map_err(|_| Refusal::Bug)
    }

    /// Runs a light call when a thread is free. One thread is always left for I/O. Otherwise
    /// responses would pile up here, and requests would queue in the caller, which sends them in
    /// arbitrary order.
    pub(super) async fn compute<T>(&self, call: impl Future<Output = T>) -> T {
        let mut call = pin!(call);
        let core = self.cores.acquire().await;
        let finished = poll_immediate(&mut call).await;
        // A call that is not finished waits for the API server.
        drop(core);
        match finished {
            Some(answer) => answer,
            None => call.await,
        }
    }
}
