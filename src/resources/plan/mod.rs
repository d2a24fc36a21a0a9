//! The objects that a Cluster needs in addition to those that Cluster API creates.
//!
//! [`plan`] says what should exist, and `render` prints that. [`changes`] says which writes get
//! there: the controller performs them, and BeforeClusterCreate waits until none is left. Neither
//! function does any I/O.

mod changes;
pub(crate) mod cleanup;
pub(crate) mod condition;
mod delivery;
mod encryption;
mod etcd;
mod helm;
mod observed;
pub(crate) mod prism;
pub(crate) mod rotation;
mod subject;
#[cfg(test)]
mod tests;
mod write;
mod writer;

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use serde_json::Value;

use crate::base::finding::Finding;
use crate::capi::kind::Kind;
use crate::engine::generators::containerd::registry_credentials;
use crate::engine::variables::ClusterBuiltin;
use crate::engine::variables::secret_keys::Record;
use crate::resources::addons::release::Release;
use crate::resources::addons::{Desired, charts};
use crate::resources::secrets::{self, DesiredSecret, Reference, UserSecret};
pub(crate) use changes::{Changes, changes, remove_copied_label};
pub(crate) use encryption::is_cluster;
pub(crate) use etcd::external::{Certificate, certificates};
pub(crate) use helm::CONDITION as ADDONS_READY;
pub(crate) use observed::{Observed, Query, Scope, Select};
pub(crate) use subject::Subject;
pub(crate) use write::{Verb, Write, is_owned_by};

/// Every code of this module, for the manual.
pub(crate) const CODES: &[&crate::base::finding::Code] = &[
    &rotation::CREDENTIALS_CHANGED,
    &subject::NAME_TAKEN,
    &cleanup::INCOMPLETE,
    &helm::LEFT_INSTALLED,
    &helm::NO_PROVIDER,
    &encryption::KEY_DIFFERS,
    &encryption::KEY_LOST,
    &etcd::creation::LOST,
    &etcd::creation::NOT_INSTALLED,
];

#[derive(Default)]
pub(crate) struct Plan {
    /// The full new value of the annotation that lists the registry Secrets' keys, if it gains an
    /// entry.
    record: Option<Record>,
    /// The Secrets that patches refer to.
    secrets: Vec<DesiredSecret>,
    /// The add-ons by name. An add-on that is not listed is left unchanged.
    addons: BTreeMap<&'static str, Desired>,
    releases: Vec<Release>,
    etcd: etcd::Wanted,
    /// The user's Secrets that need the label for `clusterctl move`.
    to_label: BTreeSet<String>,
    pub(crate) findings: Vec<Finding>,
}

impl Plan {
    /// The objects that should exist, with credentials masked for output.
    pub(crate) fn redacted(mut self, subject: &Subject) -> Vec<Value> {
        let show = |made: DesiredSecret| made.redacted().object(&subject.cluster);
        let mut objects: Vec<_> = self.secrets.into_iter().map(show).collect();
        for addon in &subject.addons {
            if let Some(Desired::Installed(payload)) = self.addons.remove(addon.name) {
                let (secret, others) = delivery::objects(subject, addon, payload);
                objects.push(show(secret));
                objects.extend(others);
            }
        }
        objects.extend(
            self.releases
                .iter()
                .flat_map(|release| helm::shown(subject, release)),
        );
        objects.extend(self.etcd.objects());
        objects
    }
}

/// `new_key` must be random, and is used only if there is no encryption key yet.
pub(crate) fn plan(subject: &Subject, observed: &Observed, new_key: &[u8; 32]) -> Plan {
    if subject.is_faulty() {
        return Plan::default();
    }
    let mut cluster = subject.cluster.clone();
    let references = secrets::references(&cluster, &subject.configs);
    let given = references.iter().filter_map(|Reference { name, .. }| {
        Some((
            name.clone(),
            UserSecret::of(observed.get(Kind::SECRET, name)?),
        ))
    });
    let given = given.collect();
    let record = extended_record(&cluster, &references, &given);
    if let Some(record) = &record {
        record.write_to(&mut cluster);
    }
    let logins = registry_credentials::secret_name(&cluster.name);
    let logins = (references.first()).and_then(|_| observed.get(Kind::SECRET, &logins));
    let secrets = secrets::plan(&cluster, &subject.configs, &given, logins, new_key);
    let mut plan = Plan {
        record,
        secrets: secrets.made,
        addons: BTreeMap::new(),
        releases: Vec::new(),
        etcd: etcd::Wanted::Unknown,
        to_label: secrets.to_label,
        findings: secrets.findings,
    };
    if subject.since(2) {
        plan.secrets
            .extend(secrets::ca_copies(&cluster.name, &given));
    }
    copy_files(subject, observed, &mut plan);
    plan.findings.extend(prism::check(subject, observed));
    for addon in &subject.addons {
        let named = (addon.secrets)(&subject.configs);
        plan.to_label
            .extend(named.iter().map(|secret| secret.name.to_owned()));
        let desired = (addon.plan)(subject, observed, &mut plan.findings);
        plan.addons.insert(addon.name, desired);
    }
    plan.releases = charts::releases(subject, observed, &mut plan.findings);
    // A missing registry CA is not a fault while it is being created.
    for release in plan
        .releases
        .iter()
        .filter(|release| !release.issued.is_empty())
    {
        plan.findings
            .retain(|finding| finding.place != release.place);
    }
    etcd::plan(subject, observed, &mut plan);
    plan
}

/// A copy whose Secret is gone is not listed, and so stays as it is.
fn copy_files(subject: &Subject, observed: &Observed, plan: &mut Plan) {
    let cluster = &subject.cluster.name;
    let files = secrets::files::named(subject.object).into_iter();
    for file in files.unique_by(|file| file.source.copy(cluster)) {
        let name = &file.source.secret.name;
        match file.copy(cluster, observed.get(Kind::SECRET, name)) {
            Ok(copy) => plan.secrets.push(copy),
            Err(finding) => plan.findings.push(finding),
        }
        plan.to_label.insert(name.clone());
    }
}

/// An entry that exists is never changed or removed, since that would replace machines.
fn extended_record(
    cluster: &ClusterBuiltin,
    references: &[Reference],
    given: &BTreeMap<String, UserSecret>,
) -> Option<Record> {
    let mut record = Record::of(cluster).ok()?;
    let before = record.0.len();
    for Reference { name, .. } in references.iter().filter(|r| r.fixed_keys.is_none()) {
        if let Some(secret) = given.get(name).filter(|secret| secret.fault().is_none()) {
            record
                .0
                .entry(name.clone())
                .or_insert_with(|| secret.keys());
        }
    }
    (record.0.len() > before).then_some(record)
}
