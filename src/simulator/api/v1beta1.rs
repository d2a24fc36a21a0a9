//! The fields that moved between v1beta1 and v1beta2.
//!
//! One table converts an object, maps a path back to the one its author wrote, and explains a
//! field written in the other version's spelling.

use serde_json::Value;

use super::{API_VERSION, Version};
use crate::base::finding::{FieldPath, Segment};
use crate::base::json;
use crate::base::openapi::{Schema, Violation, go_duration};

/// Old and new paths, applied in order. A new name that ends in `Seconds` was a duration.
pub(super) type Moves = &'static [(&'static str, &'static str)];

pub(super) const MACHINES: Moves = &[
    ("nodeDrainTimeout", "deletion.nodeDrainTimeoutSeconds"),
    (
        "nodeVolumeDetachTimeout",
        "deletion.nodeVolumeDetachTimeoutSeconds",
    ),
    ("nodeDeletionTimeout", "deletion.nodeDeletionTimeoutSeconds"),
    ("machineHealthCheck", "healthCheck"),
    ("strategy", "rollout.strategy"),
    (
        "rollout.strategy.rollingUpdate.deletePolicy",
        "deletion.order",
    ),
    (
        "rollout.strategy.remediation.maxInFlight",
        "healthCheck.remediation.maxInFlight",
    ),
];

pub(super) const HEALTH_CHECK: Moves = &[
    ("enable", "enabled"),
    ("nodeStartupTimeout", "checks.nodeStartupTimeoutSeconds"),
    ("unhealthyConditions", "checks.unhealthyNodeConditions"),
    (
        "unhealthyMachineConditions",
        "checks.unhealthyMachineConditions",
    ),
    (
        "maxUnhealthy",
        "remediation.triggerIf.unhealthyLessThanOrEqualTo",
    ),
    ("unhealthyRange", "remediation.triggerIf.unhealthyInRange"),
    ("remediationTemplate", "remediation.templateRef"),
];

pub(super) const CONDITION: Moves = &[("timeout", "timeoutSeconds")];

const TEMPLATES: Moves = &[
    ("namingStrategy", "naming"),
    ("ref", "templateRef"),
    (
        "machineInfrastructure.ref",
        "machineInfrastructure.templateRef",
    ),
    ("template.metadata", "metadata"),
    ("template.bootstrap", "bootstrap"),
    ("template.infrastructure", "infrastructure"),
    ("bootstrap.ref", "bootstrap.templateRef"),
    ("infrastructure.ref", "infrastructure.templateRef"),
];

/// The moves within each object that a pattern matches. `*` is any key or index.
pub(super) type Table = &'static [(&'static str, Moves)];

const CLUSTER: Table = &[
    ("spec.*", &[("apiVersion", "apiGroup")]),
    (
        "spec.topology",
        &[
            ("class", "classRef.name"),
            ("classNamespace", "classRef.namespace"),
        ],
    ),
    ("spec.topology.controlPlane", MACHINES),
    ("spec.topology.controlPlane.healthCheck", HEALTH_CHECK),
    (
        "spec.topology.controlPlane.healthCheck.checks.*.*",
        CONDITION,
    ),
    ("spec.topology.workers.*.*", MACHINES),
    ("spec.topology.workers.*.*.healthCheck", HEALTH_CHECK),
    (
        "spec.topology.workers.*.*.healthCheck.checks.*.*",
        CONDITION,
    ),
];

const CLASS: Table = &[
    ("spec.infrastructure", TEMPLATES),
    (
        "spec",
        &[("infrastructureNamingStrategy", "infrastructure.naming")],
    ),
    ("spec.controlPlane", TEMPLATES),
    ("spec.controlPlane", MACHINES),
    ("spec.controlPlane.healthCheck", HEALTH_CHECK),
    ("spec.controlPlane.healthCheck.checks.*.*", CONDITION),
    ("spec.workers.*.*", TEMPLATES),
    ("spec.workers.*.*", MACHINES),
    ("spec.workers.*.*.healthCheck", HEALTH_CHECK),
    ("spec.workers.*.*.healthCheck.checks.*.*", CONDITION),
    (
        "spec.variables.*",
        &[("metadata", "deprecatedV1Beta1Metadata")],
    ),
    (
        "spec.patches.*.external",
        &[
            ("generateExtension", "generatePatchesExtension"),
            ("validateExtension", "validateTopologyExtension"),
        ],
    ),
];

fn table(kind: &str) -> Table {
    if kind == "ClusterClass" {
        CLASS
    } else {
        CLUSTER
    }
}

