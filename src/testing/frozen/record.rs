//! One frozen fact about a set of handlers.

use std::collections::BTreeMap;

use aws_lc_rs::digest::{SHA256, digest};
use data_encoding::HEXLOWER;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::capi::wire::{Hook, Request, Status};
use crate::engine::hooks::Extension;
use crate::engine::runner::Engine;
use crate::engine::variables::{Definition, Root};
use crate::resources::plan::{self, Observed, Subject};
use crate::testing::Fixture;

#[derive(PartialEq, Serialize, Deserialize)]
#[serde(tag = "record", rename_all = "camelCase")]
pub(super) enum Record {
    /// Fields of a variable. Cluster API writes their defaults into every Cluster.
    Schema { variable: String, fields: Fields },
    /// A GeneratePatches call that succeeded.
    Call {
        case: String,
        /// A digest of each template's patch. The ordinary goldens show the content.
        patches: Vec<String>,
        /// Whether ValidateTopology accepted the result. A refusal would stop a running Cluster.
        valid: bool,
        request: Value,
    },
    /// Managed etcd, whose machines come from the loop and not from a patch.
    Etcd { spec: Value, cluster: Value },
}

/// By path, in which `*` stands for any entry of a list or a map.
type Fields = BTreeMap<String, Field>;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Field {
    #[serde(skip_serializing_if = "Value::is_null")]
    default: Value,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    required: bool,
}

impl Record {
    /// The fields that `frozen` does not know, if there are any.
    pub(super) fn of_schema(engine: &Engine, root: Root, frozen: &[Self]) -> Option<Self> {
        let known = known_fields(root, frozen);
        let mut fields = fields(engine, root);
        fields.retain(|path, _| !known.contains_key(path));
        let variable = root.name().to_owned();
        (!fields.is_empty()).then_some(Self::Schema { variable, fields })
    }

    pub(super) fn of_call(
        extension: &Extension,
        engine: &Engine,
        case: &str,
        fixture: &Fixture,
    ) -> Option<Self> {
        let (patches, valid) = answer(extension, engine, fixture.request()).ok()?;
        Some(Self::Call {
            case: case.to_owned(),
            patches,
            valid,
            request: serde_json::to_value(fixture.request()).unwrap(),
        })
    }

    pub(super) fn of_etcd(engine: &Engine, cluster: Value) -> Option<Self> {
        let spec = etcd_spec(engine, &cluster)?;
        Some(Self::Etcd { spec, cluster })
    }

    pub(super) fn request(&self) -> Option<Request> {
        match self {
            Self::Call { request, .. } => Some(Request::deserialize(request).unwrap()),
            Self::Schema { .. } | Self::Etcd { .. } => None,
        }
    }

    pub(super) fn departures(&self, extension: &Extension, engine: &Engine) -> Vec<String> {
        match self {
            Self::Schema { variable, fields } => {
                let root = Root::ALL.into_iter().find(|root| root.name() == variable);
                let now = self::fields(engine, root.unwrap());
                let departure = |(path, then): (&String, &Field)| match now.get(path) {
                    None => Some(format!("{path} is gone")),
                    Some(now) if now.default != then.default => Some(format!(
                        "the default of {path} was {}, and is {}",
                        then.default, now.default
                    )),
                    Some(now) if now.required && !then.required => {
                        Some(format!("{path} has become required"))
                    }
                    Some(_) => None,
                };
                fields.iter().filter_map(departure).collect()
            }
            Self::Call {
                case,
                patches,
                valid,
                ..
            } => {
                let request = self.request().unwrap();
                let (now, is_valid) = match answer(extension, engine, request.clone()) {
                    Ok(answer) => answer,
                    Err(message) => return vec![format!("{case} is refused: {message}")],
                };
                let items = request.items.iter().enumerate();
                let changed = items.filter(|(n, _)| now.get(*n) != patches.get(*n));
                let changed = changed.map(|(_, item)| {
                    format!("{case} gives another patch for its {}", item.object["kind"])
                });
                let refused = (*valid && !is_valid).then(|| format!("{case} no longer validates"));
                changed.chain(refused).collect()
            }
            Self::Etcd { spec, cluster } => {
                let now = etcd_spec(engine, cluster).unwrap_or_default();
                let changed =
                    (now != *spec).then(|| format!("managed etcd was {spec}, and is {now}"));
                Vec::from_iter(changed)
            }
        }
    }
}

