//! Which templates the selector of an inline patch matches.

use super::Blueprint;
use crate::base::finding::{FieldPath, did_you_mean};
use crate::simulator::api::{Reference, Report, Role, Selector, check_label_key};
use crate::simulator::codes::UNMATCHED_SELECTOR;

impl Selector {
    pub fn matches(&self, blueprint: &Blueprint, template: &Reference) -> bool {
        self.names(template)
            && self
                .targets()
                .any(|(role, _, pattern)| role == blueprint.role && fits(pattern, &blueprint.name))
    }

    pub(super) fn roles(&self) -> impl Iterator<Item = Role> {
        self.targets().map(|(role, ..)| role)
    }

    fn names(&self, template: &Reference) -> bool {
        self.kind == template.kind && self.api_version == template.api_version
    }

    /// Each role that is selected, with the position and the pattern of a worker class's name.
    fn targets(&self) -> impl Iterator<Item = (Role, usize, &str)> {
        let resources = &self.match_resources;
        let single = [
            (Role::Infrastructure, resources.infrastructure_cluster),
            (Role::ControlPlane, resources.control_plane),
        ];
        let pools = [
            (
                Role::MachineDeployment,
                &resources.machine_deployment_class.names,
            ),
            (Role::MachinePool, &resources.machine_pool_class.names),
        ];
        let single = single.into_iter().filter(|(_, is_on)| *is_on);
        let pools = pools.into_iter().flat_map(|(role, names)| {
            let names = names.iter().enumerate();
            names.map(move |(index, name)| (role, index, name.as_str()))
        });
        single.map(|(role, _)| (role, 0, "*")).chain(pools)
    }

    /// Checks that every target of a selector matches a template, as Cluster API's webhook
    /// requires.
    pub(super) fn check(&self, at: &FieldPath, blueprints: &[Blueprint], report: &mut Report) {
        let resources = at.clone().key("matchResources");
        if self.targets().next().is_none() {
            report.add(&UNMATCHED_SELECTOR, resources.clone(), "selects nothing");
        }
        for (role, index, pattern) in self.targets() {
            let field = match role {
                Role::Infrastructure => resources.clone().key("infrastructureCluster"),
                Role::ControlPlane => resources.clone().key("controlPlane"),
                _ => resources
                    .clone()
                    .key(format!("{}Class", role.key()))
                    .key("names")
                    .index(index),
            };
            if !is_valid_pattern(pattern) {
                report.refuse_field(
                    field,
                    "must be a name, with at most one \"*\" at its start or end",
                );
                continue;
            }
            let of_role = blueprints.iter().filter(|blueprint| blueprint.role == role);
            let selected = of_role
                .clone()
                .filter(|blueprint| fits(pattern, &blueprint.name));
            let offered: Vec<_> = selected
                .flat_map(|b| &b.references)
                .map(|(r, _)| r)
                .collect();
            if offered.is_empty() {
                let message = format!(
                    "the class has no {} class that matches {pattern:?}",
                    role.name()
                );
                let help = did_you_mean(pattern, of_role.map(|blueprint| blueprint.name.as_str()));
                report.advise(&UNMATCHED_SELECTOR, field, message, help);
            } else if !offered
                .iter()
                .any(|template| self.names(template) || template.kind.is_empty())
            {
                let (key, help) = self.closest(&offered);
                let message = format!(
                    "the selector matches no template: the {} has no {} of {}",
                    role.name(),
                    self.kind,
                    self.api_version
                );
                report.advise(
                    &UNMATCHED_SELECTOR,
                    at.clone().key(key),
                    message,
                    Some(help),
                );
            }
        }
    }

    /// The field of the selector that is probably wrong, and help for it.
    fn closest(&self, offered: &[&Reference]) -> (&'static str, String) {
        if let Some(template) = offered.iter().find(|template| template.kind == self.kind) {
            return (
                "apiVersion",
                format!("the class refers to it as {}", template.api_version),
            );
        }
        let mut kinds: Vec<_> = offered
            .iter()
            .map(|template| template.kind.as_str())
            .collect();
        kinds.sort_unstable();
        kinds.dedup();
        let help = did_you_mean(&self.kind, kinds.iter().copied());
        (
            "kind",
            help.unwrap_or_else(|| format!("it has {}", kinds.join(" and "))),
        )
    }
}

fn fits(pattern: &str, name: &str) -> bool {
    pattern == name
        || pattern
            .strip_prefix('*')
            .is_some_and(|end| name.ends_with(end))
        || pattern
            .strip_suffix('*')
            .is_some_and(|start| name.starts_with(start))
}

fn is_valid_pattern(pattern: &str) -> bool {
    let Some((before, after)) = pattern.split_once('*') else {
        return true;
    };
    (before.is_empty() || after.is_empty())
        && check_label_key(&format!("{before}a{after}")).is_none()
}
