use ipnet::IpNet;
use itertools::Itertools;
use serde_json::Value;

use super::{State, consent};
use crate::base::finding::{Code, Finding};
use crate::base::json;
use crate::engine::rules::text;

pub(super) const CHANGED: Code = Code::error(
    "network-changed",
    "An update changes the network of a running cluster: a range or the domain in \
     `spec.clusterNetwork`, or, on AWS, the API server's port, the VPC, all subnets at once, the \
     rules that allow Calico's traffic, or EKS's kube-proxy. Existing Pods, Services and nodes \
     keep the old settings, while new nodes and the provider use the new ones. If you have \
     prepared for the change, allow it with the annotation `topopatch.io/allow-change`.",
);

pub(super) const OVERLAP: Code = Code::error(
    "networks-overlap",
    "The range for Pods overlaps the range for Services, so a Pod can get the address of a \
     Service.",
)
.at_admission();

const PODS: &str = "spec.clusterNetwork.pods.cidrBlocks";
const SERVICES: &str = "spec.clusterNetwork.services.cidrBlocks";

/// A field of `spec.clusterNetwork`.
struct Field {
    path: &'static str,
    /// The field's name in the annotation, and its name in a message.
    names: (&'static str, &'static str),
    /// The field of kubeadm's `networking` with which a v1beta1 class overrules it.
    of_kubeadm: &'static str,
    /// What kubeadm uses if neither is set.
    default: Option<&'static str>,
}

const FIELDS: [Field; 3] = [
    Field {
        path: PODS,
        names: ("pod-range", "range for Pods"),
        of_kubeadm: "podSubnet",
        default: None,
    },
    Field {
        path: SERVICES,
        names: ("service-range", "range for Services"),
        of_kubeadm: "serviceSubnet",
        default: Some("10.96.0.0/12"),
    },
    Field {
        path: "spec.clusterNetwork.serviceDomain",
        names: ("service-domain", "domain"),
        of_kubeadm: "dnsDomain",
        default: Some("cluster.local"),
    },
];

pub(super) fn check(old: Option<&State>, new: &State, findings: &mut Vec<Finding>) {
    // A running cluster's ranges cannot be fixed, so only a new overlap is reported.
    if let Some((pods, services)) = overlap(new).filter(|pair| old.and_then(overlap) != Some(*pair))
    {
        let message = format!("{services} overlaps the range for Pods, {pods}");
        findings.push(OVERLAP.at(new.place(SERVICES), message));
    }
    if let Some(old) = old.filter(|old| old.may_be_running()) {
        findings.extend(FIELDS.iter().filter_map(|field| field.check(old, new)));
    }
}

impl Field {
    fn check(&self, old: &State, new: &State) -> Option<Finding> {
        let [was, is] = [old, new].map(|state| self.written(state));
        // Either side shows what kind of control plane it is, since that cannot change.
        let kubeadm = [old, new].map(|state| state.object("KubeadmControlPlane"));
        let default = self.default.filter(|_| kubeadm.iter().any(Option::is_some));
        let [from, to] = [(&was, kubeadm[0]), (&is, kubeadm[1])].map(|(written, control_plane)| {
            let of_class = (control_plane.or(kubeadm[0]).or(kubeadm[1])).and_then(|object| {
                let configuration = &object["spec"]["kubeadmConfigSpec"]["clusterConfiguration"];
                text(&configuration["networking"][self.of_kubeadm])
            });
            let given = of_class.map(|list| normalised(list.split(',')));
            given.or(written.clone()).or(default.map(str::to_owned))
        });
        // If the cluster's current value is unknown, a first value may only repeat it, so it is
        // allowed.
        let from = from.filter(|from| Some(from) != to.as_ref())?;
        let (subject, name) = self.names;
        let fate = to.as_ref().map_or("be removed".to_owned(), |to| {
            format!("change from {from} to {to}")
        });
        let place = new.place(if was == is {
            "spec.topology"
        } else {
            self.path
        });
        let refusal = CHANGED.at(place, format!("a running cluster's {name} cannot {fate}"));
        let change = (subject, to.as_deref().unwrap_or(consent::NONE));
        let precondition =
            "create a new Cluster, or, once you have made this change inside the workload cluster";
        consent::require(new, change, precondition, refusal)
    }

    fn written(&self, state: &State) -> Option<String> {
        let value = json::get(state.cluster, self.path)?;
        let values = value.as_array().map_or(std::slice::from_ref(value), |v| v);
        Some(normalised(values.iter().filter_map(text))).filter(|text| !text.is_empty())
    }
}

/// Puts each range and domain in canonical form, and joins the ranges of two IP families with `+`.
fn normalised<'a>(values: impl Iterator<Item = &'a str>) -> String {
    let spell = |value: &str| match value.parse::<IpNet>() {
        Ok(range) => range.trunc().to_string(),
        Err(_) => value.trim_end_matches('.').to_ascii_lowercase(),
    };
    values.map(str::trim).map(spell).join("+")
}

/// A range for Pods, and one for Services that overlaps it.
fn overlap(state: &State) -> Option<(IpNet, IpNet)> {
    let ranges = |field| -> Vec<IpNet> {
        let blocks = json::get(state.cluster, field).map_or(&[][..], json::items);
        let parse = |block: &Value| block.as_str()?.parse().ok();
        blocks.iter().filter_map(parse).collect()
    };
    let mut pairs = ranges(PODS).into_iter().cartesian_product(ranges(SERVICES));
    pairs.find(|(a, b)| a.contains(b) || b.contains(a))
}
