//! The schemas of the kubeadm providers' kinds, for when their CRDs are not given.
//!
//! `schemas.json` is generated from Cluster API's Go module by a test in `tests/conformance`.

use std::sync::{LazyLock, OnceLock};

use serde_json::Value;

use crate::base::json;
use crate::base::openapi::{Rules, Schema};
use crate::simulator::crds::compile;

const KINDS: [(&str, &str); 4] = [
    (BOOTSTRAP, "KubeadmConfig"),
    (BOOTSTRAP, "KubeadmConfigTemplate"),
    (CONTROL_PLANE, "KubeadmControlPlane"),
    (CONTROL_PLANE, "KubeadmControlPlaneTemplate"),
];
const BOOTSTRAP: &str = "bootstrap.cluster.x-k8s.io";
const CONTROL_PLANE: &str = "controlplane.cluster.x-k8s.io";
const VERSIONS: [&str; 2] = ["v1beta1", "v1beta2"];

/// The schemas by version and kind. All but the first have the placeholder `KubeadmConfigSpec`
/// instead of that shared schema.
static SOURCES: LazyLock<Value> =
    LazyLock::new(|| serde_json::from_str(include_str!("schemas.json")).unwrap_or_default());

pub fn of(api_version: &str, kind: &str) -> Option<&'static (Schema, Rules)> {
    static COMPILED: [OnceLock<Option<(Schema, Rules)>>; 8] = [const { OnceLock::new() }; 8];
    let (group, version) = json::group_version(api_version);
    let row = KINDS.iter().position(|known| *known == (group, kind))?;
    let column = VERSIONS.iter().position(|known| *known == version)?;
    let build = || {
        let mut source = SOURCES[version][kind].clone();
        fill_in(
            &mut source,
            &SOURCES[version]["KubeadmConfig"]["properties"]["spec"],
        );
        compile(&source).ok()
    };
    COMPILED
        .get(row * VERSIONS.len() + column)?
        .get_or_init(build)
        .as_ref()
}

fn fill_in(schema: &mut Value, config: &Value) {
    if *schema == "KubeadmConfigSpec" {
        schema.clone_from(config);
    } else if let Some(Value::Object(properties)) = schema.get_mut("properties") {
        properties
            .values_mut()
            .for_each(|property| fill_in(property, config));
    }
}
