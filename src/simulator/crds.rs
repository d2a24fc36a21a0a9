//! The providers' `CustomResourceDefinition`s: contracts, defaults and schemas.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use serde_json::Value;

use super::api::{self, GROUP, Version};
use super::codes::{CRD_REFUSAL, INVALID_FIELD, KUBEADM_REFUSAL};
use super::kubeadm;
use crate::base::finding::{Code, Wording};
use crate::base::json;
use crate::base::openapi::{Rules, Schema, Verdict, Violation};

/// Definitions by API group and kind.
pub struct Crds<'a>(BTreeMap<(&'a str, &'a str), Definition<'a>>);

/// Who writes an object, which decides what a null means.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Writer {
    /// With `kubectl apply`, a null is an absent field.
    User,
    /// The controller applies on the server, where a null has the wrong type.
    Controller,
}

struct Definition<'a> {
    labels: &'a Value,
    served: BTreeMap<&'a str, Served<'a>>,
}

/// One API version. Providers ship dozens of large schemas, so each is compiled on first use.
struct Served<'a> {
    schema: Option<&'a Value>,
    compiled: OnceLock<Result<(Schema, Rules), String>>,
}

impl<'a> Crds<'a> {
    pub fn new(objects: &'a [Value]) -> Self {
        let is_definition = |object: &&Value| object["kind"] == "CustomResourceDefinition";
        let definitions = objects.iter().filter(is_definition).map(|crd| {
            let versions = json::items(&crd["spec"]["versions"]).iter();
            let served = versions.filter(|v| v["served"] != false).map(|version| {
                let served = Served {
                    schema: json::get(version, "schema.openAPIV3Schema"),
                    compiled: OnceLock::new(),
                };
                (json::text_at(version, "name"), served)
            });
            let definition = Definition {
                labels: &crd["metadata"]["labels"],
                served: served.collect(),
            };
            let kind = json::text_at(crd, "spec.names.kind");
            ((json::text_at(crd, "spec.group"), kind), definition)
        });
        Self(definitions.collect())
    }

    /// The contract that a control plane of this kind follows.
    pub fn contract(&self, api_version: &str, kind: &str) -> Version {
        let (group, version) = json::group_version(api_version);
        let is_labelled = |contract: &Version| {
            let label = format!("{GROUP}/{}", contract.name());
            let definition = self.0.get(&(group, kind));
            let listed = definition.and_then(|found| found.labels[label].as_str());
            listed.is_some_and(|versions| versions.split('_').any(|listed| listed == version))
        };
        // The AWS provider's types reached v1beta2 years before the contract did.
        let is_aws = kind.starts_with("AWS") || kind.starts_with("ROSA");
        let usual = match version {
            "v1beta2" if !is_aws => Version::V1Beta2,
            _ => Version::V1Beta1,
        };
        let mut contracts = [Version::V1Beta2, Version::V1Beta1].into_iter();
        contracts.find(is_labelled).unwrap_or(usual)
    }

    /// Defaults and checks `object` as the API server would, and gives the code for its faults.
    /// Without its CRD, only the labels and annotations are checked, and what kubeadm's webhooks do.
    pub fn admit(&self, object: &mut Value, writer: Writer) -> (&'static Code, Verdict) {
        let mut verdict = self.apply_schema(object, writer);
        let fields = ["metadata", "spec.template.metadata"];
        let faults = fields.map(|field| api::check_metadata(object, field));
        let faults: Vec<_> = faults.into_iter().flatten().collect();
        if !faults.is_empty() {
            (&INVALID_FIELD, faults.into())
        } else if verdict.violations.is_empty() {
            verdict.violations = kubeadm::refusals(object);
            (&KUBEADM_REFUSAL, verdict)
        } else {
            (&CRD_REFUSAL, verdict)
        }
    }

    fn apply_schema(&self, object: &mut Value, writer: Writer) -> Verdict {
        let api_version = json::text_at(object, "apiVersion").to_owned();
        let kind = json::text_at(object, "kind").to_owned();
        let (group, version) = json::group_version(&api_version);
        let Some(definition) = self.0.get(&(group, kind.as_str())) else {
            return Verdict::default();
        };
        let refuse = |field: &str, message| {
            Verdict::from(vec![
                Violation::new(field, message).worded(Wording::Sentence),
            ])
        };
        let Some(served) = definition.served.get(version) else {
            let versions: Vec<_> = definition.served.keys().copied().collect();
            let message = format!("the CRD serves {}, not {version}", versions.join(", "));
            return refuse("apiVersion", message);
        };
        let Some(source) = served.schema else {
            return Verdict::default();
        };
        let (schema, rules) = match served.compiled.get_or_init(|| compile(source)) {
            Ok(compiled) => compiled,
            Err(reason) => return refuse("kind", format!("its CRD cannot be used: {reason}")),
        };
        if writer == Writer::User {
            schema.drop_nulls(object);
        }
        schema.apply_defaults(object);
        let violations = schema.check(object);
        if violations.is_empty() {
            rules.check(object)
        } else {
            violations.into()
        }
    }
}

fn compile(source: &Value) -> Result<(Schema, Rules), String> {
    let schema = api::resource(source.clone());
    let rules = Rules::new(&schema);
    let schema = Schema::new(schema).map_err(|error| error.to_string())?;
    Ok((schema, rules))
}
