//! Stands in for a management cluster's Secrets with those of the input.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

use serde_json::Value;

use crate::finding::{Code, Finding, ObjectId};
use crate::hooks::Extension;
use crate::hooks::wire::Request;
use crate::secrets::{self, Given, Reference};
use crate::topology::Rendered;
use crate::variables::secret_keys::{self, ANNOTATION, Key, Keys, Record};

pub(super) const SECRET_NOT_GIVEN: Code = Code::warning(
    "secret-not-given",
    "A registry names a Secret that is neither in the input nor in the Cluster's annotation \
     `topopatch.io/registry-secret-keys`. It is assumed to hold `username` and `password` only, so \
     the result lacks any CA that it has.",
);

pub(super) struct Secrets {
    /// By namespace, which may be empty, and name.
    given: BTreeMap<(String, String), Given>,
    /// What each Cluster that called our patches needs, redacted.
    made: Mutex<BTreeMap<ObjectId, Vec<Value>>>,
}

impl Secrets {
    pub(super) fn new(objects: &[Value]) -> Self {
        let is_secret =
            |object: &&Value| object["kind"] == "Secret" && object["apiVersion"] == "v1";
        let given = objects.iter().filter(is_secret).map(|secret| {
            let metadata = |key| {
                secret["metadata"][key]
                    .as_str()
                    .unwrap_or_default()
                    .to_owned()
            };
            ((metadata("namespace"), metadata("name")), Given::of(secret))
        });
        Self {
            given: given.collect(),
            made: Mutex::default(),
        }
    }

    /// Completes the record in a GeneratePatches request, and notes the Secrets to be made.
    pub(super) fn prepare(
        &self,
        ours: &Extension,
        handler: &str,
        request: &mut Request,
        id: &ObjectId,
    ) -> Vec<Finding> {
        let Some((cluster, configs)) = ours.variables(handler, request) else {
            return Vec::new();
        };
        let mut cluster = cluster.builtin.clone();
        let references = secrets::references(&cluster, &configs);
        let (mut given, mut findings) = (BTreeMap::new(), Vec::new());
        if !references.is_empty() {
            // The generators report a record that cannot be read.
            let Ok(mut record) = Record::of(&cluster) else {
                return findings;
            };
            for reference in references {
                let secret = self.find(&cluster.namespace, &reference, &record, &mut findings);
                if reference.fixed_keys.is_none() {
                    let entry = record.0.entry(reference.name.clone());
                    entry.or_insert_with(|| usable(secret.keys()));
                }
                given.insert(reference.name, secret);
            }
            let annotations = &mut cluster.metadata.annotations;
            annotations.insert(ANNOTATION.to_owned(), record.to_string());
            annotate(request, &record);
        }

        let plan = secrets::plan(&cluster, &configs, &given, &[0; 32]);
        let made = plan.made.into_iter().map(|m| m.redacted().object(&cluster));
        let mut all = self.made.lock().unwrap_or_else(PoisonError::into_inner);
        all.insert(id.clone(), made.collect());
        findings.extend(plan.findings);
        findings
    }

    /// Appends a Cluster's Secrets to its objects, unless it was refused.
    pub(super) fn add_made(&self, rendered: &mut Rendered) {
        let mut all = self.made.lock().unwrap_or_else(PoisonError::into_inner);
        let made = all.remove(&rendered.cluster).unwrap_or_default();
        if !rendered.objects.is_empty() {
            rendered.objects.extend(made);
        }
    }

    /// The Secret from the input, or else one with the keys that it is known or likely to have.
    fn find(
        &self,
        namespace: &str,
        reference: &Reference,
        record: &Record,
        findings: &mut Vec<Finding>,
    ) -> Given {
        let name = &reference.name;
        let in_namespace = |namespace: &str| self.given.get(&(namespace.into(), name.clone()));
        if let Some(secret) = in_namespace(namespace).or_else(|| in_namespace("")) {
            return secret.clone();
        }
        if let Some(keys) = reference.fixed_keys.as_ref().or(record.0.get(name)) {
            return Given::assumed(keys);
        }
        let message =
            format!("Secret {name:?} is not in the input: assuming username and password only");
        let help = format!("add it with -f, or list its keys in the annotation {ANNOTATION}");
        findings.push(
            SECRET_NOT_GIVEN
                .at(reference.place.clone(), message)
                .help(help),
        );
        Given::assumed(&Key::LOGIN.into())
    }
}

/// A faulty Secret is reported as such, and not again as a fault of a record that nobody wrote.
fn usable(keys: Keys) -> Keys {
    match secret_keys::fault(&keys) {
        Some(_) => Key::LOGIN.into(),
        None => keys,
    }
}

fn annotate(request: &mut Request, record: &Record) {
    let patch = serde_json::json!({
        "cluster": {"metadata": {"annotations": {ANNOTATION: record.to_string()}}},
    });
    for builtin in request.variables.iter_mut().filter(|v| v.name == "builtin") {
        json_patch::merge(&mut builtin.value, &patch);
    }
}
