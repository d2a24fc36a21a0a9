//! Reads a Cluster or a ClusterClass that an API server has accepted, without rendering it.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::api::{self, ClassSpec, Reference, Role, Topology};
use super::inputs::Inputs;
use crate::base::finding::Owner;

/// The object in v1beta2, without the fields that the simulator does not know.
pub(crate) fn normalised(object: &Value) -> Option<Value> {
    let inputs = Inputs::new(std::slice::from_ref(object), &mut Vec::new());
    let found = inputs.core(object["kind"].as_str()?);
    api::read(found.first()?).1
}

/// The templates that a class refers to.
pub(crate) fn template_references(class: &Value) -> BTreeSet<Reference> {
    let class = normalised(class).unwrap_or_default();
    let spec: ClassSpec = api::parse(&class["spec"]);
    let groups = spec.workers.after(spec.control_plane).map(|(.., g)| g);
    let references = groups.chain([spec.infrastructure]).flat_map(|group| {
        let machines = group.machine_infrastructure.unwrap_or_default();
        let referrers = [machines, group.bootstrap, group.infrastructure];
        let references = referrers.map(|referrer| referrer.template_ref);
        references.into_iter().chain([group.template_ref])
    });
    // Cluster API allows no other kind, and a caller that fetches these must get no Secret.
    references
        .filter(|reference| reference.kind.ends_with("Template"))
        .collect()
}

/// Whether each pool has a failure domain, its own or its class's. A pool that depends on a class
/// which is not there is left out. Both API versions spell these fields alike.
pub(crate) fn failure_domains(cluster: &Value, class: Option<&Value>) -> BTreeMap<Owner, bool> {
    let topology: Topology = api::parse(&cluster["spec"]["topology"]);
    let spec: ClassSpec = class.map_or_else(ClassSpec::default, |c| api::parse(&c["spec"]));
    let classes: Vec<_> = spec.workers.after(spec.control_plane).collect();
    let groups = topology.workers.after(topology.control_plane);
    let pools = groups.filter(|(role, ..)| *role != Role::ControlPlane);
    let known = pools.filter_map(|(role, _, pool)| {
        let mut classes = classes.iter();
        let has_domain = match classes.find(|(r, _, c)| *r == role && c.class == pool.class) {
            Some((.., class)) => pool.machines.over(&class.machines).has_failure_domain(),
            None => pool.machines.has_failure_domain().then_some(true)?,
        };
        let kind = role.name().to_owned();
        let name = pool.name;
        Some((Owner::Pool { kind, name }, has_domain))
    });
    known.collect()
}
