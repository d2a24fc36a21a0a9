//! The objects in the management cluster that deliver a release.

use serde_json::{Value, json};

use crate::base::yaml;
use crate::capi::kind::Kind;
use crate::capi::labels::{ADDON_LABEL, CLUSTER_NAME_LABEL};
use crate::resources::addons::proxies::SCALES_LABEL;
use crate::resources::addons::release::{Release, Role};
use crate::resources::plan::{Subject, delivery};
use crate::resources::secrets::{self, DesiredSecret, MOVE_LABEL, REDACTED, escaped_json};

/// A ConfigMap or a Secret with manifests, and the ClusterResourceSet that applies them.
pub(super) type Set = [(Kind, Value); 2];

/// The objects that `render` prints for a release.
pub(in crate::resources::plan) fn shown(subject: &Subject, release: &Release) -> Vec<Value> {
    if release.halt.is_some() {
        return Vec::new();
    }
    let objects = |set: Option<Set>| set.into_iter().flatten().map(|(_, object)| object);
    let before = objects(namespaces(subject, release)).chain(objects(secrets(subject, release)));
    before
        .chain([proxy(subject, release)])
        .chain(objects(config(subject, release)))
        .collect()
}

/// The proxy's name. It becomes the value of a label, so it has at most 63 characters.
fn name(subject: &Subject, release: &Release) -> String {
    match release.role {
        Role::Autoscaler => release.name.clone(),
        _ => format!("{}-{}", release.name, subject.id()),
    }
}

pub(super) fn proxy(subject: &Subject, release: &Release) -> Value {
    let mut metadata = secrets::metadata(&subject.cluster, &name(subject, release));
    let mut target = subject.cluster.name.as_str();
    if release.role == Role::Autoscaler {
        let home = subject.autoscaler.management_cluster.as_ref();
        target = home.map_or("xxxxx", |home| &home.name);
        metadata["namespace"] =
            json!(home.map_or(&subject.cluster.namespace, |home| &home.namespace));
        metadata["labels"] = json!({SCALES_LABEL: subject.id(), MOVE_LABEL: ""});
    }
    metadata["labels"][ADDON_LABEL] = json!(release.addon);
    let mut spec = json!({
        "clusterSelector": {"matchLabels": {CLUSTER_NAME_LABEL: target}},
        "repoURL": release.repository.url,
        "chartName": release.chart,
        "version": release.version,
        "releaseName": release.name,
        "namespace": release.namespace,
        // Given no values at all, Helm would keep the earlier ones.
        "options": {"timeout": "10m0s", "install": {"createNamespace": true}, "upgrade": {"resetValues": true}},
        "valuesTemplate": escaped_json(&release.values),
    });
    if release.takes_ownership {
        spec["options"]["takeOwnership"] = json!(true);
    }
    let reference = |name| json!({"name": name, "namespace": subject.cluster.namespace});
    if let Some(name) = &release.repository.credentials {
        spec["credentials"] = json!({"secret": reference(name), "key": "config.json"});
    }
    if let Some(name) = &release.repository.ca {
        spec["tlsConfig"] = json!({"caSecret": reference(name)});
    }
    let kind = Kind::HELM_CHART_PROXY;
    json!({"apiVersion": kind.api_versions.first(), "kind": kind.name, "metadata": metadata, "spec": spec})
}

/// These are applied once, since `Reconcile` would remove the labels that others give them.
pub(super) fn namespaces(subject: &Subject, release: &Release) -> Option<Set> {
    let manifests = release.namespaces.iter().map(|(name, is_privileged)| {
        let mut metadata = json!({"name": name});
        if *is_privileged {
            metadata["labels"] = json!({"pod-security.kubernetes.io/enforce": "privileged"});
        }
        json!({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata})
    });
    in_config_map(
        subject,
        release,
        ("ns", "ApplyOnce"),
        &manifests.collect::<Vec<_>>(),
    )
}

pub(super) fn config(subject: &Subject, release: &Release) -> Option<Set> {
    in_config_map(subject, release, ("config", "Reconcile"), &release.config)
}

pub(super) fn secrets(subject: &Subject, release: &Release) -> Option<Set> {
    let manifests = release.secrets.iter().map(|copy| {
        let metadata = json!({"name": copy.name, "namespace": copy.namespace});
        let mut secret =
            json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "data": REDACTED});
        if !subject.is_offline {
            json_patch::merge(&mut secret, &copy.content);
        }
        secret
    });
    let text = stream(&manifests.collect::<Vec<_>>())?;
    let name = format!("{}-secrets", name(subject, release));
    let mut secret = DesiredSecret::resource_set(name.clone(), text.clone(), text);
    if subject.is_offline {
        secret = secret.redacted();
    }
    Some(set(
        subject,
        &name,
        "Reconcile",
        (Kind::SECRET, secret.object(&subject.cluster)),
    ))
}

fn in_config_map(
    subject: &Subject,
    release: &Release,
    (suffix, strategy): (&str, &str),
    manifests: &[Value],
) -> Option<Set> {
    let text = stream(manifests)?;
    let name = format!("{}-{suffix}", name(subject, release));
    let config_map = json!({
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": secrets::metadata(&subject.cluster, &name),
        "data": {"manifests.yaml": text},
    });
    Some(set(
        subject,
        &name,
        strategy,
        (Kind::CONFIG_MAP, config_map),
    ))
}

fn set(subject: &Subject, name: &str, strategy: &str, holder: (Kind, Value)) -> Set {
    let set = delivery::resource_set(subject, name, strategy, &[(holder.0, name)]);
    [holder, (Kind::RESOURCE_SET, set)]
}

/// `None` if there is no manifest.
fn stream(manifests: &[Value]) -> Option<String> {
    let documents: Result<String, _> = manifests.iter().map(yaml::to_document).collect();
    documents.ok().filter(|text| !text.is_empty())
}
