//! The shipped examples, with the marker in their variables and in their Secrets.

use std::collections::BTreeSet;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use fastrand::Rng;
use serde_json::{Value, json};

use super::{MARKER, credential, password};
use crate::base::finding::Owner;
use crate::base::json;
use crate::capi::wire::Hook;
use crate::engine::hooks::full_name;
use crate::engine::runner::Engine;
use crate::engine::variables::Root;
use crate::engine::variables::sensitive::{FIELDS, Holds};
use crate::testing::{edit, example};

pub(super) const EXAMPLES: [&str; 5] = [
    "nutanix/managed-etcd",
    "nutanix/external-etcd",
    "eks/cluster",
    "eks/amazon-linux-2",
    "docker/cluster",
];

/// An example that sets every field that it can, with no credential yet.
#[derive(Clone)]
pub(super) struct Planted {
    pub(super) class: Vec<Value>,
    pub(super) cluster: Value,
    pub(super) secrets: Vec<Value>,
}

impl Planted {
    pub(super) fn new(name: &str, engine: &Engine) -> Self {
        let login = |name| json!({"secretRef": {"name": name}});
        let image = "registry.example.com/a/b:v1";
        let mut config = json!({
            "proxy": {"http": "gate:3128", "https": "gate:3128", "additionalNo": ["a.example"]},
            "users": [{"name": "ops", "hashedPassword": "!"}],
            "ntp": {"servers": ["time.example.com"]},
        });
        let more = match name.split_once('/').unwrap().0 {
            "nutanix" => json!({
                "imageRegistries": [{"url": "https://r.example.com", "credentials": login("pull")}],
                "globalImageRegistryMirror": {"url": "https://m.example.com"},
                "credentialProviderImage": image,
                "encryptionAtRest": {},
                "controlPlane": {"oidc": {"issuerURL": "https://id.example.com", "clientID": "a"}},
                "addons": {"ccm": {"credentials": login("viewer"), "image": image}},
            }),
            "docker" => json!({
                "kubernetesImageRepository": "r.example.com",
                "etcd": {"image": {"repository": "r.example.com"}},
                "dns": {"coreDNS": {"image": {"repository": "r.example.com"}}},
                "controlPlane": {"docker": {"customImage": image}},
            }),
            _ => json!({}),
        };
        json_patch::merge(&mut config, &more);
        if engine.provider().version > 1 {
            let repository = json!({"url": "https://charts.example.com"});
            let chart = json!({"name": "a", "chart": "a", "version": "1.0.0", "namespace": "a", "chartRepository": repository});
            json_patch::merge(
                &mut config,
                &json!({"addons": {"chartRepository": repository, "custom": [chart]}}),
            );
        } else {
            json::set(&mut config, "addons.cni", Value::Null);
        }
        let mut objects = example(name);
        edit(&mut objects, "clusterConfig", &config);
        for (hook, field) in Hook::FIELDS {
            let target = format!("ClusterClass.spec.patches.topopatch.external.{field}");
            edit(&mut objects, &target, &json!(full_name(engine, hook)));
        }
        let (mut clusters, class): (Vec<_>, _) =
            objects.into_iter().partition(|o| o["kind"] == "Cluster");
        Self {
            class,
            cluster: clusters.remove(0),
            secrets: Vec::new(),
        }
    }

    pub(super) fn config(&mut self) -> &mut Value {
        let variables = self.cluster["spec"]["topology"]["variables"].as_array_mut();
        let mut variables = variables.unwrap().iter_mut();
        &mut variables.find(|v| v["name"] == "clusterConfig").unwrap()["value"]
    }

