use serde_json::json;

use super::*;
use crate::hooks::Extension;
use crate::manifest::yaml;
use crate::testing::{edit, example};
use crate::variables::control_plane::ALLOW_ENCRYPTION_CHANGE;

const LOGIN: &str =
    r#"[{"type":"basic_auth","data":{"prismCentral":{"username":"u","password":"a\"b\\c$d"}}}]"#;
const KEY: &str = "demo-encryption-config";
const LOGINS: &str = "demo-static-credential-provider-response";
const PAYLOAD: &str = "demo-nutanix-ccm-credentials";
const NONE: [&str; 0] = [];

/// A namespace that holds the Cluster `demo`.
struct World {
    objects: Vec<Value>,
    extension: Extension,
}

impl World {
    fn new(config: &Value) -> Self {
        let mut objects = example("nutanix/cluster");
        objects.retain(|object| object["kind"] == "Cluster");
        let extension = Extension::new().unwrap();
        let mut world = Self { objects, extension };
        world.edit("clusterConfig", config);
        world.edit("Cluster.metadata", &json!({"uid": "1"}));
        world
    }

    fn encrypted() -> Self {
        Self::new(&json!({"encryptionAtRest": {}}))
    }

    fn with_ccm() -> Self {
        let ccm = json!({"credentials": {"secretRef": {"name": "viewer"}}});
        let mut world = Self::new(&json!({"addons": {"ccm": ccm}}));
        world.edit("Cluster.spec.infrastructureRef", &json!({"name": "infra"}));
        world.secret("viewer", &json!({"credentials": LOGIN}));
        let spec = json!({
            "controlPlaneEndpoint": {"host": "192.0.2.10", "port": 6443},
            "prismCentral": {"address": "prism.example.com", "port": 9440},
        });
        world.put("NutanixCluster", "infra", json!({"spec": spec}));
        world
    }

    fn edit(&mut self, target: &str, patch: &Value) {
        edit(&mut self.objects, target, patch);
    }

    fn put(&mut self, kind: &str, name: &str, mut object: Value) {
        self.remove(kind, name);
        json_patch::merge(
            &mut object,
            &json!({"kind": kind, "metadata": {"name": name}}),
        );
        self.objects.push(object);
    }

    fn secret(&mut self, name: &str, values: &Value) {
        self.put("Secret", name, json!({"stringData": values}));
    }

    fn remove(&mut self, kind: &str, name: &str) -> Option<Value> {
        let is_it = |o: &Value| o["kind"] == kind && o["metadata"]["name"] == name;
        let index = self.objects.iter().position(is_it)?;
        Some(self.objects.remove(index))
    }

    fn read(&self, query: &Query) -> Vec<Value> {
        query.answer_from(&self.objects)
    }

    fn get(&self, kind: Kind, name: &str) -> Value {
        self.read(&Query::named(kind, name))
            .pop()
            .unwrap_or_default()
    }

    fn text(&self, secret: &str, key: &str) -> String {
        String::from_utf8(secrets::entry(&self.get(Kind::SECRET, secret), key).unwrap()).unwrap()
    }

    fn changes(&self) -> Changes {
        let cluster = self.get(Kind::CLUSTER, "demo");
        let subject = Subject::new(self.extension.engine_of("nutanix").unwrap(), &cluster);
        let key = [fastrand::u8(..); 32];
        Seen::settle(
            |seen| changes(&subject, seen, &key),
            |query| self.read(query),
        )
    }

    /// Makes the writes and names them, having checked that they leave none to be made.
    fn reconcile(&mut self) -> Vec<String> {
        let writes: Vec<_> = self.changes().chains.into_iter().flatten().collect();
        for write in &writes {
            let mut object = self.remove(write.kind(), write.name()).unwrap_or_default();
            json_patch::merge(&mut object, &write.body);
            self.objects
                .extend((write.verb != Verb::Delete).then_some(object));
        }
        assert_eq!(self.changes().chains.len(), 0, "not at rest");
        writes.iter().map(Write::to_string).collect()
    }

