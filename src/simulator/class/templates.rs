//! The provider templates that a class refers to.

use std::collections::BTreeMap;

use serde_json::Value;

use super::Class;
use crate::base::finding::{FieldPath, Finding, ObjectId, Place};
use crate::base::json;
use crate::capi::Object;
use crate::simulator::Environment;
use crate::simulator::api::{self, Reference};
use crate::simulator::codes::{CRD_REFUSAL, MISSING_TEMPLATE, not_evaluated};
use crate::simulator::crds::Writer;
use crate::simulator::webhooks;

/// A template as the API server would store it.
#[derive(Debug)]
pub struct Template {
    pub id: ObjectId,
    pub reference: Reference,
    pub object: Value,
    /// As its file has it, with the nulls that the API server drops.
    pub written: Value,
    /// What the controller reads back, where a webhook makes that differ from `object`.
    pub stored: Option<Value>,
    /// Whether an annotation on the template or its class turns errors from its CRD into warnings.
    pub is_waived: bool,
    /// Whether it has faults, which the objects made from it need not repeat.
    pub has_faults: bool,
}

impl Template {
    pub fn place(&self, field: FieldPath) -> Place {
        let id = self.id.clone();
        Place::Object { id, field }
    }
}

/// The kind of the objects that are made from a template.
pub fn object_kind(template_kind: &str) -> &str {
    template_kind
        .strip_suffix("Template")
        .unwrap_or(template_kind)
}

pub fn resolve(
    class: &Class,
    environment: &Environment,
    findings: &mut Vec<Finding>,
) -> BTreeMap<Reference, Template> {
    let mut templates = BTreeMap::new();
    for (reference, field) in class.blueprints.iter().flat_map(|b| &b.references) {
        let Reference {
            api_version,
            kind,
            name,
        } = reference;
        // A reference that lacks a part has been reported already.
        if templates.contains_key(reference)
            || [api_version, kind, name].iter().any(|part| part.is_empty())
        {
            continue;
        }
        let missing =
            |key, message| MISSING_TEMPLATE.at(class.origin.place(field.clone().key(key)), message);
        let (group, _) = json::group_version(api_version);
        let input = match environment
            .inputs
            .find((group, kind), name, class.namespace)
        {
            Ok(input) => input,
            Err(help) => {
                let message = format!("{kind} {name:?} of {group} is not in the input");
                findings.push(missing("name", message).help(help));
                continue;
            }
        };
        let written = json::text_at(input.object, "apiVersion");
        if written != api_version {
            let message = format!("{kind} {name:?} is given as {written}, not {api_version}");
            let help = "give the template in the version that the class refers to; \
                        `kubectl get KIND.VERSION.GROUP` converts it";
            findings.push(missing("apiVersion", message).help(help));
            continue;
        }

        let mut template = Template {
            id: input.id.clone(),
            reference: reference.clone(),
            object: api::undumped(input.object),
            written: input.object.clone(),
            stored: None,
            has_faults: false,
            is_waived: class.is_waived || Object(input.object).allows(CRD_REFUSAL.name),
        };
        let verdict =
            (environment.crds).admit(&mut template.object, Writer::User, template.is_waived);
        template.has_faults = !verdict.faults.is_empty();
        template.stored = webhooks::stored(&template.object);
        findings.extend(verdict.faults.into_iter().map(|(code, violation)| {
            let place = template.place(violation.field.clone());
            violation.finding(code, place)
        }));
        let place = template.place("kind".into());
        findings.extend(
            verdict
                .skipped
                .iter()
                .map(|rule| not_evaluated(rule, place.clone())),
        );
        templates.insert(reference.clone(), template);
    }
    templates
}
