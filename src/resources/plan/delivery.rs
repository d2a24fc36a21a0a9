//! How the CCM reaches a cluster: a Secret, a ConfigMap, and a ClusterResourceSet that lists both.
//!
//! The three are planned together or not at all. A ClusterResourceSet skips a resource that is
//! missing, so the CCM would otherwise arrive without its credentials.

use std::rc::Rc;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use kube::core::{Selector, SelectorExt};
use serde::Deserialize;
use serde_json::{Value, json};

use super::write::is_owned_by;
use super::{Kind, Observed, Plan, Subject};
use crate::base::finding::{Code, FieldPath, Finding, Owner, Place};
use crate::base::json::text;
use crate::capi::Object;
use crate::capi::labels::{CLUSTER_NAME_LABEL, OWN_NAME_LABEL};
use crate::capi::reader::Labels;
use crate::engine::item::Base;
use crate::engine::rules::change::shared_account;
use crate::engine::rules::nutanix::ccm_credentials;
use crate::engine::variables::addons::{NUTANIX_CCM, NutanixCcm};
use crate::engine::variables::nutanix::{ENDPOINT, PRISM_CENTRAL};
use crate::engine::variables::{ClusterBuiltin, Config};
use crate::resources::addons::nutanix_ccm::{self, Credentials, Settings};
use crate::resources::secrets::{self, DesiredSecret, INVALID_SECRET};

pub(super) const CCM_WITHHELD: Code = Code::warning(
    "ccm-withheld",
    "The Cluster asks for the Nutanix cloud controller manager, and topopatch does not deliver it: \
     a HelmChartProxy installs it already, or the NutanixCluster lacks something that it needs.",
);

/// The name of the CCM's Helm chart.
const CHART: &str = "nutanix-cloud-provider";

#[derive(Default)]
pub(super) enum Delivery {
    /// Whatever was delivered stays as it is.
    #[default]
    Unchanged,
    /// The objects to delete, in order. The CCM itself stays in the workload cluster.
    Stopped([(Kind, String); 3]),
    /// The Secret, then the ConfigMap and the set.
    Wanted(DesiredSecret, [Value; 2]),
}

/// The Secret that the CCM's credentials come from, and the place that names it.
pub(crate) fn ccm_secret(configs: &[Rc<Config>]) -> Option<(&str, Place)> {
    let (config, variable) = asked_for(configs)?;
    let name = &variable.credentials.as_ref()?.secret_ref.name;
    Some((name, place(config, "credentials.secretRef.name")))
}

/// The Secret with the account that manages the Cluster's machines.
pub(crate) fn machines_secret(configs: &[Rc<Config>]) -> Option<&str> {
    let (config, _) = asked_for(configs)?;
    let prism = config.cluster_value(&PRISM_CENTRAL)?;
    Some(&prism.credentials.secret_ref.name)
}

/// The set for a Secret and a ConfigMap that are there already, while no new ones can be made.
pub(super) fn set_of_delivered(subject: &Subject, observed: &Observed) -> Option<Value> {
    let [_, resources @ ..] = names(&subject.cluster);
    let is_ours = |(kind, name): &(Kind, String)| {
        let object = observed.get(*kind, name);
        object.is_some_and(|object| is_owned_by(object, subject.object))
    };
    (subject.provider.name == Base::NUTANIX && resources.iter().all(is_ours)).then(|| set(subject))
}

pub(super) fn plan(subject: &Subject, observed: &Observed, plan: &mut Plan) {
    if subject.provider.name != Base::NUTANIX {
        return;
    }
    let stopped = || Delivery::Stopped(names(&subject.cluster));
    let Some((config, variable)) = asked_for(&subject.configs) else {
        plan.delivery = stopped();
        return;
    };
    let source = ccm_secret(&subject.configs);
    plan.to_label
        .extend(source.map(|(name, _)| name.to_owned()));
    if let Some(proxy) = installing_proxy(subject, observed) {
        let message = format!("HelmChartProxy {proxy} installs this cluster's CCM");
        let help =
            "to hand the CCM over, delete the HelmChartProxy; to keep it, set install: false";
        let finding = CCM_WITHHELD.at(place(config, ""), message);
        plan.findings.push(finding.help(help));
        plan.delivery = stopped();
        return;
    }
    match deliver(subject, observed, config, variable) {
        Ok(delivery) => plan.delivery = delivery,
        Err(finding) => plan.findings.push(finding),
    }
}

