//! The field of the Cluster or of its class from which Cluster API takes a field of an object.

use serde_json::Value;

use super::history::Change;
use super::written::Written;
use crate::base::finding::{FieldPath, Place};
use crate::simulator::journal::Timeline;

/// A field of an object, and the field of the owner's entry that is copied there.
const COPIED: [(&str, &str); 12] = [
    ("metadata", "metadata"),
    ("spec.template.metadata", "metadata"),
    ("spec.machineTemplate.metadata", "metadata"),
    ("spec.template.spec", ""),
    ("spec.machineTemplate.spec", ""),
    ("spec.machineTemplate", ""),
    ("spec.checks", "healthCheck.checks"),
    ("spec.remediation", "healthCheck.remediation"),
    ("spec.replicas", "replicas"),
    ("spec.rollout", "rollout"),
    ("spec.deletion", "deletion"),
    ("spec.failureDomains", "failureDomains"),
];

/// The same pairs for the values that Cluster API converts as it copies them.
const CONVERTED: [(&str, &str); 5] = [
    ("metadata.name", "naming.template"),
    ("spec.rollout.after", "rollout.after"),
    (
        "spec.machineTemplate.nodeDrainTimeout",
        "deletion.nodeDrainTimeoutSeconds",
    ),
    (
        "spec.machineTemplate.nodeVolumeDetachTimeout",
        "deletion.nodeVolumeDetachTimeoutSeconds",
    ),
    (
        "spec.machineTemplate.nodeDeletionTimeout",
        "deletion.nodeDeletionTimeoutSeconds",
    ),
];

const VERSIONS: [&str; 2] = ["spec.version", "spec.template.spec.version"];

/// Returns the source of a field, or `None` for what Cluster API generates itself, such as its
/// labels, references and defaults.
pub(super) fn source(written: &Written, timeline: &Timeline, change: Change) -> Option<Place> {
    let (journal, value) = (written.journal, change.value?);
    let is_at = |field: &str| *change.path == field.into();
    if VERSIONS.into_iter().any(is_at) {
        return Some(journal.cluster.place("spec.topology.version"));
    }
    // A copy of a template has a name of Cluster API's own making.
    let is_copy = timeline
        .source_template
        .as_ref()
        .is_some_and(|m| m.root.segments().is_empty());
    if is_copy && is_at("metadata.name") {
        return None;
    }
    let converted = CONVERTED.into_iter().filter(|(field, _)| is_at(field));
    let converted = converted.map(|(_, source)| (FieldPath::from(source), None));
    let copied = COPIED.into_iter().filter_map(|(field, source)| {
        let steps = change.path.segments();
        let rest = steps.strip_prefix(FieldPath::from(field).segments())?;
        let rest = FieldPath::from(rest);
        Some((FieldPath::from(source).join(rest), Some(value)))
    });
    let [in_cluster, in_class] = &timeline.entries;
    let holders = [
        (&journal.cluster, &written.cluster, in_cluster),
        (&journal.class, &written.class, in_class),
    ];
    converted.chain(copied).find_map(|(field, wanted)| {
        holders.into_iter().find_map(|(origin, object, entry)| {
            let path = entry.clone().join(field.clone());
            let found: &Value = path.find(object)?;
            wanted
                .is_none_or(|v| v == found)
                .then(|| origin.place(path))
        })
    })
}
