//! The variables under the `aws` and `eks` keys.

mod cluster;
pub(crate) mod eks;
mod id;
mod machine;

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::Variable;
pub(crate) use cluster::{
    CLUSTER_TAGS, EksKubeProxyMode, IDENTITY, KUBE_PROXY, LOAD_BALANCER, NETWORK, REGION,
};
pub(crate) use machine::{
    AMI, INSTANCE_PROFILE, INSTANCE_TYPE, MACHINE_TAGS, PLACEMENT_GROUP, SECURITY_GROUPS, SPOT,
    VOLUMES, Volume,
};

/// The name of the provider that reads the `eks` keys.
pub(crate) const EKS: &str = "eks";

/// One setting, which the providers `aws` and `eks` each keep under their own key.
pub(crate) struct AwsVariable<T> {
    pub(crate) aws: Variable<T>,
    pub(crate) eks: Variable<T>,
}

impl<T: DeserializeOwned + JsonSchema + 'static> AwsVariable<T> {
    const fn cluster(aws: &'static str, eks: &'static str) -> Self {
        Self {
            aws: Variable::cluster(aws),
            eks: Variable::cluster(eks),
        }
    }

    const fn machine(aws: &'static str, eks: &'static str) -> Self {
        Self {
            aws: Variable::node(aws),
            eks: Variable::worker(eks),
        }
    }
}

/// Tags for AWS resources, which are merged into the class's tags. A machine's tags take precedence
/// over the cluster's.
#[derive(Debug, Deserialize, JsonSchema)]
pub(crate) struct Tags(pub(crate) BTreeMap<String, String>);
