use serde_json::json;

use super::{
    Chart, EVERYWHERE, Halt, Release, Role, Site,
    tolerations::{any_eviction, control_plane, critical},
};
use crate::engine::variables::addons::CSI;

pub(super) const CHART: Chart = Chart {
    title: "The snapshot controller",
    description: "The CRDs and the controller for volume snapshots. Uninstalling it deletes those \
                  CRDs, and with them every VolumeSnapshot.",
    variable: "addons.csi.snapshotController",
    providers: EVERYWHERE,
    name: "snapshot-controller",
    version: "5.0.3",
    repository: "https://piraeus.io/helm-charts/",
    release: "snapshot-controller",
    namespace: "kube-system",
    role: Role::Other,
    asked: |site| Some(&site.get(&CSI)?.snapshot_controller.as_ref()?.chart),
    fill,
};

#[expect(clippy::unnecessary_wraps, reason = "the registry's signature")]
fn fill(_: &Site, release: &mut Release) -> Result<(), Halt> {
    release.carens_set = Some("snapshot-controller");
    // Earlier versions of the chart installed the CRDs without Helm's labels.
    release.takes_ownership = true;
    release.values = json!({
        "controller": {"priorityClassName": "system-cluster-critical", "tolerations": [critical(), any_eviction(), control_plane()]},
        "webhook": {"enabled": false, "tls": {"autogenerate": false}},
    });
    Ok(())
}
