//! A Helm release that a Cluster should have, with all that goes with it.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::base::finding::{FieldPath, Finding, Place};
use crate::capi::kind::Kind;
use crate::engine::variables::Credentials;

/// A Helm release. It has no `Debug`, since it holds credentials.
#[derive(Clone)]
pub(crate) struct Release {
    /// The add-on's name, which labels its proxy.
    pub(crate) addon: String,
    /// The name that Helm knows it by.
    pub(crate) name: String,
    pub(crate) namespace: String,
    pub(crate) chart: String,
    pub(crate) version: String,
    /// Whether someone chose the version. If not, a higher version that is already installed is
    /// kept.
    pub(crate) is_pinned: bool,
    pub(crate) repository: Repository,
    pub(crate) values: Value,
    pub(crate) role: Role,
    /// Whether Helm may take over objects that it did not make.
    pub(crate) takes_ownership: bool,
    /// The namespaces to make first, and whether each admits privileged Pods.
    pub(crate) namespaces: BTreeMap<String, bool>,
    /// Secrets to copy into the cluster first.
    pub(crate) secrets: Vec<SecretCopy>,
    /// Objects to apply once Helm has finished.
    pub(crate) config: Vec<Value>,
    /// Secrets to write in the management cluster before anything else.
    pub(crate) issued: Vec<Value>,
    /// The user's objects that it reads, by kind and name. They move with the Cluster.
    pub(crate) inputs: Vec<(Kind, String)>,
    /// The prefix of the name of CAREN's ClusterResourceSet for this add-on.
    pub(crate) carens_set: Option<&'static str>,
    /// The path of its variable.
    pub(crate) field: FieldPath,
    pub(crate) place: Place,
    /// A warning, which does not stop the release from being installed.
    pub(crate) warning: Option<Finding>,
    /// Why the release cannot proceed. While this is set, none of its objects are written.
    pub(crate) halt: Option<Halt>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    /// The network plugin. A cluster has only one.
    Network,
    /// A release that is created after the network plugin's release.
    AfterNetwork,
    /// A chart from `addons.custom`. It is created after the network plugin too, and never comes
    /// from CAREN.
    Custom,
    /// The autoscaler, which runs in the management cluster.
    Autoscaler,
    Other,
}

#[derive(Clone, Default)]
pub(crate) struct Repository {
    pub(crate) url: String,
    /// The names of Secrets in the Cluster's namespace.
    pub(crate) credentials: Option<String>,
    pub(crate) ca: Option<String>,
}

#[derive(Clone)]
pub(crate) struct SecretCopy {
    pub(crate) namespace: String,
    pub(crate) name: &'static str,
    /// The `type` and the `data`.
    pub(crate) content: Value,
}

#[derive(Clone)]
pub(crate) enum Halt {
    Fault(Finding),
    /// What it waits for, as in "the NutanixCluster".
    Wait(&'static str),
}

impl From<Finding> for Halt {
    fn from(finding: Finding) -> Self {
        Self::Fault(finding)
    }
}

impl Release {
    /// Makes the release's own namespace admit privileged Pods, whatever the cluster's default.
    pub(super) fn needs_privileges(&mut self) {
        self.namespaces.insert(self.namespace.clone(), true);
    }

    pub(super) fn add_secret(&mut self, namespace: &str, name: &'static str, content: Value) {
        if namespace != "kube-system" {
            self.namespaces.entry(namespace.to_owned()).or_default();
        }
        self.secrets.push(SecretCopy {
            namespace: namespace.to_owned(),
            name,
            content,
        });
    }
}

pub(super) fn secret_name(credentials: Option<&Credentials>) -> Option<String> {
    Some(credentials?.secret_ref.name.clone())
}

/// Merges maps, and replaces anything else. Unlike a merge patch it keeps a `null`, which tells
/// Helm to drop a default of the chart.
pub(super) fn merge(values: &mut Value, extra: &Value) {
    match (values, extra) {
        (Value::Object(values), Value::Object(extra)) => {
            for (key, value) in extra {
                merge(values.entry(key).or_insert(Value::Null), value);
            }
        }
        (values, extra) => values.clone_from(extra),
    }
}
