//! Settings that would hand a credential to someone who should not have it.

use serde::Deserialize;
use serde_json::Value;

use super::State;
use super::state::Setting;
use crate::base::finding::{Code, FieldPath, Finding, Owner, Place};
use crate::base::json;
use crate::base::scalars::RegistryUrl;
use crate::capi::labels::DEPLOYMENT_NAME;
use crate::capi::{Group, Object};
use crate::engine::generators::containerd::registry_credentials;
use crate::engine::rules::{entries, text, user_data};
use crate::engine::variables::FileSource;
use crate::engine::variables::addons::NUTANIX_CCM;
use crate::engine::variables::host::FILES;
use crate::engine::variables::node::PROXY;
use crate::engine::variables::nutanix::PRISM_CENTRAL;
use crate::engine::variables::registries::{IMAGE_REGISTRIES, MIRROR};
use crate::engine::variables::secret_keys::{ANNOTATION, Key, Record};

pub(super) const CCM_SHARES_ACCOUNT: Code = Code::error(
    "ccm-shares-account",
    "`addons.ccm` names the Prism Central account that creates and deletes machines. The CCM's \
     Secret is copied into the workload cluster, whose administrators could then delete any \
     machine in Prism Central.",
)
.at_admission();

pub(super) const OVER_HTTP: Code = Code::error(
    "login-over-http",
    "A registry or a mirror has a login and an `http://` URL, so the password would cross the \
     network unencrypted. A registry on the node's own loopback address may use `http://` with a \
     login.",
)
.at_admission();

pub(super) const IN_USER_DATA: Code = Code::error(
    "login-in-user-data",
    "A registry's or a proxy's login, or a file from a Secret, goes into EC2 user data as plain \
     text, and the machine template lets any Pod read that from the instance metadata service. \
     Only `httpTokens: required` with a hop limit of 1 keeps Pods out, apart from those on the \
     host's network.",
)
.at_admission();

pub(super) fn check(state: &State, findings: &mut Vec<Finding>) {
    findings.extend(ccm(state));
    let is_open_template = |object: &Value| is_open(&object["spec"]["template"]["spec"]);
    let has_open_machines = state.objects.iter().any(is_open_template);
    for (owner, entry) in state.view().groups() {
        let group = (&owner, entry);
        for (url, place) in registry_logins(state, group) {
            if url.is_http() && !url.is_loopback() {
                let message = format!("the login for {} would be sent over http://", url.host());
                let help = "use https://, with the registry's CA as ca.crt in the Secret";
                findings.push(OVER_HTTP.at(place, message).help(help));
            }
        }
        if has_open_machines {
            findings.extend(in_user_data(state, group));
        }
    }
}

/// `place` names the CCM's Secret.
pub(crate) fn shared_account(place: Place) -> Finding {
    let message = "the CCM cannot use the Prism Central account that manages machines";
    let help = "name a Secret with a read-only account, because the Secret is copied to \
        kube-system in the workload cluster";
    CCM_SHARES_ACCOUNT.at(place, message).help(help)
}

/// The same account in two different Secrets is detected by the code that reads the Secrets.
fn ccm(state: &State) -> Option<Finding> {
    let [ccm, machines] = [NUTANIX_CCM.definition, PRISM_CENTRAL.definition]
        .map(|variable| state.variable(&variable, "credentials.secretRef.name"));
    let install = state.variable(&NUTANIX_CCM.definition, "install").value;
    let is_shared = ccm.value? == machines.value? && install.is_none_or(|install| install == true);
    is_shared.then(|| shared_account(ccm.place))
}

/// Each registry of a group that has a login, and the place that names its Secret. A Secret that
/// the Cluster's annotation does not list yet is assumed to hold a login.
fn registry_logins<'a>(state: &State<'a>, group: (&Owner, Group<'a>)) -> Vec<(RegistryUrl, Place)> {
    let record = Object(state.cluster)
        .annotation(ANNOTATION)
        .unwrap_or_default();
    let Record(record) = serde_json::from_str(record).unwrap_or_default();
    let listed = state.variable_for(group, &IMAGE_REGISTRIES.definition, "");
    let listed = entries(listed.value.unwrap_or(&Value::Null));
    let listed = listed.map(|(n, _)| (IMAGE_REGISTRIES.definition, FieldPath::default().index(n)));
    let login = |(variable, entry): (_, FieldPath)| {
        let [url, secret] = ["url", "credentials.secretRef.name"]
            .map(|field| state.variable_for(group, &variable, entry.clone().join(field)));
        let keys = record.get(text(secret.value?)?);
        keys.is_none_or(|keys| keys.contains(&Key::Password))
            .then_some((RegistryUrl::deserialize(url.value?).ok()?, secret.place))
    };
    let mirror = (MIRROR.definition, FieldPath::default());
    listed.chain([mirror]).filter_map(login).collect()
}

