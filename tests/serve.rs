//! `topopatch serve`, as a process on loopback.

#![cfg(test)]

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command, Output, Stdio};
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::{ClientConfig, ClientConnection, RootCertStore, StreamOwned};
use serde_json::{Value, json};
use tempfile::NamedTempFile;

const PATCHES: &str = "generatepatches/nutanix-patches-v1";

struct Server {
    process: Child,
    log: NamedTempFile,
    address: String,
    certificate: String,
}

fn serve(args: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_topopatch"));
    command.env_clear().arg("serve").args(args);
    command
}

impl Server {
    /// Starts with no certificate, and trusts only what the printed ExtensionConfig holds.
    fn start(log_level: &str) -> Self {
        let log = NamedTempFile::new().unwrap();
        let mut process = serve(&["--listen", "127.0.0.1:0", "--log-level", log_level])
            .stdout(Stdio::piped())
            .stderr(log.reopen().unwrap())
            .spawn()
            .unwrap();
        let mut printed = String::new();
        let mut stdout = BufReader::new(process.stdout.take().unwrap());
        while !printed.contains("caBundle") {
            assert_ne!(stdout.read_line(&mut printed).unwrap(), 0, "{printed}");
        }
        let config: Value = serde_saphyr::from_str(&printed).unwrap();
        assert_eq!(config["kind"], "ExtensionConfig");
        assert_eq!(config["metadata"]["name"], "topopatch");
        let client = |key| config["spec"]["clientConfig"][key].as_str().unwrap();
        let certificate = BASE64_STANDARD.decode(client("caBundle")).unwrap();
        Self {
            process,
            log,
            address: client("url").strip_prefix("https://").unwrap().to_owned(),
            certificate: String::from_utf8(certificate).unwrap(),
        }
    }

    fn connect(&self, protocols: &[&[u8]]) -> StreamOwned<ClientConnection, TcpStream> {
        let mut roots = RootCertStore::empty();
        let certificate = CertificateDer::from_pem_slice(self.certificate.as_bytes());
        roots.add(certificate.unwrap()).unwrap();
        let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
        let mut config = ClientConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_root_certificates(roots)
            .with_no_client_auth();
        config.alpn_protocols = protocols.iter().map(|name| name.to_vec()).collect();
        let tls = ClientConnection::new(Arc::new(config), "127.0.0.1".try_into().unwrap());
        StreamOwned::new(tls.unwrap(), TcpStream::connect(&self.address).unwrap())
    }

    /// Sends what Cluster API sends, which includes no Content-Type.
    fn post(&self, path: &str, body: &str) -> (u16, String) {
        self.post_to(
            &format!("/hooks.runtime.cluster.x-k8s.io/v1alpha1/{path}"),
            body,
        )
    }

    fn post_to(&self, path: &str, body: &str) -> (u16, String) {
        let mut stream = self.connect(&[b"http/1.1"]);
        write!(
            stream,
            "POST {path}?timeout=10s HTTP/1.1\r\n\
             Host: localhost\r\nConnection: close\r\nContent-Length: {}\r\n\r\n{body}",
            body.len()
        )
        .unwrap();
        let mut response = String::new();
        stream.read_to_string(&mut response).unwrap();
        let (head, body) = response.split_once("\r\n\r\n").unwrap();
        (head[9..12].parse().unwrap(), body.to_owned())
    }

    fn call(&self, path: &str, body: &str) -> Value {
        let (status, body) = self.post(path, body);
        assert_eq!(status, 200, "{body}");
        serde_json::from_str(&body).unwrap()
    }

    fn log(&self) -> String {
        std::fs::read_to_string(self.log.path()).unwrap()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.process.kill().unwrap();
        self.process.wait().unwrap();
    }
}

fn request(cluster_config: &Value) -> String {
    json!({
        "variables": [{"name": "clusterConfig", "value": cluster_config}],
        "items": [{
            "uid": "item-uid",
            "holderReference": {
                "kind": "Cluster", "namespace": "team", "name": "demo",
                "fieldPath": "spec.infrastructureRef",
            },
            "object": {
                "apiVersion": "infrastructure.cluster.x-k8s.io/v1beta1",
                "kind": "NutanixClusterTemplate",
                "spec": {"template": {"spec": {}}},
            },
        }],
    })
    .to_string()
}

