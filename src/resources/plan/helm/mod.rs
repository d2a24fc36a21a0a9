//! Makes a Cluster's add-ons match its plan, through the Helm add-on provider (CAAPH).
//!
//! CAAPH uninstalls a release when its proxy is deleted, stops selecting the Cluster, or gets
//! another chart, name, namespace or repository. Nothing here does any of that to an add-on.

mod caren;
mod cilium;
mod objects;
mod proxy;
pub(super) mod repository;

use std::time::Duration;

use serde_json::Value;

use super::condition::{self, Condition};
use super::writer::Writer;
use super::{Kind, Observed, Query, Scope, Subject, Verb, Write, delivery};
use crate::base::finding::{Code, Finding};
use crate::base::json::text;
use crate::capi::Object;
use crate::capi::labels::ADDON_LABEL;
use crate::resources::addons::charts::WITHHELD;
use crate::resources::addons::release::{Halt, Release, Role};
use crate::resources::addons::{Addon, Desired, proxies};
use objects::Set;
pub(super) use objects::shown;

pub(super) const NO_PROVIDER: Code = Code::error(
    "helm-provider-not-installed",
    "The Cluster has add-ons, and the management cluster lacks Cluster API's Helm add-on provider, \
     which installs them. A new Cluster waits for it.",
);

pub(super) const LEFT_INSTALLED: Code = Code::warning(
    "addon-left-installed",
    "The Cluster no longer asks for an add-on that topopatch installed. The add-on stays \
     installed, because uninstalling some charts deletes their CRDs, and with them your objects.",
);

pub(crate) const CONDITION: &str = "AddonsReady";
/// How often a workload cluster is asked, while an add-on waits for it.
const POLL: Duration = Duration::from_secs(5);

#[derive(Default)]
pub(super) struct Outcome {
    pub(super) chains: Vec<Vec<Write>>,
    pub(super) condition: Option<Condition>,
    pub(super) recheck: Option<Duration>,
}

/// Why an add-on is not ready.
enum Lag {
    /// The add-on is on its way. The text follows the add-on's name, as in "waits for the network".
    Pending(String),
    /// Someone else installs it, or a change of ours would uninstall it.
    Withheld(Finding),
}

impl Lag {
    fn waiting_for(what: &str) -> Self {
        Self::Pending(format!("waits for {what}"))
    }
}

pub(super) struct Rollout<'w, 'a> {
    writer: &'w mut Writer<'a>,
    subject: &'a Subject<'a>,
    observed: &'a Observed,
    /// The writes for the add-on at hand.
    chain: Vec<Write>,
    outcome: Outcome,
    /// For each add-on, a sentence if it is not ready.
    lags: Vec<Option<String>>,
    is_network_pending: bool,
}

impl<'w, 'a> Rollout<'w, 'a> {
    pub(super) fn new(writer: &'w mut Writer<'a>) -> Self {
        Self {
            subject: writer.subject,
            observed: writer.observed,
            writer,
            chain: Vec::new(),
            outcome: Outcome::default(),
            lags: Vec::new(),
            is_network_pending: false,
        }
    }

    /// Delivers an add-on that needs no Helm.
    pub(super) fn deliver(&mut self, addon: &Addon, desired: Desired) {
        let state = match desired {
            Desired::Stopped => None,
            Desired::Unchanged => Some(false),
            Desired::Installed(_) => {
                let [(_, set), ..] = delivery::names(self.subject, addon);
                Some(self.is_applied(&set))
            }
        };
        let lag =
            |is_ready: bool| (!is_ready).then(|| format!("{} is not delivered yet", addon.name));
        self.lags.extend(state.map(lag));
        self.outcome
            .chains
            .push(self.writer.deliver(addon, desired));
    }

