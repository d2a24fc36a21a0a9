//! The record of which keys each registry Secret has.
//!
//! Patches depend on those keys. If they came from the Secrets themselves, an edit to a Secret
//! would replace every machine without anyone touching the Cluster. So they come from an annotation
//! on the Cluster, whose value is a JSON object from a Secret's name to a list of key names:
//!
//! ```json
//! {"hub":["password","username"],"mirror":["ca.crt"]}
//! ```

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde::{Deserialize, Serialize};

use super::ClusterBuiltin;
use crate::base::finding::{Code, FieldPath, Finding, Place};

pub(crate) const ANNOTATION: &str = "topopatch.io/registry-secret-keys";

pub(crate) const SECRET_KEYS_NOT_RECORDED: Code = Code::error(
    "secret-keys-not-recorded",
    "A registry refers to a Secret, but the Cluster's annotation \
     `topopatch.io/registry-secret-keys` does not list that Secret's keys, or the annotation \
     cannot be parsed.",
);

/// A key of a registry's Secret that means something to topopatch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Key {
    #[serde(rename = "ca.crt")]
    Ca,
    Password,
    Username,
}

impl Key {
    pub(crate) const ALL: [Self; 3] = [Self::Ca, Self::Password, Self::Username];
    pub(crate) const LOGIN: [Self; 2] = [Self::Password, Self::Username];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Ca => "ca.crt",
            Self::Password => "password",
            Self::Username => "username",
        }
    }
}

pub(crate) type Keys = BTreeSet<Key>;

/// Returns why a Secret with these keys cannot be used, or `None` if it can.
pub(crate) fn fault(keys: &Keys) -> Option<&'static str> {
    if keys.is_empty() {
        Some("has none of the keys username, password and ca.crt")
    } else if keys.contains(&Key::Username) && !keys.contains(&Key::Password) {
        Some("has a username and no password")
    } else {
        None
    }
}

/// The keys of each Secret, by its name.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Record(pub(crate) BTreeMap<String, Keys>);

impl Record {
    /// A Cluster without the annotation has an empty record.
    pub(crate) fn of(cluster: &ClusterBuiltin) -> Result<Self, Finding> {
        let Some(text) = cluster.metadata.annotations.get(ANNOTATION) else {
            return Ok(Self::default());
        };
        // The parser's message would repeat a password that was put here by mistake.
        serde_json::from_str(text).map_err(|_| {
            let message = "must be a JSON object that maps each Secret's name to a list of its \
                keys, which can be ca.crt, password and username";
            let help = r#"write it as {"my-secret":["password","username"]}"#;
            SECRET_KEYS_NOT_RECORDED
                .of_field(place(cluster), message)
                .help(help)
        })
    }

    pub(crate) fn write_to(&self, cluster: &mut ClusterBuiltin) {
        let annotations = &mut cluster.metadata.annotations;
        annotations.insert(ANNOTATION.to_owned(), self.to_string());
    }

    /// The command that writes this record. Names in it may come from a user.
    pub(crate) fn command(&self, cluster: &ClusterBuiltin) -> String {
        format!(
            "kubectl annotate --overwrite -n {} clusters.cluster.x-k8s.io {} '{ANNOTATION}={}'",
            cluster.namespace,
            cluster.name,
            self.to_string().replace('\'', r"'\''"),
        )
    }
}

/// The annotation's value. Equal records have equal text.
impl fmt::Display for Record {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&serde_json::to_string(self).map_err(|_| fmt::Error)?)
    }
}

fn place(cluster: &ClusterBuiltin) -> Place {
    cluster.place(FieldPath::from("metadata.annotations").key(ANNOTATION))
}
