//! Registry Secrets in the input, and the Secrets that `render` says must be made.

use serde_json::{Value, json};

use crate::support::{Folder, NUTANIX_CLASS, edited};

const AIR_GAPPED: &str = include_str!("../../examples/nutanix/air-gapped.yaml");
const RENDER: &str = "render --env --output json";
const PEM: &str = "-----BEGIN CERTIFICATE-----";
const CA_FILE: &str = "/etc/containerd/certs.d/registry.example.com/ca.crt";
const LOGIN_FILE: &str = "/etc/kubernetes/static-image-credentials.json";

fn unrecorded() -> String {
    edited(AIR_GAPPED, "topopatch.io/registry-secret-keys", "unrelated")
}

fn with_secret(cluster: &str, namespace: &str, values: &Value) -> Folder {
    let metadata = json!({"name": "air-gapped-mirror", "namespace": namespace});
    let secret =
        json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": values});
    Folder::with(NUTANIX_CLASS, &format!("{cluster}---\n{secret}\n"))
}

/// Whether workers get the mirror's CA, and its login.
fn gets(template: &Value) -> [bool; 2] {
    let files = template["spec"]["template"]["spec"]["files"].as_array();
    [CA_FILE, LOGIN_FILE].map(|path| files.unwrap().iter().any(|file| file["path"] == path))
}

#[test]
fn the_record_is_enough() {
    let ran = Folder::with(NUTANIX_CLASS, AIR_GAPPED).check(RENDER);
    assert_eq!((ran.code, ran.stderr.as_str()), (0, ""));
    assert_eq!(gets(&ran.object("KubeadmConfigTemplate")), [true, true]);
}

#[test]
fn a_missing_record_comes_from_the_secret() {
    let ran = with_secret(&unrecorded(), "default", &json!({"ca.crt": PEM})).check(RENDER);
    assert_eq!((ran.code, ran.stderr.as_str()), (0, ""));
    assert_eq!(gets(&ran.object("KubeadmConfigTemplate")), [true, false]);
}

#[test]
fn a_secret_in_another_namespace_is_absent_and_assumed_to_be_a_login() {
    let folder = with_secret(&unrecorded(), "classes", &json!({"ca.crt": PEM}));
    let ran = folder
        .check(RENDER)
        .exits(0, &["warning[secret-not-given]"]);
    assert_eq!(gets(&ran.object("KubeadmConfigTemplate")), [false, true]);
}

#[test]
fn the_record_wins_over_a_secret_that_has_more() {
    let cluster = edited(AIR_GAPPED, r#"["ca.crt","#, "[");
    let values = json!({"ca.crt": PEM, "username": "u", "password": "p"});
    let ran = with_secret(&cluster, "default", &values).check(RENDER);
    let ran = ran.exits(0, &["warning[secret-key-unused]"]);
    assert_eq!(gets(&ran.object("KubeadmConfigTemplate")), [false, true]);
}

#[test]
fn a_faulty_secret_is_one_error_that_shows_no_value() {
    let folder = with_secret(&unrecorded(), "default", &json!({"username": "hunter"}));
    let ran = folder
        .check(RENDER)
        .exits(1, &["has a username and no password"]);
    assert_eq!(ran.stderr.matches("error[").count(), 1);
    assert!(!ran.stderr.contains("hunter") && ran.stdout.is_empty());
}

#[test]
fn made_secrets_are_printed_without_their_credentials() {
    let cluster = edited(AIR_GAPPED, "  ntp:", "  encryptionAtRest: {}\n        ntp:");
    let values = json!({"ca.crt": PEM, "username": "hunter1", "password": "hunter2"});
    let ran = with_secret(&cluster, "default", &values)
        .check(RENDER)
        .exits(0, &[]);
    assert!(!ran.stdout.contains("hunter"));

    let list = ran.json();
    let secrets = list["items"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|o| o["kind"] == "Secret");
    let [logins, key, _ca, _ccm] = secrets.collect::<Vec<_>>()[..] else {
        panic!("other Secrets");
    };
    let response = logins["stringData"]["static-credential-provider (redacted)"].as_str();
    assert_eq!(
        serde_json::from_str::<Value>(response.unwrap()).unwrap()["auth"],
        json!({"registry.example.com/mirror": {"username": "REDACTED", "password": "REDACTED"}})
    );
    assert_eq!(key["metadata"]["name"], "air-gapped-encryption-config");
    let config = key["stringData"]["config (redacted)"].as_str().unwrap();
    assert!(config.contains("aescbc") && config.contains(r#"secret: "REDACTED""#));
}
