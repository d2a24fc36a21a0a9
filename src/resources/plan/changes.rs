//! The difference between a plan and what exists.

use std::collections::BTreeSet;
use std::time::Duration;

use k8s_openapi::jiff::Timestamp;
use serde_json::{Value, json};

use super::condition::{self, Condition};
use super::helm::Rollout;
use super::writer::Writer;
use super::{Kind, Observed, Subject, Verb, Write, cleanup, encryption, etcd, plan, rotation};
use crate::base::finding::{Finding, normalise};
use crate::base::json::text;
use crate::capi::Object;
use crate::capi::labels::OWN_NAME_LABEL;
use crate::engine::generators::kubeadm::encryption_config::secret_name;
use crate::engine::variables::aws::EKS;
use crate::engine::variables::secret_keys::ANNOTATION;
use crate::resources::secrets::keyring;

/// A Cluster that is restored from Git looks new until its Secrets arrive, from the same `kubectl
/// apply` or from a controller that decrypts them.
const KEY_DELAY: Duration = Duration::from_secs(5);

#[derive(Default)]
pub(crate) struct Changes {
    /// A write must wait for those before it in its chain. Chains do not depend on each other.
    pub(crate) chains: Vec<Vec<Write>>,
    pub(crate) findings: Vec<Finding>,
    /// The write for the Cluster's label and its annotations that list keys, if they change.
    metadata: Option<Write>,
    conditions: Vec<Condition>,
    /// When to look again, if the plan waits for something that nothing watches.
    pub(crate) recheck: Option<Duration>,
}

impl Changes {
    /// Drops the creation of an encryption key while the Cluster is new, and returns how much
    /// longer to wait.
    pub(crate) fn postpone_key(&mut self, cluster: &Value, now: Timestamp) -> Option<Duration> {
        let name = secret_name(Object(cluster).name());
        let is_key = |write: &Write| write.verb == Verb::Create && write.name() == name;
        let chain = self.chains.iter().position(|c| c.iter().any(is_key))?;
        let created = text(&cluster["metadata"]["creationTimestamp"])
            .parse()
            .ok()?;
        let age = Duration::try_from(now.duration_since(created)).unwrap_or_default();
        let rest = KEY_DELAY.checked_sub(age)?;
        self.chains.remove(chain);
        Some(rest)
    }

    /// The next write to the Cluster's own metadata or conditions. A new Cluster need not wait for
    /// it.
    ///
    /// Only one write is returned: two would conflict, and a write to the metadata starts another
    /// reconcile.
    pub(crate) fn bookkeeping(&mut self, cluster: &Value, now: Timestamp) -> Option<Write> {
        let mut writes = self.chains.iter().flatten();
        if writes.any(|write| write.kind() == Kind::CLUSTER.name && write.verb == Verb::Patch) {
            return None;
        }
        let conditions = || {
            Some(
                condition::set(cluster, &self.conditions, now)?
                    .in_order_to("update its conditions"),
            )
        };
        self.metadata.take().or_else(conditions)
    }

    fn of(writes: impl IntoIterator<Item = Write>) -> Self {
        Self {
            chains: writes.into_iter().map(|write| vec![write]).collect(),
            ..Self::default()
        }
    }
}

/// Returns the writes that bring the objects in line with the plan, or none if they match it.
/// `new_key` is the same as for [`plan`].
pub(crate) fn changes(subject: &Subject, observed: &Observed, new_key: &[u8; 32]) -> Changes {
    if subject.is_paused() {
        return Changes::of(encryption::protect_existing(subject, observed));
    }
    if Object(subject.object).is_deleting() {
        let key = encryption::protect_existing(subject, observed).into_iter();
        let cleanup = cleanup::step(subject, observed);
        let mut changes = Changes::of(key.chain(etcd::deletion::step(subject, observed)));
        changes.chains.extend(cleanup.chains);
        changes.findings.extend(cleanup.finding);
        changes.recheck = cleanup.recheck;
        return changes;
    }
    let mut plan = plan(subject, observed, new_key);
    let mut writer = Writer {
        subject,
        observed,
        users: &plan.to_label,
        findings: plan.findings,
    };
    let (mut for_patches, mut wanted_key) = (Vec::new(), None);
    for made in &plan.secrets {
        let wanted = made.object(&subject.cluster);
        if made.create_once {
            wanted_key = Some(wanted);
        } else {
            writer
                .findings
                .extend(rotation::check(subject, observed, &wanted));
            for_patches.extend(writer.apply([(Kind::SECRET, wanted)]));
        }
    }
    // This comes last, so that the Secrets exist before the annotation lets patches refer to them.
    if let Some(record) = &plan.record {
        let metadata = json!({"annotations": {ANNOTATION: record.to_string()}});
        for_patches.extend(Write::patch(subject.object, &metadata));
    }

    let key = match subject.provider.name {
        EKS => encryption::Key::default(),
        _ if subject.is_faulty() => encryption::Key {
            write: encryption::protect_existing(subject, observed),
            ..encryption::Key::default()
        },
        _ => encryption::keep(subject, observed, wanted_key),
    };
    writer.findings.extend(key.finding);
    let mut metadata = json!({"labels": {OWN_NAME_LABEL: subject.cluster.name}});
    if let Some(record) = key.record {
        metadata["annotations"] = json!({keyring::RECORD: record.to_string()});
    }

    let mut chains = vec![Vec::from_iter(key.write), for_patches];
    let mut rollout = Rollout::new(&mut writer);
    for addon in &subject.addons {
        rollout.deliver(addon, plan.addons.remove(addon.name).unwrap_or_default());
    }
    let addons = rollout.install(&plan.releases);
    chains.extend(addons.chains);
    let for_etcd = etcd::writes(subject, observed, &plan.etcd).unwrap_or_else(|finding| {
        writer.findings.push(finding);
        Vec::new()
    });
    let named = plan.releases.iter().flat_map(|release| &release.inputs);
    let named = named.map(|(kind, name)| (*kind, name));
    let named: BTreeSet<_> = named
        .chain(plan.to_label.iter().map(|name| (Kind::SECRET, name)))
        .collect();
    let labels = named
        .into_iter()
        .filter_map(|(kind, name)| writer.label(kind, name));
    let chains = chains
        .into_iter()
        .chain([for_etcd])
        .chain(labels.map(|write| vec![write]));
    Changes {
        chains: chains.filter(|chain| !chain.is_empty()).collect(),
        findings: normalise(writer.findings),
        metadata: Write::patch(subject.object, &metadata),
        conditions: key.condition.into_iter().chain(addons.condition).collect(),
        recheck: addons.recheck,
    }
}

/// Removes [`OWN_NAME_LABEL`] from any Cluster, ours or not, if the label names another Cluster.
pub(crate) fn remove_copied_label(cluster: &Value) -> Option<Write> {
    let label = cluster["metadata"]["labels"].get(OWN_NAME_LABEL);
    label.filter(|name| *name != Object(cluster).name())?;
    let write = Write::patch(cluster, &json!({"labels": {OWN_NAME_LABEL: null}}))?;
    Some(write.in_order_to("remove the label of another Cluster"))
}
