//! Kubernetes' rules for names, labels and annotations. Each check returns what is wrong.

use serde_json::Value;

use super::Metadata;
use crate::base::finding::{FieldPath, Wording};
use crate::base::json;
use crate::base::openapi::Violation;
use crate::base::scalars::{is_dns_label, is_dns_subdomain, is_label_word, is_qualified_name};

const MOST_ANNOTATION_BYTES: usize = 256 * 1024;
const LABEL_SYNTAX: &str = "at most 63 letters, digits, \"-\", \"_\" or \".\", starting and \
                            ending with a letter or digit";

pub fn check_subdomain(name: &str) -> Option<String> {
    (!is_dns_subdomain(name)).then(|| {
        format!(
            "{name:?} is not a valid name: use at most 253 lower-case letters, digits, \"-\" or \
             \".\", starting and ending with a letter or digit"
        )
    })
}

pub fn check_dns_label(name: &str) -> Option<String> {
    (!is_dns_label(name)).then(|| {
        format!(
            "{name:?} is not a valid name: use at most 63 lower-case letters, digits or \"-\", \
             starting and ending with a letter or digit"
        )
    })
}

pub fn check_label_value(value: &str) -> Option<String> {
    (!value.is_empty() && !is_label_word(value))
        .then(|| format!("{value:?} is not a valid label value: use {LABEL_SYNTAX}"))
}

pub fn check_label_key(key: &str) -> Option<String> {
    (!is_qualified_name(key)).then(|| {
        format!("{key:?} is not a valid key: after an optional \"domain/\", use {LABEL_SYNTAX}")
    })
}

impl Metadata {
    pub fn check(&self) -> Vec<Violation> {
        let at = |map: &str, key: &str, text| {
            Violation::new(FieldPath::from(map).key(key), text).worded(Wording::Sentence)
        };
        let labels = self.labels.iter().filter_map(|(key, value)| {
            let fault = check_label_key(key).or_else(|| check_label_value(value))?;
            Some(at("labels", key, fault))
        });
        let annotations = self.annotations.keys().filter_map(|key| {
            Some(at(
                "annotations",
                key,
                check_label_key(&key.to_lowercase())?,
            ))
        });
        let sizes = self.annotations.iter().map(|(k, v)| k.len() + v.len());
        let too_large = (sizes.sum::<usize>() > MOST_ANNOTATION_BYTES)
            .then(|| Violation::new("annotations", "must together hold at most 256 KiB"));
        labels.chain(annotations).chain(too_large).collect()
    }
}

/// Checks the labels and annotations under `field` of an object that no schema has validated.
pub fn check_metadata(object: &Value, field: &str) -> Vec<Violation> {
    let Some(metadata) = json::get(object, field) else {
        return Vec::new();
    };
    let mut violations = super::parse::<Metadata>(metadata).check();
    for map in ["labels", "annotations"] {
        let entries = metadata[map].as_object().into_iter().flatten();
        let mistyped = entries.filter(|(_, value)| !value.is_string());
        violations.extend(mistyped.map(|(key, _)| {
            let mut violation = Violation::new(FieldPath::from(map).key(key), "must be a string");
            violation.help = Some("put the value in quotes".to_owned());
            violation
        }));
    }
    violations
        .into_iter()
        .map(|found| found.below(field))
        .collect()
}
