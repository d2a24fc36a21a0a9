//! Other people's extensions, played by a server on loopback.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::{Arc, mpsc};
use std::thread;

use base64::prelude::{BASE64_STANDARD, Engine};
use rustls::{ServerConfig, ServerConnection, StreamOwned};
use serde_json::{Value, json};

use crate::support::{CLASS, CLUSTER, Folder, NUTANIX_CLASS, NUTANIX_CLUSTER, edited};
use crate::tls::Pair;

const HOOKS: &str = "hooks.runtime.cluster.x-k8s.io/v1alpha1";

/// The status and the body that answer a request for patches, or nothing at all.
type Answer = fn(&Value) -> Option<(u16, String)>;

struct Server {
    flags: String,
    /// The first line and the body of each request.
    requests: mpsc::Receiver<(String, Value)>,
}

fn folder(handler: &str) -> Folder {
    let entry = format!(
        "  patches:\n  - {{name: acme, external: {{generatePatchesExtension: {handler}, settings: {{a: patch}}}}}}\n"
    );
    Folder::with(&edited(CLASS, "  patches:\n", &entry), CLUSTER)
}

fn serve(folder: &Folder, answer: Answer) -> Server {
    let made = Pair::self_signed("127.0.0.1", |_| {});
    folder.write("ca.pem", &made.certificate.pem());
    let config =
        ServerConfig::builder_with_provider(rustls::crypto::aws_lc_rs::default_provider().into());
    let config = config
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_no_client_auth();
    let config = Arc::new(
        config
            .with_single_cert(vec![made.certificate.der().clone()], made.private_key())
            .unwrap(),
    );
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    let (log, requests) = mpsc::channel();
    thread::spawn(move || {
        let mut unanswered = Vec::new();
        for socket in listener.incoming() {
            let mut stream = StreamOwned::new(
                ServerConnection::new(config.clone()).unwrap(),
                socket.unwrap(),
            );
            let Some((line, request)) = read_request(&mut stream) else {
                continue;
            };
            let response = if line.contains("/discovery") {
                Some((200, discovery()))
            } else {
                answer(&request)
            };
            log.send((line, request)).unwrap();
            match response {
                Some((status, body)) => {
                    let head = format!(
                        "HTTP/1.1 {status} X\r\nconnection: close\r\ncontent-length: {}",
                        body.len()
                    );
                    write!(stream, "{head}\r\n\r\n{body}").unwrap();
                }
                None => unanswered.push(stream),
            }
        }
    });
    let flags = format!("--extension acme=https://{address}/base/ --extension-ca ca.pem");
    Server { flags, requests }
}

fn read_request(stream: impl Read) -> Option<(String, Value)> {
    let mut reader = BufReader::new(stream);
    let lines = reader.by_ref().lines().map_while(Result::ok);
    let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
    let length = head
        .iter()
        .find_map(|line| line.strip_prefix("content-length: "))?;
    let body = serde_json::from_reader(reader.take(length.parse().unwrap())).unwrap();
    Some((head[0].clone(), body))
}

fn discovery() -> String {
    let hook = json!({"apiVersion": HOOKS, "hook": "GeneratePatches"});
    let handlers = [("patch", 20), ("hasty", 1)].map(
        |(name, seconds)| json!({"name": name, "requestHook": hook, "timeoutSeconds": seconds}),
    );
    json!({"status": "Success", "handlers": handlers}).to_string()
}

#[test]
fn an_extension_is_called_as_cluster_api_calls_it() {
    let folder = folder("patch.acme");
    let config = "{apiVersion: runtime.cluster.x-k8s.io/v1beta2, kind: ExtensionConfig, \
                  metadata: {name: acme}, spec: {settings: {a: config, b: config}}}";
    let server = serve(folder.write("config.yaml", config), |request| {
        let patch = json!([{"op": "add", "path": "/spec/template/spec/settings", "value": request["settings"]}]);
        let patch = BASE64_STANDARD.encode(patch.to_string());
        let item =
            json!({"uid": request["items"][0]["uid"], "patchType": "JSONPatch", "patch": patch});
        Some((
            200,
            json!({"status": "Success", "items": [item]}).to_string(),
        ))
    });
    let ran = folder
        .run(&format!("render -o json -f . {}", server.flags))
        .exits(0, &[]);
    assert_eq!(
        ran.object("ExampleCluster")["spec"]["settings"],
        json!({"a": "patch", "b": "config"})
    );
    let calls: Vec<_> = server
        .requests
        .try_iter()
        .map(|(line, body)| format!("{line} {}", body["kind"]))
        .collect();
    assert_eq!(
        calls,
        [
            format!("POST /base/{HOOKS}/discovery?timeout=10s HTTP/1.1 \"DiscoveryRequest\""),
            format!(
                "POST /base/{HOOKS}/generatepatches/patch?timeout=20s HTTP/1.1 \"GeneratePatchesRequest\""
            ),
        ]
    );
}

