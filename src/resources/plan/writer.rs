//! Makes and deletes the objects that belong to a Cluster, and never one of the user's.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::write::is_owned_by;
use super::{Kind, Observed, Subject, Verb, Write, delivery};
use crate::base::finding::Finding;
use crate::capi::Object;
use crate::capi::labels::OWN_NAME_LABEL;
use crate::resources::addons::{Addon, Desired};
use crate::resources::secrets::{self, MOVE_LABEL};

pub(super) struct Writer<'a> {
    pub(super) subject: &'a Subject<'a>,
    pub(super) observed: &'a Observed,
    /// The Secrets that the Cluster's variables name.
    pub(super) users: &'a BTreeSet<String>,
    pub(super) findings: Vec<Finding>,
}

impl Writer<'_> {
    pub(super) fn deliver(&mut self, addon: &Addon, desired: Desired) -> Vec<Write> {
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

    /// Applies all of `objects`, or none if one of the names is taken.
    pub(super) fn apply<const N: usize>(&mut self, objects: [(Kind, Value); N]) -> Vec<Write> {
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

    /// Labels one of the user's objects, so that `clusterctl move` takes it along with the Cluster.
    pub(super) fn label(&self, kind: Kind, name: &str) -> Option<Write> {
        let object = self.observed.get(kind, name)?;
        let value = Object(object).label(MOVE_LABEL).unwrap_or_default();
        Write::patch(object, &json!({"labels": {MOVE_LABEL: value}}))
    }

    fn is_users(&self, kind: Kind, name: &str) -> bool {
        kind == Kind::SECRET && self.users.contains(name)
    }
}
