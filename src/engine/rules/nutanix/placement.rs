use serde_json::Value;

use crate::base::finding::{Code, Finding, Owner, Place};
use crate::engine::item::Item;
use crate::engine::rules::{Rule, Topology, entries, text};
use crate::engine::template::{self, Target};
use crate::engine::variables::nutanix::MACHINE_DETAILS;

pub(crate) const CODE: Code = Code::error(
    "machine-placement",
    "A machine must be placed either by a failure domain or by `cluster` and `subnets`. If it has \
     both, the Nutanix provider silently overwrites the two fields. If it has neither, the \
     provider marks the machine as failed. To mix pools with and without failure domains, give \
     the pools of one sort a complete `workerConfig` override. A MachineDeployment may get its \
     failure domain from its class. Hook requests do not include the failure domain, so \
     ValidateTopology reads it from the management cluster. Without that access, it detects only \
     `cluster` without `subnets`, or the reverse.",
);

pub(super) const RULE: Rule = Rule { code: &CODE, check };

/// `cluster` or `subnets`, in the variable if that is set and else in the template.
struct Field {
    name: &'static str,
    is_set: bool,
    place: Place,
}

fn check(topology: &Topology, findings: &mut Vec<Finding>) {
    for (item, spec) in topology.templates(&Target::NUTANIX_MACHINE) {
        let (has_domain, domain) = match &item.owner {
            Owner::ControlPlane => (control_plane_has_domains(topology), "failureDomains are"),
            pool => (
                topology.facts.failure_domains.get(pool).copied(),
                "failureDomain is",
            ),
        };
        // The class's own placement is only a default, which a failure domain may replace.
        let is_default = item.sees_variables() && !item.is_set(&MACHINE_DETAILS.definition);
        let [cluster, subnets] = fields(item, spec);
        for (field, other) in [(&cluster, &subnets), (&subnets, &cluster)] {
            let name = field.name;
            let (message, help) = match (has_domain, field.is_set) {
                (Some(true), true) if !is_default => (
                    format!("{name:?} must not be set when {domain} configured"),
                    removal_help(item, &field.place),
                ),
                (Some(false), false) => (
                    format!("{name:?} must be set when {domain} not configured"),
                    "set cluster and subnets in machineDetails, or use a failure domain",
                ),
                (None, false) if other.is_set && !is_default => (
                    format!("{name:?} must be set together with {:?}", other.name),
                    "set both, or neither if the pool has a failure domain",
                ),
                _ => continue,
            };
            let finding = CODE.at(field.place.clone(), message);
            findings.push(finding.help(help).affecting(&item.owner));
        }
    }
}

fn removal_help(item: &Item, place: &Place) -> &'static str {
    match (place, &item.owner) {
        (Place::Variable { set_by, .. }, Owner::Pool { .. }) if *set_by == Owner::Cluster => {
            "remove it, or give this pool a workerConfig override without cluster and subnets"
        }
        _ => "remove it: the failure domain chooses the cluster and the subnets",
    }
}

fn control_plane_has_domains(topology: &Topology) -> Option<bool> {
    let (_, spec) = topology.templates(&Target::NUTANIX_CLUSTER).next()?;
    let listed = entries(&spec["controlPlaneFailureDomains"])
        .next()
        .is_some();
    let inline = entries(&spec["failureDomains"]).any(|(_, d)| d["controlPlane"] == true);
    let has_domains = listed || inline;
    (has_domains || !topology.facts.partial).then_some(has_domains)
}

fn fields(item: &Item, spec: &Value) -> [Field; 2] {
    if let Some(details) = item.get(&MACHINE_DETAILS) {
        let given = [
            ("cluster", details.cluster.is_some()),
            ("subnets", !details.subnets.is_empty()),
        ];
        return given.map(|(name, is_set)| Field {
            name,
            is_set,
            place: item.place(&MACHINE_DETAILS.definition, name),
        });
    }
    let cluster = &spec["cluster"];
    let identifier = text(&cluster["type"]).and_then(|kind| text(&cluster[kind]));
    let inherited = [
        ("cluster", identifier.is_some()),
        ("subnet", entries(&spec["subnet"]).next().is_some()),
    ];
    inherited.map(|(name, is_set)| Field {
        name,
        is_set,
        place: template::place(&item.id, name),
    })
}
