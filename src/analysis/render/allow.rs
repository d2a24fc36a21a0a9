//! Findings that a user has read and accepts.

use serde_json::Value;

use crate::base::finding::{Code, Finding, ObjectId, Severity};
use crate::capi::Object;
use crate::capi::labels::ALLOW;
use crate::input::files::Locator;
use crate::simulator::{CRD_REFUSAL, MAY_NEED_WEBHOOK};

/// Whether an annotation accepts the finding, either on the finding's object or on the affected
/// Cluster.
pub(super) fn is_annotated(
    finding: &Finding,
    cluster: Option<&ObjectId>,
    locator: &Locator,
) -> bool {
    let holders = finding.place.object().into_iter().chain(cluster);
    // A CRD's refusal that is accepted has become this warning.
    let waived = (*finding.code == MAY_NEED_WEBHOOK).then_some(CRD_REFUSAL.name);
    let allows = |object| {
        [finding.code.name]
            .into_iter()
            .chain(waived)
            .any(|code| Object(object).allows(code))
    };
    !finding.is_error() && (holders.filter_map(|id| locator.object(id))).any(allows)
}

/// Whether users may accept findings of this kind.
pub(crate) fn can_be_allowed(code: &Code) -> bool {
    code.severity != Severity::Error || *code == CRD_REFUSAL
}

/// Turns the errors from `crds` into warnings, as an annotation on each CRD would.
pub(crate) fn allow_refusals(crds: &mut [Value]) {
    for crd in crds {
        let path = ["metadata", "annotations", ALLOW];
        *path.into_iter().fold(crd, crate::base::json::entry) = CRD_REFUSAL.name.into();
    }
}
