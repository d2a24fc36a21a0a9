//! Descriptions of the objects that only group variables and so have no type of their own.

pub(super) fn description(key: &str) -> &'static str {
    match key {
        "clusterConfig" => "Settings of the whole cluster and of its control plane.",
        "workerConfig" => {
            "Settings of worker machines. A pool's override replaces all of it: nothing is merged."
        }
        "controlPlane" => "Settings of control plane machines. Workers do not inherit them.",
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
