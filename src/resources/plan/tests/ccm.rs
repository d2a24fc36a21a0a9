use super::*;

#[test]
fn the_set_comes_after_its_secret_which_is_copied_byte_for_byte() {
    let mut world = World::with_ccm();
    let writes = [
        "apply Secret demo-nutanix-ccm-credentials",
        "apply ConfigMap demo-nutanix-ccm",
        "apply ClusterResourceSet demo-nutanix-ccm",
        "patch the metadata of Secret viewer",
    ];
    assert_eq!(world.reconcile(), writes);
    let delivered = yaml::value_from_str(&world.text(PAYLOAD, "secret.yaml")).unwrap();
    assert_eq!(
        secrets::entry(&delivered, "credentials").unwrap(),
        LOGIN.as_bytes()
    );
}

#[test]
fn the_set_has_the_clusters_api_version() {
    let mut world = World::with_ccm();
    world.edit(
        "Cluster",
        &json!({"apiVersion": "cluster.x-k8s.io/v1beta1"}),
    );
    world.reconcile();
    let set = world.get(Kind::RESOURCE_SET, "demo-nutanix-ccm");
    assert_eq!(set["apiVersion"], "addons.cluster.x-k8s.io/v1beta1");
}

#[test]
fn unusable_credentials_neither_deliver_nor_take_away() {
    let no_password = LOGIN.replace("password", "pass");
    for text in [
        "u:p",
        "[]",
        "{}",
        &LOGIN.replace("basic", "other"),
        &no_password,
    ] {
        let mut world = World::with_ccm();
        for _ in ["before", "after"] {
            world.secret("viewer", &json!({"credentials": text}));
            assert_eq!(world.reconcile(), ["patch the metadata of Secret viewer"]);
            assert_eq!(world.codes(), ["invalid-secret"], "{text}");
            world.secret("viewer", &json!({"credentials": LOGIN}));
            world.reconcile();
        }
    }
}

#[test]
fn a_faulty_variable_takes_nothing_away() {
    let mut world = World::with_ccm();
    world.reconcile();
    world.edit(
        "clusterConfig.addons.ccm",
        &json!({"image": "not an image"}),
    );
    assert_eq!(world.reconcile(), NONE);
}

#[test]
fn only_addresses_are_ignored_and_a_new_config_restarts_the_ccm() {
    let mut world = World::with_ccm();
    world.reconcile();
    let before = world.manifest("3-deployment.yaml")["spec"]["template"]["metadata"].take();
    assert_eq!(world.ccm_config()["ignoredNodeIPs"], json!(["192.0.2.10"]));

    let host = json!({"host": "api.example.com"});
    world.edit("NutanixCluster.spec.controlPlaneEndpoint", &host);
    let virtual_ip = "clusterConfig.nutanix.controlPlaneEndpoint.virtualIP";
    world.edit(
        virtual_ip,
        &json!({"configuration": {"address": "192.0.2.11"}}),
    );
    assert_eq!(world.reconcile(), ["apply ConfigMap demo-nutanix-ccm"]);
    assert_eq!(world.ccm_config()["ignoredNodeIPs"], json!(["192.0.2.11"]));
    assert_ne!(
        world.manifest("3-deployment.yaml")["spec"]["template"]["metadata"],
        before
    );
}

#[test]
fn a_trust_bundle_is_inlined_but_not_from_another_namespace() {
    let mut world = World::with_ccm();
    let bundle = "NutanixCluster.spec.prismCentral.additionalTrustBundle";
    world.edit(
        bundle,
        &json!({"kind": "ConfigMap", "name": "ca", "namespace": "other"}),
    );
    world.put("ConfigMap", "ca", json!({"data": {"ca.crt": "PEM\n"}}));
    assert_eq!(world.codes(), ["ccm-withheld"]);
    world.edit(bundle, &json!({"namespace": "team"}));
    world.reconcile();
    assert_eq!(
        world.manifest("2-config.yaml")["data"]["prism-ca.crt"],
        "PEM\n"
    );
    // There, it would turn the check of the certificate off.
    assert!(world.ccm_config()["prismCentral"]["additionalTrustBundle"].is_null());
    let pod = |world: &World| world.manifest("3-deployment.yaml")["spec"]["template"].take();
    let before = pod(&world);
    assert_eq!(
        before["spec"]["containers"][0]["env"][3],
        json!({"name": "SSL_CERT_FILE", "value": "/etc/cloud/prism-ca.crt"})
    );
    world.put("ConfigMap", "ca", json!({"data": {"ca.crt": "another"}}));
    world.reconcile();
    assert_ne!(pod(&world)["metadata"], before["metadata"]);
}

#[test]
fn it_tolerates_the_taints_of_its_own_control_plane() {
    let mut world = World::with_ccm();
    for (cluster, key) in [("demo", "dedicated"), ("other", "foreign")] {
        let taints = json!([{"key": key, "value": "a", "effect": "NoExecute"}, {"key": "soft", "effect": "PreferNoSchedule"}]);
        let registration = json!({"nodeRegistration": {"taints": taints}});
        let plane = json!({
            "metadata": {"labels": {"cluster.x-k8s.io/cluster-name": cluster}},
            "spec": {"kubeadmConfigSpec": {"initConfiguration": registration, "joinConfiguration": registration}},
        });
        world.put("KubeadmControlPlane", cluster, plane);
    }
    world.reconcile();
    let pod = world.manifest("3-deployment.yaml")["spec"]["template"]["spec"].take();
    assert_eq!(
        pod["tolerations"].as_array().unwrap()[5..],
        [json!({"key": "dedicated", "operator": "Exists", "effect": "NoExecute"})]
    );
}

