//! Whether a machine has room for what it must run and reserve.

use serde_json::Value;

use crate::base::finding::{Code, FieldPath, Finding};
use crate::base::scalars::Quantity;
use crate::engine::item::Item;
use crate::engine::variables::kubelet::{KUBELET, Reserved};

pub(super) const TOO_SMALL: Code = Code::error(
    "machine-too-small",
    "A Nutanix machine has no CPU, less than 2Gi of memory, a system disk under 20Gi or a data \
     disk under 1Gi, and its provider would mark it as permanently failed. Or a control plane \
     machine has one CPU or less than 1700 MB of memory, which kubeadm refuses. Or a machine has \
     too little CPU, memory or disk left after the kubelet's reservations.",
);

/// The CPU that kubeadm's static Pods, kube-vip and the CCM request, in millicores. With less, the
/// CCM is not scheduled.
const CONTROL_PLANE_CPU: i128 = 775;
/// The kubelet's default for `memory.available`.
const EVICTION: &str = "100Mi";

/// Checks the reservations of `resource`, such as `memory`, against the machine's `capacity`.
pub(super) fn check_reserved(node: &Item, resource: &str, capacity: &Value) -> Option<Finding> {
    let (kubelet, capacity) = (node.get(&KUBELET)?, Quantity::from_json(capacity).ok()?);
    let amount = |reserved: &Option<Reserved>| Some(reserved.as_ref()?.0.get(resource)?.millis());
    let reserved = [
        ("kubeReserved", amount(&kubelet.kube_reserved)),
        ("systemReserved", amount(&kubelet.system_reserved)),
    ];
    let threshold = kubelet
        .eviction_hard
        .as_ref()
        .and_then(|signals| signals.0.get("memory.available"));
    let evicted = threshold
        .map_or(EVICTION, |text| text.as_str())
        .parse()
        .map_or(0, Quantity::millis);
    let (needed, purpose) = match resource {
        "cpu" if !node.r#type.role.is_worker() => (CONTROL_PLANE_CPU, "the control plane's Pods"),
        "memory" => (evicted + 1, "Pods"),
        _ => (1, "Pods"),
    };
    let total: i128 = reserved.iter().filter_map(|(_, amount)| *amount).sum();
    (total + needed > capacity.millis()).then_some(())?;
    let largest = reserved
        .iter()
        .filter(|(_, amount)| amount.is_some())
        .max_by_key(|(_, amount)| *amount);
    let field = match largest {
        Some((name, _)) => FieldPath::from(*name).key(resource),
        None => threshold
            .map(|_| FieldPath::from("evictionHard").key("memory.available"))
            .filter(|_| resource == "memory")?,
    };
    let message = format!(
        "the kubelet would reserve so much {resource} that too little of the machine's {capacity} \
         is left for {purpose}"
    );
    let finding = TOO_SMALL.at(node.place(&KUBELET.definition, field), message);
    Some(finding.affecting(&node.owner).since(2))
}
