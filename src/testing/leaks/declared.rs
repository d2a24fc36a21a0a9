//! The marks on variables agree with the schemas.

use std::collections::BTreeSet;

use regex::Regex;
use serde_json::Value;

use crate::engine::hooks::Extension;
use crate::engine::variables::Root;
use crate::engine::variables::sensitive::{self, FIELDS};

/// The ends of the paths of fields that only sound like an address or a credential.
const HARMLESS: [&str; 13] = [
    "oidc.clientID",
    "secret.name",
    "secret.key",
    "oidc.certificateAuthority",
    "oidc.usernamePrefix",
    "files.permissions",
    "secretRef.name",
    "additionalCategories.key",
    "taints.key",
    "users.sshAuthorizedKeys",
    // The ID or the ARN of a key in KMS.
    "encryptionKey",
    // Each takes only an IP address.
    "virtualIP.configuration.address",
    "extraAPIServerCertSANs",
];

/// The keys that lead to each field of free text, and its schema.
fn texts(schema: &Value, keys: &[String], found: &mut Vec<(Vec<String>, Value)>) {
    if schema["type"] == "string" && schema["enum"].is_null() {
        found.push((keys.to_vec(), schema.clone()));
    }
    for (key, field) in schema["properties"].as_object().into_iter().flatten() {
        texts(field, &[keys, std::slice::from_ref(key)].concat(), found);
    }
    for entries in ["items", "additionalProperties"] {
        if let Some(mut entry) = schema.get(entries).filter(|it| it.is_object()).cloned() {
            entry["description"] = schema["description"].clone();
            texts(&entry, keys, found);
        }
    }
}

fn all_texts() -> Vec<(Vec<String>, Value)> {
    let mut found = Vec::new();
    for engine in Extension::new().unwrap().engines() {
        for root in Root::ALL {
            texts(&engine.schema(root), &[], &mut found);
        }
    }
    found
}

#[test]
fn every_field_like_an_address_or_a_password_is_classified() {
    let name = "(?i)ur[li]s?$|endpoint|address|host|server|proxy|http|mirror|registry|repository|\
                image$|pass|pwd|token|secret|credential|auth|login|keys?$";
    let [name, prose] = [name, r"URL|://|(?i)password|token|proxy"].map(|p| Regex::new(p).unwrap());
    let mut unclassified = BTreeSet::new();
    for (keys, schema) in all_texts() {
        let path = keys.join(".");
        let is_suspect = name.is_match(keys.last().unwrap())
            || prose.is_match(&schema.to_string())
            || ["uri", "password"].iter().any(|it| schema["format"] == *it);
        let is_harmless = HARMLESS.iter().any(|end| path.ends_with(end));
        if is_suspect && !is_harmless && sensitive::holds(&keys).is_none() {
            unclassified.insert(path);
        }
    }
    let help = "add each to `variables::sensitive::FIELDS`, or to `HARMLESS`";
    assert_eq!(unclassified, BTreeSet::new(), "{help}");
}

#[test]
fn every_mark_is_on_a_field_of_a_schema() {
    let paths: Vec<_> = all_texts().iter().map(|(keys, _)| keys.join(".")).collect();
    for (variable, field, _) in FIELDS {
        let marked = format!("{}.{field}", variable.sections[0].field(variable.path));
        let marked = marked.trim_end_matches('.');
        assert!(paths.iter().any(|path| path == marked), "{marked}");
    }
}
