//! Only a definite answer refuses an edit.

use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::json;

use super::{IMAGE, Setup, healthy, login};
use crate::analysis::preflight::Caller;
use crate::testing::prism::{self, Server, reply};

/// Answers a request for images with `status` and `body`.
async fn failing_for_images(status: u16, body: &'static str) -> Server {
    let entities = prism::entities();
    let answer = move |request: &prism::Seen| {
        if request.target.contains("/images") {
            reply(status, &[("retry-after", "0")], body)
        } else {
            prism::list(&entities, request)
        }
    };
    Server::start(answer).await
}

#[tokio::test]
async fn a_failed_list_is_a_warning_that_quotes_no_body() {
    let answers = [
        (403, "marker"),
        (404, "marker"),
        (429, "marker"),
        (500, "marker"),
        (200, "<marker>"),
        (200, "{}"),
        (200, r#"{"metadata": {"totalAvailableResults": 7}}"#),
    ];
    let all = answers.map(|(status, body)| async move {
        let server = failing_for_images(status, body).await;
        let verdict = Setup::new(&server)
            .with(IMAGE, &json!("gone"))
            .review()
            .await;
        assert!(verdict.is_allowed && !verdict.lines.is_empty(), "{status}");
        for line in verdict.lines {
            assert!(
                line.contains("[not-checked]") && !line.contains("marker"),
                "{line}"
            );
        }
    });
    futures::future::join_all(all).await;
}

#[tokio::test]
async fn a_busy_server_is_asked_once_more() {
    for (status, body) in [(429, ""), (400, r#"{"errorGroup": "RATE_LIMIT_EXCEEDED"}"#)] {
        let (entities, is_first) = (prism::entities(), AtomicBool::new(true));
        let server = Server::start(move |request| {
            if is_first.swap(false, Ordering::Relaxed) {
                reply(status, &[("retry-after", "0")], body)
            } else {
                prism::list(&entities, request)
            }
        });
        Setup::new(&server.await).review().await.allows(&[]);
    }
    let server = Server::start(|_| reply(503, &[("retry-after", "0")], "")).await;
    Setup::new(&server)
        .review()
        .await
        .allows(&["HTTP status 503"]);
    assert_eq!(server.seen().len(), 2);
}

#[tokio::test]
async fn what_is_known_in_time_still_counts() {
    let entities = prism::entities();
    let is_early = |target: &str| {
        ["domain-managers", "/clusters?", "/subnets?"]
            .iter()
            .any(|part| target.contains(part))
    };
    let server = Server::start(move |request| {
        prism::list(&entities, request).filter(|_| is_early(&request.target))
    })
    .await;
    let setup = Setup::new(&server).with(
        "workerConfig.nutanix.machineDetails.subnets.0.name",
        &json!("gone"),
    );
    let caller = Caller::new(setup.fence.clone());
    let (verdict, _) = setup.review_by(&caller).await;
    assert!(!verdict.is_allowed);
    assert!(verdict.has(&["[prism-subnet]", "it did not answer within 8 seconds"]));
    // The next request does not wait for the server again.
    let asked = server.seen().len();
    setup
        .review_by(&caller)
        .await
        .0
        .allows(&["it did not answer"]);
    assert_eq!(server.seen().len(), asked);
}

#[tokio::test]
async fn scaling_and_unpausing_make_no_call() {
    let server = healthy().await;
    let broken = || Setup::new(&server).with(IMAGE, &json!("gone"));
    let scaled = broken().running().with(
        "Cluster.spec.topology.workers.machineDeployments.0.replicas",
        &json!(90),
    );
    scaled.review().await.allows(&[]);
    let moved = broken().with("Cluster.spec.paused", &json!(true)).running();
    moved
        .with("Cluster.spec.paused", &json!(false))
        .review()
        .await
        .allows(&[]);
    assert!(server.seen().is_empty());
}

#[tokio::test]
async fn a_refused_login_is_sent_once_until_the_secret_changes() {
    let server = Server::start(|_| reply(401, &[], "no")).await;
    let setup = Setup::new(&server);
    let caller = Caller::new(setup.fence.clone());
    for _ in 0..3 {
        setup
            .review_by(&caller)
            .await
            .0
            .refuses(&["secretRef.name: [prism-login]"]);
    }
    let running = setup.running().with(IMAGE, &json!("other"));
    running
        .review_by(&caller)
        .await
        .0
        .allows(&["[not-checked]"]);
    assert_eq!(server.seen().len(), 1);
    running
        .with("Secret.stringData", &login("another"))
        .review_by(&caller)
        .await;
    assert_eq!(server.seen().len(), 2);
}

#[tokio::test]
async fn a_secret_that_comes_later_is_no_fault() {
    let server = healthy().await;
    let setup = Setup::new(&server).with("Secret.metadata.name", &json!("other"));
    setup
        .review()
        .await
        .allows(&["has no Secret \"demo-prism-central\""]);
    assert!(server.seen().is_empty());
}
