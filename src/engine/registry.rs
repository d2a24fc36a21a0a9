//! The registry: which generators and rules each set of handlers runs.

use crate::engine::generators::{self, Generator, aws, containerd, docker, host, kubeadm, nutanix};
use crate::engine::item::Base;
use crate::engine::rules::{self, Rule};
use crate::engine::template::Target;
use crate::engine::variables::{self, Definition, Section, addons};

const PROVIDERS: [&str; 5] = [
    Base::NUTANIX,
    variables::aws::EKS,
    "aws",
    Base::DOCKER,
    "generic",
];

/// The newest version of every provider's handlers. Every earlier version is served too.
const NEWEST: u32 = 2;

/// One set of handlers, such as `nutanix-variables-v1`, `nutanix-patches-v1` and
/// `nutanix-validate-v1`.
pub(crate) struct Provider {
    pub(crate) name: &'static str,
    pub(crate) version: u32,
    /// The built-in provider that this one builds on. A built-in provider names itself.
    pub(crate) base: Base,
    /// The sections in which this provider's machine settings can appear.
    pub(crate) sections: &'static [Section],
    /// In running order, which is part of the output: files and commands are appended.
    pub(crate) generators: Vec<&'static Generator>,
    pub(crate) rules: Vec<&'static Rule>,
    /// Variables that are accepted although no generator reads them. Setting one gives a warning.
    pub(crate) also_accepts: Vec<Definition>,
    /// The variables in `also_accepts` that give no warning, because an add-on in `resources` reads
    /// them.
    pub(crate) installs: Vec<Definition>,
}

impl Provider {
    /// The name of the handler for `task`: `variables`, `patches` or `validate`.
    pub(crate) fn handler(&self, task: &str) -> String {
        format!("{}-{task}-v{}", self.name, self.version)
    }
}

/// Every version of every provider, the older first.
pub(crate) fn all() -> Vec<Provider> {
    let versions = |name| (1..=NEWEST).map(move |version| of(Base { name, version }));
    PROVIDERS.into_iter().flat_map(versions).collect()
}

/// All versions share their generators. A generator whose output differs between versions calls
/// `Item::since`.
pub(crate) fn of(base: Base) -> Provider {
    let (mut provider, own): (_, &[Definition]) = match base.name {
        Base::NUTANIX => (
            on_kubeadm(base, nutanix::ALL, rules::nutanix::RULES, &[]),
            addons::NUTANIX,
        ),
        variables::aws::EKS => (eks(base), addons::EKS),
        "aws" => (
            on_kubeadm(base, aws::ALL, rules::aws::RULES, &[]),
            addons::AWS,
        ),
        Base::DOCKER => {
            let unread = [addons::NEEDLESS, variables::docker::UNREAD];
            let provider = on_kubeadm(base, docker::ALL, rules::docker::RULES, &unread);
            (provider, addons::DOCKER)
        }
        _ => (on_kubeadm(base, &[], &[], &[]), &[]),
    };
    let common = if own.is_empty() { own } else { addons::COMMON };
    let described = [own, common, addons::ANY].concat();
    provider.also_accepts.extend(&described);
    provider.rules.extend(rules::addons::RULES);
    provider.generators.extend(match (base.name, base.version) {
        ("aws", 2..) => aws::SINCE_2,
        (variables::aws::EKS, 2..) => aws::EKS_SINCE_2,
        _ => &[],
    });
    provider.installs = match (base.name, base.version) {
        (_, 2..) => described,
        (Base::NUTANIX, _) => vec![addons::NUTANIX_CCM.definition],
        _ => Vec::new(),
    };
    provider
}

/// A provider's own generators and rules, followed by those of every kubeadm cluster.
fn on_kubeadm(
    base: Base,
    generators: &[&'static Generator],
    rules: &'static [Rule],
    also_accepts: &[&[Definition]],
) -> Provider {
    let families = [
        generators,
        kubeadm::ALL,
        generators::node::ALL,
        host::SYSTEM,
        // These run after the proxy generator, so that restarting containerd applies the proxy too.
        containerd::ALL,
        host::LAST,
        &[&kubeadm::argument_order::GENERATOR],
    ];
    let rules = [rules, rules::kubeadm::RULES, rules::node::RULES];
    Provider {
        name: base.name,
        version: base.version,
        base,
        sections: Section::ALL,
        generators: families.concat(),
        rules: rules.into_iter().flatten().collect(),
        also_accepts: also_accepts.concat(),
        installs: Vec::new(),
    }
}

/// EKS has no control plane machines, and its nodes take only the settings that need no kubeadm.
fn eks(base: Base) -> Provider {
    let kinds = [Target::EKS_CONFIG.kind, Target::NODEADM.kind];
    let mut for_nodes = [
        generators::node::ALL,
        host::SYSTEM,
        containerd::ALL,
        host::LAST,
    ]
    .concat();
    for_nodes.retain(|generator| generator.targets.iter().any(|t| kinds.contains(&t.kind)));
    Provider {
        name: base.name,
        version: base.version,
        base,
        sections: &[Section::Cluster, Section::Worker],
        generators: [aws::EKS, &for_nodes].concat(),
        rules: rules::aws::RULES.iter().chain(rules::node::RULES).collect(),
        also_accepts: addons::NEEDLESS.to_vec(),
        installs: Vec::new(),
    }
}
