//! Runs the script that a patch delivers, under a temporary root, against a mock on loopback.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::process::Command;
use std::{fs, thread};

use tempfile::TempDir;

use super::{NODEADM, patched};

const FEATURES: &str = "etc/kubernetes/node-feature-discovery/features.d/placementgroup";
const TOKEN: (&str, &str) = ("PUT /latest/api/token", "secret");
const PARTITION: &str = "GET /latest/meta-data/placement/partition-number";
const GROUP: &str = "GET /latest/meta-data/placement/group-name";
/// In place of a body: the mock keeps the connection open and says nothing.
const SILENCE: &str = "(silence)";

struct Node(TempDir);

impl Node {
    /// The copy has no default address, so it can reach nothing but the mock that it is given.
    fn new() -> Self {
        let variables = "clusterConfig: {}, workerConfig: {eks: {placementGroup: {name: a}}}";
        let spec = patched("eks", variables, NODEADM, "{}");
        let script = spec["files"][0]["content"].as_str().unwrap();
        let (before, rest) = script.split_once("${TOPOPATCH_METADATA_URL:-").unwrap();
        let (_, after) = rest.split_once('}').unwrap();
        let copy = format!("{before}${{TOPOPATCH_METADATA_URL:?}}{after}");
        assert!(!copy.contains("://") && !copy.contains("169.254"));

        let root = TempDir::new().unwrap();
        fs::write(root.path().join("script"), copy).unwrap();
        Self(root)
    }

    /// Runs the script, which must succeed, and returns the labels that it leaves.
    fn boot(&self, answers: &'static [(&str, &str)]) -> String {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        thread::spawn(move || {
            for stream in listener.incoming() {
                thread::spawn(move || answer(&stream.unwrap(), answers));
            }
        });
        let output = Command::new("bash")
            .arg(self.0.path().join("script"))
            .env_clear()
            .env("PATH", std::env::var_os("PATH").unwrap())
            .env("TOPOPATCH_ROOT", self.0.path())
            .env("TOPOPATCH_METADATA_URL", url)
            .output()
            .unwrap();
        assert!(output.status.success(), "{output:?}");
        fs::read_to_string(self.0.path().join(FEATURES)).unwrap()
    }
}

/// Like the real service, it demands a lifetime for a token and the token for anything else.
fn answer(mut stream: &TcpStream, answers: &[(&str, &str)]) {
    let mut lines = BufReader::new(stream).lines().map_while(Result::ok);
    let head: Vec<_> = lines.by_ref().take_while(|line| !line.is_empty()).collect();
    let request = head[0].trim_end_matches(" HTTP/1.1");
    let credential = if request == TOKEN.0 {
        "X-aws-ec2-metadata-token-ttl-seconds: ".to_owned()
    } else {
        format!("X-aws-ec2-metadata-token: {}", TOKEN.1)
    };
    let authorised = head.iter().any(|line| line.starts_with(&credential));
    let (status, body) = match answers.iter().find(|(known, _)| *known == request) {
        _ if !authorised => ("401 Unauthorized", "unauthorized"),
        Some((_, SILENCE)) => return lines.for_each(drop),
        Some((_, body)) => ("200 OK", *body),
        None => ("404 Not Found", "missing"),
    };
    let length = body.len();
    write!(
        stream,
        "HTTP/1.1 {status}\r\nContent-Length: {length}\r\n\r\n{body}"
    )
    .unwrap();
}

/// Appending would repeat each label, and keep one that no longer holds.
#[test]
fn a_second_run_replaces_the_labels() {
    let node = Node::new();
    for _ in 0..2 {
        assert_eq!(
            node.boot(&[TOKEN, (PARTITION, "3"), (GROUP, "hpc_1.a")]),
            "feature.node.kubernetes.io/partition=3\n\
             feature.node.kubernetes.io/aws-placement-group=hpc_1.a\n"
        );
    }
    assert_eq!(
        node.boot(&[TOKEN, (GROUP, "spread")]),
        "feature.node.kubernetes.io/aws-placement-group=spread\n"
    );
}

/// A group's name may have 255 characters and spaces, and a label's value may not.
#[test]
fn a_name_that_is_no_label_value_is_left_out() {
    const LONG: &str = "0123456789012345678901234567890123456789012345678901234567890123";
    let node = Node::new();
    let partition = "feature.node.kubernetes.io/partition=1\n";
    assert_eq!(
        node.boot(&[TOKEN, (PARTITION, "1"), (GROUP, LONG)]),
        partition
    );
    assert_eq!(
        node.boot(&[TOKEN, (PARTITION, "1"), (GROUP, "my group")]),
        partition
    );
    assert_eq!(node.boot(&[TOKEN, (PARTITION, ""), (GROUP, "a\nb=c")]), "");
}

/// A failure would stop the commands after it, and a request without a limit would hang the boot.
#[test]
fn a_refusing_or_silent_service_does_not_hold_up_the_node() {
    let node = Node::new();
    assert_eq!(node.boot(&[]), "");
    assert_eq!(
        node.boot(&[TOKEN, (PARTITION, SILENCE), (GROUP, "hpc")]),
        "feature.node.kubernetes.io/aws-placement-group=hpc\n"
    );
}
