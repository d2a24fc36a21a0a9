//! What an add-on may know of its Cluster.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Map, Value, json};

use super::charts::WITHHELD;
use super::release::{Halt, Release};
use crate::base::finding::{Code, FieldPath, Finding, Place};
use crate::base::gotemplate::Template;
use crate::base::json::text;
use crate::base::yaml;
use crate::capi::Cluster;
use crate::capi::kind::Kind;
use crate::capi::labels::CLUSTER_NAME_LABEL;
use crate::engine::rules::addons::INVALID;
use crate::engine::variables::{Config, Credentials, NetworkBuiltin, Variable};
use crate::resources::plan::{Observed, Subject, prism};
use crate::resources::secrets::{self, PrismLogin, REDACTED};

pub(super) const VALUES_NOT_GIVEN: Code = Code::warning(
    "values-not-given",
    "`addons.cni.values` names a ConfigMap that is not in the input, so the network add-on is \
     neither checked nor shown.",
);

/// A placeholder for values that only a running cluster has, such as the random part of a name.
pub(super) const UNKNOWN: &str = "xxxxx";
const VALUES_KEY: &str = "values.yaml";

pub(super) struct Site<'a> {
    pub(super) subject: &'a Subject<'a>,
    pub(super) observed: &'a Observed,
    /// The Cluster's own `clusterConfig`. Overrides are ignored.
    pub(super) config: &'a Config,
    pub(super) network: NetworkBuiltin,
}

impl<'a> Site<'a> {
    pub(super) fn get<T: 'static>(&self, variable: &Variable<T>) -> Option<&'a T> {
        self.config.cluster_value(variable)
    }

