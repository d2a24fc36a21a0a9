//! The kinds of object that topopatch reads in a management cluster.

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Kind {
    pub(crate) name: &'static str,
    /// The first that a management cluster serves is the one it stores. Any other would need a
    /// conversion webhook, which is down whenever Cluster API is.
    pub(crate) api_versions: &'static [&'static str],
}

const CORE: &[&str] = &["cluster.x-k8s.io/v1beta2", "cluster.x-k8s.io/v1beta1"];

impl Kind {
    pub(crate) const CLUSTER: Self = Self::new("Cluster", CORE);
    pub(crate) const CLUSTER_CLASS: Self = Self::new("ClusterClass", CORE);

    const fn new(name: &'static str, api_versions: &'static [&'static str]) -> Self {
        Self { name, api_versions }
    }
}
