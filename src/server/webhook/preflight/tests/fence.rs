//! Each rule that keeps the webhook from leaking a Secret, or from scanning a network.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use tokio::net::TcpListener;

use super::{IMAGE, PASSWORD, PRISM, Setup, healthy, secret};
use crate::analysis::preflight::Caller;
use crate::clients::fence::Address;
use crate::testing::prism::{self, Seen, Server, reply};

fn address(server: &Server) -> Address {
    server.address.to_string().parse().unwrap()
}

fn has_login(seen: &Seen) -> bool {
    seen.headers.contains_key("authorization")
}

/// Asserts that the request is admitted with this warning, and that nothing was read or sent.
async fn is_fenced(setup: Setup, server: &Server, warning: &str) {
    let (verdict, read) = setup.review_by(&Caller::new(setup.fence.clone())).await;
    verdict.allows(&[warning]);
    assert!(!read.contains(&"Secret".to_owned()), "{read:?}");
    assert!(server.seen().is_empty());
}

#[tokio::test]
async fn only_a_listed_host_and_port_is_called() {
    let (server, other) = (healthy().await, healthy().await);
    let mut setup = Setup::new(&server);
    setup.fence.hosts = vec![address(&other)];
    is_fenced(setup, &server, "is not among the allowed hosts").await;
}

#[tokio::test]
async fn a_secret_is_read_only_for_someone_who_may_read_it() {
    let server = healthy().await;
    let setup = Setup {
        user: "guest",
        ..Setup::new(&server)
    };
    is_fenced(
        setup,
        &server,
        "you may not read the Secret demo-prism-central",
    )
    .await;
}

#[tokio::test]
async fn no_secret_of_another_namespace_is_read_and_none_of_the_providers() {
    let server = healthy().await;
    let from_class = |reference: Value| {
        let prism = json!({"address": "127.0.0.1", "port": server.address.port(), "credentialRef": reference});
        // A class that sets the address itself, and calls no patch of ours.
        Setup::new(&server)
            .with("ClusterClass.spec.patches", &Value::Null)
            .with("Cluster.spec.topology.variables", &Value::Null)
            .with(
                "NutanixClusterTemplate.spec.template.spec.prismCentral",
                &prism,
            )
    };
    let elsewhere =
        from_class(json!({"kind": "Secret", "name": "demo-prism-central", "namespace": "other"}));
    let elsewhere = elsewhere.with("Secret.metadata.namespace", &json!("other"));
    is_fenced(elsewhere, &server, "is not in the Cluster's namespace").await;
    is_fenced(from_class(Value::Null), &server, "names no Secret").await;
}

#[tokio::test]
async fn loopback_is_refused_by_address_and_by_name() {
    let server = healthy().await;
    for host in ["127.0.0.1", "[::ffff:127.0.0.1]", "localhost"] {
        let listed = format!("{host}:{}", server.address.port());
        let mut setup =
            Setup::new(&server).with(PRISM, &json!({"url": format!("https://{listed}")}));
        (setup.fence.hosts, setup.fence.allows_loopback) = (vec![listed.parse().unwrap()], false);
        setup.review().await.allows(&["it has a loopback"]);
    }
    assert!(server.seen().is_empty());
}

#[tokio::test]
async fn no_redirect_and_no_link_is_followed() {
    let other = healthy().await;
    let url = format!(
        "https://{}/api/prism/v4.2/config/domain-managers",
        other.address
    );
    let location = url.clone();
    let redirecting = Server::start(move |_| reply(307, &[("location", &location)], "")).await;
    let page =
        json!({"metadata": {"totalAvailableResults": 0, "links": [{"rel": "next", "href": url}]}});
    let linking = Server::start(move |_| reply(200, &[], page.to_string())).await;
    for server in [redirecting, linking] {
        let mut setup = Setup::new(&server);
        setup.fence.hosts.push(address(&other));
        assert!(!setup.review().await.lines.is_empty() && !server.seen().is_empty());
    }
    assert!(other.seen().is_empty());
}

#[tokio::test]
async fn a_login_needs_a_verified_certificate_unless_the_operator_waives_that() {
    let (server, other) = (healthy().await, healthy().await);
    let bundle = json!({"additionalTrustBundle": BASE64_STANDARD.encode(&other.certificate)});
    Setup::new(&server)
        .with(PRISM, &bundle)
        .review()
        .await
        .allows(&["its certificate is not signed"]);
    let insecure = || {
        Setup::new(&server).with(
            PRISM,
            &json!({"insecure": true, "additionalTrustBundle": null}),
        )
    };
    is_fenced(
        insecure(),
        &server,
        "is not allowed to get a login without verified TLS",
    )
    .await;
    let mut waived = insecure();
    waived.fence.insecure_hosts = vec![address(&server)];
    waived.review().await.allows(&[]);
}

#[tokio::test]
async fn skipping_sends_nothing() {
    let server = healthy().await;
    for annotation in [
        json!({"topopatch.io/skip-preflight": "all"}),
        json!({"topopatch.io/skip-preflight": "prism-login"}),
        json!({"preflight.cluster.caren.nutanix.com/skip": "All"}),
        json!({"preflight.cluster.caren.nutanix.com/skip": "NutanixCredentials"}),
    ] {
        let setup = Setup::new(&server).with("Cluster.metadata.annotations", &annotation);
        is_fenced(setup, &server, "[preflight-skipped]").await;
    }
}

