//! The manifests of the Nutanix cloud controller manager (CCM), as a workload cluster gets them.
//!
//! Like a patch, they belong to the handlers' version: a change here reaches every running cluster.

use std::net::IpAddr;
use std::sync::LazyLock;

use aws_lc_rs::digest::{SHA256, digest};
use data_encoding::HEXLOWER;
use serde_json::{Value, json};

use crate::base::yaml;

const CA_FILE: &str = "prism-ca.crt";
pub(super) const NAMESPACE: &str = "kube-system";
pub(crate) const SECRET: &str = "nutanix-ccm-credentials";

/// Parsing it for each Cluster would take a tenth of the time of `diff`.
static DEPLOYMENT: LazyLock<Value> =
    LazyLock::new(|| yaml::value_from_str(include_str!("deployment.yaml")).unwrap_or_default());

pub(super) struct Settings<'a> {
    pub(super) image: &'a str,
    /// The taints that the CCM tolerates, in addition to those of every new control plane node.
    pub(super) taints: Vec<&'a Value>,
    /// Whether the trust bundle goes into Go's system trust store. If it is in the CCM's
    /// configuration instead, the CCM stops checking certificates.
    pub(super) verifies: bool,
    /// The `spec` of the NutanixCluster. It has what the class set, as well as the variables.
    pub(super) infrastructure: &'a Value,
    /// PEM text. The CCM would not start if it named a ConfigMap that the cluster lacks.
    pub(super) trust_bundle: Option<String>,
    pub(super) virtual_ip: Option<IpAddr>,
}

/// Every manifest except the Secret, by file name. Cluster API applies them in the order of their
/// names.
pub(super) fn all(settings: &Settings) -> Result<Value, yaml::Error> {
    let config = format!("{:#}\n", config(settings));
    let ca = settings
        .trust_bundle
        .as_deref()
        .filter(|_| settings.verifies);
    let read_at_start = [&config, ca.unwrap_or_default()].concat();
    let hash = HEXLOWER.encode(digest(&SHA256, read_at_start.as_bytes()).as_ref());
    let endpoint = &settings.infrastructure["controlPlaneEndpoint"];
    let values = json!({
        "$CONFIG_HASH": hash,
        "$IMAGE": settings.image,
        "$HOST": endpoint["host"],
        "$PORT": endpoint["port"].to_string(),
    });
    let mut deployment = DEPLOYMENT.clone();
    fill(&mut deployment, &values);
    let tolerations = settings
        .taints
        .iter()
        .map(|taint| json!({"key": taint["key"], "operator": "Exists", "effect": taint["effect"]}));
    append(&mut deployment, "tolerations", tolerations);
    let trust =
        ca.map(|_| json!({"name": "SSL_CERT_FILE", "value": format!("/etc/cloud/{CA_FILE}")}));
    append(&mut deployment, "containers/0/env", trust);
    let mut config_map = json!({
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": {"name": "nutanix-config", "namespace": NAMESPACE},
        "data": {"nutanix_config.json": config},
    });
    if let Some(pem) = ca {
        config_map["data"][CA_FILE] = pem.into();
    }
    Ok(json!({
        "1-rbac.yaml": include_str!("rbac.yaml"),
        "2-config.yaml": yaml::to_string(&config_map)?,
        "3-deployment.yaml": yaml::to_string(&deployment)?,
    }))
}

fn config(settings: &Settings) -> Value {
    let given = &settings.infrastructure["prismCentral"];
    let mut prism = json!({
        "address": given["address"],
        "port": given["port"],
        "insecure": given["insecure"] == true,
        "credentialRef": {"kind": "Secret", "name": SECRET, "namespace": NAMESPACE},
    });
    if let Some(pem) = settings
        .trust_bundle
        .as_ref()
        .filter(|_| !settings.verifies)
    {
        prism["additionalTrustBundle"] = json!({"kind": "String", "data": pem});
    }
    json!({
        "prismCentral": prism,
        "enableCustomLabeling": false,
        "topologyDiscovery": {"type": "Prism"},
        "ignoredNodeIPs": ignored_addresses(settings.infrastructure, settings.virtual_ip),
    })
}

/// The addresses that the CCM must not treat as a node's own. It does not start if one is a DNS
/// name.
pub(crate) fn ignored_addresses(infrastructure: &Value, virtual_ip: Option<IpAddr>) -> Vec<IpAddr> {
    let host = infrastructure["controlPlaneEndpoint"]["host"].as_str();
    let host = host.and_then(|host| host.parse().ok());
    let mut ignored: Vec<IpAddr> = host.into_iter().chain(virtual_ip).collect();
    ignored.dedup();
    ignored
}

/// Adds to a list of the Deployment's Pod, without repeats.
fn append(deployment: &mut Value, list: &str, entries: impl IntoIterator<Item = Value>) {
    if let Some(Value::Array(list)) = deployment.pointer_mut(&format!("/spec/template/spec/{list}"))
    {
        for entry in entries {
            if !list.contains(&entry) {
                list.push(entry);
            }
        }
    }
}

fn fill(node: &mut Value, values: &Value) {
    match node {
        Value::Array(items) => items.iter_mut().for_each(|item| fill(item, values)),
        Value::Object(fields) => fields.values_mut().for_each(|field| fill(field, values)),
        Value::String(text) => {
            if let Some(value) = values.get(text.as_str()) {
                node.clone_from(value);
            }
        }
        _ => {}
    }
}
