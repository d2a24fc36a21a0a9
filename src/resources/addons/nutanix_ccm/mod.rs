//! The Nutanix cloud controller manager (CCM).

mod credentials;
mod manifests;

use std::net::IpAddr;
use std::rc::Rc;

use serde_json::{Value, json};

use super::{Addon, Desired, NamedSecret, Payload, proxies};
use crate::base::finding::{Code, FieldPath, Finding, Owner, Place};
use crate::base::json::text;
use crate::capi::kind::Kind;
use crate::capi::labels::{ADDON_LABEL, CLUSTER_NAME_LABEL};
use crate::capi::{Cluster, Object};
use crate::engine::rules::change::shared_account;
use crate::engine::rules::nutanix::{ccm, ccm_credentials};
use crate::engine::variables::addons::{NUTANIX_CCM, NutanixCcm};
use crate::engine::variables::nutanix::ENDPOINT;
use crate::engine::variables::{Config, Root};
use crate::resources::plan::{Observed, Subject, prism};
use crate::resources::secrets;
use credentials::Credentials;
use manifests::Settings;
pub(super) use manifests::{SECRET, ignored_addresses};

pub(super) const ADDON: Addon = Addon {
    name: "nutanix-ccm",
    variable: NUTANIX_CCM.definition,
    codes: &[&CCM_WITHHELD],
    secrets,
    plan,
};

const CCM_WITHHELD: Code = Code::warning(
    "ccm-withheld",
    "The Cluster asks for the Nutanix cloud controller manager, but topopatch does not install \
     it. Either a HelmChartProxy installs it already, or the NutanixCluster lacks a field that \
     the CCM needs.",
);

const IMAGE: &str = "ghcr.io/nutanix-cloud-native/cloud-provider-nutanix/controller:v0.7.0";
/// This version initialises no node if the name of Prism Central or a Prism Element is not a valid
/// label value.
const FIRST_IMAGE: &str = "ghcr.io/nutanix-cloud-native/cloud-provider-nutanix/controller:v0.6.1";

/// The name of the CCM's Helm chart.
const CHART: &str = "nutanix-cloud-provider";

fn secrets(configs: &[Rc<Config>]) -> Vec<NamedSecret<'_>> {
    let Some((config, variable)) = asked_for(configs) else {
        return Vec::new();
    };
    let Some((name, place)) = own_secret(config, variable) else {
        return Vec::new();
    };
    let stand_in = Credentials::assumed_secret;
    vec![NamedSecret {
        name,
        place,
        stand_in,
    }]
}

fn plan(subject: &Subject, observed: &Observed, findings: &mut Vec<Finding>) -> Desired {
    let Some((config, variable)) = asked_for(&subject.configs) else {
        return Desired::Stopped;
    };
    if is_adopted(subject, observed) {
        return Desired::Stopped;
    }
    // Two owners of one Deployment would undo each other's changes.
    if let Some(proxy) = installing_proxy(subject, observed) {
        let proxy = Object(proxy).name();
        let message = format!("HelmChartProxy {proxy} installs this cluster's CCM");
        let help = if subject.since(2) {
            "to let topopatch manage the CCM, set the annotation topopatch.io/adopt-addons on the \
            Cluster; to keep the HelmChartProxy, set install: false"
        } else {
            "to let topopatch manage the CCM, delete the HelmChartProxy; to keep the \
            HelmChartProxy, set install: false"
        };
        findings.push(CCM_WITHHELD.at(place(config, ""), message).help(help));
        return Desired::Stopped;
    }
    deliver(subject, observed, config, variable).unwrap_or_else(|finding| {
        findings.push(finding);
        Desired::Unchanged
    })
}

fn installing_proxy<'o>(subject: &Subject, observed: &'o Observed) -> Option<&'o Value> {
    let mut all = proxies::ours(subject, observed).chain(proxies::foreign(subject, observed));
    all.find(|proxy| proxy["spec"]["chartName"] == CHART)
}

/// Whether CAREN's Helm release is ours, or is about to be.
pub(super) fn is_adopted(subject: &Subject, observed: &Observed) -> bool {
    let is_ours = |proxy: &Value| {
        Object(proxy).label(ADDON_LABEL) == Some(ADDON.name)
            || (!proxies::is_ours(proxy) && proxies::may_adopt(subject, proxy, subject.object))
    };
    subject.since(2) && installing_proxy(subject, observed).is_some_and(is_ours)
}

