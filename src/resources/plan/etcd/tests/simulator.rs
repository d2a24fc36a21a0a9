//! An API server in memory, with the Cluster `managed-etcd`, and topopatch's loop on it.

use std::sync::LazyLock;

use k8s_openapi::jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use crate::base::json::items;
use crate::capi::Object;
use crate::engine::hooks::Extension;
use crate::engine::variables::etcd::{ANNOTATION, MEMBER_LABEL};
use crate::resources::plan::{self, Changes, Observed, Query, Subject, Verb, Write};
use crate::testing::{edit, example};

pub(super) const CLUSTER: &str = "managed-etcd";
pub(super) const ETCD: &str = "managed-etcd-etcd";
pub(super) const MANAGED: &str = "clusterConfig.etcd.managed";
pub(super) const DETAILS: &str = "clusterConfig.etcd.managed.nutanix.machineDetails";

static EXTENSION: LazyLock<Extension> = LazyLock::new(|| Extension::new().unwrap());
static EXAMPLE: LazyLock<Value> = LazyLock::new(|| {
    // As it was released, since a test holds the name of its template to what that was.
    let etcd = json!({"version": "3.5.21", "releaseURL": "https://files.example.com/etcd-v3.5.21-linux-amd64.tar.gz"});
    let mut objects = example("nutanix/managed-etcd");
    crate::testing::edit(
        &mut objects,
        "clusterConfig",
        &json!({"addons": null, "etcd": {"managed": etcd}}),
    );
    objects.pop().unwrap()
});

#[derive(Clone, Default)]
pub(super) struct Simulator {
    pub(super) objects: Vec<Value>,
    /// Counts the writes, and so gives resource versions and names.
    pub(super) clock: u64,
    /// The days since the Cluster was created.
    pub(super) age: i64,
    /// The endpoint of each etcd process.
    pub(super) processes: Vec<String>,
}

pub(super) fn subject(cluster: &Value) -> Subject<'_> {
    let mut engines = EXTENSION.engines().iter();
    let engine = engines.find(|engine| engine.provider().name == "nutanix");
    Subject::new(engine.unwrap(), cluster)
}

pub(super) fn changes(
    cluster: &Value,
    now: Timestamp,
    answer: impl Fn(&Query) -> Vec<Value>,
) -> Changes {
    let mut subject = subject(cluster);
    subject.now = now;
    Observed::settle(
        |observed| plan::changes(&subject, observed, &[0; 32]),
        answer,
    )
}

impl Simulator {
    pub(super) fn new() -> Self {
        let mut simulator = Self::default();
        let mut cluster = EXAMPLE.clone();
        cluster["metadata"]["finalizers"] = json!(["cluster"]);
        cluster["status"] =
            json!({"conditions": [{"type": "InfrastructureReady", "status": "True"}]});
        simulator.create("Cluster", CLUSTER, cluster);
        simulator
    }

    pub(super) fn now(&self) -> Timestamp {
        let start: Timestamp = "2026-01-01T00:00:00Z".parse().unwrap();
        start + SignedDuration::from_hours(24 * self.age)
    }

    pub(super) fn get(&self, kind: &str, name: &str) -> Option<&Value> {
        (self.objects.iter()).find(|o| o["kind"] == kind && Object(o).name() == name)
    }

    /// The first object of a kind, or null.
    pub(super) fn one(&self, kind: &str) -> Value {
        self.all(kind).into_iter().next().unwrap_or_default()
    }

    /// From the oldest to the newest.
    pub(super) fn all(&self, kind: &str) -> Vec<Value> {
        let of_kind = self.objects.iter().filter(|object| object["kind"] == kind);
        of_kind.cloned().collect()
    }

    pub(super) fn machines(&self, label: &str) -> Vec<Value> {
        let mut machines = self.all("Machine");
        machines.retain(|machine| !machine["metadata"]["labels"][label].is_null());
        machines
    }

    pub(super) fn members(&self) -> Vec<Value> {
        self.machines(MEMBER_LABEL)
    }

    pub(super) fn annotation(&self) -> Value {
        self.one("Cluster")["metadata"]["annotations"][ANNOTATION].clone()
    }

