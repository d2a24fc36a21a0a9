//! The objects that Cluster API makes, from v1beta1 to v1beta2, as its conversion webhooks do it.

use serde_json::{Value, json};

use super::v1beta1::{CONDITION, HEALTH_CHECK, MACHINES, Table, relocate};
use crate::base::json;

const CONTROL_PLANE: Table = &[
    ("spec.machineTemplate", MACHINES),
    (
        "spec",
        &[
            ("machineTemplate.deletion", "machineTemplate.spec.deletion"),
            ("machineTemplate.taints", "machineTemplate.spec.taints"),
            (
                "machineTemplate.readinessGates",
                "machineTemplate.spec.readinessGates",
            ),
            ("rolloutBefore", "rollout.before"),
            ("rolloutAfter", "rollout.after"),
            ("rolloutStrategy", "rollout.strategy"),
            ("machineNamingStrategy", "machineNaming"),
            ("remediationStrategy", "remediation"),
            ("remediation.retryPeriod", "remediation.retryPeriodSeconds"),
            (
                "remediation.minHealthyPeriod",
                "remediation.minHealthyPeriodSeconds",
            ),
        ],
    ),
];

const POOL: Table = &[
    ("spec", MACHINES),
    ("spec.template.spec", MACHINES),
    (
        "spec",
        &[
            ("healthCheck.remediation", "remediation"),
            ("rolloutAfter", "rollout.after"),
            ("minReadySeconds", "template.spec.minReadySeconds"),
        ],
    ),
];

const MACHINE_HEALTH_CHECK: Table = &[("spec", HEALTH_CHECK), ("spec.checks.*.*", CONDITION)];

const KUBEADM: Table = &[
    (
        "initConfiguration.bootstrapTokens.*",
        &[("ttl", "ttlSeconds")],
    ),
    (
        "joinConfiguration",
        &[("discovery.timeout", "timeouts.tlsBootstrapSeconds")],
    ),
    (
        "",
        &[(
            "clusterConfiguration.apiServer.timeoutForControlPlane",
            INIT_TIMEOUT,
        )],
    ),
];
const INIT_TIMEOUT: &str = "initConfiguration.timeouts.controlPlaneComponentHealthCheckSeconds";
const JOIN_TIMEOUT: &str = "joinConfiguration.timeouts.controlPlaneComponentHealthCheckSeconds";

const ARGUMENTS: [&str; 3] = [
    "clusterConfiguration.*.extraArgs",
    "clusterConfiguration.etcd.local.extraArgs",
    "*.nodeRegistration.kubeletExtraArgs",
];

/// Restates the `spec` of an object of Cluster API's own kinds. Any other stays as it is.
pub fn upgrade(object: &mut Value) {
    let (group, version) = json::group_version(json::text_at(object, "apiVersion"));
    let (table, kubeadm): (Table, _) = match json::text_at(object, "kind") {
        _ if version != "v1beta1" => return,
        "KubeadmControlPlane" => (CONTROL_PLANE, "spec.kubeadmConfigSpec"),
        "KubeadmConfigTemplate" => (&[], "spec.template.spec"),
        "KubeadmConfig" => (&[], "spec"),
        "MachineDeployment" | "MachinePool" => (POOL, ""),
        "MachineHealthCheck" => (MACHINE_HEALTH_CHECK, ""),
        _ => return,
    };
    let upgraded = format!("{group}/v1beta2");
    json::set(object, "apiVersion", upgraded);
    relocate(table, object);
    if let Some(spec) = json::get_mut(object, kubeadm).filter(|_| !kubeadm.is_empty()) {
        upgrade_kubeadm(spec);
    }
    json::visit(object, "spec", &mut |spec, _| drop_empties(spec));
}

fn upgrade_kubeadm(spec: &mut Value) {
    relocate(KUBEADM, spec);
    let timeout = json::get(spec, INIT_TIMEOUT).cloned();
    json::set_some(spec, JOIN_TIMEOUT, timeout);
    for pattern in ARGUMENTS {
        json::visit(spec, pattern, &mut |arguments, _| {
            if let Value::Object(map) = arguments {
                let argument = |(name, value)| json!({"name": name, "value": value});
                *arguments = map.iter().map(argument).collect();
            }
        });
    }
    json::take(spec, "useExperimentalRetryJoin");
    for config in [
        "clusterConfiguration",
        "initConfiguration",
        "joinConfiguration",
    ] {
        let gone = [
            "apiVersion",
            "kind",
            "networking",
            "clusterName",
            "kubernetesVersion",
        ];
        json::retain(spec, config, |key, _| !gone.contains(&key));
    }
}

/// Removes empty values, which v1beta2 forbids, except for the few that have a meaning.
fn drop_empties(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(drop_empties),
        Value::Object(fields) => fields.retain(|key, field| {
            // These are maps, in which an empty string is a value like any other.
            if !matches!(
                key.as_str(),
                "labels" | "annotations" | "matchLabels" | "config"
            ) {
                drop_empties(field);
            }
            let is_blank = *field == "" && key != "value";
            matches!(key.as_str(), "taints" | "controlPlane")
                || !(json::is_empty(field) || is_blank)
        }),
        _ => {}
    }
}
