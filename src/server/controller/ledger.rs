//! What the controller remembers about each Cluster. Losing it costs only a reconcile and a
//! repeated Event.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use tokio::sync::watch;

use crate::base::finding::Finding;
use crate::capi::kind::Kind;
use crate::capi::reader::Labels;
use crate::resources::plan::{Query, Scope};

const FIRST_RETRY: Duration = Duration::from_millis(250);
const LONGEST_RETRY: Duration = Duration::from_mins(2);
/// How often an error's Event is repeated. The API server deletes an Event after an hour, and an
/// error must stay visible.
const REPEAT_ERRORS: Duration = Duration::from_mins(45);

/// A Cluster's namespace and name.
pub(super) type Id = (String, String);

#[derive(Default)]
pub(super) struct Entry {
    /// What its plan depends on.
    pub(super) reads: BTreeSet<Query>,
    /// The objects of the indexed kinds that it has written.
    pub(super) written: BTreeSet<(Kind, String)>,
    /// Reconciles in a row that failed.
    pub(super) failures: u32,
    /// When each finding that still holds became an Event.
    pub(super) reported: BTreeMap<Finding, Instant>,
}

impl Entry {
    pub(super) fn next_retry(&mut self) -> Duration {
        let delay = FIRST_RETRY.saturating_mul(2_u32.saturating_pow(self.failures));
        self.failures = self.failures.saturating_add(1);
        delay.min(LONGEST_RETRY)
    }

    /// Returns the Cluster's current `findings` that need an Event.
    pub(super) fn unreported(&mut self, mut findings: Vec<Finding>) -> Vec<Finding> {
        self.reported.retain(|finding, when| {
            findings.contains(finding) && !(finding.is_error() && when.elapsed() > REPEAT_ERRORS)
        });
        findings.retain(|finding| !self.reported.contains_key(finding));
        findings
    }
}

#[derive(Default)]
pub(super) struct Ledger {
    entries: Mutex<BTreeMap<Id, Entry>>,
    /// The kinds that any plan has asked for.
    kinds: watch::Sender<BTreeSet<Kind>>,
}

impl Ledger {
    pub(super) fn with<T>(&self, cluster: &Id, edit: impl FnOnce(&mut Entry) -> T) -> T {
        edit(self.entries().entry(cluster.clone()).or_default())
    }

    pub(super) fn note_read(&self, cluster: &Id, query: &Query) {
        self.with(cluster, |entry| entry.reads.insert(query.clone()));
        self.kinds
            .send_if_modified(|kinds| kinds.insert(query.kind));
    }

    /// Waits until a plan has asked for `kind`.
    pub(super) async fn first_read(&self, kind: Kind) {
        // The sender is in `self`, so the channel stays open.
        let _ = self
            .kinds
            .subscribe()
            .wait_for(|kinds| kinds.contains(&kind))
            .await;
    }

    pub(super) fn retain(&self, exists: impl Fn(&Id) -> bool) {
        self.entries().retain(|cluster, _| exists(cluster));
    }

    /// Returns the Clusters whose plan depends on `object`. With `None`, any object of `kind`
    /// counts.
    pub(super) fn readers(&self, kind: Kind, object: Option<&Id>, labels: &Labels) -> Vec<Id> {
        let matches = |query: &Query| {
            query.kind == kind && object.is_none_or(|(_, name)| query.select.picks(name, labels))
        };
        let is_reader = |((namespace, _), entry): &(&Id, &Entry)| {
            let Some((changed_in, _)) = object else {
                return entry.reads.iter().any(matches);
            };
            // The few reads of other namespaces sort last.
            let reads = entry.reads.iter().rev();
            let mut reads =
                reads.take_while(|query| changed_in == namespace || query.scope != Scope::Own);
            reads.any(|query| match &query.scope {
                Scope::Own => matches(query),
                Scope::Namespace(other) => other == changed_in && matches(query),
                Scope::Workload(_) => false,
            })
        };
        let entries = self.entries();
        let readers = entries.iter().filter(is_reader);
        readers.map(|(cluster, _)| cluster.clone()).collect()
    }

    fn entries(&self) -> MutexGuard<'_, BTreeMap<Id, Entry>> {
        self.entries.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
