//! Reaching an API server with the kubeconfigs that kubectl takes, played by servers on loopback.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;
use std::{fs, thread};

use base64::prelude::{BASE64_STANDARD, Engine};
use rcgen::{BasicConstraints, CertificateParams, ExtendedKeyUsagePurpose, IsCa, date_time_ymd};
use serde_json::{Value, json};

use crate::support::{CLASS, CLUSTER, Folder, Ran};
use crate::tls::{Listener, Pair, answer, listen, response};

const HOST: &str = "127.0.0.1";
const SECRET: &str = "hunter2";
const DIFF: &str = "diff --from-cluster --to class.yaml";
/// What `diff` says once it has had an answer from [`bare`].
const REACHED: &str = "Cluster API is not installed on this API server";

/// What an API server without Cluster API answers.
fn bare() -> String {
    response(404, "text/plain", "404 page not found")
}

/// A folder whose `kube/ca.crt` is `trusted`.
fn trusting(trusted: &Pair) -> Folder {
    let folder = Folder::with(CLASS, CLUSTER);
    folder.write("kube/ca.crt", &trusted.certificate.pem());
    folder
}

fn started() -> (Folder, Listener) {
    let pair = Pair::self_signed(HOST, |_| {});
    (trusting(&pair), pair.serve(None, bare()))
}

/// `cluster` is merged into one that trusts `ca.crt`.
fn config(server: &Listener, cluster: &Value, user: &Value) -> Value {
    let mut whole =
        json!({"server": format!("https://{}", server.address), "certificate-authority": "ca.crt"});
    json_patch::merge(&mut whole, cluster);
    json!({
        "current-context": "lab",
        "contexts": [{"name": "lab", "context": {"cluster": "hub", "user": "ann"}}],
        "clusters": [{"name": "hub", "cluster": whole}],
        "users": [{"name": "ann", "user": user}],
    })
}

fn diff(folder: &Folder, config: &Value) -> Ran {
    folder.write("kube/config", &config.to_string());
    folder.run(&format!("{DIFF} --kubeconfig kube/config"))
}

/// Asserts one line that has `words`, and neither a credential nor the name of a type.
#[track_caller]
fn says(ran: Ran, words: &str) {
    let said = ran.exits(2, &[words]).stderr;
    assert_eq!(said.lines().count(), 1, "{said}");
    assert!(!said.contains(SECRET) && !said.contains("Error"), "{said}");
}

fn plugin(folder: &Folder, script: &str) -> Value {
    folder.write("kube/bin/login", &format!("#!/bin/sh\n{script}\n"));
    let path = folder.path().join("kube/bin/login");
    fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
    json!({"exec": {"command": "bin/login", "args": null, "env": [{"name": "WHO", "value": SECRET}]}})
}

fn expire(params: &mut CertificateParams) {
    params.not_after = date_time_ymd(2001, 1, 1);
}

#[test]
fn a_server_is_trusted_as_kubectl_trusts_it() {
    let (own, ca) = (
        Pair::self_signed(HOST, |_| {}),
        Pair::self_signed("ca", |_| {}),
    );
    let (issued, named) = (
        ca.issue(HOST, |_| {}),
        Pair::self_signed("api.example", |_| {}),
    );
    let data = BASE64_STANDARD.encode(own.certificate.pem());
    let wrapped = format!("{}\n{}\n", &data[..64], &data[64..]);
    for (presented, trusted, cluster) in [
        (&own, &own, json!({})),
        (
            &issued,
            &ca,
            json!({"certificate-authority-data": "", "proxy-url": ""}),
        ),
        (&issued, &issued, json!({})),
        (
            &own,
            &ca,
            json!({"certificate-authority": null, "certificate-authority-data": wrapped}),
        ),
        (&named, &named, json!({"tls-server-name": "api.example"})),
        (
            &named,
            &ca,
            json!({"certificate-authority": null, "insecure-skip-tls-verify": true}),
        ),
    ] {
        let server = presented.serve(None, bare());
        says(
            diff(&trusting(trusted), &config(&server, &cluster, &json!({}))),
            REACHED,
        );
    }
}

