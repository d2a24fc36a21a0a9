//! A Cluster, in v1beta1 or v1beta2.

use serde_json::Value;

use super::Object;
use super::labels::PAUSED;
use super::object::first_text;
use crate::base::finding::Owner;
use crate::base::json::{items, text};

const RECONCILED: &str = "TopologyReconciled";

/// A typed view that reads both API versions alike. [`Object`] has its metadata.
#[derive(Clone, Copy)]
pub(crate) struct Cluster<'a>(pub(crate) &'a Value);

/// The entry of the control plane or of a pool in a Cluster's topology.
#[derive(Clone, Copy)]
pub(crate) struct Group<'a>(pub(crate) &'a Value);

/// A list of variables or of overrides.
#[derive(Clone, Copy)]
pub(crate) struct Variables<'a>(&'a Value);

pub(crate) fn is_cluster(object: &Value) -> bool {
    Object(object).is_core("Cluster")
}

impl<'a> Cluster<'a> {
    pub(crate) fn has_topology(self) -> bool {
        self.topology().is_object()
    }

    /// The namespace and the name of its class.
    pub(crate) fn class(self) -> Option<(&'a str, &'a str)> {
        let topology = self.topology();
        let reference = &topology["classRef"];
        let name = first_text([&reference["name"], &topology["class"]])?;
        let own = Object(self.0).metadata("namespace");
        let namespace = first_text([&reference["namespace"], &topology["classNamespace"], own]);
        Some((namespace.unwrap_or("default"), name))
    }

    /// The Kubernetes version, as it is written.
    pub(crate) fn version(self) -> &'a str {
        text(&self.topology()["version"])
    }

    pub(crate) fn variables(self) -> Variables<'a> {
        Variables(&self.topology()["variables"])
    }

    pub(crate) fn control_plane(self) -> Group<'a> {
        Group(&self.topology()["controlPlane"])
    }

    /// The control plane, and then each pool.
    pub(crate) fn groups(self) -> impl Iterator<Item = (Owner, Group<'a>)> {
        let pools = Owner::POOLS.into_iter().flat_map(move |(kind, list)| {
            items(&self.topology()["workers"][list])
                .iter()
                .map(move |pool| {
                    let (kind, name) = (kind.to_owned(), text(&pool["name"]).to_owned());
                    (Owner::Pool { kind, name }, Group(pool))
                })
        });
        std::iter::once((Owner::ControlPlane, self.control_plane())).chain(pools)
    }

    /// Its own variables, and then the overrides of each of [`Self::groups`].
    pub(crate) fn variable_lists(self) -> impl Iterator<Item = (Owner, Variables<'a>)> {
        let overrides = self
            .groups()
            .map(|(owner, group)| (owner, group.overrides()));
        std::iter::once((Owner::Cluster, self.variables())).chain(overrides)
    }

    /// Whether `spec.paused` is set.
    pub(crate) fn is_paused(self) -> bool {
        self.0["spec"]["paused"] == true
    }

    /// Whether `spec.paused` or the paused annotation asks controllers to leave the Cluster alone.
    pub(crate) fn has_any_pause(self) -> bool {
        self.is_paused() || Object(self.0).annotation(PAUSED).is_some()
    }

    /// Whether an upgrade has passed the BeforeClusterUpgrade hook, and is not over.
    pub(crate) fn is_upgrading(self) -> bool {
        let pending = Object(self.0).annotation("runtime.cluster.x-k8s.io/pending-hooks");
        pending.is_some_and(|hooks| hooks.contains("AfterClusterUpgrade"))
    }

    /// The name of its control plane, once the topology controller has made that.
    pub(crate) fn control_plane_name(self) -> Option<&'a str> {
        first_text([&self.0["spec"]["controlPlaneRef"]["name"]])
    }

    /// The name of its infrastructure cluster, once the topology controller has created that.
    pub(crate) fn infrastructure_name(self) -> Option<&'a str> {
        first_text([&self.0["spec"]["infrastructureRef"]["name"]])
    }

    /// Whether the topology controller has made its objects, here or elsewhere.
    pub(crate) fn has_objects(self) -> bool {
        self.infrastructure_name()
            .or(self.control_plane_name())
            .is_some()
    }

    pub(crate) fn is_infrastructure_ready(self) -> bool {
        let status = &self.0["status"];
        status["initialization"]["infrastructureProvisioned"] == true
            || status["infrastructureReady"] == true
    }

    /// Whether its API server has ever answered.
    pub(crate) fn is_initialized(self) -> bool {
        self.0["status"]["initialization"]["controlPlaneInitialized"] == true
            || Object(self.0).condition("ControlPlaneInitialized")["status"] == "True"
    }

    /// The ranges in `spec.clusterNetwork` for `pods` or for `services`.
    pub(crate) fn ranges(self, of: &str) -> impl Iterator<Item = &'a str> + use<'a> {
        items(&self.0["spec"]["clusterNetwork"][of]["cidrBlocks"])
            .iter()
            .map(text)
    }

    /// Whether the topology controller reports that it has applied this state.
    pub(crate) fn is_reconciled(self) -> bool {
        let object = Object(self.0);
        let condition = object.condition(RECONCILED);
        let observed = condition.get("observedGeneration");
        condition["status"] == "True"
            && observed.is_none_or(|observed| observed == object.metadata("generation"))
    }

    /// Whether the topology controller reports that it cannot apply this state.
    pub(crate) fn is_failing(self) -> bool {
        // v1beta1 has `TopologyReconcileFailed`.
        text(&Object(self.0).condition(RECONCILED)["reason"]).ends_with("ReconcileFailed")
    }

    fn topology(self) -> &'a Value {
        &self.0["spec"]["topology"]
    }
}

impl<'a> Group<'a> {
    pub(crate) fn replicas(self) -> Option<u64> {
        self.0["replicas"].as_u64()
    }

    pub(crate) fn annotation(self, key: &str) -> Option<&'a str> {
        Object(self.0).annotation(key)
    }

    pub(crate) fn overrides(self) -> Variables<'a> {
        Variables(&self.0["variables"]["overrides"])
    }
}

impl<'a> Variables<'a> {
    /// Each name and value.
    pub(crate) fn iter(self) -> impl Iterator<Item = (&'a str, &'a Value)> {
        (items(self.0).iter()).map(|variable| (text(&variable["name"]), &variable["value"]))
    }

    pub(crate) fn get(self, name: &str) -> Option<&'a Value> {
        let mut variables = items(self.0).iter();
        variables.find_map(|variable| (variable["name"] == name).then_some(&variable["value"]))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn finds_the_class_in_either_version() {
        let cases = [
            (json!({"class": "c", "classNamespace": ""}), Some("own")),
            (json!({"class": "c", "classNamespace": "n"}), Some("n")),
            (json!({"classRef": {"name": "c"}}), Some("own")),
            (
                json!({"classRef": {"name": "c", "namespace": "n"}}),
                Some("n"),
            ),
            (json!(null), None),
        ];
        for (topology, namespace) in cases {
            let cluster = json!({"metadata": {"namespace": "own"}, "spec": {"topology": topology}});
            assert_eq!(
                Cluster(&cluster).class(),
                namespace.map(|n| (n, "c")),
                "{cluster}"
            );
        }
    }
}
