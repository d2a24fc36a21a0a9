use base64::prelude::{BASE64_STANDARD, Engine};

use super::*;
use crate::resources::secrets::keyring::{MADE_FOR, RECORD};
use crate::testing::{Management, edit, example, key_id, key_secret};

/// A management cluster whose Cluster runs, and has recorded `providers`.
fn running(providers: &str) -> Management {
    let mut stored = example("nutanix/cluster");
    let record = Keyring::of(&key_secret(providers)).unwrap().to_string();
    let cluster = json!({
        "metadata": {"uid": "1", "annotations": {RECORD: record}},
        "spec": {"controlPlaneRef": {"name": "made"}},
    });
    edit(&mut stored, "Cluster", &cluster);
    Management {
        stored,
        ..Management::default()
    }
}

fn request(old: Option<&Value>, new: &Value) -> Request {
    serde_json::from_value(json!({"uid": "u", "object": new, "oldObject": old})).unwrap()
}

fn annotated(mut secret: Value, key: &str, value: &str) -> Value {
    secret["metadata"]["annotations"] = json!({key: value});
    secret
}

/// The refusal, or else the warning.
async fn ask(live: &Management, old: &Value, new: &Value) -> Result<Option<String>, String> {
    let response = json!(validate(Some(live), request(Some(old), new)).await);
    match response["status"]["message"].as_str() {
        Some(refusal) => Err(refusal.to_owned()),
        None => Ok(response["warnings"][0].as_str().map(str::to_owned)),
    }
}

#[tokio::test]
async fn each_step_of_a_rotation_passes() {
    let steps = [
        key_secret("first identity"),
        key_secret("first second identity"),
        key_secret("second first identity"),
        annotated(key_secret("second identity"), RETIRED, &key_id("first")),
    ];
    // The loop need not have seen the earlier steps.
    let live = running("first identity");
    for (old, new) in steps.iter().tuple_windows() {
        assert_eq!(ask(&live, old, new).await, Ok(None), "{new}");
    }
}

#[tokio::test]
async fn an_edit_that_takes_a_key_away_is_refused() {
    let (live, old) = (
        running("second first identity"),
        key_secret("second first identity"),
    );
    let mut ruined = old.clone();
    ruined["stringData"]["config"] = json!("kind: Other");
    let cases = [
        (
            key_secret("third first identity"),
            "writes its data".to_owned(),
        ),
        (
            key_secret("second identity"),
            format!("{RETIRED}={}", key_id("first")),
        ),
        (key_secret("second first"), format!("{RETIRED}=identity")),
        (ruined, "API servers refuse".to_owned()),
        (Value::Null, "delete the Cluster first".to_owned()),
    ];
    for (new, part) in cases {
        let refusal = ask(&live, &old, &new).await.unwrap_err();
        assert!(refusal.contains(&part), "{refusal}");
    }
}

#[tokio::test]
async fn writing_with_a_key_that_the_servers_lack_gets_a_warning() {
    let [old, new] = ["first identity", "second first identity"].map(key_secret);
    let warning = ask(&running("first identity"), &old, &new).await.unwrap();
    assert!(warning.unwrap().contains(&key_id("second")));
}

#[tokio::test]
async fn a_secret_that_lost_its_key_can_only_get_it_back() {
    let live = running("first identity");
    let [right, wrong, other] = ["first identity", "wrong", "wrong other"].map(key_secret);
    assert_eq!(ask(&live, &wrong, &right).await, Ok(None));
    assert!(ask(&live, &wrong, &other).await.is_err());
}

#[tokio::test]
async fn a_key_can_be_deleted_once_no_cluster_needs_it() {
    let key = key_secret("first identity");
    let unused = [
        json!({"metadata": {"name": "another"}}),
        json!({"metadata": {"deletionTimestamp": "2030-01-01T00:00:00Z"}}),
        json!({"metadata": {"annotations": null}, "spec": {"controlPlaneRef": null}}),
    ];
    for state in unused {
        let mut live = running("first identity");
        edit(&mut live.stored, "Cluster", &state);
        assert_eq!(ask(&live, &key, &Value::Null).await, Ok(None), "{state}");
    }
    let mut live = running("first identity");
    for (annotation, value) in [(MOVED, ""), (RETIRED, &key_id("first"))] {
        let key = annotated(key.clone(), annotation, value);
        assert_eq!(
            ask(&live, &key, &Value::Null).await,
            Ok(None),
            "{annotation}"
        );
    }
    live.is_down = true;
    let refusal = ask(&live, &key, &Value::Null).await.unwrap_err();
    assert!(refusal.contains("cannot tell"), "{refusal}");
}

#[tokio::test]
async fn a_restored_key_may_replace_ours_until_there_can_be_a_machine() {
    let ours = annotated(key_secret("new identity"), MADE_FOR, "1");
    let restored = key_secret("old identity");
    let mut live = running("new identity");
    assert!(ask(&live, &ours, &restored).await.is_err());
    let metadata = json!({"name": "demo-ca", "namespace": "team"});
    live.stored
        .push(json!({"kind": "Secret", "metadata": metadata}));
    assert_eq!(ask(&live, &ours, &restored).await, Ok(None));

    let moved = annotated(ours.clone(), MADE_FOR, "0");
    assert!(ask(&live, &moved, &restored).await.is_err());
    let provisioned = json!({"infrastructureProvisioned": true});
    edit(
        &mut live.stored,
        "Cluster.status.initialization",
        &provisioned,
    );
    assert!(ask(&live, &ours, &restored).await.is_err());
}

#[tokio::test]
async fn only_an_owner_that_is_a_deleted_cluster_is_removed() {
    let cluster =
        |uid| json!({"apiVersion": "cluster.x-k8s.io/v1beta2", "kind": "Cluster", "uid": uid});
    let other = json!({"apiVersion": "postgresql.cnpg.io/v1", "kind": "Cluster", "uid": "8"});
    let live = running("first");
    for (owners, kept) in [
        (json!([cluster("0"), other]), Some(json!([other]))),
        (json!([cluster("1"), other]), None),
    ] {
        let mut secret = key_secret("first");
        secret["metadata"]["ownerReferences"] = owners;
        let response = json!(mutate(Some(&live), request(None, &secret)).await);
        let patched = response["patch"].as_str().map(|patch| {
            let patch = BASE64_STANDARD.decode(patch).unwrap();
            let patch: json_patch::Patch = serde_json::from_slice(&patch).unwrap();
            json_patch::patch(&mut secret, &patch).unwrap();
            secret["metadata"]["ownerReferences"].take()
        });
        assert_eq!(patched, kept);
    }
}
