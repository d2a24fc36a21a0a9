//! Calls to extensions, with the requests that the controller would send.

use std::borrow::Cow;
use std::sync::Arc;

use serde_json::Value;

use super::{Run, go_patch, lists};
use crate::base::finding::{Finding, Place};
use crate::base::json;
use crate::capi::patch::Patch as Answer;
use crate::capi::wire::{BorrowedRequest, Hook, PatchType, RequestItem, ResponseItem, Variable};
use crate::engine::variables::BUILTIN;
use crate::simulator::class::{Generator, Patch};
use crate::simulator::codes::RULES_NOT_ENFORCED;
use crate::simulator::desired::{CONTENT, Desired, Part, Write};
use crate::simulator::extensions::Handler;
use crate::simulator::journal::{Call, Step};

impl<'a> Run<'a, '_> {
    pub(super) fn run_external(
        &mut self,
        patch: &'a Patch,
        handler: &'a Handler,
        desired: &mut Desired<'a>,
    ) -> Option<()> {
        let request = self.request(handler, &patch.name, desired);
        let call = desired.keeps_journal.then(|| {
            Arc::new(Call {
                patch: patch.name.clone(),
                handler: handler.name.clone(),
                place: handler.place.clone(),
                request: request.to_static(),
            })
        });
        let mut findings = Vec::new();
        let response = handler.call(self.extensions, request, Some(&self.context), &mut findings);
        self.record(findings);

        let mut parts: Vec<_> = desired
            .units
            .iter_mut()
            .flat_map(|unit| &mut unit.parts)
            .collect();
        for item in response?.items {
            let index = item
                .uid
                .rsplit('-')
                .next()
                .and_then(|digits| digits.parse().ok());
            let part = index
                .filter(|index| uid(*index) == item.uid)
                .and_then(|index| parts.get_mut(index));
            let applied = match part {
                Some(part) => {
                    let written = lists::written_inline(part);
                    let applied = apply(item, part, &patch.name, &handler.place);
                    self.report
                        .findings
                        .extend(lists::replaced(written, part, &patch.name));
                    applied.map_err(|reason| format!("its patch for {} {reason}", part.source.id))
                }
                None => Err(format!(
                    "it answered for the uid {:?}, which is not in the request",
                    item.uid
                )),
            };
            applied
                .map_err(|reason| self.report.findings.push(handler.failure(&reason)))
                .ok()?;
        }
        if let Some(call) = call {
            for (item, part) in parts.into_iter().enumerate() {
                let call = Arc::clone(&call);
                part.note(|_| Step::External { call, item });
            }
        }
        Some(())
    }

    /// Calls the validators. As in Cluster API, every validator gets the variables of the last
    /// patch, whichever patch names it. The exception is an extension's own rules, which get the
    /// variables of their own patch, with a warning that Cluster API differs.
    pub(super) fn validate(&mut self, desired: &Desired) {
        let patches = &self.class.patches;
        let last = patches.last().map_or("", Patch::source);
        for patch in patches {
            for (handler, is_own) in self.validators(patch) {
                let source = if is_own { patch.source() } else { last };
                let (request, mut findings) = (self.request(&handler, source, desired), Vec::new());
                handler.call(self.extensions, request, Some(&self.context), &mut findings);
                if is_own {
                    findings.extend(not_enforced(patch, &handler, source == last));
                }
                self.record(findings);
            }
        }
    }

    pub(super) fn check_unpatched(&mut self, desired: &mut Desired) {
        desired.reset();
        for patch in &self.class.patches {
            for (handler, _) in self.validators(patch) {
                let request = self.request(&handler, &patch.name, desired);
                let extensions = self.extensions;
                let findings = extensions.check_unpatched(&handler.name, request, &self.context);
                self.record(findings.into_iter().map(|f| handler.adopt(f)).collect());
            }
        }
    }

    /// The validators to call for `patch`, each with whether it holds the generator's own rules.
    fn validators(&self, patch: &Patch) -> Vec<(Handler, bool)> {
        let own = match &patch.generator {
            Generator::External(generator) => {
                let name = self.extensions.rules_of(&generator.name);
                name.map(|name| Handler {
                    hook: Hook::ValidateTopology,
                    name,
                    ..generator.clone()
                })
            }
            Generator::Inline(_) => None,
        };
        let is_other = |named: &Handler| own.as_ref().is_none_or(|own| own.name != named.name);
        let other = patch.validator.clone().filter(is_other);
        let other = other.map(|handler| (handler, false));
        own.map(|own| (own, true))
            .into_iter()
            .chain(other)
            .collect()
    }

    /// Adds an extension's findings, except for errors in a value that is already refused.
    fn record(&mut self, mut findings: Vec<Finding>) {
        let known = &self.report.findings;
        findings.retain(|new| {
            let is_echo = |old: &Finding| old.is_error() && old.place == new.place;
            !matches!(new.place, Place::Variable { .. }) || !known.iter().any(is_echo)
        });
        // A request puts a template that has no namespace into that of its class.
        for finding in &mut findings {
            if let Place::Object { id, .. } = &mut finding.place {
                let mut templates = self.class.templates.values().map(|template| &template.id);
                if let Some(written) = templates.find(|t| t.kind == id.kind && t.name == id.name) {
                    id.clone_from(written);
                }
            }
        }
        self.report.findings.append(&mut findings);
    }

    fn request<'d>(
        &'d self,
        handler: &Handler,
        source: &'d str,
        desired: &'d Desired,
    ) -> BorrowedRequest<'d> {
        let variables = |set: &'d [Variable], builtin: Option<&'d Value>| {
            let own = self
                .defined_by(source, set)
                .map(|v| (v.name.as_str(), &v.value));
            let all = own.chain(builtin.map(|value| (BUILTIN, value)));
            let lend = |(name, value): (&str, _)| Variable {
                name: name.to_owned(),
                value: Cow::Borrowed(value),
            };
            all.map(lend).collect()
        };
        let parts = desired
            .units
            .iter()
            .flat_map(|unit| unit.parts.iter().map(move |part| (unit, part)));
        let items = parts.enumerate().map(|(index, (unit, part))| RequestItem {
            uid: if handler.hook == Hook::GeneratePatches {
                uid(index)
            } else {
                String::new()
            },
            holder_reference: part.holder.clone(),
            object: Cow::Borrowed(&part.template),
            variables: variables(&unit.group.entry.overrides, unit.builtin.as_ref()),
        });
        BorrowedRequest {
            variables: variables(self.variables, Some(&desired.builtin)),
            items: items.collect(),
            ..handler.request()
        }
    }
}

