//! `topopatch preflight`: where its login comes from and goes to, and what it prints.

use std::net::TcpListener;

use base64::prelude::{BASE64_STANDARD, Engine};

use crate::support::{Folder, NUTANIX_CLASS, NUTANIX_CLUSTER, Ran, edited};
use crate::tls::{Listener, Pair, response};

const PASSWORD: &str = "correct-horse";
const EMPTY: &str = r#"{"metadata": {"totalAvailableResults": 0}}"#;
const SECRET: &str = r#"
apiVersion: v1
kind: Secret
metadata: {name: demo-prism-central}
stringData:
  credentials: '[{"type": "basic_auth", "data": {"prismCentral": {"username": "ann", "password": "${PASSWORD}"}}}]'
"#;

struct Site {
    folder: Folder,
    prism: Listener,
    /// Where the Cluster's endpoint is, so that no probe leaves the machine.
    endpoint: TcpListener,
    certificate: String,
}

impl Site {
    /// A Prism Central that gives every request this answer.
    fn new(status: u16, body: &str) -> Self {
        let pair = Pair::self_signed("127.0.0.1", |_| {});
        let site = Self {
            folder: Folder::with(NUTANIX_CLASS, ""),
            prism: pair.serve(None, response(status, "application/json", body)),
            endpoint: TcpListener::bind("127.0.0.1:0").unwrap(),
            certificate: pair.certificate.pem(),
        };
        let (prism, endpoint) = (site.prism.address, site.endpoint.local_addr().unwrap());
        let variable = regex::Regex::new(r"\$\{\w+:=([^}]*)\}").unwrap();
        let cluster = variable
            .replace_all(NUTANIX_CLUSTER, "$1")
            .replace("192.0.2.10", "localhost");
        let cluster = edited(&cluster, "prism.example.com:9440", &prism.to_string());
        let cluster = edited(
            &cluster,
            "port: 6443",
            &format!("port: {}", endpoint.port()),
        );
        let bundle = BASE64_STANDARD.encode(&site.certificate);
        let cluster = edited(
            &cluster,
            "prismCentralEndpoint:\n",
            &format!("prismCentralEndpoint:\n            additionalTrustBundle: {bundle}\n"),
        );
        let cluster = edited(&cluster, "virtualIP: {}", "");
        site.folder
            .write("cluster.yaml", &cluster)
            .write("template.yaml", SECRET);
        site.folder
            .write("secret.yaml", &edited(SECRET, "${PASSWORD}", PASSWORD));
        site
    }

    fn run(&self, arguments: &str, environment: &[(&str, &str)]) -> Ran {
        let arguments = format!("preflight -f class.yaml cluster.yaml {arguments}");
        let ran = Ran::of(
            self.folder
                .command(arguments.trim())
                .envs(environment.iter().copied()),
        );
        let encoded = BASE64_STANDARD.encode(format!("ann:{PASSWORD}"));
        for secret in [PASSWORD, &encoded, "marker"] {
            assert!(
                !ran.stdout.contains(secret) && !ran.stderr.contains(secret),
                "{ran:?}"
            );
        }
        ran
    }

    fn requests(&self) -> usize {
        self.prism.heads.try_iter().count()
    }
}

fn login(endpoint: &str) -> [(&str, &str); 3] {
    [
        ("NUTANIX_ENDPOINT", endpoint),
        ("NUTANIX_USER", "ann"),
        ("NUTANIX_PASSWORD", PASSWORD),
    ]
}

#[test]
fn a_finding_has_its_line_and_the_run_ends_with_a_summary() {
    let site = Site::new(200, EMPTY);
    let ran = site.run("secret.yaml", &[]).exits(
        1,
        &[
            "error[prism-element]",
            "--> cluster.yaml:",
            "name: \"pe-1\"",
            "warning[endpoint-in-use]",
        ],
    );
    let (_, summary) = ran.stderr.split_once("\nChecked: 1 login,").unwrap();
    assert!(
        summary.contains("\nNot checked, for lack of an answer: 1 subnet,"),
        "{summary}"
    );

    let findings = site.run("secret.yaml -o json", &[]).json();
    let image = findings["findings"]
        .as_array()
        .unwrap()
        .iter()
        .find(|f| f["code"] == "prism-image");
    let cluster = std::fs::read_to_string(site.folder.path().join("cluster.yaml")).unwrap();
    let line = usize::try_from(image.unwrap()["line"].as_u64().unwrap()).unwrap();
    assert!(
        cluster
            .lines()
            .nth(line - 1)
            .unwrap()
            .contains("ubuntu-24.04")
    );
    assert!(
        site.run("secret.yaml -o github", &[])
            .stdout
            .contains("::error file=cluster.yaml,line=")
    );
}

