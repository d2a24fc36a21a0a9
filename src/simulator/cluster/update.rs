//! What the Cluster's webhook refuses of a change to its variables.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::base::finding::{Finding, Place};
use crate::capi::{Cluster, Object};
use crate::engine::rules::change::State;
use crate::simulator::Rendered;
use crate::simulator::codes::{SCHEMA_VIOLATION, not_evaluated};

impl Rendered {
    /// Returns the findings of the CEL rules that use `oldSelf`, except for fields that already
    /// have an error in `known`. `written` is this Cluster as given.
    pub(crate) fn check_update(
        &self,
        old: &State,
        written: &Value,
        known: &[Finding],
    ) -> Vec<Finding> {
        // A manifest with an error may never have been stored.
        let was_stored = old.is_rendered() || Object(old.cluster).is_stored();
        let Some(after) = self.objects_or_draft().first().filter(|_| was_stored) else {
            return Vec::new();
        };
        let sides = [old.cluster, written, old.defaulted()];
        let sides: [BTreeMap<_, _>; 3] =
            sides.map(|cluster| Cluster(cluster).variable_lists().collect());
        let mut findings = Vec::new();
        // An override is compared only with the same owner's override.
        for (owner, list) in Cluster(after).variable_lists() {
            for (name, checks) in self
                .checks
                .iter()
                .filter(|(_, checks)| checks.1.has_transitions())
            {
                let [was, is, old] = sides.each_ref().map(|of| of.get(&owner)?.get(name));
                // Another default in the class does not reach a value that is stored already.
                let Some((old, new)) = old.zip(list.get(name)).filter(|_| was != is) else {
                    continue;
                };
                let place = |field| Place::Variable {
                    set_by: owner.clone(),
                    name: name.clone(),
                    field,
                };
                let verdict = checks.1.check_update(old, new);
                let skipped = verdict.skipped.iter();
                findings.extend(skipped.map(|rule| not_evaluated(rule, place("".into()))));
                findings.extend(verdict.violations.into_iter().map(|violation| {
                    let place = place(violation.field.clone());
                    violation
                        .finding(&SCHEMA_VIOLATION, place)
                        .affecting(&owner)
                }));
            }
        }
        let is_known = |place: &Place| known.iter().any(|f| f.is_error() && f.place == *place);
        findings.retain(|finding| !is_known(&finding.place));
        findings
    }
}
