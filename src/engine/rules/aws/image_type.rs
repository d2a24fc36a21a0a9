use serde_json::Value;

use super::ami::Image;
use crate::base::finding::{Code, Finding};
use crate::base::json::text;
use crate::engine::generators::aws::gpu_image::InstanceType;
use crate::engine::item::Item;
use crate::engine::rules::{Rule, Topology};
use crate::engine::template::Target;
use crate::engine::variables::aws::INSTANCE_TYPE;
use crate::engine::variables::aws::eks::AMI_TYPE;

const NO_DRIVERS: Code = Code::warning(
    "gpu-without-drivers",
    "An EKS pool has an instance type with an NVIDIA GPU, and boots one of Amazon's images that \
     lack the drivers. Its nodes join, but Pods cannot use the GPU. If that is intended, set \
     `eks.amiType` explicitly.",
);

const UNUSABLE: Code = Code::error(
    "unusable-ami-type",
    "`eks.amiType` cannot take effect. The GPU images that the AWS provider looks up are for x86 \
     only, and an image lookup on the class's control plane takes precedence over the type.",
);

pub(super) const DRIVERS: Rule = Rule {
    code: &NO_DRIVERS,
    check: check_drivers,
};
pub(super) const RULE: Rule = Rule {
    code: &UNUSABLE,
    check,
};

fn machines<'a>(
    topology: &Topology<'a>,
) -> impl Iterator<Item = (&'a Item, InstanceType<'a>, Image<'a>)> {
    let cluster = topology.templates(&Target::EKS_CONTROL_PLANE).next();
    topology
        .templates(&Target::AWS_MACHINE)
        .filter_map(move |(item, spec): (_, &Value)| {
            Some((
                item,
                InstanceType(text(&spec["instanceType"])),
                Image::of(spec, cluster?.1),
            ))
        })
}

fn check_drivers(topology: &Topology, findings: &mut Vec<Finding>) {
    for (item, instance, image) in machines(topology) {
        let Image::Default(family) = image else {
            continue;
        };
        if instance.has_nvidia_gpu()
            && !family.ends_with("GPU")
            && !item.is_set(&AMI_TYPE.definition)
        {
            let place = item.blame(&INSTANCE_TYPE.eks.definition, "", "instanceType");
            let message = format!(
                "{} has a GPU, but the image {family} has no drivers for it",
                instance.0
            );
            let help = if instance.is_arm() {
                "set eks.ami to an ARM image that has the drivers".to_owned()
            } else {
                format!("set eks.amiType to {family}GPU")
            };
            findings.push(
                NO_DRIVERS
                    .at(place, message)
                    .help(help)
                    .affecting(&item.owner),
            );
        }
    }
}

fn check(topology: &Topology, findings: &mut Vec<Finding>) {
    for (item, instance, image) in
        machines(topology).filter(|(item, ..)| item.is_set(&AMI_TYPE.definition))
    {
        let message = match image {
            Image::Default(family) if family.ends_with("GPU") && instance.is_arm() => {
                format!("is an image for x86, but {} is ARM", instance.0)
            }
            Image::Default(_) => continue,
            Image::Id | Image::Lookup { .. } => {
                "has no effect, because the class chooses another image".to_owned()
            }
        };
        findings.push(item.finding(&UNUSABLE, &AMI_TYPE, message));
    }
}
