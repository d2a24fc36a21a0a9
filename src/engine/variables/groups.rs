//! Descriptions of the objects that only group variables and so have no type of their own.

/// Returns the description of the object that `keys` lead to from the root. Most objects are
/// identified by their last key alone.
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
            "Settings of worker machines. A pool's override replaces all of it. To change only a \
             few fields for one pool, override `poolConfig` instead."
        }
        "controlPlane" => {
            "Settings of the control plane and its machines. Workers do not inherit them."
        }
        "controlPlane.apiServer" => "The API server.",
        "controlPlane.controllerManager" => "The controller manager.",
        "controlPlane.scheduler" => "The scheduler.",
        "controlPlane.etcd" => "The etcd that runs on the control plane's machines.",
        "addons" => {
            "The add-ons to install in the workload cluster. Removing an add-on here does not \
             uninstall it. The `-v1` handlers install only the Nutanix cloud controller manager."
        }
        "containerd" => "The container runtime of kubeadm nodes.",
        "dns" => "The cluster's DNS service.",
        "etcd" => {
            "The cluster's etcd. It runs on the control plane machines, unless `external` or \
             `managed` is set. Set at most one of `image`, `external` and `managed`."
        }
        "aws" => "Settings for AWS.",
        "docker" => "Settings for Docker.",
        "eks" => "Settings for EKS.",
        "nutanix" => "Settings for Nutanix.",
        _ => "",
    }
}
