mod ccm;
mod cleanup;
mod encryption;
mod helm;

use k8s_openapi::jiff::Timestamp;
use serde_json::json;

use super::*;
use crate::base::yaml;
use crate::capi::labels::OWN_NAME_LABEL;
use crate::engine::hooks::Extension;
use crate::resources::addons::charts::Autoscaler;
use crate::testing::{edit, example};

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
    handlers: &'static str,
    now: Timestamp,
    autoscaler: Autoscaler,
    is_workload_down: bool,
}

impl World {
    fn new(config: &Value) -> Self {
        let mut objects = example("nutanix/cluster");
        objects.retain(|object| object["kind"] == "Cluster");
        let extension = Extension::new().unwrap();
        let mut world = Self {
            objects,
            extension,
            handlers: "nutanix-patches-v2.topopatch",
            now: "2030-01-01T00:00:00Z".parse().unwrap(),
            autoscaler: Autoscaler::default(),
            is_workload_down: false,
        };
        world.edit("clusterConfig", &json!({"addons": null}));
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
        // The first of a kind is edited, and that must not be the management Cluster.
        self.objects
            .sort_by_key(|object| object["metadata"]["name"] == "self");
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
        if self.is_workload_down && matches!(query.scope, Scope::Workload(_)) {
            return Query::unanswered(&anyhow::anyhow!("it is down"));
        }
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
        let subject = Subject::new(
            self.extension.engine_named(self.handlers).unwrap(),
            &cluster,
        )
        .in_loop(self.now, &self.autoscaler);
        let key = [fastrand::u8(..); 32];
        Observed::settle(
            |observed| changes(&subject, observed, &key),
            |query| self.read(query),
        )
    }

    fn store(&mut self, write: &Write) {
        let mut object = self.remove(write.kind(), write.name()).unwrap_or_default();
        json_patch::merge(&mut object, &write.body);
        self.objects
            .extend((write.verb != Verb::Delete).then_some(object));
    }

    /// Reconciles until nothing changes, and names the writes, except the Cluster's bookkeeping.
    fn reconcile(&mut self) -> Vec<String> {
        let mut names = Vec::new();
        for _ in 0..8 {
            let mut changes = self.changes();
            let last = changes.bookkeeping(&self.cluster(), Timestamp::UNIX_EPOCH);
            let writes: Vec<_> = changes.chains.into_iter().flatten().collect();
            if writes.is_empty() && last.is_none() {
                return names;
            }
            names.extend(writes.iter().map(Write::to_string));
            writes.iter().chain(&last).for_each(|w| self.store(w));
        }
        panic!("not at rest after {names:?}");
    }

    fn cluster(&self) -> Value {
        self.get(Kind::CLUSTER, "demo")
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
fn a_paused_or_deleted_cluster_is_left_alone() {
    for patch in [
        json!({"spec": {"paused": true}}),
        json!({"metadata": {"annotations": {"cluster.x-k8s.io/paused": ""}}}),
        json!({"metadata": {"deletionTimestamp": "2030-01-01T00:00:00Z"}}),
    ] {
        let mut world = World::encrypted();
        world.edit(
            "Cluster.metadata.annotations",
            &json!({"topopatch.io/cleanup-done": "1"}),
        );
        world.edit("Cluster", &patch);
        assert_eq!(world.reconcile(), NONE, "{patch}");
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
        &json!({"username": "u", "password": "new", "ca.crt": secrets::PEM_CERTIFICATE}),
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
fn the_copy_of_a_ca_follows_its_secret_and_outlasts_it() {
    let mirror = json!({"url": "https://m.io", "credentials": {"secretRef": {"name": "own"}}});
    let mut world = World::new(&json!({"globalImageRegistryMirror": mirror}));
    let copy = crate::engine::generators::containerd::registries::ca_copy("demo", "own");
    let [first, second] = ["1", "2"].map(|body| [secrets::PEM_CERTIFICATE, body].concat());
    for (given, kept) in [
        (first.as_str(), &first),
        (&second, &second),
        ("not PEM", &second),
    ] {
        world.secret("own", &json!({"ca.crt": given}));
        world.reconcile();
        assert_eq!(world.text(&copy, "ca.crt"), *kept);
    }
    world.remove("Secret", "own");
    assert_eq!(world.reconcile(), NONE);
    assert_eq!(world.text(&copy, "ca.crt"), second);
}

#[test]
fn the_copy_of_a_file_is_in_base64_and_follows_its_secret() {
    let source = json!({"secret": {"name": "own", "key": "a"}});
    let mut world =
        World::new(&json!({"controlPlane": {"files": [{"path": "/a", "contentFrom": source}]}}));
    let copy = serde_json::from_value::<crate::engine::variables::FileSource>(source)
        .unwrap()
        .copy("demo");
    assert_eq!(world.codes(), ["invalid-secret"]);
    for (given, kept) in [
        (json!({"a": "{{"}), "e3s="),
        (json!({"a": "b"}), "Yg=="),
        (json!({"c": "d"}), "Yg=="),
    ] {
        world.secret("own", &given);
        world.reconcile();
        assert_eq!(world.text(&copy, "content"), kept);
    }
    assert_eq!(world.codes(), ["invalid-secret"]);
}

#[test]
fn a_mistake_in_the_ca_does_not_hold_a_new_password_back() {
    let mirror = json!({"url": "https://m.io", "credentials": {"secretRef": {"name": "own"}}});
    let mut world = World::new(&json!({"globalImageRegistryMirror": mirror}));
    for password in ["first", "second"] {
        world.secret(
            "own",
            &json!({"username": "u", "password": password, "ca.crt": "not PEM"}),
        );
        world.reconcile();
        assert_eq!(world.codes(), ["invalid-secret"]);
        assert!(
            world
                .text(LOGINS, "static-credential-provider")
                .contains(password)
        );
    }
}

#[test]
fn a_secret_for_prism_central_is_checked_once_it_is_there() {
    let mut world = World::new(&json!({}));
    assert_eq!(world.codes(), NONE);
    for (values, codes) in [
        (
            json!({"username": "u", "password": "p"}),
            &["invalid-secret"][..],
        ),
        (json!({"credentials": "u:p"}), &["invalid-secret"]),
        (json!({"credentials": LOGIN}), &[]),
        (
            json!({"credentials": r#"[{"type": "api_key", "data": {}}]"#}),
            &[],
        ),
    ] {
        world.secret("demo-prism-central", &values);
        assert_eq!(world.codes(), codes, "{values}");
    }
}

#[test]
fn our_label_stays_only_on_the_cluster_that_it_names() {
    let mut world = World::encrypted();
    world.reconcile();
    let mut cluster = world.cluster();
    assert_eq!(cluster["metadata"]["labels"][OWN_NAME_LABEL], "demo");
    assert!(remove_copied_label(&cluster).is_none());

    cluster["metadata"]["name"] = json!("twin");
    let write = remove_copied_label(&cluster).unwrap();
    assert_eq!(
        write.body["metadata"]["labels"],
        json!({OWN_NAME_LABEL: null})
    );
}
