//! The encryption key is created only once. A second key could not read what the first one
//! encrypted.
//!
//! Its Secret has no owner. It must outlive the Cluster, whose old snapshots need it, and a
//! restored Secret that named the old Cluster would be collected as garbage.

use itertools::Itertools;
use serde_json::{Value, json};

use super::condition::{self, Condition};
use super::{Kind, Observed, Subject, Verb, Write};
use crate::base::finding::{Code, Finding};
use crate::base::json::{self, text};
use crate::capi::Object;
use crate::capi::labels::{GROUP, OWN_NAME_LABEL};
use crate::engine::generators::kubeadm::encryption_config::secret_name;
use crate::engine::variables::control_plane::ALLOW_ENCRYPTION_CHANGE;
use crate::resources::secrets::{self, Keyring, keyring};

pub(super) const KEY_LOST: Code = Code::error(
    "encryption-key-lost",
    "The Secret with the encryption key is missing, cannot be used, or lacks a key that the \
     cluster has had. A new control plane machine would not start, or could not read what is \
     stored, until the Secret is restored.",
);

pub(super) const KEY_DIFFERS: Code = Code::warning(
    "encryption-key-differs",
    "The Secret with the encryption key encrypts with a different cipher from the one that \
     `encryptionAtRest` names. The API servers follow the Secret, and topopatch never changes it.",
);

const CONDITION: &str = "EncryptionKeyReady";
/// The two condition reasons that show that this exact Cluster object has been seen without a key.
/// A restore can bring back any annotation, but never a status.
const NOT_NEEDED: &str = "NotNeeded";
const NOT_ALLOWED: &str = "NotAllowed";

#[derive(Default)]
pub(super) struct Key {
    pub(super) write: Option<Write>,
    pub(super) finding: Option<Finding>,
    /// The keys that the Cluster's annotation should list.
    pub(super) record: Option<Keyring>,
    pub(super) condition: Option<Condition>,
}

impl Key {
    fn lost(subject: &Subject, reason: &'static str, message: &str, help: &str) -> Self {
        let name = secret_name(&subject.cluster.name);
        let finding = KEY_LOST.of_field(subject.place(Kind::SECRET.name, &name), message);
        let message = format!("Secret {name} {message}: {help}");
        Self {
            finding: Some(finding.help(help)),
            condition: Some(Condition::new(CONDITION, false, reason, message)),
            ..Self::default()
        }
    }
}

/// `wanted` is the Secret with a new key, if the Cluster has `encryptionAtRest`.
pub(super) fn keep(subject: &Subject, observed: &Observed, wanted: Option<Value>) -> Key {
    let existing = observed.get(Kind::SECRET, &secret_name(&subject.cluster.name));
    let cipher = wanted.as_ref().and_then(|wanted| Keyring::of(wanted).ok());
    let cipher = cipher.as_ref().map(Keyring::cipher);
    match (existing, wanted.zip(cipher)) {
        (Some(existing), Some((_, cipher))) => check(subject, observed, existing, Some(cipher)),
        (None, Some((wanted, cipher))) => create(subject, observed, wanted, cipher),
        (_, None) => {
            // A cluster that has dropped encryption still needs its key for its snapshots.
            let earlier = existing.filter(|secret| subject.has_our_labels(secret));
            let message = "The Cluster does not have encryptionAtRest";
            Key {
                finding: None,
                condition: Some(Condition::new(CONDITION, true, NOT_NEEDED, message)),
                ..earlier.map_or_else(Key::default, |secret| {
                    check(subject, observed, secret, None)
                })
            }
        }
    }
}

/// The part of [`keep`] that cannot wait, whatever state the Cluster is in.
pub(super) fn protect_existing(subject: &Subject, observed: &Observed) -> Option<Write> {
    let secret = observed.get(Kind::SECRET, &secret_name(&subject.cluster.name));
    let secret = secret.filter(|secret| subject.has_our_labels(secret))?;
    protect(subject, secret)
}

/// Whether an entry of `ownerReferences` names a Cluster.
pub(crate) fn is_cluster(owner: &Value) -> bool {
    let (group, _) = json::group_version(text(&owner["apiVersion"]));
    owner["kind"] == Kind::CLUSTER.name && group == GROUP
}