fn in_user_data<'a>(state: &State<'a>, group: (&Owner, Group<'a>)) -> Vec<Finding> {
    let Some((_, bootstrap)) = templates(state, group.0).filter(|(machine, _)| is_open(machine))
    else {
        return Vec::new();
    };
    let logins = registry_credentials::secret_name(Object(state.cluster).name());
    // On EKS a machine identity, or a Secret with only a CA, adds no such file.
    let mut files = json::items(&bootstrap["files"]).iter();
    let has_logins = files.any(|file| file["contentFrom"]["secret"]["name"] == logins);
    let registries = registry_logins(state, group).into_iter();
    let registries = registries.filter(|_| has_logins).map(|(_, place)| place);
    let proxies =
        ["http", "https"].map(|field| state.variable_for(group, &PROXY.definition, field));
    let has_login = |proxy: &Setting| proxy.value.and_then(text).is_some_and(|t| t.contains('@'));
    let proxies = proxies
        .into_iter()
        .filter(has_login)
        .map(|proxy| proxy.place);
    let copies = FileSource::prefix(Object(state.cluster).name());
    let is_secret =
        |file: &Value| json::text_at(file, "contentFrom.secret.name").starts_with(&copies);
    let has_secret = json::items(&bootstrap["files"]).iter().any(is_secret);
    let files = has_secret.then(|| state.variable_for(group, &FILES.definition, "").place);
    let refuse = |place| {
        let message = "any Pod could read this login in the machine's user data";
        let help = "use a class whose AWSMachineTemplate has instanceMetadataOptions with \
                    httpTokens: required and httpPutResponseHopLimit: 1";
        let finding = IN_USER_DATA.at(place, message);
        finding.help(help).affecting(group.0)
    };
    registries.chain(proxies).chain(files).map(refuse).collect()
}

/// The machine template and the bootstrap configuration of a group whose machines are on EC2.
fn templates<'a>(state: &State<'a>, owner: &Owner) -> Option<(&'a Value, &'a Value)> {
    let follow = |reference: &Value| {
        let mut objects = state.objects.iter();
        let object = objects.find(|object| {
            object["kind"] == reference["kind"] && object["metadata"]["name"] == reference["name"]
        });
        Some(&object?["spec"]["template"]["spec"])
    };
    let (machine, bootstrap) = if let Owner::Pool { kind, name } = owner {
        let pool = state.objects.iter().find(|object| {
            object["kind"] == *kind && object["metadata"]["labels"][DEPLOYMENT_NAME] == *name
        });
        let spec = &pool?["spec"]["template"]["spec"];
        let bootstrap = follow(&spec["bootstrap"]["configRef"])?;
        (&spec["infrastructureRef"], bootstrap)
    } else {
        let spec = &state.object("KubeadmControlPlane")?["spec"];
        // v1beta2 has one more level than v1beta1.
        let template = &spec["machineTemplate"];
        let template = template.get("spec").unwrap_or(template);
        (&template["infrastructureRef"], &spec["kubeadmConfigSpec"])
    };
    (machine["kind"] == "AWSMachineTemplate").then_some((follow(machine)?, bootstrap))
}

/// Whether the user data is plain text that Pods can read. The hop limit only stops Pods from
/// getting a token, and by default the AWS provider does not require a token.
fn is_open(machine: &Value) -> bool {
    let options = &machine["instanceMetadataOptions"];
    let is_closed = options["httpEndpoint"] == "disabled"
        || (options["httpTokens"] == "required"
            && options["httpPutResponseHopLimit"].as_u64().unwrap_or(1) <= 1);
    user_data::goes_to_ec2(machine) && !is_closed
}
