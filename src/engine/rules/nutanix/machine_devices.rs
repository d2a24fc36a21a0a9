use std::collections::BTreeMap;

use serde_json::Value;

use super::blame_machine;
use crate::base::finding::{Code, FieldPath, Finding, Wording};
use crate::engine::item::Item;
use crate::engine::rules::{Rule, Topology, entries, repeats, text};
use crate::engine::template::Target;
use crate::engine::variables::nutanix::MACHINE_DETAILS;

const CODE: Code = Code::error(
    "invalid-machine-details",
    "A machine repeats a subnet, has a GPU or a category that lacks a value, a CD-ROM on a bus \
     that does not support one, or two data disks at one position. The Nutanix provider would \
     refuse it.",
);

pub(super) const RULE: Rule = Rule { code: &CODE, check };

fn check(topology: &Topology, findings: &mut Vec<Finding>) {
    for (item, spec) in topology.templates(&Target::NUTANIX_MACHINE) {
        let mut report = |place, message: String, wording| {
            findings.push(
                CODE.at(place, message)
                    .worded(wording)
                    .affecting(&item.owner),
            );
        };
        for (index, first) in repeats(&spec["subnet"]) {
            let (variable, template) = (entry("subnets", index), entry("subnet", index));
            let place = item.blame(&MACHINE_DETAILS.definition, variable, template);
            report(place, format!("repeats entry {first}"), Wording::Predicate);
        }
        for (field, message, wording) in gpus(spec).chain(categories(spec)).chain(data_disks(spec))
        {
            report(blame_machine(item, field), message, wording);
        }
        findings.extend(miscounted(item, spec));
    }
}

fn entry(list: &str, index: usize) -> FieldPath {
    FieldPath::from(list).index(index)
}

fn gpus(spec: &Value) -> impl Iterator<Item = (FieldPath, String, Wording)> {
    entries(&spec["gpus"]).filter_map(|(index, gpu)| {
        let kind = text(&gpu["type"])?;
        let has_value = gpu[kind].is_number() || text(&gpu[kind]).is_some();
        let message = || format!("{kind:?} must be set when type is {kind}");
        (!has_value).then(|| (entry("gpus", index), message(), Wording::Sentence))
    })
}

fn categories(spec: &Value) -> impl Iterator<Item = (FieldPath, String, Wording)> {
    entries(&spec["additionalCategories"])
        .filter(|(_, category)| {
            text(&category["key"])
                .and(text(&category["value"]))
                .is_none()
        })
        .map(|(index, _)| {
            let message = "needs a key and a value".to_owned();
            (
                entry("additionalCategories", index),
                message,
                Wording::Predicate,
            )
        })
}

fn data_disks(spec: &Value) -> Vec<(FieldPath, String, Wording)> {
    let mut faults = Vec::new();
    let mut taken = BTreeMap::new();
    for (index, disk) in entries(&spec["dataDisks"]) {
        let device = &disk["deviceProperties"];
        let field = |name| entry("dataDisks", index).key("deviceProperties").key(name);
        let adapter = text(&device["adapterType"]).unwrap_or_default();
        if device["deviceType"] == "CDRom" && !matches!(adapter, "IDE" | "PCI") {
            let message = "must be IDE or PCI for a CD-ROM".to_owned();
            faults.push((field("adapterType"), message, Wording::Predicate));
        }
        if let Some(position) = device["deviceIndex"].as_u64().filter(|at| *at != 0) {
            let first = *taken.entry((adapter, position)).or_insert(index);
            if first != index {
                let message = format!("{adapter} index {position} is taken by dataDisks[{first}]");
                faults.push((field("deviceIndex"), message, Wording::Sentence));
            }
        }
    }
    faults
}

/// Reports disks that the Nutanix provider would give the same index. The provider numbers the
/// disks that have no index. On each bus it counts 1, 1, 2, or 0, 0, 1 if the machine has no disk
/// of its own on that bus, and it ignores the indexes that are given.
fn miscounted(item: &Item, spec: &Value) -> Option<Finding> {
    let (mut seen, mut taken) = (BTreeMap::<_, u64>::new(), BTreeMap::new());
    entries(&spec["dataDisks"]).find_map(|(index, disk)| {
        let device = &disk["deviceProperties"];
        let adapter = text(&device["adapterType"]).unwrap_or("SCSI");
        let before = *seen
            .entry(adapter)
            .and_modify(|count| *count += 1)
            .or_default();
        let counted = u64::from(matches!(adapter, "SCSI" | "IDE")) + before.saturating_sub(1);
        let given = device["deviceIndex"].as_u64().filter(|at| *at != 0);
        let position = given.unwrap_or(counted);
        let (first, was_given) = taken.insert((adapter, position), (index, given.is_some()))?;
        (!was_given || given.is_none()).then(|| {
            let message = format!(
                "the Nutanix provider would put this disk at {adapter} index {position}, where it \
                 also puts dataDisks[{first}]"
            );
            let help = "give each disk a deviceProperties.deviceIndex, as the -v2 handlers do";
            CODE.at(blame_machine(item, entry("dataDisks", index)), message)
                .help(help)
                .affecting(&item.owner)
                .since(2)
        })
    })
}
