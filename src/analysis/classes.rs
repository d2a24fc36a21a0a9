//! Finds the ClusterClass and the templates of each Cluster on one side of a change.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use serde_json::Value;

use crate::base::json;
use crate::capi::{Cluster, Object, is_cluster};
use crate::simulator;

/// An object, and whether it comes from the manifests of the later side.
type Found<'a> = (&'a Value, bool);

pub(crate) struct Classes<'a> {
    /// Classes and templates by kind and name, and then by namespace, which may be empty.
    all: HashMap<[&'a str; 2], BTreeMap<&'a str, Found<'a>>>,
    /// The classes in use, by the namespace and the name that a Cluster references.
    used: HashMap<(String, String), Arc<Class<'a>>>,
}

#[derive(Default)]
pub(crate) struct Class<'a> {
    /// The ClusterClass as written, or `None` if it is missing.
    pub(crate) object: Option<&'a Value>,
    /// The ClusterClass converted to v1beta2.
    pub(crate) normalised: Option<Value>,
    /// The objects needed to render a Cluster of this class, or to report what is missing.
    pub(crate) objects: Vec<&'a Value>,
    /// Whether any of `objects` comes from the later side.
    pub(crate) is_changed: bool,
}

impl<'a> Classes<'a> {
    pub(crate) fn new<'c>(
        earlier: &[&'a Value],
        later: &'a [Value],
        clusters: impl Iterator<Item = &'c Value>,
    ) -> Self {
        let mut all = HashMap::<_, BTreeMap<_, Found>>::new();
        let earlier = earlier.iter().map(|object| (*object, false));
        for (object, is_later) in earlier.chain(later.iter().map(|object| (object, true))) {
            let [kind, name, namespace] = identity(object);
            if !is_class_or_template(object) {
                continue;
            }
            let namesakes = all.entry([kind, name]).or_default();
            // An object without a namespace replaces one of the same name in any namespace.
            if namespace.is_empty() {
                namesakes.retain(|place, (other, was_later)| {
                    *place != "default" && *was_later == is_later && !Object(other).is_stored()
                });
            }
            namesakes.insert(namespace, (object, is_later));
        }
        let mut classes = Self {
            all,
            used: HashMap::new(),
        };
        let mut prepared = HashMap::new();
        for (namespace, name) in clusters.filter_map(|cluster| Cluster(cluster).class()) {
            let found = classes.find("ClusterClass", name, namespace);
            let key = found.map(|(class, _)| identity(class));
            let class = prepared
                .entry(key)
                .or_insert_with(|| Arc::new(classes.prepare(found)));
            classes
                .used
                .insert((namespace.to_owned(), name.to_owned()), Arc::clone(class));
        }
        classes
    }

    /// Finds the classes of the Clusters in `objects`.
    pub(crate) fn among(objects: &'a [Value]) -> Self {
        Self::new(
            &[],
            objects,
            objects.iter().filter(|object| is_cluster(object)),
        )
    }

    pub(crate) fn of(&self, cluster: &Value) -> Option<&Class<'a>> {
        let (namespace, name) = Cluster(cluster).class()?;
        Some(self.used.get(&(namespace.to_owned(), name.to_owned()))?)
    }

    /// Whether this side has an identical object.
    pub(crate) fn holds(&self, object: &Value) -> bool {
        let [kind, name, namespace] = identity(object);
        (self.find(kind, name, namespace)).is_some_and(|(found, _)| found == object)
    }

    fn prepare(&self, found: Option<Found<'a>>) -> Class<'a> {
        let everything = || {
            self.all
                .values()
                .flat_map(BTreeMap::values)
                .map(|(o, _)| *o)
                .collect()
        };
        let Some((object, is_later)) = found else {
            return Class {
                objects: everything(),
                ..Class::default()
            };
        };
        let [.., namespace] = identity(object);
        let references = simulator::template_references(object);
        let templates = references
            .iter()
            .map(|to| self.find(&to.kind, &to.name, namespace));
        let templates: Vec<_> = templates.collect();
        let all: Option<Vec<_>> = templates
            .iter()
            .map(|found| found.map(|(o, _)| o))
            .collect();
        Class {
            object: Some(object),
            normalised: simulator::normalised(object),
            objects: all.map_or_else(everything, |all| [vec![object], all].concat()),
            is_changed: is_later || templates.iter().flatten().any(|(_, is_later)| *is_later),
        }
    }

    /// Resolves a reference in the same way as the simulator.
    fn find(&self, kind: &str, name: &str, namespace: &str) -> Option<Found<'a>> {
        let all: &HashMap<[&str; 2], _> = &self.all;
        simulator::pick_namesake(all.get(&[kind, name])?, namespace).copied()
    }
}

/// The kind, the name and the namespace as written.
pub(crate) fn identity(object: &Value) -> [&str; 3] {
    ["kind", "metadata.name", "metadata.namespace"].map(|field| json::text_at(object, field))
}

/// Whether `object` is a ClusterClass or a template. Cluster API's per-Cluster copies of templates
/// do not count.
pub(crate) fn is_class_or_template(object: &Value) -> bool {
    let kind = json::text_at(object, "kind");
    (kind == "ClusterClass" || kind.ends_with("Template")) && !Object(object).is_generated()
}
