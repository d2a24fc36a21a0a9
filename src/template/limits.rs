//! The size limits of the kubeadm providers' CRDs.
//!
//! Past one, the API server would refuse the object long after the Cluster was accepted, with a
//! message that names no variable.

use serde_json::Value;

use super::{Template, place};
use crate::finding::{Code, Finding};

pub(crate) const LIMIT_EXCEEDED: Code = Code::error(
    "limit-exceeded",
    "A variable, together with what the class set, makes a list or a text longer than the kubeadm \
     providers accept.",
);

/// The most entries of each list, by its key.
const ENTRIES: &[(&str, usize)] = &[
    ("certSANs", 100),
    ("extraArgs", 100),
    ("extraVolumes", 100),
    ("files", 200),
    ("ignorePreflightErrors", 50),
    ("kubeletExtraArgs", 100),
    ("postKubeadmCommands", 1000),
    ("preKubeadmCommands", 1000),
    ("skipPhases", 50),
    ("taints", 100),
    ("users", 100),
];

/// The most characters in a field of a list's entries, or in each text if the field is a list, and
/// the field that names an entry.
const CHARACTERS: &[(&str, &str, usize, &str)] = &[
    ("extraArgs", "value", 1024, "name"),
    ("files", "content", 10_240, "path"),
    ("files", "path", 512, "path"),
    ("kubeletExtraArgs", "value", 1024, "name"),
    ("users", "name", 256, "name"),
    ("users", "passwd", 256, "name"),
    ("users", "sshAuthorizedKeys", 2048, "name"),
    ("users", "sudo", 256, "name"),
];

/// The most characters in any `imageRepository`, whose variables allow more.
const REPOSITORY: usize = 512;

/// Checks the value at `path`, which has just been edited.
pub(super) fn check(template: &Template, path: &str) -> Result<(), Finding> {
    let key = path.rsplit('.').next().unwrap_or(path);
    let exceeded = |message| Err(LIMIT_EXCEEDED.at(place(template.id, path), message));
    let entries = match template.get(path) {
        Some(Value::Array(entries)) => entries,
        Some(Value::String(text)) if key == "imageRepository" && text.len() > REPOSITORY => {
            let count = text.len();
            return exceeded(format!(
                "{key} would have {count} characters, and the limit is {REPOSITORY}"
            ));
        }
        _ => return Ok(()),
    };
    if let Some((_, limit)) = ENTRIES.iter().find(|(list, _)| *list == key)
        && entries.len() > *limit
    {
        let count = entries.len();
        return exceeded(format!(
            "{key} would have {count} entries, and the limit is {limit}"
        ));
    }
    for (_, field, limit, label) in CHARACTERS.iter().filter(|(list, ..)| *list == key) {
        for entry in entries {
            let (which, texts) = match &entry[field] {
                Value::Array(texts) => ("one of the", texts.as_slice()),
                text => ("the", std::slice::from_ref(text)),
            };
            let mut texts = texts.iter().filter_map(Value::as_str);
            if let Some(text) = texts.find(|t| t.len() > *limit && t.chars().count() > *limit) {
                return exceeded(format!(
                    "{which} {field} of {} in {key} would have {} characters, and the limit is \
                     {limit}",
                    entry[label],
                    text.chars().count(),
                ));
            }
        }
    }
    Ok(())
}
