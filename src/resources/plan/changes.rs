//! The difference between a plan and what exists.

use std::collections::BTreeSet;
use std::time::Duration;

use k8s_openapi::jiff::Timestamp;
use serde_json::{Value, json};

use super::condition::Condition;
use super::write::is_owned_by;
use super::{Kind, Observed, Subject, Verb, Write, delivery, encryption, etcd, plan};
use crate::base::finding::{Finding, normalise};
use crate::base::json::text;
use crate::capi::Object;
use crate::capi::labels::OWN_NAME_LABEL;
use crate::engine::generators::kubeadm::encryption_config::secret_name;
use crate::engine::variables::aws::EKS;
use crate::engine::variables::secret_keys::ANNOTATION;
use crate::resources::addons::{Addon, Desired};
use crate::resources::secrets::{self, MOVE_LABEL, keyring};

/// A Cluster that comes back from Git looks new until its Secrets follow, from the same
/// `kubectl apply` or from a controller that decrypts them.
const KEY_DELAY: Duration = Duration::from_secs(5);

#[derive(Default)]
pub(crate) struct Changes {
    /// A write must wait for those before it in its chain. Chains do not depend on each other.
    pub(crate) chains: Vec<Vec<Write>>,
    pub(crate) findings: Vec<Finding>,
    /// The Cluster's label and its record of keys, if they change.
    metadata: Option<Write>,
    condition: Option<Condition>,
}

impl Changes {
    /// Leaves out the creation of a key while the Cluster is new, and says for how much longer.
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

    /// The next write to what the Cluster says of itself, for which a new Cluster need not wait.
    ///
    /// Two writes to the Cluster would conflict, and one to its metadata starts another reconcile.
    pub(crate) fn bookkeeping(&mut self, cluster: &Value, now: Timestamp) -> Option<Write> {
        let mut writes = self.chains.iter().flatten();
        if writes.any(|write| write.kind() == Kind::CLUSTER.name && write.verb == Verb::Patch) {
            return None;
        }
        let condition = || self.condition.as_ref()?.write(cluster, now);
        let condition = || Some(condition()?.in_order_to("report on its encryption key"));
        self.metadata.take().or_else(condition)
    }

    fn of(writes: impl IntoIterator<Item = Write>) -> Self {
        Self {
            chains: writes.into_iter().map(|write| vec![write]).collect(),
            ..Self::default()
        }
    }
}

/// There is no write once everything is as planned. `new_key` is as for [`plan`].
pub(crate) fn changes(subject: &Subject, observed: &Observed, new_key: &[u8; 32]) -> Changes {
    if subject.is_paused() {
        return Changes::of(encryption::protect_existing(subject, observed));
    }
    if Object(subject.object).is_deleting() {
        let key = encryption::protect_existing(subject, observed).into_iter();
        return Changes::of(key.chain(etcd::deletion::step(subject, observed)));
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
            for_patches.extend(writer.apply([(Kind::SECRET, wanted)]));
        }
    }
    // Last, so that the Secrets are there when the record lets patches refer to them.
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
    for addon in &subject.addons {
        let desired = plan.addons.remove(addon.name).unwrap_or_default();
        chains.push(writer.deliver(addon, desired));
    }
    let for_etcd = etcd::writes(subject, observed, &plan.etcd).unwrap_or_else(|finding| {
        writer.findings.push(finding);
        Vec::new()
    });
    let labels = plan.to_label.iter().filter_map(|name| writer.label(name));
    let chains = chains
        .into_iter()
        .chain([for_etcd])
        .chain(labels.map(|write| vec![write]));
    Changes {
        chains: chains.filter(|chain| !chain.is_empty()).collect(),
        findings: normalise(writer.findings),
        metadata: Write::patch(subject.object, &metadata),
        condition: key.condition,
    }
}

