use super::{Chart, Role};
use crate::engine::variables::addons::COSI;

pub(super) const CHART: Chart = Chart {
    title: "The object storage controller",
    description: "The controller of the Container Object Storage Interface (COSI). The chart's \
        source repository has no licence.",
    variable: "addons.cosi",
    providers: &["nutanix", "docker"],
    name: "cosi",
    version: "0.2.2",
    repository: "https://mesosphere.github.io/charts/stable/",
    release: "cosi-controller",
    namespace: "container-object-storage-system",
    role: Role::Other,
    asked: |site| Some(&site.get(&COSI)?.chart),
    fill: |_, _| Ok(()),
};
