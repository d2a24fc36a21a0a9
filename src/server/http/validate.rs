//! ValidateTopology, with the pools' failure domains, which no request holds.

use std::time::Duration;

use serde_json::Value;
use tokio::time::timeout;

use crate::base::finding::ObjectId;
use crate::capi::reader::Live;
use crate::capi::wire::{Hook, Status};
use crate::engine::hooks::{Extension, Reply};
use crate::engine::rules::Facts;
use crate::{capi, simulator};

/// Well below the handler's timeout.
const PATIENCE: Duration = Duration::from_secs(3);

/// Answers from the cache, but checks with the API server before it refuses.
///
/// A stale cache would otherwise keep refusing a Cluster that has been fixed. The API server's copy
/// is never older than the one being reconciled, and if it is newer, another reconcile follows.
pub(super) async fn answer(
    extension: &Extension,
    live: &dyn Live,
    handler: &str,
    body: &[u8],
) -> Reply {
    let mut cached = None;
    let reply = extension.answer_knowing(Hook::ValidateTopology, handler, body, |id| {
        let cluster = live.cached_cluster(&id.namespace, &id.name);
        cached = cluster.map(|cluster| (cached_facts(live, &cluster), cluster));
        cached.clone().unwrap_or_default().0
    });
    let Some((used, cluster)) = cached.filter(|_| reply.response.status == Status::Failure) else {
        return reply;
    };
    let fresh = timeout(PATIENCE, fresh_facts(live, &cluster)).await;
    let fresh = fresh.ok().flatten().unwrap_or_default();
    if fresh == used {
        return reply;
    }
    extension.answer_knowing(Hook::ValidateTopology, handler, body, |_| fresh)
}

fn cached_facts(live: &dyn Live, cluster: &Value) -> Facts {
    let class = capi::Cluster(cluster)
        .class()
        .and_then(|(space, name)| live.cached_class(space, name));
    facts(cluster, class.as_deref())
}

async fn fresh_facts(live: &dyn Live, cached: &Value) -> Option<Facts> {
    let (version, id) = (cached["apiVersion"].as_str()?, ObjectId::of(cached));
    let cluster = live.get(version, "Cluster", &id.namespace, &id.name).await;
    let cluster = cluster.ok()??;
    let (namespace, name) = capi::Cluster(&cluster).class()?;
    let class = live.get(version, "ClusterClass", namespace, name).await;
    Some(facts(&cluster, class.ok().flatten().as_ref()))
}

fn facts(cluster: &Value, class: Option<&Value>) -> Facts {
    Facts {
        failure_domains: simulator::failure_domains(cluster, class),
        ..Facts::default()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::testing::{Fixture, Management, edit, example};

    /// `md-0` names its own Prism Element and subnet, so it must have no failure domain.
    const PLACED: &str = "
provider: nutanix
variables:
  clusterConfig: {}
  workerConfig:
    nutanix:
      machineDetails:
        {vcpuSockets: 2, vcpusPerSocket: 1, memorySize: 4Gi, systemDiskSize: 40Gi,
         image: {type: name, name: i}, cluster: {type: name, name: c},
         subnets: [{type: name, name: s}]}
templates:
- {holder: Cluster, apiVersion: example.com/v1, kind: OtherTemplate, spec: {}}
- holder: MachineDeployment/md-0
  apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
  kind: NutanixMachineTemplate
  spec: {}
";

    fn with_domain(target: &str) -> Vec<Value> {
        let mut objects = example("nutanix/cluster");
        edit(&mut objects, target, &json!({"failureDomain": "fd-1"}));
        objects
    }

    #[tokio::test]
    async fn a_failure_domain_refuses_only_if_the_api_server_confirms_it() {
        let extension = Extension::new().unwrap();
        let patched = Fixture::parse(PLACED).patch(&extension).0.unwrap();
        let body = serde_json::to_vec(&patched.request()).unwrap();
        let none = example("nutanix/cluster");
        let own = with_domain("Cluster.spec.topology.workers.machineDeployments.0");
        let inherited = with_domain("ClusterClass.spec.workers.machineDeployments.0");
        let cases = [
            ("its own", &own, &own, false, 2),
            ("its class's", &inherited, &inherited, false, 2),
            ("none", &none, &none, false, 0),
            ("a stale Cluster", &own, &none, false, 0),
            ("a stale class", &inherited, &none, false, 0),
            ("no API server", &own, &own, true, 0),
            ("an empty cache", &Vec::new(), &own, false, 0),
        ];
        for (name, cached, stored, is_down, faults) in cases {
            let live = Management {
                cached: cached.clone(),
                stored: stored.clone(),
                is_down,
                ..Management::default()
            };
            let reply = answer(&extension, &live, "nutanix-validate-v1", &body).await;
            let codes: Vec<_> = reply.findings.iter().map(|f| f.code.name).collect();
            assert_eq!(codes, vec!["machine-placement"; faults], "{name}");
        }
    }
}
