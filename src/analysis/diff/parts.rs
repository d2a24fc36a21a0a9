//! A Cluster's objects, sorted by the part that they belong to and their job in it.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde_json::Value;

use super::Trust;
use super::brakes::Brake;
use super::verdict::{PartId, PartKind};
use crate::base::json::text;
use crate::capi::kind::Kind;
use crate::capi::labels::{DEPLOYMENT_NAME, POOL_NAME};
use crate::capi::{Cluster, Group};

pub(crate) const ETCD: &str = Kind::ETCDADM_CLUSTER.name;
const POOL_LABELS: [(PartKind, &str); 2] = [
    (PartKind::MachineDeployment, DEPLOYMENT_NAME),
    (PartKind::MachinePool, POOL_NAME),
];

/// An object's role in its part. Objects from the two sides are paired by slot, because their names
/// are random.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Slot {
    Main,
    Machines,
    Bootstrap,
    HealthCheck,
    /// An object that topopatch's controller creates, by kind and name.
    Added(String, String),
}

#[derive(Clone)]
pub(crate) struct Member<'a> {
    pub(crate) object: Cow<'a, Value>,
    pub(crate) is_live: bool,
    /// The rendered object for this slot, and its index among the rendered objects.
    pub(crate) rendered: Option<(usize, &'a Value)>,
}

pub(crate) type Members<'a> = BTreeMap<Slot, Member<'a>>;

pub(crate) struct Parts<'a> {
    pub(crate) all: BTreeMap<PartId, Members<'a>>,
    /// The Cluster, in v1beta2.
    pub(crate) cluster: &'a Value,
    /// Each pool's entry in the topology, and the control plane's.
    pub(crate) entries: BTreeMap<PartId, Group<'a>>,
    pub(crate) trust: Trust<'a>,
    pub(crate) uid: &'a str,
    /// The Cluster's live MachineSets and Machines, if they were given.
    pub(crate) machines: &'a [Value],
    /// The brakes on the Cluster's class or on an ExtensionConfig.
    pub(crate) brakes: Vec<Brake>,
    /// Whether the class can upgrade the Cluster through several minor versions in sequence.
    pub(crate) has_upgrade_plan: bool,
}

impl Default for Parts<'_> {
    fn default() -> Self {
        Self::sorted(&Value::Null, &[], false)
    }
}

impl<'a> Parts<'a> {
    pub(crate) fn of(rendered: &'a [Value]) -> Self {
        let cluster = rendered.first().unwrap_or(&Value::Null);
        Self::sorted(cluster, rendered, false)
    }

    pub(crate) fn sorted(cluster: &'a Value, objects: &'a [Value], is_live: bool) -> Self {
        let mut all = BTreeMap::<_, Members>::new();
        let mains = objects
            .iter()
            .filter_map(|o| Some((main_of(cluster, o)?, o)));
        let mains: BTreeMap<_, _> = mains.collect();
        for (position, object) in objects.iter().enumerate() {
            let (id, slot) = place(cluster, &mains, object);
            let member = Member {
                object: Cow::Borrowed(object),
                is_live,
                rendered: (!is_live).then_some((position, object)),
            };
            all.entry(id).or_default().insert(slot, member);
        }
        Self {
            all,
            cluster,
            entries: entries(Cluster(cluster)),
            trust: Trust::Written,
            uid: "",
            machines: &[],
            brakes: Vec::new(),
            has_upgrade_plan: false,
        }
    }

    pub(crate) fn object(&self, id: &PartId, slot: &Slot) -> Option<&Value> {
        Some(&self.all.get(id)?.get(slot)?.object)
    }
}

/// Returns the references in a part's main object, each with the slot of its target.
pub(crate) fn references(main: &Value) -> impl Iterator<Item = (Slot, &Value)> {
    let spec = &main["spec"];
    let (pool, control_plane) = (&spec["template"]["spec"], &spec["machineTemplate"]);
    let references = [
        (Slot::Bootstrap, &pool["bootstrap"]["configRef"]),
        (Slot::Machines, &pool["infrastructureRef"]),
        (Slot::Machines, &control_plane["infrastructureRef"]),
        (Slot::Machines, &control_plane["spec"]["infrastructureRef"]),
        (Slot::Machines, &spec["infrastructureTemplate"]),
    ];
    references.into_iter().filter(|(_, to)| to.is_object())
}

fn entries(cluster: Cluster<'_>) -> BTreeMap<PartId, Group<'_>> {
    let groups = cluster.groups().filter(|_| cluster.has_topology());
    groups.map(|(owner, entry)| (owner.into(), entry)).collect()
}

fn pool_of(labels: &Value) -> Option<PartId> {
    POOL_LABELS.into_iter().find_map(|(kind, label)| {
        let name = Some(labels[label].as_str()?.to_owned());
        Some(PartId { kind, name })
    })
}

/// The part whose main object this is.
fn main_of(cluster: &Value, object: &Value) -> Option<PartId> {
    let is = |field: &str| cluster["spec"][field]["kind"] == object["kind"];
    let kind = match text(&object["kind"]) {
        "MachineDeployment" | "MachinePool" => return pool_of(&object["metadata"]["labels"]),
        "Cluster" => PartKind::Cluster,
        ETCD => PartKind::Etcd,
        _ if is("controlPlaneRef") => PartKind::ControlPlane,
        _ if is("infrastructureRef") => PartKind::Infrastructure,
        _ => return None,
    };
    Some(PartId::of(kind))
}

fn place(cluster: &Value, mains: &BTreeMap<PartId, &Value>, object: &Value) -> (PartId, Slot) {
    if let Some(id) = main_of(cluster, object) {
        return (id, Slot::Main);
    }
    let control_plane = PartId::of(PartKind::ControlPlane);
    let (kind, name) = (&object["kind"], &object["metadata"]["name"]);
    if kind == "MachineHealthCheck" {
        let pool = pool_of(&object["spec"]["selector"]["matchLabels"]);
        return (pool.unwrap_or(control_plane), Slot::HealthCheck);
    }
    let pool = pool_of(&object["metadata"]["labels"]);
    let mut holders = (pool.into_iter()).chain([control_plane, PartId::of(PartKind::Etcd)]);
    let held = holders.find_map(|id| {
        let mut references = references(mains.get(&id)?);
        let (slot, _) = references.find(|(_, to)| to["kind"] == *kind && to["name"] == *name)?;
        Some((id, slot))
    });
    held.unwrap_or_else(|| {
        let slot = Slot::Added(text(kind).to_owned(), text(name).to_owned());
        (PartId::of(PartKind::Cluster), slot)
    })
}