    /// Plants the marker in each marked field, and adds its position in [`FIELDS`] to `reached`.
    /// With a `judge`, a field keeps its value if none with the marker passes.
    pub(super) fn with_marker(
        &self,
        judge: Option<&Engine>,
        reached: &mut BTreeSet<usize>,
        rng: &mut Rng,
    ) -> Self {
        let mut planted = self.clone();
        let config = planted.config();
        for (position, (variable, field, holds)) in FIELDS.iter().enumerate() {
            let path = variable.sections[0].keys(variable.path);
            let keys: Vec<_> = path.chain(field.split_terminator('.')).collect();
            let tame = match holds {
                Holds::Password => format!("$6$salt${MARKER}{}", rng.u8(..)),
                _ => format!("https://ops:{MARKER}{}@gate.example.com", rng.u8(..)),
            };
            // Only version 1 renders a Cluster with a broken proxy or a plain password.
            let is_strict = judge.is_some_and(|engine| engine.provider().version > 1)
                && ["proxy", "users"].contains(&variable.path);
            let awkward = (!is_strict).then(|| credential(*holds, rng));
            for text in awkward.into_iter().chain([tame]) {
                let mut tried = config.clone();
                let Some(slot) = slot(&mut tried, &keys) else {
                    break;
                };
                *slot = text.into();
                let passes = |engine: &Engine| {
                    let parsed = engine.parse(Root::Cluster, Owner::Cluster, tried.clone());
                    parsed.faults.is_empty()
                };
                if judge.is_none_or(passes) {
                    *config = tried;
                    reached.insert(position);
                    break;
                }
            }
        }
        planted.secrets = secrets(
            json::text(&self.cluster["metadata"]["name"]),
            judge.is_some(),
            rng,
        );
        planted
    }

    /// Gives variables the shapes that a slip of the hand does.
    pub(super) fn misshape(&mut self, rng: &mut Rng) {
        let mut address = || format!(r"CORP\ops:{}@gate:3128", password(rng));
        let slips = json!({
            "proxy": address(),
            "imageRegistries": [address()],
            "globalImageRegistryMirror": {"url": null, "URL": address()},
            "controlPlane": {"proxy": {"http": address()}},
            "users": [{"name": "ops", "hashedPasword": MARKER}, {"hashedPassword": "a", MARKER: null}],
            "etcd": {"external": {format!("endpoints:{}", address()): null, "a": 1}},
        });
        let config = self.config();
        for (key, slip) in slips.as_object().unwrap() {
            config[key] = slip.clone();
        }
    }
}

/// The field at `keys`, in the first item of each list on the way.
fn slot<'a>(value: &'a mut Value, keys: &[&str]) -> Option<&'a mut Value> {
    match (value, keys) {
        (Value::Array(items), _) => slot(items.first_mut()?, keys),
        (value, []) => Some(value),
        (value, [key, rest @ ..]) => slot(value.get_mut(key)?, rest),
    }
}

/// Each Secret that topopatch reads. Those that are not `sound` are cut off or lack a key.
fn secrets(cluster: &str, sound: bool, rng: &mut Rng) -> Vec<Value> {
    let login = json!({"username": MARKER, "password": password(rng)});
    let prism = json!([{"type": "basic_auth", "data": {"prismCentral": login}}]);
    let key = BASE64_STANDARD.encode(&MARKER.repeat(4)[..32]);
    let encryption = json!({
        "apiVersion": "apiserver.config.k8s.io/v1",
        "kind": "EncryptionConfiguration",
        "resources": [{
            "resources": ["secrets", "configmaps"],
            "providers": [{"aescbc": {"keys": [{"name": "key1", "secret": key}]}}],
        }],
    });
    let pem = |label, body| format!("-----BEGIN {label}-----\n{body}\n-----END {label}-----\n");
    let pair =
        json!({"tls.crt": pem("CERTIFICATE", "public"), "tls.key": pem("PRIVATE KEY", MARKER)});
    let all = [
        ("pull".to_owned(), login),
        (
            "viewer".to_owned(),
            json!({"credentials": prism.to_string()}),
        ),
        (
            format!("{cluster}-prism-central"),
            json!({"credentials": prism.to_string()}),
        ),
        (
            format!("{cluster}-encryption-config"),
            json!({"config": encryption.to_string()}),
        ),
        (format!("{cluster}-etcd"), pair.clone()),
        (format!("{cluster}-apiserver-etcd-client"), pair),
    ];
    let secret = |(name, mut values): (String, Value)| {
        let is_encoded = rng.bool();
        let entries = values.as_object_mut().unwrap();
        entries.retain(|key, _| sound || !["username", "tls.crt"].contains(&key.as_str()));
        for value in entries.values_mut() {
            let text = json::text(value);
            let text = if sound {
                text
            } else {
                text.trim_end_matches(['}', ']'])
            };
            *value = json!(if is_encoded {
                BASE64_STANDARD.encode(text)
            } else {
                text.to_owned()
            });
        }
        let metadata = json!({"name": name, "namespace": "team"});
        let field = if is_encoded { "data" } else { "stringData" };
        json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, field: values})
    };
    all.into_iter().map(secret).collect()
}
