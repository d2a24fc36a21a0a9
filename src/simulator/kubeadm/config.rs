//! The rules for a `KubeadmConfigSpec`, which workers and the control plane share.

use std::collections::HashSet;

use serde_json::Value;

use super::{entries, ignition, is_set};
use crate::base::finding::Wording;
use crate::base::json;
use crate::base::openapi::Violation;

const DISCOVERY_USER: &str = "joinConfiguration.discovery.file.kubeConfig.user";

pub fn check(spec: &Value) -> Vec<Violation> {
    let mut found = ignition::check(spec);
    found.extend(repeated_files(spec));
    found.extend(sources(spec, "files", "content", "contentFrom"));
    found.extend(sources(spec, "users", "passwd", "passwdFrom"));
    found.extend(disk_layouts(spec));
    if json::get(spec, DISCOVERY_USER)
        .is_some_and(|user| is_set(&user["authProvider"]) && is_set(&user["exec"]))
    {
        let message = "cannot have both authProvider and exec";
        found.push(Violation::new(DISCOVERY_USER, message));
    }
    found
}

fn repeated_files(spec: &Value) -> impl Iterator<Item = Violation> {
    let mut paths = HashSet::new();
    entries(spec, "files").filter_map(move |(file, refuse)| {
        let path = json::text(&file["path"]);
        (!paths.insert(path)).then(|| {
            refuse("path", &format!("another file has the path {path} already"))
                .worded(Wording::Sentence)
        })
    })
}

/// An entry of `list` holds its text in `inline`, or names a Secret's key in `reference`.
fn sources(spec: &Value, list: &str, inline: &str, reference: &str) -> Vec<Violation> {
    let mut found = Vec::new();
    for (entry, refuse) in entries(spec, list).filter(|(entry, _)| is_set(&entry[reference])) {
        if is_set(&entry[inline]) {
            found.push(refuse(
                reference,
                &format!("cannot be set together with {inline}"),
            ));
        }
        for key in ["name", "key"] {
            if !is_set(&entry[reference]["secret"][key]) {
                found.push(refuse(&format!("{reference}.secret.{key}"), "must be set"));
            }
        }
    }
    found
}

fn disk_layouts(spec: &Value) -> impl Iterator<Item = Violation> {
    entries(spec, "diskSetup.partitions").filter_map(|(partition, refuse)| {
        let layout = json::items(&partition["diskLayout"]).iter();
        let shares = layout.filter_map(|part| part["percentage"].as_i64());
        let total = shares.fold(0, i64::saturating_add);
        (total > 100).then(|| refuse("diskLayout", &format!("adds up to {total}% of the disk")))
    })
}
