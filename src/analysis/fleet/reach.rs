//! Finds the Clusters that a change affects. The live objects include other Clusters too, whose
//! classes topopatch may be unable to render.

use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet, HashSet};

use serde_json::Value;

use super::pairs::Pair;
use super::{Comparison, Sources};
use crate::analysis::classes::{identity, is_class_or_template};
use crate::analysis::diff::live::referents;
use crate::analysis::namesakes::Namesakes;
use crate::base::finding::{Code, Finding, ObjectId, Place};
use crate::base::json;
use crate::capi::{ClusterClass, Object};
use crate::simulator::template_references;

pub(super) const CLASS_NOT_USED: Code = Code::warning(
    "class-not-used",
    "`diff` was given a new or changed ClusterClass or template that no Cluster in the input \
     uses, so it cannot show the effect of the change. Check that the input includes the \
     Clusters, and that they reference this name and namespace.",
);

/// What changes besides Clusters, classes and templates.
pub(super) struct Reach<'a> {
    comparison: &'a Comparison<'a>,
    has_secrets: bool,
    /// The Secrets that take the place of an existing one.
    rotated: Vec<&'a Value>,
}

impl<'a> Reach<'a> {
    pub(super) fn of(comparison: &'a Comparison<'a>, sources: &'a Sources) -> Self {
        let is_secret = |object: &&Value| object["kind"] == "Secret";
        let earlier = Namesakes::of(sources.earlier().into_iter().filter(is_secret));
        let later = sources.later().iter().filter(is_secret);
        Self {
            comparison,
            has_secrets: later.clone().next().is_some(),
            rotated: later
                .filter(|new| earlier.find(identity(new)).is_some_and(|old| old != *new))
                .collect(),
        }
    }

    pub(super) fn touches(&self, pair: &Pair) -> bool {
        let Some(cluster) = pair.clusters[1].as_deref().filter(|_| pair.is_kept) else {
            return true;
        };
        // A stored Cluster has recorded the keys of its Secrets, and no longer follows them.
        let reads_secrets =
            may_read(cluster, &self.rotated) || (self.has_secrets && !Object(cluster).is_stored());
        let is_changed = match self.comparison.environments[1].classes.of(cluster) {
            Some(class) if class.object.is_some() => {
                class.is_changed || class.object.is_some_and(|class| self.is_called_by(class))
            }
            // A manifest whose class is missing is a mistake in the input, which must show.
            _ => !Object(cluster).is_stored(),
        };
        reads_secrets || is_changed
    }

    fn is_called_by(&self, class: &Value) -> bool {
        let [old, new] = self
            .comparison
            .environments
            .each_ref()
            .map(|side| &side.extensions);
        ClusterClass(class)
            .handlers()
            .any(|name| old.differs_for(new, name))
    }
}

/// Whether the Cluster names one of the Secrets, or one of them is named after the Cluster.
fn may_read(cluster: &Value, secrets: &[&Value]) -> bool {
    let [_, own_name, own_namespace] = identity(cluster);
    let named = LazyCell::new(|| {
        let leaves = json::leaves(&cluster["spec"]).into_iter();
        leaves
            .filter_map(|(_, value)| value.as_str())
            .collect::<HashSet<_>>()
    });
    secrets.iter().any(|secret| {
        let [_, name, namespace] = identity(secret);
        let is_near =
            namespace.is_empty() || own_namespace.is_empty() || namespace == own_namespace;
        is_near && (name.starts_with(own_name) || named.contains(name))
    })
}

/// Reports the new and changed classes and templates that no Cluster uses. An unused class is
/// reported without its templates.
pub(super) fn unused(comparison: &Comparison, later: &[Value], pairs: &[Pair]) -> Vec<Finding> {
    let [old, new] = &comparison.environments;
    let clusters = pairs.iter().filter_map(|pair| pair.clusters[1].as_deref());
    let classes = clusters.filter_map(|cluster| new.classes.of(cluster));
    let classes: BTreeMap<_, _> = classes
        .filter_map(|class| Some((identity(class.object?), &class.objects)))
        .collect();
    let used = classes.into_values().flatten();
    let used: BTreeSet<_> = used.map(|object| ObjectId::of(object)).collect();
    let by_hand = later
        .iter()
        .flat_map(referents)
        .map(|to| (&to["kind"], &to["name"]));
    let by_hand: HashSet<_> = by_hand.collect();
    let is_idle = |object: &&Value| {
        is_class_or_template(object)
            && !old.classes.holds(object)
            && !by_hand.contains(&(&object["kind"], &object["metadata"]["name"]))
            && !used.contains(&ObjectId::of(object))
    };
    let idle = later.iter().filter(is_idle);
    let (classes, mut templates): (Vec<&Value>, Vec<_>) =
        idle.partition(|object| object["kind"] == "ClusterClass");
    let references = classes.iter().flat_map(|class| template_references(class));
    let named: BTreeSet<_> = references.map(|to| (to.kind, to.name)).collect();
    templates.retain(|template| {
        let ObjectId { kind, name, .. } = ObjectId::of(template);
        // Other projects have kinds that end in `Template` too.
        template["spec"]["template"].is_object() && !named.contains(&(kind, name))
    });
    let finding = |id| {
        let message = format!("no Cluster of the input uses {id}");
        let field = "metadata.name".into();
        CLASS_NOT_USED.at(Place::Object { id, field }, message)
    };
    let idle = classes.into_iter().chain(templates);
    idle.map(ObjectId::of).map(finding).collect()
}
