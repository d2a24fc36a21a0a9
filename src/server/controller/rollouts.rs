//! Manages pinned Clusters: reports what is held back, releases approved pins in their maintenance
//! windows, and removes the pins of parts that have rolled out.
//!
//! It handles one Cluster at a time, so it never starts more releases than are allowed.

use std::cell::LazyCell;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use itertools::Itertools;
use k8s_openapi::jiff::Timestamp;
use serde_json::Value;
use tracing::{info, warn};

use super::events::Event;
use super::ledger::Id;
use super::reconcile::Reconciler;
use super::scheduler;
use crate::analysis::rollout::release::{APPROVED, RELEASING};
use crate::analysis::rollout::status::{self, State, Status};
use crate::analysis::rollout::window::{self, Window};
use crate::base::finding::first_few;
use crate::base::metrics::METRICS;
use crate::capi::kind::Kind;
use crate::capi::{Cluster, Object};
use crate::clients::kubernetes::failure::Conflict;
use crate::engine::pins::{self, Pin};
use crate::resources::plan::condition::{self, Condition};
use crate::resources::plan::{Query, Write};

const TICK: Duration = Duration::from_secs(3);
/// How often a pinned Cluster is checked again, since nothing watches templates or
/// MachineDeployments.
const RECHECK: Duration = Duration::from_mins(5);
/// The delay for a Cluster that is waiting for its machines, or could not be read.
const RETRY: Duration = Duration::from_secs(30);
/// How many Clusters are read together, and so share the reading of their class.
const BATCH: usize = 32;
const CONDITION: &str = "RolloutHeld";

/// What is remembered about a Cluster between two checks.
struct Seen {
    /// The cached texts of the Cluster and of its class. A change to either makes it due.
    texts: [Option<Arc<str>>; 2],
    /// The namespace and the name of its class.
    class: Option<(String, String)>,
    next: Instant,
    is_held: bool,
    /// Whether it has an approved pin that waits only for the window and for its turn.
    is_queued: bool,
    /// Whether a release is in progress. It is stored here because the cache may not yet show a
    /// release that was just written.
    is_releasing: bool,
}

struct Rollouts<'a> {
    reconciler: &'a Reconciler,
    at_once: usize,
    seen: BTreeMap<Id, Seen>,
}

/// Runs until it is dropped.
pub(super) async fn run(reconciler: &Reconciler, at_once: usize) {
    let seen = BTreeMap::new();
    let mut rollouts = Rollouts {
        reconciler,
        at_once,
        seen,
    };
    loop {
        tokio::time::sleep(TICK).await;
        for batch in rollouts.due().chunks(BATCH) {
            rollouts.look_at(batch).await;
        }
        let count =
            |is_it: fn(&Seen) -> bool| rollouts.seen.values().filter(|seen| is_it(seen)).count();
        METRICS.rollouts(count(|seen| seen.is_held), count(|seen| seen.is_releasing));
    }
}

/// The write that takes the condition off a Cluster which has no pin left.
pub(super) fn clear_condition(cluster: &Value) -> Option<Write> {
    let object = Object(cluster);
    let is_stale =
        object.condition(CONDITION).is_object() && object.annotation(pins::ANNOTATION).is_none();
    is_stale.then(|| condition::replace(cluster, CONDITION, None))?
}

