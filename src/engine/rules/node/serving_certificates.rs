use super::{about, kubelets};
use crate::base::finding::{Code, Finding};
use crate::base::json::{items, text};
use crate::engine::rules::{Rule, Topology};
use crate::engine::variables::Root;
use crate::engine::variables::aws::EKS;

const CODE: Code = Code::warning(
    "kubelet-certificates-need-approval",
    "With `serverTLSBootstrap`, each kubelet asks for its serving certificate, and Kubernetes \
     never approves such a request. Until something does, `kubectl logs`, `kubectl exec` and the \
     node's metrics fail, and a control plane can be neither scaled up nor upgraded. EKS approves \
     the requests itself. There is no warning if `addons.custom` has a chart with `approver` in \
     its name.",
);

pub(super) const RULE: Rule = Rule { code: &CODE, check };

fn check(topology: &Topology, findings: &mut Vec<Finding>) {
    for (item, kubelet) in kubelets(topology) {
        let charts = item
            .config(Root::Cluster)
            .map(|config| &config.value["addons"]["custom"]);
        let has_approver = charts
            .into_iter()
            .flat_map(items)
            .any(|addon| text(&addon["chart"]).contains("approver"));
        if kubelet.server_tls_bootstrap == Some(true)
            && !has_approver
            && item.cluster.provider.name != EKS
        {
            let message = "needs something in the cluster that approves the kubelets' certificates";
            let help = "install an approver such as kubelet-csr-approver, or run `kubectl \
                certificate approve` for each new node and at each renewal";
            findings.push(about(&CODE, item, "serverTLSBootstrap", message).help(help));
        }
    }
}