    pub(super) fn install(mut self, releases: &[Release]) -> Outcome {
        if !self.subject.since(2) {
            return self.outcome;
        }
        let autoscaler =
            proxies::autoscaler(self.subject, self.observed).filter(|p| proxies::is_ours(p));
        let ours: Vec<_> = proxies::ours(self.subject, self.observed)
            .chain(autoscaler)
            .collect();
        let is_carens = releases.iter().any(|release| release.role != Role::Custom)
            && caren::can_act(self.subject, self.observed);
        // If a proxy exists, the Helm add-on provider is installed.
        let has_provider = !ours.is_empty()
            || releases.is_empty()
            || self.observed.is_installed(Kind::HELM_CHART_PROXY);
        if self.observed.is_incomplete() {
            return self.outcome;
        }
        for proxy in &ours {
            let (writes, rest) = repository::finish_move(self.subject, self.observed, proxy);
            self.outcome.chains.push(writes);
            if let Some(rest) = rest {
                self.poll(rest);
            }
        }
        // The Cluster's variables cannot be read, so they do not show which add-ons it wants.
        if self.subject.is_faulty() {
            return self.outcome;
        }
        for proxy in &ours {
            self.report_if_left(proxy, releases);
        }
        for release in releases {
            let state = if is_carens && release.role != Role::Custom {
                Err(caren::still_active(release))
            } else if has_provider {
                self.advance(release, &ours)
            } else {
                Err(self.lacks_provider())
            };
            self.note(release, state);
        }
        self.outcome.condition = self.condition();
        self.outcome
    }

