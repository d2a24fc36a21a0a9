//! Which templates a generator or a rule is about.

/// What a template is for in a topology.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    InfrastructureCluster,
    ControlPlane,
    ControlPlaneMachine,
    WorkerBootstrap,
    WorkerMachine,
    /// The template is referenced from a field that topopatch does not know, so it is not patched.
    Unknown,
}

impl Role {
    /// Reads the role from the kind and the field that refer to a template.
    pub(crate) fn of(holder_kind: &str, field_path: &str) -> Self {
        match (holder_kind, field_path) {
            ("Cluster", "spec.infrastructureRef") => Self::InfrastructureCluster,
            ("Cluster", "spec.controlPlaneRef") => Self::ControlPlane,
            // The v1beta1 contract, then v1beta2.
            (
                _,
                "spec.machineTemplate.infrastructureRef"
                | "spec.machineTemplate.spec.infrastructureRef",
            ) => Self::ControlPlaneMachine,
            ("MachineDeployment" | "MachinePool", "spec.template.spec.infrastructureRef") => {
                Self::WorkerMachine
            }
            _ if field_path.ends_with("bootstrap.configRef") => Self::WorkerBootstrap,
            _ => Self::Unknown,
        }
    }

    pub(crate) fn is_worker(self) -> bool {
        matches!(self, Self::WorkerBootstrap | Self::WorkerMachine)
    }
}

/// A template's group, version and kind, and the role that it has.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct TemplateType {
    pub(crate) role: Role,
    pub(crate) group: String,
    pub(crate) version: String,
    pub(crate) kind: String,
}

/// A kind of template in certain roles.
#[derive(Debug)]
pub struct Target {
    pub(crate) group: &'static str,
    pub(crate) kind: &'static str,
    /// The API versions whose fields topopatch knows.
    pub(crate) versions: &'static [&'static str],
    pub(crate) roles: &'static [Role],
}

const BOOTSTRAP: &str = "bootstrap.cluster.x-k8s.io";
const CONTROL_PLANE: &str = "controlplane.cluster.x-k8s.io";
const INFRASTRUCTURE: &str = "infrastructure.cluster.x-k8s.io";

impl Target {
    /// The template of a kubeadm control plane.
    pub const KUBEADM_CONTROL_PLANE: Self = Self {
        group: CONTROL_PLANE,
        kind: "KubeadmControlPlaneTemplate",
        versions: &["v1beta1", "v1beta2"],
        roles: &[Role::ControlPlane],
    };
    /// The kubeadm bootstrap template of a pool.
    pub const KUBEADM_WORKER: Self = Self {
        group: BOOTSTRAP,
        kind: "KubeadmConfigTemplate",
        versions: &["v1beta1", "v1beta2"],
        roles: &[Role::WorkerBootstrap],
    };
    pub(crate) const EKS_CONFIG: Self = Self {
        group: BOOTSTRAP,
        kind: "EKSConfigTemplate",
        versions: &["v1beta2"],
        roles: &[Role::WorkerBootstrap],
    };
    pub(crate) const NODEADM: Self = Self {
        group: BOOTSTRAP,
        kind: "NodeadmConfigTemplate",
        versions: &["v1beta2"],
        roles: &[Role::WorkerBootstrap],
    };
    pub(crate) const NUTANIX_CLUSTER: Self = Self::cluster("NutanixClusterTemplate", &["v1beta1"]);
    pub(crate) const NUTANIX_MACHINE: Self = Self::machine("NutanixMachineTemplate", &["v1beta1"]);
    pub(crate) const AWS_CLUSTER: Self = Self::cluster("AWSClusterTemplate", &["v1beta2"]);
    pub(crate) const AWS_MACHINE: Self = Self::machine("AWSMachineTemplate", &["v1beta2"]);
    pub(crate) const EKS_CONTROL_PLANE: Self = Self {
        group: CONTROL_PLANE,
        kind: "AWSManagedControlPlaneTemplate",
        versions: &["v1beta2"],
        roles: &[Role::ControlPlane],
    };
    pub(crate) const DOCKER_MACHINE: Self =
        Self::machine("DockerMachineTemplate", &["v1beta1", "v1beta2"]);
    pub(crate) const DOCKER_POOL: Self = Self {
        kind: "DockerMachinePoolTemplate",
        roles: &[Role::WorkerMachine],
        ..Self::DOCKER_MACHINE
    };
    pub(crate) const DEV_MACHINE: Self = Self {
        kind: "DevMachineTemplate",
        ..Self::DOCKER_MACHINE
    };
    pub(crate) const DEV_POOL: Self = Self {
        kind: "DevMachinePoolTemplate",
        ..Self::DOCKER_POOL
    };

    pub(crate) const KUBEADM_NODES: &[Self] = &[Self::KUBEADM_CONTROL_PLANE, Self::KUBEADM_WORKER];
    /// Every kind of template that a node boots from.
    pub const NODES: &[Self] = &[
        Self::KUBEADM_CONTROL_PLANE,
        Self::KUBEADM_WORKER,
        Self::EKS_CONFIG,
        Self::NODEADM,
    ];

    /// An infrastructure provider's cluster template, such as `VSphereClusterTemplate`, in those
    /// API versions whose fields the generator knows. Any other version is refused.
    #[must_use]
    pub const fn cluster(kind: &'static str, versions: &'static [&'static str]) -> Self {
        Self {
            group: INFRASTRUCTURE,
            kind,
            versions,
            roles: &[Role::InfrastructureCluster],
        }
    }

    /// As [`Self::cluster`], for the machine templates of the control plane and of workers.
    #[must_use]
    pub const fn machine(kind: &'static str, versions: &'static [&'static str]) -> Self {
        Self {
            group: INFRASTRUCTURE,
            kind,
            versions,
            roles: &[Role::ControlPlaneMachine, Role::WorkerMachine],
        }
    }

    /// Whether `template` is of this kind and role, in whatever version.
    pub(crate) fn matches(&self, template: &TemplateType) -> bool {
        self.roles.contains(&template.role)
            && self.kind == template.kind
            && self.group == template.group
    }

    pub(crate) fn knows_version(&self, template: &TemplateType) -> bool {
        self.versions.contains(&template.version.as_str())
    }
}
