//! A short way to write a hook request, and what it takes to play Cluster API with it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::{Value, json};

use crate::base::finding::{Finding, Owner};
use crate::base::yaml;
use crate::capi::wire::{Hook, Request, Variable};
use crate::engine::hooks::{Extension, Reply};
use crate::engine::rules::Facts;

/// One Cluster, named `demo` in the namespace `team`, whose class is in `classes`.
#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(crate) struct Fixture {
    pub(crate) provider: String,
    /// The version of its handlers, if that is not the newest.
    pub(crate) handler_version: Option<u32>,
    /// The Kubernetes version of the Cluster, and of each holder that names none.
    pub(crate) version: Option<String>,
    #[serde(default)]
    settings: BTreeMap<String, String>,
    /// Further fields of `builtin.cluster`.
    #[serde(default)]
    builtin: serde_json::Map<String, Value>,
    #[serde(default)]
    pub(crate) variables: BTreeMap<String, Value>,
    pub(crate) templates: Vec<Template>,
    /// Whether each MachineDeployment has a failure domain, where the caller knows.
    #[serde(default)]
    failure_domains: BTreeMap<String, bool>,
    /// Hides the variables from the validator, as when another patch is the class's last.
    #[serde(default)]
    another_patch_is_last: bool,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(crate) struct Template {
    /// `Cluster`, `ControlPlane`, or `<kind>/<name>` for a pool. With the API group, it decides
    /// the template's role.
    pub(crate) holder: String,
    api_version: String,
    pub(crate) kind: String,
    version: Option<String>,
    #[serde(default)]
    overrides: BTreeMap<String, Value>,
    /// The annotations of the control plane.
    #[serde(default)]
    annotations: BTreeMap<String, String>,
    /// `spec.template.spec`.
    pub(crate) spec: Value,
}

impl Fixture {
    pub(crate) fn parse(text: &str) -> Self {
        serde_json::from_value(yaml::value_from_str(text).unwrap()).unwrap()
    }

    /// Each fixture below `tests/fixtures/<folder>`, with its path.
    pub(crate) fn all_in(folder: &str) -> Vec<(PathBuf, Self)> {
        let mut paths = Vec::new();
        collect(
            &super::project_path("tests/fixtures").join(folder),
            &mut paths,
        );
        paths.sort();
        let load = |path: PathBuf| {
            let value = yaml::value_from_str(&std::fs::read_to_string(&path).unwrap());
            let value = value.unwrap_or_else(|error| panic!("{}: {error}", path.display()));
            match serde_json::from_value(value) {
                Ok(fixture) => (path, fixture),
                Err(error) => panic!("{}: {error}", path.display()),
            }
        };
        paths.into_iter().map(load).collect()
    }

    /// The GeneratePatches request that Cluster API would send.
    pub(crate) fn request(&self) -> Request {
        let version = self.version.as_deref().unwrap_or("v1.34.1");
        let mut cluster =
            json!({"name": "demo", "namespace": "team", "topology": {"version": version}});
        cluster
            .as_object_mut()
            .unwrap()
            .extend(self.builtin.clone());
        let items = self.templates.iter().enumerate();
        let items: Vec<_> = items.map(|(n, t)| t.item(n, version)).collect();
        serde_json::from_value(json!({
            "settings": self.settings,
            "variables": variables(&self.variables, json!({"cluster": cluster})),
            "items": items,
        }))
        .unwrap()
    }

    /// Its provider's handler for `task`.
    pub(crate) fn handler(&self, extension: &Extension, task: &str) -> String {
        let newest = extension
            .engine_of(&self.provider)
            .unwrap()
            .provider()
            .version;
        format!(
            "{}-{task}-v{}",
            self.provider,
            self.handler_version.unwrap_or(newest)
        )
    }

    pub(crate) fn generate(&self, extension: &Extension, request: &Request) -> Reply {
        let handler = self.handler(extension, "patches");
        extension.call(Hook::GeneratePatches, &handler, request, &Facts::default())
    }