/// Rewrites `object` as v1beta2, whose schema is `stored`. Returns a violation for each invalid
/// duration.
pub fn convert(kind: &str, object: &mut Value, stored: &Schema) -> Vec<Violation> {
    let unreadable = relocate(table(kind), object);
    json::set(object, "apiVersion", API_VERSION);
    stored.prune(object);
    drop_zeros(stored.source(), object);
    if object["spec"]["paused"] == false {
        json::take(object, "spec.paused");
    }
    let message = "must be a duration such as 300s, 5m or 1h30m";
    let violation = |field| Violation::new(written_path(kind, field), message);
    unreadable.iter().map(violation).collect()
}

/// Applies the moves of `table`. Returns the new paths of the invalid durations.
pub(super) fn relocate(table: Table, object: &mut Value) -> Vec<FieldPath> {
    let mut unreadable = Vec::new();
    for (pattern, moves) in table {
        json::visit(object, pattern, &mut |scope, at| {
            for (old, new) in *moves {
                let Some(value) = json::take(scope, old) else {
                    continue;
                };
                match restate(new, value) {
                    Some(value) => json::set(scope, new, value),
                    None => unreadable.push(at.clone().join(*new)),
                }
            }
        });
    }
    unreadable
}

fn restate(new: &str, value: Value) -> Option<Value> {
    if new.ends_with("Seconds") {
        let seconds = go_duration(value.as_str()?)?.num_seconds();
        Some(seconds.clamp(i32::MIN.into(), i32::MAX.into()).into())
    } else if new == "apiGroup" {
        Some(json::group_version(value.as_str()?).0.into())
    } else {
        Some(value)
    }
}

/// Removes the empty values by which v1beta1 says "not set", wherever v1beta2 forbids them.
fn drop_zeros(schema: &Value, value: &mut Value) {
    match value {
        Value::Array(items) => items
            .iter_mut()
            .for_each(|item| drop_zeros(&schema["items"], item)),
        Value::Object(fields) => fields.retain(|name, field| {
            let Some(schema) = schema["properties"].get(name) else {
                return true;
            };
            drop_zeros(schema, field);
            let is_zero = json::is_empty(field) || *field == "" || *field == 0;
            let bounds = ["minProperties", "minItems", "minLength", "minimum"];
            let is_bounded = bounds.iter().any(|bound| schema[bound] == 1);
            !(is_zero && (is_bounded || schema.get("required").is_some()))
        }),
        _ => {}
    }
}

/// The v1beta1 path of the field that has the path `field` in v1beta2.
pub fn written_path(kind: &str, field: &FieldPath) -> FieldPath {
    let undo = |field: FieldPath, (pattern, (old, new)): (&str, &(&str, &str))| {
        let moved = split(pattern, field.segments()).and_then(|(scope, within)| {
            let (_, rest) = split(new, within)?;
            Some(FieldPath::from(scope).join(*old).join(rest))
        });
        moved.unwrap_or(field)
    };
    moves(kind).rev().fold(field.clone(), undo)
}

/// Returns help for an unknown `field` that would be valid in the other API version.
pub fn other_spelling(kind: &str, version: Version, field: &FieldPath) -> Option<String> {
    moves(kind).find_map(|(pattern, (old, new))| {
        let (_, within) = split(pattern, field.segments())?;
        let (foreign, right, other) = match version {
            Version::V1Beta1 => (*new, *old, Version::V1Beta2),
            Version::V1Beta2 => (*old, *new, Version::V1Beta1),
        };
        let typed = FieldPath::from(foreign);
        (!within.is_empty() && typed.segments().starts_with(within)).then(|| {
            let (version, other) = (version.name(), other.name());
            format!(
                "this {kind} is {version}, which has \"{right}\" where {other} has \"{foreign}\""
            )
        })
    })
}

fn moves(
    kind: &str,
) -> impl DoubleEndedIterator<Item = (&'static str, &'static (&'static str, &'static str))> {
    let scopes = table(kind).iter();
    scopes.flat_map(|(pattern, moves)| moves.iter().map(move |step| (*pattern, step)))
}

/// Splits `segments` after the part that `pattern` matches.
fn split<'a>(pattern: &str, segments: &'a [Segment]) -> Option<(&'a [Segment], &'a [Segment])> {
    let (head, tail) = segments.split_at_checked(pattern.split('.').count())?;
    let fits = |(step, segment): (&str, &Segment)| {
        step == "*" || matches!(segment, Segment::Key(key) if key == step)
    };
    pattern
        .split('.')
        .zip(head)
        .all(fits)
        .then_some((head, tail))
}
