//! The webhook's rules for `spec.kubernetesVersions`.

use semver::Version;

use crate::base::finding::FieldPath;
use crate::simulator::api::Report;

/// The list is an upgrade path, so it rises and skips no minor version.
pub fn check(versions: &[String], report: &mut Report) {
    let mut previous: Option<Version> = None;
    for (index, text) in versions.iter().enumerate() {
        let field = FieldPath::from("spec.kubernetesVersions").index(index);
        let Some(version) = parse_tolerantly(text) else {
            report.refuse_field(field, "must be a Kubernetes version such as v1.34.1");
            continue;
        };
        match &previous {
            Some(last) if !follows(&version, last) => {
                report.refuse_field(
                    field,
                    format!("must be greater than v{last}, the entry before it"),
                );
            }
            Some(last) if !matches!(version.minor.checked_sub(last.minor), Some(0 | 1)) => {
                report.refuse(field, format!("skips a minor version after v{last}"));
            }
            _ => {}
        }
        previous = Some(version);
    }
}

/// Whether `version` may follow `last`. Builds of one version have no order unless they are plain
/// numbers, so any other build may follow.
fn follows(version: &Version, last: &Version) -> bool {
    let is_numeric = |v: &Version| v.build.split('.').all(|part| part.parse::<u64>().is_ok());
    let is_rebuild = version.cmp_precedence(last).is_eq() && version.build != last.build;
    version > last || (is_rebuild && !version.build.is_empty() && !is_numeric(version))
}

/// Here, unlike in a Cluster, a version may lack its last parts.
fn parse_tolerantly(text: &str) -> Option<Version> {
    let bare = text.trim().trim_start_matches('v');
    let mut completed = ["", ".0", ".0.0"].into_iter();
    completed.find_map(|zeros| format!("{bare}{zeros}").parse().ok())
}
