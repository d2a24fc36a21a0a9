//! Mistakes that are easy to make with AWS and EKS templates.

mod owners;
mod placement_script;
mod templates;

use serde_json::Value;

use crate::base::yaml;
use crate::engine::hooks::Extension;
use crate::testing::Fixture;

/// A template of a fixture, but for its `spec`.
#[derive(Clone, Copy)]
struct Slot {
    holder: &'static str,
    group: &'static str,
    kind: &'static str,
}

const CLUSTER: Slot = Slot {
    holder: "Cluster",
    group: "infrastructure",
    kind: "AWSClusterTemplate",
};
const EKS_CONTROL_PLANE: Slot = Slot {
    holder: "ControlPlane",
    group: "controlplane",
    kind: "AWSManagedControlPlaneTemplate",
};
const WORKER: Slot = Slot {
    holder: "MachineDeployment/md-0",
    group: "infrastructure",
    kind: "AWSMachineTemplate",
};
const NODEADM: Slot = Slot {
    group: "bootstrap",
    kind: "NodeadmConfigTemplate",
    ..WORKER
};

/// `variables` is YAML on one line. So is each `spec`, which further fields may follow.
fn fixture(provider: &str, variables: &str, templates: &[(Slot, &str)]) -> Fixture {
    let templates = templates.iter().map(
        |(
            Slot {
                holder,
                group,
                kind,
            },
            spec,
        )| {
            let api_version = format!("{group}.cluster.x-k8s.io/v1beta2");
            format!("{{holder: {holder}, apiVersion: {api_version}, kind: {kind}, spec: {spec}}}")
        },
    );
    let templates = templates.collect::<Vec<_>>().join(", ");
    Fixture::parse(&format!(
        "{{provider: {provider}, variables: {{{variables}}}, templates: [{templates}]}}"
    ))
}

fn specs(fixture: &Fixture) -> Vec<Value> {
    let (patched, findings) = fixture.patch(&Extension::new().unwrap());
    let patched = patched.unwrap_or_else(|| panic!("{findings:#?}"));
    patched.templates.into_iter().map(|t| t.spec).collect()
}

fn patched(provider: &str, variables: &str, slot: Slot, spec: &str) -> Value {
    specs(&fixture(provider, variables, &[(slot, spec)])).remove(0)
}

fn value(text: &str) -> Value {
    yaml::value_from_str(text).unwrap()
}
