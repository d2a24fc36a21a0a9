//! The difference between a plan and what exists.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::delivery::Delivery;
use super::subject::is_deleting;
use super::write::is_owned_by;
use super::{Kind, Seen, Subject, Verb, Write, encryption, etcd, plan};
use crate::finding::{Finding, normalise};
use crate::json::text;
use crate::secrets::{self, MOVE_LABEL};
use crate::variables::secret_keys::ANNOTATION;

#[derive(Default)]
pub(crate) struct Changes {
    /// A write must wait for those before it in its chain. Chains do not depend on each other.
    pub(crate) chains: Vec<Vec<Write>>,
    pub(crate) findings: Vec<Finding>,
}

/// There is no write once everything is as planned. `new_key` is as for [`plan`].
pub(crate) fn changes(subject: &Subject, seen: &Seen, new_key: &[u8; 32]) -> Changes {
    if subject.is_paused() {
        return Changes::default();
    }
    if is_deleting(subject.object) {
        let writes = etcd::deletion::step(subject, seen).into_iter();
        return Changes {
            chains: writes.map(|write| vec![write]).collect(),
            findings: Vec::new(),
        };
    }
    let plan = plan(subject, seen, new_key);
    let mut differ = Differ {
        subject,
        seen,
        users: &plan.to_label,
        findings: plan.findings,
    };
    let mut for_patches = Vec::new();
    let mut annotations = json!({});
    let mut has_key = false;
    for made in &plan.secrets {
        let wanted = made.object(&subject.cluster);
        if made.create_once {
            let key = encryption::keep(subject, seen, wanted);
            has_key = key.exists;
            for_patches.extend(key.write);
            differ.findings.extend(key.finding);
        } else {
            for_patches.extend(differ.apply([(Kind::SECRET, wanted)]));
        }
    }
    if let Some((key, value)) = encryption::receipt(subject, has_key) {
        annotations[key] = value;
    }
    if let Some(record) = &plan.record {
        annotations[ANNOTATION] = record.to_string().into();
    }
    // Last, so that the Secrets are there when the record lets patches refer to them.
    if annotations != json!({}) {
        let metadata = json!({"annotations": annotations});
        for_patches.extend(Write::patch(subject.object, &metadata));
    }

    let for_ccm = match plan.delivery {
        Delivery::Unchanged => Vec::new(),
        Delivery::Stopped(objects) => objects.iter().filter_map(|o| differ.delete(o)).collect(),
        Delivery::Wanted(secret, [config_map, set]) => differ.apply([
            (Kind::SECRET, secret.object(&subject.cluster)),
            (Kind::CONFIG_MAP, config_map),
            (Kind::RESOURCE_SET, set),
        ]),
    };
    let for_etcd = etcd::writes(subject, seen, &plan.etcd).unwrap_or_else(|finding| {
        differ.findings.push(finding);
        Vec::new()
    });
    let labels = plan.to_label.iter().filter_map(|name| differ.label(name));
    let chains = [for_patches, for_ccm, for_etcd].into_iter();
    let chains = chains.chain(labels.map(|write| vec![write]));
    Changes {
        chains: chains.filter(|chain| !chain.is_empty()).collect(),
        findings: normalise(differ.findings),
    }
}

struct Differ<'a> {
    subject: &'a Subject<'a>,
    seen: &'a Seen,
    /// The Secrets that the Cluster's variables name.
    users: &'a BTreeSet<String>,
    findings: Vec<Finding>,
}

impl Differ<'_> {
    /// No write at all if one of the names is taken.
    fn apply<const N: usize>(&mut self, objects: [(Kind, Value); N]) -> Vec<Write> {
        let cluster = self.subject.object;
        let (mut writes, mut taken) = (Vec::new(), Vec::new());
        for (kind, wanted) in objects {
            let write = Write::make(Verb::Apply, wanted, cluster);
            let existing = self.seen.get(kind, write.name());
            let is_foreign = |object| self.subject.claim(object).is_err();
            if self.is_users(kind, write.name()) || existing.is_some_and(is_foreign) {
                taken.push(self.subject.name_taken(kind.name, write.name()));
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

    fn delete(&self, (kind, name): &(Kind, String)) -> Option<Write> {
        let existing = self.seen.get(*kind, name)?;
        // What a user applied from `render`'s output has our labels too, but no owner.
        let is_ours = self.subject.has_our_labels(existing)
            && is_owned_by(existing, self.subject.object)
            && (*kind != Kind::SECRET || existing["type"] == secrets::RESOURCE_SET_TYPE)
            && !self.is_users(*kind, name);
        (is_ours && !is_deleting(existing)).then(|| Write::delete(existing))
    }

    fn label(&self, name: &str) -> Option<Write> {
        let secret = self.seen.get(Kind::SECRET, name)?;
        let value = text(&secret["metadata"]["labels"][MOVE_LABEL]);
        Write::patch(secret, &json!({"labels": {MOVE_LABEL: value}}))
    }

    fn is_users(&self, kind: Kind, name: &str) -> bool {
        kind == Kind::SECRET && self.users.contains(name)
    }
}
