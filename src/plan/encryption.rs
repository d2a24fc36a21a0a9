//! The encryption key is made once. Another would leave all that the first encrypted unreadable.

use serde_json::Value;

use super::subject::name_of;
use super::{Kind, Seen, Subject, Verb, Write};
use crate::finding::{Code, Finding};
use crate::generators::kubeadm::encryption_config::SECRET_KEY;
use crate::json::text;
use crate::manifest::yaml;
use crate::secrets;
use crate::variables::control_plane::ALLOW_ENCRYPTION_CHANGE;

pub(super) const KEY_LOST: Code = Code::error(
    "encryption-key-lost",
    "The Secret with the encryption key is missing or empty, and the cluster may hold data that it \
     encrypted. No control plane machine can be made until the Secret is restored.",
);

pub(super) const KEY_DIFFERS: Code = Code::warning(
    "encryption-key-differs",
    "The Secret with the encryption key does not write with the cipher that `encryptionAtRest` \
     names. topopatch never changes that Secret, and it is what API servers follow.",
);

/// Set while [`ALLOW_ENCRYPTION_CHANGE`] stands on a Cluster that has its key. Without it, an
/// annotation that was left behind would have a lost key replaced in silence.
const CHANGE_DONE: &str = "topopatch.io/encryption-change-done";

#[derive(Default)]
pub(super) struct Key {
    /// Or will, after `write`.
    pub(super) exists: bool,
    pub(super) write: Option<Write>,
    pub(super) finding: Option<Finding>,
}

/// `wanted` is the Secret with a new key.
pub(super) fn keep(subject: &Subject, seen: &Seen, wanted: Value) -> Key {
    let name = name_of(&wanted);
    let place = subject.place("Secret", name);
    let cipher = cipher_of(&wanted).unwrap_or_default();
    if let Some(existing) = seen.get(Kind::SECRET, name) {
        let finding = if secrets::entry(existing, SECRET_KEY).is_none_or(|c| c.is_empty()) {
            Some(KEY_LOST.at(place, format!("has nothing under the key {SECRET_KEY}")))
        } else if cipher_of(existing).as_ref() != Some(&cipher) {
            Some(KEY_DIFFERS.at(place, format!("does not list {cipher} first")))
        } else {
            None
        };
        return Key {
            exists: true,
            write: Write::adopt(existing, &wanted, subject.object),
            finding,
        };
    }
    let asked_for = |key| subject.annotation(key) == Some(&cipher);
    if has_run(subject, seen) && (!asked_for(ALLOW_ENCRYPTION_CHANGE) || asked_for(CHANGE_DONE)) {
        let message = "does not exist, and the cluster may hold data that its key encrypted";
        let mut help = "restore it from a backup".to_owned();
        if !asked_for(CHANGE_DONE) {
            help = format!(
                "{help}; only if the cluster never had a key, annotate it with \
                 {ALLOW_ENCRYPTION_CHANGE}={cipher}"
            );
        }
        return Key {
            finding: Some(KEY_LOST.at(place, message).help(help)),
            ..Key::default()
        };
    }
    Key {
        exists: true,
        write: Some(Write::make(Verb::Create, wanted, subject.object)),
        finding: None,
    }
}

/// The change to [`CHANGE_DONE`], in which null removes it.
pub(super) fn receipt(subject: &Subject, has_key: bool) -> Option<(&'static str, Value)> {
    let allowed = subject.annotation(ALLOW_ENCRYPTION_CHANGE);
    let done = subject.annotation(CHANGE_DONE);
    (allowed != done).then_some(())?;
    match allowed.filter(|_| has_key) {
        Some(allowed) => Some((CHANGE_DONE, allowed.into())),
        None => done.map(|_| (CHANGE_DONE, Value::Null)),
    }
}

/// Judged by what a backup keeps, and so not by status.
fn has_run(subject: &Subject, seen: &Seen) -> bool {
    let ca = format!("{}-ca", subject.cluster.name);
    !text(&subject.object["spec"]["controlPlaneRef"]["name"]).is_empty()
        || seen.get(Kind::SECRET, &ca).is_some()
}

/// The provider that API servers write with.
fn cipher_of(secret: &Value) -> Option<String> {
    let text = String::from_utf8(secrets::entry(secret, SECRET_KEY)?).ok()?;
    let configuration = yaml::value_from_str(&text).ok()?;
    let first = configuration["resources"][0]["providers"][0].as_object()?;
    let mut set = first.iter().filter(|(_, settings)| !settings.is_null());
    set.next().map(|(name, _)| name.clone())
}