    pub(super) fn create(&mut self, kind: &str, name: &str, mut object: Value) {
        self.clock += 1;
        let id = self.clock.to_string();
        let metadata = json!({
            "name": name,
            "namespace": "team",
            "uid": id,
            "resourceVersion": id,
            "generation": 1,
            "creationTimestamp": self.now().to_string(),
        });
        json_patch::merge(&mut object, &json!({"kind": kind, "metadata": metadata}));
        self.objects.push(object);
    }

    pub(super) fn patch(&mut self, kind: &str, name: &str, patch: &Value) {
        self.update(kind, name, |object| json_patch::merge(object, patch));
    }

    /// As [`edit`], on the first object of the kind.
    pub(super) fn edit(&mut self, target: &str, patch: &Value) {
        let kind = target
            .split('.')
            .next()
            .filter(|kind| *kind != "clusterConfig");
        let kind = kind.unwrap_or("Cluster");
        let object = self.one(kind);
        self.update(kind, Object(&object).name(), |object| {
            edit(std::slice::from_mut(object), target, patch);
        });
    }

    pub(super) fn delete(&mut self, kind: &str, name: &str) {
        self.patch(
            kind,
            name,
            &json!({"metadata": {"deletionTimestamp": "now"}}),
        );
    }

    pub(super) fn finalize(&mut self, object: &Value) {
        let kind = object["kind"].as_str().unwrap();
        self.patch(
            kind,
            Object(object).name(),
            &json!({"metadata": {"finalizers": null}}),
        );
    }

    fn update(&mut self, kind: &str, name: &str, change: impl FnOnce(&mut Value)) {
        let mut objects = self.objects.iter_mut();
        let Some(object) = objects.find(|o| o["kind"] == kind && Object(o).name() == name) else {
            return;
        };
        let before = object.clone();
        change(object);
        if *object == before {
            return;
        }
        self.clock += 1;
        let generation = before["metadata"]["generation"].as_u64().unwrap();
        object["metadata"]["generation"] =
            json!(generation + u64::from(object["spec"] != before["spec"]));
        object["metadata"]["resourceVersion"] = json!(self.clock.to_string());
        let is_gone =
            |o: &Value| Object(o).is_deleting() && items(&o["metadata"]["finalizers"]).is_empty();
        self.objects.retain(|object| !is_gone(object));
    }

    /// Whether the API server takes it.
    pub(super) fn write(&mut self, write: &Write) -> bool {
        let (kind, name) = (write.kind(), write.name());
        let version = |object: &Value| object["metadata"]["resourceVersion"].clone();
        if write.verb != Verb::Create {
            assert!(
                version(&write.body).is_string(),
                "{write} has no precondition"
            );
        }
        if self.get(kind, name).map(version).unwrap_or_default() != version(&write.body) {
            return false;
        }
        match write.verb {
            Verb::Create => self.create(kind, name, write.body.clone()),
            Verb::Delete => self.delete(kind, name),
            _ => self.patch(kind, name, &write.body),
        }
        true
    }

    pub(super) fn changes(&self) -> Changes {
        changes(&self.one("Cluster"), self.now(), |query| {
            query.answer_from(&self.objects)
        })
    }

    pub(super) fn codes(&self) -> Vec<&'static str> {
        let findings = self.changes().findings.into_iter();
        findings.map(|finding| finding.code.name).collect()
    }

    /// Reconciles until nothing changes, and names the writes without the Cluster's name or hashes.
    pub(super) fn reconcile(&mut self) -> Vec<String> {
        let names = regex::Regex::new(r" managed-etcd|-[0-9a-f]{10}\b").unwrap();
        let mut made = Vec::new();
        while self.get("Cluster", CLUSTER).is_some() {
            let writes: Vec<_> = self.changes().chains.into_iter().flatten().collect();
            if writes.is_empty() {
                break;
            }
            for write in writes {
                assert!(self.write(&write), "cannot {write}");
                let text = write.to_string().replace(ETCD, "etcd");
                made.push(names.replace_all(&text, "").into_owned());
            }
            assert!(made.len() < 20, "the loop does not rest: {made:#?}");
        }
        made
    }
}
