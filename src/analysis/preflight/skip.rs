//! The annotations with which a Cluster turns checks off.

use serde_json::Value;

use super::question::Check;
use super::{checks, codes};
use crate::base::finding::{Code, FieldPath, Finding, ObjectId, Place, did_you_mean};
use crate::capi::Object;

const OURS: &str = "topopatch.io/skip-preflight";
const CARENS: &str = "preflight.cluster.caren.nutanix.com/skip";

pub(super) const SKIPPED: Code = Code::notice(
    "preflight-skipped",
    "The Cluster's annotation `topopatch.io/skip-preflight`, or CAREN's annotation \
     `preflight.cluster.caren.nutanix.com/skip`, turns a preflight check off.",
);

pub(super) const UNKNOWN: Code = Code::warning(
    "unknown-preflight-check",
    "The Cluster's annotation `topopatch.io/skip-preflight` has a name that is not the code of a \
     preflight finding, so that name skips nothing.",
);

pub(super) struct Skips {
    ours: Vec<String>,
    carens: Vec<String>,
}

impl Skips {
    pub(super) fn of(cluster: &Value) -> Self {
        let [ours, carens] = [OURS, CARENS].map(|key| {
            let names = Object(cluster)
                .annotation(key)
                .unwrap_or_default()
                .split(',');
            let names = names.map(|name| name.trim().to_lowercase());
            names.filter(|name| !name.is_empty()).collect()
        });
        Self { ours, carens }
    }

    pub(super) fn hides(&self, code: &Code) -> bool {
        self.ours
            .iter()
            .any(|name| name == code.name || name == "all")
    }

    pub(super) fn skips(&self, check: &Check) -> bool {
        let is_named = |name: &str| {
            self.carens
                .iter()
                .any(|other| other.eq_ignore_ascii_case(name))
        };
        check.codes.first().is_some_and(|code| self.hides(code))
            || self.carens == ["all"]
            || check.caren.is_some_and(is_named)
            || check.needs.is_some_and(|needed| self.skips(needed))
    }

    /// What the annotations do, so that no skip goes unnoticed.
    pub(super) fn findings(&self, cluster: &ObjectId) -> Vec<Finding> {
        let place = |key| Place::Object {
            id: cluster.clone(),
            field: FieldPath::from("metadata.annotations").key(key),
        };
        let is_code = |name: &&String| *name == "all" || codes().any(|code| code.name == *name);
        let (known, unknown): (Vec<_>, Vec<_>) = self.ours.iter().partition(is_code);
        let is_carens = |name: &&String| {
            let mut names = checks::all().filter_map(|check| check.caren);
            self.carens == ["all"] || names.any(|other| other.eq_ignore_ascii_case(name))
        };
        let ours = known.into_iter().map(|name| (OURS, name));
        let skipped = ours.chain(
            self.carens
                .iter()
                .filter(is_carens)
                .map(|name| (CARENS, name)),
        );
        let skipped = skipped.map(|(key, name)| {
            let what = if name == "all" {
                "every check".to_owned()
            } else {
                format!("the check {name}")
            };
            SKIPPED.at(place(key), format!("this annotation skips {what}"))
        });
        let unknown = unknown.into_iter().map(|name| {
            let finding = UNKNOWN.at(
                place(OURS),
                format!("no preflight finding has the code {name:?}"),
            );
            finding.maybe_help(did_you_mean(name, codes().map(|code| code.name)))
        });
        skipped.chain(unknown).collect()
    }
}
