//! Rules: pure checks of a patched topology, each of which reports all that it finds.
//!
//! A rule reads templates where it can, since a validator gets our variables only if our patch is
//! the class's last. It reports a finding at the variable if the request has it, and otherwise at
//! the template.

pub(crate) mod addons;
pub(crate) mod aws;
pub(crate) mod change;
pub(crate) mod docker;
pub(crate) mod kubeadm;
pub(crate) mod node;
pub(crate) mod nutanix;
mod placeholder;
mod room;
mod user_data;

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::base::finding::{Code, Finding, Owner};
use crate::base::json;
use crate::engine::item::Item;
use crate::engine::template::{Node, Target, Template};

/// A check of a Cluster's patched templates.
#[derive(Debug)]
pub struct Rule {
    pub(crate) code: &'static Code,
    pub(crate) check: fn(&Topology, &mut Vec<Finding>),
}

impl Rule {
    /// A rule whose `check` adds a finding of `code` for each fault that it sees.
    #[must_use]
    pub const fn new(code: &'static Code, check: fn(&Topology, &mut Vec<Finding>)) -> Self {
        Self { code, check }
    }
}

/// What a caller knows beyond the request.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Facts {
    /// Whether each pool has a failure domain. No hook request says so, and a pool that is missing
    /// here may or may not have one.
    pub(crate) failure_domains: BTreeMap<Owner, bool>,
    /// Patching failed, so the templates are the class's own. Only findings about variables are
    /// then reported.
    pub(crate) unpatched: bool,
    /// Some of the class's patches or templates are not available, and may supply what these
    /// templates lack.
    pub(crate) partial: bool,
    /// Whether a person reads the findings. Cluster API would only discard a notice.
    pub(crate) wants_notices: bool,
}

/// The templates of one Cluster.
pub struct Topology<'a> {
    /// Each item with its `spec.template.spec`.
    pub(crate) items: Vec<(&'a Item, &'a Value)>,
    pub(crate) facts: &'a Facts,
}

impl<'a> Topology<'a> {
    /// Each template of one kind, with its `spec.template.spec`.
    pub fn templates(&self, target: &Target) -> impl Iterator<Item = (&'a Item, &'a Value)> {
        self.items
            .iter()
            .copied()
            .filter(|(item, _)| target.matches(&item.r#type) && target.knows_version(&item.r#type))
    }

    /// Each template that a node boots from, with its `spec.template.spec`.
    fn nodes(&self) -> impl Iterator<Item = (&'a Item, &'a Value)> {
        Target::NODES.iter().flat_map(|kind| self.templates(kind))
    }

    /// Each machine template of one kind, with the template that its nodes boot from.
    fn machines(&self, target: &Target) -> impl Iterator<Item = [(&'a Item, &'a Value); 2]> {
        let nodes: BTreeMap<_, _> = self.nodes().map(|node| (&node.0.owner, node)).collect();
        (self.templates(target))
            .filter_map(move |machine| Some([machine, *nodes.get(&machine.0.owner)?]))
    }
}

/// The part of a node's template that has `files` and the commands.
fn bootstrap(spec: &Value) -> &Value {
    spec.get("kubeadmConfigSpec").unwrap_or(spec)
}

fn files(spec: &Value) -> &[Value] {
    json::items(&bootstrap(spec)["files"])
}

/// Whether a file, a command or any other text of a template holds `words`.
fn mentions(spec: &Value, words: &str) -> bool {
    match spec {
        Value::String(text) => text.contains(words),
        Value::Array(items) => items.iter().any(|item| mentions(item, words)),
        Value::Object(fields) => fields.values().any(|field| mentions(field, words)),
        _ => false,
    }
}

/// The value of a kubelet flag in a node's template.
fn kubelet_flag(item: &Item, spec: &Value, name: &str) -> Option<String> {
    let mut template = Template::new(&item.id, &item.r#type, json!({"template": {"spec": spec}}));
    Node::of(&mut template)
        .kubelet_flag(name)
        .map(str::to_owned)
}

/// The entries of a list that may be absent, with their positions.
fn entries(list: &Value) -> impl Iterator<Item = (usize, &Value)> {
    json::items(list).iter().enumerate()
}

/// Each entry of a list that equals an earlier one, as its position and that of the first.
fn repeats(list: &Value) -> impl Iterator<Item = (usize, usize)> {
    entries(list).filter_map(|(index, entry)| {
        let (first, _) = entries(list).find(|(_, other)| *other == entry)?;
        (first < index).then_some((index, first))
    })
}

/// A string that is present and not empty. Go programs write an unset one as `""`.
fn text(value: &Value) -> Option<&str> {
    value.as_str().filter(|text| !text.is_empty())
}