    pub(super) fn provider(&self) -> &'static str {
        self.subject.provider.name
    }

    /// The host and the port of the Cluster's endpoint. Nothing is written until the Cluster has
    /// one.
    pub(super) fn endpoint(&self) -> (&str, u64) {
        let endpoint = self.subject.endpoint.as_ref();
        endpoint.map_or((UNKNOWN, 6443), |(host, port)| (host, *port))
    }

    pub(super) fn api_server_url(&self) -> String {
        match self.endpoint() {
            (host, port) if host.contains(':') => format!("https://[{host}]:{port}"),
            (host, port) => format!("https://{host}:{port}"),
        }
    }

    /// The `spec` of the NutanixCluster, which has what the class set as well as the variables.
    pub(super) fn nutanix_cluster(&self) -> Result<&'a Value, Halt> {
        let name = Cluster(self.subject.object).infrastructure_name();
        let found = name.and_then(|name| self.observed.get(Kind::NUTANIX_CLUSTER, name));
        Ok(&found.ok_or(Halt::Wait("the NutanixCluster"))?["spec"])
    }

    /// Prism Central's CAs in base64, given the NutanixCluster's `spec`.
    pub(super) fn trust_bundle(
        &self,
        release: &Release,
        spec: &Value,
    ) -> Result<Option<String>, Finding> {
        let pem = super::nutanix_ccm::trust_bundle(self.subject, self.observed, spec);
        let pem = pem.map_err(|fault| WITHHELD.at(release.place.clone(), fault))?;
        Ok(pem.map(|pem| BASE64_STANDARD.encode(pem)))
    }

    /// Refuses the Prism Central account that manages machines, since an add-on's Secret is copied
    /// into the workload cluster.
    pub(super) fn check_account(&self, username: &[u8]) -> Result<(), &'static str> {
        let secret = prism::secret(&self.subject.configs)
            .and_then(|(name, _)| self.observed.get(Kind::SECRET, name));
        let machines = secret.and_then(|secret| PrismLogin::of(secret).ok()?.username);
        if machines == Some(String::from_utf8_lossy(username).to_lowercase()) {
            return Err(
                "has the Prism Central account that manages machines, and would be copied into the \
                        workload cluster, so give this add-on an account of its own",
            );
        }
        Ok(())
    }

    pub(super) fn control_plane(&self, kind: Kind) -> Result<&'a Value, Halt> {
        let own = [(CLUSTER_NAME_LABEL, self.subject.cluster.name.as_str())];
        let found = self.observed.labelled(kind, &own).first();
        found.ok_or(Halt::Wait("the control plane"))
    }

    /// The place of `field` in the variable of `release`.
    pub(super) fn place(&self, release: &Release, field: impl Into<FieldPath>) -> Place {
        self.config.place(release.field.clone().join(field))
    }

    pub(super) fn refuse(
        &self,
        release: &Release,
        field: &str,
        message: impl Into<String>,
    ) -> Finding {
        INVALID.of_field(self.place(release, field), message)
    }

    /// The `type` and the `data` of the user's Secret at `field`, which must have `keys` and pass
    /// `check`.
    pub(super) fn secret(
        &self,
        release: &mut Release,
        (field, named): (FieldPath, &Credentials),
        keys: &[&str],
        check: impl FnOnce(&Value) -> Result<(), &'static str>,
    ) -> Result<Value, Finding> {
        let name = &named.secret_ref.name;
        release.inputs.push((Kind::SECRET, name.clone()));
        let invalid = |fault: &str| {
            let place = self.config.place(field.clone().join("secretRef.name"));
            secrets::invalid(name, place, fault)
        };
        let Some(secret) = self.observed.get(Kind::SECRET, name) else {
            return if self.subject.is_offline {
                Ok(json!({"data": REDACTED}))
            } else {
                Err(invalid(secrets::ABSENT))
            };
        };
        let lacks = |key: &&&str| secrets::entry(secret, key).is_none_or(|value| value.is_empty());
        if let Some(key) = keys.iter().find(lacks) {
            return Err(invalid(&format!("has no key {key}")));
        }
        check(secret).map_err(invalid)?;
        Ok(content(secret))
    }

    /// The values in the user's ConfigMap `name`, a Go template that is given `data`.
    pub(super) fn templated_values(
        &self,
        release: &mut Release,
        name: &str,
        data: &Value,
    ) -> Result<Value, Finding> {
        const FIELD: &str = "values.sourceRef.name";
        release.inputs.push((Kind::CONFIG_MAP, name.to_owned()));
        let place = self.place(release, FIELD);
        let invalid =
            |fault: String| INVALID.at(place.clone(), format!("ConfigMap {name:?} {fault}"));
        let Some(config_map) = self.observed.get(Kind::CONFIG_MAP, name) else {
            return Err(if self.subject.is_offline {
                let message = format!("ConfigMap {name:?} is not in the input");
                VALUES_NOT_GIVEN.at(place, message).help("add it with -f")
            } else {
                invalid(secrets::ABSENT.to_owned())
            });
        };
        let source = config_map["data"].get(VALUES_KEY);
        let source = source.ok_or_else(|| invalid(format!("has no key {VALUES_KEY}")))?;
        let rendered =
            Template::helm_values(text(source)).and_then(|template| template.render(data));
        let rendered =
            rendered.map_err(|error| invalid(format!("has a template that fails: {error}")))?;
        match yaml::value_from_str(&rendered) {
            Ok(Value::Null) => Ok(json!({})),
            Ok(values) if values.is_object() => Ok(values),
            Ok(_) => Err(invalid(
                "has a template whose output is not a YAML mapping".to_owned(),
            )),
            Err(error) => Err(invalid(format!(
                "has a template whose output is not YAML: {error}"
            ))),
        }
    }
}

/// A Secret's `type`, and all of its entries as `data`.
pub(super) fn content(secret: &Value) -> Value {
    let keys = ["data", "stringData"]
        .into_iter()
        .filter_map(|map| secret[map].as_object());
    let encode = |key: &String| {
        Some((
            key.clone(),
            BASE64_STANDARD.encode(secrets::entry(secret, key)?).into(),
        ))
    };
    let data: Map<_, _> = keys.flat_map(Map::keys).filter_map(encode).collect();
    json!({"type": secret["type"].as_str().unwrap_or("Opaque"), "data": data})
}
