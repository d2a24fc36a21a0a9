use super::*;

const WORKERS: &str = "/spec/workers/machineDeployments/0";

#[test]
fn objects_come_in_a_fixed_order_with_fixed_names() {
    let objects = Case::new().outcome().clusters.remove(0).objects;
    let name = |o: &Value| {
        format!(
            "{} {}",
            o["kind"].as_str().unwrap(),
            o["metadata"]["name"].as_str().unwrap()
        )
    };
    assert_eq!(
        objects.iter().map(name).collect::<Vec<_>>(),
        [
            "Cluster demo",
            "Site demo-xxxxx",
            "Plane demo-xxxxx",
            "HostTemplate demo-xxxxx",
            "ConfigTemplate demo-md-0-xxxxx",
            "HostTemplate demo-md-0-xxxxx",
            "MachineDeployment demo-md-0-xxxxx",
        ]
    );
}

#[test]
fn a_long_name_is_cut_to_make_room_for_the_random_part() {
    let case = Case::new().set(CLUSTER, format!("{POOL}/name"), &"p".repeat(60));
    let name = format!("demo-{}xxxxx", "p".repeat(53));
    assert_eq!(case.field("MachineDeployment", "/metadata/name"), name);
}

#[test]
fn a_naming_template_must_tell_pools_apart() {
    let case = Case::new().set(
        CLASS,
        format!("{WORKERS}/naming/template"),
        "'{{ .cluster.name }}-w'",
    );
    assert_eq!(case.field("MachineDeployment", "/metadata/name"), "demo-w");
    case.set(
        CLUSTER,
        "/spec/topology/workers/machineDeployments/-",
        "{name: md-1, class: general}",
    )
    .reports(&[
        "error[invalid-name] ClusterClass base, spec.workers.machineDeployments[0].naming.template \
         (MachineDeployment md-1): MachineDeployment md-0 is named \"demo-w\" too",
    ]);
}

#[test]
fn a_topology_overrides_timeouts_one_by_one_and_a_health_check_whole() {
    let check = "{checks: {nodeStartupTimeoutSeconds: 90}, remediation: {maxInFlight: 2}}";
    let case = Case::new()
        .set(
            CLASS,
            format!("{WORKERS}/deletion"),
            "{nodeDrainTimeoutSeconds: 1, nodeDeletionTimeoutSeconds: 2}",
        )
        .set(CLASS, format!("{WORKERS}/healthCheck"), check)
        .set(
            CLUSTER,
            format!("{POOL}/deletion"),
            "{nodeDrainTimeoutSeconds: 0}",
        )
        .set(
            CLUSTER,
            format!("{POOL}/healthCheck/remediation/triggerIf/unhealthyInRange"),
            "'[1-2]'",
        );
    let deletion = yaml("{nodeDrainTimeoutSeconds: 0, nodeDeletionTimeoutSeconds: 2}");
    assert_eq!(
        case.field("MachineDeployment", "/spec/template/spec/deletion"),
        deletion
    );
    assert_eq!(
        case.field("MachineDeployment", "/spec/remediation/maxInFlight"),
        2
    );
    assert_eq!(
        case.field(
            "MachineHealthCheck",
            "/spec/checks/nodeStartupTimeoutSeconds"
        ),
        600
    );
}

#[test]
fn the_contract_comes_from_the_crd_or_else_from_the_version() {
    let mut case = Case::new().set(
        CLASS,
        "/spec/controlPlane/deletion/nodeDrainTimeoutSeconds",
        "3660",
    );
    assert_eq!(
        case.field(
            "Plane",
            "/spec/machineTemplate/spec/deletion/nodeDrainTimeoutSeconds"
        ),
        3660
    );
    case.crds.push(yaml(
        "{kind: CustomResourceDefinition, metadata: {labels: {cluster.x-k8s.io/v1beta1: v1beta1_v1beta2}},
          spec: {group: toy.example.com, names: {kind: Plane}, versions: [{name: v1beta2}]}}",
    ));
    assert_eq!(
        case.field("Plane", "/spec/machineTemplate/nodeDrainTimeout"),
        "1h1m0s"
    );
    assert_eq!(
        case.field("Plane", "/spec/machineTemplate/infrastructureRef/namespace"),
        "default"
    );
}

#[test]
fn an_empty_endpoint_is_left_to_the_provider() {
    let case = Case::new().set(
        "SiteTemplate",
        "/spec/template/spec/controlPlaneEndpoint",
        "{host: '', port: 6443}",
    );
    assert_eq!(
        case.field("Site", "/spec/controlPlaneEndpoint"),
        yaml("{port: 6443}")
    );
}
