//! What a rendered Cluster asks of Nutanix: its groups of machines, and where each is placed.

use std::fmt;

use serde_json::Value;

use crate::analysis::diff::PartKind;
use crate::analysis::diff::parts::{Parts, Slot};
use crate::base::finding::{FieldPath, ObjectId, Owner, Place};
use crate::base::json::{self, items, text};
use crate::capi::Cluster;
use crate::engine::variables::Root;

/// Where a value comes from.
#[derive(Clone, Debug)]
pub(crate) enum Origin {
    /// A field of the rendered object at this position. The line to edit is worked out later, and
    /// only if there is a finding.
    Rendered(usize, FieldPath),
    Written(Place),
}

/// A value with its origin. It is null if the field is absent.
#[derive(Clone)]
pub(crate) struct Field<'a> {
    pub(crate) value: &'a Value,
    pub(crate) origin: Origin,
}

impl<'a> Field<'a> {
    pub(crate) fn of_object(object: &'a Value) -> Self {
        let (id, field) = (ObjectId::of(object), FieldPath::default());
        Self {
            value: object,
            origin: Origin::Written(Place::Object { id, field }),
        }
    }

    /// The field at a path of keys separated by dots.
    pub(crate) fn at(&self, path: &str) -> Self {
        self.below(path.into())
    }

    pub(crate) fn items(&self) -> impl Iterator<Item = Self> + use<'a> {
        let list = self.clone();
        (0..items(self.value).len()).map(move |index| list.below(FieldPath::default().index(index)))
    }

    pub(crate) fn members(&self) -> impl Iterator<Item = Self> + use<'a> {
        let (object, keys) = (self.clone(), self.value.as_object().into_iter().flatten());
        keys.map(move |(key, _)| object.below(FieldPath::default().key(key)))
    }

    /// `None` if it is empty.
    pub(crate) fn text(&self) -> Option<&'a str> {
        self.value.as_str().filter(|text| !text.is_empty())
    }

    /// Reads an object with a `type` and either a `name` or a `uuid`.
    pub(crate) fn reference(&self) -> Option<Reference> {
        let is_uuid = self.value["type"] == "uuid";
        let field = self.at(if is_uuid { "uuid" } else { "name" });
        let text = field.text()?.to_owned();
        Some(Reference {
            id: if is_uuid {
                Id::Uuid(text)
            } else {
                Id::Name(text)
            },
            origin: field.origin,
        })
    }

    fn below(&self, path: FieldPath) -> Self {
        let value = path.find(self.value).unwrap_or(&Value::Null);
        let mut origin = self.origin.clone();
        if let Origin::Rendered(_, field)
        | Origin::Written(Place::Object { field, .. } | Place::Variable { field, .. }) =
            &mut origin
        {
            *field = std::mem::take(field).join(path);
        }
        Self { value, origin }
    }
}

/// How a template names an entity of Prism Central.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Id {
    Name(String),
    Uuid(String),
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Name(name) => write!(f, "{name:?}"),
            Self::Uuid(uuid) => write!(f, "with the UUID {}", uuid.escape_debug()),
        }
    }
}

#[derive(Clone)]
pub(crate) struct Reference {
    pub(crate) id: Id,
    pub(crate) origin: Origin,
}

/// A Prism Element, and the subnets that machines on it are attached to.
#[derive(Clone)]
pub(crate) struct Placement {
    pub(crate) element: Reference,
    pub(crate) subnets: Vec<Reference>,
    pub(crate) is_failure_domain: bool,
}

impl Placement {
    pub(crate) fn new(element: &Field, subnets: &Field, is_failure_domain: bool) -> Option<Self> {
        Some(Self {
            element: element.reference()?,
            subnets: subnets
                .items()
                .filter_map(|subnet| subnet.reference())
                .collect(),
            is_failure_domain,
        })
    }
}

/// The control plane, the etcd members or a MachineDeployment.
pub(crate) struct Group<'a> {
    pub(crate) owner: Owner,
    /// The spec of its NutanixMachines.
    pub(crate) machine: Field<'a>,
    /// Its Kubernetes version. Etcd members have none.
    pub(crate) version: Option<&'a str>,
    /// `None` if the autoscaler decides.
    pub(crate) replicas: Option<u64>,
    /// The names of its failure domains, which take the place of the template's placement.
    pub(crate) domains: Vec<Field<'a>>,
    pub(crate) placements: Vec<Placement>,
}

pub(crate) struct Site<'a> {
    /// The Cluster as Cluster API leaves it.
    pub(crate) cluster: &'a Value,
    /// The spec of its NutanixCluster, if it has one.
    pub(crate) nutanix: Option<Field<'a>>,
    pub(crate) control_plane: &'a Value,
    pub(crate) groups: Vec<Group<'a>>,
    /// Whether none of its machines exists yet.
    pub(crate) is_new: bool,
}

