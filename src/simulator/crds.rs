//! The providers' `CustomResourceDefinition`s: contracts, defaults and schemas.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use serde_json::Value;

use super::api::{self, GROUP, Version};
use super::codes::{CRD_REFUSAL, INVALID_FIELD, KUBEADM_REFUSAL, KUBEADM_SCHEMA, MAY_NEED_WEBHOOK};
use super::{kubeadm, webhooks};
use crate::base::finding::{Code, Wording};
use crate::base::json;
use crate::base::openapi::{Rules, Schema, Skipped, Verdict, Violation};
use crate::capi::Object;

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

/// The API server's response to an object.
pub struct Admission {
    pub faults: Vec<(&'static Code, Violation)>,
    pub skipped: Vec<Skipped>,
}

struct Definition<'a> {
    /// Whether the CRD's annotation turns its errors into warnings.
    is_waived: bool,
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
                is_waived: Object(crd).allows(CRD_REFUSAL.name),
                labels: &crd["metadata"]["labels"],
                served: served.collect(),
            };
            let kind = json::text_at(crd, "spec.names.kind");
            ((json::text_at(crd, "spec.group"), kind), definition)
        });
        Self(definitions.collect())
    }

    pub fn has_schema(&self, api_version: &str, kind: &str) -> bool {
        self.0
            .contains_key(&(json::group_version(api_version).0, kind))
            || kubeadm::schemas::of(api_version, kind).is_some()
    }

    /// The contract that a control plane of this kind follows, and whether that is only a guess.
    pub fn contract(&self, api_version: &str, kind: &str) -> (Version, bool) {
        let (group, version) = json::group_version(api_version);
        let definition = self.0.get(&(group, kind));
        let is_labelled = |contract: &Version| {
            let label = format!("{GROUP}/{}", contract.name());
            let listed = definition.and_then(|found| found.labels[label].as_str());
            listed.is_some_and(|versions| versions.split('_').any(|listed| listed == version))
        };
        // A provider's release adds the labels. Without them, the fields tell.
        let by_schema = || {
            let schema = definition?.served.get(version)?.schema?;
            let fields = json::get(
                schema,
                "properties.spec.properties.machineTemplate.properties",
            )?;
            let old = fields.get("infrastructureRef").map(|_| Version::V1Beta1);
            fields.get("spec").map(|_| Version::V1Beta2).or(old)
        };
        let is_of = |starts: &[&str]| starts.iter().any(|start| kind.starts_with(start));
        let usual = match version {
            // These providers' types reached v1beta2 before the contract did.
            "v1beta2" if !is_of(&["AWS", "ROSA", "KThrees"]) => Version::V1Beta2,
            _ => Version::V1Beta1,
        };
        let mut contracts = [Version::V1Beta2, Version::V1Beta1].into_iter();
        match contracts.find(is_labelled).or_else(by_schema) {
            Some(contract) => (contract, false),
            None => (
                usual,
                !is_of(&["AWS", "ROSA", "KThrees", "Kubeadm", "RKE2"]),
            ),
        }
    }

    /// Defaults and checks `object` as the API server would. Without its CRD, only the labels and
    /// annotations are checked, unless the kind is kubeadm's.
    ///
    /// `is_waived` says that the user trusts a webhook to fix what the CRD refuses.
    pub fn admit(&self, object: &mut Value, writer: Writer, is_waived: bool) -> Admission {
        let Verdict {
            mut violations,
            skipped,
        } = self.apply_schema(object, writer);
        let kind = json::text_at(object, "kind");
        let fields = ["metadata", "spec.template.metadata"];
        let of_metadata = fields
            .into_iter()
            .flat_map(|field| api::check_metadata(object, field));
        let mut faults: Vec<_> = of_metadata.map(|fault| (&INVALID_FIELD, fault)).collect();
        if !faults.is_empty() {
            return Admission {
                faults,
                skipped: Vec::new(),
            };
        }
        if !violations.is_empty() {
            let stored = webhooks::stored(object);
            violations.retain(|violation| {
                let is_absent = violation.field.find(object).is_none();
                let is_filled = stored
                    .as_ref()
                    .is_some_and(|stored| violation.field.find(stored).is_some());
                !(is_absent
                    && (is_filled || webhooks::supplies(kind, &violation.field.to_string())))
            });
        }
        if violations.is_empty() {
            faults.extend(
                kubeadm::refusals(object)
                    .into_iter()
                    .map(|fault| (&KUBEADM_REFUSAL, fault)),
            );
        }
        let group = json::group_version(json::text_at(object, "apiVersion")).0;
        let definition = self.0.get(&(group, kind));
        let is_waived = (is_waived || definition.is_some_and(|found| found.is_waived))
            && kubeadm::config_root(kind).is_none();
        for mut violation in violations {
            let is_unset = violation.field.find(object).is_none_or(Value::is_null);
            if is_waived || (is_unset && !webhooks::is_known(kind)) {
                violation.help = Some(
                    "the provider's webhook may add this field; otherwise the API server refuses \
                     the object"
                        .to_owned(),
                );
                faults.push((&MAY_NEED_WEBHOOK, violation));
            } else {
                faults.push((
                    definition.map_or(&KUBEADM_SCHEMA, |_| &CRD_REFUSAL),
                    violation,
                ));
            }
        }
        Admission { faults, skipped }
    }

    fn apply_schema(&self, object: &mut Value, writer: Writer) -> Verdict {
        let api_version = json::text_at(object, "apiVersion").to_owned();
        let kind = json::text_at(object, "kind").to_owned();
        let (group, version) = json::group_version(&api_version);
        let Some(definition) = self.0.get(&(group, kind.as_str())) else {
            return check_built_in(object, &api_version, &kind, writer);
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

/// Checks an object against the built-in schema. No defaults are added, because existing golden
/// files were rendered without them.
fn check_built_in(object: &mut Value, api_version: &str, kind: &str, writer: Writer) -> Verdict {
    let Some((schema, rules)) = kubeadm::schemas::of(api_version, kind) else {
        return Verdict::default();
    };
    if writer == Writer::User {
        schema.drop_nulls(object);
    }
    let mut violations = schema.check(object);
    violations.extend(kubeadm::repeated_arguments(object));
    if violations.is_empty() {
        rules.check(object)
    } else {
        violations.into()
    }
}

pub fn compile(source: &Value) -> Result<(Schema, Rules), String> {
    let schema = api::resource(source.clone());
    let rules = Rules::new(&schema);
    let schema = Schema::new(schema).map_err(|error| error.to_string())?;
    Ok((schema, rules))
}
