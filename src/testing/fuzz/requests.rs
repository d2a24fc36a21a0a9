//! The bodies that the server reads.

use std::sync::Arc;

use serde_json::{Value, json};
use tokio::runtime::{Builder, Runtime};

use super::{damaged_json, fuzz};
use crate::capi::wire::{Hook, Status};
use crate::engine::hooks::Extension;
use crate::server::lifecycle;
use crate::server::webhook::wire::Review;
use crate::server::webhook::{self};
use crate::testing::{Fixture, Management, example};

#[test]
fn topology_hooks() {
    for provider in ["nutanix", "aws", "eks", "docker", "generic"] {
        let fixtures = ["generators", "providers", "findings"].map(Fixture::all_in);
        let own = fixtures
            .iter()
            .flatten()
            .filter(|(_, f)| f.provider == provider);
        let requests: Vec<_> = own.map(|(_, fixture)| json!(fixture.request())).collect();
        let extension = Extension::new().unwrap();
        let answer = move |body: &[u8]| {
            let engine = extension.engine_of(provider).unwrap().provider();
            extension.answer(Hook::ValidateTopology, &engine.handler("validate"), body);
            let reply = extension.answer(Hook::GeneratePatches, &engine.handler("patches"), body);
            reply.response.status == Status::Success
        };
        fuzz(
            50,
            |rng| damaged_json(rng.choice(&requests).unwrap(), rng),
            answer,
        );
    }
}

/// A management cluster that holds an example, and the example's Cluster.
fn stored(name: &str) -> (Management, Value, Runtime) {
    let objects = example(name);
    let cluster = objects
        .iter()
        .find(|o| o["kind"] == "Cluster")
        .unwrap()
        .clone();
    let runtime = Builder::new_current_thread().enable_time().build().unwrap();
    (
        Management {
            stored: objects,
            ..Management::default()
        },
        cluster,
        runtime,
    )
}

#[test]
fn admission_reviews() {
    let (live, cluster, runtime) = stored("nutanix/managed-etcd");
    let review = json!({"request": {"uid": "1", "object": cluster, "oldObject": cluster}});
    let extension = Arc::new(Extension::new().unwrap());
    let answer = move |body: &[u8]| {
        let Ok(Review { request, .. }) = serde_json::from_slice(body) else {
            return false;
        };
        let review = webhook::review(Arc::clone(&extension), Some(&live), request);
        let response = json!(runtime.block_on(review).into_review());
        // The webhook catches a panic, and admits the Cluster.
        assert!(!response.to_string().contains("rendering it failed"));
        response["response"]["allowed"] == true
    };
    fuzz(20, |rng| damaged_json(&review, rng), answer);
}

#[test]
fn before_cluster_create() {
    let (live, cluster, runtime) = stored("nutanix/managed-etcd");
    let request = json!({"cluster": cluster});
    let extension = Extension::new().unwrap();
    let answer = move |body: &[u8]| {
        let response = runtime.block_on(lifecycle::answer(&extension, Some(&live), body));
        response.status == Status::Success
    };
    fuzz(100, |rng| damaged_json(&request, rng), answer);
}
