use serde_json::json;

use super::{Chart, Halt, Release, Role, Site, storage_classes, tolerations};

pub(super) const CHART: Chart = Chart {
    title: "The EBS CSI driver",
    description: "Provides EBS volumes of the type `gp3`, formatted with ext4 unless `parameters` \
        says otherwise. The driver's controller needs IAM permissions to manage volumes. On EC2 \
        it uses the node's instance profile. The EKS class that ships with topopatch blocks Pods \
        from using the instance profile, so on EKS give the controller its own IAM role.",
    variable: "addons.csi.providers.aws-ebs",
    providers: &["aws", "eks"],
    name: "aws-ebs-csi-driver",
    version: "2.57.1",
    repository: "https://kubernetes-sigs.github.io/aws-ebs-csi-driver",
    release: "aws-ebs-csi-driver",
    namespace: "kube-system",
    role: Role::Other,
    asked: |site| Some(&storage_classes::driver(site, "aws-ebs")?.chart),
    fill,
};

#[expect(clippy::unnecessary_wraps, reason = "the registry's signature")]
fn fill(site: &Site, release: &mut Release) -> Result<(), Halt> {
    release.carens_set = Some("aws-ebs-csi");
    release.values = json!({
        "controller": {"tolerations": tolerations::of_driver()},
        "node": {"priorityClassName": "system-node-critical"},
        "sidecars": {"snapshotter": {"forceEnable": true}},
    });
    let defaults = json!({"type": "gp3", "csi.storage.k8s.io/fstype": "ext4"});
    storage_classes::add(site, release, "ebs.csi.aws.com", &defaults);
    Ok(())
}
