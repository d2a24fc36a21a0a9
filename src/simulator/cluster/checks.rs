//! What the webhooks refuse in a Cluster, apart from its variables.

use serde_json::Value;

use super::{Cluster, Group};
use crate::base::finding::FieldPath;
use crate::base::scalars::Version;
use crate::base::{json, scalars};
use crate::capi::labels::{AUTOSCALER_MAX, AUTOSCALER_MIN};
use crate::simulator::api::{Report, Role, check_label_value};
use crate::simulator::class::Class;
use crate::simulator::codes::{POOL_REFUSED, WEBHOOK_REFUSAL};

const VERSION: &str = "spec.topology.version";
const CONTROL_PLANE_TAINT: &str = "node-role.kubernetes.io/control-plane";
const CONCURRENCY: &str = "topology.cluster.x-k8s.io/upgrade-concurrency";

impl Cluster {
    pub(super) fn check(&mut self) {
        let Self {
            report,
            object,
            entries,
            ..
        } = self;
        if check_label_value(&report.origin.id.name).is_some() && !report.has_errors() {
            report.refuse_field(
                "metadata.name",
                "must have at most 63 characters, since it becomes a label",
            );
        }
        if !has_valid_version(object) {
            report.refuse_field(VERSION, "must be a full Kubernetes version such as v1.34.1");
        }
        for network in ["pods", "services"] {
            let field = FieldPath::from("spec.clusterNetwork")
                .key(network)
                .key("cidrBlocks");
            let blocks = field.find(object).and_then(Value::as_array);
            for (index, block) in blocks.into_iter().flatten().enumerate() {
                if !block.as_str().is_some_and(is_cidr) {
                    report.refuse_field(
                        field.clone().index(index),
                        "must be a CIDR such as 10.96.0.0/12",
                    );
                }
            }
        }
        let field = FieldPath::from("metadata.annotations").key(CONCURRENCY);
        let concurrency = field.find(object).and_then(Value::as_str);
        if concurrency.is_some_and(|text| !text.parse::<i64>().is_ok_and(|number| number > 0)) {
            report.refuse_field(field, "must be a number of at least 1");
        }
        for entry in entries {
            entry.topology.machines.check(&entry.path, report);
        }
    }
}

pub fn has_valid_version(cluster: &Value) -> bool {
    json::text_at(cluster, VERSION).parse::<Version>().is_ok()
}

fn is_cidr(text: &str) -> bool {
    scalars::is_cidr(text, |address| address.parse().ok())
}

pub fn against_class(cluster: &Value, class: &Class, groups: &[Group], report: &mut Report) {
    let allowed = &class.kubernetes_versions;
    let version = json::text_at(cluster, VERSION);
    if !allowed.is_empty() && !allowed.iter().any(|listed| listed == version) {
        let message = format!(
            "must be one of the kubernetesVersions of {}",
            class.origin.id
        );
        let help = format!("it lists {}", allowed.join(", "));
        report.advise(&WEBHOOK_REFUSAL, VERSION, message, Some(help));
    }
    for group in groups {
        check_health_check(group, report);
        check_pool(group, report);
    }
}

fn check_health_check(group: &Group, report: &mut Report) {
    let field = || group.entry.path.clone().key("healthCheck");
    if group.entry.topology.machines.health_check.is_defined() && !group.blueprint.has_machines() {
        report.refuse(
            field(),
            "the class has no machineInfrastructure, so there are no machines to check",
        );
    }
    let health_check = &group.machines.health_check;
    if health_check.enabled == Some(true) && !health_check.is_defined() {
        report.refuse(
            field().key("enabled"),
            "neither the Cluster nor its class defines this health check",
        );
    }
}

/// Checks a pool's settings after they are merged with the class's. Most of these rules belong to
/// the webhook of the MachineDeployment or the MachinePool, so a real Cluster fails them only after
/// admission.
fn check_pool(group: &Group, report: &mut Report) {
    let (role, machines) = (group.entry.role, &group.machines);
    let at = |field: &str| group.entry.path.clone().join(field);
    if !matches!(role, Role::MachineDeployment | Role::MachinePool) {
        return;
    }
    let sizes = [AUTOSCALER_MIN, AUTOSCALER_MAX].map(|key| machines.metadata.annotations.get(key));
    match (machines.replicas, sizes) {
        (Some(_), [Some(_), _] | [_, Some(_)]) if role == Role::MachineDeployment => {
            let message =
                "cannot be set together with the autoscaler's annotations, here or in the class";
            report.refuse_field(at("replicas"), message);
        }
        (None, [Some(min), Some(max)]) if min.parse::<i32>().and(max.parse::<i32>()).is_err() => {
            let message = "the autoscaler's minimum and maximum size must be numbers";
            report.add(&POOL_REFUSED, at("metadata.annotations"), message);
        }
        _ => {}
    }
    if role == Role::MachinePool && machines.taints.is_some() {
        report.add(
            &POOL_REFUSED,
            at("taints"),
            "a MachinePool cannot have taints, from the Cluster or its class",
        );
    }
    if machines
        .taints
        .iter()
        .flatten()
        .any(|taint| taint["key"] == CONTROL_PLANE_TAINT)
    {
        report.add(
            &POOL_REFUSED,
            at("taints"),
            format!("workers cannot have the taint {CONTROL_PLANE_TAINT}"),
        );
    }
    let strategy = machines
        .rollout
        .as_ref()
        .map_or(&Value::Null, |rollout| &rollout["strategy"]);
    let rolling = &strategy["rollingUpdate"];
    if strategy["type"] != "OnDelete"
        && rolling["maxSurge"] == 0
        && rolling["maxUnavailable"].is_null()
    {
        let message =
            "with a maxSurge of 0, maxUnavailable must be set, since its default is 0 too";
        report.add(&POOL_REFUSED, at("rollout.strategy.rollingUpdate"), message);
    }
}
