//! Variables of a node's operating system and of how it joins.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Variable;
use crate::base::scalars::{Host, LabelValue, PastedText, QualifiedName, UnsafeText};

pub(crate) const EXPOSE_METRICS: Variable<ExposeMetrics> =
    Variable::cluster("containerd.exposeMetrics").since(2);
pub(crate) const NODE_LABELS: Variable<NodeLabels> = Variable::node("nodeLabels");
pub(crate) const NODE_REGISTRATION: Variable<NodeRegistration> = Variable::node("nodeRegistration");
pub(crate) const NTP: Variable<Ntp> = Variable::cluster("ntp");
pub(crate) const PROXY: Variable<Proxy> = Variable::cluster("proxy");
pub(crate) const TAINTS: Variable<Taints> = Variable::node("taints");
pub(crate) const USERS: Variable<Users> = Variable::cluster("users");

/// Makes containerd serve its metrics on port 1338 of every address, instead of only on loopback.
/// The metrics have no authentication. The `-v1` handlers always expose them, and do not accept
/// this variable.
#[derive(Debug, Deserialize, JsonSchema)]
pub(crate) struct ExposeMetrics(pub(crate) bool);

/// The labels that each Node has from the moment that it registers.
#[derive(Debug, Deserialize, JsonSchema)]
#[schemars(extend("maxProperties" = 64))]
pub(crate) struct NodeLabels(pub(crate) BTreeMap<String, String>);

/// How kubeadm registers the node.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("default" = {}))]
pub(crate) struct NodeRegistration {
    /// The kubeadm checks whose failure is only a warning.
    #[schemars(length(max = 50), inner(length(min = 1, max = 512)))]
    #[schemars(extend("default" = ["SystemVerification"]))]
    pub(crate) ignore_preflight_errors: Vec<String>,
}

/// Time synchronisation on every node.
#[derive(Debug, Deserialize, JsonSchema)]
pub(crate) struct Ntp {
    /// IP addresses or DNS names of time servers.
    #[schemars(
        with = "Vec<String>",
        length(min = 1, max = 16),
        inner(length(max = 253))
    )]
    #[schemars(extend("uniqueItems" = true, "x-kubernetes-validations" = [{
        "rule": "self.all(s, isIP(s) || s.matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*[.]?$'))",
        "message": "each server must be an IP address or a DNS name in lower case",
    }]))]
    pub(crate) servers: Vec<Host>,
}

/// The proxy that containerd and the kubelet use on every node.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Proxy {
    /// The proxy for HTTP.
    #[schemars(length(min = 1, max = 2048))]
    pub(crate) http: Option<PastedText>,
    /// The proxy for HTTPS.
    #[schemars(length(min = 1, max = 2048))]
    pub(crate) https: Option<PastedText>,
    /// Hosts, domains and networks to reach directly, in addition to the cluster's own.
    #[serde(default)]
    #[schemars(
        with = "Vec<String>",
        length(max = 128),
        inner(length(min = 1, max = 253))
    )]
    pub(crate) additional_no: Vec<ProxyException>,
}

/// One entry of `NO_PROXY`.
#[derive(Deserialize)]
#[serde(try_from = "PastedText")]
pub(crate) struct ProxyException(pub(crate) PastedText);

impl TryFrom<PastedText> for ProxyException {
    type Error = &'static str;

    fn try_from(text: PastedText) -> Result<Self, Self::Error> {
        if text.as_str().contains(',') {
            return Err("must not hold a comma: give each host or network an entry of its own");
        }
        Ok(Self(text))
    }
}

/// The taints that each node registers with.
#[derive(Debug, Deserialize, JsonSchema)]
pub(crate) struct Taints(#[schemars(length(max = 32))] pub(crate) Vec<Taint>);

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Taint {
    /// The taint's key.
    #[schemars(with = "String", length(max = 253))]
    pub(crate) key: QualifiedName,
    /// The taint's value.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>", length(min = 1, max = 63))]
    pub(crate) value: Option<LabelValue>,
    /// What happens to Pods that do not tolerate it.
    #[schemars(extend("default" = "NoSchedule"))]
    pub(crate) effect: TaintEffect,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub(crate) enum TaintEffect {
    NoSchedule,
    PreferNoSchedule,
    NoExecute,
}

/// Accounts on every node.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Users(#[schemars(length(max = 32))] pub(crate) Vec<User>);

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct User {
    /// The login name.
    #[schemars(length(min = 1, max = 256))]
    pub(crate) name: PastedText,
    /// A password hash as `crypt` writes it. Without one, password logins are locked.
    #[schemars(length(min = 1, max = 256))]
    pub(crate) hashed_password: Option<PastedText>,
    /// Public keys that may log in.
    #[serde(default)]
    #[schemars(
        with = "Vec<String>",
        length(max = 100),
        inner(length(min = 1, max = 2048))
    )]
    pub(crate) ssh_authorized_keys: Vec<SshKey>,
    /// A sudoers rule, such as `ALL=(ALL) NOPASSWD:ALL`. The text `false` means no rule.
    #[schemars(length(min = 1, max = 256))]
    pub(crate) sudo: Option<PastedText>,
}

/// A line of `authorized_keys`. The line break at the end of a `.pub` file is removed.
#[derive(Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct SshKey(pub(crate) PastedText);

impl TryFrom<String> for SshKey {
    type Error = String;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        match text.trim_end() {
            "" => Err("must not be blank".to_owned()),
            key => key.parse().map(Self).map_err(|e: UnsafeText| e.to_string()),
        }
    }
}
