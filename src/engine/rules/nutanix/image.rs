use std::collections::HashMap;

use serde_json::json;

use super::blame_machine;
use crate::base::finding::{Code, Finding};
use crate::base::gotemplate::{self, Template};
use crate::engine::rules::{Rule, Topology, text};
use crate::engine::template::{self, Target};
use crate::engine::variables::nutanix::{DEFAULT_LOOKUP, ONE_IMAGE};

const CODE: Code = Code::error(
    "invalid-image",
    "A machine has both or neither of `image` and `imageLookup`, or its lookup format is not a Go \
     template that gives a regular expression. A bad expression crashes the Nutanix provider.",
);

pub(super) const RULE: Rule = Rule { code: &CODE, check };

fn check(topology: &Topology, findings: &mut Vec<Finding>) {
    // Pools mostly share one lookup.
    let mut verdicts = HashMap::new();
    for (item, spec) in topology.templates(&Target::NUTANIX_MACHINE) {
        let lookup = &spec["imageLookup"];
        if spec["image"].is_null() == lookup.is_null() {
            let finding = CODE.at(template::place(&item.id, ""), ONE_IMAGE);
            findings.push(finding.affecting(&item.owner));
        }
        if lookup.is_null() {
            continue;
        }
        let format = text(&lookup["format"]).unwrap_or(DEFAULT_LOOKUP);
        let base_os = text(&lookup["baseOS"]).unwrap_or_default();
        let version = item.version.as_deref().unwrap_or_default();
        let verdict = verdicts
            .entry((format, base_os, version))
            .or_insert_with(|| try_lookup(format, base_os, version));
        if let Err(message) = verdict {
            let finding =
                CODE.of_field(blame_machine(item, "imageLookup.format"), message.as_str());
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
    match gotemplate::regex_syntax(&expression) {
        Err(error) if error.is_shared_by_go() => Err(format!(
            "does not give a valid regular expression: {}",
            error.message()
        )),
        _ => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn accepts_the_expressions_that_go_accepts() {
        for format in [
            "os-1.34.1-*",
            "^a.*?b$",
            "a{1000}",
            "a{b}",
            r"\Qa+\E",
            r"\101",
        ] {
            assert_eq!(try_lookup(format, "", ""), Ok(()), "{format}");
        }
    }

    #[test]
    fn rejects_the_expressions_that_go_rejects() {
        let broken = ["*-os", "os-(", "os-[a", "os-**", "a{1001}", "(?=a)"];
        for format in broken.into_iter().chain(["os-{x}-(", r"\Qa\E("]) {
            assert!(try_lookup(format, "", "").is_err(), "{format}");
        }
    }
}