fn cluster_config() -> Value {
    json!({"nutanix": {
        "controlPlaneEndpoint": {"host": "private.example.com", "port": 6443},
        "prismCentralEndpoint": {
            "url": "https://private-prism.example.com",
            "credentials": {"secretRef": {"name": "private-secret"}},
        },
    }})
}

#[test]
fn every_discovered_handler_answers_at_its_url() {
    let server = Server::start("info");
    let discovery = server.call("discovery", "{}");
    let handlers = discovery["handlers"].as_array().unwrap();
    assert!(handlers.iter().any(|h| h["name"] == "nutanix-validate-v1"));
    for handler in handlers {
        let hook = handler["requestHook"]["hook"].as_str().unwrap();
        let is_called_for_everyone = hook.starts_with("BeforeCluster");
        let policy = if is_called_for_everyone {
            "Ignore"
        } else {
            "Fail"
        };
        assert_eq!(handler["failurePolicy"], policy);
        let path = format!(
            "{}/{}",
            hook.to_lowercase(),
            handler["name"].as_str().unwrap()
        );
        let response = server.call(
            &path,
            &json!({"kind": format!("{hook}Request"), "cluster": {}}).to_string(),
        );
        assert_eq!(response["status"], "Success", "{response}");
        assert_eq!(response["kind"], format!("{hook}Response"));
    }
    assert_eq!(
        server.post("generatepatches/nutanix-validate-v1", "{}").0,
        404
    );
}

#[test]
fn a_patch_is_base64_and_a_large_request_is_read() {
    let server = Server::start("info");
    let padded = request(&cluster_config()) + &" ".repeat(4 << 20);
    let item = &server.call(PATCHES, &padded)["items"][0];
    assert_eq!(item["uid"], "item-uid");
    assert_eq!(item["patchType"], "JSONPatch");
    let patch = BASE64_STANDARD.decode(item["patch"].as_str().unwrap());
    let patch: Value = serde_json::from_slice(&patch.unwrap()).unwrap();
    assert_eq!(
        patch[0],
        json!({
            "op": "add",
            "path": "/spec/template/spec/controlPlaneEndpoint",
            "value": {"host": "private.example.com", "port": 6443},
        })
    );
}

#[test]
fn a_request_past_the_size_limit_is_refused() {
    let (status, body) = Server::start("info").post(PATCHES, &" ".repeat((64 << 20) + 1));
    assert_eq!(status, 413);
    assert_eq!(body, "the request is larger than 64 MiB\n");
}