#[test]
fn only_a_proxy_for_this_chart_and_this_cluster_withholds_the_ccm() {
    let expression = |operator| json!([{"key": "ccm", "operator": operator, "values": ["helm"]}]);
    let by_name = |name| json!({"matchLabels": {"cluster.x-k8s.io/cluster-name": name}});
    let cases = [
        ("nutanix-cloud-provider", by_name("demo"), true),
        ("nutanix-cloud-provider", by_name("other"), false),
        (
            "nutanix-cloud-provider",
            json!({"matchExpressions": expression("In")}),
            true,
        ),
        (
            "nutanix-cloud-provider",
            json!({"matchExpressions": expression("NotIn")}),
            false,
        ),
        ("cilium", by_name("demo"), false),
    ];
    let mut world = World::with_ccm();
    world.edit("Cluster.metadata.labels", &json!({"ccm": "helm"}));
    for (chart, selector, is_withheld) in cases {
        let spec = json!({"chartName": chart, "clusterSelector": selector});
        world.put("HelmChartProxy", "proxy", json!({"spec": spec}));
        world.reconcile();
        assert_eq!(world.codes() == ["ccm-withheld"], is_withheld, "{spec}");
        assert_eq!(
            world.get(Kind::SECRET, PAYLOAD).is_null(),
            is_withheld,
            "{spec}"
        );
    }
}

#[test]
fn a_users_secret_with_one_of_our_names_is_not_overwritten_or_deleted() {
    let mut world = World::with_ccm();
    world.secret(PAYLOAD, &json!({"credentials": LOGIN}));
    assert_eq!(world.reconcile(), ["patch the metadata of Secret viewer"]);
    assert_eq!(world.codes(), ["name-taken"]);

    let labels = json!({"labels": {crate::capi::labels::CLUSTER_NAME_LABEL: "demo", secrets::MOVE_LABEL: ""}});
    world.put(
        "Secret",
        PAYLOAD,
        json!({"metadata": labels, "stringData": {"credentials": LOGIN}}),
    );
    world.edit(
        "clusterConfig.addons.ccm.credentials.secretRef",
        &json!({"name": PAYLOAD}),
    );
    assert_eq!(world.reconcile(), NONE);
    assert_eq!(world.codes(), ["name-taken"]);

    world.edit("clusterConfig", &json!({"addons": null}));
    assert_eq!(world.reconcile(), NONE);
}

#[test]
fn ccm_objects_that_the_cluster_does_not_own_are_never_deleted() {
    let mut world = World::with_ccm();
    world.reconcile();
    for object in &mut world.objects {
        json_patch::merge(object, &json!({"metadata": {"ownerReferences": null}}));
    }
    world.edit("clusterConfig", &json!({"addons": null}));
    assert_eq!(world.reconcile(), NONE);
}

const SET: &str = "demo-nutanix-ccm";

#[test]
fn a_set_with_another_selector_is_made_again_and_keeps_its_resources() {
    for is_source_usable in [true, false] {
        let mut world = World::with_ccm();
        world.reconcile();
        let delivered = |world: &World| {
            let objects = [
                (Kind::SECRET, PAYLOAD),
                (Kind::CONFIG_MAP, SET),
                (Kind::RESOURCE_SET, SET),
            ];
            objects.map(|(kind, name)| world.get(kind, name))
        };
        let before = delivered(&world);
        let labels = &before[2]["spec"]["clusterSelector"]["matchLabels"];
        assert_eq!(*labels, json!({"topopatch.io/cluster-name": "demo"}));

        let shared = json!({OWN_NAME_LABEL: null, "cluster.x-k8s.io/cluster-name": "demo"});
        world.edit(
            "ClusterResourceSet.spec.clusterSelector.matchLabels",
            &shared,
        );
        world.edit("Cluster.metadata.labels", &shared);
        if !is_source_usable {
            world.remove("Secret", "viewer");
        }
        assert_eq!(world.changes().chains.len(), 0, "the label comes first");
        let writes = [
            "delete ClusterResourceSet demo-nutanix-ccm, to change its selector",
            "apply ClusterResourceSet demo-nutanix-ccm",
        ];
        assert_eq!(world.reconcile(), writes);
        assert_eq!(delivered(&world), before);
    }
}

#[test]
fn the_account_that_manages_machines_is_not_delivered_from_any_secret() {
    let machines = "clusterConfig.nutanix.prismCentralEndpoint.credentials.secretRef";
    for (secret, user, is_refused) in [
        ("viewer", "u", true),
        ("own", "U", true),
        ("own", "admin", false),
    ] {
        let mut world = World::with_ccm();
        world.edit(machines, &json!({"name": secret}));
        let login = LOGIN.replace(r#""u""#, &format!("{user:?}"));
        world.secret("own", &json!({"credentials": login}));
        world.reconcile();
        assert_eq!(
            world.codes() == ["ccm-shares-account"],
            is_refused,
            "{user}"
        );
        assert_eq!(
            world.get(Kind::SECRET, PAYLOAD).is_null(),
            is_refused,
            "{user}"
        );
    }
}
