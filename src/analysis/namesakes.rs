//! Finds objects in an input whose manifests may lack a namespace.

use std::collections::HashMap;

use serde_json::Value;

use super::classes::identity;
use crate::capi::Object;

/// Objects by kind and name, and then by namespace, which may be empty.
#[derive(Default)]
pub(crate) struct Namesakes<'a>(HashMap<[&'a str; 2], Vec<&'a Value>>);

impl<'a> Namesakes<'a> {
    pub(crate) fn of(objects: impl IntoIterator<Item = &'a Value>) -> Self {
        let mut all = HashMap::<_, Vec<_>>::new();
        for object in objects {
            let [kind, name, _] = identity(object);
            all.entry([kind, name]).or_default().push(object);
        }
        Self(all)
    }

    /// Finds an object by kind and name. An object without a namespace matches any namespace. If
    /// several match, the last one wins.
    pub(crate) fn find(&self, [kind, name, namespace]: [&str; 3]) -> Option<&'a Value> {
        let all: &HashMap<[&str; 2], _> = &self.0;
        let found: &Vec<&'a Value> = all.get(&[kind, name])?;
        let placed = |wanted: &str| {
            found
                .iter()
                .rfind(|other| Object(other).namespace() == wanted)
        };
        let any = || found.last().filter(|_| namespace.is_empty());
        placed(namespace)
            .or_else(|| placed(""))
            .or_else(any)
            .copied()
    }
}
