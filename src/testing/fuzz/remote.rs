//! What Prism Central and registries answer.

use std::sync::{Arc, Mutex};

use fastrand::Rng;
use serde_json::{Value, json};

use super::parsers::fuzz_text;
use super::{damage, damaged_json, fuzz};
use crate::analysis::namesakes::Namesakes;
use crate::analysis::preflight::{self, Caller, Case, Environment, Sources};
use crate::analysis::render::Registered;
use crate::clients::fence::{Address, Budget, Fence};
use crate::clients::prism::entities::{Element, Image, Subnet};
use crate::clients::prism::page::Page;
use crate::clients::registry::token_url;
use crate::engine::hooks::Extension;
use crate::simulator;
use crate::testing::prism::{self, Server};
use crate::testing::{edit, example};

#[test]
fn pages_of_prism_central() {
    let entities = prism::entities();
    let pages = ["config/clusters", "config/subnets", "images"]
        .map(|list| json!({"data": entities[list], "metadata": {"totalAvailableResults": 3}}));
    let parse = |body: &[u8]| {
        let ranges =
            |(subnets, _): (Vec<Subnet>, _)| subnets.iter().flat_map(Subnet::ranges).count();
        Page::parse(body).map(ranges).is_ok()
            & Page::<Element>::parse(body).is_ok()
            & Page::<Image>::parse(body).is_ok()
    };
    fuzz(
        2000,
        |rng| damaged_json(rng.choice(&pages).unwrap(), rng),
        parse,
    );
}

/// Entities that parse, but hold anything, go through every check of the example.
#[test]
fn entities_of_prism_central() {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .unwrap();
    let entities = Arc::new(Mutex::new(Value::Null));
    let shared = Arc::clone(&entities);
    let server = runtime.block_on(Server::start(move |request| {
        prism::list(&shared.lock().unwrap(), request)
    }));
    let mut objects = example("nutanix/cluster");
    edit(
        &mut objects,
        "clusterConfig.nutanix.prismCentralEndpoint.url",
        &json!(format!("https://{}", server.address)),
    );
    edit(
        &mut objects,
        "Cluster.metadata.annotations",
        &json!({"topopatch.io/skip-preflight": "endpoint-in-use"}),
    );
    let extensions = Registered::new(Arc::new(Extension::new().unwrap()), [].into(), &objects);
    let rendered = simulator::render(&objects, &[], &extensions)
        .clusters
        .remove(0)
        .objects;
    let environment = Environment::read(|name| match name {
        "NUTANIX_ENDPOINT" => Some(server.address.to_string()),
        "NUTANIX_API_KEY" | "NUTANIX_INSECURE" => Some("true".to_owned()),
        _ => None,
    });
    let environment = environment.unwrap();
    let make = |rng: &mut Rng| {
        let mut all = prism::entities();
        for list in all.as_object_mut().unwrap().values_mut() {
            if rng.u8(..3) == 0 {
                damage::tree(&mut list[0], rng);
            }
        }
        all.to_string().into_bytes()
    };
    fuzz(30, make, move |bytes| {
        *entities.lock().unwrap() = serde_json::from_slice(bytes).unwrap();
        let caller = Caller::new(Fence {
            insecure_hosts: vec![server.address.to_string().parse().unwrap()],
            allows_loopback: true,
            ..Fence::default()
        });
        let sources = Sources {
            input: &Namesakes::default(),
            live: None,
            environment: environment.as_ref(),
            requester: None,
            budget: &Arc::new(Budget::new(None, 100)),
        };
        let cases = [Case {
            cluster: &rendered[0],
            rendered: &rendered,
            previous: None,
        }];
        let outcomes = runtime.block_on(preflight::run(&caller, &cases, &sources));
        !preflight::summary(&outcomes)
            .concat()
            .contains("lack of an answer")
    });
}

#[test]
fn challenges_and_addresses() {
    let challenges = [
        r#"Bearer realm="https://auth.example.com/token?a=b",service="hub, inc""#,
        "bearer service=hub, realm=https://a",
    ];
    fuzz_text(2000, &challenges, |text| token_url(text).is_some());
    fuzz_text(2000, &["prism.example.com:9440", "[fd00::1]:443"], |text| {
        let parsed = text.parse::<Address>();
        parsed
            .inspect(|address| assert_eq!(address.to_string().parse().as_ref(), Ok(address)))
            .is_ok()
    });
}
