//! The keys of an `EncryptionConfiguration`, by name and fingerprint, and the Cluster's annotation
//! that records them.
//!
//! Nothing shows which keys the data in etcd still needs. So every key that a running cluster has
//! had counts as in use, until an annotation on the Secret retires it.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::entry;
use crate::base::json::{items, text};
use crate::base::scalars::fingerprint;
use crate::base::yaml;
use crate::capi::{Cluster, Object};
use crate::engine::generators::kubeadm::encryption_config::SECRET_KEY;

/// The Cluster's annotation with the keyring that was last accepted.
pub(crate) const RECORD: &str = "topopatch.io/encryption-keys";
/// The Secret's annotation with the keys that no stored data needs, separated by commas.
pub(crate) const RETIRED: &str = "topopatch.io/retired-keys";

/// The annotation of a key that topopatch made, with the uid of the Cluster that it was made for.
pub(crate) const MADE_FOR: &str = "topopatch.io/made-for";

/// The provider that reads and writes plain text. Data needs it as it needs a key.
const IDENTITY: &str = "identity";

/// The ids of each resource's keys. The first one writes, and all of them read.
///
/// An id, such as `aescbc/key1/0f3a9c41d2`, holds nothing from which the key can be recovered. The
/// JSON of this type is stored in [`RECORD`].
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Keyring(BTreeMap<String, Vec<String>>);

impl Keyring {
    /// Reads the keyring in `secret`. The error says why an API server would not start with this
    /// Secret, without quoting its content.
    pub(crate) fn of(secret: &Value) -> Result<Self, String> {
        let bytes = entry(secret, SECRET_KEY).filter(|bytes| !bytes.is_empty());
        let bytes = bytes.ok_or(format!("has nothing under the key {SECRET_KEY}"))?;
        let configuration = str::from_utf8(&bytes).ok();
        let configuration = configuration.and_then(|text| yaml::value_from_str(text).ok());
        let read = configuration.ok_or("it is not YAML".to_owned());
        read.and_then(|configuration| Self::read(&configuration))
            .map_err(|fault| format!("holds a configuration that API servers refuse: {fault}"))
    }

    /// Reads the keyring in the Cluster's annotation, if there is one. An unreadable annotation
    /// gives an empty keyring, which still shows that the cluster has had a key.
    pub(crate) fn recorded(cluster: &Value) -> Option<Self> {
        let record = Object(cluster).annotation(RECORD)?;
        Some(serde_json::from_str(record).unwrap_or_default())
    }

    /// Whether API servers may have encrypted data with the keys of `cluster`.
    pub(crate) fn is_in_use(cluster: &Value) -> bool {
        Cluster(cluster).control_plane_name().is_some() || Self::recorded(cluster).is_some()
    }

    /// Whether topopatch created the key in `secret` for this exact Cluster, and the Cluster has
    /// never had a machine. If its CA exists anyway, the Cluster is being restored, and its real
    /// key may still arrive.
    pub(crate) fn is_unused(cluster: &Value, secret: &Value) -> bool {
        Object(secret).annotation(MADE_FOR) == Some(Object(cluster).uid())
            && !Cluster(cluster).is_infrastructure_ready()
    }

    /// The provider that Secrets are written with.
    pub(crate) fn cipher(&self) -> &str {
        let writer = self.keys_for("secrets").next().unwrap_or(IDENTITY);
        writer.split('/').next().unwrap_or_default()
    }

    pub(crate) fn writes_with(&self, id: &str) -> bool {
        self.0
            .values()
            .any(|ids| ids.first().is_some_and(|first| first == id))
    }

    /// The keys that can read some resource in this keyring but not in `next`, except those that
    /// the annotation on `secret` retires.
    pub(crate) fn dropped<'a>(&'a self, next: &'a Self, secret: &Value) -> BTreeSet<&'a str> {
        let retired = Object(secret).annotation(RETIRED).unwrap_or_default();
        let pairs = self.resources_with(next).flat_map(|resource| {
            let is_gone = move |id: &&str| next.keys_for(resource).all(|kept| kept != *id);
            self.keys_for(resource).filter(is_gone)
        });
        let is_needed = |id: &&str| retired.split(',').all(|named| named.trim() != *id);
        pairs.filter(is_needed).collect()
    }

    /// A key that `next` encrypts some resource with, and that this keyring lacks for that
    /// resource.
    pub(crate) fn unknown_writer<'a>(&'a self, next: &'a Self) -> Option<&'a str> {
        self.resources_with(next).find_map(|resource| {
            let writer = next.keys_for(resource).next()?;
            (self.keys_for(resource).all(|id| id != writer)).then_some(writer)
        })
    }