#[test]
fn what_has_not_changed_is_not_asked() {
    let site = Site::new(200, EMPTY);
    site.run("--previous cluster.yaml", &[])
        .exits(0, &["Checked: nothing.", "have not changed: 1 login"]);
    assert_eq!(site.requests(), 0);
}

#[test]
fn the_environments_login_goes_only_to_the_environments_host() {
    let (site, other) = (Site::new(401, "marker"), Site::new(401, ""));
    let (own, others) = (
        site.prism.address.to_string(),
        other.prism.address.to_string(),
    );
    site.run("", &login(&others))
        .exits(1, &["prism-unreachable", "not among the allowed hosts"]);
    site.run(&format!("--allow-host {own}"), &login(&others))
        .exits(1, &["there is no login"]);
    assert_eq!(site.requests() + other.requests(), 0);
    site.run("", &login(&own)).exits(1, &["refuses the login"]);
    assert_eq!(site.requests(), 1);
}

#[test]
fn a_substituted_password_goes_only_to_an_allowed_host() {
    let (site, password) = (Site::new(401, "marker"), [("PASSWORD", PASSWORD)]);
    site.run("template.yaml", &password)
        .exits(1, &["there is no login"]);
    site.run("template.yaml --env", &password)
        .exits(1, &["add --allow-host 127.0.0.1:"]);
    assert_eq!(site.requests(), 0);
    let allowed = format!("template.yaml --env --allow-host {}", site.prism.address);
    site.run(&allowed, &password)
        .exits(1, &["refuses the login"]);
    assert_eq!(site.requests(), 1);
}

#[test]
fn an_outage_is_one_finding_for_all_clusters() {
    let site = Site::new(500, "marker");
    let read = |name| std::fs::read_to_string(site.folder.path().join(name)).unwrap();
    let second = format!("{}\n---{}", read("cluster.yaml"), read("secret.yaml"));
    site.folder.write(
        "second.yaml",
        &second
            .replace("demo", "second")
            .replace("localhost", "second.invalid"),
    );
    // The first Cluster does not want to hear of it.
    let skip = "metadata:\n  annotations: {topopatch.io/skip-preflight: prism-unreachable}\n";
    let third = second
        .replace("demo", "third")
        .replace("localhost", "third.invalid");
    site.folder.write("third.yaml", &third).write(
        "cluster.yaml",
        &edited(&read("cluster.yaml"), "metadata:\n", skip),
    );
    let report = site
        .run("secret.yaml second.yaml third.yaml -o json", &[])
        .exits(1, &["Checked: nothing."])
        .json();
    let findings = report["findings"].as_array().unwrap().iter();
    let errors: Vec<_> = findings
        .filter(|found| found["severity"] == "error")
        .collect();
    assert_eq!((errors.len(), site.requests()), (1, 1), "{errors:#?}");
    assert!(
        errors[0]["message"]
            .as_str()
            .unwrap()
            .contains(&site.prism.address.to_string())
    );
}

#[test]
fn a_server_that_lists_nothing_fails_the_run() {
    for status in [403, 404] {
        let site = Site::new(status, "marker");
        site.run("secret.yaml", &[])
            .exits(1, &["error[prism-unreachable]", "Checked: nothing."]);
        assert_eq!(site.requests(), 2);
    }
}

#[test]
fn an_input_without_a_cluster_fails_with_its_cause() {
    let folder = Folder::with(
        NUTANIX_CLASS,
        &edited(NUTANIX_CLUSTER, "kind: Cluster\n", "kind: cluster\n"),
    );
    folder.check("preflight --env").exits(1, &["misspelt-type"]);
    folder
        .run("preflight -f class.yaml")
        .exits(2, &["holds no Cluster"]);
}
