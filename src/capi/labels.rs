//! The labels, annotations and field managers that Cluster API, kubectl and topopatch use in an
//! object's metadata.

use crate::base::scalars::is_in_domain;

/// The API group of Cluster API's own kinds.
pub(crate) const GROUP: &str = "cluster.x-k8s.io";

/// The label that ties an object to its Cluster.
pub(crate) const CLUSTER_NAME_LABEL: &str = "cluster.x-k8s.io/cluster-name";
pub(crate) const CONTROL_PLANE_LABEL: &str = "cluster.x-k8s.io/control-plane";
/// The label on every object that the topology controller creates.
pub(crate) const OWNED: &str = "topology.cluster.x-k8s.io/owned";
/// The labels that hold a pool's name in the topology.
pub(crate) const DEPLOYMENT_NAME: &str = "topology.cluster.x-k8s.io/deployment-name";
pub(crate) const POOL_NAME: &str = "topology.cluster.x-k8s.io/pool-name";

/// The annotation that names the template which an object is a copy of.
pub(crate) const CLONED_FROM_NAME: &str = "cluster.x-k8s.io/cloned-from-name";
pub(crate) const DEFER_UPGRADE: &str = "topology.cluster.x-k8s.io/defer-upgrade";
/// The annotation that holds back the upgrade of a pool and of every later pool in the list.
pub(crate) const HOLD_SEQUENCE: &str = "topology.cluster.x-k8s.io/hold-upgrade-sequence";
/// Makes Cluster API's controllers leave an object alone.
pub(crate) const PAUSED: &str = "cluster.x-k8s.io/paused";
/// The value of [`PAUSED`] on a control plane that we pause until etcd is up.
pub(crate) const OUR_PAUSE: &str = "waiting-for-etcd";
/// The prefix of the annotations that keep a Cluster's upgrade from beginning.
pub(crate) const BEFORE_UPGRADE: &str = "before-upgrade.hook.cluster.cluster.x-k8s.io";
pub(crate) const AUTOSCALER_MIN: &str =
    "cluster.x-k8s.io/cluster-api-autoscaler-node-group-min-size";
pub(crate) const AUTOSCALER_MAX: &str =
    "cluster.x-k8s.io/cluster-api-autoscaler-node-group-max-size";
pub(crate) const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

/// Our label with a Cluster's name, on that Cluster and on its encryption Secret. Unlike
/// [`CLUSTER_NAME_LABEL`], no other Cluster may have it, so it is a safe selector for delivering
/// credentials.
pub(crate) const OWN_NAME_LABEL: &str = "topopatch.io/cluster-name";

/// Our annotation with the codes of the findings that are accepted for an object.
pub(crate) const ALLOW: &str = "topopatch.io/allow";

/// The label of our HelmChartProxies, with the add-on's name.
pub(crate) const ADDON_LABEL: &str = "topopatch.io/addon";
/// The label that ties a HelmReleaseProxy to its HelmChartProxy.
pub(crate) const PROXY_NAME_LABEL: &str =
    "helmreleaseproxy.addons.cluster.x-k8s.io/helmchartproxy-name";

/// Our name in `managedFields`.
pub(crate) const FIELD_MANAGER: &str = "topopatch";
/// The field managers whose writes follow from a Cluster: the topology controller and topopatch.
pub(crate) const CONTROLLERS: [&str; 2] = ["capi-topology", FIELD_MANAGER];

/// Whether Cluster API copies a label from a Machine to its Node, unless it is told to copy more.
pub(crate) fn reaches_nodes(key: &str) -> bool {
    let domains = ["node-restriction.kubernetes.io", "node.cluster.x-k8s.io"];
    key.starts_with("node-role.kubernetes.io/")
        || domains.iter().any(|domain| is_in_domain(key, domain))
}