#[test]
fn a_certificate_that_is_wrong_gets_no_request() {
    let [ca, own, twin] = ["ca", HOST, HOST].map(|name| Pair::self_signed(name, |_| {}));
    let [expired, early, for_clients] = [
        expire,
        |params: &mut CertificateParams| params.not_before = date_time_ymd(4000, 1, 1),
        |params: &mut CertificateParams| {
            params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ClientAuth];
        },
    ]
    .map(|edit| Pair::self_signed(HOST, edit));
    let as_ca =
        |params: &mut CertificateParams| params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    for (presented, trusted, fault) in [
        (
            &twin,
            &own,
            "is a CA certificate, and is not itself one of the trusted certificates",
        ),
        (&ca.issue(HOST, as_ca), &ca, "is a CA certificate"),
        (
            &ca.issue(HOST, |_| {}),
            &own,
            "is not signed by a trusted CA",
        ),
        (&ca, &ca, "is not for the name 127.0.0.1"),
        (
            &ca.issue("api.example", |_| {}),
            &ca,
            "is not for the name 127.0.0.1",
        ),
        (&expired, &expired, "has expired"),
        (&ca.issue(HOST, expire), &ca, "has expired"),
        (&early, &early, "is not valid yet"),
        (&for_clients, &for_clients, "has an extended key usage"),
    ] {
        let server = presented.serve(None, bare());
        let ran = diff(
            &trusting(trusted),
            &config(&server, &json!({}), &json!({"token": SECRET})),
        );
        says(
            ran,
            &format!(
                "cannot reach the API server at https://{}: its certificate {fault}",
                server.address
            ),
        );
        assert_eq!(server.heads.try_iter().count(), 0);
    }
}

#[test]
fn a_server_that_gives_no_answer_is_named_with_the_cause() {
    let pair = Pair::self_signed(HOST, |_| {});
    let plain = listen(|mut socket, _| {
        socket
            .write_all(response(400, "text/plain", "").as_bytes())
            .unwrap();
        socket
    });
    let answering = |status, media| pair.serve(None, response(status, media, SECRET));
    for (server, cause) in [
        (plain, "it does not speak TLS, and may serve plain HTTP"),
        (
            answering(401, "application/json"),
            "it does not accept the credentials",
        ),
        (
            answering(200, "text/html"),
            "it answers HTTP 200 OK, and not in Kubernetes' JSON",
        ),
        (
            answering(502, "text/html"),
            "it answers HTTP 502 Bad Gateway",
        ),
        (
            pair.serve(None, "SSH-2.0\r\n\r\n".into()),
            "it does not answer in HTTP",
        ),
        (
            pair.serve(Some(&pair), bare()),
            "it requires a client certificate",
        ),
    ] {
        let ran = diff(
            &trusting(&pair),
            &config(&server, &json!({}), &json!({"token": SECRET})),
        );
        says(
            ran,
            &format!("the API server at https://{}: {cause}", server.address),
        );
    }
}

/// An address on loopback that refuses connections for as long as the socket is held.
fn refusing() -> (tokio::net::TcpSocket, String) {
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let address = socket.local_addr().unwrap().to_string();
    (socket, address)
}

#[test]
fn a_refused_connection_is_told_without_the_login_in_the_address() {
    let ((folder, server), (_held, closed)) = (started(), refusing());
    let refused = |cluster| diff(&folder, &config(&server, &cluster, &json!({})));
    says(
        refused(json!({"server": format!("https://ann:{SECRET}@{closed}")})),
        &format!("cannot reach the API server at https://{closed}: the connection was refused"),
    );
    says(
        refused(json!({"proxy-url": format!("http://ann:{SECRET}@{closed}")})),
        &format!("cannot connect through the proxy http://{closed}: the connection was refused"),
    );
}

