use serde_json::Value;

use crate::base::finding::{Code, FieldPath, Finding};
use crate::engine::rules::{Rule, Topology, entries, text};
use crate::engine::template::Target;
use crate::engine::variables::aws::VOLUMES;

const CODE: Code = Code::error(
    "invalid-volume",
    "An EBS volume is under 8 GiB, is `io1` or `io2` without `iops`, has a `throughput` without \
     being `gp3`, or is not the root and has no `deviceName`. A root volume's throughput must be \
     from 125 to 2000. The AWS provider accepts other values in the template, but then refuses \
     every machine.",
);

pub(super) const RULE: Rule = Rule { code: &CODE, check };

fn check(topology: &Topology, findings: &mut Vec<Finding>) {
    for (item, spec) in topology.templates(&Target::AWS_MACHINE) {
        let mut report = |given: FieldPath, field: FieldPath, message| {
            let place = item.blame(&VOLUMES.of(item).definition, given, field);
            findings.push(CODE.at(place, message).affecting(&item.owner));
        };
        if !spec["rootVolume"].is_null() {
            for message in faults(&spec["rootVolume"], true) {
                report("root".into(), "rootVolume".into(), message);
            }
        }
        for (index, volume) in entries(&spec["nonRootVolumes"]) {
            let entry = |list: &str| FieldPath::from(list).index(index);
            for message in faults(volume, false) {
                report(entry("nonroot"), entry("nonRootVolumes"), message);
            }
        }
    }
}

fn faults(volume: &Value, is_root: bool) -> impl Iterator<Item = &'static str> {
    let number = |key| volume[key].as_i64().unwrap_or_default();
    let throughput = volume["throughput"].as_i64();
    let r#type = text(&volume["type"]);
    let all = [
        (number("size") < 8, "size must be at least 8"),
        (
            matches!(r#type, Some("io1" | "io2")) && number("iops") == 0,
            "iops must be set for the types io1 and io2",
        ),
        (
            throughput.is_some() && r#type != Some("gp3"),
            "throughput needs the type gp3",
        ),
        (
            is_root && throughput.is_some_and(|given| !(125..=2000).contains(&given)),
            "throughput must be from 125 to 2000",
        ),
        (
            !is_root && number("throughput") < 0,
            "throughput cannot be negative",
        ),
        (
            !is_root && text(&volume["deviceName"]).is_none(),
            "deviceName must be set",
        ),
    ];
    all.into_iter()
        .filter_map(|(found, message)| found.then_some(message))
}
