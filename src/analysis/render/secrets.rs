//! Models topopatch's controller offline, with the input in place of a management cluster.

use std::collections::BTreeMap;
use std::rc::Rc;

use serde_json::{Value, json};

use crate::base::finding::{Code, Finding, ObjectId, Place, normalise};
use crate::base::json;
use crate::base::scalars::fingerprint;
use crate::capi::kind::Kind;
use crate::capi::wire::BorrowedRequest;
use crate::engine::runner::{Engine, Input, Parsed};
use crate::engine::variables::secret_keys::{self, ANNOTATION, Key, Keys, Record};
use crate::engine::variables::{BUILTIN, ClusterBuiltin, Config};
use crate::resources::addons;
use crate::resources::plan::{self, Certificate, Observed, Query, Select, Subject};
use crate::resources::secrets::files::SecretFile;
use crate::resources::secrets::{self, Reference, UserSecret};
use crate::simulator::{Credential, Rendered};

pub(super) const SECRET_NOT_GIVEN: Code = Code::warning(
    "secret-not-given",
    "A variable names a Secret that is not in the input. topopatch assumes that the Secrets for \
     etcd, for files and for the cloud controller manager are valid, and only the `-v1` handlers \
     warn about the cloud controller manager's Secret. It assumes that a registry's Secret holds \
     only `username` and `password`, unless the Cluster's annotation \
     `topopatch.io/registry-secret-keys` lists the keys. The result then lacks any CA that the \
     Secret holds. Add the Secret with `-f`.",
);

pub(super) struct Secrets {
    /// What a plan may read, by kind and namespace, which may be empty, and then by name.
    input: BTreeMap<(Kind, String), BTreeMap<String, Value>>,
}

/// The Secrets that one Cluster's variables name, given or assumed.
struct Assumed {
    secrets: BTreeMap<String, Value>,
    /// The record of Secret keys, with an entry for each registry's Secret, if there is any.
    record: Option<Record>,
    /// See [`Rendered::assumed_secrets`].
    guessed: Vec<(String, String)>,
    findings: Vec<Finding>,
}

impl Secrets {
    pub(super) fn new(objects: &[Value]) -> Self {
        let mut input = BTreeMap::<_, BTreeMap<_, _>>::new();
        for object in objects {
            let metadata = |key| json::text(&object["metadata"][key]).to_owned();
            if let Some(kind) = Kind::PLANNED_FROM
                .into_iter()
                .find(|kind| kind.matches(object))
            {
                let by_name = input.entry((kind, metadata("namespace"))).or_default();
                by_name.insert(metadata("name"), object.clone());
            }
        }
        Self { input }
    }

    /// Completes the record in a GeneratePatches request, and reports the Secrets that it assumes.
    pub(super) fn prepare(
        &self,
        engine: &Engine,
        request: &mut BorrowedRequest,
        id: &ObjectId,
        parsed: Option<&Parsed>,
    ) -> Vec<Finding> {
        let input = Input {
            parsed,
            ..(&*request).into()
        };
        let Some((cluster, configs)) = engine.cluster_configs(input) else {
            return Vec::new();
        };
        // The generators report a record that cannot be read.
        let Some(named) = self.named(engine, id, &cluster.builtin, &configs) else {
            return Vec::new();
        };
        if let Some(record) = &named.record {
            annotate(request, record);
        }
        super::etcd::assume_pending(&cluster.builtin, &configs, request);
        named.findings
    }

