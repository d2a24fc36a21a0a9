//! A management cluster in memory, filled from the shipped classes and examples.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use kube::core::{Selector, SelectorExt};
use serde::Deserialize;
use serde_json::{Value, json};

use super::project_path;
use crate::capi::reader::{Cached, Fetch, Labels, Live};
use crate::input::files::{self, Manifests, Variables};

#[derive(Default)]
pub(crate) struct Management {
    pub(crate) stored: Vec<Value>,
    pub(crate) cached: Vec<Value>,
    pub(crate) is_down: bool,
    pub(crate) not_installed: Vec<&'static str>,
    /// The kind of each object that the API server was asked for.
    pub(crate) asked: Mutex<Vec<String>>,
}

impl Live for Management {
    fn cached_cluster(&self, namespace: &str, name: &str) -> Option<Arc<Value>> {
        find(&self.cached, "Cluster", namespace, name).map(Arc::new)
    }

    fn cached_clusters_with(&self, terms: &[String]) -> Vec<Value> {
        let mentions = |object: &&Value| terms.iter().any(|term| object.to_string().contains(term));
        self.cached.iter().filter(mentions).cloned().collect()
    }

    fn cached_class(&self, namespace: &str, name: &str) -> Option<Arc<Value>> {
        find(&self.cached, "ClusterClass", namespace, name).map(Arc::new)
    }

    fn all_cached(&self) -> Fetch<'_, Cached> {
        let texts = |kind: &str| {
            let objects = self.cached.iter().filter(|object| object["kind"] == kind);
            objects.map(|object| object.to_string().into()).collect()
        };
        let (clusters, classes) = (texts("Cluster"), texts("ClusterClass"));
        Box::pin(async move { Ok(Cached { clusters, classes }) })
    }

    /// Only `admin` has any right.
    fn allows<'a>(&'a self, user: &'a Value, _: Value) -> Fetch<'a, bool> {
        Box::pin(async move { Ok(user["username"] == "admin") })
    }

    fn get<'a>(&'a self, _: &str, kind: &'a str, namespace: &'a str, name: &'a str) -> Fetch<'a> {
        self.asked.lock().unwrap().push(kind.to_owned());
        Box::pin(async move {
            anyhow::ensure!(!self.is_down, "connection refused");
            Ok(find(&self.stored, kind, namespace, name))
        })
    }

    fn list<'a>(
        &'a self,
        _: &'a str,
        kind: &'a str,
        namespace: &'a str,
        selector: Selector,
    ) -> Fetch<'a, Vec<Value>> {
        let is_wanted = move |object: &&Value| {
            let metadata = &object["metadata"];
            let is_labelled =
                selector.matches(&Labels::deserialize(&metadata["labels"]).unwrap_or_default());
            object["kind"] == kind
                && (namespace.is_empty() || metadata["namespace"] == namespace)
                && is_labelled
        };
        Box::pin(async move { Ok(self.stored.iter().filter(is_wanted).cloned().collect()) })
    }

    fn serves<'a>(&'a self, _: &str, kind: &'a str) -> Fetch<'a, bool> {
        Box::pin(async move { Ok(!self.not_installed.contains(&kind)) })
    }
}

fn find(objects: &[Value], kind: &str, namespace: &str, name: &str) -> Option<Value> {
    let is_wanted = |object: &&Value| {
        let metadata = &object["metadata"];
        object["kind"] == kind && metadata["namespace"] == namespace && metadata["name"] == name
    };
    objects.iter().find(is_wanted).cloned()
}

/// The objects of `examples/<name>.yaml` and of its provider's class, in the namespace `team`.
pub(crate) fn example(name: &str) -> Vec<Value> {
    let (provider, _) = name.split_once('/').unwrap();
    let paths = [
        project_path(&format!("clusterclass/{provider}/clusterclass.yaml")),
        project_path(&format!("examples/{name}.yaml")),
    ];
    let mut problems = Vec::new();
    let files = files::read_all(&paths, &mut problems);
    let manifests = Manifests::parse(files, Some(&Variables::new(HashMap::new())), &mut problems);
    assert!(problems.is_empty(), "{problems:#?}");
    let mut objects = manifests.objects().to_vec();
    for object in &mut objects {
        object["metadata"]["namespace"] = json!("team");
    }
    objects
}

/// Merges `patch` into the field at `target`, so that null removes.
///
/// A target is a kind or the name of one of the Cluster's variables, and then a path. A step into a
/// list is an item's name or position, or `-` to append.
pub(crate) fn edit(objects: &mut [Value], target: &str, patch: &Value) {
    let target = match target.split_once('.').unwrap_or((target, "")) {
        (name, rest) if name.starts_with(char::is_lowercase) => {
            format!("Cluster.spec.topology.variables.{name}.value.{rest}")
        }
        _ => target.to_owned(),
    };
    let mut steps = target.split('.').filter(|step| !step.is_empty());
    let kind = steps.next().unwrap();
    let object = objects.iter_mut().find(|object| object["kind"] == kind);
    let mut node = object.unwrap_or_else(|| panic!("there is no {kind}"));
    for step in steps {
        node = match node {
            Value::Array(items) => {
                if step == "-" {
                    items.push(Value::Null);
                }
                let named = items.iter().position(|item| item["name"] == step);
                let last = (step == "-").then(|| items.len() - 1);
                &mut items[named.or(last).unwrap_or_else(|| step.parse().unwrap())]
            }
            fields => &mut fields[step],
        };
    }
    json_patch::merge(node, patch);
}
