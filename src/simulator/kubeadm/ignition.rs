//! The cloud-init settings that Ignition does not support.

use serde_json::Value;

use super::{entries, is_set};
use crate::base::openapi::Violation;

const MESSAGE: &str = "cannot be used with the format ignition";

/// A list, a field of its entries, and the values that are refused there.
type Refused = (&'static str, &'static str, fn(&Value) -> bool);

const REFUSED: [Refused; 5] = [
    ("users", "inactive", |value| value == true),
    ("files", "encoding", |value| {
        value == "gzip" || value == "gzip+base64"
    }),
    ("diskSetup.partitions", "tableType", |value| {
        is_set(value) && value != "gpt"
    }),
    ("diskSetup.filesystems", "replaceFS", is_set),
    ("diskSetup.filesystems", "partition", is_set),
];

pub fn check(spec: &Value) -> Vec<Violation> {
    let mut found = Vec::new();
    if spec["format"] != "ignition" {
        if is_set(&spec["ignition"]) {
            found.push(Violation::new("ignition", "needs the format ignition"));
        }
        return found;
    }
    if is_set(&spec["bootCommands"]) {
        found.push(Violation::new("bootCommands", MESSAGE));
    }
    for (list, field, is_refused) in REFUSED {
        let refused = entries(spec, list).filter(|(entry, _)| is_refused(&entry[field]));
        found.extend(refused.map(|(_, refuse)| refuse(field, MESSAGE)));
    }
    found
}