#[test]
fn an_extension_is_an_author_and_its_outage_is_never_recorded() {
    let folder = folder("patch.acme");
    let server = serve(&folder, |request| {
        let patch = BASE64_STANDARD.encode(r#"{"spec":{"template":{"spec":{"region":"any"}}}}"#);
        let uid = &request["items"][0]["uid"];
        let item = json!({"uid": uid, "patchType": "JSONMergePatch", "patch": patch});
        Some((
            200,
            json!({"status": "Success", "items": [item]}).to_string(),
        ))
    });
    let told = folder.check(&format!("explain ExampleCluster region {}", server.flags));
    let overwritten = "was any\n    by extension patch.acme at class.yaml:24\n";
    assert!(told.stdout.ends_with(overwritten), "{told:?}");

    let update = |server: Server| folder.run(&format!("test --update {}", server.flags));
    update(server).exits(0, &[]);
    update(serve(&folder, |_| Some((503, String::new())))).exits(1, &["not every case"]);
    assert!(folder.path().join("cluster.yaml.expected-objects").exists());
}

#[test]
fn a_failed_call_names_its_cause_at_the_patch() {
    let cases: [(&str, Answer, &str); 5] = [
        (
            "patch",
            |_| Some((200, r#"{"status":"Failure","message":"no racks"}"#.into())),
            "no racks",
        ),
        ("patch", |_| Some((302, String::new())), "answered HTTP 302"),
        (
            "patch",
            |_| Some((200, "<html>".into())),
            "gave no hook response",
        ),
        ("hasty", |_| None, "no answer within 1 s"),
        ("ptach", |_| None, "did you mean \"patch\"?"),
    ];
    for (handler, answer, cause) in cases {
        let folder = folder(&format!("{handler}.acme"));
        let server = serve(&folder, answer);
        folder
            .check(&format!("render {}", server.flags))
            .exits(1, &[cause, "class.yaml:24:"]);
    }
}

#[test]
fn a_server_that_the_ca_does_not_vouch_for_gets_no_request() {
    let folder = folder("patch.acme");
    let server = serve(&folder, |_| None);
    let other = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    folder.write("ca.pem", &other.cert.pem());
    folder
        .check(&format!("render {}", server.flags))
        .exits(1, &["extension-unreachable", "--extension-ca"]);
    assert_eq!(server.requests.try_iter().count(), 0);
}

#[test]
fn an_extension_that_was_not_given_is_an_error_that_names_it() {
    folder("patch.acme")
        .check("render")
        .exits(1, &["class.yaml:24:", "--extension acme=URL"]);
    folder("patch.topopach")
        .check("render")
        .exits(1, &["did you mean \"topopatch\"?"]);
}

#[test]
fn wrong_extension_flags_are_wrong_usage() {
    let cases = [
        ("--extension acme=https://127.0.0.1:1", "--extension-ca"),
        (
            "--extension acme=http://127.0.0.1:1 --extension-ca class.yaml",
            "must start with https://",
        ),
        (
            "--extension acme --extension-ca class.yaml",
            "expected NAME=URL",
        ),
        (
            "--extension acme=https://127.0.0.1:1 --extension-ca class.yaml",
            "holds no PEM certificate",
        ),
    ];
    for (flags, cause) in cases {
        folder("patch.acme")
            .check(&format!("render {flags}"))
            .exits(2, &[cause]);
    }
}

#[test]
fn a_wrong_setting_of_ours_is_reported_in_the_class() {
    let class = edited(
        NUTANIX_CLASS,
        "      settings:\n",
        "      settings:\n        skpi: x\n",
    );
    let ran = Folder::with(&class, NUTANIX_CLUSTER).check("validate --env");
    ran.exits(1, &["settings.skpi: unknown setting", "--> class.yaml:"]);
}