    fn codes(&self) -> Vec<&'static str> {
        self.changes()
            .findings
            .iter()
            .map(|f| f.code.name)
            .collect()
    }

    /// One of the CCM's manifests.
    fn manifest(&self, file: &str) -> Value {
        let config_map = self.get(Kind::CONFIG_MAP, "demo-nutanix-ccm");
        yaml::value_from_str(config_map["data"][file].as_str().unwrap()).unwrap()
    }

    fn ccm_config(&self) -> Value {
        let config_map = self.manifest("2-config.yaml");
        serde_json::from_str(config_map["data"]["nutanix_config.json"].as_str().unwrap()).unwrap()
    }
}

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
    let inlined = json!({"kind": "String", "data": "PEM\n"});
    assert_eq!(
        world.ccm_config()["prismCentral"]["additionalTrustBundle"],
        inlined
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

    let labels =
        json!({"labels": {crate::keys::CLUSTER_NAME_LABEL: "demo", secrets::MOVE_LABEL: ""}});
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
fn a_paused_or_deleted_cluster_is_left_alone() {
    for patch in [
        json!({"spec": {"paused": true}}),
        json!({"metadata": {"annotations": {"cluster.x-k8s.io/paused": ""}}}),
        json!({"metadata": {"deletionTimestamp": "2030-01-01T00:00:00Z"}}),
    ] {
        let mut world = World::encrypted();
        world.edit("Cluster", &patch);
        assert_eq!(world.reconcile(), NONE, "{patch}");
    }
}

/// A create fails if another replica was faster, where an apply would overwrite its key.
#[test]
fn the_key_is_created_and_never_applied() {
    let mut world = World::encrypted();
    assert_eq!(world.reconcile(), ["create Secret demo-encryption-config"]);
    let key = world.text(KEY, "config");

    world.edit("Cluster.metadata", &json!({"uid": "2"}));
    let secretbox = json!({"providers": [{"secretbox": {}}]});
    world.edit("clusterConfig.encryptionAtRest", &secretbox);
    assert_eq!(
        world.reconcile(),
        ["patch the metadata of Secret demo-encryption-config"]
    );
    assert_eq!(world.text(KEY, "config"), key);
    assert_eq!(world.codes(), ["encryption-key-differs"]);
}

#[test]
fn a_control_plane_or_a_ca_forbids_a_new_key() {
    let (mut with_control_plane, mut with_ca) = (World::encrypted(), World::encrypted());
    with_control_plane.edit("Cluster.spec.controlPlaneRef", &json!({"name": "demo"}));
    with_ca.secret("demo-ca", &json!({}));
    for mut world in [with_control_plane, with_ca] {
        world.edit(
            "Cluster.metadata.annotations",
            &json!({ALLOW_ENCRYPTION_CHANGE: "secretbox"}),
        );
        assert_eq!(world.reconcile(), NONE);
        assert_eq!(world.codes(), ["encryption-key-lost"]);
    }
}

#[test]
fn the_annotation_asks_for_one_key_each_time_it_is_set() {
    let mut world = World::encrypted();
    world.secret("demo-ca", &json!({}));
    for _ in 0..2 {
        world.edit(
            "Cluster.metadata.annotations",
            &json!({ALLOW_ENCRYPTION_CHANGE: "aescbc"}),
        );
        let writes = [
            "create Secret demo-encryption-config",
            "patch the metadata of Cluster demo",
        ];
        assert_eq!(world.reconcile(), writes);
        world.remove("Secret", KEY);
        assert_eq!(world.reconcile(), NONE);
        assert_eq!(world.codes(), ["encryption-key-lost"]);
        world.edit(
            "Cluster.metadata.annotations",
            &json!({ALLOW_ENCRYPTION_CHANGE: null}),
        );
        assert_eq!(world.reconcile(), ["patch the metadata of Cluster demo"]);
    }
}

#[test]
fn a_secret_that_vanishes_keeps_its_entry_and_its_login_while_others_follow() {
    let registry = |name: &str| json!({"url": format!("https://{name}.io"), "credentials": {"secretRef": {"name": name}}});
    let mut world = World::new(&json!({"imageRegistries": [registry("a"), registry("b")]}));
    world.secret("a", &json!({"username": "u", "password": "kept"}));
    world.secret("b", &json!({"username": "u", "password": "old"}));
    world.reconcile();
    let cluster = world.get(Kind::CLUSTER, "demo");

    world.remove("Secret", "a");
    world.secret(
        "b",
        &json!({"username": "u", "password": "new", "ca.crt": "PEM"}),
    );
    world.reconcile();
    assert_eq!(world.codes(), ["invalid-secret", "secret-key-unused"]);
    assert_eq!(world.get(Kind::CLUSTER, "demo"), cluster);
    let response: Value =
        serde_json::from_str(&world.text(LOGINS, "static-credential-provider")).unwrap();
    let login = |password| json!({"username": "u", "password": password});
    assert_eq!(
        response["auth"],
        json!({"a.io": login("kept"), "b.io": login("new")})
    );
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
