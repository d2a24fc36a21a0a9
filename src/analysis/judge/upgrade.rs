//! An upgrade over several minor versions, which Cluster API takes one step at a time.

use itertools::Itertools;
use serde_json::Value;

use super::ClusterState;
use crate::analysis::diff::parts::{Parts, Slot};
use crate::analysis::diff::{Part, PartId, PartKind, Verdict};
use crate::base::finding::{Code, Finding, Owner};
use crate::base::json::{self, text};
use crate::base::scalars::Version;
use crate::capi::{Cluster, ClusterClass};
use crate::engine::rules::change::minors_in_name;

pub(super) const STEP_IMAGE: Code = Code::warning(
    "step-image",
    "An upgrade passes through an intermediate Kubernetes version, but the Cluster names one \
     image for all steps. The machines of that step would boot an image of the wrong version. \
     Upgrade one minor version at a time, or have the ClusterClass choose the image by \
     `builtin.controlPlane.version`.",
);

/// A kubelet may be this many minor versions behind the API server, so workers can skip the steps
/// in between.
const WORKER_SKEW: u64 = 3;

/// Adds the machines that each step replaces to `parts`, and returns the findings about the
/// intermediate steps.
pub(super) fn chain(parts: &mut [Part], before: &Parts, new: &ClusterState) -> Vec<Finding> {
    let class = ClusterClass(new.class_object().unwrap_or(&Value::Null));
    let target = new.for_rules().view().version();
    let upgraded = || parts.iter().filter(|part| part.changes_version());
    let Some(last) = minor(target).filter(|_| class.has_upgrade_plan()) else {
        return Vec::new();
    };
    let version_of = |id| minor(current(before, id));
    let control_plane = PartId::of(PartKind::ControlPlane);
    let first = version_of(&control_plane).unwrap_or(last);
    let workers = upgraded().filter(|part| part.id.kind.is_pool());
    let oldest = workers
        .filter_map(|part| version_of(&part.id))
        .min()
        .unwrap_or(last);
    let version = |number| {
        let listed = class
            .kubernetes_versions()
            .filter(|listed| minor(listed) == Some(number));
        match listed.last() {
            _ if number == last => target.to_owned(),
            _ if number == first => current(before, &control_plane).to_owned(),
            Some(listed) if !class.has_upgrade_extension() => listed.to_owned(),
            _ => format!("v1.{number}"),
        }
    };
    for part in parts.iter_mut().filter(|part| part.changes_version()) {
        let own = minor(current(before, &part.id)).unwrap_or(last);
        let is_stop = |number: &u64| {
            !part.id.kind.is_pool()
                || *number == last
                || (number - oldest).is_multiple_of(WORKER_SKEW)
        };
        let steps: Vec<_> = (own + 1..=last).filter(is_stop).map(version).collect();
        let has_machines = part.verdict.rolls() || part.verdict == Verdict::Held;
        if class.has_upgrade_extension() && has_machines {
            part.reasons.push(
                "an extension plans the upgrade, and may add steps that replace the machines again"
                    .to_owned(),
            );
        }
        if steps.len() > 1 {
            let each = if has_machines {
                ", and each replaces every machine"
            } else {
                ""
            };
            part.reasons.push(format!(
                "the upgrade takes {} steps{each}: {}",
                steps.len(),
                steps.join(", ")
            ));
            part.machines = part
                .machines
                .map(|count| count.saturating_mul(steps.len() as u64));
            part.steps = steps;
        }
    }
    let on_the_way = parts
        .iter()
        .flat_map(|part| &part.steps)
        .filter(|step| *step != target);
    (on_the_way.unique())
        .flat_map(|step| images(step, parts, before, new))
        .collect()
}

fn images(step: &str, parts: &[Part], before: &Parts, new: &ClusterState) -> Vec<Finding> {
    let Some(number) = minor(step) else {
        return Vec::new();
    };
    let mut cluster = new.cluster.clone();
    let full = if step.parse::<Version>().is_ok() {
        step.to_owned()
    } else {
        format!("{step}.0")
    };
    json::set(&mut cluster, "spec.topology.version", full);
    let Some(rendered) = new.render(&cluster) else {
        return Vec::new();
    };
    let (on_the_way, after) = (
        Parts::of(rendered.objects_or_draft()),
        Parts::of(new.for_rules().objects),
    );
    let target = new.for_rules().view().version();
    let stepping = parts
        .iter()
        .filter(|part| part.steps.iter().any(|own| own == step));
    let faults = stepping.filter_map(|part| {
        let [was, then, is] = [before, &on_the_way, &after].map(|parts| {
            let mut found = Vec::new();
            let template = parts.object(&part.id, &Slot::Machines).unwrap_or(&Value::Null);
            image_names(&template["spec"], false, &mut found);
            found
        });
        let message = then.iter().find_map(|image| {
            let named = minors_in_name(image, number);
            match named.first() {
                Some(other) if !named.contains(&number) && minor(target) != Some(*other) => {
                    Some(format!("the step to {step} would boot an image of Kubernetes 1.{other}"))
                }
                _ if named.contains(&number) => None,
                // An ID says nothing, but one that changes with the upgrade is the target's.
                other => (other.is_some() || (is.contains(image) && !was.contains(image)))
                    .then(|| format!("the step to {step} would boot the image of {target}")),
            }
        })?;
        let help = "upgrade one minor version at a time, each with its own image, or look the image up by version";
        let finding = STEP_IMAGE.at(new.for_rules().place("spec.topology.version"), message);
        Some(finding.help(help).affecting(&Owner::from(&part.id)))
    });
    faults.collect()
}

/// Collects the strings in a machine template that name a specific image, going by the providers'
/// field names.
fn image_names<'a>(value: &'a Value, is_image: bool, found: &mut Vec<&'a str>) {
    match value {
        Value::String(name) if is_image => found.push(name),
        Value::Object(fields) => {
            for (key, field) in fields {
                let key = key.to_lowercase();
                let names_image = key.contains("image")
                    || key == "ami"
                    || (key == "template" && field.is_string());
                if !key.contains("lookup") && key != "type" {
                    image_names(field, is_image || names_image, found);
                }
            }
        }
        _ => {}
    }
}

/// The version that a part has before the change.
fn current<'a>(before: &'a Parts, id: &PartId) -> &'a str {
    let spec = &before.object(id, &Slot::Main).unwrap_or(&Value::Null)["spec"];
    let own = spec
        .get("version")
        .or(spec["template"]["spec"].get("version"));
    own.map_or(Cluster(before.cluster).version(), text)
}

fn minor(version: &str) -> Option<u64> {
    // No list of steps is longer than this allows.
    let minor: u8 = version.split('.').nth(1)?.parse().ok()?;
    Some(minor.into())
}
