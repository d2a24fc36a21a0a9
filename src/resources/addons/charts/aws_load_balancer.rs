use serde_json::json;

use super::{Chart, Halt, Release, Role, Site};
use crate::base::json;
use crate::capi::kind::Kind;
use crate::engine::variables::addons::INGRESS;
use crate::engine::variables::aws::EKS;
use crate::resources::addons::site::UNKNOWN;

pub(super) const CHART: Chart = Chart {
    title: "The AWS load balancer controller",
    description: "Creates load balancers for Ingresses and Services, and tags them so that the \
        AWS provider deletes any that are left over. It is installed after the network add-on, \
        because its webhook blocks new Services until its Pods run.",
    variable: "addons.ingress",
    providers: &["aws", "eks"],
    name: "aws-load-balancer-controller",
    version: "3.1.0",
    repository: "https://aws.github.io/eks-charts",
    release: "aws-lb-controller",
    namespace: "kube-system",
    role: Role::AfterNetwork,
    asked: |site| Some(&site.get(&INGRESS)?.chart),
    fill,
};

fn fill(site: &Site, release: &mut Release) -> Result<(), Halt> {
    let name = if site.provider() == EKS {
        let plane = site.control_plane(Kind::EKS_CONTROL_PLANE)?;
        let name = plane["spec"]["eksClusterName"]
            .as_str()
            .filter(|name| !name.is_empty());
        let name = name.or(site.subject.is_offline.then_some(UNKNOWN));
        name.ok_or(Halt::Wait("the name of the EKS cluster"))?
    } else {
        &site.subject.cluster.name
    };
    release.values = json!({
        "fullnameOverride": "aws-load-balancer-controller",
        "clusterName": name,
        "defaultTags": {format!("kubernetes.io/cluster/{name}"): "owned"},
    });
    if site.provider() == EKS {
        // The controller would ask the instance metadata service, which Pods on EKS nodes cannot reach.
        let spec = &site.control_plane(Kind::EKS_CONTROL_PLANE)?["spec"];
        for (key, path) in [("region", "region"), ("vpcId", "network.vpc.id")] {
            let known = Some(json::text_at(spec, path)).filter(|text| !text.is_empty());
            json::set_some(&mut release.values, key, known);
        }
    }
    Ok(())
}