    /// `None` if the Cluster's record is needed and cannot be read.
    fn named(
        &self,
        engine: &Engine,
        id: &ObjectId,
        cluster: &ClusterBuiltin,
        configs: &[Rc<Config>],
    ) -> Option<Assumed> {
        let (mut secrets, mut findings, mut record) = (BTreeMap::new(), Vec::new(), None);
        let (references, mut guessed) = (secrets::references(cluster, configs), Vec::new());
        if !references.is_empty() {
            let record = record.insert(Record::of(cluster).ok()?);
            for Reference { name, url, .. } in &references {
                let is_known =
                    record.0.contains_key(name) || self.find(id, Kind::SECRET, name).is_some();
                guessed.extend(
                    url.clone()
                        .filter(|_| !is_known)
                        .map(|url| (name.clone(), url)),
                );
            }
            for reference in references {
                let secret = self.registry_secret(id, &reference, record, &mut findings);
                if reference.fixed_keys.is_none() {
                    let entry = record.0.entry(reference.name.clone());
                    entry.or_insert_with(|| usable(UserSecret::of(&secret).keys()));
                }
                secrets.insert(reference.name, secret);
            }
        }
        for named in addons::of(engine.provider())
            .iter()
            .flat_map(|addon| (addon.secrets)(configs))
        {
            let mut absent = Vec::new();
            let secret = self.readable(id, named.name, named.place, &mut absent);
            // From version 2 every Nutanix Cluster names one, which is seldom kept beside it.
            findings.extend(
                absent
                    .into_iter()
                    .filter(|_| engine.provider().base.version < 2),
            );
            let secret = secret.unwrap_or_else(named.stand_in);
            secrets.entry(named.name.to_owned()).or_insert(secret);
        }
        if let Some((name, _)) = plan::prism::secret(configs)
            && let Some(secret) = self
                .find(id, Kind::SECRET, name)
                .filter(|s| !secrets::is_encrypted(s))
        {
            secrets
                .entry(name.to_owned())
                .or_insert_with(|| secret.clone());
        }
        for Certificate { name, place, .. } in plan::certificates(cluster, configs) {
            let secret = self.readable(id, &name, place, &mut findings);
            secrets.insert(name, secret.unwrap_or_else(Certificate::assumed_secret));
        }
        Some(Assumed {
            secrets,
            record,
            guessed,
            findings,
        })
    }

    /// Appends the objects that the controller would create for a Cluster. A Cluster that already
    /// has errors gets only the findings, so that its other errors do not hide those about its
    /// Secrets.
    pub(super) fn add_made(&self, engine: &Engine, rendered: &mut Rendered) {
        let objects = rendered.objects_or_draft();
        let Some(cluster) = objects.first() else {
            return;
        };
        let subject = Subject::new(engine, cluster).offline(objects);
        let Some(mut named) = self.named(
            engine,
            &rendered.cluster,
            &subject.cluster,
            &subject.configs,
        ) else {
            return;
        };
        let unread = self.add_files(&rendered.cluster, cluster, &mut named.secrets);
        let answer = |query: &Query| match (query.kind, &query.select) {
            (Kind::SECRET, Select::Named(name)) => {
                let of_addon = || {
                    let is_named = subject
                        .configs
                        .first()
                        .is_some_and(|config| names(&config.value["addons"], name));
                    let given = self.find(&rendered.cluster, Kind::SECRET, name);
                    given.filter(|secret| is_named && !secrets::is_encrypted(secret))
                };
                Vec::from_iter(named.secrets.get(name).or_else(of_addon).cloned())
            }
            (Kind::NUTANIX_CLUSTER | Kind::EKS_CONTROL_PLANE, _)
            | (Kind::CONTROL_PLANE, Select::Labelled(_)) => query.answer_from(objects),
            (kind, Select::Named(name)) => {
                Vec::from_iter(self.find(&rendered.cluster, kind, name).cloned())
            }
            (kind, _) => query.answer_from(
                self.near(&rendered.cluster, kind)
                    .flat_map(BTreeMap::values),
            ),
        };
        let mut plan =
            Observed::settle(|observed| plan::plan(&subject, observed, &[0; 32]), answer);
        let findings = normalise(std::mem::take(&mut plan.findings));
        let made = plan.redacted(&subject);
        let credentials = self.credentials(&rendered.cluster, &subject);
        if rendered.objects.is_empty() || findings.iter().any(Finding::stops) {
            rendered.refuse();
        } else {
            rendered.objects.extend(made);
        }
        rendered.findings.extend(findings.into_iter().chain(unread));
        rendered.assumed_secrets = named.guessed;
        rendered.credentials = credentials;
    }

    /// See [`Rendered::credentials`].
    fn credentials(&self, id: &ObjectId, subject: &Subject) -> BTreeMap<Credential, String> {
        let mut all = BTreeMap::new();
        for Reference { name, url, .. } in secrets::references(&subject.cluster, &subject.configs) {
            let secret = self.find(id, Kind::SECRET, &name);
            let Some((url, secret)) =
                url.zip(secret.filter(|secret| !secrets::is_encrypted(secret)))
            else {
                continue;
            };
            let secret = UserSecret::of(secret);
            all.extend(Key::ALL.into_iter().filter_map(|key| {
                let hash = fingerprint(secret.text(key)?.as_bytes());
                Some(((url.clone(), key.name()), hash))
            }));
        }
        all
    }

