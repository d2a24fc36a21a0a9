use std::collections::HashMap;

use serde_json::json;

use super::blame_machine;
use crate::finding::{Code, Finding};
use crate::gotemplate::Template;
use crate::rules::{Rule, Topology, text};
use crate::template::{self, Target};

const CODE: Code = Code::error(
    "invalid-image",
    "A machine has both or neither of `image` and `imageLookup`, or its lookup format is not a Go \
     template that gives a regular expression. A bad expression crashes the Nutanix provider.",
);

pub(super) const RULE: Rule = Rule { code: &CODE, check };

const DEFAULT_FORMAT: &str = "capx-{{.BaseOS}}-{{.K8sVersion}}-*";

fn check(topology: &Topology, findings: &mut Vec<Finding>) {
    // Pools mostly share one lookup.
    let mut verdicts = HashMap::new();
    for (item, spec) in topology.templates(&Target::NUTANIX_MACHINE) {
        let lookup = &spec["imageLookup"];
        if spec["image"].is_null() == lookup.is_null() {
            let message = "exactly one of image and imageLookup must be set";
            let finding = CODE.at(template::place(&item.id, ""), message);
            findings.push(finding.affecting(&item.owner));
        }
        if lookup.is_null() {
            continue;
        }
        let format = text(&lookup["format"]).unwrap_or(DEFAULT_FORMAT);
        let base_os = text(&lookup["baseOS"]).unwrap_or_default();
        let version = item.version.as_deref().unwrap_or_default();
        let verdict = verdicts
            .entry((format, base_os, version))
            .or_insert_with(|| try_lookup(format, base_os, version));
        if let Err(message) = verdict {
            let finding = CODE.at(blame_machine(item, "imageLookup.format"), message.as_str());
            let help = "the format may use .BaseOS and .K8sVersion; write .* to match any text";
            findings.push(finding.help(help).affecting(&item.owner));
        }
    }
}

fn try_lookup(format: &str, base_os: &str, version: &str) -> Result<(), String> {
    let data = json!({"BaseOS": base_os, "K8sVersion": version.trim_start_matches('v')});
    let expression = Template::plain(format)
        .and_then(|template| template.render(&data))
        .map_err(|error| format!("is not a valid Go template: {error}"))?;
    crate::values::check_go_regex(&expression)
        .map_err(|error| format!("does not give a valid regular expression: {error}"))
}