#[test]
fn each_kind_of_token_reaches_the_server() {
    let (folder, server) = started();
    folder.write("kube/token", &format!("{SECRET}\n"));
    let exec = plugin(&folder, r#"echo "{\"status\": {\"token\": \"$WHO\"}}""#);
    for user in [
        json!({"token": SECRET, "client-certificate": "", "as": null}),
        json!({"tokenFile": "token"}),
        json!({"tokenFile": "token", "token": "stale"}),
        json!({"tokenFile": "absent", "token": SECRET, "exec": {"command": "/absent"}}),
        json!({"auth-provider": {"name": "oidc", "config": {"id-token": SECRET}}}),
        exec,
    ] {
        says(diff(&folder, &config(&server, &json!({}), &user)), REACHED);
        let head = server.heads.try_iter().last().unwrap();
        assert!(
            head.contains(&format!("authorization: Bearer {SECRET}")),
            "{user}: {head}"
        );
    }
}

#[test]
fn a_client_certificate_comes_from_files_from_data_or_from_a_plugin() {
    let pair = Pair::self_signed(HOST, |_| {});
    let (folder, server) = (trusting(&pair), pair.serve(Some(&pair), bare()));
    let ann = pair.issue("ann", |_| {});
    let (certificate, key) = (ann.certificate.pem(), ann.key.serialize_pem());
    let parameters =
        "-----BEGIN EC PARAMETERS-----\nBggqhkjOPQMBBw==\n-----END EC PARAMETERS-----\n";
    folder.write(
        "kube/ann.pem",
        &format!("{parameters}{key}{certificate}").replace('\n', "\r\n"),
    );
    let status = json!({"status": {"clientCertificateData": certificate, "clientKeyData": key}});
    let [certificate, key] = [certificate, key].map(|pem| BASE64_STANDARD.encode(pem));
    for user in [
        json!({"client-certificate": "ann.pem", "client-key": "ann.pem"}),
        json!({"client-certificate-data": certificate, "client-key-data": key}),
        plugin(&folder, &format!("printf %s '{status}'")),
    ] {
        says(diff(&folder, &config(&server, &json!({}), &user)), REACHED);
    }
}

#[test]
fn a_server_may_have_a_path_or_lack_a_scheme() {
    let (folder, server) = started();
    let plain = listen(|mut socket, log| {
        answer(&mut socket, log, &bare());
        socket
    });
    let head = |server: &Listener, cluster| {
        says(
            diff(
                &folder,
                &config(server, &cluster, &json!({"token": SECRET})),
            ),
            REACHED,
        );
        server.heads.try_iter().last().unwrap()
    };
    let below = head(
        &server,
        json!({"server": format!("https://{}/k8s/c-1/", server.address)}),
    );
    assert!(
        below.starts_with("GET /k8s/c-1/apis/cluster.x-k8s.io/"),
        "{below}"
    );
    assert!(head(&server, json!({"server": server.address})).contains(SECRET));
    let unprotected = json!({"server": plain.address, "certificate-authority": null});
    assert!(!head(&plain, unprotected).contains(SECRET));
}

#[test]
fn a_proxy_leads_to_a_server_that_only_it_can_resolve() {
    let pair = Pair::self_signed("api.example", |_| {});
    let (folder, server) = (trusting(&pair), pair.serve(None, bare()));
    let join = move |socket: TcpStream| {
        let onward = TcpStream::connect(server.address).unwrap();
        for (from, to) in [(&socket, &onward), (&onward, &socket)] {
            let [mut from, mut to] = [from, to].map(|end| end.try_clone().unwrap());
            thread::spawn(move || io::copy(&mut from, &mut to));
        }
        // The copies are the only readers from here on.
        loop {
            thread::park();
        }
    };
    let tunnel = listen(move |mut socket, log| {
        answer(&mut socket, log, "HTTP/1.1 200 OK\r\n\r\n");
        join(socket)
    });
    let socks = listen(move |mut socket, _| {
        let greeting: (usize, &[u8]) = (3, &[5, 0]);
        for (length, reply) in [
            greeting,
            (7 + "api.example".len(), &[5, 0, 0, 1, 0, 0, 0, 0, 0, 0]),
        ] {
            socket.read_exact(&mut vec![0; length]).unwrap();
            socket.write_all(reply).unwrap();
        }
        join(socket)
    });
    for url in [
        format!("http://ann:p%40ss@{}", tunnel.address),
        format!("socks5://{}", socks.address),
    ] {
        let cluster = json!({"server": "https://api.example", "proxy-url": url});
        says(
            diff(&folder, &config(&server, &cluster, &json!({}))),
            REACHED,
        );
    }
    let head = tunnel.heads.recv().unwrap();
    assert!(head.starts_with("CONNECT api.example:443"), "{head}");
    assert!(head.contains(&BASE64_STANDARD.encode("ann:p@ss")), "{head}");
}

#[test]
fn the_files_of_the_variable_are_merged_and_the_first_wins() {
    let (folder, server) = started();
    let first = "\u{feff}current-context: ''\r\nclusters: null\r\ncontexts:\r\n- {name: spare, context: {}}\r\n\
                 users:\r\n- name: ann\r\n  user: {tokenFile: token}\r\n";
    let second = config(&server, &json!({}), &json!({"token": "later"}));
    let tabbed = serde_json::to_string_pretty(&second)
        .unwrap()
        .replace("  ", "\t");
    (folder.write("own/config", first).write("own/token", SECRET))
        .write("kube/config", &tabbed)
        .write("empty", "");
    let mut command = folder.command(DIFF);
    command.env("KUBECONFIG", "absent::empty:own/config:kube/config");
    // A server on loopback is not behind the environment's proxy.
    let (_held, closed) = refusing();
    says(Ran::of(command.env("HTTPS_PROXY", closed)), REACHED);
    assert!(server.heads.recv().unwrap().contains(SECRET));
    says(
        Ran::of(command.args(["--context", "prod"])),
        "has no context \"prod\"",
    );
    says(
        Ran::of(command.env("KUBECONFIG", "absent")),
        "no file of $KUBECONFIG exists",
    );
}

#[test]
fn a_kubeconfig_that_cannot_be_used_is_told_by_its_field() {
    let (folder, server) = started();
    folder.write(
        "kube/other.key",
        &Pair::self_signed("other", |_| {}).key.serialize_pem(),
    );
    for (cluster, cause) in [
        (json!({"server": null}), "its cluster has no server"),
        (
            json!({"server": "ftp://a"}),
            "its server is not an https:// or http:// URL",
        ),
        (
            json!({"certificate-authority": "absent"}),
            "cannot read the certificate-authority kube/absent",
        ),
        (
            json!({"certificate-authority": "config"}),
            "certificate-authority holds no valid PEM",
        ),
        (
            json!({"certificate-authority-data": "?"}),
            "certificate-authority-data is not base64",
        ),
        (
            json!({"proxy-url": format!("ftp://a:{SECRET}@b")}),
            "proxy-url is not an http://",
        ),
        (
            json!({"tls-server-name": "a b"}),
            "tls-server-name is not a host name",
        ),
    ] {
        says(diff(&folder, &config(&server, &cluster, &json!({}))), cause);
    }
    let user = |user| diff(&folder, &config(&server, &json!({}), &user));
    for (given, cause) in [
        (
            json!({"token": [SECRET]}),
            "the field token of the user \"ann\" is not valid",
        ),
        (
            json!({"token": format!("{SECRET}\nb")}),
            "the token has a line break",
        ),
        (
            json!({"tokenFile": "absent"}),
            "cannot read the tokenFile kube/absent",
        ),
        (json!({"client-certificate": "ca.crt"}), "but no client-key"),
        (
            json!({"client-certificate": "ca.crt", "client-key": "ca.crt"}),
            "no unencrypted PEM private key",
        ),
        (
            json!({"client-certificate": "ca.crt", "client-key": "other.key"}),
            "is not the key of",
        ),
        (
            json!({"exec": {"command": "./absent"}}),
            "cannot run the exec plugin kube/./absent",
        ),
        (
            json!({"auth-provider": {"name": "azure"}}),
            "the auth-provider azure gives no token",
        ),
    ] {
        says(user(given), cause);
    }
    says(
        user(plugin(&folder, "echo $WHO; exit 3")),
        "login failed (exit status: 3)",
    );
    says(
        user(plugin(&folder, "echo [$WHO")),
        "printed no valid ExecCredential",
    );
}

#[test]
fn the_server_logs_why_it_cannot_watch_or_lead() {
    let pair = Pair::self_signed(HOST, |_| {});
    let server = pair.serve(None, response(401, "application/json", "{}"));
    let folder = trusting(&pair);
    folder.write(
        "kube/config",
        &config(&server, &json!({}), &json!({"token": SECRET})).to_string(),
    );
    let mut command = folder.command("serve --listen 127.0.0.1:0 --kubeconfig kube/config");
    let mut process = command
        .stdout(Stdio::null())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let mut log = BufReader::new(process.stderr.take().unwrap())
        .lines()
        .map(Result::unwrap);
    let lines =
        ["cannot watch", "cannot use the Lease"].map(|what| log.find(|line| line.contains(what)));
    process.kill().unwrap();
    process.wait().unwrap();
    let cause = format!(
        "error=cannot log in to the API server at https://{}: it does not accept",
        server.address
    );
    for line in lines.map(Option::unwrap) {
        assert!(line.contains(&cause) && !line.contains(SECRET), "{line}");
    }
}
