use super::*;
use crate::engine::variables::control_plane::ALLOW_ENCRYPTION_CHANGE;
use crate::resources::secrets::keyring::{RECORD, RETIRED};
use crate::testing::{key_id, key_secret};

const CREATE: [&str; 1] = ["create Secret demo-encryption-config"];
const PATCH: [&str; 1] = ["patch the metadata of Secret demo-encryption-config"];

impl World {
    fn start(&mut self) {
        self.edit("Cluster.spec.controlPlaneRef", &json!({"name": "demo"}));
    }

    fn allow(&mut self, cipher: &str) {
        let annotation = json!({ALLOW_ENCRYPTION_CHANGE: cipher});
        self.edit("Cluster.metadata.annotations", &annotation);
    }

    fn use_keys(&mut self, providers: &str) {
        self.put("Secret", KEY, key_secret(providers));
    }

    /// The status and the reason of the Cluster's condition, once the controller is at rest.
    fn condition(&mut self) -> String {
        self.reconcile();
        let cluster = self.cluster();
        let found = condition::find(&cluster, "EncryptionKeyReady").unwrap();
        assert_ne!(found["message"], "", "Cluster API v1.10 refuses that");
        ["status", "reason"]
            .map(|key| found[key].as_str().unwrap())
            .join(" ")
    }
}

/// A create fails if another replica was faster, where an apply would overwrite its key.
#[test]
fn the_key_is_created_without_an_owner_and_never_changed() {
    let mut world = World::encrypted();
    assert_eq!(world.reconcile(), CREATE);
    let key = world.get(Kind::SECRET, KEY);
    assert_eq!(key["metadata"]["ownerReferences"], Value::Null);
    assert_eq!(key["metadata"]["labels"][secrets::MOVE_LABEL], "");
    assert_eq!(world.condition(), "True Ready");

    world.edit("Cluster.metadata", &json!({"uid": "2"}));
    let secretbox = json!({"providers": [{"secretbox": {}}]});
    world.edit("clusterConfig.encryptionAtRest", &secretbox);
    assert_eq!(world.reconcile(), NONE);
    assert_eq!(world.get(Kind::SECRET, KEY), key);
    assert_eq!(world.codes(), ["encryption-key-differs"]);
}

#[test]
fn the_key_loses_its_cluster_as_owner_in_every_state() {
    let sealed = json!({"apiVersion": "bitnami.com/v1alpha1", "kind": "SealedSecret", "uid": "9"});
    let cluster = json!({"apiVersion": "cluster.x-k8s.io/v1beta2", "kind": "Cluster", "uid": "1"});
    let states = [
        ("Cluster", json!({})),
        ("Cluster.spec", json!({"paused": true})),
        (
            "Cluster.metadata",
            json!({"deletionTimestamp": "2030-01-01T00:00:00Z", "annotations": {"topopatch.io/cleanup-done": "1"}}),
        ),
        ("clusterConfig", json!({"encryptionAtRest": null})),
        ("clusterConfig", json!({"ntp": "not an object"})),
    ];
    for (target, state) in states {
        let mut world = World::encrypted();
        world.reconcile();
        let released =
            json!({"ownerReferences": [cluster, sealed], "labels": {OWN_NAME_LABEL: null}});
        world.edit("Secret.metadata", &released);
        world.edit(target, &state);
        assert_eq!(world.reconcile(), PATCH, "{state}");
        let metadata = &world.get(Kind::SECRET, KEY)["metadata"];
        assert_eq!(metadata["ownerReferences"], json!([sealed]), "{state}");
        assert_eq!(metadata["labels"][OWN_NAME_LABEL], "demo", "{state}");
    }
}

#[test]
fn a_restored_cluster_gets_no_new_key_whatever_its_annotations_allow() {
    let traces: [fn(&mut World); 3] = [
        World::start,
        |world| world.secret("demo-ca", &json!({})),
        |world| world.edit("Cluster.metadata.annotations", &json!({RECORD: "damaged"})),
    ];
    for trace in traces {
        let mut world = World::encrypted();
        world.allow("aescbc");
        trace(&mut world);
        assert_eq!(world.reconcile(), NONE);
        assert_eq!(world.codes(), ["encryption-key-lost"]);
        assert_eq!(world.condition(), "False KeyMissing");

        world.use_keys("old identity");
        assert_eq!(world.reconcile(), PATCH);
        assert_eq!(world.condition(), "True Ready");
    }
}

