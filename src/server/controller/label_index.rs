//! An index of object names by label, for the kinds that have several objects for each Cluster in a
//! namespace.
//!
//! An API server reads a whole namespace to answer a selector, so listing in every reconcile would
//! cost time quadratic in the number of Clusters. The index only says which objects to get. It may
//! have extra names. It can lack only an object that someone else has just written, and that
//! object's event triggers another reconcile.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::{Mutex, MutexGuard, PoisonError};

use kube::runtime::watcher::Event;
use kube::{Resource, ResourceExt};

use crate::capi::kind::Kind;
use crate::capi::labels::ADDON_LABEL;
use crate::resources::plan::Select;

pub(super) const INDEXED: [Kind; 2] = [Kind::HELM_CHART_PROXY, Kind::HELM_RELEASE_PROXY];

#[derive(Default)]
pub(super) struct LabelIndex(Mutex<BTreeMap<Kind, Names>>);

#[derive(Default)]
struct Names {
    /// Each object's name, preceded by the hash of its namespace and of one label.
    by_label: BTreeSet<(u64, String)>,
    is_complete: bool,
}

impl LabelIndex {
    pub(super) fn note(&self, kind: Kind, event: &Event<impl Resource>) {
        if !INDEXED.contains(&kind) {
            return;
        }
        let mut kinds = self.kinds();
        let names = kinds.entry(kind).or_default();
        match event {
            Event::Init => *names = Names::default(),
            Event::InitDone => names.is_complete = true,
            Event::Apply(object) | Event::InitApply(object) => {
                names.by_label.extend(entries(object));
            }
            Event::Delete(object) => {
                for entry in entries(object) {
                    names.by_label.remove(&entry);
                }
            }
        }
    }

    /// Empties the index. Call it when the watches end.
    pub(super) fn clear(&self) {
        self.kinds().clear();
    }

    /// Returns the names of the objects that may match, or `None` if the caller must list them.
    pub(super) fn candidates(
        &self,
        kind: Kind,
        namespace: &str,
        select: &Select,
    ) -> Option<BTreeSet<String>> {
        let wanted = match select {
            Select::Labelled(labels) => {
                let (key, value) = labels.first_key_value()?;
                hash(namespace, key, Some(value))
            }
            Select::Without(ADDON_LABEL) => hash(namespace, ADDON_LABEL, None),
            _ => return None,
        };
        let kinds = self.kinds();
        let names = kinds.get(&kind).filter(|names| names.is_complete)?;
        let found = names.by_label.range((wanted, String::new())..);
        Some(
            found
                .take_while(|(own, _)| *own == wanted)
                .map(|(_, name)| name.clone())
                .collect(),
        )
    }

    fn kinds(&self) -> MutexGuard<'_, BTreeMap<Kind, Names>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn entries(object: &impl Resource) -> Vec<(u64, String)> {
    let (namespace, labels) = (object.namespace().unwrap_or_default(), object.labels());
    let present = labels
        .iter()
        .map(|(key, value)| hash(&namespace, key, Some(value)));
    let absent = (!labels.contains_key(ADDON_LABEL)).then(|| hash(&namespace, ADDON_LABEL, None));
    present
        .chain(absent)
        .map(|hash| (hash, object.name_any()))
        .collect()
}

fn hash(namespace: &str, key: &str, value: Option<&str>) -> u64 {
    let mut hasher = DefaultHasher::new();
    (namespace, key, value).hash(&mut hasher);
    hasher.finish()
}

#[cfg(test)]
mod tests {
    use kube::api::DynamicObject;
    use serde_json::{Value, json};

    use super::*;

    #[test]
    fn names_what_a_selector_may_pick_once_the_first_list_is_in() {
        let (index, kind) = (LabelIndex::default(), Kind::HELM_CHART_PROXY);
        let object = |namespace: &str, name: &str, labels: Value| -> DynamicObject {
            let metadata = json!({"namespace": namespace, "name": name, "labels": labels});
            serde_json::from_value(json!({"metadata": metadata})).unwrap()
        };
        let found = |select| Some(Vec::from_iter(index.candidates(kind, "a", &select)?).join(" "));
        let of_shop = || found(Select::labelled(&[("cluster", "shop")]));
        let ours = object("a", "ours", json!({"cluster": "shop", ADDON_LABEL: "cni"}));
        for listed in [
            ours.clone(),
            object("a", "theirs", json!({})),
            object("b", "elsewhere", json!({"cluster": "shop"})),
        ] {
            index.note(kind, &Event::InitApply(listed));
        }
        assert_eq!(of_shop(), None);
        index.note(kind, &Event::<DynamicObject>::InitDone);
        assert_eq!(of_shop().unwrap(), "ours");
        assert_eq!(found(Select::Without(ADDON_LABEL)).unwrap(), "theirs");
        index.note(kind, &Event::Delete(ours));
        assert_eq!(of_shop().unwrap(), "");
        index.note(kind, &Event::<DynamicObject>::Init);
        assert_eq!(of_shop(), None);
    }
}
