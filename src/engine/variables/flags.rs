//! Variables that go onto the command lines of Kubernetes' components.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;

use super::Variable;
use crate::base::scalars::PastedText;

pub(crate) const API_SERVER_ARGS: Variable<ExtraArgs> =
    Variable::control_plane("apiServer.extraArgs");
pub(crate) const CONTROLLER_MANAGER_ARGS: Variable<ExtraArgs> =
    Variable::control_plane("controllerManager.extraArgs");
pub(crate) const SCHEDULER_ARGS: Variable<ExtraArgs> =
    Variable::control_plane("scheduler.extraArgs");
pub(crate) const ETCD_ARGS: Variable<ExtraArgs> = Variable::control_plane("etcd.extraArgs");
pub(crate) const KUBELET_ARGS: Variable<KubeletExtraArgs> = Variable::node("kubeletExtraArgs");
pub(crate) const FEATURE_GATES: Variable<FeatureGates> = Variable::cluster("featureGates");

/// Flags, named without their dashes. Each replaces the class's flag of that name.
#[derive(Deserialize, JsonSchema)]
#[schemars(extend("maxProperties" = 100))]
pub(crate) struct ExtraArgs(pub(crate) BTreeMap<String, PastedText>);

/// Flags of the kubelet, named without their dashes. Each replaces the class's flag of that name.
#[derive(Deserialize, JsonSchema)]
#[schemars(extend("maxProperties" = 100))]
pub(crate) struct KubeletExtraArgs(pub(crate) BTreeMap<String, PastedText>);

/// Kubernetes' feature gates, for the API server, the controller manager, the scheduler and every
/// kubelet.
#[derive(Deserialize, JsonSchema)]
#[schemars(extend("maxProperties" = 64))]
pub(crate) struct FeatureGates(pub(crate) BTreeMap<String, bool>);
