use serde_json::json;

use super::api_server::{self, ARGS};
use crate::base::finding::Finding;
use crate::base::json::text;
use crate::engine::generators::{Generator, Runs};
use crate::engine::item::Item;
use crate::engine::template::{Node, Target, Template, verbatim};
use crate::engine::variables::api_server::AUDIT;

pub(crate) const GENERATOR: Generator = Generator {
    name: "audit",
    description: "Gives the API server the Cluster's own audit policy, retention and webhook. \
        Each replaces the class's setting. The generator `audit-policy` supplies the remaining \
        audit settings.",
    runs: Runs::WhenSet,
    reads: &[AUDIT.definition],
    targets: &[Target::KUBEADM_CONTROL_PLANE],
    apply,
};

const POLICY: &str = "/etc/kubernetes/topopatch/audit-policy.yaml";
const WEBHOOK: &str = "/etc/kubernetes/topopatch/audit-webhook.kubeconfig";

fn apply(item: &Item, template: &mut Template) -> Result<(), Finding> {
    let Some(audit) = item.get(&AUDIT) else {
        return Ok(());
    };
    let (mut node, cause) = (Node::of(template), AUDIT.definition.path);
    if let Some(policy) = &audit.policy {
        let path = api_server::expose(&mut node, "own-audit-policy", POLICY)?;
        node.add_file(cause, verbatim::file(&path, "0600", &policy.0))?;
        node.set_arg(ARGS, "audit-policy-file", POLICY)?;
    }
    if let Some(retention) = &audit.retention {
        for (flag, limit) in [
            ("audit-log-maxage", retention.days),
            ("audit-log-maxbackup", retention.files),
            ("audit-log-maxsize", retention.megabytes),
        ] {
            if let Some(limit) = limit {
                node.set_arg(ARGS, flag, &limit.to_string())?;
            }
        }
    }
    if let Some(webhook) = &audit.webhook {
        let path = api_server::expose(&mut node, "audit-webhook", WEBHOOK)?;
        node.add_file(
            cause,
            webhook
                .config_from
                .file(item.cluster_name()?, &path, "0600"),
        )?;
        node.set_arg(ARGS, "audit-webhook-config-file", WEBHOOK)?;
        if let Some(mode) = &webhook.mode {
            node.set_arg(ARGS, "audit-webhook-mode", text(&json!(mode)))?;
        }
    }
    Ok(())
}
