use serde_json::Value;

use super::State;
use crate::base::finding::{Code, Finding, Owner};
use crate::engine::rules::text;
use crate::engine::variables::control_plane::{ENCRYPTION_AT_REST, POD_SECURITY_ADMISSION};

pub(super) const CODE: Code = Code::error(
    "override-drops-protection",
    "The Cluster's `clusterConfig` asks for encryption at rest or for Pod security, but the \
     control plane's override of that variable leaves the setting out. An override replaces the \
     whole variable, so the API servers would run without the setting.",
)
.at_admission();

pub(super) fn check(state: &State, findings: &mut Vec<Finding>) {
    let protections = [
        (ENCRYPTION_AT_REST.definition, ""),
        (POD_SECURITY_ADMISSION.definition, ""),
        (POD_SECURITY_ADMISSION.definition, "enforce"),
    ];
    // The default level enforces nothing.
    let protects = |value: Option<&Value>| value.is_some_and(|v| text(v) != Some("privileged"));
    let mut reported = None;
    for (variable, field) in protections {
        let general = state.variable(&variable, field);
        let own = state.of_control_plane(&variable, field);
        if protects(general.value) && !protects(own.value) && reported != Some(variable.path) {
            reported = Some(variable.path);
            let message = format!(
                "the control plane's override drops the Cluster's {}",
                [variable.path, field].join(".").trim_end_matches('.')
            );
            let help = "repeat it in the override, which replaces all of clusterConfig";
            let finding = CODE.at(own.place, message).help(help);
            findings.push(finding.affecting(&Owner::ControlPlane));
        }
    }
}
