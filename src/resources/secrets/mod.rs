//! The Secrets that a Cluster's patches refer to.
//!
//! Hooks write nothing and read no Secret. [`plan`] says, as data, which Secrets must be made and
//! which of the user's must move with the Cluster. It does no I/O, and all names in it are in the
//! Cluster's namespace, even if the class is in another.

mod desired;
pub(crate) mod files;
pub(crate) mod keyring;
mod object;
mod prism_login;
#[cfg(test)]
mod tests;
mod user_secret;

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use serde_json::Value;

use crate::base::finding::{Code, Finding, Place};
use crate::engine::generators::containerd::registries::{self, Registry};
use crate::engine::variables::control_plane::ENCRYPTION_AT_REST;
use crate::engine::variables::secret_keys::{ANNOTATION, Key, Keys, Record};
use crate::engine::variables::{ClusterBuiltin, Config};
pub(crate) use desired::{DesiredSecret, REDACTED, RESOURCE_SET_TYPE, escaped_json};
pub(crate) use keyring::Keyring;
pub(crate) use object::{MOVE_LABEL, ca_name, entry, expiry, is_encrypted, metadata};
pub(crate) use prism_login::PrismLogin;
pub(crate) use user_secret::{PEM_CERTIFICATE, UserSecret};

pub(crate) const ABSENT: &str = "does not exist in the Cluster's namespace";

pub(crate) const INVALID_SECRET: Code = Code::error(
    "invalid-secret",
    "A Secret that a variable names does not exist, or cannot be used. A registry's Secret cannot \
     be used if it lacks a key that the annotation `topopatch.io/registry-secret-keys` lists, has \
     a username without a password, has a line break in either, has a `ca.crt` that is not PEM or \
     a value that is not text, or has a different CA from another Secret for the same host. A \
     Secret for Prism Central needs a login in `credentials`. A Secret for `etcd.external` needs \
     PEM in `tls.crt` and, for the client, in `tls.key`. A Secret for a file needs the key that \
     the variable names.",
);

pub(crate) const SECRET_KEY_UNUSED: Code = Code::warning(
    "secret-key-unused",
    "A registry's Secret has a key that the Cluster's annotation \
     `topopatch.io/registry-secret-keys` does not list, so nodes do not get that key. Adding the \
     key to the annotation replaces the machines.",
);

/// A Secret of the user's that a variable names.
pub(crate) struct Reference {
    pub(crate) name: String,
    pub(crate) place: Place,
    /// The URL of its registry, unless that is the add-on.
    pub(crate) url: Option<String>,
    /// The keys that it must have, where that does not depend on the record.
    pub(crate) fixed_keys: Option<Keys>,
}

#[derive(Default)]
pub(crate) struct Plan {
    /// The Secrets to create. A Secret that is not listed is no longer needed by new machines.
    pub(crate) made: Vec<DesiredSecret>,
    /// The user's Secrets. Each gets the label for `clusterctl move`, and never an owner, with
    /// which it would be deleted.
    pub(crate) to_label: BTreeSet<String>,
    pub(crate) findings: Vec<Finding>,
}

/// The user's Secrets that any of `configs` names.
pub(crate) fn references(cluster: &ClusterBuiltin, configs: &[Rc<Config>]) -> Vec<Reference> {
    let mut found = Vec::new();
    for config in configs {
        found.extend(registries::named(config).iter().filter_map(|registry| {
            Some(Reference {
                name: registry.secret?.to_owned(),
                place: registry.secret_place(),
                url: Some(registry.url.endpoint().to_owned()),
                fixed_keys: None,
            })
        }));
        let addon = registries::addon_secret(config, cluster);
        found.extend(addon.map(|(name, place)| Reference {
            name,
            place,
            url: None,
            fixed_keys: Some([Key::Ca].into()),
        }));
    }
    found
}