impl Rollouts<'_> {
    /// Returns the Clusters to check now. Those that are being released come first, because
    /// finishing lets another release start.
    fn due(&mut self) -> Vec<Id> {
        let management = &self.reconciler.management;
        let has_room = self.releasing() < self.at_once;
        let (mut earlier, now) = (std::mem::take(&mut self.seen), Instant::now());
        let mut due = Vec::new();
        for cached in management.clusters.store.state() {
            if !(cached.mentions(pins::ANNOTATION) || cached.mentions(RELEASING)) {
                continue;
            }
            let id = scheduler::id(&cached);
            let cluster = LazyCell::new(|| cached.value().unwrap_or_default());
            let texts = |class: &Option<(String, String)>| {
                let classes = &management.classes;
                let class = (class.as_ref())
                    .and_then(|(namespace, name)| classes.store.get(&classes.key(namespace, name)));
                [
                    Some(Arc::clone(&cached.json)),
                    class.map(|class| Arc::clone(&class.json)),
                ]
            };
            let known = earlier.remove(&id);
            let was_releasing = known.as_ref().is_some_and(|seen| seen.is_releasing);
            let unchanged = known.filter(|seen| seen.texts == texts(&seen.class));
            let seen = unchanged.unwrap_or_else(|| {
                let class = Cluster(&cluster).class();
                let class = class.map(|(namespace, name)| (namespace.to_owned(), name.to_owned()));
                Seen {
                    texts: texts(&class),
                    class,
                    next: now,
                    is_held: false,
                    is_queued: false,
                    is_releasing: was_releasing || Object(&cluster).annotation(RELEASING).is_some(),
                }
            });
            if seen.next <= now || (seen.is_queued && has_room && is_in_window(&cluster)) {
                due.push((!seen.is_releasing, id.clone()));
            }
            self.seen.insert(id, seen);
        }
        due.into_iter().sorted().map(|(_, id)| id).collect()
    }

    fn releasing(&self) -> usize {
        self.seen.values().filter(|seen| seen.is_releasing).count()
    }

    async fn look_at(&mut self, ids: &[Id]) {
        let Reconciler {
            management,
            extension,
            ..
        } = self.reconciler;
        let (mut found, mut clusters) = (Vec::new(), Vec::new());
        for id in ids {
            if let Some(seen) = self.seen.get_mut(id) {
                (seen.next, seen.is_queued) = (Instant::now() + RETRY, false);
            }
            match Query::named(Kind::CLUSTER, &id.1)
                .ask(&**management, &id.0)
                .await
            {
                Ok(cluster) => {
                    found.extend(cluster.first().map(|_| id));
                    clusters.extend(cluster);
                }
                Err(error) => warn!(namespace = id.0, cluster = id.1, "{error:#}"),
            }
        }
        let statuses = status::read(&**management, extension, clusters).await;
        for (id, status) in found.into_iter().zip(statuses) {
            let outcome = match status {
                Ok(status) => self.act(id, &status).await,
                Err(error) => Err(error),
            };
            match outcome {
                Ok(()) => {}
                Err(error) if error.is::<Conflict>() => {
                    info!(namespace = id.0, cluster = id.1, "{error:#}");
                    self.seen
                        .entry(id.clone())
                        .and_modify(|seen| seen.next = Instant::now());
                }
                Err(error) => warn!(namespace = id.0, cluster = id.1, "{error:#}"),
            }
        }
    }

    /// Makes one write at most, since a second would conflict with it.
    async fn act(&mut self, id: &Id, status: &Status) -> Result<()> {
        let has_room = self.releasing() < self.at_once;
        let ahead = self.seen.iter().filter(|(_, seen)| seen.is_releasing);
        let ahead = first_few(
            ahead
                .map(|((namespace, name), _)| format!("{namespace}/{name}"))
                .collect_vec()
                .into_iter(),
        );
        let Some(seen) = self.seen.get_mut(id) else {
            return Ok(());
        };
        let (cluster, reconciler) = (&status.cluster, self.reconciler);
        let is_due = |pin: &Pin, state| status.is_due(pin, state);
        let is_ready = status.is_ready_for_window();
        let is_left_alone = status.is_paused() || Object(cluster).is_deleting();
        seen.is_held = status.pins.iter().any(|(_, state)| *state == State::Held);
        seen.is_releasing = status.is_releasing();
        seen.is_queued = is_ready && !is_left_alone && !seen.is_releasing;
        let is_on_its_way = |(_, state): &(Pin, State)| *state == State::Lapsed;
        seen.next = Instant::now()
            + if is_left_alone {
                RECHECK
            } else if seen.is_releasing {
                Duration::ZERO
            } else if status.pins.iter().any(is_on_its_way)
                || (!is_ready && Object(cluster).annotation(APPROVED).is_some())
            {
                RETRY
            } else {
                RECHECK
            };
        if is_left_alone {
            return Ok(());
        }
        if seen.is_queued && has_room && is_in_window(cluster) {
            // A write whose answer is lost may still have been made.
            (seen.is_releasing, seen.next) = (true, Instant::now());
            return reconciler
                .write(cluster, status.release(is_due)?.as_slice())
                .await;
        }
        if let Some(write) = status.tidy()? {
            return reconciler.write(cluster, &[write]).await;
        }
        let ahead = ahead.filter(|_| seen.is_queued && is_in_window(cluster));
        let (condition, event) = describe(status, ahead);
        let write = condition::set(cluster, &[condition], Timestamp::now());
        if let Some(write) = write.filter(|_| !status.pins.is_empty()) {
            reconciler.management.server.write(&write).await?;
            reconciler.publish(&event, cluster).await;
        }
        Ok(())
    }
}

fn is_in_window(cluster: &Value) -> bool {
    Window::of(cluster)
        .is_some_and(|window| window.is_ok_and(|window| window.is_open(Timestamp::now())))
}

/// Cluster API reports a held Cluster as reconciled, so this is where the pins show.
///
/// `ahead` names the Clusters whose unfinished releases keep this one from starting.
fn describe(status: &Status, ahead: Option<String>) -> (Condition, Event) {
    let parts = |is_it: fn(State) -> bool| {
        let pins = status.pins.iter().filter(|(_, state)| is_it(*state));
        first_few(
            pins.map(|(pin, _)| pin.owner())
                .unique()
                .collect_vec()
                .into_iter(),
        )
    };
    let (is_held, reason, mut message) = if let Some(held) = parts(|state| state == State::Held) {
        (
            true,
            "PinsHeld",
            format!("Pins hold back a change to {held}"),
        )
    } else if let Some(unknown) = parts(State::may_hold) {
        (
            true,
            "PinsUnknown",
            format!(
                "Pins may hold back a change to {unknown}; topopatch cannot tell, because it \
                 cannot render the ClusterClass"
            ),
        )
    } else if let Some(waiting) = parts(|state| state == State::Waiting) {
        (
            false,
            "PinsWaiting",
            format!("The pins of {waiting} are for a change that has not been applied yet"),
        )
    } else {
        (false, "PinsLapsed", "Every pin has lapsed".to_owned())
    };
    if let Some(ahead) = ahead {
        message = format!(
            "{message}. The release of these pins waits until the release of {ahead} has finished"
        );
    }
    if let Some(Err(fault)) = Window::of(&status.cluster) {
        message = format!("{message}. The annotation {} {fault}", window::ANNOTATION);
    }
    (
        Condition::new(CONDITION, is_held, reason, &message),
        Event::normal(reason, message),
    )
}
