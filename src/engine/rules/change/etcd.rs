use std::collections::BTreeSet;

use super::state::Setting;
use super::{State, consent};
use crate::base::finding::{Code, FieldPath, Finding, ObjectId, Place};
use crate::base::json;
use crate::capi::{Cluster, Object};
use crate::engine::variables::etcd::{ANNOTATION, EXTERNAL, MANAGED, Published};

pub(super) const CODE: Code = Code::error(
    "etcd-changed",
    "An update switches a running cluster between stacked etcd, `etcd.external` and \
     `etcd.managed`, which would leave its data behind. Or it sets the annotation \
     `topopatch.io/etcd-endpoints` back to `pending`, which happens when you apply a copy of the \
     Cluster from before etcd was ready.",
);

pub(super) const ENDPOINTS_REPLACED: Code = Code::error(
    "etcd-endpoints-replaced",
    "An update replaces every endpoint of a running cluster's external etcd at once. If the new \
     ones lead to another etcd, new API servers start with no data, or with another cluster's \
     data. Keep one endpoint in each step, or allow the change with the annotation \
     `topopatch.io/allow-change`.",
);

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Stacked,
    /// The variable's endpoints, or the class's.
    External,
    Managed,
}

impl Mode {
    fn of(state: &State) -> Option<Self> {
        let [external, managed] = settings(state).map(|setting| setting.value.is_some());
        if managed {
            return Some(Self::Managed);
        }
        if external {
            return Some(Self::External);
        }
        // Without a variable, the mode comes from the class.
        Some(if state.has_stacked_etcd()? {
            Self::Stacked
        } else {
            Self::External
        })
    }

    fn name(self) -> &'static str {
        match self {
            Self::Stacked => "stacked",
            Self::External => "external",
            Self::Managed => "managed",
        }
    }
}

pub(super) fn check(old: &State, new: &State, findings: &mut Vec<Finding>) {
    if !old.may_be_running() {
        return;
    }
    let [before, after] = [old, new].map(published);
    let was_ready = matches!(before, Some(Published::Ready(_)));
    if was_ready && after == Some(Published::Pending) {
        let place = Place::Object {
            id: ObjectId::of(new.cluster),
            field: FieldPath::from("metadata.annotations").key(ANNOTATION),
        };
        let help = "remove this annotation from the manifest, and remove cluster.x-k8s.io/paused \
            from spec.topology.controlPlane.metadata.annotations";
        findings.push(CODE.of_field(place, "cannot go back to pending").help(help));
    }

    let Some((from, to)) = Mode::of(old).zip(Mode::of(new)) else {
        return;
    };
    if (from, to) == (Mode::External, Mode::External) {
        findings.extend(replaced_endpoints(old, new));
    }
    // A failing state may never have been applied, in which case this change undoes it.
    if from == to || (Cluster(old.cluster).is_failing() && !was_ready) {
        return;
    }
    let mut pairs = settings(old).into_iter().zip(settings(new));
    let changed = pairs.rfind(|(before, after)| before.value.is_some() != after.value.is_some());
    let place = changed.map_or_else(|| new.place("spec.topology"), |(_, after)| after.place);
    let (from, to) = (from.name(), to.name());
    let message = format!("a running cluster cannot switch from {from} to {to} etcd");
    let help = "create a new Cluster, and move the workloads to it";
    findings.push(CODE.at(place, message).help(help));
}

fn replaced_endpoints(old: &State, new: &State) -> Option<Finding> {
    let [before, after] = [old, new].map(|s| s.of_control_plane(&EXTERNAL.definition, "endpoints"));
    let [from, to] = [(old, &before), (new, &after)].map(|(state, variable)| -> BTreeSet<_> {
        let path = "spec.kubeadmConfigSpec.clusterConfiguration.etcd.external.endpoints";
        let control_plane = state.object("KubeadmControlPlane");
        let endpoints = control_plane.map_or(variable.value, |object| json::get(object, path));
        let urls = endpoints.map_or(&[][..], json::items).iter();
        urls.filter_map(|url| address(json::text(url))).collect()
    });
    let first = to
        .first()
        .filter(|_| !from.is_empty() && from.is_disjoint(&to))?;
    let message = "a running cluster cannot replace every endpoint of its etcd at once";
    let refusal = ENDPOINTS_REPLACED.at(new.blame(&before, after), message);
    let precondition =
        "keep one old endpoint in each step, or, if the new endpoints lead to the same etcd";
    consent::require(new, ("etcd-endpoints", first), precondition, refusal)
}

/// An endpoint's host and port.
fn address(endpoint: &str) -> Option<String> {
    let url = url::Url::parse(endpoint).ok()?;
    Some(format!("{}:{}", url.host()?, url.port_or_known_default()?))
}

fn settings<'a>(state: &State<'a>) -> [Setting<'a>; 2] {
    [EXTERNAL.definition, MANAGED.definition].map(|mode| state.of_control_plane(&mode, ""))
}

fn published(state: &State) -> Option<Published> {
    Published::parse(Object(state.cluster).annotation(ANNOTATION)?)
}
