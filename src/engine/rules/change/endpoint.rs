use std::fmt;

use serde_json::Value;

use super::State;
use crate::base::finding::{Code, Finding};
use crate::capi::{Cluster, Object};
use crate::engine::rules::text;
use crate::engine::variables::nutanix::ENDPOINT;

pub(super) const CHANGED: Code = Code::error(
    "endpoint-changed",
    "An update changes, removes or empties the control plane endpoint of a Cluster that has one. \
     The kubeconfig, the certificates and every worker would keep the old address, while the \
     virtual IP moved. Setting the variable back to the Cluster's own endpoint is always allowed.",
);

pub(super) const MISMATCH: Code = Code::error(
    "endpoint-mismatch",
    "The Cluster's `spec.controlPlaneEndpoint` differs from the endpoint in its variables or its \
     class. Cluster API never corrects that field, so nodes would join at an address that nothing \
     serves.",
);

pub(super) const EXAMPLE: Code = Code::error(
    "example-endpoint",
    "A new Cluster still has the control plane endpoint of one of topopatch's examples. That \
     address exists on no real network, and the endpoint cannot be changed later. Only the \
     webhook refuses it, so that the examples can be tried offline.",
)
.at_admission();

const EXAMPLE_HOSTS: [&str; 7] = [
    "192.0.2.10",
    "192.0.2.14",
    "192.0.2.15",
    "192.0.2.20",
    "192.0.2.30",
    "192.0.2.40",
    "192.0.2.90",
];

const FIELD: &str = "spec.controlPlaneEndpoint";

#[derive(PartialEq)]
struct Endpoint {
    host: String,
    port: u64,
}

impl Endpoint {
    /// v1beta1 writes an unset endpoint as an empty host and port 0.
    fn of(value: &Value) -> Option<Self> {
        Some(Self {
            host: text(&value["host"])?.to_ascii_lowercase(),
            port: value["port"].as_u64().filter(|port| *port != 0)?,
        })
    }

    fn of_object(object: &Value) -> Option<Self> {
        Self::of(&object["spec"]["controlPlaneEndpoint"])
    }

    fn of_variable(state: &State) -> Option<Self> {
        Self::of(state.variable(&ENDPOINT.definition, "").value?)
    }

    /// The endpoint that the topology gives the infrastructure cluster.
    fn wanted(state: &State) -> Option<Self> {
        match state.infrastructure() {
            Some(infrastructure) => Self::of_object(infrastructure),
            None => Self::of_variable(state),
        }
    }
}

impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // A host that is refused may have had a login pasted in.
        if let Some((_, host)) = self.host.rsplit_once('@') {
            write!(f, "***@{host}:{}", self.port)
        } else if self.host.contains(':') {
            write!(f, "[{}]:{}", self.host, self.port)
        } else {
            write!(f, "{}:{}", self.host, self.port)
        }
    }
}

pub(super) fn check(old: Option<&State>, new: &State, findings: &mut Vec<Finding>) {
    let changes = old.map(|old| [own_change(old, new), wanted_change(old, new)]);
    let changes: Vec<_> = changes.into_iter().flatten().flatten().collect();
    if changes.is_empty() {
        findings.extend(mismatch(new));
    }
    findings.extend(changes);
}

/// Reports a new Cluster that has an example's endpoint, unless the cluster already runs and is
/// only being moved.
pub(crate) fn example_endpoint(cluster: &Value) -> Option<Finding> {
    let state = State {
        cluster,
        objects: &[],
    };
    let host = state.variable(&ENDPOINT.definition, "host");
    let address = text(host.value?).filter(|host| EXAMPLE_HOSTS.contains(host))?;
    let message = format!("is still the example's address, {address}, and cannot be changed later");
    let help = "give a free address in the control plane's subnet";
    (!Cluster(cluster).has_objects()).then(|| EXAMPLE.of_field(host.place, message).help(help))
}

fn own_change(old: &State, new: &State) -> Option<Finding> {
    let in_use = Endpoint::of_object(old.cluster)?;
    // Applying a manifest leaves a field alone that only Cluster API has written.
    let is_left_out = new.cluster["spec"]["controlPlaneEndpoint"].is_null();
    if Object(old.cluster).is_stored() && !Object(new.cluster).is_stored() && is_left_out {
        return None;
    }
    let message = describe(&in_use, Endpoint::of_object(new.cluster))?;
    Some(CHANGED.at(new.place(FIELD), message))
}

fn wanted_change(old: &State, new: &State) -> Option<Finding> {
    let assumed = || Endpoint::wanted(old).filter(|_| !Object(old.cluster).is_stored());
    let in_use = Endpoint::of_object(old.cluster).or_else(assumed)?;
    let read = if old.is_rendered() && new.is_rendered() {
        Endpoint::wanted
    } else {
        Endpoint::of_variable
    };
    if read(old) == read(new) || !new.shows_settings() {
        return None;
    }
    let message = describe(&in_use, Endpoint::wanted(new))?;
    let place = if Endpoint::of_variable(old) == Endpoint::of_variable(new) {
        new.place("spec.topology")
    } else {
        new.variable(&ENDPOINT.definition, "").place
    };
    let help = "to move the endpoint, create a new Cluster";
    Some(CHANGED.at(place, message).help(help))
}

fn describe(in_use: &Endpoint, next: Option<Endpoint>) -> Option<String> {
    let fate = match next {
        Some(next) if next == *in_use => return None,
        Some(next) => format!("change to {next}"),
        None => "be removed".to_owned(),
    };
    Some(format!("the control plane endpoint {in_use} cannot {fate}"))
}

fn mismatch(state: &State) -> Option<Finding> {
    let own = Endpoint::of_object(state.cluster)?;
    let wanted = Endpoint::wanted(state).filter(|wanted| *wanted != own)?;
    let message = format!("is {own}, but the topology gives {wanted}");
    let help = "leave the field out of a new Cluster: Cluster API fills it in";
    Some(MISMATCH.of_field(state.place(FIELD), message).help(help))
}
