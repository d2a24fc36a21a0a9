use serde_json::Value;

use crate::base::finding::{FieldPath, Finding};
use crate::base::json;
use crate::base::scalars::PastedText;
use crate::engine::generators::{Generator, Runs};
use crate::engine::item::Item;
use crate::engine::template::{Node, Target, Template};
use crate::engine::variables::node::NODE_REGISTRATION;

pub(crate) const GENERATOR: Generator = Generator {
    name: "node-registration",
    description: "Adds to the list of kubeadm preflight checks whose failures are ignored, and \
        removes duplicates. If the class or the variable lists `all`, the result is only `all`, \
        because kubeadm refuses it together with other names.",
    runs: Runs::WhenSet,
    reads: &[NODE_REGISTRATION.definition],
    targets: Target::KUBEADM_NODES,
    apply,
};

const ALL: &str = "all";

/// Whether the `spec` of a kubeadm control plane's template makes every machine ignore `check`.
pub(crate) fn is_ignored(spec: &Value, check: &str) -> bool {
    ["initConfiguration", "joinConfiguration"].iter().all(|configuration| {
        let listed = &spec["kubeadmConfigSpec"][configuration]["nodeRegistration"]["ignorePreflightErrors"];
        json::items(listed).iter().any(|listed| covers(json::text(listed), check))
    })
}

/// kubeadm ignores case.
fn covers(listed: &str, check: &str) -> bool {
    [check, ALL]
        .iter()
        .any(|name| name.eq_ignore_ascii_case(listed))
}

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
    let checks: Vec<_> = checks.iter().map(String::as_str).collect();
    ignore(&mut Node::of(template), &checks)
}

/// Makes kubeadm continue if one of `checks` fails.
pub(crate) fn ignore(node: &mut Node, checks: &[&str]) -> Result<(), Finding> {
    for configuration in node.kubeadm_configurations() {
        let field = &format!("{configuration}.nodeRegistration.ignorePreflightErrors");
        for &check in checks {
            let mut listed = node.list(field)?.iter().filter_map(Value::as_str);
            if check.eq_ignore_ascii_case(ALL) {
                node.set(field, [ALL])?;
            } else if !listed.any(|listed| covers(listed, check)) {
                node.upsert(field, &[], check)?;
            }
        }
    }
    Ok(())
}
