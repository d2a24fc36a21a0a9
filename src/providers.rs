//! The registry: which generators and rules each set of handlers runs.

use crate::generators::{self, Generator, aws, containerd, docker, kubeadm, nutanix};
use crate::rules::{self, Rule};
use crate::template::Target;
use crate::variables::{self, Definition, Section, addons};

/// One set of handlers, named `<name>-variables-v1`, `<name>-patches-v1` and `<name>-validate-v1`.
pub(crate) struct Provider {
    pub(crate) name: &'static str,
    /// The objects that its variables may stand in.
    pub(crate) sections: &'static [Section],
    /// In running order, which is part of the output: files and commands are appended.
    pub(crate) generators: Vec<&'static Generator>,
    pub(crate) rules: Vec<&'static Rule>,
    /// Variables that are accepted although no generator reads them. Setting one gives a warning.
    pub(crate) also_accepts: Vec<Definition>,
}

pub(crate) fn all() -> Vec<Provider> {
    vec![
        on_kubeadm(
            "nutanix",
            nutanix::ALL,
            rules::nutanix::RULES,
            &[addons::NUTANIX, addons::COMMON],
        ),
        eks(),
        on_kubeadm(
            "aws",
            aws::ALL,
            rules::aws::RULES,
            &[addons::COMMON, addons::AWS],
        ),
        on_kubeadm(
            "docker",
            docker::ALL,
            rules::docker::RULES,
            &[addons::COMMON, addons::DOCKER, variables::docker::UNREAD],
        ),
        on_kubeadm("generic", &[], &[], &[]),
    ]
}

/// A provider's own generators and rules, followed by those of every kubeadm cluster.
fn on_kubeadm(
    name: &'static str,
    generators: &[&'static Generator],
    rules: &'static [Rule],
    also_accepts: &[&[Definition]],
) -> Provider {
    let families = [
        generators,
        kubeadm::ALL,
        generators::node::ALL,
        // After the proxy, which containerd's restart picks up.
        containerd::ALL,
        &[&kubeadm::argument_order::GENERATOR],
    ];
    let rules = [rules, rules::kubeadm::RULES, rules::node::RULES];
    Provider {
        name,
        sections: Section::ALL,
        generators: families.concat(),
        rules: rules.into_iter().flatten().collect(),
        also_accepts: also_accepts.concat(),
    }
}

/// EKS has no control plane machines, and its nodes take only the settings that need no kubeadm.
fn eks() -> Provider {
    let kinds = [Target::EKS_CONFIG.kind, Target::NODEADM.kind];
    let mut for_nodes = [generators::node::ALL, containerd::ALL].concat();
    for_nodes.retain(|generator| generator.targets.iter().any(|t| kinds.contains(&t.kind)));
    Provider {
        name: variables::aws::EKS,
        sections: &[Section::Cluster, Section::Worker],
        generators: [aws::EKS, &for_nodes].concat(),
        rules: rules::aws::RULES.iter().chain(rules::node::RULES).collect(),
        also_accepts: [addons::COMMON, addons::EKS].concat(),
    }
}
