//! Runs a class that was written for CAREN through our handlers, so that its users can try them
//! with the files they have.

use std::collections::BTreeSet;

use serde_json::{Map, Value, json};

use super::extensions::split;
use crate::base::finding::{Code, FieldPath, Finding, ObjectId, Place};
use crate::capi::ClusterClass;
use crate::capi::wire::Hook;
use crate::engine::hooks::{self, Extension};
use crate::simulator::is_built_in;

/// The name of CAREN's ExtensionConfig.
pub(super) const EXTENSION: &str = "cluster-api-runtime-extensions-nutanix";

pub(crate) const CAREN_HANDLERS: Code = Code::notice(
    "caren-handlers",
    "The ClusterClass names CAREN's handlers, so topopatch ran its own `-v1` handlers instead. It \
     replaced CAREN's entries in `spec.patches` with one entry that has a validator, at the \
     position of CAREN's first entry. The result shows what the class would give after a move to \
     those handlers, not what CAREN gives. To call CAREN itself, pass `--extension`.",
);

pub(super) const REFUSED_AFTER_MOVE: Code = Code::warning(
    "refused-after-move",
    "The Cluster's ClusterClass names CAREN's handlers, and the Cluster has a setting that is \
     unsafe or cannot work. CAREN accepts the setting, but topopatch refuses it. Correct the \
     setting before you move the Cluster to a class that calls topopatch.",
);

/// Whether any patch of `class` is CAREN's.
pub(crate) fn names_caren(class: &Value) -> bool {
    ClusterClass(class)
        .patch_handlers()
        .any(|name| split(name).1 == EXTENSION)
}

/// Turns topopatch's own errors into warnings, because neither its webhook nor its controller
/// checks a Cluster that CAREN still serves.
pub(crate) fn soften(finding: &mut Finding) {
    if finding.is_tolerated() && !is_built_in(finding.code) {
        finding.code = &REFUSED_AFTER_MOVE;
    }
}

/// Replaces CAREN's patch entries for each provider that topopatch supports. Other entries stay,
/// and are reported when they are called.
pub(super) fn adapt(class: &ObjectId, patches: &mut Vec<Value>, ours: &Extension) -> Vec<Finding> {
    let mut replaced = BTreeSet::new();
    let mut findings = Vec::new();
    for (index, mut patch) in std::mem::take(patches).into_iter().enumerate() {
        let provider = provider_of(&patch["external"]).map(str::to_owned);
        let external = provider
            .as_ref()
            .and_then(|provider| external_for(provider, ours));
        if let (Some(provider), Some(external), Value::Object(fields)) =
            (provider, external, &mut patch)
        {
            if !replaced.insert(provider.clone()) {
                continue;
            }
            fields.insert("external".into(), external.into());
            let place = Place::Object {
                id: class.clone(),
                field: FieldPath::from("spec.patches").index(index),
            };
            let message = format!("CAREN's handlers are replaced by topopatch's for {provider}");
            findings.push(CAREN_HANDLERS.at(place, message));
        }
        patches.push(patch);
    }
    findings
}

/// The provider in names such as `nutanixclusterv7configpatch-gp` and `eksworkerconfigvars-dv`, if
/// the entry has only such handlers.
fn provider_of(external: &Value) -> Option<&str> {
    let mut providers = Hook::FIELDS
        .iter()
        .filter_map(|(_, field)| external[field].as_str())
        .map(|name| {
            let (handler, extension) = split(name);
            let stem = handler
                .strip_suffix("configpatch-gp")
                .or_else(|| handler.strip_suffix("configvars-dv"))?;
            let stem = stem
                .trim_end_matches(|c: char| c.is_ascii_digit())
                .trim_end_matches('v');
            let provider = stem
                .strip_suffix("cluster")
                .or_else(|| stem.strip_suffix("worker"));
            provider.filter(|_| extension == EXTENSION)
        });
    let first = providers.next()??;
    providers.all(|other| other == Some(first)).then_some(first)
}

/// Returns the patch entry for the provider's `-v1` handlers. They are the closest to CAREN, and
/// golden files of such classes hold their output.
fn external_for(provider: &str, ours: &Extension) -> Option<Map<String, Value>> {
    let oldest = ours
        .engines()
        .iter()
        .find(|engine| engine.provider().name == provider)?;
    let fields = Hook::FIELDS.iter().map(|(hook, field)| {
        let handler = hooks::full_name(oldest, *hook)?;
        Some(((*field).to_owned(), json!(handler)))
    });
    fields.collect()
}
