//! Where a finding points.

use std::fmt;

use serde_json::Value;

use super::FieldPath;

/// The part of a Cluster's topology that a template or a variable's value belongs to.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Owner {
    Cluster,
    ControlPlane,
    /// A MachineDeployment, a MachinePool or any other group of workers, by its name in the
    /// topology.
    Pool {
        kind: String,
        name: String,
    },
}

impl Owner {
    /// Each kind of pool, and its list in `spec.topology.workers`.
    pub(crate) const POOLS: [(&str, &str); 2] = [
        ("MachineDeployment", "machineDeployments"),
        ("MachinePool", "machinePools"),
    ];

    /// The list in `spec.topology.workers` that holds pools of `kind`.
    pub(crate) fn list_of(kind: &str) -> &'static str {
        let known = Self::POOLS.into_iter().find(|(known, _)| *known == kind);
        known.unwrap_or(Self::POOLS[0]).1
    }

    /// The list in a Cluster that holds this owner's variables.
    fn variables(&self) -> String {
        match self {
            Self::Cluster => "spec.topology.variables".to_owned(),
            Self::ControlPlane => "spec.topology.controlPlane.variables.overrides".to_owned(),
            Self::Pool { kind, .. } => {
                let list = Self::list_of(kind);
                format!("spec.topology.workers.{list}.variables.overrides")
            }
        }
    }
}

impl fmt::Display for Owner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Cluster => f.write_str("the Cluster"),
            Self::ControlPlane => f.write_str("the control plane"),
            Self::Pool { kind, name } => write!(f, "{kind} {name}"),
        }
    }
}

/// The identity of a Kubernetes object.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct ObjectId {
    pub(crate) kind: String,
    pub(crate) namespace: String,
    pub(crate) name: String,
}

impl ObjectId {
    /// An object without a namespace is in `default`.
    pub(crate) fn of(object: &Value) -> Self {
        let text = |field: &Value| {
            field
                .as_str()
                .filter(|text| !text.is_empty())
                .map(str::to_owned)
        };
        Self {
            kind: text(&object["kind"]).unwrap_or_default(),
            namespace: text(&object["metadata"]["namespace"]).unwrap_or_else(|| "default".into()),
            name: text(&object["metadata"]["name"]).unwrap_or_default(),
        }
    }
}

impl fmt::Display for ObjectId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.kind, self.name)
    }
}

/// The thing to change in order to clear a finding.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Place {
    /// A field of a hook request.
    Request(FieldPath),
    /// A key in the `settings` of the class's patch or of the ExtensionConfig.
    Setting(String),
    /// A field in the value of a variable of the Cluster being checked.
    Variable {
        /// The Cluster, or the owner of the override that holds the value.
        set_by: Owner,
        name: String,
        field: FieldPath,
    },
    /// A field of an object, such as a template of the class.
    Object { id: ObjectId, field: FieldPath },
}

impl Place {
    /// The last key of the path, with the positions that follow it.
    pub(super) fn field_name(&self) -> Option<String> {
        match self {
            Self::Variable { name, field, .. } => field.last_key().or_else(|| Some(name.clone())),
            Self::Request(field) | Self::Object { field, .. } => field.last_key(),
            Self::Setting(name) => Some(name.clone()),
        }
    }

    pub(crate) fn object(&self) -> Option<&ObjectId> {
        match self {
            Self::Object { id, .. } => Some(id),
            _ => None,
        }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Request(field) if field.segments().is_empty() => f.write_str("request"),
            Self::Request(field) => write!(f, "request {field}"),
            Self::Setting(name) => FieldPath::from("settings").key(name).fmt(f),
            Self::Variable {
                set_by,
                name,
                field,
            } => {
                let value = FieldPath::from(set_by.variables().as_str())
                    .key(name)
                    .key("value");
                value.join(field.clone()).fmt(f)
            }
            Self::Object { id, field } if field.segments().is_empty() => id.fmt(f),
            Self::Object { id, field } => write!(f, "{id}, {field}"),
        }
    }
}
