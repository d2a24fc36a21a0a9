//! The `settings` of a class's patch.

use std::collections::BTreeMap;

use crate::base::finding::{Code, Finding, Place, did_you_mean};
use crate::engine::generators::Runs;
use crate::engine::pins;
use crate::engine::registry::Provider;

pub(super) const INVALID_SETTING: Code = Code::error(
    "invalid-setting",
    "The `settings` of the class's patch, or of the ExtensionConfig, are not valid. There are \
     only two settings: `skip`, a comma-separated list of generators, and `pins`, which is `true` \
     or `false`. A Cluster that sets the variable of a skipped generator gets this error too.",
);

pub(super) const SKIP: &str = "skip";

/// The names of the generators that the class turns off.
pub(super) fn skipped(
    provider: &Provider,
    settings: &BTreeMap<String, String>,
    findings: &mut Vec<Finding>,
) -> Vec<&'static str> {
    let mut refuse = |key: &str, message: String, help: String| {
        let place = Place::Setting(key.to_owned());
        findings.push(INVALID_SETTING.at(place, message).help(help));
    };
    for key in settings
        .keys()
        .filter(|key| ![SKIP, pins::SETTING].contains(&key.as_str()))
    {
        let help = format!("the only settings are {:?} and {SKIP:?}", pins::SETTING);
        refuse(key, "unknown setting".to_owned(), help);
    }

    let optional = provider
        .generators
        .iter()
        .filter(|g| g.runs != Runs::AsNeeded);
    let optional = optional.map(|generator| generator.name);
    let names = settings
        .get(SKIP)
        .into_iter()
        .flat_map(|list| list.split(','));
    let mut skipped = Vec::new();
    for name in names.map(str::trim).filter(|name| !name.is_empty()) {
        if let Some(known) = optional.clone().find(|known| *known == name) {
            skipped.push(known);
        } else if provider.generators.iter().any(|g| g.name == name) {
            let help = "other settings depend on this generator, and it changes nothing unless \
                they are used";
            refuse(SKIP, format!("{name:?} cannot be skipped"), help.to_owned());
        } else {
            let all = || "`topopatch explain` lists the generators".to_owned();
            let help = did_you_mean(name, optional.clone()).unwrap_or_else(all);
            refuse(SKIP, format!("unknown generator {name:?}"), help);
        }
    }
    skipped
}

pub(super) fn applies_pins(
    settings: &BTreeMap<String, String>,
    findings: &mut Vec<Finding>,
) -> bool {
    let given = settings.get(pins::SETTING).map(|text| text.parse());
    given.unwrap_or(Ok(false)).unwrap_or_else(|_| {
        let place = Place::Setting(pins::SETTING.to_owned());
        findings.push(INVALID_SETTING.of_field(place, r#"must be "true" or "false""#));
        false
    })
}
