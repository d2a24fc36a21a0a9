//! The entries of `spec.patches`.

use std::collections::BTreeSet;

use serde_json::Value;

use super::inline::{self, InlinePatch};
use super::{Blueprint, Definitions, INLINE};
use crate::base::finding::FieldPath;
use crate::capi::wire::Hook;
use crate::simulator::api::{self, ClassPatch, ExternalPatch, Report};
use crate::simulator::codes::{CONDITION_IGNORED, PATCH_FAILED};
use crate::simulator::extensions::{Extensions, Handler};

#[derive(Debug)]
pub struct Patch {
    pub name: String,
    pub generator: Generator,
    pub discoverer: Option<Handler>,
    pub validator: Option<Handler>,
}

#[derive(Debug)]
pub enum Generator {
    Inline(InlinePatch),
    External(Handler),
}

impl Patch {
    /// The source whose variables the patch receives.
    pub fn source(&self) -> &str {
        match self.generator {
            Generator::Inline(_) => INLINE,
            Generator::External(_) => &self.name,
        }
    }
}

pub fn read(
    written: &Value,
    blueprints: &[Blueprint],
    variables: &Definitions,
    extensions: &dyn Extensions,
    report: &mut Report,
) -> Vec<Patch> {
    let written = written.as_array().map_or(&[][..], Vec::as_slice);
    let entry = |index| FieldPath::from("spec.patches").index(index);
    let mut names = BTreeSet::new();
    for (index, patch) in written.iter().enumerate() {
        let name = patch["name"].as_str().unwrap_or_default();
        if name == INLINE {
            report.refuse(entry(index).key("name"), "the name \"inline\" is reserved");
        } else if !names.insert(name) {
            report.refuse(
                entry(index).key("name"),
                format!("another patch is named {name:?}"),
            );
        }
    }

    let mut adapted = written.to_vec();
    let notices = extensions.adapt(&report.origin.id, &mut adapted);
    report.findings.extend(notices);
    let patches = adapted.iter().enumerate().map(|(index, patch)| {
        let is_namesake = |&other: &usize| written[other]["name"] == patch["name"];
        let position = (index..written.len()).find(is_namesake).unwrap_or(index);
        prepare(
            api::parse(patch),
            &entry(position),
            blueprints,
            variables,
            report,
        )
    });
    patches.flatten().collect()
}

fn prepare(
    patch: ClassPatch,
    entry: &FieldPath,
    blueprints: &[Blueprint],
    variables: &Definitions,
    report: &mut Report,
) -> Option<Patch> {
    let enabled_if = inline::parse(&patch.enabled_if, entry.clone().key("enabledIf"), report);
    let (generator, discoverer, validator) = match (patch.definitions, patch.external) {
        (Some(definitions), None) => {
            if definitions.is_empty() {
                report.add(
                    &PATCH_FAILED,
                    entry.clone().key("definitions"),
                    "definitions is empty, so every reconcile fails",
                );
            }
            let inline = InlinePatch::new(
                enabled_if,
                definitions,
                entry,
                blueprints,
                variables,
                report,
            );
            (Generator::Inline(inline), None, None)
        }
        (None, Some(external)) => {
            if let Some(condition) = enabled_if {
                let message =
                    "Cluster API ignores enabledIf on an external patch, and always applies it";
                report.add(&CONDITION_IGNORED, condition.field, message);
            }
            let [generator, discoverer, validator] = handlers(external, entry, report);
            let Some(generator) = generator else {
                let message = "names no handler that generates patches, so every reconcile fails";
                report.add(&PATCH_FAILED, entry.clone().key("external"), message);
                return None;
            };
            (Generator::External(generator), discoverer, validator)
        }
        _ => {
            report.refuse(
                entry.clone(),
                "a patch needs either definitions or external, not both",
            );
            return None;
        }
    };
    Some(Patch {
        name: patch.name,
        generator,
        discoverer,
        validator,
    })
}

fn handlers(external: ExternalPatch, entry: &FieldPath, report: &Report) -> [Option<Handler>; 3] {
    let [variables, patches, validator] = Hook::FIELDS;
    let named = [
        (patches, external.generate_patches_extension),
        (variables, external.discover_variables_extension),
        (validator, external.validate_topology_extension),
    ];
    named.map(|((hook, field), name)| {
        (!name.is_empty()).then(|| Handler {
            hook,
            name,
            settings: external.settings.clone(),
            place: report
                .origin
                .place(entry.clone().key("external").key(field)),
        })
    })
}
