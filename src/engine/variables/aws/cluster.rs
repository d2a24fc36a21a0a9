//! Where an AWS or EKS cluster lives, and whose account it is in.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::id::{SubnetId, VpcId};
use super::{AwsVariable, Tags};
use crate::engine::variables::Variable;

pub(crate) const CLUSTER_TAGS: AwsVariable<Tags> =
    AwsVariable::cluster("aws.additionalTags", "eks.additionalTags");
pub(crate) const IDENTITY: AwsVariable<Identity> =
    AwsVariable::cluster("aws.identityRef", "eks.identityRef");
pub(crate) const NETWORK: AwsVariable<Network> = AwsVariable::cluster("aws.network", "eks.network");
pub(crate) const REGION: AwsVariable<Region> = AwsVariable::cluster("aws.region", "eks.region");

pub(crate) const LOAD_BALANCER: Variable<LoadBalancer> =
    Variable::cluster("aws.controlPlaneLoadBalancer");
pub(crate) const KUBE_PROXY: Variable<EksKubeProxy> = Variable::cluster("kubeProxy");

/// The region, such as `eu-west-1`. It cannot change.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Region(#[schemars(length(min = 4, max = 16))] pub(crate) String);

/// The identity whose credentials the AWS provider uses for this cluster.
#[derive(Debug, Deserialize, JsonSchema)]
pub(crate) struct Identity {
    /// The kind of the identity.
    pub(crate) kind: IdentityKind,
    /// The name of the identity.
    #[schemars(length(min = 1))]
    pub(crate) name: String,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub(crate) enum IdentityKind {
    #[serde(rename = "AWSClusterControllerIdentity")]
    Controller,
    #[serde(rename = "AWSClusterRoleIdentity")]
    Role,
    #[serde(rename = "AWSClusterStaticIdentity")]
    Static,
}

/// An existing network. Without one, the AWS provider creates a VPC and subnets.
#[derive(Debug, Deserialize, JsonSchema)]
pub(crate) struct Network {
    pub(crate) vpc: Option<Vpc>,
    /// Subnets of the VPC, which replace the class's subnets. EKS needs at least two, in two
    /// availability zones.
    #[serde(default)]
    #[schemars(length(max = 10))]
    pub(crate) subnets: Vec<Subnet>,
}

/// The VPC. It needs `subnets`, and cannot change.
#[derive(Debug, Deserialize, JsonSchema)]
pub(crate) struct Vpc {
    /// The VPC's ID, such as `vpc-0123456789abcdef0`.
    pub(crate) id: VpcId,
}

#[derive(Debug, Deserialize, JsonSchema)]
pub(crate) struct Subnet {
    /// The subnet's ID, such as `subnet-0123456789abcdef0`.
    pub(crate) id: SubnetId,
}

/// The load balancer in front of the API servers.
#[derive(Debug, Deserialize, JsonSchema)]
pub(crate) struct LoadBalancer {
    /// Whether the load balancer has a public address. It cannot change.
    #[schemars(extend("default" = "internet-facing"))]
    pub(crate) scheme: Scheme,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Scheme {
    InternetFacing,
    Internal,
}

/// The kube-proxy that EKS installs.
#[derive(Debug, Deserialize, JsonSchema)]
pub(crate) struct EksKubeProxy {
    /// Set to `disabled` if the network plugin forwards Services. It cannot change.
    #[schemars(extend("x-kubernetes-validations" = [
        {"rule": "self == oldSelf", "message": "cannot change once it is set"},
    ]))]
    pub(crate) mode: Option<EksKubeProxyMode>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum EksKubeProxyMode {
    Disabled,
}
