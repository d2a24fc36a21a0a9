use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::base::finding::{FieldPath, Finding, Wording};
use crate::base::json;
use crate::engine::generators::{Generator, Runs};
use crate::engine::item::Item;
use crate::engine::template::{Target, Template};
use crate::engine::variables::nutanix::{MACHINE_DETAILS, MachineDetails, ONE_IMAGE};

pub(crate) const GENERATOR: Generator = Generator {
    name: "machine-details",
    description: "Sets the size, image, placement, categories, GPUs and data disks of control \
        plane and worker machines. Setting `image` removes the class's `imageLookup`, and the \
        other way round. If neither `cluster` nor `subnets` is set, the class's `cluster` and \
        `subnet` are removed, so that a failure domain places the machine. Quantities are \
        written in canonical form, so changing `4Gi` to `4096Mi` does not replace machines. From \
        `-v2`, data disks on the same bus get different indexes.",
    runs: Runs::WhenSet,
    reads: &[MACHINE_DETAILS.definition],
    targets: &[Target::NUTANIX_MACHINE],
    apply,
};

fn apply(item: &Item, template: &mut Template) -> Result<(), Finding> {
    let Some(details) = item.get(&MACHINE_DETAILS) else {
        return Ok(());
    };
    write(item, details, template, |field, message| {
        item.refuse(&MACHINE_DETAILS, field, message)
    })
}

/// Writes `details` into the template. `refuse` builds the finding for a faulty field of `details`.
pub(crate) fn write(
    item: &Item,
    details: &MachineDetails,
    template: &mut Template,
    refuse: impl Fn(FieldPath, &str) -> Finding,
) -> Result<(), Finding> {
    template.set("vcpuSockets", details.vcpu_sockets)?;
    template.set("vcpusPerSocket", details.vcpus_per_socket)?;
    template.set("memorySize", details.memory_size)?;
    template.set("systemDiskSize", details.system_disk_size)?;
    template.set("bootType", &details.boot_type)?;
    template.set("project", &details.project)?;

    match (&details.image, &details.image_lookup) {
        (Some(_), None) => template.remove("imageLookup"),
        (None, Some(_)) => template.remove("image"),
        _ => return Err(refuse(FieldPath::default(), ONE_IMAGE).worded(Wording::Sentence)),
    }
    template.set("image", &details.image)?;
    template.set("imageLookup", &details.image_lookup)?;

    template.set("cluster", &details.cluster)?;
    if !details.subnets.is_empty() {
        template.set("subnet", &details.subnets)?;
    } else if details.cluster.is_none() {
        template.remove("cluster");
        template.remove("subnet");
    }

    if let Some(categories) = &details.additional_categories {
        let mut entries = categories.iter();
        if let Some(index) = entries.position(|c| c.key.is_empty() && c.value.is_empty()) {
            let field = FieldPath::from("additionalCategories").index(index);
            return Err(refuse(field, "needs a key and a value"));
        }
        template.set_list("additionalCategories", categories)?;
    }
    if let Some(gpus) = &details.gpus {
        template.set_list("gpus", gpus)?;
    }
    if let Some(disks) = &details.data_disks {
        template.set_list("dataDisks", disks)?;
    }
    let disks = template.list("dataDisks")?;
    if item.since(2) && disks.len() > 1 {
        let disks = numbered(disks.to_vec());
        template.set_list("dataDisks", &disks)?;
    }
    Ok(())
}

/// Gives each disk without an index the lowest free index on its bus. The Nutanix provider's own
/// numbering uses its first number twice, and treats an index of 0 as unset.
fn numbered(mut disks: Vec<Value>) -> Vec<Value> {
    const INDEX: &str = "deviceProperties.deviceIndex";
    let position = |disk: &Value| {
        let index = json::get(disk, INDEX).and_then(Value::as_u64).unwrap_or(0);
        (
            json::text_at(disk, "deviceProperties.adapterType").to_owned(),
            index,
        )
    };
    for disk in &mut disks {
        json::set_default(
            disk,
            "deviceProperties",
            json!({"deviceType": "Disk", "adapterType": "SCSI"}),
        );
    }
    let mut taken: BTreeSet<_> = disks.iter().map(position).collect();
    for disk in &mut disks {
        if let (bus, 0) = position(disk) {
            let free = (1..=u64::MAX).find(|index| taken.insert((bus.clone(), *index)));
            json::set_some(disk, INDEX, free);
        }
    }
    disks
}