/// `configs` are the Cluster's variables and then its overrides, and `given` has the Secrets of
/// [`references`] that exist. `earlier_logins` is the Secret with the logins, if it has been made.
/// `new_key` must be random, and is used only if there is no key yet.
pub(crate) fn plan(
    cluster: &ClusterBuiltin,
    configs: &[Rc<Config>],
    given: &BTreeMap<String, UserSecret>,
    earlier_logins: Option<&Value>,
    new_key: &[u8; 32],
) -> Plan {
    let mut plan = Plan::default();
    // An unreadable record is reported with the logins.
    let record = Record::of(cluster).unwrap_or_default();
    let mut faulty = BTreeSet::new();
    for reference in references(cluster, configs) {
        let secret = given.get(&reference.name);
        let mut findings = Vec::from_iter(check(&reference, secret, &record));
        if !findings.iter().any(Finding::is_error) {
            let mistakes = secret.into_iter().flat_map(UserSecret::mistakes);
            findings.extend(mistakes.map(|fault| {
                invalid(&reference.name, reference.place.clone(), &fault).at_admission()
            }));
        }
        if findings.iter().any(Finding::stops) {
            faulty.insert(reference.name.clone());
        }
        plan.findings.extend(findings);
        plan.to_label.insert(reference.name);
    }
    // A Secret that breaks keeps its last login, and does not hold up the others' new passwords.
    let login = |prefix: &str, name: &str| {
        let current = given.get(name).filter(|_| !faulty.contains(name)).cloned();
        current.or_else(|| desired::earlier_login(earlier_logins?, prefix))
    };
    if faulty.is_empty() || earlier_logins.is_some() {
        match logins(cluster, configs, given, login) {
            Ok(made) => plan.made.extend(made),
            Err(finding) if faulty.is_empty() => plan.findings.push(finding),
            Err(_) => {}
        }
    }
    let config = Config::of_control_plane(configs);
    if let Some(encryption) = config.and_then(|c| c.cluster_value(&ENCRYPTION_AT_REST)) {
        let made = DesiredSecret::encryption(&cluster.name, encryption.cipher, new_key);
        plan.made.push(made);
    }
    plan
}

/// A copy of each usable CA. One whose Secret is gone or broken is not listed, and so stays as it
/// is.
pub(crate) fn ca_copies(
    cluster: &str,
    given: &BTreeMap<String, UserSecret>,
) -> impl Iterator<Item = DesiredSecret> {
    given.iter().filter_map(|(name, secret)| {
        let ca = secret
            .text(Key::Ca)
            .filter(|ca| ca.contains(PEM_CERTIFICATE) && secret.fault().is_none())?;
        Some(DesiredSecret::ca(registries::ca_copy(cluster, name), ca))
    })
}

/// Builds a finding at `place`, which names the Secret. `fault` continues a sentence that starts
/// with the Secret's name.
pub(crate) fn invalid(name: &str, place: Place, fault: &str) -> Finding {
    INVALID_SECRET.at(place, format!("Secret {name:?} {fault}"))
}

fn check(reference: &Reference, secret: Option<&UserSecret>, record: &Record) -> Option<Finding> {
    let Reference { name, place, .. } = reference;
    let report = |code: &'static Code, fault: &str| {
        Some(code.at(place.clone(), format!("Secret {name:?} {fault}")))
    };
    let Some(secret) = secret else {
        return report(&INVALID_SECRET, ABSENT);
    };
    let keys = secret.keys();
    if let Some(fault) = secret.fault() {
        return report(&INVALID_SECRET, fault);
    }
    let used = reference.fixed_keys.as_ref().or(record.0.get(name))?;
    if let Some(key) = used.difference(&keys).next() {
        let fault = format!("has no {}, which nodes need from it", key.name());
        return report(&INVALID_SECRET, &fault);
    }
    let unused = keys
        .difference(used)
        .find(|_| reference.fixed_keys.is_none())?;
    let fault = format!("has {}, which {ANNOTATION} does not list", unused.name());
    report(&SECRET_KEY_UNUSED, &fault)
}

/// One Secret serves every pool, so it has the logins of all overrides.
fn logins(
    cluster: &ClusterBuiltin,
    configs: &[Rc<Config>],
    given: &BTreeMap<String, UserSecret>,
    login: impl Fn(&str, &str) -> Option<UserSecret>,
) -> Result<Option<DesiredSecret>, Finding> {
    let mut all = Vec::new();
    for config in configs {
        let registries = registries::recorded(config, cluster)?;
        check_shared_cas(&registries, given)?;
        all.extend(registries);
    }
    let logins = registries::logins(&all)?.into_iter();
    let logins =
        logins.filter_map(|(prefix, secret)| login(&prefix, secret).map(|login| (prefix, login)));
    let logins: BTreeMap<_, _> = logins.collect();
    Ok((!logins.is_empty()).then(|| DesiredSecret::logins(&cluster.name, &logins)))
}

/// A host has one CA file, so a second CA for it would be lost.
fn check_shared_cas(
    registries: &[Registry],
    given: &BTreeMap<String, UserSecret>,
) -> Result<(), Finding> {
    let mut by_host = BTreeMap::new();
    for registry in registries {
        let Some(ca) = registry.ca.and_then(|name| given.get(name)?.text(Key::Ca)) else {
            continue;
        };
        let host = registry.url.host();
        if *by_host.entry(host).or_insert(ca.trim()) != ca.trim() {
            let message = format!("another Secret has a different ca.crt for {host}");
            let finding = INVALID_SECRET.at(registry.secret_place(), message);
            return Err(finding.help("put both certificates in one ca.crt"));
        }
    }
    Ok(())
}
