//! The two Secrets with which API servers reach the user's own etcd.
//!
//! Cluster API never creates them, and does not notice a missing key.

use std::rc::Rc;

use serde_json::{Value, json};

use crate::base::finding::Place;
use crate::capi::kind::Kind;
use crate::engine::variables::etcd::EXTERNAL;
use crate::engine::variables::{ClusterBuiltin, Config};
use crate::resources::plan::{Observed, Plan, Subject};
use crate::resources::secrets;

/// How the name of the Secret with the API servers' client certificate ends.
pub(super) const CLIENT_SECRET: &str = "apiserver-etcd-client";

/// A Secret's key, and how the first line of what it must hold ends.
type Entry = (&'static str, &'static str);

const CERTIFICATE: Entry = ("tls.crt", "CERTIFICATE-----");
const KEY: Entry = ("tls.key", "PRIVATE KEY-----");

pub(crate) struct Certificate {
    pub(crate) name: String,
    /// The variable that needs it.
    pub(crate) place: Place,
    entries: &'static [Entry],
    help: &'static str,
}

impl Certificate {
    /// A stand-in for either Secret, for when the real one cannot be read.
    pub(crate) fn assumed_secret() -> Value {
        json!({"stringData": Value::from_iter([CERTIFICATE, KEY])})
    }

    fn fault(&self, secret: Option<&Value>) -> Option<String> {
        let Some(secret) = secret else {
            return Some(secrets::ABSENT.to_owned());
        };
        self.entries.iter().find_map(|(key, marker)| {
            let Some(value) = secrets::entry(secret, key) else {
                return Some(format!("has no {key}"));
            };
            let is_pem = String::from_utf8_lossy(&value).contains(marker);
            let content = marker.trim_end_matches('-').to_lowercase();
            (!is_pem).then(|| format!("has no PEM {content} in {key}"))
        })
    }
}

/// The Secrets that external etcd needs. There are none unless the control plane has
/// `etcd.external`.
pub(crate) fn certificates(cluster: &ClusterBuiltin, configs: &[Rc<Config>]) -> Vec<Certificate> {
    let config = Config::of_control_plane(configs);
    let Some(config) = config.filter(|c| c.cluster_value(&EXTERNAL).is_some()) else {
        return Vec::new();
    };
    let certificate = |suffix, entries, help| Certificate {
        name: format!("{}-{suffix}", cluster.name),
        place: config.place(EXTERNAL.definition.path.into()),
        entries,
        help,
    };
    vec![
        certificate(
            "etcd",
            &[CERTIFICATE],
            "put etcd's CA certificate in tls.crt",
        ),
        certificate(
            CLIENT_SECRET,
            &[CERTIFICATE, KEY],
            "put the API servers' client certificate in tls.crt, and its key in tls.key",
        ),
    ]
}

pub(super) fn plan(subject: &Subject, observed: &Observed, plan: &mut Plan) {
    for certificate in certificates(&subject.cluster, &subject.configs) {
        let fault = certificate.fault(observed.get(Kind::SECRET, &certificate.name));
        let Certificate {
            name, place, help, ..
        } = certificate;
        if let Some(fault) = fault {
            let finding = secrets::invalid(&name, place, &fault);
            plan.findings.push(finding.help(help));
        }
        plan.to_label.insert(name);
    }
}
