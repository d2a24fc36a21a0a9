//! Normalises the fields that a v1beta1 kubeadm object gains when an API server converts it through
//! Go's types. A manifest without those fields has the same meaning.

use serde_json::{Value, json};

use crate::base::json::{self, text};
use crate::base::scalars::Duration;
use crate::simulator::V1BETA1_STRUCTS;

/// For each kind, the paths of its `spec` and of the kubeadm settings.
const KINDS: [(&str, &str, &str); 4] = [
    ("KubeadmConfig", "spec", ""),
    ("KubeadmConfigTemplate", "spec.template.spec", ""),
    ("KubeadmControlPlane", "spec", "kubeadmConfigSpec"),
    (
        "KubeadmControlPlaneTemplate",
        "spec.template.spec",
        "kubeadmConfigSpec",
    ),
];

const DURATIONS: [&str; 3] = [
    "clusterConfiguration.apiServer.timeoutForControlPlane",
    "initConfiguration.bootstrapTokens.*.ttl",
    "joinConfiguration.discovery.timeout",
];

/// The other fields of a control plane's `spec` that are non-pointer structs in Go, innermost
/// first.
const OUTER_STRUCTS: [&str; 2] = ["machineTemplate.metadata", "machineTemplate"];
const OUTER_DURATIONS: [&str; 5] = [
    "machineTemplate.nodeDeletionTimeout",
    "machineTemplate.nodeDrainTimeout",
    "machineTemplate.nodeVolumeDetachTimeout",
    "remediationStrategy.minHealthyPeriod",
    "remediationStrategy.retryPeriod",
];

/// Rewrites `object` so that its converted and unconverted forms are equal.
pub(super) fn respell(object: &mut Value) {
    let kind = KINDS.iter().find(|(kind, ..)| object["kind"] == *kind);
    let is_old = text(&object["apiVersion"]).ends_with("/v1beta1");
    let Some((_, spec, kubeadm)) = kind.filter(|_| is_old) else {
        return;
    };
    drop_if_empty(object, "spec.template.metadata");
    json::visit(object, spec, &mut |spec, _| {
        respell_fields(spec, &OUTER_STRUCTS, &OUTER_DURATIONS);
        json::visit(spec, kubeadm, &mut |kubeadm, _| {
            respell_fields(kubeadm, &V1BETA1_STRUCTS, &DURATIONS);
        });
    });
}

fn respell_fields(holder: &mut Value, structs: &[&str], durations: &[&str]) {
    for path in structs {
        drop_if_empty(holder, path);
    }
    for pattern in durations {
        json::visit(holder, pattern, &mut |written, _| {
            if let Ok(duration) = text(written).parse::<Duration>() {
                *written = duration.to_string().into();
            }
        });
    }
}

fn drop_if_empty(holder: &mut Value, path: &str) {
    if json::get(holder, path) == Some(&json!({})) {
        json::take(holder, path);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analysis::diff::normal::view;
    use crate::analysis::diff::parts::Slot;

    fn viewed(kind: &str, spec: &Value) -> Value {
        let object = json!({"apiVersion": "cluster.x-k8s.io/v1beta1", "kind": kind, "spec": spec});
        view(&object, &Slot::Bootstrap, false)
    }

    #[test]
    fn a_stored_bootstrap_template_equals_its_file() {
        let of = |template| viewed("KubeadmConfigTemplate", &json!({"template": template}));
        let with = |timeout| json!({"joinConfiguration": {"discovery": {"timeout": timeout}}});
        let mut stored = with("5m0s");
        json::set(&mut stored, "joinConfiguration.nodeRegistration", json!({}));
        let stored = of(json!({"metadata": {}, "spec": stored}));
        assert_eq!(stored, of(json!({"spec": with("300s")})));
        assert_ne!(stored, of(json!({"spec": with("6m")})));
    }

    #[test]
    fn a_stored_control_plane_template_equals_its_file() {
        let of = |spec| {
            let spec = json!({"template": {"spec": spec}});
            viewed("KubeadmControlPlaneTemplate", &spec)
        };
        let stored = json!({
            "machineTemplate": {"metadata": {}},
            "kubeadmConfigSpec": {"clusterConfiguration": {
                "apiServer": {"timeoutForControlPlane": "10m0s"},
                "controllerManager": {}, "dns": {}, "etcd": {}, "networking": {}, "scheduler": {},
            }},
        });
        let settings = json!({"apiServer": {"timeoutForControlPlane": "10m"}});
        let file = json!({"kubeadmConfigSpec": {"clusterConfiguration": settings}});
        assert_eq!(of(stored), of(file));
    }

    #[test]
    fn a_control_plane_has_the_default_strategy() {
        let strategy = json!({"type": "RollingUpdate", "rollingUpdate": {"maxSurge": 1}});
        assert_eq!(
            viewed("KubeadmControlPlane", &json!({"rolloutStrategy": strategy})),
            viewed("KubeadmControlPlane", &json!({})),
        );
    }
}
