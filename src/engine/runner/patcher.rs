//! Runs the registry, in order, on one template.

use serde_json::Value;

use super::{patch, settings};
use crate::base::finding::{Code, Finding, ObjectId, Owner, Place};
use crate::engine::generators::{Generator, Runs};
use crate::engine::item::Item;
use crate::engine::registry::Provider;
use crate::engine::template::{LIMIT_EXCEEDED, Target, Template};

pub(super) const UNSUPPORTED_VERSION: Code = Code::error(
    "unsupported-api-version",
    "The class refers to a template in an API version whose fields topopatch does not know. \
     Leaving it unpatched would roll out machines that have none of the Cluster's settings.",
);

/// The outcome of one generator on one template.
#[derive(Debug, PartialEq)]
pub(crate) enum Step {
    OtherTarget,
    NotSet,
    SkippedBySettings,
    Failed,
    /// It ran, and changed the fields at these JSON Pointers.
    Wrote(Vec<String>),
}

/// Every generator's [`Step`] on one template, in running order.
#[derive(Debug)]
pub(crate) struct Trace {
    pub(crate) template: ObjectId,
    pub(crate) owner: Owner,
    pub(crate) steps: Vec<(&'static str, Step)>,
}

pub(super) struct Patcher<'a> {
    provider: &'a Provider,
    skipped: &'a [&'static str],
    traced: bool,
}

impl<'a> Patcher<'a> {
    pub(super) fn new(provider: &'a Provider, skipped: &'a [&'static str], traced: bool) -> Self {
        Self {
            provider,
            skipped,
            traced,
        }
    }

    /// Returns the edited template, unless no generator ran. One that fails does not stop the
    /// rest, so that all faults are reported together.
    pub(super) fn run<'i>(
        &self,
        item: &'i Item,
        spec: &Value,
        findings: &mut Vec<Finding>,
    ) -> (Option<Template<'i>>, Option<Trace>) {
        let mut edited = None;
        let mut trace = self.traced.then(|| Trace {
            template: item.id.clone(),
            owner: item.owner.clone(),
            steps: Vec::new(),
        });
        for generator in &self.provider.generators {
            let step = match self.reason_to_skip(generator, item) {
                Ok(Some(reason)) => Ok(reason),
                Ok(None) => {
                    let fresh = || Template::new(&item.id, &item.r#type, spec.clone());
                    self.apply(generator, item, edited.get_or_insert_with(fresh))
                }
                Err(finding) => Err(finding),
            };
            let step = step.unwrap_or_else(|finding| {
                findings.push(finding.affecting(&item.owner));
                Step::Failed
            });
            if let Some(trace) = &mut trace {
                trace.steps.push((generator.name, step));
            }
        }
        (edited, trace)
    }

    fn reason_to_skip(&self, generator: &Generator, item: &Item) -> Result<Option<Step>, Finding> {
        let Some(target) = generator.targets.iter().find(|t| t.matches(&item.r#type)) else {
            return Ok(Some(Step::OtherTarget));
        };
        let mut set = generator.reads.iter().filter(|v| item.is_set(v));
        if self.skipped.contains(&generator.name) {
            let Some(lost) = set.next() else {
                return Ok(Some(Step::SkippedBySettings));
            };
            let message = format!("is set, but the class skips {}", generator.name);
            let help = "remove the variable, or remove the generator's name from the skip setting \
                of the class";
            let finding = settings::INVALID_SETTING.of_field(item.place(lost, ""), message);
            return Err(finding.help(help));
        }
        if generator.runs == Runs::WhenSet && set.next().is_none() {
            return Ok(Some(Step::NotSet));
        }
        if !target.knows_version(&item.r#type) {
            return Err(unsupported_version(item, target));
        }
        Ok(None)
    }

    fn apply(
        &self,
        generator: &Generator,
        item: &Item,
        template: &mut Template,
    ) -> Result<Step, Finding> {
        let before = self.traced.then(|| template.spec().clone());
        (generator.apply)(item, template).map_err(|mut finding| {
            // The editing helpers know the limit, but not which variable exceeded it.
            if *finding.code == LIMIT_EXCEEDED
                && let Some(variable) = generator.reads.iter().find(|v| item.is_set(v))
            {
                finding.place = item.place(variable, "");
            }
            finding
        })?;
        let paths = before.map(|before| patch::paths(&before, template.spec()));
        Ok(Step::Wrote(paths.unwrap_or_default()))
    }
}

fn unsupported_version(item: &Item, target: &Target) -> Finding {
    let place = Place::Object {
        id: item.id.clone(),
        field: "apiVersion".into(),
    };
    let message = format!("version {} cannot be patched", item.r#type.version);
    let help = format!(
        "refer to it as {} in the class",
        target.versions.join(" or ")
    );
    UNSUPPORTED_VERSION.at(place, message).help(help)
}