/// Takes [`OWN_NAME_LABEL`] off a Cluster, whoever's it is, if it names another.
pub(crate) fn remove_copied_label(cluster: &Value) -> Option<Write> {
    let label = cluster["metadata"]["labels"].get(OWN_NAME_LABEL);
    label.filter(|name| *name != Object(cluster).name())?;
    let write = Write::patch(cluster, &json!({"labels": {OWN_NAME_LABEL: null}}))?;
    Some(write.in_order_to("remove the label of another Cluster"))
}

struct Writer<'a> {
    subject: &'a Subject<'a>,
    observed: &'a Observed,
    /// The Secrets that the Cluster's variables name.
    users: &'a BTreeSet<String>,
    findings: Vec<Finding>,
}

impl Writer<'_> {
    fn deliver(&mut self, addon: &Addon, desired: Desired) -> Vec<Write> {
        let subject = self.subject;
        match desired {
            Desired::Unchanged => match delivery::set_of_delivered(subject, addon, self.observed) {
                Some(set) => self.apply([(Kind::RESOURCE_SET, set)]),
                None => Vec::new(),
            },
            Desired::Stopped => {
                let objects = delivery::names(subject, addon);
                objects
                    .iter()
                    .filter_map(|object| self.delete(object))
                    .collect()
            }
            Desired::Installed(payload) => {
                let (secret, [config_map, set]) = delivery::objects(subject, addon, payload);
                self.apply([
                    (Kind::SECRET, secret.object(&subject.cluster)),
                    (Kind::CONFIG_MAP, config_map),
                    (Kind::RESOURCE_SET, set),
                ])
            }
        }
    }

    /// No write at all if one of the names is taken.
    fn apply<const N: usize>(&mut self, objects: [(Kind, Value); N]) -> Vec<Write> {
        let cluster = self.subject.object;
        let (mut writes, mut taken) = (Vec::new(), Vec::new());
        for (kind, wanted) in objects {
            let write = Write::make(Verb::Apply, wanted, cluster);
            let existing = self.observed.get(kind, write.name());
            let is_foreign = |object| self.subject.claim(object).is_err();
            let selector = |object: &Value| object["spec"]["clusterSelector"].clone();
            if self.is_users(kind, write.name()) || existing.is_some_and(is_foreign) {
                taken.push(self.subject.name_taken(kind.name, write.name()));
            } else if let Some(set) = existing.filter(|set| selector(set) != selector(&write.body))
            {
                writes.extend(self.make_room(set));
            } else if !existing.is_some_and(|existing| write.is_done(existing, cluster)) {
                writes.push(write);
            }
        }
        if !taken.is_empty() {
            writes.clear();
        }
        self.findings.extend(taken);
        writes
    }

    /// A set's selector cannot change, so the set is made again, once the Cluster has the label
    /// that the new one selects. What it has applied stays in the workload cluster.
    fn make_room(&self, set: &Value) -> Option<Write> {
        let label = &self.subject.object["metadata"]["labels"][OWN_NAME_LABEL];
        let is_due = *label == self.subject.cluster.name && !Object(set).is_deleting();
        is_due.then(|| Write::delete(set).in_order_to("change its selector"))
    }

    fn delete(&self, (kind, name): &(Kind, String)) -> Option<Write> {
        let existing = self.observed.get(*kind, name)?;
        // What a user applied from `render`'s output has our labels too, but no owner.
        let is_ours = self.subject.has_our_labels(existing)
            && is_owned_by(existing, self.subject.object)
            && (*kind != Kind::SECRET || existing["type"] == secrets::RESOURCE_SET_TYPE)
            && !self.is_users(*kind, name);
        (is_ours && !Object(existing).is_deleting()).then(|| Write::delete(existing))
    }

    fn label(&self, name: &str) -> Option<Write> {
        let secret = self.observed.get(Kind::SECRET, name)?;
        let value = Object(secret).label(MOVE_LABEL).unwrap_or_default();
        Write::patch(secret, &json!({"labels": {MOVE_LABEL: value}}))
    }

    fn is_users(&self, kind: Kind, name: &str) -> bool {
        kind == Kind::SECRET && self.users.contains(name)
    }
}
