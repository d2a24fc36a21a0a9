use std::collections::HashMap;

use serde_json::Value;

use super::ami::Image;
use crate::base::finding::{Code, Finding, Place};
use crate::engine::item::Item;
use crate::engine::rules::{Rule, Topology};
use crate::engine::template::{self, Role, Target};
use crate::engine::variables::aws::eks::AMI_TYPE;

const CODE: Code = Code::error(
    "bootstrap-mismatch",
    "A node could never join the cluster with the kind of bootstrap template that it has. \
     EKSConfig and NodeadmConfig both need an AWSManagedControlPlane. EKSConfig also needs Amazon \
     Linux 2, which has no images for Kubernetes 1.33 or later. NodeadmConfig also needs Amazon \
     Linux 2023 and `cloudInit.insecureSkipSecretsManager`. An image chosen by ID or by lookup is \
     not checked, because its operating system is unknown.",
);

const NEEDS_SCRIPT: Code = Code::warning(
    "ami-needs-bootstrap-script",
    "Workers on Kubernetes 1.33 or later use EKSConfig with a custom image. They join only if \
     that image has a working `/etc/eks/bootstrap.sh`, which Amazon's images no longer have.",
);

pub(super) const RULE: Rule = Rule { code: &CODE, check };
pub(super) const CUSTOM_AMI: Rule = Rule {
    code: &NEEDS_SCRIPT,
    check: check_custom_ami,
};

const USE_NODEADM: &str = "replace these workers with new ones that use a NodeadmConfigTemplate";

/// A bootstrap template, and the AWS machines that boot from it.
struct Workers<'a> {
    bootstrap: &'a Item,
    machine: Option<(&'a Item, &'a Value, Image<'a>)>,
}

impl Workers<'_> {
    fn has_custom_image(&self) -> bool {
        matches!(self.machine, Some((_, _, Image::Id | Image::Lookup { .. })))
    }

    /// Uses the workers' own Kubernetes version, which lags behind the Cluster's during an upgrade.
    fn outlive_amazon_linux_2(&self) -> bool {
        self.bootstrap.version().is_ok_and(|v| v.at_least(1, 33))
    }

    fn report(&self, code: &'static Code, message: &str) -> Finding {
        let place = Place::Object {
            id: self.bootstrap.id.clone(),
            field: "kind".into(),
        };
        code.of_field(place, message)
            .affecting(&self.bootstrap.owner)
    }

    /// Reports Amazon's own image unless its `eksLookupType` is one of `types`.
    fn wrong_family(&self, types: [&str; 2]) -> Option<Finding> {
        let (item, _, Image::Default(given)) = self.machine.as_ref()? else {
            return None;
        };
        (!types.contains(given)).then(|| {
            let kind = &self.bootstrap.r#type.kind;
            let message = format!("{given} images cannot boot from the {kind}");
            let finding = CODE.at(
                item.blame(&AMI_TYPE.definition, "", "ami.eksLookupType"),
                message,
            );
            let help = format!("set it to {}", types.join(" or "));
            finding.help(help).affecting(&item.owner)
        })
    }
}

fn workers<'a>(topology: &Topology<'a>, target: &Target) -> Vec<Workers<'a>> {
    let cluster = topology.templates(&Target::EKS_CONTROL_PLANE).next();
    let cluster = cluster.map_or(&Value::Null, |(_, spec)| spec);
    let machines = topology.templates(&Target::AWS_MACHINE);
    let machines: HashMap<_, _> = machines.map(|found| (&found.0.owner, found)).collect();
    let pair = |(bootstrap, _): (&'a Item, _)| Workers {
        bootstrap,
        machine: machines
            .get(&bootstrap.owner)
            .map(|&(item, spec)| (item, spec, Image::of(spec, cluster))),
    };
    topology.templates(target).map(pair).collect()
}

fn check(topology: &Topology, findings: &mut Vec<Finding>) {
    let script = workers(topology, &Target::EKS_CONFIG);
    let nodeadm = workers(topology, &Target::NODEADM);

    let mut types = topology.items.iter().map(|(item, _)| &item.r#type);
    if let Some(control_plane) = types.find(|r#type| r#type.role == Role::ControlPlane)
        && !Target::EKS_CONTROL_PLANE.matches(control_plane)
    {
        let message = "needs an AWSManagedControlPlaneTemplate as the class's control plane";
        findings.extend(
            script
                .iter()
                .chain(&nodeadm)
                .map(|w| w.report(&CODE, message)),
        );
        return;
    }
    for workers in &script {
        if workers.outlive_amazon_linux_2() && !workers.has_custom_image() {
            let message = "needs Amazon Linux 2, which has no images for Kubernetes 1.33 or later";
            findings.push(workers.report(&CODE, message).help(USE_NODEADM));
        } else {
            findings.extend(workers.wrong_family(["AmazonLinux", "AmazonLinuxGPU"]));
        }
    }
    for workers in &nodeadm {
        findings.extend(workers.wrong_family(["AmazonLinux2023", "AmazonLinux2023GPU"]));
        if let Some((item, spec, _)) = &workers.machine
            && spec["cloudInit"]["insecureSkipSecretsManager"] != true
        {
            let place = template::place(&item.id, "cloudInit.insecureSkipSecretsManager");
            let message = "must be true, since nodeadm reads the instance's user data itself";
            findings.push(CODE.of_field(place, message).affecting(&item.owner));
        }
    }
}

fn check_custom_ami(topology: &Topology, findings: &mut Vec<Finding>) {
    for workers in workers(topology, &Target::EKS_CONFIG) {
        if workers.outlive_amazon_linux_2() && workers.has_custom_image() {
            let message = "runs /etc/eks/bootstrap.sh, which fails on Amazon Linux 2023";
            let help = format!("unless the image has a script of its own, {USE_NODEADM}");
            findings.push(workers.report(&NEEDS_SCRIPT, message).help(help));
        }
    }
}
