//! An EtcdadmCluster and its Machines, as etcdadm-controller understands them.

use serde_json::Value;

use super::is_observed;
use crate::base::json::text;
use crate::capi::Object;
use crate::capi::kind::Kind;
use crate::capi::labels::CLONED_FROM_NAME;
use crate::engine::variables::etcd::{Endpoint, Endpoints, MEMBER_LABEL, Published};
use crate::resources::plan::{Observed, condition};

/// Makes etcdadm-controller pick this Machine when it scales down.
pub(super) const DELETE_MACHINE: &str = "cluster.x-k8s.io/delete-machine";
/// etcdadm-controller sets this label once a member has answered it, and never removes it.
const HAS_ANSWERED: &str = "cluster.x-k8s.io/etcd-ready";
/// The address types, in etcdadm-controller's order of preference.
const ADDRESS_TYPES: [&str; 4] = ["ExternalDNS", "ExternalIP", "InternalDNS", "InternalIP"];

pub(super) struct Etcd<'a> {
    pub(super) object: &'a Value,
    /// The members that count towards `replicas`.
    pub(super) owned: Vec<Member<'a>>,
    /// The members that a rollout has replaced. They keep running for the old API servers.
    pub(super) disowned: Vec<Member<'a>>,
}

pub(super) struct Member<'a> {
    pub(super) machine: &'a Value,
    pub(super) endpoint: Option<Endpoint>,
    /// The name of the template that it was made from.
    pub(super) template: Option<&'a str>,
}

impl<'a> Etcd<'a> {
    /// The Machines are read after `object`, so they are at least as new as its status.
    pub(super) fn of(object: &'a Value, observed: &'a Observed) -> Self {
        let members = machines(Object(object).name(), observed).iter();
        let (owned, disowned) = members
            .map(|machine| Member::of(machine, observed))
            .partition(|member| has_etcdadm_owner(member.machine));
        Self {
            object,
            owned,
            disowned,
        }
    }

    pub(super) fn replicas(&self) -> usize {
        let replicas = self.object["spec"]["replicas"].as_u64();
        replicas.and_then(|n| n.try_into().ok()).unwrap_or_default()
    }

    pub(super) fn template(&self) -> &'a str {
        text(&self.object["spec"]["infrastructureTemplate"]["name"])
    }

    /// The members that are not being deleted.
    pub(super) fn staying(&self) -> impl Iterator<Item = &Member<'a>> {
        let all = self.owned.iter().chain(&self.disowned);
        all.filter(|member| !Object(member.machine).is_deleting())
    }

    /// The endpoints that etcd had when it was last ready.
    pub(super) fn last_ready(&self) -> Option<Published> {
        Published::parse(text(&self.object["status"]["endpoints"]))
    }

    /// Whether etcdadm-controller has no Machine left to create, disown or delete to match its
    /// spec.
    pub(super) fn is_complete(&self) -> bool {
        let is_current = |member: &Member| {
            !Object(member.machine).is_deleting()
                && member.template.is_none_or(|t| t == self.template())
        };
        is_observed(self.object)
            && condition::status(self.object, "EtcdMachinesSpecUpToDate") != Some("False")
            && self.owned.len() == self.replicas()
            && self.owned.iter().all(is_current)
    }

    /// `status.ready` alone is not enough: a reconcile that fails early sets it, and the observed
    /// generation, for Machines that it is about to replace.
    pub(super) fn is_ready(&self) -> bool {
        self.is_complete()
            && self.object["status"]["ready"] == true
            && self.last_ready() == Some(Published::Ready(endpoints(&self.owned)))
    }

    /// Splits the owned members into `count` that stay and those that go, the same way each time.
    /// It prefers to keep members that are in use, not marked by the user, and spread over the
    /// failure domains.
    pub(super) fn split(&self, count: usize, in_use: Option<&Endpoints>) -> [Vec<&Member<'a>>; 2] {
        let (mut stay, mut go) = (Vec::<&Member>::new(), Vec::from_iter(&self.owned));
        while stay.len() < count {
            let rank = |member: &Member<'a>| {
                let domain = |member: &Member<'a>| &member.machine["spec"]["failureDomain"];
                let beside = stay.iter().filter(|other| domain(other) == domain(member));
                let is_used = in_use.is_some_and(|endpoints| member.is_in(endpoints));
                (
                    !is_used,
                    member.is_marked(),
                    beside.count(),
                    Object(member.machine).name(),
                )
            };
            let Some((best, _)) = go.iter().enumerate().min_by_key(|(_, m)| rank(m)) else {
                break;
            };
            stay.push(go.remove(best));
        }
        [stay, go]
    }
}

impl<'a> Member<'a> {
    fn of(machine: &'a Value, observed: &'a Observed) -> Self {
        let name = text(&machine["spec"]["infrastructureRef"]["name"]);
        let infrastructure = observed.get(Kind::NUTANIX_MACHINE, name);
        let url = address(machine).map(|address| format!("https://{address}:2379"));
        Self {
            machine,
            endpoint: url.and_then(|url| url.try_into().ok()),
            template: infrastructure.and_then(|o| Object(o).annotation(CLONED_FROM_NAME)),
        }
    }

    pub(super) fn is_in(&self, endpoints: &Endpoints) -> bool {
        (self.endpoint.as_ref()).is_some_and(|endpoint| endpoints.contains(endpoint))
    }

    pub(super) fn is_marked(&self) -> bool {
        Object(self.machine).annotation(DELETE_MACHINE).is_some()
    }

    /// Its address, once etcd has answered there.
    pub(super) fn answering_address(&self) -> Option<&'a str> {
        self.machine["metadata"]["labels"].get(HAS_ANSWERED)?;
        address(self.machine)
    }
}

/// The Machines of the EtcdadmCluster `name`, owned or not.
pub(super) fn machines<'a>(name: &str, observed: &'a Observed) -> &'a [Value] {
    observed.labelled(Kind::MACHINE, &[(MEMBER_LABEL, name)])
}

pub(super) fn endpoints<'m, 'a: 'm>(
    members: impl IntoIterator<Item = &'m Member<'a>>,
) -> Endpoints {
    let members = members.into_iter();
    members.filter_map(|m| m.endpoint.clone()).collect()
}

pub(super) fn has_etcdadm_owner(object: &Value) -> bool {
    let mut owners = Object(object).owners().iter();
    owners.any(|owner| owner["kind"] == Kind::ETCDADM_CLUSTER.name)
}

/// Of several addresses of one type, etcdadm-controller takes the last.
fn address(machine: &Value) -> Option<&str> {
    let addresses = machine["status"]["addresses"].as_array()?;
    ADDRESS_TYPES.into_iter().find_map(|r#type| {
        let last = addresses.iter().rfind(|entry| entry["type"] == r#type)?;
        last["address"].as_str().filter(|text| !text.is_empty())
    })
}
