//! The results of a comparison.

use std::fmt;

use serde::Serialize;
use serde_json::Value;

use super::parts::Slot;
use crate::base::finding::{FieldPath, Owner};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum PartKind {
    /// The Cluster itself, and what topopatch makes for it other than etcd.
    Cluster,
    Infrastructure,
    ControlPlane,
    Etcd,
    MachineDeployment,
    MachinePool,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct PartId {
    pub(crate) kind: PartKind,
    /// A pool's name in the topology. Other parts have none.
    pub(crate) name: Option<String>,
}

/// What a change does to a part, from the least to the most severe.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Verdict {
    Unchanged,
    Updated,
    Scaled,
    /// Machines would be replaced, but a pause or another brake stays on.
    Held,
    Created,
    ProviderDecides,
    Replaced,
    Deleted,
    Refused,
}

#[derive(Clone, Debug)]
pub(crate) struct Part {
    pub(crate) id: PartId,
    pub(crate) verdict: Verdict,
    /// How many machines the verdict is about. `None` if that is not known.
    pub(crate) machines: Option<u64>,
    /// The number of machines before and after, if the number may change. An unknown number is
    /// `None`.
    pub(crate) scaling: Option<[Option<u64>; 2]>,
    /// The versions of an upgrade that takes several steps. Each step replaces all of the part's
    /// machines.
    pub(crate) steps: Vec<String>,
    /// How many machines are being replaced already, whatever the change does.
    pub(crate) rolling: u64,
    /// Explanations that the changes alone do not give, such as why the part is refused.
    pub(crate) reasons: Vec<String>,
    pub(crate) changes: Vec<Change>,
}

/// One changed field.
#[derive(Clone, Debug)]
pub(crate) struct Change {
    /// The kind of the object.
    pub(crate) kind: String,
    /// The path, with the items of lists named by their keys.
    pub(crate) field: String,
    /// What this change would do alone.
    pub(crate) effect: Verdict,
    pub(super) trigger: Trigger,
    /// For a field that may replace machines, the slot of its object and its keys up to the first
    /// list.
    pub(crate) root: Option<(Slot, Vec<String>)>,
    /// Where the field is or would be among the rendered objects of the earlier and the later side.
    pub(crate) spots: [Vec<(usize, FieldPath)>; 2],
    pub(crate) causes: Vec<Cause>,
    /// The old and the new value. They may hold credentials: show only `masked` or `lines`.
    pub(super) values: [Option<Value>; 2],
    /// The `encoding` beside each value, if it is the content of a file.
    pub(super) encodings: [Option<String>; 2],
    /// The keys of the field's path, which show whether it holds a credential.
    pub(super) keys: Vec<String>,
    /// Whether the whole value is a credential.
    pub(super) is_secret: bool,
}

/// The fields whose change reaches only some machines, or may have to wait.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Trigger {
    InitConfiguration,
    JoinConfiguration,
    CertificateExpiry,
    RolloutAfter,
    Version,
    Other,
}

/// Who wrote a field.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub(crate) struct Cause {
    pub(crate) description: String,
    pub(crate) file: Option<String>,
    pub(crate) line: Option<usize>,
}

impl PartKind {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Cluster => "Cluster",
            Self::Infrastructure => "infrastructure",
            Self::ControlPlane => "control plane",
            Self::Etcd => "etcd",
            Self::MachineDeployment => "MachineDeployment",
            Self::MachinePool => "MachinePool",
        }
    }

    pub(crate) fn is_pool(self) -> bool {
        matches!(self, Self::MachineDeployment | Self::MachinePool)
    }
}

impl From<Owner> for PartId {
    fn from(owner: Owner) -> Self {
        let (kind, name) = match owner {
            Owner::Cluster => (PartKind::Cluster, None),
            Owner::ControlPlane => (PartKind::ControlPlane, None),
            Owner::Pool { kind, name } if kind == "MachinePool" => {
                (PartKind::MachinePool, Some(name))
            }
            Owner::Pool { name, .. } => (PartKind::MachineDeployment, Some(name)),
        };
        Self { kind, name }
    }
}

impl PartId {
    pub(crate) const fn of(kind: PartKind) -> Self {
        Self { kind, name: None }
    }
}

impl From<&PartId> for Owner {
    fn from(id: &PartId) -> Self {
        match (id.kind, id.name.clone()) {
            (kind, Some(name)) => Self::Pool {
                kind: kind.name().to_owned(),
                name,
            },
            (PartKind::ControlPlane, None) => Self::ControlPlane,
            _ => Self::Cluster,
        }
    }
}

impl fmt::Display for PartId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.kind.name())?;
        self.name.iter().try_for_each(|name| write!(f, " {name}"))
    }
}

impl Verdict {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Unchanged => "unchanged",
            Self::Updated => "updated in place",
            Self::Scaled => "scaled",
            Self::Held => "held back",
            Self::Created => "created",
            Self::ProviderDecides => "provider decides",
            Self::Replaced => "machines replaced",
            Self::Deleted => "deleted",
            Self::Refused => "refused",
        }
    }

    /// Whether running machines are or may be removed, other than by scaling. Renaming a pool
    /// counts, because it deletes the pool.
    pub(crate) fn rolls(self) -> bool {
        matches!(self, Self::ProviderDecides | Self::Replaced | Self::Deleted)
    }
}

impl Part {
    pub(crate) fn new(id: PartId) -> Self {
        Self {
            id,
            verdict: Verdict::Unchanged,
            machines: Some(0),
            scaling: None,
            steps: Vec::new(),
            rolling: 0,
            reasons: Vec::new(),
            changes: Vec::new(),
        }
    }

    /// Whether the part will or may have fewer machines.
    pub(crate) fn shrinks(&self) -> bool {
        match self.scaling {
            Some([Some(from), Some(to)]) => to < from,
            scaling => scaling.is_some(),
        }
    }

    /// Whether the part needs an entry in a report.
    pub(crate) fn is_notable(&self) -> bool {
        self.verdict != Verdict::Unchanged || !self.reasons.is_empty()
    }

    pub(crate) fn changes_version(&self) -> bool {
        (self.changes.iter()).any(|change| change.trigger == Trigger::Version)
    }

    pub(crate) fn refuse(&mut self, reason: String) {
        if self.verdict != Verdict::Refused {
            self.reasons.clear();
        }
        (self.verdict, self.machines) = (Verdict::Refused, Some(0));
        self.reasons.push(reason);
    }
}
