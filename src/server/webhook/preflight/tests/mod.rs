//! The checks, through the webhook and against a Prism Central on loopback.

mod fence;
mod outages;

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use base64::prelude::{BASE64_STANDARD, Engine};
use futures::future::join_all;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::analysis::preflight::Caller;
use crate::base::json::{items, text};
use crate::base::yaml;
use crate::clients::fence::Fence;
use crate::engine::hooks::Extension;
use crate::testing::prism::{self, Server};
use crate::testing::{Management, edit, example};

static EXTENSION: LazyLock<Arc<Extension>> = LazyLock::new(|| Extension::new().unwrap().into());

const PASSWORD: &str = "correct-horse";
const PRISM: &str = "clusterConfig.nutanix.prismCentralEndpoint";
const IMAGE: &str = "workerConfig.nutanix.machineDetails.image.name";

/// The Nutanix example, pointed at a server, and a request to create or change it.
struct Setup {
    objects: Vec<Value>,
    old: Option<Value>,
    fence: Fence,
    user: &'static str,
}

struct Verdict {
    is_allowed: bool,
    /// The causes of a refusal, and then the warnings.
    lines: Vec<String>,
}

async fn healthy() -> Server {
    let entities = prism::entities();
    Server::start(move |request| prism::list(&entities, request)).await
}

fn secret(name: &str, data: &Value) -> Value {
    json!({"kind": "Secret", "metadata": {"name": name, "namespace": "team"}, "stringData": data})
}

fn login(password: &str) -> Value {
    let fields = json!({"prismCentral": {"username": "ann", "password": password}});
    json!({"credentials": json!([{"type": "basic_auth", "data": fields}]).to_string()})
}

impl Setup {
    fn new(server: &Server) -> Self {
        let mut objects = example("nutanix/cluster");
        let domains = include_str!("../../../../../tests/fixtures/preflight/failure-domains.yaml");
        objects.extend_from_slice(items(&yaml::value_from_str(domains).unwrap()));
        objects.push(secret("demo-prism-central", &login(PASSWORD)));
        let fence = Fence {
            hosts: vec![server.address.to_string().parse().unwrap()],
            allows_loopback: true,
            ..Fence::default()
        };
        let prism = json!({
            "url": format!("https://{}", server.address),
            "additionalTrustBundle": BASE64_STANDARD.encode(&server.certificate),
        });
        Self {
            objects,
            old: None,
            fence,
            user: "admin",
        }
        .with(PRISM, &prism)
    }

    fn with(mut self, target: &str, patch: &Value) -> Self {
        edit(&mut self.objects, target, patch);
        self
    }

    fn cluster(&self) -> &Value {
        self.objects
            .iter()
            .find(|object| object["kind"] == "Cluster")
            .unwrap()
    }

    /// Makes the Cluster as it now is the old state.
    fn running(mut self) -> Self {
        self.old = Some(self.cluster().clone());
        self
    }

    async fn review(&self) -> Verdict {
        self.review_by(&Caller::new(self.fence.clone())).await.0
    }

    /// Also gives the kinds that were read.
    async fn review_by(&self, caller: &Caller) -> (Verdict, Vec<String>) {
        let management = Management {
            stored: self.objects.clone(),
            ..Management::default()
        };
        let user = json!({"username": self.user});
        let request =
            json!({"uid": "1", "object": self.cluster(), "oldObject": self.old, "userInfo": user});
        let request = serde_json::from_value(request).unwrap();
        let response = super::review(
            Arc::clone(&EXTENSION),
            Some(&management),
            Some(caller),
            request,
        );
        let response = &response.await.into_review()["response"];
        assert!(!response.to_string().contains(PASSWORD));
        let causes = items(&response["status"]["details"]["causes"]).iter();
        let causes =
            causes.map(|cause| format!("{}: {}", text(&cause["field"]), text(&cause["message"])));
        let warnings = items(&response["warnings"])
            .iter()
            .map(|warning| text(warning).to_owned());
        let verdict = Verdict {
            is_allowed: response["allowed"] == true,
            lines: causes.chain(warnings).collect(),
        };
        (verdict, management.asked.into_inner().unwrap())
    }
}