/// Returns the CCM's account, or an error if it is the account that manages machines.
pub(super) fn credentials(subject: &Subject, observed: &Observed) -> Result<Credentials, Finding> {
    let named =
        asked_for(&subject.configs).and_then(|(config, variable)| own_secret(config, variable));
    let (name, named_at) = named.ok_or_else(|| {
        ccm_credentials::not_named(Place::Variable {
            set_by: Owner::Cluster,
            name: Root::Cluster.name().to_owned(),
            field: NUTANIX_CCM.definition.path.into(),
        })
    })?;
    let credentials = (observed.get(Kind::SECRET, name).ok_or(secrets::ABSENT))
        .and_then(Credentials::of)
        .map_err(|fault| secrets::invalid(name, named_at.clone(), fault))?;
    let machines =
        prism::secret(&subject.configs).and_then(|(name, _)| observed.get(Kind::SECRET, name));
    if machines.is_some_and(|secret| credentials.is_account_of(secret)) {
        return Err(shared_account(named_at));
    }
    Ok(credentials)
}

pub(super) fn virtual_ip(config: &Config) -> Option<IpAddr> {
    config
        .cluster_value(&ENDPOINT)?
        .virtual_ip
        .as_ref()?
        .address()?
        .ip()
}

fn deliver(
    subject: &Subject,
    observed: &Observed,
    config: &Config,
    variable: &NutanixCcm,
) -> Result<Desired, Finding> {
    let credentials = credentials(subject, observed)?;
    let name = Cluster(subject.object).infrastructure_name();
    let Some(infrastructure) = name.and_then(|name| observed.get(Kind::NUTANIX_CLUSTER, name))
    else {
        // Until this object exists, there is no cluster to deliver to.
        return Ok(Desired::Unchanged);
    };
    let infrastructure = &infrastructure["spec"];
    let withheld = |message: String| CCM_WITHHELD.at(place(config, ""), message);
    let settings = Settings {
        image: variable.image.as_deref().unwrap_or(if subject.since(2) {
            IMAGE
        } else {
            FIRST_IMAGE
        }),
        taints: if subject.since(2) {
            taints(subject, observed)
        } else {
            Vec::new()
        },
        verifies: subject.since(2),
        infrastructure,
        trust_bundle: trust_bundle(subject, observed, infrastructure).map_err(withheld)?,
        virtual_ip: virtual_ip(config),
    };
    let hosts = ["/prismCentral/address", "/controlPlaneEndpoint/host"];
    if (hosts.iter()).any(|host| infrastructure.pointer(host).map_or("", text).is_empty()) {
        let message = "the NutanixCluster lacks its prismCentral or its controlPlaneEndpoint";
        return Err(withheld(message.to_owned()));
    }
    if subject.is_offline && observed.is_incomplete() {
        return Ok(Desired::Unchanged);
    }
    let manifests = manifests::all(&settings).map_err(|error| withheld(error.to_string()))?;
    Ok(Desired::Installed(Payload {
        manifests,
        secret: credentials.manifest(),
        redacted_secret: Credentials::redacted_manifest(),
    }))
}

/// The Secret that the CCM's credentials come from, and the place that names it.
fn own_secret<'a>(config: &Config, variable: &'a NutanixCcm) -> Option<(&'a str, Place)> {
    let name = &variable.credentials.as_ref()?.secret_ref.name;
    Some((name, place(config, "credentials.secretRef.name")))
}

/// The taints of the control plane's nodes, whether from the class or from a variable.
fn taints<'o>(subject: &Subject, observed: &'o Observed) -> Vec<&'o Value> {
    let planes = observed.labelled(
        Kind::CONTROL_PLANE,
        &[(CLUSTER_NAME_LABEL, &subject.cluster.name)],
    );
    planes
        .iter()
        .flat_map(|plane| ccm::blocking_taints(&plane["spec"]))
        .collect()
}

/// A cluster has one CCM, so overrides are ignored.
fn asked_for(configs: &[Rc<Config>]) -> Option<(&Config, &NutanixCcm)> {
    let mut own = configs.iter().filter(|c| c.set_by == Owner::Cluster);
    own.find_map(|config| Some((&**config, config.cluster_value(&NUTANIX_CCM)?)))
        .filter(|(_, variable)| variable.is_installed())
}

fn place(config: &Config, field: &str) -> Place {
    config.place(FieldPath::from(NUTANIX_CCM.definition.path).join(field))
}

pub(super) fn trust_bundle(
    subject: &Subject,
    observed: &Observed,
    spec: &Value,
) -> Result<Option<String>, String> {
    let own = subject
        .configs
        .first()
        .and_then(|config| config.cluster_value(&NUTANIX_CCM));
    if let Some(pem) = own.and_then(|ccm| ccm.trust_bundle.as_ref()) {
        return Ok(Some(pem.0.clone()));
    }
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
        // A ConfigMap has the same two maps as a Secret, under other names.
        let maps = json!({"stringData": config_map["data"], "data": config_map["binaryData"]});
        String::from_utf8(secrets::entry(&maps, "ca.crt")?).ok()
    });
    pem.map(Some).ok_or_else(|| {
        format!("Prism Central's CA is not in a ConfigMap {name:?} of the Cluster's namespace")
    })
}