    fn advance(&mut self, release: &Release, ours: &[&'a Value]) -> Result<(), Lag> {
        for secret in &release.issued {
            self.issue(secret)?;
        }
        match &release.halt {
            Some(Halt::Fault(fault)) => {
                return Err(Lag::Pending(format!("has a fault: {}", fault.sentence())));
            }
            Some(Halt::Wait(what)) => return Err(Lag::waiting_for(what)),
            None if self.subject.endpoint.is_none() => {
                return Err(Lag::waiting_for("the control plane endpoint"));
            }
            None => {}
        }
        let existing = self.claim(release, ours)?;
        if existing.is_none() {
            self.spare_unmanaged(release)?;
        }
        let sets = [objects::namespaces, objects::secrets].map(|set| set(self.subject, release));
        let [namespaces, secrets] = sets.map(|set| self.apply(set));
        let prepared = namespaces.and(secrets);
        let Some(proxy) = existing else {
            prepared?;
            if self.is_network_pending && matches!(release.role, Role::AfterNetwork | Role::Custom)
            {
                return Err(Lag::waiting_for("the network add-on"));
            }
            return self.create(release);
        };
        cilium::keep_forwarding(release, proxy)?;
        let version = proxy::version(release, proxy);
        self.pull_images_first(release, proxy, version, ours)?;
        let installed = self
            .update(release, proxy, version)
            .and_then(|()| self.readiness(proxy));
        self.chain
            .extend(proxy::settle_version(proxy).filter(|_| installed.is_ok()));
        // Configuration that has already been delivered is kept up to date, even while Helm is
        // busy.
        let config = objects::config(self.subject, release);
        let is_due = |[_, (_, set)]: &Set| {
            installed.is_ok()
                || self
                    .observed
                    .get(Kind::RESOURCE_SET, Object(set).name())
                    .is_some()
        };
        let config = config.filter(is_due);
        let configured = self.apply(config);
        installed.and(prepared).and(configured)?;
        self.replace_kube_proxy(release, proxy)
    }

    /// Writes a Secret that holds a new key. Its precondition keeps two replicas from each making
    /// one.
    fn issue(&mut self, secret: &Value) -> Result<(), Lag> {
        let mut write = Write::make(Verb::Create, secret.clone(), self.subject.object);
        if let Some(existing) = self.observed.get(Kind::SECRET, write.name()) {
            self.subject.claim(existing).map_err(Lag::Withheld)?;
            write.verb = Verb::Patch;
            write.body["metadata"]["resourceVersion"] =
                existing["metadata"]["resourceVersion"].clone();
        }
        self.chain.push(write);
        Ok(())
    }

    fn apply(&mut self, set: Option<Set>) -> Result<(), Lag> {
        let Some(set) = set else {
            return Ok(());
        };
        let name = Object(&set[1].1).name().to_owned();
        let writes = self.writer.apply(set);
        let is_done = writes.is_empty() && self.is_applied(&name);
        self.chain.extend(writes);
        is_done
            .then_some(())
            .ok_or_else(|| Lag::waiting_for(&format!("ClusterResourceSet {name}")))
    }

    fn is_applied(&self, set: &str) -> bool {
        let set = self.observed.get(Kind::RESOURCE_SET, set);
        set.is_some_and(|set| condition::status(set, "ResourcesApplied") == Some("True"))
    }

    fn lacks_provider(&mut self) -> Lag {
        let message =
            "the add-ons need the Helm add-on provider, which the management cluster lacks";
        let finding = NO_PROVIDER.at(
            self.subject.cluster.place("spec.topology.variables"),
            message,
        );
        self.writer
            .findings
            .push(finding.help("run `clusterctl init --addon helm`"));
        Lag::waiting_for("the Helm add-on provider")
    }

    fn report_if_left(&mut self, proxy: &Value, releases: &[Release]) {
        let proxy = Object(proxy);
        let addon = proxy.label(ADDON_LABEL).unwrap_or_default();
        let wanted = if addon == cilium::PREFLIGHT {
            cilium::NAME
        } else {
            addon
        };
        if !proxy.is_deleting() && releases.iter().all(|release| release.addon != wanted) {
            let message =
                format!("the Cluster no longer asks for the add-on {addon}, which stays installed");
            let help = format!(
                "to uninstall it, delete HelmChartProxy {}; to manage it yourself, remove the \
                 label {ADDON_LABEL} from that object",
                proxy.name()
            );
            let finding = LEFT_INSTALLED.at(
                self.subject.cluster.place("spec.topology.variables"),
                message,
            );
            self.writer.findings.push(finding.help(help));
        }
    }

    fn note(&mut self, release: &Release, state: Result<(), Lag>) {
        self.outcome.chains.push(std::mem::take(&mut self.chain));
        self.is_network_pending |=
            release.role == Role::Network && matches!(state, Err(Lag::Pending(_)));
        let lag = state.err().map(|lag| match lag {
            Lag::Pending(text) => format!("{} {text}", release.addon),
            Lag::Withheld(finding) => {
                let text = format!("{} is withheld: {}", release.addon, finding.sentence());
                self.writer.findings.push(finding);
                text
            }
        });
        self.lags.push(lag);
    }

    /// Returns the add-ons' condition. A Cluster that has never had an add-on gets no condition.
    fn condition(&self) -> Option<Condition> {
        let lags: Vec<_> = self.lags.iter().flatten().map(String::as_str).collect();
        let is_relevant =
            !self.lags.is_empty() || condition::find(self.subject.object, CONDITION).is_some();
        let reason = if lags.is_empty() { "Ready" } else { "NotReady" };
        is_relevant.then(|| Condition::new(CONDITION, lags.is_empty(), reason, lags.join("; ")))
    }

    /// Schedules another reconcile, because no watch reports what this add-on waits for.
    fn poll(&mut self, delay: Duration) {
        self.outcome.recheck = self.outcome.recheck.into_iter().chain([delay]).min();
    }
}

/// The objects in the namespace of `proxy`. For the autoscaler, that is not the Cluster's
/// namespace.
fn beside<'o>(
    subject: &Subject,
    observed: &'o Observed,
    proxy: &Value,
    query: Query,
) -> &'o [Value] {
    observed.ask(match text(&proxy["metadata"]["namespace"]) {
        own if own == subject.cluster.namespace => query,
        other => query.within(Scope::Namespace(other.to_owned())),
    })
}

fn withheld(release: &Release, message: String, help: impl Into<String>) -> Lag {
    Lag::Withheld(WITHHELD.at(release.place.clone(), message).help(help))
}
