//! The settings of a group of machines, which a class and a topology both hold.

use serde_json::{Value, json};

use super::LABEL;
use super::shapes::{
    Fields, boolean, filled, formatted, int_or_string, int32, keyed, list, matching, object,
    one_of, string, text, with,
};
use crate::simulator::api::{Role, Version};

const WORD: &str = "([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9]";

/// The object that holds the settings.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Holder {
    Class,
    Topology,
}

pub fn fields(version: Version, role: Role, holder: Holder) -> Fields {
    let mut fields = vec![("taints", taints())];
    fields.extend(deletion(version, role));
    fields.extend(rollout(version, role, holder));
    if role != Role::ControlPlane {
        let seconds = version.pick(int32(), seconds());
        fields.extend([("class!", text(256)), ("minReadySeconds", seconds)]);
    }
    if role != Role::MachinePool {
        fields.push(("readinessGates", gates(version)));
        fields.push(health_check(version, role, holder));
    }
    let domains = list(100, text(256));
    match (role, holder) {
        (Role::Infrastructure | Role::ControlPlane, _) => {}
        (Role::MachineDeployment, _) => fields.push(("failureDomain", text(256))),
        (Role::MachinePool, Holder::Class) => fields.push(("failureDomains", domains)),
        (Role::MachinePool, _) => fields.push(("failureDomains", version.filled(domains))),
    }
    fields
}

pub fn gates(version: Version) -> Value {
    let gate = object([
        ("conditionType!", qualified_name(316)),
        ("polarity", one_of(&["Positive", "Negative"])),
    ]);
    version.filled(keyed(32, &["conditionType"], gate))
}

fn qualified_name(longest: u32) -> Value {
    matching(longest, &format!(r"({LABEL}(\.{LABEL})*/)?{WORD}"))
}

fn seconds() -> Value {
    with(int32(), "minimum", 0)
}

fn deletion_order() -> Value {
    one_of(&["Random", "Newest", "Oldest"])
}

fn taints() -> Value {
    let taint = object([
        ("key!", qualified_name(317)),
        ("value", matching(63, WORD)),
        (
            "effect!",
            one_of(&["NoSchedule", "PreferNoSchedule", "NoExecute"]),
        ),
        ("propagation!", one_of(&["Always", "OnInitialization"])),
    ]);
    filled(keyed(64, &["key", "effect"], taint))
}

fn deletion(version: Version, role: Role) -> Fields {
    if version == Version::V1Beta1 {
        let names = [
            "nodeDrainTimeout",
            "nodeVolumeDetachTimeout",
            "nodeDeletionTimeout",
        ];
        return names.map(|name| (name, string())).into();
    }
    let timeouts = [
        ("nodeDrainTimeoutSeconds", seconds()),
        ("nodeVolumeDetachTimeoutSeconds", seconds()),
        ("nodeDeletionTimeoutSeconds", seconds()),
    ];
    let order = (role == Role::MachineDeployment).then(|| ("order", deletion_order()));
    vec![(
        "deletion",
        filled(object(timeouts.into_iter().chain(order))),
    )]
}

fn rollout(version: Version, role: Role, holder: Holder) -> Fields {
    let (mut fields, mut rollout) = (Fields::new(), Fields::new());
    if holder == Holder::Topology && role != Role::MachinePool {
        rollout.push(("after", formatted("date-time")));
    }
    if role == Role::MachineDeployment {
        let kind = one_of(&["RollingUpdate", "OnDelete"]);
        let mut rolling = vec![
            ("maxSurge", int_or_string()),
            ("maxUnavailable", int_or_string()),
        ];
        if version == Version::V1Beta1 {
            rolling.push(("deletePolicy", deletion_order()));
            let remediation = ("remediation", object([("maxInFlight", int_or_string())]));
            let strategy = [
                ("type", kind),
                ("rollingUpdate", object(rolling)),
                remediation,
            ];
            fields.push(("strategy", object(strategy)));
        } else {
            let strategy = [("type!", kind), ("rollingUpdate", filled(object(rolling)))];
            rollout.push(("strategy", object(strategy)));
        }
    }
    if !rollout.is_empty() {
        fields.push(("rollout", filled(object(rollout))));
    }
    fields
}

fn health_check(version: Version, role: Role, holder: Holder) -> (&'static str, Value) {
    let conditions = |kind: Value, status: Value| {
        let timeout = version.pick(("timeout!", string()), ("timeoutSeconds!", seconds()));
        list(100, object([("type!", kind), ("status!", status), timeout]))
    };
    let word = || json!({"type": "string", "minLength": 1});
    let nodes = conditions(word(), word());
    let machines = conditions(qualified_name(316), one_of(&["True", "False", "Unknown"]));
    let machines = ("unhealthyMachineConditions", filled(machines));
    let range = matching(32, r"\[[0-9]+-[0-9]+\]");
    let switch =
        (holder == Holder::Topology).then(|| (version.pick("enable", "enabled"), boolean()));
    if version == Version::V1Beta1 {
        let fields = [
            ("nodeStartupTimeout", string()),
            ("unhealthyConditions", nodes),
            machines,
            ("maxUnhealthy", int_or_string()),
            ("unhealthyRange", range),
            ("remediationTemplate", version.template_reference()),
        ];
        return (
            "machineHealthCheck",
            object(fields.into_iter().chain(switch)),
        );
    }
    let checks = [
        ("nodeStartupTimeoutSeconds", seconds()),
        ("unhealthyNodeConditions", filled(nodes)),
        machines,
    ];
    let trigger = [
        ("unhealthyLessThanOrEqualTo", int_or_string()),
        ("unhealthyInRange", range),
    ];
    let mut remediation = vec![
        ("triggerIf", filled(object(trigger))),
        ("templateRef", version.template_reference()),
    ];
    if role == Role::MachineDeployment {
        remediation.push(("maxInFlight", int_or_string()));
    }
    let fields = [
        ("checks", filled(object(checks))),
        ("remediation", filled(object(remediation))),
    ];
    (
        "healthCheck",
        filled(object(fields.into_iter().chain(switch))),
    )
}
