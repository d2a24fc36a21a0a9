use super::State;
use super::state::Setting;
use crate::finding::{Code, FieldPath, Finding, ObjectId, Place};
use crate::variables::etcd::{ANNOTATION, EXTERNAL, MANAGED, Published};

pub(super) const CODE: Code = Code::error(
    "etcd-changed",
    "An update switches a running cluster between stacked etcd, `etcd.external` and \
     `etcd.managed`, which would leave its data behind. Or it sets the annotation \
     `topopatch.io/etcd-endpoints` back to `pending`, as a copy of the Cluster from before etcd \
     was ready does.",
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
        // Without a variable only the class can say.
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
        let help = "remove it from the manifest, and cluster.x-k8s.io/paused from \
                    spec.topology.controlPlane.metadata.annotations";
        findings.push(CODE.at(place, "cannot go back to pending").help(help));
    }

    let Some((from, to)) = Mode::of(old).zip(Mode::of(new)) else {
        return;
    };
    // A failing state may never have been applied, and then the change is the way back.
    if from == to || (old.is_failing() && !was_ready) {
        return;
    }
    let mut pairs = settings(old).into_iter().zip(settings(new));
    let changed = pairs.rfind(|(before, after)| before.value.is_some() != after.value.is_some());
    let place = changed.map_or_else(|| new.place("spec.topology"), |(_, after)| after.place);
    let (from, to) = (from.name(), to.name());
    let message = format!("a running cluster cannot switch from {from} to {to} etcd");
    let help = "make a new Cluster, and move the workloads to it";
    findings.push(CODE.at(place, message).help(help));
}

fn settings<'a>(state: &State<'a>) -> [Setting<'a>; 2] {
    [EXTERNAL.definition, MANAGED.definition].map(|mode| state.of_control_plane(&mode, ""))
}

fn published(state: &State) -> Option<Published> {
    Published::parse(state.cluster["metadata"]["annotations"][ANNOTATION].as_str()?)
}
