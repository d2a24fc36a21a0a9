//! The registry of add-ons: what topopatch installs in a workload cluster.
//!
//! An add-on says what should be there. `plan` delivers that, and the offline commands print it.
//! [`charts`] has the add-ons that are Helm releases. The rest are manifests of our own.

pub(crate) mod charts;
mod nutanix_ccm;
pub(crate) mod proxies;
pub(crate) mod release;
mod site;
#[cfg(test)]
mod tests;

use std::rc::Rc;

use serde_json::Value;

use super::plan::{Observed, Subject};
use crate::base::finding::{Code, Finding, Place};
use crate::engine::registry::Provider;
use crate::engine::variables::{Config, Definition};

pub(crate) const ALL: &[&Addon] = &[&nutanix_ccm::ADDON];

/// An add-on that a ClusterResourceSet delivers. Like a patch, what it installs belongs to the
/// handlers' version, and is frozen with that version.
pub(crate) struct Addon {
    /// Its objects in the management cluster are named `<cluster>-<name>`.
    pub(crate) name: &'static str,
    /// A provider installs the add-on if its `installs` lists this variable.
    variable: Definition,
    /// Its own findings, for the manual.
    pub(crate) codes: &'static [&'static Code],
    /// The user's Secrets that `plan` reads, given a Cluster's `clusterConfig` and its overrides.
    pub(crate) secrets: fn(&[Rc<Config>]) -> Vec<NamedSecret<'_>>,
    pub(crate) plan: fn(&Subject, &Observed, &mut Vec<Finding>) -> Desired,
}

/// A user's Secret that an add-on reads. `clusterctl move` takes it along with the Cluster. An
/// offline run that lacks the Secret uses a stand-in.
pub(crate) struct NamedSecret<'a> {
    pub(crate) name: &'a str,
    pub(crate) place: Place,
    pub(crate) stand_in: fn() -> Value,
}

#[derive(Default)]
pub(crate) enum Desired {
    /// Whatever was delivered stays as it is.
    #[default]
    Unchanged,
    /// Nothing more is delivered. What runs in the workload cluster stays there.
    Stopped,
    Installed(Payload),
}

/// What the workload cluster gets.
pub(crate) struct Payload {
    /// YAML by file name. Cluster API applies the files in the order of their names.
    pub(crate) manifests: Value,
    /// The YAML of the Secret with the add-on's credentials.
    pub(crate) secret: String,
    /// The same Secret with its credentials masked, for output.
    pub(crate) redacted_secret: String,
}

/// The add-ons that this version of a provider installs.
pub(crate) fn of(provider: &Provider) -> Vec<&'static Addon> {
    let is_installed =
        |addon: &&Addon| provider.installs.iter().any(|v| v.is_same(&addon.variable));
    ALL.iter().copied().filter(is_installed).collect()
}
