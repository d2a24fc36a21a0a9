use serde_json::Value;

use crate::base::finding::{FieldPath, Finding};
use crate::base::scalars::PastedText;
use crate::engine::generators::{Generator, Runs};
use crate::engine::item::Item;
use crate::engine::template::{Node, Target, Template};
use crate::engine::variables::node::NODE_REGISTRATION;

pub(crate) const GENERATOR: Generator = Generator {
    name: "node-registration",
    description: "Adds to the preflight checks whose failure kubeadm ignores, without repeats. If \
                  the class or the variable has `all`, that is the whole list, since kubeadm \
                  refuses it beside other names.",
    runs: Runs::WhenSet,
    reads: &[NODE_REGISTRATION.definition],
    targets: Target::KUBEADM_NODES,
    apply,
};

const ALL: &str = "all";

fn apply(item: &Item, template: &mut Template) -> Result<(), Finding> {
    let Some(registration) = item.get(&NODE_REGISTRATION) else {
        return Ok(());
    };
    let checks = &registration.ignore_preflight_errors;
    for (index, check) in checks.iter().enumerate() {
        PastedText::check(check).map_err(|error| {
            let field = FieldPath::from("ignorePreflightErrors").index(index);
            item.refuse(&NODE_REGISTRATION, field, error.to_string())
        })?;
    }
    let mut node = Node::of(template);
    for configuration in node.kubeadm_configurations() {
        let field = &format!("{configuration}.nodeRegistration.ignorePreflightErrors");
        for check in checks.iter().map(String::as_str) {
            // kubeadm ignores case.
            let covers = |listed: &str| [check, ALL].iter().any(|c| c.eq_ignore_ascii_case(listed));
            let mut listed = node.list(field)?.iter().filter_map(Value::as_str);
            if check.eq_ignore_ascii_case(ALL) {
                node.set(field, [ALL])?;
            } else if !listed.any(covers) {
                node.upsert(field, &[], check)?;
            }
        }
    }
    Ok(())
}
