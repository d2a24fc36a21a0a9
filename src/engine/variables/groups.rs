//! Descriptions of the objects that only group variables and so have no type of their own.

/// `keys` lead to the object from its root. Most go by their last key alone.
pub(super) fn description(keys: &[&str]) -> &'static str {
    match of(&keys.join(".")) {
        "" => of(keys.last().unwrap_or(&"")),
        text => text,
    }
}

fn of(path: &str) -> &'static str {
    match path {
        "clusterConfig" => "Settings of the whole cluster and of its control plane.",
        "workerConfig" => {
            "Settings of worker machines. A pool's override replaces all of it. To change only a few \
             fields for one pool, override `poolConfig` instead."
        }
        "controlPlane" => {
            "Settings of the control plane and its machines. Workers do not inherit them."
        }
        "controlPlane.apiServer" => "The API server.",
        "controlPlane.controllerManager" => "The controller manager.",
        "controlPlane.scheduler" => "The scheduler.",
        "controlPlane.etcd" => "The etcd that runs on the control plane's machines.",
        "addons" => {
            "What is installed in the cluster. Removing an add-on uninstalls nothing. The `-v1` \
             handlers install only the Nutanix cloud controller manager."
        }
        "containerd" => "The container runtime of kubeadm nodes.",
        "dns" => "The cluster's DNS service.",
        "etcd" => {
            "The cluster's etcd. It runs on the control plane machines, unless `external` or \
             `managed` is set. `image`, `external` and `managed` exclude each other."
        }
        "aws" => "Settings that are particular to AWS.",
        "docker" => "Settings that are particular to Docker.",
        "eks" => "Settings that are particular to EKS.",
        "nutanix" => "Settings that are particular to Nutanix.",
        _ => "",
    }
}
