//! A bound on what the server holds while it waits for its peers.
//!
//! When it is used up, whoever has waited longest is evicted. If the newcomer were turned away
//! instead, a few idle or slow peers could keep Cluster API out.

use std::collections::BTreeMap;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use prometheus_client::metrics::gauge::Gauge;
use tokio::sync::Notify;

pub(super) struct EvictingSemaphore {
    capacity: usize,
    gauge: Gauge,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// Each permit's size and signal, oldest first.
    permits: BTreeMap<u64, (usize, Arc<Notify>)>,
    used: usize,
    last_number: u64,
}

/// A share of the capacity, until it is dropped or evicted.
pub(super) struct Permit {
    semaphore: Arc<EvictingSemaphore>,
    /// Changed only under the semaphore's lock.
    number: AtomicU64,
}

impl EvictingSemaphore {
    /// `gauge` shows how much of `capacity` is used.
    pub(super) fn new(capacity: usize, gauge: Gauge) -> Arc<Self> {
        Arc::new(Self {
            capacity,
            gauge,
            state: Mutex::default(),
        })
    }

    /// `evicted` is notified if the permit is taken away.
    pub(super) fn acquire(self: &Arc<Self>, size: usize, evicted: Arc<Notify>) -> Permit {
        let mut state = self.lock();
        let number = state.next_number();
        state.permits.insert(number, (size, evicted));
        self.account(&mut state, 0, size);
        Permit {
            semaphore: Arc::clone(self),
            number: number.into(),
        }
    }

    fn account(&self, state: &mut State, freed: usize, taken: usize) {
        state.used = state.used - freed + taken;
        while state.used > self.capacity
            && state.permits.len() > 1
            && let Some((_, (size, evicted))) = state.permits.pop_first()
        {
            state.used -= size;
            evicted.notify_one();
        }
        self.gauge.set(state.used.try_into().unwrap_or(i64::MAX));
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl State {
    fn next_number(&mut self) -> u64 {
        self.last_number += 1;
        self.last_number
    }
}

impl Permit {
    pub(super) fn resize(&self, size: usize) {
        let mut state = self.semaphore.lock();
        if let Some((held, _)) = state.permits.get_mut(&self.number.load(Relaxed)) {
            let freed = std::mem::replace(held, size);
            self.semaphore.account(&mut state, freed, size);
        }
    }

    /// Makes this the newest permit, unless it has been evicted.
    pub(super) fn renew(&self) {
        let mut state = self.semaphore.lock();
        let number = state.next_number();
        if let Some(permit) = state.permits.remove(&self.number.swap(number, Relaxed)) {
            state.permits.insert(number, permit);
        }
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        let mut state = self.semaphore.lock();
        if let Some((size, _)) = state.permits.remove(self.number.get_mut()) {
            self.semaphore.account(&mut state, size, 0);
        }
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;

    #[test]
    fn whoever_has_waited_longest_is_evicted_first() {
        let gauge = Gauge::default();
        let semaphore = EvictingSemaphore::new(10, gauge.clone());
        let signals = [(); 4].map(|()| Arc::new(Notify::new()));
        let evictions =
            || (signals.each_ref()).map(|evicted| evicted.notified().now_or_never().is_some());
        let enter = |who: usize, size| semaphore.acquire(size, Arc::clone(&signals[who]));

        let permits = [enter(0, 4), enter(1, 3), enter(2, 3)];
        assert_eq!((evictions(), gauge.get()), ([false; 4], 10));
        permits[0].renew();
        let last = enter(3, 1);
        assert_eq!((evictions(), gauge.get()), ([false, true, false, false], 8));

        // An evicted permit counts no more, whatever its holder does.
        permits[1].renew();
        permits[1].resize(9);
        assert_eq!((evictions(), gauge.get()), ([false; 4], 8));

        // What is larger than the capacity still gets its turn.
        last.resize(11);
        assert_eq!((evictions(), gauge.get()), ([true, false, true, false], 11));
        drop((permits, last));
        assert_eq!(gauge.get(), 0);
    }
}
