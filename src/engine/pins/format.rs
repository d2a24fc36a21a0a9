//! How pins are stored in the annotation. Clusters keep these bytes, so the format never changes.

use std::collections::BTreeMap;
use std::io::{Read, Write};

use aws_lc_rs::digest::{SHA256, digest};
use base64::prelude::{BASE64_STANDARD, Engine};
use data_encoding::HEXLOWER;
use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::base::finding::Owner;
use crate::base::json;

const FORMAT: u64 = 1;
/// All the annotations of an object share 256 KiB.
const STORED_KIB: usize = 64;
const UNPACKED_MIB: u64 = 2;
const DEEPEST_PATH: usize = 32;

/// The content that the control plane or one MachineDeployment keeps.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct Pin {
    /// The MachineDeployment's name in the topology. The control plane has none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) pool: Option<String>,
    /// The Kubernetes version of the control plane or the pool.
    pub(crate) version: String,
    /// The API versions of the templates that contain `fields`.
    pub(crate) api_versions: BTreeMap<TemplateRole, String>,
    pub(crate) fields: Vec<Field>,
    /// The [`fingerprint`] of what the patches write at `fields`. The pin holds only while they
    /// still write that.
    pub(crate) fingerprint: String,
    /// When and why the pin was made, for people to read.
    pub(crate) since: String,
    pub(crate) reason: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum TemplateRole {
    /// A pool's bootstrap template, or the control plane's own template.
    Bootstrap,
    Machine,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Field {
    pub(crate) template: TemplateRole,
    /// The keys below the template's `spec.template`. A list is one value.
    pub(crate) path: Vec<String>,
    /// `None` if the field is to be absent.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) value: Option<Value>,
}

/// Why pins cannot be read or stored. Each message continues a sentence that starts with the
/// annotation's name, and never quotes the annotation's content.
#[derive(Debug, PartialEq, thiserror::Error)]
pub(crate) enum Fault {
    #[error("is larger than {STORED_KIB} KiB, or than {UNPACKED_MIB} MiB when it is unpacked")]
    TooLarge,
    #[error("is damaged: {0}")]
    Damaged(&'static str),
    #[error("has format {0}, and this version of topopatch reads only format {FORMAT}")]
    UnknownFormat(u64),
}

impl Pin {
    pub(crate) fn owner(&self) -> Owner {
        self.pool
            .clone()
            .map_or(Owner::ControlPlane, |name| Owner::Pool {
                kind: "MachineDeployment".to_owned(),
                name,
            })
    }

    /// The start of the fingerprint, which users and annotations use to refer to the pin.
    pub(crate) fn id(&self) -> String {
        format!("{:.10}", self.fingerprint)
    }

    fn is_sound(&self) -> bool {
        let is_sound = |field: &Field| {
            self.api_versions.contains_key(&field.template)
                && can_pin(self.pool.is_some(), field.template, &field.path)
        };
        self.fields.iter().all(is_sound) && self.fingerprint.bytes().all(|b| b.is_ascii_hexdigit())
    }
}

impl Field {
    /// Returns the value at this field's path in a template's `spec.template`.
    pub(crate) fn find<'a>(&self, content: &'a Value) -> Option<&'a Value> {
        let found = (self.path.iter()).try_fold(content, |node, key| node.get(key));
        found.filter(|value| !value.is_null())
    }

    /// Gives a template's `spec.template` the pinned value.
    pub(super) fn write(&self, content: &mut Value) {
        let Some((last, parents)) = self.path.split_last() else {
            return;
        };
        if let Some(value) = &self.value {
            let keys = self.path.iter().map(String::as_str);
            keys.fold(content, json::entry).clone_from(value);
        } else if let Some(Value::Object(fields)) =
            (parents.iter()).try_fold(content, |node, key| node.get_mut(key))
        {
            fields.remove(last);
        }
    }
}

/// Whether a pin may hold this field. In a control plane's own template, only the kubeadm settings
/// qualify, because only they both replace machines and can be patched.
pub(crate) fn can_pin(is_pool: bool, template: TemplateRole, path: &[String]) -> bool {
    let start: Vec<_> = path.iter().take(3).map(String::as_str).collect();
    path.len() <= DEEPEST_PATH
        && if is_pool || template == TemplateRole::Machine {
            matches!(start[..], ["spec", _, ..] | ["metadata", ..])
        } else {
            matches!(start[..], ["spec", "kubeadmConfigSpec", _])
        }
}

/// The SHA-256 hash of a control plane's or pool's Kubernetes version and of the values at the
/// pinned paths, as compact JSON with sorted keys.
pub(crate) fn fingerprint<'a>(
    version: &str,
    values: impl Iterator<Item = Option<&'a Value>>,
) -> String {
    let values: Vec<_> = values.map(|value| value.and_then(canonical)).collect();
    let mut all = json!({"values": values, "version": version});
    all.sort_all_objects();
    HEXLOWER.encode(digest(&SHA256, all.to_string().as_bytes()).as_ref())
}

/// Leaves out nulls and empty objects, which an API server adds and drops as it converts a
/// template.
pub(crate) fn canonical(value: &Value) -> Option<Value> {
    match value {
        Value::Null => None,
        Value::Array(items) => Some(items.iter().map(canonical).collect()),
        Value::Object(fields) => {
            let kept = fields
                .iter()
                .filter_map(|(key, field)| Some((key, canonical(field)?)));
            Some(kept.collect()).filter(|kept| !json::is_empty(kept))
        }
        scalar => Some(scalar.clone()),
    }
}

/// Encodes pins as JSON, compressed with gzip and then encoded in base64.
pub(crate) fn encode(pins: &[Pin]) -> Result<String, Fault> {
    let text = json!({"format": FORMAT, "pins": pins}).to_string();
    let mut packer = GzEncoder::new(Vec::new(), Compression::best());
    let bytes = packer.write_all(text.as_bytes()).and(packer.finish());
    let stored = BASE64_STANDARD.encode(bytes.map_err(|_| Fault::TooLarge)?);
    // An annotation that cannot be decoded would stop the Cluster, so check it first.
    decode(&stored).map(|_| stored)
}

/// An editor may have wrapped the text.
pub(crate) fn decode(stored: &str) -> Result<Vec<Pin>, Fault> {
    let stored: String = stored.split_ascii_whitespace().collect();
    if stored.len() > STORED_KIB << 10 {
        return Err(Fault::TooLarge);
    }
    let packed = BASE64_STANDARD.decode(stored);
    let packed = packed.map_err(|_| Fault::Damaged("it is not base64"))?;
    let mut text = Vec::new();
    let mut unpacker = GzDecoder::new(&packed[..]).take((UNPACKED_MIB << 20) + 1);
    (unpacker.read_to_end(&mut text)).map_err(|_| Fault::Damaged("it cannot be unpacked"))?;
    if unpacker.limit() == 0 {
        return Err(Fault::TooLarge);
    }
    let mut all: Value =
        serde_json::from_slice(&text).map_err(|_| Fault::Damaged("it does not hold JSON"))?;
    let pins = match all["format"].as_u64() {
        Some(FORMAT) => serde_json::from_value::<Vec<Pin>>(all["pins"].take()).ok(),
        Some(other) => return Err(Fault::UnknownFormat(other)),
        None => None,
    };
    pins.filter(|pins| pins.iter().all(Pin::is_sound))
        .ok_or(Fault::Damaged("it does not hold a list of pins"))
}
