use crate::base::finding::{FieldPath, Finding};
use crate::engine::generators::{Generator, Runs};
use crate::engine::item::Item;
use crate::engine::template::{Target, Template};
use crate::engine::variables::aws::eks::{ACCESS_ENTRIES, ScopeType};

pub(super) const GENERATOR: Generator = Generator {
    name: "eks-access-entries",
    description: "Adds the entries to `accessEntries`. Each replaces the class's entry for the \
        same principal. It also sets the authentication mode to `api_and_config_map`, unless the \
        class's mode is `api`. EKS cannot undo that change of mode.",
    runs: Runs::WhenSet,
    reads: &[ACCESS_ENTRIES.definition],
    targets: &[Target::EKS_CONTROL_PLANE],
    apply,
};

const MODE: &str = "accessConfig.authenticationMode";

fn apply(item: &Item, template: &mut Template) -> Result<(), Finding> {
    let entries = item
        .get(&ACCESS_ENTRIES)
        .map_or(&[][..], |entries| &entries.0);
    for (index, entry) in entries.iter().enumerate() {
        let refuse = |field: FieldPath, message| {
            Err(item.refuse(
                &ACCESS_ENTRIES,
                FieldPath::default().index(index).join(field),
                message,
            ))
        };
        if entries[..index]
            .iter()
            .any(|other| other.principal_arn == entry.principal_arn)
        {
            return refuse("principalARN".into(), "is already used by an earlier entry");
        }
        if entry
            .kubernetes_groups
            .iter()
            .any(|group| group.starts_with("system:"))
        {
            return refuse(
                "kubernetesGroups".into(),
                "cannot have a group that starts with system:, which EKS refuses",
            );
        }
        for (position, policy) in entry.access_policies.iter().enumerate() {
            let scope = &policy.access_scope;
            if (scope.r#type == ScopeType::Namespace) == scope.namespaces.is_empty() {
                let field = FieldPath::from("accessPolicies")
                    .index(position)
                    .key("accessScope");
                return refuse(
                    field,
                    "must list namespaces if its type is namespace, and must not list any \
                     otherwise",
                );
            }
        }
        template.upsert("accessEntries", &["principalARN"], entry)?;
    }
    // The AWS provider admits nodes through the ConfigMap.
    if template.get(MODE).is_none_or(|mode| mode != "api") {
        template.set(MODE, "api_and_config_map")?;
    }
    Ok(())
}
