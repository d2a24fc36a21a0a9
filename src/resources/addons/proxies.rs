//! The HelmChartProxies that concern a Cluster, whether ours or someone else's.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use kube::core::{Selector, SelectorExt};
use serde::Deserialize;
use serde_json::Value;

use crate::capi::Object;
use crate::capi::kind::Kind;
use crate::capi::labels::{ADDON_LABEL, CLUSTER_NAME_LABEL};
use crate::capi::reader::Labels;
use crate::resources::plan::{Observed, Query, Scope, Select, Subject, is_owned_by};

/// With `"true"`, topopatch takes over the add-ons that CAREN installed.
pub(crate) const ADOPT: &str = "topopatch.io/adopt-addons";
/// A label on an autoscaler's proxy, which is in the management Cluster's namespace. Its value is
/// the id of the Cluster that the autoscaler scales.
pub(crate) const SCALES_LABEL: &str = "topopatch.io/scales";

pub(crate) fn ours<'o>(
    subject: &Subject,
    observed: &'o Observed,
) -> impl Iterator<Item = &'o Value> + use<'o> {
    let labelled = observed.labelled(
        Kind::HELM_CHART_PROXY,
        &[(CLUSTER_NAME_LABEL, &subject.cluster.name)],
    );
    labelled.iter().filter(|proxy| is_ours(proxy))
}

pub(crate) fn is_ours(proxy: &Value) -> bool {
    Object(proxy).label(ADDON_LABEL).is_some()
}

/// The proxies of others that select the Cluster. Leaving ours out keeps the list short in a large
/// namespace.
pub(crate) fn foreign<'o>(subject: &Subject, observed: &'o Observed) -> Vec<&'o Value> {
    let query = Query::new(Kind::HELM_CHART_PROXY, Select::Without(ADDON_LABEL));
    let selects_it = |proxy: &&Value| {
        let mut labels = labels(subject.object);
        // A new Cluster is about to get this label.
        labels.insert(CLUSTER_NAME_LABEL.into(), subject.cluster.name.clone());
        selects(&proxy["spec"]["clusterSelector"], &labels)
    };
    observed.ask(query).iter().filter(selects_it).collect()
}

/// Whether the Cluster lets us take over a foreign proxy. A proxy that `owner` does not own may
/// serve other Clusters too.
pub(crate) fn may_adopt(subject: &Subject, proxy: &Value, owner: &Value) -> bool {
    is_adopting(subject) && is_owned_by(proxy, owner)
}

pub(crate) fn is_adopting(subject: &Subject) -> bool {
    Object(subject.object).annotation(ADOPT) == Some("true")
}

/// The proxy of the Cluster's autoscaler: ours, or else CAREN's.
pub(crate) fn autoscaler<'o>(subject: &Subject, observed: &'o Observed) -> Option<&'o Value> {
    let home = subject.autoscaler.management_cluster.as_ref()?;
    let ask = |select| {
        let query = Query::new(Kind::HELM_CHART_PROXY, select);
        let found = observed.ask(query.within(Scope::Namespace(home.namespace.clone())));
        // A tenant writes the annotation that names CAREN's proxy, and must not reach another
        // tenant's proxy.
        (found.iter()).find(|proxy| proxy["spec"]["namespace"] == subject.cluster.namespace)
    };
    let ours = ask(Select::labelled(&[(SCALES_LABEL, &subject.id())]));
    ours.or_else(|| ask(Select::Named(carens_autoscaler(subject)?)).filter(|proxy| !is_ours(proxy)))
}

/// The name of CAREN's proxy, release or ClusterResourceSet for the Cluster's autoscaler.
pub(crate) fn carens_autoscaler(subject: &Subject) -> Option<String> {
    let uuid = Object(subject.object).annotation("caren.nutanix.com/cluster-uuid")?;
    Some(format!("ca-{uuid}"))
}

pub(crate) fn labels(object: &Value) -> Labels {
    Labels::deserialize(&object["metadata"]["labels"]).unwrap_or_default()
}

pub(crate) fn selects(selector: &Value, labels: &Labels) -> bool {
    let selector = LabelSelector::deserialize(selector).unwrap_or_default();
    Selector::try_from(selector).is_ok_and(|selector| selector.matches(labels))
}