impl<'a> Site<'a> {
    /// The groups that have failure domains still lack their placements.
    pub(crate) fn of(objects: &'a [Value], is_new: bool) -> Self {
        let parts = Parts::of(objects);
        let member = |id, slot| {
            let (position, value) = parts.all.get(id)?.get(slot)?.rendered?;
            let origin = Origin::Rendered(position, FieldPath::default());
            Some(Field { value, origin })
        };
        let main = |kind| {
            let id = parts.all.keys().find(|id| id.kind == kind)?;
            member(id, &Slot::Main)
        };
        let nutanix =
            main(PartKind::Infrastructure).filter(|f| f.value["kind"] == "NutanixCluster");
        let nutanix = nutanix.map(|object| object.at("spec"));
        let groups = parts.all.keys().filter_map(|id| {
            let template = member(id, &Slot::Machines)?;
            let (spec, nutanix) = (member(id, &Slot::Main)?.at("spec"), nutanix.as_ref()?);
            let (version, mut domains) = match id.kind {
                PartKind::ControlPlane => {
                    (spec.at("version").text(), control_plane_domains(nutanix))
                }
                PartKind::Etcd => (None, control_plane_domains(nutanix)),
                _ => (
                    spec.at("template.spec.version").text(),
                    vec![spec.at("template.spec.failureDomain")],
                ),
            };
            domains.retain(|name| name.text().is_some());
            let machine = template.at("spec.template.spec");
            let own = Placement::new(&machine.at("cluster"), &machine.at("subnet"), false);
            (template.value["kind"] == "NutanixMachineTemplate").then(|| Group {
                owner: id.into(),
                version,
                replicas: spec.value["replicas"].as_u64(),
                placements: Vec::from_iter(own.filter(|_| domains.is_empty())),
                domains,
                machine,
            })
        });
        Self {
            cluster: parts.cluster,
            control_plane: main(PartKind::ControlPlane).map_or(&Value::Null, |main| main.value),
            groups: groups.collect(),
            nutanix,
            is_new,
        }
    }

    /// A field in the Cluster's `clusterConfig`.
    pub(crate) fn config(&self, path: &str) -> Field<'a> {
        let name = Root::Cluster.name();
        let root = Field {
            value: Cluster(self.cluster)
                .variables()
                .get(name)
                .unwrap_or(&Value::Null),
            origin: Origin::Written(Place::Variable {
                set_by: Owner::Cluster,
                name: name.to_owned(),
                field: FieldPath::default(),
            }),
        };
        root.at(path)
    }

    pub(crate) fn name(&self) -> &'a str {
        text(&self.cluster["metadata"]["name"])
    }

    /// The identity of another object in the Cluster's namespace.
    pub(crate) fn neighbour(&self, kind: &str, name: &str) -> ObjectId {
        ObjectId {
            kind: kind.to_owned(),
            name: name.to_owned(),
            ..ObjectId::of(self.cluster)
        }
    }

    pub(crate) fn placements(&self) -> impl Iterator<Item = (&Group<'a>, &Placement)> {
        let groups = self.groups.iter();
        groups.flat_map(|group| {
            group
                .placements
                .iter()
                .map(move |placement| (group, placement))
        })
    }

    /// The groups that have no failure domain, and whose template leaves this field empty.
    pub(crate) fn unplaced(&self, key: &str) -> impl Iterator<Item = (&Group<'a>, Field<'a>)> {
        let groups = self.groups.iter().filter(|group| group.domains.is_empty());
        let is_empty = |field: &Field| field.reference().is_none() && items(field.value).is_empty();
        let fields = groups.map(move |group| (group, group.machine.at(key)));
        fields.filter(move |(_, field)| is_empty(field))
    }

    /// Each subnet of each group, with the Prism Element that it is used on.
    pub(crate) fn subnets(&self) -> impl Iterator<Item = (&Group<'a>, &Id, &Reference)> {
        self.placements().flat_map(|(group, placement)| {
            placement
                .subnets
                .iter()
                .map(move |subnet| (group, &placement.element.id, subnet))
        })
    }
}

fn control_plane_domains<'a>(nutanix: &Field<'a>) -> Vec<Field<'a>> {
    let inline = nutanix.at("failureDomains").items();
    let inline =
        inline.filter(|domain| json::get(domain.value, "controlPlane") == Some(&true.into()));
    let all = nutanix
        .at("controlPlaneFailureDomains")
        .items()
        .chain(inline);
    all.map(|domain| domain.at("name")).collect()
}