fn check(subject: &Subject, observed: &Observed, secret: &Value, cipher: Option<&str>) -> Key {
    let write = protect(subject, secret);
    let keyring = match Keyring::of(secret) {
        Ok(keyring) => keyring,
        Err(fault) => {
            let help = "correct it, or restore it from a backup";
            let lost = Key::lost(subject, "KeyUnusable", &fault, help);
            return Key { write, ..lost };
        }
    };
    let recorded = Keyring::recorded(subject.object).unwrap_or_default();
    let dropped = recorded.dropped(&keyring, secret);
    let is_restore = || Keyring::is_unused(subject.object, secret) && has_ca(subject, observed);
    if !dropped.is_empty() && !is_restore() {
        let dropped = dropped.iter().join(",");
        let message = format!("no longer has {dropped}, which stored data may need");
        let help = format!(
            "restore it from a backup; only if all data has been rewritten, annotate it with \
             {}={dropped}",
            keyring::RETIRED
        );
        let lost = Key::lost(subject, "KeyDropped", &message, &help);
        return Key { write, ..lost };
    }
    let place = subject.place(Kind::SECRET.name, &secret_name(&subject.cluster.name));
    let other = cipher.filter(|cipher| *cipher != keyring.cipher());
    Key {
        write,
        finding: other
            .map(|cipher| KEY_DIFFERS.of_field(place, format!("does not list {cipher} first"))),
        // Until the key is in use, the user's own key may still replace a new one.
        record: Keyring::is_in_use(subject.object).then_some(keyring),
        condition: Some(Condition::new(
            CONDITION,
            true,
            "Ready",
            "The key is usable",
        )),
    }
}

fn create(subject: &Subject, observed: &Observed, mut wanted: Value, cipher: &str) -> Key {
    let lost = |reason, help: &str| {
        let message =
            "does not exist, and the cluster may hold data that was encrypted with its key";
        Key::lost(subject, reason, message, help)
    };
    if Keyring::recorded(subject.object).is_some() {
        let help = format!(
            "restore it from a backup; if this Cluster is only a copy of another, remove its \
             annotation {}",
            keyring::RECORD
        );
        return lost("KeyMissing", &help);
    }
    if Keyring::is_in_use(subject.object) || has_ca(subject, observed) {
        let reason = condition::find(subject.object, CONDITION).map(|found| text(&found["reason"]));
        if !matches!(reason, Some(NOT_NEEDED | NOT_ALLOWED)) {
            let help = "restore it from a backup; only if the cluster never had a key, create the \
                        Secret yourself";
            return lost("KeyMissing", help);
        }
        if subject.annotation(ALLOW_ENCRYPTION_CHANGE) != Some(cipher) {
            let message = "does not exist, and the cluster started without encryption";
            let help = format!(
                "to add encryption, annotate the Cluster with {ALLOW_ENCRYPTION_CHANGE}={cipher}"
            );
            return Key::lost(subject, NOT_ALLOWED, message, &help);
        }
    }
    wanted["metadata"]["labels"] = labels(subject);
    wanted["metadata"]["annotations"][keyring::MADE_FOR] =
        subject.object["metadata"]["uid"].clone();
    Key {
        write: Some(Write::new(Verb::Create, wanted)),
        ..Key::default()
    }
}

/// One label makes `clusterctl move` take the Secret along, and another makes the webhook check it.
fn labels(subject: &Subject) -> Value {
    let mut labels = secrets::metadata(&subject.cluster, "")["labels"].take();
    labels[OWN_NAME_LABEL] = subject.cluster.name.as_str().into();
    labels
}

/// Adds the Secret's labels and removes any Cluster from its owners. Other owners, such as a
/// `SealedSecret`, stay.
fn protect(subject: &Subject, secret: &Value) -> Option<Write> {
    let owners = Object(secret).owners();
    let others: Vec<_> = owners.iter().filter(|owner| !is_cluster(owner)).collect();
    let others = (!others.is_empty()).then_some(others);
    Write::patch(
        secret,
        &json!({"labels": labels(subject), "ownerReferences": others}),
    )
}

fn has_ca(subject: &Subject, observed: &Observed) -> bool {
    let name = secrets::ca_name(&subject.cluster.name);
    observed.get(Kind::SECRET, &name).is_some()
}
