//! `--from-cluster` against an API server that fails, played by a server on loopback.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::thread;

use serde_json::{Value, json};

use super::CLUSTER;
use crate::support::{Folder, NUTANIX_CLASS as CLASS, Ran};

/// It holds one template and no Cluster, and answers `code` wherever the path has `failing`.
fn answer(path: &str, (failing, code): (&str, u16)) -> (u16, Value) {
    let message = r#"cannot get resource in API group "a""#;
    let status =
        |code| json!({"kind": "Status", "status": "Failure", "code": code, "message": message});
    match path {
        _ if path.contains(failing) => (code, status(code)),
        _ if path.contains("/clusters?") => (200, json!({"metadata": {}, "items": []})),
        _ if path.contains("/kubeadmconfigtemplates/") => {
            let version = "bootstrap.cluster.x-k8s.io/v1beta2";
            let kind = "KubeadmConfigTemplate";
            (
                200,
                json!({"apiVersion": version, "kind": kind, "metadata": {"name": "a"}}),
            )
        }
        _ => (404, status(404)),
    }
}

fn diff(failure: (&'static str, u16)) -> Ran {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let lines = BufReader::new(&stream).lines().map_while(Result::ok);
            let head: String = lines.take_while(|line| !line.is_empty()).collect();
            let (code, body) = answer(&head, failure);
            // The command does not wait for the other answers once one has failed.
            let _ = write!(
                stream,
                "HTTP/1.1 {code} -\r\nConnection: close\r\n\r\n{body}"
            );
        }
    });
    let config = json!({
        "clusters": [{"name": "a", "cluster": {"server": format!("http://{address}")}}],
        "contexts": [{"name": "a", "context": {"cluster": "a"}}],
        "current-context": "a",
    });
    let folder = Folder::with(CLASS, CLUSTER);
    folder.write("config", &config.to_string());
    folder.run("diff --from-cluster --kubeconfig config --to class.yaml cluster.yaml")
}

#[test]
fn crds_are_done_without_only_if_the_user_may_not_read_them() {
    let ran = diff(("/customresourcedefinitions/", 403)).exits(0, &[]);
    assert!(ran.stdout.contains("created"), "{}", ran.stdout);
    let cause = "cannot read CustomResourceDefinition kubeadmconfigtemplates";
    diff(("/customresourcedefinitions/", 500)).exits(2, &[cause]);
}

#[test]
fn a_user_without_rights_is_not_sent_to_the_chart() {
    let ran = diff(("/clusters?", 403)).exits(2, &["Cluster", "permission denied"]);
    assert!(!ran.stderr.contains("chart"), "{}", ran.stderr);
}
