use std::borrow::Cow;

use super::api_server::{self, ARGS, Volume};
use crate::base::finding::Finding;
use crate::engine::generators::{Generator, Runs};
use crate::engine::item::Item;
use crate::engine::template::{File, Node, Target, Template};
use crate::engine::variables::api_server::AUDIT;

pub(crate) const GENERATOR: Generator = Generator {
    name: "audit-policy",
    description: "Turns on the API server's audit log, in `/var/log/kubernetes/audit` on the \
        host, with a policy that leaves out routine system traffic and the content of Secrets. \
        If the class has its own audit argument, policy file or volume, that is kept. Under \
        `-v1`, the policy still logs the renewals of Leases and the health probes.",
    runs: Runs::Always,
    reads: &[AUDIT.definition],
    targets: &[Target::KUBEADM_CONTROL_PLANE],
    apply,
};

const POLICY: &str = "/etc/kubernetes/audit-policy.yaml";
pub(crate) const FIRST_POLICY: &str = include_str!("audit_policy.yaml");
/// The text in [`FIRST_POLICY`] that follows its last rule for leaving requests out.
const END_OF_NOISE: &str = "\n# Frequent writes";
const LOGS: Volume = Volume {
    name: "audit-logs",
    host_path: "/var/log/kubernetes/audit",
    mount_path: "/var/log/audit/",
    path_type: "DirectoryOrCreate",
    read_only: false,
};
const DEFAULTS: [(&str, &str); 6] = [
    ("audit-log-compress", "true"),
    ("audit-log-maxage", "30"),
    ("audit-log-maxbackup", "90"),
    ("audit-log-maxsize", "100"),
    ("audit-log-path", "/var/log/audit/kube-apiserver-audit.log"),
    ("audit-policy-file", POLICY),
];

fn apply(item: &Item, template: &mut Template) -> Result<(), Finding> {
    let mut node = Node::of(template);
    for (name, value) in DEFAULTS {
        node.default_arg(ARGS, name, value)?;
    }
    // A class that mounts a policy there has its own policy, even if only in its node image.
    if node.arg(ARGS, "audit-policy-file") == Some(POLICY)
        && !api_server::is_mount_point(&node, POLICY)?
    {
        let path = &api_server::expose(&mut node, "audit-policy", POLICY)?;
        if node.file(path)?.is_none() {
            node.put_file(File {
                path,
                permissions: "0600",
                content: &policy(item),
            })?;
        }
    }
    let log = node.arg(ARGS, "audit-log-path");
    if log.is_some_and(|path| path.starts_with(LOGS.mount_path)) {
        api_server::mount(&mut node, LOGS)?;
    }
    Ok(())
}

fn policy(item: &Item) -> Cow<'static, str> {
    if !item.since(2) {
        return FIRST_POLICY.into();
    }
    let more = [include_str!("audit_policy_routine.yaml"), END_OF_NOISE].concat();
    FIRST_POLICY.replacen(END_OF_NOISE, &more, 1).into()
}
