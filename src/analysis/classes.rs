//! The class of each Cluster on one side, with its templates.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use serde_json::Value;

use crate::base::json;
use crate::capi::{Cluster, Object, is_cluster};
use crate::simulator;

/// An object, and whether the later side brought it.
type Found<'a> = (&'a Value, bool);

pub(crate) struct Classes<'a> {
    /// Classes and templates by kind and name, and then by namespace, which may be empty.
    all: HashMap<[&'a str; 2], BTreeMap<&'a str, Found<'a>>>,
    /// By the namespace and the name that a Cluster asks for.
    used: HashMap<(String, String), Arc<Class<'a>>>,
}

#[derive(Default)]
pub(crate) struct Class<'a> {
    /// As it is written, unless it is not there.
    pub(crate) object: Option<&'a Value>,
    /// In v1beta2.
    pub(crate) normalised: Option<Value>,
    /// All that a Cluster needs to be rendered, or to be told what is missing.
    pub(crate) objects: Vec<&'a Value>,
    /// Whether the later side has any of that.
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
            // An object without a namespace replaces its namesake wherever it is applied.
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

    /// For the Clusters among `objects`.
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

    /// Whether this side has just this object.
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

    /// Follows a reference as the stand-in for Cluster API will.
    fn find(&self, kind: &str, name: &str, namespace: &str) -> Option<Found<'a>> {
        let all: &HashMap<[&str; 2], _> = &self.all;
        simulator::pick_namesake(all.get(&[kind, name])?, namespace).copied()
    }
}

/// The kind, the name and the namespace as written.
pub(crate) fn identity(object: &Value) -> [&str; 3] {
    ["kind", "metadata.name", "metadata.namespace"].map(|field| json::text_at(object, field))
}

/// The copies that Cluster API makes for a Cluster are neither.
pub(crate) fn is_class_or_template(object: &Value) -> bool {
    let kind = json::text_at(object, "kind");
    (kind == "ClusterClass" || kind.ends_with("Template")) && !Object(object).is_generated()
}
