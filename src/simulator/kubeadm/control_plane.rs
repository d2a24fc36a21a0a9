//! The rules for a `KubeadmControlPlane` and its template.

use serde_json::{Value, json};

use super::{config, entries, is_set};
use crate::base::finding::Wording;
use crate::base::json;
use crate::base::openapi::Violation;
use crate::base::scalars::ImageVersion;
use crate::simulator::api::check_metadata;
use crate::simulator::machines::check_taint;
use crate::simulator::naming::Naming;

/// A field as v1beta2 and v1beta1 name it.
type Field = [&'static str; 2];

const STRATEGY: Field = ["rollout.strategy", "rolloutStrategy"];
const RENEWAL: Field = [
    "rollout.before.certificatesExpiryDays",
    "rolloutBefore.certificatesExpiryDays",
];
const TAINTS: Field = ["machineTemplate.spec.taints", "machineTemplate.taints"];
const NAMING: Field = ["machineNaming.template", "machineNamingStrategy.template"];

const CONFIG: &str = "kubeadmConfigSpec";
const CLUSTER: &str = "kubeadmConfigSpec.clusterConfiguration";
const VALIDITY: &str = "certificateValidityPeriodDays";
const DEFAULT_CA_VALIDITY: i64 = 3650;

pub fn check(spec: &Value, is_template: bool) -> Vec<Violation> {
    let cluster = json::get(spec, CLUSTER).unwrap_or(&Value::Null);
    let in_config = config::check(&spec[CONFIG]).into_iter();
    let in_config = in_config.chain(health_timeouts(&spec[CONFIG]));
    let mut found: Vec<_> = in_config.map(|v| v.below(CONFIG)).collect();
    found.extend(images_and_etcd(cluster).map(|v| v.below(CLUSTER)));
    found.extend(check_metadata(spec, "machineTemplate.metadata"));
    found.extend(taints(spec));
    found.extend(machine_naming(spec));
    // The webhook looks at these only beside a strategy, which a control plane gets by default.
    if !is_template || find(spec, STRATEGY).is_some() {
        found.extend(surge(spec));
        found.extend(certificates(spec, cluster));
    }
    found
}

fn find(spec: &Value, field: Field) -> Option<(&'static str, &Value)> {
    let mut paths = field.into_iter();
    paths.find_map(|path| Some((path, json::get(spec, path).filter(|v| is_set(v))?)))
}

/// Checks that the two health check timeouts agree, because v1beta1 has one field for both.
fn health_timeouts(config: &Value) -> Option<Violation> {
    let [init, join] = ["init", "join"].map(|step| {
        format!("{step}Configuration.timeouts.controlPlaneComponentHealthCheckSeconds")
    });
    let [first, second] = [&init, &join].map(|field| json::get(config, field)?.as_i64());
    let (given, other) = match second {
        Some(_) => (join, init),
        None => (init, join),
    };
    (first != second).then(|| Violation::new(given.as_str(), format!("must equal {other}")))
}

fn images_and_etcd(cluster: &Value) -> impl Iterator<Item = Violation> {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"._-".contains(&byte);
    let tags = [("dns.imageTag", true), ("etcd.local.imageTag", false)].into_iter();
    let tags = tags.filter_map(move |(field, is_version)| {
        let tag = json::text_at(cluster, field);
        let message = if !tag.bytes().all(is_plain) {
            "must have only letters, digits, \".\", \"_\" and \"-\""
        } else if is_version && !tag.is_empty() && ImageVersion::of_tag(tag).is_none() {
            "must be a version such as v1.12.1"
        } else {
            return None;
        };
        Some(Violation::new(field, message))
    });
    let has_both = is_set(&cluster["etcd"]["local"]) && is_set(&cluster["etcd"]["external"]);
    tags.chain(
        has_both.then(|| Violation::new("etcd.local", "cannot be set together with external")),
    )
}

fn taints(spec: &Value) -> impl Iterator<Item = Violation> {
    let taints = TAINTS.into_iter().flat_map(|list| entries(spec, list));
    taints.filter_map(|(taint, refuse)| {
        Some(refuse("key", &check_taint(json::text(&taint["key"]))?).worded(Wording::Sentence))
    })
}

fn machine_naming(spec: &Value) -> Option<Violation> {
    let (field, source) = find(spec, NAMING)?;
    let source = json::text(source);
    let message = if source.contains("{{ .random }}") {
        let data = json!({"cluster": {"name": "cluster"}, "kubeadmControlPlane": {"name": "name"}});
        let name = Naming::parse(source).and_then(|naming| naming.name(data));
        name.err()?
    } else {
        let message = "must contain {{ .random }}, with exactly those spaces";
        return Some(Violation::new(field, message));
    };
    Some(Violation::new(field, message).worded(Wording::Sentence))
}

/// Checks `maxSurge`. Go reads a percentage as 0 here, which is allowed.
fn surge(spec: &Value) -> Option<Violation> {
    const FIELD: &str = "rollingUpdate.maxSurge";
    let (path, strategy) = find(spec, STRATEGY)?;
    let surge = json::get(strategy, FIELD)?;
    let surge = surge.as_i64().or_else(|| json::text(surge).parse().ok())?;
    (!matches!(surge, 0 | 1)).then(|| Violation::new(FIELD, "must be 0 or 1").below(path))
}

fn certificates(spec: &Value, cluster: &Value) -> Vec<Violation> {
    let days = |value: &Value| value.as_i64().filter(|days| *days != 0);
    let Some(validity) = days(&cluster[VALIDITY]) else {
        return Vec::new();
    };
    let mut found = Vec::new();
    let of_ca = days(&cluster["caCertificateValidityPeriodDays"]).unwrap_or(DEFAULT_CA_VALIDITY);
    if validity > of_ca {
        let message =
            format!("must be at most {of_ca}, the number of days for which the CA is valid");
        found.push(Violation::new(VALIDITY, message).below(CLUSTER));
    }
    if let Some((field, renewal)) = find(spec, RENEWAL)
        && days(renewal).is_some_and(|renewal| renewal >= validity)
    {
        let message = format!("must be below {validity}, the {VALIDITY}");
        found.push(Violation::new(field, message));
    }
    found
}