impl Verdict {
    fn has(&self, parts: &[impl AsRef<str>]) -> bool {
        self.lines.len() == parts.len()
            && self
                .lines
                .iter()
                .zip(parts)
                .all(|(line, part)| line.contains(part.as_ref()))
    }

    #[track_caller]
    fn allows(&self, parts: &[&str]) {
        assert!(self.is_allowed && self.has(parts), "{:#?}", self.lines);
    }

    #[track_caller]
    fn refuses(&self, parts: &[&str]) {
        assert!(!self.is_allowed && self.has(parts), "{:#?}", self.lines);
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Case {
    old: Option<BTreeMap<String, Value>>,
    new: BTreeMap<String, Value>,
    expected: Vec<String>,
}

#[tokio::test]
async fn each_case_gets_its_findings() {
    let cases = yaml::value_from_str(include_str!(
        "../../../../../tests/fixtures/preflight/cases.yaml"
    ));
    let cases: Vec<_> = BTreeMap::<String, Case>::deserialize(cases.unwrap())
        .unwrap()
        .into_iter()
        .collect();
    let (server, mut wrong) = (&healthy().await, Vec::new());
    // A few at a time, so that none runs out of time on a slow machine.
    for some in cases.chunks(3) {
        let verdicts = some.iter().map(|(name, case)| async move {
            let edited = |setup: Setup, (target, patch): (&String, _)| setup.with(target, patch);
            let mut setup = Setup::new(server);
            if let Some(old) = &case.old {
                setup = old.iter().fold(setup, edited).running();
            }
            let verdict = case.new.iter().fold(setup, edited).review().await;
            (!verdict.has(&case.expected)).then(|| format!("{name}: {:#?}", verdict.lines))
        });
        wrong.extend(join_all(verdicts).await.into_iter().flatten());
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[tokio::test]
async fn each_list_is_read_once_for_all_pools() {
    let server = healthy().await;
    let pools: Value = (0..20)
        .map(|n| json!({"class": "default-worker", "name": format!("md-{n}"), "replicas": 0}))
        .collect();
    let setup =
        Setup::new(&server).with("Cluster.spec.topology.workers.machineDeployments", &pools);
    setup
        .review()
        .await
        .allows(&["the Cluster needs 24 addresses"]);
    let paths: Vec<_> = server.seen().into_iter().map(|seen| seen.target).collect();
    let ends: Vec<_> = paths
        .iter()
        .filter_map(|path| path.split('?').next()?.rsplit('/').next())
        .collect();
    assert_eq!(
        ends,
        [
            "domain-managers",
            "clusters",
            "subnets",
            "images",
            "tasks",
            "storage-containers",
            "hosts"
        ]
    );
}

#[tokio::test]
async fn a_name_on_the_last_page_is_found() {
    let mut entities = prism::entities();
    let others = (0..150).map(|n| json!({"extId": n.to_string(), "name": format!("other-{n}")}));
    entities["images"] = others.chain(items(&entities["images"]).to_vec()).collect();
    let server = Server::start(move |request| prism::list(&entities, request)).await;
    Setup::new(&server).review().await.allows(&[]);
    let seen = server.seen();
    assert_eq!(
        seen.iter()
            .filter(|seen| seen.target.contains("/images?"))
            .count(),
        2
    );
}

#[tokio::test]
async fn an_api_key_goes_into_its_own_header() {
    let keys = [
        json!({"type": "api_key", "data": {"prismCentral": {"apiKey": PASSWORD}}}),
        json!({"type": "basic_auth", "data": {"prismCentral": {"username": "X-Ntnx-Api-Key", "password": PASSWORD}}}),
    ];
    for key in keys {
        let server = healthy().await;
        let setup = Setup::new(&server).with(
            "Secret.stringData.credentials",
            &json!([key]).to_string().into(),
        );
        setup.review().await.allows(&[]);
        let headers = &server.seen()[0].headers;
        assert_eq!(headers["x-ntnx-api-key"], PASSWORD);
        assert!(!headers.contains_key("authorization"));
    }
}
