//! The schema of a Cluster's `spec`.

use serde_json::Value;

use super::machines::{self, Holder};
use super::shapes::{anything, boolean, formatted, int32, keyed, list, object, string, text, with};
use crate::simulator::api::{Role, Version};

pub fn spec(version: Version) -> Value {
    let port = || version.pick(int32(), with(with(int32(), "minimum", 1), "maximum", 65535));
    let ranges = || object([("cidrBlocks!", version.filled(list(100, text(43))))]);
    let network = object([
        ("apiServerPort", port()),
        ("pods", ranges()),
        ("services", ranges()),
        ("serviceDomain", text(253)),
    ]);
    let host = version.pick(with(string(), "maxLength", 512), text(512));
    let endpoint = object([("host", host), ("port", port())]);
    let reference = || version.reference(("apiGroup!", version.subdomain(253)));
    version.filled(object([
        ("availabilityGates", machines::gates(version)),
        ("clusterNetwork", version.filled(network)),
        ("controlPlaneEndpoint", version.filled(endpoint)),
        ("controlPlaneRef", reference()),
        ("infrastructureRef", reference()),
        ("paused", boolean()),
        ("topology", topology(version)),
    ]))
}

fn topology(version: Version) -> Value {
    let pools = |role| version.filled(keyed(2000, &["name"], group(version, role)));
    let workers = object([
        ("machineDeployments", pools(Role::MachineDeployment)),
        ("machinePools", pools(Role::MachinePool)),
    ]);
    let mut fields = vec![
        ("version!", text(256)),
        (
            "controlPlane",
            version.filled(group(version, Role::ControlPlane)),
        ),
        ("workers", version.filled(workers)),
        ("variables", variables(version)),
    ];
    let (name, namespace) = (version.subdomain(253), formatted("k8s-short-name"));
    match version {
        Version::V1Beta1 => fields.extend([
            ("class!", name),
            ("classNamespace", namespace),
            ("rolloutAfter", formatted("date-time")),
        ]),
        Version::V1Beta2 => {
            fields.push((
                "classRef!",
                object([("name!", name), ("namespace", namespace)]),
            ));
        }
    }
    object(fields)
}

fn group(version: Version, role: Role) -> Value {
    let mut fields = machines::fields(version, role, Holder::Topology);
    let overrides = object([("overrides", variables(version))]);
    fields.extend([
        ("metadata", version.metadata()),
        ("replicas", int32()),
        ("variables", version.filled(overrides)),
    ]);
    if role != Role::ControlPlane {
        fields.push(("name!", version.subdomain(63)));
    }
    object(fields)
}

/// `value` is required too, but only once the webhook has had the chance to default it.
fn variables(version: Version) -> Value {
    let mut fields = vec![("name!", text(256)), ("value", anything())];
    if version == Version::V1Beta1 {
        fields.push(("definitionFrom", with(string(), "maxLength", 256)));
    }
    version.filled(keyed(1000, &["name"], object(fields)))
}
