//! The metrics that `serve` exposes to Prometheus. Like the log, they are global to the process.
//!
//! Every label's value comes from a fixed set, so a caller cannot create new series, and the
//! encoder needs no escaping.

use std::fmt;
use std::sync::LazyLock;
use std::time::Instant;

use prometheus_client::encoding::text;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::Histogram;
use prometheus_client::metrics::info::Info;
use prometheus_client::registry::{Metric, Registry};

use crate::base::finding::Finding;

/// The histogram buckets, in seconds. Cluster API asks for an answer within 0.2, and gives up after
/// 10.
const BUCKETS: [f64; 12] = [
    0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.2, 1.0, 2.5, 10.0, 30.0,
];

pub(crate) static METRICS: LazyLock<Metrics> = LazyLock::new(Metrics::new);

type Labelled<const N: usize, M> = Family<[(&'static str, &'static str); N], M>;

pub(crate) struct Metrics {
    calls: Family<[(&'static str, String); 4], Counter>,
    call_duration: Labelled<2, Histogram>,
    findings: Labelled<2, Counter>,
    reconciles: Labelled<1, Counter>,
    reconcile_duration: Histogram,
    certificate_expiry: Labelled<1, Gauge>,
    certificate_reloads: Labelled<2, Counter>,
    refusals: Labelled<1, Counter>,
    pinned_clusters: Labelled<1, Gauge>,
    pub(crate) leader: Gauge,
    pub(crate) connections: Gauge,
    pub(crate) buffered_bytes: Gauge,
    registry: Registry,
}

/// How a call ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Outcome {
    Success,
    /// The call was answered with a failure.
    Failure,
    /// The call exceeded a limit, or was unreadable or unauthenticated.
    Refused,
    /// The fault is ours.
    Error,
    /// The caller did not wait.
    Cancelled,
}

/// The series of one route, looked up once so that a call only has to increment them.
pub(crate) struct Calls {
    /// In the order of [`Outcome`].
    outcomes: [Counter; 5],
    duration: Histogram,
}

/// Counts a call when it is dropped, so that a cancelled call is counted too.
pub(crate) struct Call<'a> {
    calls: &'a Calls,
    start: Instant,
    outcome: Outcome,
}

impl Metrics {
    fn new() -> Self {
        fn add<M: Metric + Clone + Default>(to: &mut Registry, name: &str, help: &str) -> M {
            let metric = M::default();
            to.register(name, help, metric.clone());
            metric
        }
        let mut registry = Registry::with_prefix("topopatch");
        let to = &mut registry;
        let version = Info::new([("version", env!("CARGO_PKG_VERSION"))]);
        to.register("build", "The version of topopatch that is running", version);
        let histogram: fn() -> Histogram = || Histogram::new(BUCKETS);
        let call_duration = Family::new_with_constructor(histogram);
        let help = "The time from receiving a call's headers to answering it";
        to.register("call_duration_seconds", help, call_duration.clone());
        let reconcile_duration = histogram();
        let (name, help) = ("reconcile_duration_seconds", "The duration of a reconcile");
        to.register(name, help, reconcile_duration.clone());
        Self {
            call_duration,
            reconcile_duration,
            calls: add(to, "calls", "Calls of hooks, the webhook and gRPC"),
            refusals: add(to, "refusals", "Requests that were not served"),
            findings: add(
                to,
                "findings",
                "Findings reported by the hooks, the webhook and the controller",
            ),
            reconciles: add(to, "reconciles", "Reconciles of Clusters"),
            pinned_clusters: add(
                to,
                "pinned_clusters",
                "Clusters that are held or being released",
            ),
            leader: add(to, "leader", "1 while this replica runs the controller"),
            connections: add(to, "connections", "Open connections to the TLS port"),
            buffered_bytes: add(to, "buffered_bytes", "Requests and responses in flight"),
            certificate_reloads: add(to, "certificate_reloads", "Changes of TLS files"),
            certificate_expiry: add(
                to,
                "certificate_expiry_timestamp_seconds",
                "When the earliest certificate in a file expires",
            ),
            registry,
        }
    }

    /// In the text format that Prometheus scrapes.
    pub(crate) fn encode(&self) -> Result<String, fmt::Error> {
        let mut text = String::new();
        text::encode(&mut text, &self.registry)?;
        Ok(text)
    }

    pub(crate) fn calls(
        &self,
        protocol: &'static str,
        method: &'static str,
        handler: &str,
    ) -> Calls {
        let outcomes = ["success", "failure", "refused", "error", "cancelled"].map(|outcome| {
            let labels = [
                ("protocol", protocol),
                ("method", method),
                ("handler", handler),
                ("outcome", outcome),
            ];
            let labels = labels.map(|(key, value)| (key, value.to_owned()));
            self.calls.get_or_create_owned(&labels)
        });
        let labels = [("protocol", protocol), ("method", method)];
        let duration = self.call_duration.get_or_create_owned(&labels);
        Calls { outcomes, duration }
    }

    pub(crate) fn refused(&self, reason: &'static str) {
        self.refusals.get_or_create(&[("reason", reason)]).inc();
    }

    pub(crate) fn found<'a>(&self, findings: impl IntoIterator<Item = &'a Finding>) {
        for Finding { code, .. } in findings {
            let labels = [("code", code.name), ("severity", code.severity.name())];
            self.findings.get_or_create(&labels).inc();
        }
    }

    pub(crate) fn reconciled(&self, start: Instant, is_ok: bool) {
        self.reconciles.get_or_create(&[outcome(is_ok)]).inc();
        let seconds = start.elapsed().as_secs_f64();
        self.reconcile_duration.observe(seconds);
    }

    pub(crate) fn rollouts(&self, held: usize, releasing: usize) {
        for (state, count) in [("held", held), ("releasing", releasing)] {
            let gauge = self.pinned_clusters.get_or_create(&[("state", state)]);
            gauge.set(count.try_into().unwrap_or(i64::MAX));
        }
    }

    pub(crate) fn expires(&self, certificate: &'static str, timestamp: i64) {
        let labels = [("certificate", certificate)];
        let gauge = self.certificate_expiry.get_or_create(&labels);
        gauge.set(timestamp);
    }

    pub(crate) fn reloaded(&self, certificate: &'static str, is_ok: bool) {
        let labels = [("certificate", certificate), outcome(is_ok)];
        self.certificate_reloads.get_or_create(&labels).inc();
    }
}

fn outcome(is_ok: bool) -> (&'static str, &'static str) {
    ("outcome", if is_ok { "success" } else { "error" })
}

impl Outcome {
    pub(crate) fn of_answer(is_yes: bool) -> Self {
        if is_yes { Self::Success } else { Self::Failure }
    }
}

impl Calls {
    pub(crate) fn start(&self) -> Call<'_> {
        Call {
            calls: self,
            start: Instant::now(),
            outcome: Outcome::Cancelled,
        }
    }
}

impl Call<'_> {
    pub(crate) fn end(mut self, outcome: Outcome) {
        self.outcome = outcome;
    }
}

impl Drop for Call<'_> {
    fn drop(&mut self) {
        self.calls.outcomes[self.outcome as usize].inc();
        let seconds = self.start.elapsed().as_secs_f64();
        self.calls.duration.observe(seconds);
    }
}
