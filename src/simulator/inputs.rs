//! The objects of the input, found the way a management cluster would find them.

use std::collections::BTreeMap;

use itertools::Itertools;
use serde_json::Value;

use super::api::GROUP;
use super::codes::DUPLICATE_OBJECT;
use crate::base::finding::{Finding, ObjectId, Place, did_you_mean, first_few};
use crate::base::json;
use crate::capi::Object;

#[derive(Debug)]
pub struct Input<'a> {
    pub id: ObjectId,
    pub object: &'a Value,
    /// The namespace as written. An object without one gets the namespace that it is applied to.
    pub namespace: Option<&'a str>,
    position: usize,
}

impl<'a> Input<'a> {
    pub fn new(id: ObjectId, object: &'a Value, position: usize) -> Self {
        let namespace = Some(Object(object).namespace()).filter(|n| !n.is_empty());
        Self {
            id,
            object,
            namespace,
            position,
        }
    }
}

/// Objects by API group and kind, then by name, then by namespace, which may be empty.
type Index<'a> = BTreeMap<(&'a str, &'a str), BTreeMap<&'a str, BTreeMap<&'a str, Input<'a>>>>;

pub struct Inputs<'a>(Index<'a>);

impl<'a> Inputs<'a> {
    pub fn new(objects: impl IntoIterator<Item = &'a Value>, findings: &mut Vec<Finding>) -> Self {
        let mut index = Index::new();
        for (position, object) in objects.into_iter().enumerate() {
            let (group, _) = json::group_version(json::text_at(object, "apiVersion"));
            let (kind, name) = (json::text_at(object, "kind"), Object(object).name());
            let id = ObjectId::of(object);
            let input = Input::new(id.clone(), object, position);
            let namesakes = index.entry((group, kind)).or_default().entry(name);
            let namesakes = namesakes.or_default();
            let earlier = spellings(&id.namespace).find_map(|place| namesakes.remove(place));
            namesakes.insert(input.namespace.unwrap_or_default(), input);
            let matters = kind.ends_with("Template")
                || (group == GROUP && matches!(kind, "Cluster" | "ClusterClass"));
            if matters && earlier.is_some_and(|earlier| earlier.object != object) {
                let message = format!("{id} is defined more than once; only the last one is used");
                let field = "metadata.name".into();
                findings.push(DUPLICATE_OBJECT.at(Place::Object { id, field }, message));
            }
        }
        Self(index)
    }

    /// The objects of one of Cluster API's own kinds, in the order of the input.
    pub fn core(&self, kind: &'a str) -> Vec<&Input<'a>> {
        let named = self.0.get(&(GROUP, kind)).into_iter().flatten();
        let mut inputs: Vec<_> = named.flat_map(|(_, inputs)| inputs.values()).collect();
        inputs.sort_by_key(|input| input.position);
        inputs
    }

    /// The object of one of Cluster API's own kinds that has exactly this identity.
    pub fn get(&self, id: &ObjectId) -> Option<&Input<'a>> {
        let (_, names) = self.0.iter().find(|(key, _)| **key == (GROUP, &id.kind))?;
        let namesakes = names.get(id.name.as_str())?;
        spellings(&id.namespace).find_map(|place| namesakes.get(place))
    }

    /// Follows a Cluster's reference to its class.
    pub fn class(&self, (namespace, name): (&str, &str)) -> Result<&Input<'a>, String> {
        self.find((GROUP, "ClusterClass"), name, Some(namespace))
    }

    /// Follows a reference into `namespace`, or returns help if its target is missing.
    pub fn find(
        &self,
        (group, kind): (&str, &str),
        name: &str,
        namespace: Option<&str>,
    ) -> Result<&Input<'a>, String> {
        let of_kind = self.0.iter().find(|(key, _)| **key == (group, kind));
        let names = of_kind.map(|(_, names)| names);
        let Some(namesakes) = names.and_then(|names| names.get(name)) else {
            let known = names.into_iter().flat_map(|names| names.keys().copied());
            let kinds = self.0.iter().filter(|(_, names)| names.contains_key(name));
            let kinds = kinds.map(|((_, kind), _)| *kind).filter(|k| *k != kind);
            let help = did_you_mean(name, known).or_else(|| did_you_mean(kind, kinds));
            let others = names.and_then(|names| first_few(names.keys()));
            let others = others.map_or(String::new(), |names| format!("; the input has {names}"));
            return Err(help.unwrap_or(format!("add the file that holds it with -f{others}")));
        };
        pick_namesake(namesakes, namespace.unwrap_or_default()).ok_or_else(|| {
            let namespaces: Vec<_> = namesakes.keys().take(3).copied().collect();
            format!("the input has it in namespace {}", namespaces.join(", "))
        })
    }
}

/// Picks the object that a reference from `namespace` resolves to, among objects with the same kind
/// and name. They are keyed by their namespace as written, and either namespace may be empty.
///
/// Providers publish classes and templates without a namespace, to be applied in the Cluster's
/// namespace. Such an object therefore matches any namespace, and its references may resolve to any
/// namespace.
pub(crate) fn pick_namesake<'m, T>(
    namesakes: &'m BTreeMap<&str, T>,
    namespace: &str,
) -> Option<&'m T> {
    let (wanted, sole) = match namespace {
        "" => ("default", namesakes.values().exactly_one().ok()),
        _ => (namespace, None),
    };
    namesakes.get(wanted).or(namesakes.get("")).or(sole)
}

/// The ways to write a namespace.
fn spellings(namespace: &str) -> impl Iterator<Item = &str> {
    [namespace]
        .into_iter()
        .chain((namespace == "default").then_some(""))
}
