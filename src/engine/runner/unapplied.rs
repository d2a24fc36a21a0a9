//! Finds variables that are set and have no effect, so that none is ignored silently.

use super::resolve::Resolved;
use crate::base::finding::{Code, FieldPath, Finding, Owner, Place, Wording};
use crate::engine::generators::Generator;
use crate::engine::item::Item;
use crate::engine::registry::Provider;
use crate::engine::template::{Role, Target};
use crate::engine::variables::{Config, Section};

pub(super) const ADDON_NOT_INSTALLED: Code = Code::warning(
    "addon-not-installed",
    "The Cluster describes an add-on that its handlers do not install. The `-v1` handlers install \
     only the Nutanix cloud controller manager, and EKS and Docker need no cloud controller \
     manager.",
);

pub(super) const VARIABLE_NOT_APPLIED: Code = Code::warning(
    "variable-not-applied",
    "A variable is set but has no effect. Either no generator reads it, or it is in an override \
     for templates that it does not apply to, or the class uses a kind of template that topopatch \
     cannot patch.",
);

pub(super) fn report(provider: &Provider, resolved: &Resolved, findings: &mut Vec<Finding>) {
    for config in &resolved.configs {
        for (section, path) in config.variables() {
            findings.extend(unread(provider, resolved, config, section, path));
        }
    }
    for (item, _) in &resolved.items {
        foreign_kind(provider, item, findings);
    }
    for (owner, name) in &resolved.foreign {
        let place = Place::Variable {
            set_by: owner.clone(),
            name: name.clone(),
            field: FieldPath::default(),
        };
        let finding = VARIABLE_NOT_APPLIED.of_field(place, "is not a variable of topopatch");
        let help = format!(
            "name {} in the class's patch",
            provider.handler("variables")
        );
        findings.push(finding.help(help).affecting(owner));
    }
}

fn unread(
    provider: &Provider,
    resolved: &Resolved,
    config: &Config,
    section: Section,
    path: &'static str,
) -> Option<Finding> {
    let reads_it = |g: &&&Generator| g.reads.iter().any(|read| read.is_at(section, path));
    let mut readers = provider.generators.iter().filter(reads_it).peekable();
    let owner = &config.set_by;
    let is_delivered = provider.installs.iter().any(|v| v.is_at(section, path));
    let (code, message) = if is_delivered {
        if *owner == Owner::Cluster {
            return None;
        }
        (
            &VARIABLE_NOT_APPLIED,
            format!("has no effect in an override for {owner}"),
        )
    } else if let Some(addon) = path.strip_prefix("addons.") {
        let message = format!("topopatch does not install the add-on {addon}");
        (&ADDON_NOT_INSTALLED, message)
    } else if readers.peek().is_none() {
        let value = section.field(path).find(&config.value)?;
        if value.as_object().is_some_and(serde_json::Map::is_empty) {
            // The value holds no setting that could be lost.
            return None;
        }
        let message = "is accepted, but no generator applies it".to_owned();
        (&VARIABLE_NOT_APPLIED, message)
    } else {
        let targets = readers.flat_map(|g| g.targets);
        let mut roles = targets
            .filter(|t| can_occur(provider, t))
            .flat_map(|t| t.roles);
        if *owner == Owner::Cluster || roles.any(|role| reaches(owner, section, *role)) {
            return None;
        }
        let message = format!("has no effect in an override for {owner}");
        (&VARIABLE_NOT_APPLIED, message)
    };
    // An override has to repeat all that it does not change.
    let field = section.field(path);
    let repeats_cluster = |other: &Config| {
        other.set_by == Owner::Cluster
            && other.root == config.root
            && field.find(&other.value) == field.find(&config.value)
    };
    let mut inherited = resolved.configs.iter().take(2);
    if *owner != Owner::Cluster && inherited.any(|other| repeats_cluster(other)) {
        return None;
    }
    let wording = if *code == ADDON_NOT_INSTALLED {
        Wording::Sentence
    } else {
        Wording::Predicate
    };
    Some(
        code.at(config.place(field), message)
            .worded(wording)
            .affecting(owner),
    )
}

/// Node generators also target a kubeadm control plane, which a managed provider never has.
fn can_occur(provider: &Provider, target: &Target) -> bool {
    provider.sections.contains(&Section::ControlPlane)
        || target.kind != Target::KUBEADM_CONTROL_PLANE.kind
}

/// Whether a variable in `section` of `owner`'s override is seen by templates in `role`.
fn reaches(owner: &Owner, section: Section, role: Role) -> bool {
    match owner {
        Owner::Pool { .. } => role.is_worker() && section != Section::ControlPlane,
        _ => {
            matches!(role, Role::ControlPlane | Role::ControlPlaneMachine)
                && section != Section::Worker
        }
    }
}

/// Reports the variables that would apply to `item` if it were of a kind that the provider knows.
fn foreign_kind(provider: &Provider, item: &Item, findings: &mut Vec<Finding>) {
    let mut targets = provider.generators.iter().flat_map(|g| g.targets);
    if targets.any(|target| target.matches(&item.r#type)) {
        return;
    }
    for generator in &provider.generators {
        let mut roles = generator.targets.iter().flat_map(|target| target.roles);
        if !roles.any(|role| *role == item.r#type.role) {
            continue;
        }
        for variable in generator.reads.iter().filter(|v| item.is_set(v)) {
            let message = format!("cannot be applied to a {}", item.r#type.kind);
            let finding = VARIABLE_NOT_APPLIED.of_field(item.place(variable, ""), message);
            findings.push(finding.affecting(&item.owner));
        }
    }
}
