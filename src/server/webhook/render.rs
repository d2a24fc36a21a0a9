//! Renders one side of a request as `topopatch validate` would.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::{Value, json};

use crate::analysis::render::{Registered, names_caren};
use crate::analysis::stored::Class;
use crate::base::finding::{Code, Finding, ObjectId, Place};
use crate::engine::hooks::Extension;
use crate::engine::runner;
use crate::engine::variables::Root;
use crate::simulator;
use crate::simulator::Rendered;

pub(super) struct Side {
    pub(super) cluster: Value,
    pub(super) class: Option<Class>,
}

impl Side {
    pub(super) fn is_ours(&self, extension: &Extension) -> bool {
        let class = self.class.as_ref();
        class.is_some_and(|class| extension.engine_of_class(&class.object).is_some())
    }

    /// Returns the Cluster, without its variables unless its class is known to still use them.
    pub(super) fn effective_cluster(&self, extension: &Extension, rendered: &Rendered) -> Value {
        let is_carens = (self.class.as_ref()).is_some_and(|class| names_caren(&class.object));
        let mut cluster = self.cluster.clone();
        if rendered.objects_or_draft().is_empty() && !self.is_ours(extension) && !is_carens {
            crate::base::json::take(&mut cluster, "spec.topology.variables");
            crate::base::json::take(&mut cluster, "spec.topology.controlPlane.variables");
        }
        cluster
    }

    /// The Cluster, its class, and what that needs.
    pub(super) fn objects(&self) -> Vec<Value> {
        let class = self
            .class
            .iter()
            .flat_map(|class| class.context.iter().chain([&class.object]));
        class.chain([&self.cluster]).cloned().collect()
    }

    /// Renders the side, and keeps only topopatch's findings. Cluster API's own webhook reports the
    /// rest.
    pub(super) fn render(&self, extension: &Arc<Extension>) -> Rendered {
        let unrendered = || Rendered::of(ObjectId::of(&self.cluster), Vec::new());
        let Some(class) = &self.class else {
            return unrendered();
        };
        let mut rendered = render(extension, &self.objects(), false).unwrap_or_else(unrendered);
        let is_ours = |finding: &Finding| is_ours(extension, finding.code);
        if rendered.findings.iter().any(|f| f.stops() && !is_ours(f)) {
            let objects = only_ours(extension, &self.cluster, class).unwrap_or_default();
            rendered.findings = render(extension, &objects, true)
                .unwrap_or_else(unrendered)
                .findings;
            let is_variable = |finding: &Finding| matches!(finding.place, Place::Variable { .. });
            rendered.findings.retain(is_variable);
        }
        rendered.findings.retain(is_ours);
        rendered
    }
}

/// No other extension is registered, and no Secret is given.
fn render(extension: &Arc<Extension>, objects: &[Value], partial: bool) -> Option<Rendered> {
    let mut extensions = Registered::new(Arc::clone(extension), BTreeMap::new(), objects);
    extensions.partial = partial;
    let mut outcome = simulator::render(objects, &[], &extensions);
    let mut rendered = outcome.clusters.pop()?;
    rendered.findings.extend(outcome.findings);
    Some(rendered)
}

fn is_ours(extension: &Extension, code: &Code) -> bool {
    let mut rules = extension.engines().iter().flat_map(|e| &e.provider().rules);
    runner::CODES.contains(&code)
        || [
            &simulator::NOT_SUBSTITUTED,
            &simulator::OVERRIDE_DROPS_SETTINGS,
        ]
        .contains(&code)
        || rules.any(|rule| rule.code == code)
}

/// Returns the Cluster and its class with only topopatch's patches and variables, and with an empty
/// template for each missing one. The result can be rendered even if the full class cannot.
fn only_ours(extension: &Extension, cluster: &Value, class: &Class) -> Option<Vec<Value>> {
    let mut objects = Vec::new();
    for to in simulator::template_references(&class.object) {
        objects.push(json!({
            "apiVersion": to.api_version,
            "kind": to.kind,
            "metadata": {"name": to.name, "namespace": class.object["metadata"]["namespace"]},
            "spec": {"template": {"spec": {}}},
        }));
    }
    // Of two objects with one name, the later counts.
    objects.extend_from_slice(&class.context);

    let mut class = simulator::normalised(&class.object)?;
    let spec = class.get_mut("spec")?.as_object_mut()?;
    spec.remove("variables");
    spec.get_mut("patches")?.as_array_mut()?.retain(|patch| {
        let handlers = patch["external"].as_object().into_iter().flatten();
        let mut handlers = handlers.filter_map(|(_, name)| name.as_str()).peekable();
        handlers.peek().is_some() && handlers.all(|name| extension.engine_named(name).is_some())
    });

    let mut cluster = simulator::normalised(cluster)?;
    drop_foreign_variables(cluster.get_mut("spec")?.get_mut("topology")?);
    objects.extend([class, cluster]);
    Some(objects)
}

/// Walks a topology down to each list of variables or overrides, and no further.
fn drop_foreign_variables(node: &mut Value) {
    let is_ours = |variable: &Value| variable["name"].as_str().is_some_and(Root::is_ours);
    match node {
        Value::Array(items) => items.iter_mut().for_each(drop_foreign_variables),
        Value::Object(fields) => {
            for (key, child) in fields {
                match (key.as_str(), child) {
                    ("variables" | "overrides", Value::Array(list)) => list.retain(is_ours),
                    (_, child) => drop_foreign_variables(child),
                }
            }
        }
        _ => {}
    }
}
