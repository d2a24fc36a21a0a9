//! From the place of a finding to an object of the input, and to the path of a field in it.

use std::collections::HashMap;

use serde_json::Value;

use super::{Location, Manifests, Problem, leftover_help};
use crate::base::finding::{FieldPath, Finding, ObjectId, Owner, Place};

/// An index of [`Manifests`] by identity.
pub(crate) struct Locator<'a> {
    manifests: &'a Manifests,
    by_id: HashMap<ObjectId, usize>,
}

impl<'a> Locator<'a> {
    pub(crate) fn new(manifests: &'a Manifests) -> Self {
        Self::of_first(manifests, manifests.objects.len())
    }

    /// Indexes only the first `count` objects.
    pub(crate) fn of_first(manifests: &'a Manifests, count: usize) -> Self {
        let mut objects: Vec<_> = manifests.objects.iter().enumerate().take(count).collect();
        // An identity has no group, and other projects have a kind `Cluster` too. The last wins.
        objects.sort_by_key(|(_, object)| {
            object["apiVersion"]
                .as_str()
                .is_some_and(|version| version.contains("cluster.x-k8s.io/"))
        });
        let by_id = objects
            .into_iter()
            .map(|(index, object)| (ObjectId::of(object), index));
        Self {
            manifests,
            by_id: by_id.collect(),
        }
    }

    /// Records that the object at `index` is `id`, even if the object omits its namespace.
    pub(crate) fn assign(&mut self, id: ObjectId, index: usize) {
        self.by_id.insert(id, index);
    }

    pub(crate) fn object(&self, id: &ObjectId) -> Option<&'a Value> {
        self.manifests.objects.get(*self.by_id.get(id)?)
    }

    /// `finding` at the line of its field or, if that is absent, of the nearest ancestor. Variables
    /// are those of `cluster`.
    pub(crate) fn place(&self, finding: &Finding, cluster: Option<&ObjectId>) -> Problem {
        let problem = finding
            .code
            .about(finding.sentence())
            .maybe_help(finding.help.clone());
        let Some((index, field)) = self.field(&finding.place, cluster) else {
            return problem;
        };
        let object = &self.manifests.objects[index];
        let (source, _) = &self.manifests.sources[self.manifests.origins[index].source];

        let value = field.find(object).and_then(Value::as_str);
        let suspects = value
            .into_iter()
            .chain([finding.message.as_str()])
            .chain(finding.help.as_deref());
        let leftover = suspects
            .filter(|_| finding.is_error() && !source.is_substituted() && !source.is_settled())
            .find_map(leftover_help);
        problem.maybe_help(leftover).at(self.location(index, field))
    }

    /// The line of `place`, found as for a finding, if its object is in the input.
    pub(crate) fn locate(&self, place: &Place, cluster: Option<&ObjectId>) -> Option<Location> {
        let (index, field) = self.field(place, cluster)?;
        Some(self.location(index, field))
    }

    /// Whether every `${` in the document of `id` was escaped as `$${`. Others may have come from a
    /// variable's value.
    pub(crate) fn has_only_escaped_variables(&self, id: &ObjectId) -> bool {
        self.by_id.get(id).is_some_and(|index| {
            let origin = &self.manifests.origins[*index];
            let (source, documents) = &self.manifests.sources[origin.source];
            let document = &documents[origin.document];
            let written = &source.written()[source.to_written(document.span.clone())];
            let left = document.text(source).matches("${").count();
            source.is_substituted() && left <= written.matches("$${").count()
        })
    }

    /// The index of the object that holds `place`, and the path in it.
    fn field(&self, place: &Place, cluster: Option<&ObjectId>) -> Option<(usize, FieldPath)> {
        let index = *self.by_id.get(place.object().or(cluster)?)?;
        let field = match place {
            Place::Object { field, .. } => field.clone(),
            Place::Variable {
                set_by,
                name,
                field,
            } => variable_path(&self.manifests.objects[index], set_by, name, field),
            Place::Request(_) | Place::Setting(_) => "spec.topology".into(),
        };
        Some((index, field))
    }

    fn location(&self, index: usize, field: FieldPath) -> Location {
        let origin = &self.manifests.origins[index];
        let (source, documents) = &self.manifests.sources[origin.source];
        let object = &self.manifests.objects[index];
        source.locate(
            &documents[origin.document],
            object,
            origin.path.clone(),
            field,
        )
    }
}

/// The path in `cluster` to a field of a variable, or to the list that lacks the variable.
pub(crate) fn variable_path(
    cluster: &Value,
    set_by: &Owner,
    name: &str,
    field: &FieldPath,
) -> FieldPath {
    let named = |list: FieldPath, name: &str| {
        let items = list.find(cluster).and_then(Value::as_array);
        match items.and_then(|items| items.iter().position(|item| item["name"] == name)) {
            Some(index) => list.index(index),
            None => list,
        }
    };
    let topology = FieldPath::from("spec.topology");
    let list = match set_by {
        Owner::Cluster => topology.key("variables"),
        Owner::ControlPlane => topology.join("controlPlane.variables.overrides"),
        Owner::Pool { kind, name } => {
            let pools = Owner::list_of(kind);
            named(topology.key("workers").key(pools), name).join("variables.overrides")
        }
    };
    named(list, name).key("value").join(field.clone())
}
