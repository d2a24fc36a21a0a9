use serde_json::Value;

use super::State;
use super::state::given;
use crate::base::finding::{Code, FieldPath, Finding};
use crate::base::json;
use crate::capi::Cluster;
use crate::engine::variables::Definition;
use crate::engine::variables::aws::eks::{ACCESS_ENTRIES, ENCRYPTION};
use crate::engine::variables::aws::{IDENTITY, LOAD_BALANCER, NETWORK, REGION};

pub(super) const CODE: Code = Code::error(
    "immutable-field",
    "An update changes a field that cannot change on a running AWSCluster, AWSManagedControlPlane \
     or KubeadmControlPlane. That object's own webhook refuses most such changes, which then \
     blocks every other update to the Cluster's topology. Two changes would pass that webhook but \
     are harmful: changing the VPC on EKS, and removing `identityRef`, which moves the cluster to \
     the AWS provider's own account.",
);

const DEFAULT_IDENTITY: &str = "AWSClusterControllerIdentity";

/// How a field is allowed to change.
#[derive(Clone, Copy)]
enum Policy {
    Fixed,
    /// The field cannot change, and has this value when it is not set.
    FixedWithDefault(&'static str),
    /// The field cannot change, unless the load balancer is a classic one, as it is by default.
    FixedUnlessClassic,
    /// The field cannot change once it is set. A first value is allowed, because it may only repeat
    /// what the provider filled in.
    FixedOnceSet,
    /// Its content may change, but it can be neither added nor removed.
    Presence,
    /// It can be added and changed, but not removed. In v1beta1, defaults keep it there.
    Kept,
    /// An identity can be added and changed. Only the default one can be removed.
    Identity,
}

struct Field {
    /// The field's path below `spec`.
    path: &'static str,
    policy: Policy,
    /// The variable, and the field in it, that is written here.
    variable: Option<(Definition, &'static str)>,
}

impl Policy {
    const fn at(self, path: &'static str) -> Field {
        Field {
            path,
            policy: self,
            variable: None,
        }
    }
}

impl Field {
    const fn set_by(mut self, variable: Definition, field: &'static str) -> Self {
        self.variable = Some((variable, field));
        self
    }
}

const AWS_CLUSTER: &[Field] = &[
    Policy::Fixed.at("region").set_by(REGION.aws.definition, ""),
    Policy::FixedOnceSet
        .at("network.vpc.id")
        .set_by(NETWORK.aws.definition, "vpc.id"),
    Policy::Identity
        .at("identityRef")
        .set_by(IDENTITY.aws.definition, ""),
    Policy::FixedWithDefault("internet-facing")
        .at("controlPlaneLoadBalancer.scheme")
        .set_by(LOAD_BALANCER.definition, "scheme"),
    Policy::Fixed.at("controlPlaneLoadBalancer.name"),
    Policy::Fixed.at("controlPlaneLoadBalancer.targetGroupIPType"),
    Policy::FixedUnlessClassic.at("controlPlaneLoadBalancer.healthCheckProtocol"),
];

const EKS_CONTROL_PLANE: &[Field] = &[
    Policy::Fixed.at("region").set_by(REGION.eks.definition, ""),
    Policy::FixedOnceSet
        .at("network.vpc.id")
        .set_by(NETWORK.eks.definition, "vpc.id"),
    Policy::Identity
        .at("identityRef")
        .set_by(IDENTITY.eks.definition, ""),
    Policy::FixedOnceSet.at("eksClusterName"),
    Policy::Presence.at("network.vpc.ipv6"),
    Policy::FixedOnceSet
        .at("encryptionConfig.provider")
        .set_by(ENCRYPTION.definition, "provider"),
    // The provider skips an empty list, and so would leave the last entries in force.
    Policy::Kept
        .at("accessEntries")
        .set_by(ACCESS_ENTRIES.definition, ""),
];

const KUBEADM_CONTROL_PLANE: &[Field] = &[
    Policy::Fixed.at("kubeadmConfigSpec.clusterConfiguration.controlPlaneEndpoint"),
    Policy::Fixed.at("kubeadmConfigSpec.clusterConfiguration.certificatesDir"),
    Policy::Fixed.at("kubeadmConfigSpec.clusterConfiguration.caCertificateValidityPeriodDays"),
    // The provider allows removing any of their fields, except the last one.
    Policy::Kept.at("kubeadmConfigSpec.clusterConfiguration"),
    Policy::Kept.at("kubeadmConfigSpec.initConfiguration"),
    Policy::Kept.at("kubeadmConfigSpec.joinConfiguration"),
];

pub(super) fn check_infrastructure(old: &State, new: &State, findings: &mut Vec<Finding>) {
    findings.extend(check("AWSCluster", AWS_CLUSTER, old, new));
}

pub(super) fn check_control_plane(old: &State, new: &State, findings: &mut Vec<Finding>) {
    findings.extend(check("AWSManagedControlPlane", EKS_CONTROL_PLANE, old, new));
    findings.extend(check(
        "KubeadmControlPlane",
        KUBEADM_CONTROL_PLANE,
        old,
        new,
    ));
}

fn check(kind: &str, fields: &[Field], old: &State, new: &State) -> Vec<Finding> {
    // A failing state may never have been applied, in which case this change undoes it.
    if !old.may_be_running() || Cluster(old.cluster).is_failing() {
        return Vec::new();
    }
    let changes = fields
        .iter()
        .filter_map(|field| field.check(kind, old, new));
    changes.collect()
}

impl Field {
    fn check(&self, kind: &str, old: &State, new: &State) -> Option<Finding> {
        let settings = self
            .variable
            .map(|(variable, field)| [old, new].map(|state| state.variable(&variable, field)));
        let fate = if old.is_rendered() && new.is_rendered() {
            let [before, after] = [old.object(kind)?, new.object(kind)?].map(|o| &o["spec"]);
            let balancer = &before["controlPlaneLoadBalancer"]["loadBalancerType"];
            let is_classic = balancer.as_str().is_none_or(|name| name == "classic");
            let is_v1beta1 = json::text(&new.object(kind)?["apiVersion"]).ends_with("/v1beta1");
            if (is_classic && matches!(self.policy, Policy::FixedUnlessClassic))
                || (is_v1beta1 && matches!(self.policy, Policy::Kept))
            {
                return None;
            }
            let path = FieldPath::from(self.path);
            self.policy.judge(given(before, &path), given(after, &path))
        } else {
            // The class may supply what a variable leaves out.
            let [before, after] = settings.as_ref()?;
            self.policy.judge(Some(before.value?), Some(after.value?))
        }?;
        let place = match settings {
            Some([before, after]) => new.blame(&before, after),
            None => new.place("spec.topology"),
        };
        let help = match (self.policy, self.variable) {
            (Policy::Kept, Some(_)) => Some(
                "the AWS provider would leave the entries in force; keep one, without groups or \
                 policies"
                    .to_owned(),
            ),
            (Policy::Kept, None) => {
                Some("keep at least one of its fields, even at its default value".to_owned())
            }
            _ => None,
        };
        Some(
            CODE.at(place, format!("{kind} spec.{} cannot {fate}", self.path))
                .maybe_help(help),
        )
    }
}

impl Policy {
    /// Describes the change if this policy forbids it.
    fn judge(self, before: Option<&Value>, after: Option<&Value>) -> Option<String> {
        let default = match self {
            Self::FixedWithDefault(default) => Some(Value::from(default)),
            _ => None,
        };
        let default = default.as_ref();
        match (self, before.or(default), after.or(default)) {
            (_, None, None)
            | (Self::FixedOnceSet | Self::Kept | Self::Identity, None, _)
            | (Self::Presence | Self::Kept | Self::Identity, Some(_), Some(_)) => None,
            (Self::Identity, Some(before), None) if before["kind"] == DEFAULT_IDENTITY => None,
            (_, None, Some(_)) => Some("be added".to_owned()),
            (_, Some(_), None) => Some("be removed".to_owned()),
            (_, Some(before), Some(after)) => {
                (before != after).then(|| format!("change from {before} to {after}"))
            }
        }
    }
}
