//! A bound on what the server holds while it waits for its peers.
//!
//! When a room is full, whoever has waited longest must leave. If the newcomer were turned away
//! instead, a few idle or slow peers could keep Cluster API out.

use std::collections::BTreeMap;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use prometheus_client::metrics::gauge::Gauge;
use tokio::sync::Notify;

pub(super) struct Room {
    capacity: usize,
    gauge: Gauge,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// Each seat's size and bell, oldest first.
    seats: BTreeMap<u64, (usize, Arc<Notify>)>,
    used: usize,
    last_number: u64,
}

/// A place in a room, until it is dropped or lost.
pub(super) struct Seat {
    room: Arc<Room>,
    /// Changed only under the room's lock.
    number: AtomicU64,
}

impl Room {
    /// `gauge` shows how much of `capacity` is used.
    pub(super) fn new(capacity: usize, gauge: Gauge) -> Arc<Self> {
        Arc::new(Self {
            capacity,
            gauge,
            state: Mutex::default(),
        })
    }

    /// `bell` is rung if the seat is lost.
    pub(super) fn enter(self: &Arc<Self>, size: usize, bell: Arc<Notify>) -> Seat {
        let mut state = self.lock();
        let number = state.next_number();
        state.seats.insert(number, (size, bell));
        self.account(&mut state, 0, size);
        Seat {
            room: Arc::clone(self),
            number: number.into(),
        }
    }

    fn account(&self, state: &mut State, freed: usize, taken: usize) {
        state.used = state.used - freed + taken;
        while state.used > self.capacity
            && state.seats.len() > 1
            && let Some((_, (size, bell))) = state.seats.pop_first()
        {
            state.used -= size;
            bell.notify_one();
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

impl Seat {
    pub(super) fn resize(&self, size: usize) {
        let mut state = self.room.lock();
        if let Some((held, _)) = state.seats.get_mut(&self.number.load(Relaxed)) {
            let freed = std::mem::replace(held, size);
            self.room.account(&mut state, freed, size);
        }
    }

    /// Makes this the newest seat, unless it is lost.
    pub(super) fn renew(&self) {
        let mut state = self.room.lock();
        let number = state.next_number();
        if let Some(seat) = state.seats.remove(&self.number.swap(number, Relaxed)) {
            state.seats.insert(number, seat);
        }
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        let mut state = self.room.lock();
        if let Some((size, _)) = state.seats.remove(self.number.get_mut()) {
            self.room.account(&mut state, size, 0);
        }
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;

    #[test]
    fn whoever_has_waited_longest_leaves_a_full_room() {
        let gauge = Gauge::default();
        let room = Room::new(10, gauge.clone());
        let bells = [(); 4].map(|()| Arc::new(Notify::new()));
        let rung = || (bells.each_ref()).map(|bell| bell.notified().now_or_never().is_some());
        let enter = |who: usize, size| room.enter(size, Arc::clone(&bells[who]));

        let seats = [enter(0, 4), enter(1, 3), enter(2, 3)];
        assert_eq!((rung(), gauge.get()), ([false; 4], 10));
        seats[0].renew();
        let last = enter(3, 1);
        assert_eq!((rung(), gauge.get()), ([false, true, false, false], 8));

        // A lost seat counts no more, whatever its holder does.
        seats[1].renew();
        seats[1].resize(9);
        assert_eq!((rung(), gauge.get()), ([false; 4], 8));

        // What is larger than the room still gets its turn.
        last.resize(11);
        assert_eq!((rung(), gauge.get()), ([true, false, true, false], 11));
        drop((seats, last));
        assert_eq!(gauge.get(), 0);
    }
}
