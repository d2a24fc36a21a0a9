//! MachineDeployments and MachinePools, with the defaults that their webhooks add.

use serde_json::{Value, json};

use super::{Part, Plan, Unit, builtins, health_check, labels, rollout_after};
use crate::base::json;
use crate::capi::labels::{AUTOSCALER_MAX, AUTOSCALER_MIN, DEFER_UPGRADE, HOLD_SEQUENCE};
use crate::simulator::api::{API_VERSION, Machines, Role};
use crate::simulator::naming::generated_name;

const BOOTSTRAP: &str = "spec.template.spec.bootstrap.configRef";
const INFRASTRUCTURE: &str = "spec.template.spec.infrastructureRef";

/// These steer an upgrade from the Cluster, and are not passed on.
const UPGRADE_ANNOTATIONS: [&str; 2] = [DEFER_UPGRADE, HOLD_SEQUENCE];

pub fn build<'a>(plan: &Plan<'a>) -> Option<Unit<'a>> {
    let (entry, machines) = (plan.group.entry, &plan.group.machines);
    let is_deployment = entry.role == Role::MachineDeployment;
    let mut object = plan.own_object(entry.role.name());

    let prefix = format!("{}-{}-", plan.cluster.name, entry.topology.name);
    let names = plan
        .random
        .of_templates()
        .map(|random| generated_name(&prefix, random));
    let make = if is_deployment {
        Part::template
    } else {
        Part::object
    };
    let parts = [BOOTSTRAP, INFRASTRUCTURE]
        .into_iter()
        .zip(&plan.templates)
        .zip(&names)
        .map(|((field, template), name)| {
            let holder = plan.holder(API_VERSION, entry.role.name(), &plan.name, field);
            let part = make(plan, template, name, holder);
            json::set(&mut object, field, part.reference());
            part
        });
    let parts = parts.collect();

    let mut metadata = labels::of_unit(plan).over(&machines.metadata);
    metadata
        .annotations
        .retain(|key, _| !UPGRADE_ANNOTATIONS.contains(&key.as_str()));
    labels::add(
        json::get_mut(&mut object, "spec.template")?,
        metadata.clone(),
    );
    labels::add(&mut object, metadata);
    json::set(&mut object, "spec.replicas", replicas(machines));

    let machine = json::get_mut(&mut object, "spec.template.spec")?;
    json::set(machine, "clusterName", plan.cluster.name.as_str());
    json::set(machine, "version", plan.version.as_str());
    json::set_some(machine, "failureDomain", machines.failure_domain.clone());
    json::set_some(machine, "minReadySeconds", machines.min_ready_seconds);
    json::set_some(machine, "readinessGates", machines.readiness_gates.clone());
    json::set_some(machine, "taints", machines.taints.clone());
    for (key, timeout) in machines.deletion.iter().filter(|(key, _)| *key != "order") {
        json::entry(json::entry(machine, "deletion"), key).clone_from(timeout);
    }
    if is_deployment {
        complete_deployment(plan, &mut object);
    } else {
        json::set_default(machine, "deletion.nodeDeletionTimeoutSeconds", 10);
        let domains = machines
            .failure_domains
            .clone()
            .filter(|list| !list.is_empty());
        json::set_some(&mut object, "spec.failureDomains", domains);
    }

    let names = [
        ("class", entry.topology.class.as_str()),
        ("topologyName", &entry.topology.name),
        ("bootstrap.configRef.name", &names[0]),
        ("infrastructureRef.name", &names[1]),
    ];
    Some(Unit {
        group: plan.group,
        builtin: Some(builtins::of_unit(plan, &object, &names)),
        parts,
        own: [object]
            .into_iter()
            .chain(health_check::build(plan))
            .collect(),
    })
}

fn complete_deployment(plan: &Plan, object: &mut Value) {
    let machines = &plan.group.machines;
    json::set(
        object,
        "spec.selector.matchLabels",
        json!(labels::of_unit(plan).labels),
    );
    json::set_some(
        object,
        "spec.deletion.order",
        machines.deletion.get("order").cloned(),
    );
    json::set_some(
        object,
        "spec.remediation.maxInFlight",
        machines.health_check.max_in_flight().cloned(),
    );
    json::set_some(object, "spec.rollout", machines.rollout.clone());
    json::set_some(object, "spec.rollout.after", rollout_after(machines));
    json::set_default(object, "spec.rollout.strategy.type", "RollingUpdate");
    if json::text_at(object, "spec.rollout.strategy.type") == "RollingUpdate" {
        json::set_default(object, "spec.rollout.strategy.rollingUpdate.maxSurge", 1);
        json::set_default(
            object,
            "spec.rollout.strategy.rollingUpdate.maxUnavailable",
            0,
        );
    }
}

/// A pool under the autoscaler starts at its minimum size.
fn replicas(machines: &Machines) -> i64 {
    let annotations = &machines.metadata.annotations;
    let minimum = annotations
        .get(AUTOSCALER_MAX)
        .and(annotations.get(AUTOSCALER_MIN));
    machines
        .replicas
        .or_else(|| minimum?.parse().ok())
        .unwrap_or(1)
}