    fn resources_with<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = &'a str> {
        // An empty keyring means that the keys are unknown, not that everything is plain text.
        let all = self.0.keys().chain(other.0.keys());
        all.filter(|_| !self.0.is_empty()).map(String::as_str)
    }

    /// Looks up the keys as an API server does: by name, by group, and then under `*.*`.
    fn keys_for(&self, resource: &str) -> impl Iterator<Item = &str> + use<'_> {
        let group = format!("*.{}", resource.split_once('.').map_or("", |(_, g)| g));
        let mut patterns = [resource, &group, "*.*"].into_iter();
        let ids = patterns.find_map(|pattern| self.0.get(pattern));
        let listed = ids.into_iter().flatten().map(String::as_str);
        listed.chain(ids.is_none().then_some(IDENTITY))
    }

    fn read(configuration: &Value) -> Result<Self, String> {
        let header = ["apiVersion", "kind"].map(|key| text(&configuration[key]));
        if header != ["apiserver.config.k8s.io/v1", "EncryptionConfiguration"]
            && header != ["v1", "EncryptionConfig"]
        {
            return Err(
                "it is not an EncryptionConfiguration of apiserver.config.k8s.io/v1".into(),
            );
        }
        only_fields(configuration, "it", &["apiVersion", "kind", "resources"])?;
        let mut keyring = Self::default();
        for (at, group) in list(configuration, "", "resources")? {
            only_fields(group, &at, &["resources", "providers"])?;
            let mut ids = Vec::new();
            for (at, provider) in list(group, &at, "providers")? {
                ids.extend(provider_ids(provider, &at)?);
            }
            for (at, resource) in list(group, &at, "resources")? {
                let name = resource.as_str().filter(|name| is_resource(name));
                let name = name.ok_or(format!("{at} is not the name of a resource"))?;
                let known = keyring.0.entry(name.to_owned()).or_default();
                known.extend_from_slice(&ids);
            }
        }
        Ok(keyring)
    }
}

/// The value of [`RECORD`].
impl fmt::Display for Keyring {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        json!(self).fmt(f)
    }
}

fn provider_ids(provider: &Value, at: &str) -> Result<Vec<String>, String> {
    let fields = provider.as_object().into_iter().flatten();
    let set: Vec<_> = fields.filter(|(_, value)| !value.is_null()).collect();
    let [(cipher, settings)] = set[..] else {
        return Err(format!("{at} must name exactly one provider"));
    };
    let lengths: &[usize] = match cipher.as_str() {
        IDENTITY => return Ok(vec![IDENTITY.to_owned()]),
        // The keys are in the KMS plugin, which stored data refers to by name and version.
        "kms" => {
            let version = settings["apiVersion"].as_str().unwrap_or("v1");
            return Ok(vec![id(
                cipher,
                text(&settings["name"]),
                version.as_bytes(),
            )]);
        }
        "aescbc" | "aesgcm" => &[16, 24, 32],
        "secretbox" => &[32],
        _ => return Err(format!("{at} names an unknown provider")),
    };
    let at = format!("{at}.{cipher}");
    only_fields(settings, &at, &["keys"])?;
    let key_id = |(at, key): (String, &Value)| {
        only_fields(key, &at, &["name", "secret"])?;
        // Go skips line breaks in base64.
        let bytes = BASE64_STANDARD.decode(text(&key["secret"]).replace(['\r', '\n'], ""));
        match (text(&key["name"]), bytes) {
            ("", _) => Err(format!("{at} has no name")),
            (name, Ok(bytes)) if lengths.contains(&bytes.len()) => Ok(id(cipher, name, &bytes)),
            _ => Err(format!("{at}.secret is not 32 bytes in base64")),
        }
    };
    list(settings, &at, "keys")?.map(key_id).collect()
}

/// Stored data names its cipher and its key, so a renamed key is another key.
fn id(cipher: &str, name: &str, key: &[u8]) -> String {
    let fingerprint = fingerprint(json!([cipher, name, key]).to_string().as_bytes());
    // A long or odd name may be the key itself, pasted into the wrong field.
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "._-".contains(c);
    let is_shown = name.len() <= 20 && name.chars().all(is_plain);
    format!(
        "{cipher}/{}/{fingerprint}",
        if is_shown { name } else { "-" }
    )
}

fn is_resource(name: &str) -> bool {
    let is_allowed = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || "*.-".contains(c);
    !matches!(name, "" | "*") && name.chars().all(is_allowed)
}

/// The entries of a list that must have some, each with its path.
fn list<'a>(
    parent: &'a Value,
    at: &str,
    field: &str,
) -> Result<impl Iterator<Item = (String, &'a Value)> + use<'a>, String> {
    let at = format!("{at}.{field}").trim_start_matches('.').to_owned();
    let entries = items(&parent[field]);
    if entries.is_empty() {
        return Err(format!("{at} must be a list with at least one entry"));
    }
    let entries = entries.iter().enumerate();
    Ok(entries.map(move |(index, entry)| (format!("{at}[{index}]"), entry)))
}

/// From Kubernetes 1.30, an API server does not start with a field that it does not know.
fn only_fields(object: &Value, at: &str, known: &[&str]) -> Result<(), String> {
    let mut fields = object.as_object().into_iter().flatten();
    if fields.all(|(field, _)| known.contains(&field.as_str())) {
        return Ok(());
    }
    Err(format!("{at} has a field other than {}", known.join(", ")))
}

#[cfg(test)]
mod tests;
