//! Runs one side of a request through the pipeline of `topopatch validate`.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::{Value, json};

use crate::analysis::render::{Registered, names_caren};
use crate::base::finding::{Code, Finding, Place};
use crate::engine::hooks::Extension;
use crate::engine::runner;
use crate::engine::variables::Root;
use crate::simulator;

pub(super) struct Side {
    pub(super) cluster: Value,
    pub(super) class: Option<Class>,
}

#[derive(Clone)]
pub(super) struct Class {
    pub(super) object: Value,
    /// Its templates and our ExtensionConfig, as far as they could be read.
    pub(super) context: Vec<Value>,
}

#[derive(Default)]
pub(super) struct Judged {
    /// Empty unless all of the class could be applied.
    pub(super) objects: Vec<Value>,
    /// Ours only. Cluster API has a webhook of its own.
    pub(super) findings: Vec<Finding>,
}

impl Side {
    pub(super) fn is_ours(&self, extension: &Extension) -> bool {
        let class = self.class.as_ref();
        class.is_some_and(|class| extension.engine_of_class(&class.object).is_some())
    }

    /// The Cluster, less its variables where nothing shows that its class still acts on them.
    pub(super) fn effective_cluster(&self, extension: &Extension, judged: &Judged) -> Value {
        let is_carens = (self.class.as_ref()).is_some_and(|class| names_caren(&class.object));
        let mut cluster = self.cluster.clone();
        if judged.objects.is_empty() && !self.is_ours(extension) && !is_carens {
            crate::base::json::take(&mut cluster, "spec.topology.variables");
            crate::base::json::take(&mut cluster, "spec.topology.controlPlane.variables");
        }
        cluster
    }

    pub(super) fn judge(&self, extension: &Arc<Extension>) -> Judged {
        let Some(class) = &self.class else {
            return Judged::default();
        };
        let mut objects = class.context.clone();
        objects.extend([class.object.clone(), self.cluster.clone()]);
        let mut judged = render(extension, &objects, false);
        let is_ours = |finding: &Finding| is_ours(extension, finding.code);
        if judged.findings.iter().any(|f| f.is_error() && !is_ours(f)) {
            let objects = only_ours(extension, &self.cluster, class).unwrap_or_default();
            judged.findings = render(extension, &objects, true).findings;
            let is_variable = |finding: &Finding| matches!(finding.place, Place::Variable { .. });
            judged.findings.retain(is_variable);
        }
        judged.findings.retain(is_ours);
        judged
    }
}

/// No other extension is registered, and no Secret is given.
fn render(extension: &Arc<Extension>, objects: &[Value], partial: bool) -> Judged {
    let mut extensions = Registered::new(Arc::clone(extension), BTreeMap::new(), objects);
    extensions.partial = partial;
    let mut outcome = simulator::render(objects, &[], &extensions);
    let mut judged = Judged {
        objects: Vec::new(),
        findings: outcome.findings,
    };
    if let Some(rendered) = outcome.clusters.pop() {
        judged.objects = rendered.objects;
        judged.findings.extend(rendered.findings);
    }
    judged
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

/// The Cluster and its class with no patch and no variable but ours, and with an empty template
/// for each one that is missing. This renders whatever else stood in the way.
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
    let is_ours = |variable: &Value| Root::ALL.iter().any(|root| variable["name"] == root.name());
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
