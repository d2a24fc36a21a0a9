//! The size limits of the kubeadm providers' CRDs.
//!
//! If a limit were exceeded, the API server would refuse the object long after the Cluster was
//! accepted, with a message that names no variable.

use serde_json::Value;

use crate::base::finding::Code;

pub(crate) const LIMIT_EXCEEDED: Code = Code::error(
    "limit-exceeded",
    "A variable, together with what the class set, makes a list or a text longer than the kubeadm \
     providers accept.",
);

/// The maximum number of entries in each list, by the list's key.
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

/// Each entry has a list, a field of its entries, the field's maximum length, and the field that
/// names an entry. If the field is itself a list, the maximum applies to each string in it.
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

/// The maximum length of one command, in characters.
const COMMAND: usize = 10_240;

/// The maximum length of any `imageRepository`. The variables' schemas allow more.
const REPOSITORY: usize = 512;

/// The limits of one field, looked up by its key. A failed check says what is too long.
#[derive(Clone, Copy)]
pub(super) struct Limits<'a>(&'a str);

impl<'a> Limits<'a> {
    pub(super) const NONE: Self = Self("");

    pub(super) fn at(path: &'a str) -> Self {
        Self(path.rsplit('.').next().unwrap_or(path))
    }

    pub(super) fn check(self, value: &Value) -> Result<(), String> {
        match (self.0, value) {
            (key @ "imageRepository", Value::String(text)) if text.len() > REPOSITORY => {
                let count = text.len();
                Err(format!(
                    "{key} would have {count} characters, but the limit is {REPOSITORY}"
                ))
            }
            (_, Value::Array(entries)) => {
                self.check_count(entries.len())?;
                entries.iter().try_for_each(|entry| self.check_entry(entry))
            }
            _ => Ok(()),
        }
    }

    pub(super) fn check_count(self, count: usize) -> Result<(), String> {
        match ENTRIES.iter().find(|(list, _)| *list == self.0) {
            Some((key, limit)) if count > *limit => Err(format!(
                "{key} would have {count} entries, but the limit is {limit}"
            )),
            _ => Ok(()),
        }
    }

    pub(super) fn check_entry(self, entry: &Value) -> Result<(), String> {
        if let (key @ ("preKubeadmCommands" | "postKubeadmCommands"), Some(command)) =
            (self.0, entry.as_str())
            && let count = command.chars().count()
            && count > COMMAND
        {
            return Err(format!(
                "a command in {key} would have {count} characters, but the limit is {COMMAND}"
            ));
        }
        for (key, field, limit, label) in CHARACTERS.iter().filter(|(list, ..)| *list == self.0) {
            let (which, texts) = match &entry[field] {
                Value::Array(texts) => ("one of the", texts.as_slice()),
                text => ("the", std::slice::from_ref(text)),
            };
            let mut texts = texts.iter().filter_map(Value::as_str);
            if let Some(text) = texts.find(|t| t.len() > *limit && t.chars().count() > *limit) {
                return Err(format!(
                    "{which} {field} of {} in {key} would have {} characters, but the limit is \
                     {limit}",
                    entry[label],
                    text.chars().count(),
                ));
            }
        }
        Ok(())
    }
}
