//! Each test edits `tests/fixtures/topology/base.yaml` and renders it. That the results are
//! Cluster API's is shown in `tests/conformance`.

mod admission;
mod crds;
mod extensions;
mod inputs;
mod kubeadm;
mod objects;
mod patches;
mod variables;

use serde_json::Value;

use super::{Outcome, render};
use crate::base::finding::Finding;
use crate::base::yaml;
use extensions::Scripted;

const CLASS: &str = "ClusterClass";
const CLUSTER: &str = "Cluster";
const POOL: &str = "/spec/topology/workers/machineDeployments/0";
const VALUE: &str = "/spec/topology/variables/0/value";
const SCHEMA: &str = "/spec/variables/0/schema/openAPIV3Schema";
const DEFINITION: &str = "/spec/patches/0/definitions/0";

fn yaml(text: &str) -> Value {
    yaml::value_from_str(text).unwrap()
}

#[derive(Default)]
struct Case {
    objects: Vec<Value>,
    crds: Vec<Value>,
    extension: Scripted,
}

impl Case {
    fn new() -> Self {
        let base = yaml(include_str!("../../../tests/fixtures/topology/base.yaml"));
        Self {
            objects: serde_json::from_value(base).unwrap(),
            ..Self::default()
        }
    }

    /// Writes a value, given in YAML, at a JSON Pointer in the first object of `kind`.
    fn set(mut self, kind: &str, pointer: impl AsRef<str>, value: &str) -> Self {
        let object = self.objects.iter_mut().find(|o| o["kind"] == kind).unwrap();
        let pointer = jsonptr::Pointer::parse(pointer.as_ref()).unwrap();
        pointer.assign(object, yaml(value)).unwrap();
        self
    }

    fn with(mut self, object: &str) -> Self {
        self.objects.push(yaml(object));
        self
    }

    /// Appends an operation to the class's patch, which selects both `HostTemplate`s.
    fn operation(self, operation: &str) -> Self {
        self.set(CLASS, format!("{DEFINITION}/jsonPatches/-"), operation)
    }

    fn outcome(&self) -> Outcome {
        render(&self.objects, &self.crds, &self.extension)
    }

    fn findings(&self) -> Vec<String> {
        let outcome = self.outcome();
        let own = outcome
            .clusters
            .iter()
            .flat_map(|cluster| &cluster.findings);
        outcome
            .findings
            .iter()
            .chain(own)
            // No CRD says which contract the toy control plane follows.
            .filter(|finding| finding.code.name != "contract-guessed")
            .map(Finding::to_string)
            .collect()
    }

    /// The findings must be exactly as many as `expected`, and each must start with its line.
    #[track_caller]
    fn reports(&self, expected: &[&str]) {
        let found = self.findings();
        let agree = found
            .iter()
            .zip(expected)
            .all(|(line, start)| line.starts_with(start));
        assert!(
            agree && found.len() == expected.len(),
            "got:\n{}",
            found.join("\n")
        );
    }

    /// A field of the first Cluster's last object of `kind`.
    #[track_caller]
    fn field(&self, kind: &str, pointer: &str) -> Value {
        let objects = self.outcome().clusters.swap_remove(0).objects;
        let object = objects.iter().rfind(|object| object["kind"] == kind);
        let object = object.unwrap_or_else(|| panic!("no {kind}: {:#?}", self.findings()));
        object.pointer(pointer).cloned().unwrap_or_default()
    }
}

#[test]
fn the_base_case_has_no_findings() {
    Case::new().reports(&[]);
}