#[tokio::test]
async fn only_a_uuid_enters_a_path() {
    let mut entities = prism::entities();
    entities["config/clusters"][0]["extId"] = json!("../../../../iam/v4.0/authn/users?");
    let server = Server::start(move |request| prism::list(&entities, request)).await;
    let verdict = Setup::new(&server).review().await;
    assert!(
        verdict
            .lines
            .iter()
            .any(|line| line.contains("does not have the expected form"))
    );
    assert!(
        server
            .seen()
            .iter()
            .all(|seen| !seen.target.contains("iam"))
    );
}

#[tokio::test]
async fn a_body_and_a_list_have_a_limit() {
    let server = Server::start(|_| reply(200, &[], vec![b' '; (8 << 20) + 1])).await;
    Setup::new(&server)
        .review()
        .await
        .allows(&["its answer is too large"]);

    let entities = prism::entities();
    let endless = json!({"data": [{}], "metadata": {"totalAvailableResults": 5001}}).to_string();
    let is_whole_list =
        |seen: &Seen| seen.target.contains("/images?") && !seen.target.contains("$filter");
    let server = Server::start(move |request| {
        if is_whole_list(request) {
            reply(200, &[], endless.clone())
        } else {
            prism::list(&entities, request)
        }
    });
    let server = server.await;
    // A name can still be asked for.
    Setup::new(&server)
        .with(IMAGE, &json!("gone"))
        .review()
        .await
        .refuses(&["[prism-image]"]);
    assert_eq!(
        server
            .seen()
            .iter()
            .filter(|seen| is_whole_list(seen))
            .count(),
        1
    );
}

#[tokio::test]
async fn the_endpoint_is_never_probed() {
    let (server, endpoint) = (
        healthy().await,
        TcpListener::bind("127.0.0.1:0").await.unwrap(),
    );
    let at = endpoint.local_addr().unwrap();
    let own = json!({"host": "localhost", "port": at.port(), "virtualIP": null});
    let mut setup = Setup::new(&server).with("clusterConfig.nutanix.controlPlaneEndpoint", &own);
    setup
        .fence
        .hosts
        .push(format!("localhost:{}", at.port()).parse().unwrap());
    setup.review().await.allows(&[]);
    assert!(endpoint.into_std().unwrap().accept().is_err());
}

/// The example with `registry` as its mirror. The Secret trusts all of `trusted`.
fn mirrored(prism: &Server, url: &str, trusted: &[&Server]) -> Setup {
    let mirror = json!({"url": url, "credentials": {"secretRef": {"name": "hub"}}});
    let mut setup = Setup::new(prism).with("clusterConfig.globalImageRegistryMirror", &mirror);
    let ca: String = trusted
        .iter()
        .map(|server| server.certificate.as_str())
        .collect();
    setup.objects.push(secret(
        "hub",
        &json!({"username": "ann", "password": PASSWORD, "ca.crt": ca}),
    ));
    setup
}

#[tokio::test]
async fn a_token_realm_must_be_listed_too() {
    let realm = Server::start(|_| reply(200, &[], r#"{"access_token": "granted"}"#)).await;
    let challenge = format!(
        r#"Bearer service="hub", realm="https://{}/token""#,
        realm.address
    );
    let registry = Server::start(move |request| match request.headers.get("authorization") {
        Some(given) if given == "Bearer granted" => reply(200, &[], ""),
        _ => reply(401, &[("www-authenticate", &challenge)], ""),
    });
    let (prism, registry) = (healthy().await, registry.await);
    let mut setup = mirrored(
        &prism,
        &format!("https://{}/team", registry.address),
        &[&registry, &realm],
    );
    setup.fence.hosts.push(address(&registry));
    setup
        .review()
        .await
        .allows(&["is not among the allowed hosts"]);
    assert!(realm.seen().is_empty());
    setup.fence.hosts.push(address(&realm));
    setup.review().await.allows(&[]);
    assert_eq!(
        (&*realm.seen()[0].target, &*registry.seen()[0].target),
        ("/token?service=hub", "/v2/")
    );
}

#[tokio::test]
async fn a_refused_registry_login_is_a_warning() {
    let registry =
        Server::start(|_| reply(401, &[("www-authenticate", "Basic realm=\"hub\"")], "")).await;
    let mut setup = mirrored(
        &healthy().await,
        &format!("https://{}", registry.address),
        &[&registry],
    );
    setup.fence.hosts.push(address(&registry));
    setup.review().await.allows(&["[registry-login]"]);
    assert_eq!(
        registry.seen().iter().map(has_login).collect::<Vec<_>>(),
        [false, true]
    );
}

#[tokio::test]
async fn no_login_goes_over_plain_http() {
    use tokio::io::{AsyncReadExt, AsyncWriteExt};

    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let at = listener.local_addr().unwrap();
    let (log, heads) = std::sync::mpsc::channel();
    tokio::spawn(async move {
        while let Ok((mut socket, _)) = listener.accept().await {
            let mut head = vec![0; 4096];
            let length = socket.read(&mut head).await.unwrap();
            log.send(String::from_utf8_lossy(&head[..length]).contains("authorization"))
                .unwrap();
            let answer = b"HTTP/1.1 401 X\r\nconnection: close\r\ncontent-length: 0\r\n\r\n";
            socket.write_all(answer).await.unwrap();
        }
    });
    let prism = healthy().await;
    let mut setup = mirrored(&prism, &format!("http://{at}"), &[&prism]);
    setup.fence.hosts.push(at.to_string().parse().unwrap());
    setup
        .review()
        .await
        .allows(&["is not allowed to get a login without verified TLS"]);
    assert_eq!(heads.try_iter().collect::<Vec<_>>(), [false]);
    setup
        .fence
        .insecure_hosts
        .push(at.to_string().parse().unwrap());
    setup.review().await.allows(&["[registry-login]"]);
    assert_eq!(heads.try_iter().collect::<Vec<_>>(), [false, true]);
}
