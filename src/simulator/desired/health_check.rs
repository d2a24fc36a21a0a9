//! The MachineHealthCheck of the control plane or of a MachineDeployment.

use serde_json::{Value, json};

use super::{Plan, labels};
use crate::base::json;
use crate::capi::labels::{CONTROL_PLANE_LABEL, OWNED};

pub fn build(plan: &Plan) -> Option<Value> {
    let settings = &plan.group.machines.health_check;
    if !settings.is_defined() || settings.enabled == Some(false) {
        return None;
    }
    let mut object = plan.own_object("MachineHealthCheck");
    labels::add(&mut object, labels::of_cluster(&plan.cluster.name));

    let control_plane = || (CONTROL_PLANE_LABEL.to_owned(), String::new());
    let (key, value) = labels::of_pool(plan).unwrap_or_else(control_plane);
    json::set(
        &mut object,
        "spec.selector.matchLabels",
        json!({OWNED: "", key: value}),
    );

    json::set_some(&mut object, "spec.checks", settings.checks.clone());
    json::set_default(&mut object, "spec.checks.nodeStartupTimeoutSeconds", 600);
    for key in ["triggerIf", "templateRef"] {
        let setting = settings
            .remediation
            .as_ref()
            .and_then(|remediation| remediation.get(key));
        json::set_some(
            &mut object,
            &format!("spec.remediation.{key}"),
            setting.cloned(),
        );
    }
    Some(object)
}