    /// The fixture with its templates patched, unless that fails, and the findings.
    pub(crate) fn patch(&self, extension: &Extension) -> (Option<Self>, Vec<Finding>) {
        let request = self.request();
        let reply = self.generate(extension, &request);
        if reply.findings.iter().any(Finding::is_error) {
            assert!(reply.response.items.is_empty(), "a failure has patches");
            return (None, reply.findings);
        }
        assert_eq!(reply.response.items.len(), request.items.len());
        let mut patched = self.clone();
        let answers = request.items.into_iter().zip(reply.response.items);
        for (template, (mut item, answer)) in patched.templates.iter_mut().zip(answers) {
            assert_eq!(answer.uid, item.uid);
            let patch: json_patch::Patch = serde_json::from_slice(&answer.patch.text()).unwrap();
            json_patch::patch(&mut item.object, &patch).unwrap();
            template.spec = item.object["spec"]["template"]["spec"].take();
        }
        (Some(patched), reply.findings)
    }

    /// The findings of both hooks, as `topopatch validate` gathers them.
    pub(crate) fn findings(&self, extension: &Extension) -> Vec<Finding> {
        let (patched, mut findings) = self.patch(extension);
        let mut request = patched.as_ref().unwrap_or(self).request();
        if self.another_patch_is_last {
            let is_builtin = |variable: &Variable| variable.name == "builtin";
            request.variables.retain(is_builtin);
            for item in &mut request.items {
                item.variables.retain(is_builtin);
            }
        }
        let pool = |name: &String| Owner::Pool {
            kind: "MachineDeployment".to_owned(),
            name: name.clone(),
        };
        let domains = self.failure_domains.iter();
        let facts = Facts {
            failure_domains: domains.map(|(name, has)| (pool(name), *has)).collect(),
            unpatched: patched.is_none(),
            wants_notices: true,
            ..Facts::default()
        };
        let handler = self.handler(extension, "validate");
        let reply = extension.call(Hook::ValidateTopology, &handler, &request, &facts);
        findings.extend(reply.findings);
        findings
    }
}

impl Template {
    fn item(&self, position: usize, cluster_version: &str) -> Value {
        let (holder, name) = self
            .holder
            .split_once('/')
            .unwrap_or((&self.holder, "demo"));
        let group = self.api_version.split('.').next().unwrap();
        let (kind, field_path) = match (holder, group) {
            ("Cluster", _) => ("Cluster", "spec.infrastructureRef"),
            ("ControlPlane", "controlplane") => ("Cluster", "spec.controlPlaneRef"),
            ("ControlPlane", _) => (
                "KubeadmControlPlane",
                "spec.machineTemplate.spec.infrastructureRef",
            ),
            (_, "bootstrap") => (holder, "spec.template.spec.bootstrap.configRef"),
            _ => (holder, "spec.template.spec.infrastructureRef"),
        };
        let version = self.version.as_deref().unwrap_or(cluster_version);
        let pool = json!({"version": version, "topologyName": name, "class": "default-worker"});
        let builtin = match holder {
            "ControlPlane" => {
                let metadata = json!({"annotations": self.annotations});
                json!({"controlPlane": {"version": version, "metadata": metadata}})
            }
            "MachineDeployment" => json!({"machineDeployment": pool}),
            "MachinePool" => json!({"machinePool": pool}),
            _ => json!({}),
        };
        json!({
            "uid": format!("uid-{position}"),
            "holderReference":
                {"kind": kind, "namespace": "team", "name": name, "fieldPath": field_path},
            "object": {
                "apiVersion": self.api_version,
                "kind": self.kind,
                "metadata": {"name": "template", "namespace": "classes"},
                "spec": {"template": {"spec": self.spec}},
            },
            "variables": variables(&self.overrides, builtin),
        })
    }
}

fn variables(values: &BTreeMap<String, Value>, builtin: Value) -> Vec<Variable> {
    let all = values
        .clone()
        .into_iter()
        .chain([("builtin".to_owned(), builtin)]);
    all.map(|(name, value)| Variable { name, value }).collect()
}

fn collect(path: &Path, found: &mut Vec<PathBuf>) {
    let name = path.to_string_lossy();
    if let Ok(entries) = path.read_dir() {
        entries.for_each(|entry| collect(&entry.unwrap().path(), found));
    } else if name.ends_with(".yaml") && !name.ends_with(".expected.yaml") {
        found.push(path.to_owned());
    }
}
