use itertools::Itertools;
use serde_json::{Value, json};

use super::admission::{self, Plugin};
use crate::base::finding::Finding;
use crate::base::scalars::PastedText;
use crate::engine::generators::{Generator, Runs};
use crate::engine::item::Item;
use crate::engine::template::{Node, Target, Template};
use crate::engine::variables::control_plane::POD_SECURITY_ADMISSION;

pub(crate) const GENERATOR: Generator = Generator {
    name: "pod-security-admission",
    description: "Sets the cluster's default Pod Security Standards and their exemptions. It adds \
        the `PodSecurity` plugin to the class's admission file and keeps the rest of that file, \
        or creates the file if the class has none. The variable replaces any `PodSecurity` \
        configuration in the class.",
    runs: Runs::WhenSet,
    reads: &[POD_SECURITY_ADMISSION.definition],
    targets: &[Target::KUBEADM_CONTROL_PLANE],
    apply,
};

const PLUGIN: Plugin = Plugin {
    name: "PodSecurity",
    path: "/etc/kubernetes/pod-security-admission.yaml",
    volume: "podsecurity-config",
};

fn apply(item: &Item, template: &mut Template) -> Result<(), Finding> {
    let Some(security) = item.get(&POD_SECURITY_ADMISSION) else {
        return Ok(());
    };
    let mut configuration = json!({
        "apiVersion": "pod-security.admission.config.k8s.io/v1",
        "kind": "PodSecurityConfiguration",
        "defaults": {
            "enforce": security.enforce, "enforce-version": "latest",
            "audit": security.audit, "audit-version": "latest",
            "warn": security.warn, "warn-version": "latest",
        },
    });
    let exemptions = [
        ("namespaces", &security.exemptions.namespaces),
        ("usernames", &security.exemptions.usernames),
        ("runtimeClasses", &security.exemptions.runtime_class_names),
    ];
    for (key, names) in exemptions {
        if !names.is_empty() {
            configuration["exemptions"][key] = without_repeats(names);
        }
    }
    admission::register(&mut Node::of(template), &PLUGIN, &configuration)
}

/// The API server does not start with a name that is listed twice.
fn without_repeats(names: &[PastedText]) -> Value {
    names.iter().map(PastedText::as_str).unique().collect()
}