#[test]
fn a_malformed_request_is_a_failure_that_names_the_place() {
    let server = Server::start("info");
    let deep = "[".repeat(10_000) + &"]".repeat(10_000);
    let deep = format!(r#"{{"variables": [{{"name": "a", "value": {deep}}}]}}"#);
    let cases = [
        ("", "request: must be a JSON object"),
        ("[]", "request: must be a JSON object"),
        (r#"{"items": ["#, "request: EOF while parsing a list"),
        (r#"{"items": [{}]}"#, "request items[0]: missing field"),
        (r#"{"kind": "Pod"}"#, "kind: must be GeneratePatchesRequest"),
        (&request(&json!({})).replace("item-uid", ""), "items[0].uid"),
        (
            r#"{"items": [{"object": 7}]}"#,
            "items[0].object: invalid type: integer `7`, expected an object with an apiVersion",
        ),
        (&deep, "recursion limit exceeded"),
    ];
    for (body, expected) in cases {
        let response = server.call(PATCHES, body);
        assert_eq!(response["status"], "Failure");
        let message = response["message"].as_str().unwrap();
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn a_failure_with_many_findings_fits_a_condition() {
    let unknown: Value = (0..2000).map(|n| (format!("field{n}"), n)).collect();
    let response = Server::start("info").call(PATCHES, &request(&unknown));
    let message = response["message"].as_str().unwrap();
    assert!(message.len() < 32_768 && message.ends_with(" more"));
}

#[test]
fn the_log_names_generators_and_paths_but_no_value() {
    let server = Server::start("trace");
    let mut config = cluster_config();
    server.call(PATCHES, &request(&config));
    config["users"] = json!([{"name": "ops", "hashedPassword": ["private-hash"]}]);
    server.call(PATCHES, &request(&config));
    let log = server.log();
    let expected = [
        r#"cluster="demo""#,
        r#"ran generator="control-plane-endpoint" wrote=["/spec/template/spec/controlPlaneEndpoint"]"#,
        r#"skipped generator="failure-domains" reason="its variable is not set""#,
        r#"skipped generator="kube-vip" reason="it targets other templates""#,
        "users[0].hashedPassword",
    ];
    for text in expected {
        assert!(log.contains(text), "{text} is not in {log}");
    }
    assert!(!log.contains("private"), "{log}");
}

#[test]
fn speaks_http2_when_it_is_offered() {
    const SETTINGS: u8 = 4;
    let server = Server::start("info");
    let mut stream = server.connect(&[b"h2", b"http/1.1"]);
    stream
        .write_all(b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n")
        .unwrap();
    let mut frame = [0; 9];
    stream.read_exact(&mut frame).unwrap();
    assert_eq!(stream.conn.alpn_protocol(), Some(&b"h2"[..]));
    assert_eq!(frame[3], SETTINGS);
}

#[test]
fn carries_on_after_a_failed_handshake_and_ends_on_sigterm() {
    let mut server = Server::start("info");
    let mut plain = TcpStream::connect(&server.address).unwrap();
    plain.write_all(b"GET / HTTP/1.1\r\n\r\n").unwrap();
    assert_eq!(server.call("discovery", "{}")["status"], "Success");

    let kill = format!("kill {}", server.process.id());
    assert!(
        Command::new("sh")
            .args(["-c", &kill])
            .status()
            .unwrap()
            .success()
    );
    assert!(server.process.wait().unwrap().success());
}

#[test]
fn a_bad_certificate_or_address_is_named() {
    let file = |text: String| {
        let mut file = NamedTempFile::new().unwrap();
        file.write_all(text.as_bytes()).unwrap();
        file
    };
    let pair = || rcgen::generate_simple_self_signed(["localhost".to_owned()]).unwrap();
    let cert = file(pair().cert.pem());
    let other_key = file(pair().signing_key.serialize_pem());
    let (cert, key) = (
        cert.path().to_str().unwrap(),
        other_key.path().to_str().unwrap(),
    );
    let refusal = |listen: &str, cert: &str, key: &str| {
        let args = [
            "--listen",
            listen,
            "--tls-cert-file",
            cert,
            "--tls-key-file",
            key,
        ];
        let Output { status, stderr, .. } = serve(&args).output().unwrap();
        assert_eq!(status.code(), Some(2));
        String::from_utf8(stderr).unwrap()
    };
    let free = "127.0.0.1:0";
    assert!(refusal(free, key, key).contains(&format!("{key} holds no PEM certificate")));
    assert!(refusal(free, cert, cert).contains(&format!("private key from {cert}")));
    assert!(refusal(free, cert, key).contains(&format!("cannot serve {cert} with {key}")));
    let taken = Server::start("info");
    assert!(refusal(&taken.address, cert, key).contains("cannot listen on 127.0.0.1:"));
}

#[test]
fn without_an_api_server_the_webhook_admits_and_says_so() {
    let server = Server::start("info");
    let cluster = json!({"kind": "Cluster", "spec": {"topology": {"class": "nutanix"}}});
    let review = json!({"request": {"uid": "review-uid", "object": cluster, "oldObject": null}});
    let (status, body) = server.post_to("/validate-cluster", &review.to_string());
    assert_eq!(status, 200, "{body}");
    let warning = "topopatch did not check this Cluster: it runs without access to the API server";
    let expected = json!({
        "apiVersion": "admission.k8s.io/v1",
        "kind": "AdmissionReview",
        "response": {"uid": "review-uid", "allowed": true, "warnings": [warning]},
    });
    assert_eq!(serde_json::from_str::<Value>(&body).unwrap(), expected);
    assert_eq!(server.post_to("/validate-cluster", "{}").0, 400);
}