fn deliver(
    subject: &Subject,
    observed: &Observed,
    config: &Config,
    variable: &NutanixCcm,
) -> Result<Delivery, Finding> {
    let (name, named_at) = ccm_secret(&subject.configs)
        .ok_or_else(|| ccm_credentials::not_named(place(config, "")))?;
    let credentials = (observed.get(Kind::SECRET, name).ok_or(secrets::ABSENT))
        .and_then(Credentials::of)
        .map_err(|fault| INVALID_SECRET.at(named_at.clone(), format!("Secret {name:?} {fault}")))?;
    let machines =
        machines_secret(&subject.configs).and_then(|name| observed.get(Kind::SECRET, name));
    if machines.is_some_and(|secret| credentials.is_account_of(secret)) {
        return Err(shared_account(named_at));
    }

    let reference = &subject.object["spec"]["infrastructureRef"];
    let name = reference["name"].as_str();
    let Some(infrastructure) = name.and_then(|name| observed.get(Kind::NUTANIX_CLUSTER, name))
    else {
        // Until it exists, neither does a cluster to deliver to.
        return Ok(Delivery::Unchanged);
    };
    let infrastructure = &infrastructure["spec"];
    let withheld = |message: String| CCM_WITHHELD.at(place(config, ""), message);
    let endpoint = config.cluster_value(&ENDPOINT);
    let settings = Settings {
        image: variable.image.as_deref(),
        infrastructure,
        trust_bundle: trust_bundle(subject, observed, infrastructure).map_err(withheld)?,
        virtual_ip: endpoint.and_then(|e| e.virtual_ip.as_ref()?.address()?.ip()),
    };
    let hosts = ["/prismCentral/address", "/controlPlaneEndpoint/host"];
    if (hosts.iter()).any(|host| infrastructure.pointer(host).map_or("", text).is_empty()) {
        let message = "the NutanixCluster lacks its prismCentral or its controlPlaneEndpoint";
        return Err(withheld(message.to_owned()));
    }
    let manifests =
        nutanix_ccm::manifests(&settings).map_err(|error| withheld(error.to_string()))?;
    Ok(objects(subject, &credentials, &manifests))
}

fn set(subject: &Subject) -> Value {
    let cluster = &subject.cluster;
    let [(_, set), (_, config_map), (_, secret)] = names(cluster);
    json!({
        // Cluster API moved both groups to v1beta2 in one release.
        "apiVersion": format!("addons.{}", text(&subject.object["apiVersion"])),
        "kind": Kind::RESOURCE_SET.name,
        "metadata": secrets::metadata(cluster, &set),
        "spec": {
            "strategy": "Reconcile",
            "clusterSelector": {"matchLabels": {OWN_NAME_LABEL: cluster.name}},
            "resources": [
                {"kind": "Secret", "name": secret},
                {"kind": "ConfigMap", "name": config_map},
            ],
        },
    })
}

fn objects(subject: &Subject, credentials: &Credentials, manifests: &Value) -> Delivery {
    let cluster = &subject.cluster;
    let [_, (_, config_map), (_, secret)] = names(cluster);
    let config_map = json!({
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": secrets::metadata(cluster, &config_map),
        "data": manifests,
    });
    let outline = Credentials::redacted_manifest();
    let secret = DesiredSecret::resource_set(secret, credentials.manifest(), outline);
    Delivery::Wanted(secret, [config_map, set(subject)])
}

fn names(cluster: &ClusterBuiltin) -> [(Kind, String); 3] {
    let name = format!("{}-nutanix-ccm", cluster.name);
    [
        (Kind::RESOURCE_SET, name.clone()),
        (Kind::CONFIG_MAP, name.clone()),
        (Kind::SECRET, name + "-credentials"),
    ]
}

/// A cluster has one CCM, so no override counts.
fn asked_for(configs: &[Rc<Config>]) -> Option<(&Config, &NutanixCcm)> {
    let mut own = configs.iter().filter(|c| c.set_by == Owner::Cluster);
    own.find_map(|config| Some((&**config, config.cluster_value(&NUTANIX_CCM)?)))
        .filter(|(_, variable)| variable.is_installed())
}

fn place(config: &Config, field: &str) -> Place {
    config.place(FieldPath::from(NUTANIX_CCM.definition.path).join(field))
}

fn trust_bundle(
    subject: &Subject,
    observed: &Observed,
    spec: &Value,
) -> Result<Option<String>, String> {
    let bundle = &spec["prismCentral"]["additionalTrustBundle"];
    if bundle["kind"] != "ConfigMap" {
        let pem = text(&bundle["data"]);
        return Ok((!pem.is_empty()).then(|| pem.to_owned()));
    }
    let (name, namespace) = (text(&bundle["name"]), text(&bundle["namespace"]));
    let is_near = namespace.is_empty() || namespace == subject.cluster.namespace;
    let found = is_near
        .then(|| observed.get(Kind::CONFIG_MAP, name))
        .flatten();
    let pem = found.and_then(|config_map| {
        // A ConfigMap's two maps are a Secret's under other names.
        let maps = json!({"stringData": config_map["data"], "data": config_map["binaryData"]});
        String::from_utf8(secrets::entry(&maps, "ca.crt")?).ok()
    });
    pem.map(Some).ok_or_else(|| {
        format!("Prism Central's CA is not in a ConfigMap {name:?} of the Cluster's namespace")
    })
}

/// Two owners of one Deployment would undo each other's changes.
fn installing_proxy<'s>(subject: &Subject, observed: &'s Observed) -> Option<&'s str> {
    let cluster = &subject.object["metadata"];
    let proxy = observed
        .labelled(Kind::HELM_CHART_PROXY, &[])
        .iter()
        .find(|proxy| {
            proxy["spec"]["chartName"] == CHART
                && selects(&proxy["spec"]["clusterSelector"], cluster)
        });
    proxy.map(|object| Object(object).name())
}

fn selects(selector: &Value, metadata: &Value) -> bool {
    let mut labels = Labels::deserialize(&metadata["labels"]).unwrap_or_default();
    // A new Cluster is about to get this one.
    labels.insert(CLUSTER_NAME_LABEL.into(), text(&metadata["name"]).into());
    let selector = LabelSelector::deserialize(selector).unwrap_or_default();
    Selector::try_from(selector).is_ok_and(|selector| selector.matches(&labels))
}