    /// Adds the Secrets that `cluster` takes files from. A Secret that is not in the input is
    /// assumed to have the key.
    fn add_files(
        &self,
        id: &ObjectId,
        cluster: &Value,
        all: &mut BTreeMap<String, Value>,
    ) -> Vec<Finding> {
        let mut findings = Vec::new();
        for SecretFile { source, place } in secrets::files::named(cluster) {
            let (name, key) = (source.secret.name, source.secret.key);
            let given = self.readable(id, &name, place, &mut findings);
            let has_key = self
                .find(id, Kind::SECRET, &name)
                .is_none_or(|secret| secrets::entry(secret, &key).is_some());
            let secret = all
                .entry(name)
                .or_insert_with(|| given.unwrap_or_else(|| json!({})));
            if has_key && secrets::entry(secret, &key).is_none() {
                secret["stringData"][key] = "".into();
            }
        }
        findings
    }

    /// The Secret from the input, or else one with the keys that it is known or likely to have.
    fn registry_secret(
        &self,
        cluster: &ObjectId,
        reference: &Reference,
        record: &Record,
        findings: &mut Vec<Finding>,
    ) -> Value {
        let name = &reference.name;
        match self.find(cluster, Kind::SECRET, name) {
            Some(secret) if secrets::is_encrypted(secret) => {
                return assumed(&UserSecret::of(secret).keys());
            }
            Some(secret) => return secret.clone(),
            None => {}
        }
        if let Some(keys) = reference.fixed_keys.as_ref().or(record.0.get(name)) {
            return assumed(keys);
        }
        let message =
            format!("Secret {name:?} is not in the input: assuming username and password only");
        let help = format!("add it with -f, or list its keys in the annotation {ANNOTATION}");
        findings.push(
            SECRET_NOT_GIVEN
                .at(reference.place.clone(), message)
                .help(help),
        );
        assumed(&Key::LOGIN.into())
    }

    /// The Secret from the input, unless it is missing or encrypted.
    fn readable(
        &self,
        cluster: &ObjectId,
        name: &str,
        place: Place,
        findings: &mut Vec<Finding>,
    ) -> Option<Value> {
        match self.find(cluster, Kind::SECRET, name) {
            Some(secret) if !secrets::is_encrypted(secret) => return Some(secret.clone()),
            Some(_encrypted) => {}
            None => {
                let message = format!("Secret {name:?} is not in the input, so it is not checked");
                findings.push(SECRET_NOT_GIVEN.at(place, message).help("add it with -f"));
            }
        }
        None
    }

    fn find(&self, cluster: &ObjectId, kind: Kind, name: &str) -> Option<&Value> {
        self.near(cluster, kind)
            .find_map(|objects| objects.get(name))
    }

    /// The objects in the Cluster's namespace, and then those without one.
    fn near(
        &self,
        cluster: &ObjectId,
        kind: Kind,
    ) -> impl Iterator<Item = &BTreeMap<String, Value>> {
        let namespaces = [cluster.namespace.clone(), String::new()].into_iter();
        namespaces.filter_map(move |namespace| self.input.get(&(kind, namespace)))
    }
}

/// Whether a `secretRef` anywhere in `variable` has this name.
fn names(variable: &Value, secret: &str) -> bool {
    match variable {
        Value::Array(items) => items.iter().any(|item| names(item, secret)),
        Value::Object(fields) => {
            variable["secretRef"]["name"] == secret
                || fields.values().any(|field| names(field, secret))
        }
        _ => false,
    }
}

/// A Secret of which only the keys are known.
fn assumed(keys: &Keys) -> Value {
    let values: Value = keys
        .iter()
        .map(|key| (key.name(), secrets::PEM_CERTIFICATE))
        .collect();
    json!({"stringData": values})
}

/// Returns keys that are valid in the record. A faulty Secret is reported by itself, and must not
/// be reported again as a faulty record.
fn usable(keys: Keys) -> Keys {
    match secret_keys::fault(&keys) {
        Some(_) => Key::LOGIN.into(),
        None => keys,
    }
}

fn annotate(request: &mut BorrowedRequest, record: &Record) {
    let patch = json!({
        "cluster": {"metadata": {"annotations": {ANNOTATION: record.to_string()}}},
    });
    for builtin in request.variables.iter_mut().filter(|v| v.name == BUILTIN) {
        json_patch::merge(builtin.value.to_mut(), &patch);
    }
}