/// A warning if Cluster API would not run `rules` as they ran here.
fn not_enforced(patch: &Patch, rules: &Handler, is_last: bool) -> Option<Finding> {
    let name = &patch.name;
    let (message, help) = match &patch.validator {
        None => (
            format!("patch {name:?} does not name its validator, so Cluster API runs no rule"),
            format!("add validateTopologyExtension: {}", rules.name),
        ),
        Some(other) if other.name != rules.name => (
            format!(
                "patch {name:?} names the validator {}, which does not match its patch handler",
                other.name
            ),
            format!("change validateTopologyExtension to {}", rules.name),
        ),
        Some(_) if is_last => return None,
        Some(_) => (
            format!(
                "patch {name:?} is not last, so Cluster API does not send its variables to its \
                 validator"
            ),
            "move it to the end of spec.patches".to_owned(),
        ),
    };
    Some(
        RULES_NOT_ENFORCED
            .at(rules.place.clone(), message)
            .help(help),
    )
}

/// A uid that is the same in every run.
fn uid(index: usize) -> String {
    format!("00000000-0000-0000-0001-{index:012}")
}

fn apply<'a>(
    item: ResponseItem,
    part: &mut Part<'a>,
    patch: &'a str,
    place: &'a Place,
) -> Result<(), String> {
    if item.patch.size() == 0 && item.patch_type == PatchType::JsonMergePatch {
        return Ok(());
    }
    let unreadable = |error: serde_json::Error| {
        format!(
            "cannot be read, at line {} and column {}",
            error.line(),
            error.column()
        )
    };
    let not_text = |_| "is not UTF-8 text";
    let paths = match item.patch_type {
        PatchType::JsonPatch => {
            let operations = match item.patch {
                Answer::Operations(operations) => Some(Arc::unwrap_or_clone(operations)),
                Answer::Text(text) => {
                    serde_json::from_str(str::from_utf8(&text).map_err(not_text)?)
                        .map_err(unreadable)?
                }
            };
            let operations = operations.unwrap_or_default();
            let all_is_kept = (operations.iter())
                .all(|operation| operation.path.starts_with("/spec/") && operation.from.is_none());
            let apply = |template: &mut Value| -> Result<Vec<_>, _> {
                operations.into_iter().map(|o| o.apply(template)).collect()
            };
            if all_is_kept {
                apply(&mut part.template)?
            } else {
                keeping_patchable(&mut part.template, apply)?
            }
        }
        PatchType::JsonMergePatch => {
            let text = item.patch.text();
            let changes = serde_json::from_str(str::from_utf8(&text).map_err(not_text)?)
                .map_err(unreadable)?;
            keeping_patchable(&mut part.template, |copy| go_patch::merge(copy, changes))
        }
    };
    part.writes.extend(paths.into_iter().map(|path| Write {
        path,
        patch,
        place,
        is_inline: false,
    }));
    Ok(())
}

/// Changes a copy of `template`, and copies only its [`CONTENT`] back.
fn keeping_patchable<T>(template: &mut Value, change: impl FnOnce(&mut Value) -> T) -> T {
    let mut copy = template.clone();
    let outcome = change(&mut copy);
    for field in CONTENT {
        json::set_some(template, field, json::take(&mut copy, field));
    }
    outcome
}
