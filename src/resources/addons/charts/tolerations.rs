//! The tolerations that let an add-on run before, or on, a control plane.

use serde_json::{Value, json};

pub(super) const CONTROL_PLANE_ROLE: &str = "node-role.kubernetes.io/control-plane";

pub(super) fn critical() -> Value {
    json!({"key": "CriticalAddonsOnly", "operator": "Exists"})
}

pub(super) fn any_eviction() -> Value {
    json!({"operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 300})
}

pub(super) fn any_node() -> Value {
    json!({"operator": "Exists", "effect": "NoSchedule"})
}

pub(super) fn control_plane() -> Value {
    json!({"key": CONTROL_PLANE_ROLE, "operator": "Exists", "effect": "NoSchedule"})
}

/// Like [`control_plane`], for a taint without a value.
pub(super) fn plain_control_plane() -> Value {
    json!({"key": CONTROL_PLANE_ROLE, "effect": "NoSchedule"})
}

/// A storage driver must run wherever a Pod may.
pub(super) fn of_driver() -> Value {
    json!([critical(), any_eviction(), any_node()])
}
