//! The control plane and the template of its machines.

use serde_json::{Value, json};

use super::{Part, Plan, Unit, builtins, health_check, labels, rollout_after};
use crate::base::json;
use crate::base::scalars::{Duration, SECOND};
use crate::simulator::api::Version;
use crate::simulator::naming::generated_name;

/// The fields that the controller sets, as the v1beta1 and the v1beta2 contract name them.
type Field = [&'static str; 2];

const TEMPLATE: Field = [
    "spec.machineTemplate.infrastructureRef",
    "spec.machineTemplate.spec.infrastructureRef",
];
const GATES: Field = [
    "spec.machineTemplate.readinessGates",
    "spec.machineTemplate.spec.readinessGates",
];
const TAINTS: Field = [
    "spec.machineTemplate.taints",
    "spec.machineTemplate.spec.taints",
];
const TIMEOUTS: [Field; 3] = [
    [
        "spec.machineTemplate.nodeDrainTimeout",
        "spec.machineTemplate.spec.deletion.nodeDrainTimeoutSeconds",
    ],
    [
        "spec.machineTemplate.nodeVolumeDetachTimeout",
        "spec.machineTemplate.spec.deletion.nodeVolumeDetachTimeoutSeconds",
    ],
    [
        "spec.machineTemplate.nodeDeletionTimeout",
        "spec.machineTemplate.spec.deletion.nodeDeletionTimeoutSeconds",
    ],
];
const IN_BOTH: [&str; 4] = [
    "spec.version",
    "spec.replicas",
    "spec.rollout.after",
    "spec.machineTemplate.metadata",
];

pub fn build<'a>(plan: &Plan<'a>, contract: Version) -> Option<Unit<'a>> {
    let machines = &plan.group.machines;
    let field = |[old, new]: Field| contract.pick(old, new);
    let source = plan.templates.first()?;
    let mut part = Part::object(plan, source, &plan.name, plan.held_by_cluster()?);
    let contractual = [TEMPLATE, GATES, TAINTS]
        .into_iter()
        .chain(TIMEOUTS)
        .flatten();
    part.restored = contractual.chain(IN_BOTH).collect();

    let object = &mut part.object;
    labels::add(
        object,
        labels::of_clone(plan, &source.reference).over(&machines.metadata),
    );
    json::set(object, "spec.version", plan.version.as_str());
    json::set_some(object, "spec.replicas", machines.replicas);
    json::set_some(object, "spec.rollout.after", rollout_after(machines));
    json::set_some(object, field(GATES), machines.readiness_gates.clone());
    json::set_some(object, field(TAINTS), machines.taints.clone());
    for timeout @ [_, new] in TIMEOUTS {
        let key = new.rsplit('.').next();
        let seconds = key.and_then(|key| machines.deletion.get(key)?.as_i64());
        let value = seconds.map(|n| contract.pick(Value::from(duration(n)), n.into()));
        json::set_some(object, field(timeout), value);
    }

    let machine_template = plan.templates.get(1).map(|template| {
        let (api_version, kind) = (&source.reference.api_version, json::text_at(object, "kind"));
        let holder = plan.holder(api_version, kind, &plan.name, field(TEMPLATE));
        let name = generated_name(
            &format!("{}-", plan.cluster.name),
            plan.random.of_templates()[1],
        );
        let clone = Part::template(plan, template, &name, holder);
        let versioned = json!({
            "apiVersion": template.reference.api_version,
            "kind": template.reference.kind,
            "name": name,
            "namespace": plan.cluster.namespace,
        });
        json::set(
            object,
            field(TEMPLATE),
            contract.pick(versioned, clone.reference()),
        );
        let holder = json::entry(json::entry(object, "spec"), "machineTemplate");
        labels::add(holder, labels::of_unit(plan).over(&machines.metadata));
        clone
    });
    let name = machine_template
        .as_ref()
        .map(|clone| ("machineTemplate.infrastructureRef.name", clone.name()));
    Some(Unit {
        group: plan.group,
        builtin: Some(builtins::of_unit(plan, object, name.as_slice())),
        own: health_check::build(plan).into_iter().collect(),
        parts: [part].into_iter().chain(machine_template).collect(),
    })
}

/// Seconds as Go prints a duration.
fn duration(seconds: i64) -> String {
    Duration::from_nanoseconds(seconds.saturating_mul(SECOND)).to_string()
}
