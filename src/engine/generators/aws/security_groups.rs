use serde_json::json;

use crate::base::finding::{FieldPath, Finding};
use crate::engine::generators::{Generator, Runs};
use crate::engine::item::Item;
use crate::engine::template::{Target, Template};
use crate::engine::variables::aws::SECURITY_GROUPS;

pub(super) const AWS: Generator = Generator {
    name: "security-groups",
    description: "Replaces `additionalSecurityGroups`. An empty list removes the class's \
        additional security groups.",
    runs: Runs::WhenSet,
    reads: &[SECURITY_GROUPS.aws.definition],
    targets: &[Target::AWS_MACHINE],
    apply,
};

pub(super) const EKS: Generator = Generator {
    reads: &[SECURITY_GROUPS.eks.definition],
    ..AWS
};

fn apply(item: &Item, template: &mut Template) -> Result<(), Finding> {
    let Some(groups) = SECURITY_GROUPS.get(item) else {
        return Ok(());
    };
    let mut entries = Vec::new();
    for (index, group) in groups.0.iter().enumerate() {
        let Some(id) = &group.id else {
            let field = FieldPath::default().index(index);
            return Err(item.refuse(SECURITY_GROUPS.of(item), field, "needs an id"));
        };
        entries.push(json!({"id": id.given()}));
    }
    template.set_list("additionalSecurityGroups", &entries)
}