#[test]
fn a_cluster_that_ran_without_encryption_gets_one_key_when_it_is_allowed() {
    let mut world = World::new(&json!({}));
    world.start();
    assert_eq!(world.condition(), "True NotNeeded");
    let encrypt = |world: &mut World, value| {
        world.edit("clusterConfig", &json!({"encryptionAtRest": value}));
    };
    encrypt(&mut world, json!({}));
    world.allow("secretbox");
    assert_eq!(world.condition(), "False NotAllowed");
    world.allow("aescbc");
    assert_eq!(world.reconcile(), CREATE);

    encrypt(&mut world, Value::Null);
    world.remove("Secret", KEY);
    assert_eq!(world.condition(), "True NotNeeded");
    encrypt(&mut world, json!({}));
    assert_eq!(world.reconcile(), NONE);
    assert_eq!(world.condition(), "False KeyMissing");
}

#[test]
fn a_replaced_or_ruined_key_is_reported_until_it_is_back() {
    let mut world = World::encrypted();
    world.use_keys("first identity");
    world.start();
    world.reconcile();
    let record = world.cluster()["metadata"]["annotations"][RECORD].clone();

    world.use_keys("second identity");
    assert_eq!(world.condition(), "False KeyDropped");
    assert_eq!(world.codes(), ["encryption-key-lost"]);
    world.secret(KEY, &json!({"config": "oops"}));
    assert_eq!(world.condition(), "False KeyUnusable");
    assert_eq!(world.codes(), ["encryption-key-lost"]);

    world.use_keys("first identity");
    assert_eq!(world.condition(), "True Ready");
    assert_eq!(world.cluster()["metadata"]["annotations"][RECORD], record);
}

#[test]
fn the_record_follows_a_rotation() {
    let mut world = World::encrypted();
    world.start();
    for step in [
        "first identity",
        "first second identity",
        "second first identity",
    ] {
        world.use_keys(step);
        assert_eq!(world.condition(), "True Ready", "{step}");
    }
    world.use_keys("second identity");
    assert_eq!(world.condition(), "False KeyDropped");
    world.edit(
        "Secret.metadata.annotations",
        &json!({RETIRED: key_id("first")}),
    );
    assert_eq!(world.condition(), "True Ready");
    world.use_keys("second identity");
    assert_eq!(
        world.condition(),
        "True Ready",
        "the annotation has done its work"
    );
}

#[test]
fn the_users_key_may_replace_a_new_one_before_there_is_a_control_plane() {
    let mut world = World::encrypted();
    world.reconcile();
    world.use_keys("from-git identity");
    assert_eq!(world.condition(), "True Ready");
}

#[test]
fn a_new_cluster_gives_its_secrets_time_to_follow() {
    let mut world = World::encrypted();
    let created = json!({"creationTimestamp": "2030-01-01T00:00:00Z"});
    world.edit("Cluster.metadata", &created);
    for (second, rest, writes) in [(2, Some(3), 0), (6, None, 1)] {
        let now = format!("2030-01-01T00:00:0{second}Z").parse().unwrap();
        let mut changes = world.changes();
        let delay = changes.postpone_key(&world.cluster(), now);
        assert_eq!(
            (delay.map(|d| d.as_secs()), changes.chains.len()),
            (rest, writes)
        );
    }
}

#[test]
fn a_late_restore_replaces_our_key_if_no_machine_can_have_it() {
    for (is_provisioned, condition) in [(false, "True Ready"), (true, "False KeyDropped")] {
        let mut world = World::encrypted();
        world.reconcile();
        world.start();
        world.reconcile();
        world.edit("Cluster.status.infrastructureReady", &json!(is_provisioned));
        world.edit(
            "Secret.stringData",
            &key_secret("from-git identity")["stringData"],
        );
        world.secret("demo-ca", &json!({}));
        assert_eq!(world.condition(), condition);
    }
}
