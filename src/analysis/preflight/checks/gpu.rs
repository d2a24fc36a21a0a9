//! Each GPU has a free profile on the machine's Prism Element.

use super::element;
use crate::analysis::preflight::lookup::Lookup;
use crate::analysis::preflight::question::{Answer, Check, Objection, Question};
use crate::analysis::preflight::site::{Id, Site};
use crate::base::finding::Code;
use crate::clients::prism::entities::{Gpu, PhysicalGpu, VirtualGpu};
use crate::clients::prism::{Prism, quoted};

const CODE: Code = Code::error(
    "prism-gpu",
    "A machine asks for a GPU, by its name or its device ID, that its Prism Element has no physical \
     or virtual profile for, or whose profiles are all in use. The Nutanix provider fails the machine \
     in both cases, and does not wait for a GPU to become free.",
);

const IN_USE: Code = Code::warning(
    "prism-gpu-in-use",
    "A MachineDeployment with no replicas asks for a GPU whose profiles are all in use. Scaling it \
     up would fail until one is free.",
);

pub(super) const CHECK: Check = Check {
    noun: "GPU",
    codes: &[&CODE, &IN_USE],
    caren: None,
    needs: Some(&element::CHECK),
};

#[derive(Clone)]
enum Wanted {
    Name(String),
    Device(i64),
}

impl Wanted {
    fn words(&self) -> String {
        match self {
            Self::Name(name) => format!("{name:?}"),
            Self::Device(id) => format!("with the device ID {id}"),
        }
    }
}

pub(super) fn questions(site: &Site) -> Vec<Question> {
    let mut questions = Vec::new();
    for (group, placement) in site.placements() {
        for gpu in group.machine.at("gpus").items() {
            let (device, name) = (gpu.at("deviceID"), gpu.at("name"));
            let (wanted, origin) = match (device.value.as_i64(), name.text()) {
                (Some(id), _) => (Wanted::Device(id), device.origin),
                (None, Some(text)) => (Wanted::Name(text.to_owned()), name.origin),
                (None, None) => continue,
            };
            let on = placement.element.id.clone();
            let if_in_use = if group.replicas == Some(0) {
                &IN_USE
            } else {
                &CODE
            };
            let words = format!("the GPU {}{}", wanted.words(), element::scope(&on));
            let subject = CHECK.subject(words, &origin, &group.owner);
            questions.push(
                subject.asking(
                    move |prism| async move { check(&prism, &on, &wanted, if_in_use).await },
                ),
            );
        }
    }
    questions
}

async fn check(prism: &Prism, on: &Id, wanted: &Wanted, if_in_use: &'static Code) -> Answer {
    let uuid = element::needed(prism, on).await?.ext_id;
    let physical = prism.belonging_to::<PhysicalGpu>(&uuid).await?;
    let shared = prism.belonging_to::<VirtualGpu>(&uuid).await?;
    let physical = physical.iter().map(|profile| &profile.physical_gpu_config);
    let all: Vec<&Gpu> = physical
        .chain(shared.iter().map(|p| &p.virtual_gpu_config))
        .collect();
    let (words, scope) = (wanted.words(), element::scope(on));
    let found: Vec<_> = match wanted {
        Wanted::Device(id) => all
            .iter()
            .filter(|gpu| gpu.device_id == Some(*id))
            .collect(),
        Wanted::Name(name) => {
            let lookup = Lookup {
                code: &CODE,
                noun: "GPU",
                id: &Id::Name(name.clone()),
                scope: scope.clone(),
            };
            lookup.refuse_quote(name)?;
            let mut found: Vec<_> = all.iter().filter(|gpu| gpu.device_name == *name).collect();
            if found.is_empty() && is_found_by_filter(prism, &uuid, name).await? {
                found.extend(
                    all.iter()
                        .filter(|gpu| gpu.device_name.eq_ignore_ascii_case(name)),
                );
            }
            if found.is_empty() {
                return Err(lookup.missing(all.iter().map(|gpu| gpu.device_name.as_str())));
            }
            found
        }
    };
    if found.is_empty() {
        Err(Objection::fault(
            &CODE,
            format!("Prism Central has no GPU {words}{scope}"),
        ))
    } else if found.iter().all(|gpu| gpu.is_in_use) {
        Err(Objection::fault(
            if_in_use,
            format!("every GPU {words}{scope} is in use"),
        ))
    } else {
        Ok(())
    }
}

/// Whether the provider's own requests find the name, since only Prism Central knows if its filter
/// ignores case.
async fn is_found_by_filter(prism: &Prism, element: &str, name: &str) -> Result<bool, Objection> {
    let filter = |kind| format!("{kind}GpuConfig/deviceName eq {}", quoted(name));
    let physical = prism
        .list::<PhysicalGpu>(Some(element), Some(&filter("physical")))
        .await?;
    let shared = prism
        .list::<VirtualGpu>(Some(element), Some(&filter("virtual")))
        .await?;
    Ok(!physical.is_empty() || !shared.is_empty())
}
