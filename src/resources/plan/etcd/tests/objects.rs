//! What the etcd machines are made from, and the Secrets of the user's own etcd.

use std::process::Command;

use serde_json::{Value, json};

use super::simulator::{DETAILS, MANAGED, Simulator};
use crate::resources::secrets::MOVE_LABEL;

fn made(config: &Value) -> Simulator {
    let mut simulator = Simulator::new();
    simulator.edit("clusterConfig", config);
    simulator.reconcile();
    simulator
}

fn bootstrap(simulator: &Simulator) -> Value {
    simulator.one("EtcdadmCluster")["spec"]["etcdadmConfigSpec"].clone()
}

#[test]
fn machines_get_their_details_and_the_clusters_users_and_time_servers() {
    let details = json!({"memorySize": "16384Mi", "project": {"type": "name", "name": "blue"}});
    let managed = json!({"version": "v3.6.4", "etcdadmInstallCommands": ["get it"], "nutanix": {"machineDetails": details}});
    let simulator = made(&json!({
        "etcd": {"managed": managed},
        "users": [{"name": "no", "sshAuthorizedKeys": ["ssh-ed25519 AAAA a: b"]}],
        "ntp": {"servers": ["time.example.com"]},
    }));
    let named = |name| json!({"type": "name", "name": name});
    let machine = json!({
        "vcpuSockets": 2, "vcpusPerSocket": 1, "memorySize": "16Gi", "systemDiskSize": "40Gi",
        "bootType": "uefi", "image": named("ubuntu-24.04-etcdadm"), "project": named("blue"),
        "cluster": named("pe-1"), "subnet": [named("kubernetes")],
    });
    assert_eq!(
        simulator.one("NutanixMachineTemplate")["spec"]["template"]["spec"],
        machine
    );
    let bootstrap = bootstrap(&simulator);
    let user = json!({"name": "\"no\"", "lockPassword": true, "sshAuthorizedKeys": ["\"ssh-ed25519 AAAA a: b\""]});
    assert_eq!(bootstrap["users"], json!([user]));
    assert_eq!(
        bootstrap["ntp"],
        json!({"enabled": true, "servers": ["time.example.com"]})
    );
    assert_eq!(bootstrap["cloudInitConfig"]["version"], "3.6.4");
    assert_eq!(bootstrap["etcdadmInstallCommands"], json!(["get it"]));
    assert_eq!(bootstrap.get("etcdadmBuiltin"), None);
}

/// The name is a promise: another one replaces the etcd machines of every cluster.
#[test]
fn the_templates_name_follows_what_machines_get_and_nothing_else() {
    let name = |target: &str, patch: Value| {
        let mut simulator = Simulator::new();
        simulator.edit(target, &patch);
        simulator.reconcile();
        simulator.one("NutanixMachineTemplate")["metadata"]["name"].clone()
    };
    let released = "managed-etcd-etcd-e861e3d1be";
    assert_eq!(name(MANAGED, json!({"replicas": 5})), released);
    assert_eq!(name(DETAILS, json!({"memorySize": "8192Mi"})), released);
    assert_eq!(
        name("Cluster.spec.topology.version", json!("v1.35.0")),
        released
    );
    assert_ne!(name(MANAGED, json!({"version": "3.6.4"})), released);
    assert_ne!(name(DETAILS, json!({"vcpuSockets": 4})), released);
}

#[test]
fn a_setting_that_is_dropped_leaves_the_spec() {
    let mut simulator = made(&json!({"ntp": {"servers": ["time.example.com"]}}));
    simulator.run_all();
    simulator.edit("clusterConfig", &json!({"ntp": null}));
    simulator.reconcile();
    assert_eq!(bootstrap(&simulator), bootstrap(&made(&json!({}))));
}

#[test]
fn the_proxy_reaches_the_download_as_text() {
    let url = "http://a%40:'$(exit)`b`\"@proxy.example.com:3128";
    let bootstrap = bootstrap(&made(
        &json!({"proxy": {"https": url, "additionalNo": [".corp"]}}),
    ));
    let export = bootstrap["preEtcdadmCommands"][2].as_str().unwrap();
    let script = format!(r#"{export}; printf '%s\n' "$ALL_PROXY" "$no_proxy" "$https_proxy""#);
    let output = Command::new("/bin/sh")
        .env_clear()
        .args(["-c", &script])
        .output();
    let printed = String::from_utf8(output.unwrap().stdout).unwrap();
    assert_eq!(printed, format!("{url}\nlocalhost,127.0.0.1,.corp\n\n"));
    assert_eq!(
        bootstrap["proxy"]["noProxy"],
        json!(["localhost", "127.0.0.1", ".corp"])
    );
}

#[test]
fn your_own_etcd_needs_both_secrets_and_they_move() {
    let external = json!({"managed": null, "external": {"endpoints": ["https://etcd:2379"]}});
    let mut simulator = made(&json!({"etcd": external}));
    let messages = |simulator: &Simulator| -> Vec<_> {
        let findings = simulator.changes().findings.into_iter();
        findings.map(|finding| finding.message).collect()
    };
    let (ca, client) = ("managed-etcd-etcd", "managed-etcd-apiserver-etcd-client");
    let absent = |name| format!("Secret {name:?} does not exist in the Cluster's namespace");
    assert_eq!(messages(&simulator), [absent(client), absent(ca)]);

    let certificate = json!({"stringData": {"tls.crt": "-----BEGIN CERTIFICATE-----"}});
    simulator.create("Secret", ca, certificate.clone());
    simulator.create("Secret", client, certificate);
    assert_eq!(
        messages(&simulator),
        [format!("Secret {client:?} has no tls.key")]
    );
    simulator.patch(
        "Secret",
        client,
        &json!({"stringData": {"tls.key": "client.key"}}),
    );
    let fault = format!("Secret {client:?} has no PEM private key in tls.key");
    assert_eq!(messages(&simulator), [fault]);
    let key = json!({"stringData": {"tls.key": "-----BEGIN EC PRIVATE KEY-----"}});
    simulator.patch("Secret", client, &key);
    assert!(messages(&simulator).is_empty());

    simulator.reconcile();
    for secret in simulator.all("Secret") {
        assert_eq!(secret["metadata"]["labels"], json!({MOVE_LABEL: ""}));
        assert_eq!(secret["metadata"].get("ownerReferences"), None);
    }
}
