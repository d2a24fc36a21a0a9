use super::*;

fn v1beta1_cluster() -> Case {
    let topology =
        "{class: base, version: v1.34.1, variables: [{name: machine, value: {image: a}}],
        workers: {machineDeployments: [{name: md-0, class: general}]}}";
    let case = Case::new().set(CLUSTER, "/apiVersion", "cluster.x-k8s.io/v1beta1");
    case.set(CLUSTER, "/spec/topology", topology)
}

#[test]
fn one_run_reports_the_api_server_the_webhook_and_the_variables() {
    Case::new()
        .set(CLUSTER, format!("{POOL}/replica"), "3")
        .set(CLUSTER, format!("{POOL}/minReadySeconds"), "soon")
        .set(CLUSTER, "/spec/clusterNetwork/pods/cidrBlocks", "[10.0.0.0/33]")
        .set(CLUSTER, format!("{VALUE}/core"), "4")
        .reports(&[
            "error[invalid-field] Cluster demo, spec.topology.workers.machineDeployments[0].minReadySeconds: must be of type integer",
            "error[invalid-field] Cluster demo, spec.topology.workers.machineDeployments[0].replica: unknown field \"replica\" (help: did you mean \"replicas\"?)",
            "error[schema-violation] spec.topology.variables.machine.value.core: unknown field \"core\" (help: did you mean \"cores\"?)",
            "error[webhook-refusal] Cluster demo, spec.clusterNetwork.pods.cidrBlocks[0]",
        ]);
}

#[test]
fn only_v1beta2_refuses_an_empty_object() {
    let empty = |case: Case| case.set(CLUSTER, "/spec/topology/controlPlane/metadata", "{}");
    empty(v1beta1_cluster()).reports(&[]);
    empty(Case::new()).reports(&[
        "error[invalid-field] Cluster demo, spec.topology.controlPlane.metadata: must not be empty",
    ]);
}

#[test]
fn a_field_of_the_other_version_is_explained() {
    Case::new().set(CLUSTER, format!("{POOL}/nodeDrainTimeout"), "5m").reports(&[
        "error[invalid-field] Cluster demo, spec.topology.workers.machineDeployments[0].nodeDrainTimeout: \
         unknown field \"nodeDrainTimeout\" (help: this Cluster is v1beta2, which has \
         \"deletion.nodeDrainTimeoutSeconds\" where v1beta1 has \"nodeDrainTimeout\")",
    ]);
}

#[test]
fn a_v1beta1_object_is_blamed_by_its_own_paths() {
    let check =
        "{nodeStartupTimeout: 10s, unhealthyConditions: [{type: A, status: B, timeout: soon}]}";
    v1beta1_cluster()
        .set(CLUSTER, format!("{POOL}/machineHealthCheck"), check)
        .set(CLUSTER, format!("{POOL}/strategy/remediation/maxInFlight"), "half")
        .set(CLUSTER, "/spec/topology/class", "bass")
        .reports(&[
            "error[invalid-field] Cluster demo, spec.topology.workers.machineDeployments[0].machineHealthCheck.unhealthyConditions[0].timeout: must be a duration",
            "error[missing-class] Cluster demo, spec.topology.class: the input has no ClusterClass \"bass\" in namespace default (help: did you mean \"base\"?)",
            "error[webhook-refusal] Cluster demo, spec.topology.workers.machineDeployments[0].machineHealthCheck.nodeStartupTimeout",
            "error[webhook-refusal] Cluster demo, spec.topology.workers.machineDeployments[0].strategy.remediation.maxInFlight",
        ]);
}

#[test]
fn both_versions_of_a_cluster_render_alike() {
    let old = v1beta1_cluster()
        .set(CLUSTER, format!("{POOL}/nodeDrainTimeout"), "1m30.5s")
        .set(
            CLUSTER,
            format!("{POOL}/strategy/rollingUpdate/deletePolicy"),
            "Oldest",
        )
        .set(CLUSTER, "/spec/controlPlaneEndpoint", "{host: '', port: 0}");
    let new = Case::new().set(CLUSTER, format!("{VALUE}/image"), "a").set(
        CLUSTER,
        format!("{POOL}/deletion"),
        "{nodeDrainTimeoutSeconds: 90, order: Oldest}",
    );
    let [old, new] = [old, new].map(|case| case.outcome().clusters.remove(0).objects);
    assert_eq!(old.len(), 7);
    assert_eq!(old, new);
}

#[test]
fn a_refused_field_is_not_reported_again_by_the_webhook() {
    Case::new()
        .set(CLUSTER, "/spec/topology/version", "1.34")
        .reports(&[
            "error[invalid-field] Cluster demo, spec.topology.version: must be of type string",
        ]);
}

#[test]
fn a_misspelt_worker_class_gets_a_suggestion() {
    Case::new().set(CLUSTER, format!("{POOL}/class"), "generl").reports(&[
        "error[missing-class] Cluster demo, spec.topology.workers.machineDeployments[0].class: \
         ClusterClass base has no MachineDeployment class \"generl\" (help: did you mean \"general\"?)",
    ]);
}

#[test]
fn a_pool_that_its_own_webhook_would_refuse_is_refused() {
    let strategy = "{type: RollingUpdate, rollingUpdate: {maxSurge: 0}}";
    let case = Case::new().set(
        CLASS,
        "/spec/workers/machineDeployments/0/rollout/strategy",
        strategy,
    );
    case.reports(&[
        "error[pool-refused] Cluster demo, spec.topology.workers.machineDeployments[0].rollout",
    ]);
}

#[test]
fn no_value_of_the_wrong_shape_anywhere_causes_a_panic_or_a_silent_failure() {
    fn pointers(value: &Value, at: &str, all: &mut Vec<String>) {
        let fields = value
            .as_object()
            .into_iter()
            .flatten()
            .map(|(k, v)| (k.clone(), v));
        let items = value.as_array().into_iter().flatten().enumerate();
        for (step, child) in fields.chain(items.map(|(i, v)| (i.to_string(), v))) {
            all.push(format!("{at}/{step}"));
            pointers(child, &format!("{at}/{step}"), all);
        }
    }
    for object in Case::new().objects {
        let mut all = Vec::new();
        pointers(&object, "", &mut all);
        for pointer in &all {
            for wrong in ["null", "7", "[[]]", "{}", "é"] {
                let outcome = Case::new()
                    .set(object["kind"].as_str().unwrap(), pointer, wrong)
                    .outcome();
                for cluster in outcome.clusters {
                    let is_explained = !outcome.findings.is_empty() || !cluster.findings.is_empty();
                    assert!(
                        is_explained || !cluster.objects.is_empty(),
                        "{pointer} = {wrong}"
                    );
                }
            }
        }
    }
}
