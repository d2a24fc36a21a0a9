//! Finds what a Cluster shares with other Clusters of its management cluster, but must not.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::State;
use crate::base::finding::{Code, FieldPath, Finding, ObjectId, Owner, Place, did_you_mean};
use crate::base::json;
use crate::capi::is_cluster;
use crate::engine::rules::{entries, text};
use crate::engine::variables::nutanix::{ENDPOINT, FAILURE_DOMAINS, PRISM_CENTRAL};

pub(super) const ADDRESS_TAKEN: Code = Code::error(
    "address-taken",
    "Two Clusters have the same control plane endpoint, or one has the other's virtual IP. Their \
     nodes would reach the wrong API server. The commands assume that all Clusters in their input \
     are in the same management cluster.",
)
.at_admission();

pub(super) const SECRET_SHARED: Code = Code::error(
    "prism-secret-shared",
    "Two Clusters of one namespace name the same Secret for Prism Central. The Nutanix provider \
     lets only one Cluster own the Secret, so the second Cluster is never provisioned. The \
     provider also deletes the Secret together with the first Cluster.",
)
.at_admission();

pub(super) const UNKNOWN_FAILURE_DOMAIN: Code = Code::warning(
    "unknown-failure-domain",
    "The input has NutanixFailureDomains in the Cluster's namespace, but not one that the Cluster \
     names. No machine is created in that failure domain unless it exists in the management \
     cluster.",
);

const POOLS: &str = "spec.topology.workers.machineDeployments";

#[derive(Default)]
pub(crate) struct Neighbours {
    /// The Clusters that use each host, with their ports. A virtual IP takes all ports.
    hosts: BTreeMap<String, BTreeSet<(ObjectId, Option<u64>)>>,
    /// The Clusters that use each Prism Central Secret, by its namespace and name.
    secrets: BTreeMap<(String, String), BTreeSet<ObjectId>>,
    /// The names of the failure domains in each namespace.
    failure_domains: BTreeMap<String, BTreeSet<String>>,
}

struct Claim {
    host: String,
    port: Option<u64>,
    place: Place,
}

impl Neighbours {
    /// Indexes `objects`. If two Clusters have the same name, the later one is used.
    pub(crate) fn among<'a>(objects: impl IntoIterator<Item = &'a Value>) -> Self {
        let (mut all, mut clusters) = (Self::default(), BTreeMap::new());
        for object in objects {
            if is_cluster(object) {
                clusters.insert(ObjectId::of(object), object);
            } else if object["kind"] == "NutanixFailureDomain" {
                let id = ObjectId::of(object);
                all.failure_domains
                    .entry(id.namespace)
                    .or_default()
                    .insert(id.name);
            }
        }
        for (id, cluster) in clusters {
            let state = State {
                cluster,
                objects: &[],
            };
            for claim in claims(&state) {
                all.hosts
                    .entry(claim.host)
                    .or_default()
                    .insert((id.clone(), claim.port));
            }
            if let Some((name, _)) = prism_secret(&state) {
                all.secrets
                    .entry((id.namespace.clone(), name.to_owned()))
                    .or_default()
                    .insert(id);
            }
        }
        all
    }

    /// A Cluster that clashes with `cluster` has one of these in its JSON.
    pub(crate) fn search_terms(cluster: &Value) -> Vec<String> {
        let state = State {
            cluster,
            objects: &[],
        };
        let secret = prism_secret(&state).map(|(name, _)| name.to_owned());
        let terms = claims(&state)
            .into_iter()
            .map(|claim| claim.host)
            .chain(secret);
        terms.map(|term| Value::from(term).to_string()).collect()
    }

    pub(crate) fn check(&self, state: &State) -> Vec<Finding> {
        let id = ObjectId::of(state.cluster);
        let named = |other: &ObjectId| {
            if other.namespace == id.namespace {
                other.to_string()
            } else {
                format!("Cluster {}/{}", other.namespace, other.name)
            }
        };
        let mut findings = self.unknown_failure_domains(state, &id);
        for Claim { host, port, place } in claims(state) {
            let mut holders = self.hosts.get(&host).into_iter().flatten();
            let clashes =
                |other: Option<u64>| port.zip(other).is_none_or(|(own, other)| own == other);
            if let Some((other, _)) = holders.find(|(other, port)| *other != id && clashes(*port)) {
                let finding = ADDRESS_TAKEN.at(
                    place,
                    format!("{} also uses the address {host}", named(other)),
                );
                findings.push(finding.help("give each Cluster an address of its own"));
            }
        }
        if let Some((name, place)) = prism_secret(state) {
            let mut users = self
                .secrets
                .get(&(id.namespace.clone(), name.to_owned()))
                .into_iter()
                .flatten();
            if let Some(other) = users.find(|other| **other != id) {
                let finding = SECRET_SHARED.at(
                    place,
                    format!("{} names the Secret {name:?} too", named(other)),
                );
                findings.push(finding.help("give each Cluster its own copy of the Secret"));
            }
        }
        findings
    }

    fn unknown_failure_domains(&self, state: &State, id: &ObjectId) -> Vec<Finding> {
        let known = self.failure_domains.get(&id.namespace);
        let Some(known) = known.filter(|_| state.object("NutanixCluster").is_some()) else {
            return Vec::new();
        };
        let listed = state
            .of_control_plane(&FAILURE_DOMAINS.definition, "")
            .value;
        let of_control_plane = entries(listed.unwrap_or(&Value::Null)).map(|(index, name)| {
            let group = (&Owner::ControlPlane, state.view().control_plane());
            (
                name,
                state
                    .variable_for(
                        group,
                        &FAILURE_DOMAINS.definition,
                        FieldPath::default().index(index),
                    )
                    .place,
            )
        });
        let of_pools = entries(json::get(state.cluster, POOLS).unwrap_or(&Value::Null)).map(
            |(index, pool)| {
                let field = FieldPath::from(POOLS).index(index).key("failureDomain");
                (
                    &pool["failureDomain"],
                    Place::Object {
                        id: id.clone(),
                        field,
                    },
                )
            },
        );
        let unknown = of_control_plane
            .chain(of_pools)
            .filter_map(|(name, place)| {
                let name = text(name).filter(|name| !known.contains(*name))?;
                let finding = UNKNOWN_FAILURE_DOMAIN.at(
                    place,
                    format!("the input has no NutanixFailureDomain {name:?}"),
                );
                Some(finding.maybe_help(did_you_mean(name, known.iter().map(String::as_str))))
            });
        unknown.collect()
    }
}

fn claims(state: &State) -> Vec<Claim> {
    let field = |name| state.variable(&ENDPOINT.definition, name);
    let claim = |name, port| {
        let setting = field(name);
        Some(Claim {
            host: text(setting.value?)?.to_ascii_lowercase(),
            port,
            place: setting.place,
        })
    };
    let virtual_ip = claim("virtualIP.configuration.address", None);
    let is_whole = virtual_ip.is_none() && field("virtualIP").value.is_some();
    let port = field("port")
        .value
        .and_then(Value::as_u64)
        .filter(|_| !is_whole);
    claim("host", port).into_iter().chain(virtual_ip).collect()
}

fn prism_secret<'a>(state: &State<'a>) -> Option<(&'a str, Place)> {
    let setting = state.variable(&PRISM_CENTRAL.definition, "credentials.secretRef.name");
    Some((text(setting.value?)?, setting.place))
}