/// New fields that a stored Cluster cannot ignore, since it may have their parent.
pub(super) fn harmful_fields(engine: &Engine, root: Root, frozen: &[Record]) -> Vec<String> {
    let known = known_fields(root, frozen);
    let harm = |(path, field): (String, Field)| {
        let (parent, _) = path.rsplit_once('.')?;
        let is_felt = field.required || !field.default.is_null();
        (is_felt && known.contains_key(parent) && !known.contains_key(&path))
            .then(|| format!("{path} is new, and is required or has a default"))
    };
    fields(engine, root).into_iter().filter_map(harm).collect()
}

/// Whether `variable` was released.
pub(super) fn knows(variable: &Definition, frozen: &[Record]) -> bool {
    let mut sections = variable.sections.iter();
    sections.any(|section| {
        known_fields(section.root(), frozen).contains_key(&section.full_name(variable.path))
    })
}

fn known_fields(root: Root, frozen: &[Record]) -> Fields {
    let of_root = frozen.iter().filter_map(|record| match record {
        Record::Schema { variable, fields } if variable == root.name() => Some(fields.clone()),
        _ => None,
    });
    of_root.flatten().collect()
}

fn fields(engine: &Engine, root: Root) -> Fields {
    fn collect(path: &str, schema: &Value, required: bool, found: &mut Fields) {
        let default = schema["default"].clone();
        found.insert(path.to_owned(), Field { default, required });
        let demanded = schema["required"].as_array().cloned().unwrap_or_default();
        for (key, child) in schema["properties"].as_object().into_iter().flatten() {
            let required = demanded.iter().any(|name| name == key);
            collect(&format!("{path}.{key}"), child, required, found);
        }
        for child in [&schema["items"], &schema["additionalProperties"]] {
            if child.is_object() {
                collect(&format!("{path}.*"), child, false, found);
            }
        }
    }
    let mut found = Fields::new();
    collect(root.name(), &engine.schema(root), false, &mut found);
    found
}

/// The digests of the patches and whether their result validates, or else the failure's message.
fn answer(
    extension: &Extension,
    engine: &Engine,
    mut request: Request,
) -> Result<(Vec<String>, bool), String> {
    let call = |hook, task, request: &Request| {
        let handler = engine.provider().handler(task);
        let reply = extension.answer(hook, &handler, &serde_json::to_vec(request).unwrap());
        reply.response
    };
    let generated = call(Hook::GeneratePatches, "patches", &request);
    if generated.status == Status::Failure {
        return Err(generated.message);
    }
    let mut digests = Vec::new();
    for (item, answer) in request.items.iter_mut().zip(generated.items) {
        digests.push(HEXLOWER.encode(&digest(&SHA256, &answer.patch.text()).as_ref()[..8]));
        let patch: json_patch::Patch = serde_json::from_slice(&answer.patch.text()).unwrap();
        json_patch::patch(&mut item.object, &patch).unwrap();
    }
    let validated = call(Hook::ValidateTopology, "validate", &request);
    Ok((digests, validated.status == Status::Success))
}

/// The EtcdadmCluster's `spec`, which names its machine template by a hash of the content.
fn etcd_spec(engine: &Engine, cluster: &Value) -> Option<Value> {
    let subject = Subject::new(engine, cluster);
    let plan = Observed::settle(|seen| plan::plan(&subject, seen, &[0; 32]), |_| Vec::new());
    let mut made = plan.redacted(&subject).into_iter();
    Some(made.find(|object| object["kind"] == "EtcdadmCluster")?["spec"].take())
}
