//! One side of a change.

use serde_json::Value;

use crate::base::finding::{FieldPath, ObjectId, Owner, Place};
use crate::capi::{Cluster, Group, Object};
use crate::engine::rules::text;
use crate::engine::variables::pool::{self, POOL_CONFIG};
use crate::engine::variables::{Definition, Root, Section};

/// A Cluster and what it renders. Only fields that v1beta1 and v1beta2 share are read.
#[derive(Clone, Copy)]
pub(crate) struct State<'a> {
    /// The Cluster as it was given, with any `metadata.uid` and `status`.
    pub(crate) cluster: &'a Value,
    /// The Cluster with its defaults, then its objects. Empty if it cannot be rendered.
    pub(crate) objects: &'a [Value],
}

impl<'a> State<'a> {
    pub(crate) fn is_rendered(&self) -> bool {
        !self.objects.is_empty()
    }

    /// Whether all settings are visible. They are not if the class does not use topopatch and
    /// cannot be rendered.
    pub(super) fn shows_settings(&self) -> bool {
        self.is_rendered() || self.view().variables().get(Root::Cluster.name()).is_some()
    }

    /// A manifest cannot show that its cluster was never created, so the cluster is assumed to be
    /// running.
    pub(super) fn may_be_running(&self) -> bool {
        !Object(self.cluster).is_stored() || Cluster(self.cluster).has_objects()
    }

    pub(super) fn object(&self, kind: &str) -> Option<&'a Value> {
        self.objects.iter().find(|object| object["kind"] == kind)
    }

    pub(super) fn infrastructure(&self) -> Option<&'a Value> {
        self.object(text(&self.spec()["infrastructureRef"]["kind"])?)
    }

    /// Whether the rendered control plane runs etcd itself. `None` if it is not kubeadm's.
    pub(super) fn has_stacked_etcd(&self) -> Option<bool> {
        let spec = &self.object("KubeadmControlPlane")?["spec"]["kubeadmConfigSpec"];
        Some(spec["clusterConfiguration"]["etcd"]["external"].is_null())
    }

    /// `field` of `variable`, as the Cluster sets it.
    pub(super) fn variable(&self, variable: &Definition, field: &str) -> Setting<'a> {
        self.variable_for((&Owner::Cluster, Group(&Value::Null)), variable, field)
    }

    /// `field` of `variable`, as the control plane sees it.
    pub(super) fn of_control_plane(&self, variable: &Definition, field: &str) -> Setting<'a> {
        let group = (&Owner::ControlPlane, self.view().control_plane());
        self.variable_for(group, variable, field)
    }

    /// `field` of `variable`, as the templates of the control plane or a pool see it.
    pub(super) fn variable_for(
        &self,
        (owner, entry): (&Owner, Group<'a>),
        variable: &Definition,
        field: impl Into<FieldPath>,
    ) -> Setting<'a> {
        let section = variable.section(matches!(owner, Owner::Pool { .. }));
        let section = section.unwrap_or(Section::Cluster);
        let field = section.field(variable.path).join(field);
        let of = |name: &'static str| match entry.overrides().get(name) {
            Some(root) => (name, owner.clone(), Some(root)),
            None => (name, Owner::Cluster, self.view().variables().get(name)),
        };
        let (mut name, mut set_by, mut root) = of(section.root().name());
        if let (Section::Worker, above @ (.., Some(pool))) = (section, of(POOL_CONFIG)) {
            let mut merged = root.cloned().unwrap_or_default();
            pool::merge("", &mut merged, pool);
            // `poolConfig` may also have removed the field, by setting an alternative.
            if field.find(pool).is_some() || field.find(&merged).is_none() {
                (name, set_by, root) = above;
            }
        }
        Setting {
            value: root.and_then(|root| given(root, &field)),
            place: Place::Variable {
                set_by,
                name: name.to_owned(),
                field,
            },
        }
    }

    pub(crate) fn place(&self, field: impl Into<FieldPath>) -> Place {
        Place::Object {
            id: ObjectId::of(self.cluster),
            field: field.into(),
        }
    }

    /// Returns where to report a change to a rendered field: at its variable if that changed, and
    /// otherwise at the class.
    pub(super) fn blame(&self, old: &Setting, new: Setting) -> Place {
        if old.value == new.value {
            self.place("spec.topology")
        } else {
            new.place
        }
    }

    /// The Cluster, with its defaults if it can be rendered.
    pub(crate) fn defaulted(&self) -> &'a Value {
        self.objects.first().unwrap_or(self.cluster)
    }

    /// A view of [`Self::defaulted`].
    pub(crate) fn view(&self) -> Cluster<'a> {
        Cluster(self.defaulted())
    }

    fn spec(&self) -> &'a Value {
        &self.defaulted()["spec"]
    }
}

/// A field of a variable, and where it is or would be set.
pub(super) struct Setting<'a> {
    pub(super) value: Option<&'a Value>,
    pub(super) place: Place,
}

/// The value at `field`, unless it is null or an empty string, which is how Go writes an unset one.
pub(super) fn given<'a>(object: &'a Value, field: &FieldPath) -> Option<&'a Value> {
    let value = field.find(object)?;
    (!value.is_null() && value != "").then_some(value)
}
