//! The two changes to Cilium that take more than Helm.

use serde_json::{Value, json};

use super::{Lag, POLL, Rollout, proxy, withheld};
use crate::base::json::text;
use crate::capi::Object;
use crate::capi::kind::Kind;
use crate::resources::addons::charts::cilium;
use crate::resources::addons::release::Release;
use crate::resources::plan::{Query, Verb, Write};

pub(super) const NAME: &str = cilium::CHART.release;
pub(super) const PREFLIGHT: &str = "cilium-preflight";
const PREFLIGHT_CHECK: &str = "cilium-pre-flight-check";
const SKIP_PREFLIGHT: &str = "caren.nutanix.com/skip-cilium-preflight";
/// An annotation on the proxy, set once the cluster has been seen without kube-proxy.
const REPLACED: &str = "topopatch.io/kube-proxy-replaced";
/// An annotation on Cilium's Pods, with the uid of the kube-proxy that they were restarted to
/// replace.
const RESTARTED: &str = "topopatch.io/replaces-kube-proxy";

/// Holds back values with which nothing would forward Services.
pub(super) fn keep_forwarding(release: &Release, proxy: &Value) -> Result<(), Lag> {
    if Object(proxy).annotation(REPLACED).is_none() || cilium::replaces_kube_proxy(release) {
        return Ok(());
    }
    let message = "Cilium has replaced kube-proxy, and would stop forwarding Services".to_owned();
    let help = format!(
        "once kube-proxy runs again, remove the annotation {REPLACED} from HelmChartProxy {}",
        Object(proxy).name()
    );
    Err(withheld(release, message, help))
}

impl<'a> Rollout<'_, 'a> {
    /// A node has no network from when its agent stops until the new image is pulled. So an upgrade
    /// waits until a second release has pulled the new image on every node.
    pub(super) fn pull_images_first(
        &mut self,
        release: &Release,
        proxy: &Value,
        version: &str,
        ours: &[&'a Value],
    ) -> Result<(), Lag> {
        if release.addon != NAME {
            return Ok(());
        }
        let existing = proxy::of_addon(ours, PREFLIGHT);
        if proxy["spec"]["version"] == version
            || self.subject.annotation(SKIP_PREFLIGHT) == Some("true")
        {
            let done = existing.filter(|preflight| !Object(preflight).is_deleting());
            self.chain.extend(done.map(Write::delete));
            return Ok(());
        }
        let preflight = Release {
            addon: PREFLIGHT.to_owned(),
            name: PREFLIGHT.to_owned(),
            values: cilium::preflight_values(release),
            carens_set: None,
            ..release.clone()
        };
        let pulling = || format!("its nodes to pull the images of {version}");
        let installed = match existing {
            Some(existing) => self
                .update(&preflight, existing, version)
                .and_then(|()| self.readiness(existing)),
            None => self.create(&preflight),
        };
        installed.map_err(|lag| match lag {
            Lag::Pending(text) => {
                Lag::waiting_for(&format!("{}, and {PREFLIGHT} {text}", pulling()))
            }
            lag @ Lag::Withheld(_) => lag,
        })?;
        let [nodes, check] =
            [Kind::DAEMON_SET, Kind::DEPLOYMENT].map(|kind| self.in_system(kind, PREFLIGHT_CHECK));
        let is_pulled = [nodes?, check?]
            .into_iter()
            .all(|workload| workload.is_some_and(is_rolled_out));
        is_pulled
            .then_some(())
            .ok_or_else(|| Lag::waiting_for(&pulling()))
    }

    /// Deletes a kube-proxy that is disabled and still runs, once every agent can do its work.
    pub(super) fn replace_kube_proxy(
        &mut self,
        release: &Release,
        proxy: &Value,
    ) -> Result<(), Lag> {
        let is_disabled = self
            .subject
            .configs
            .first()
            .is_some_and(|config| config.kube_proxy_mode() == "disabled");
        if release.addon != NAME || !is_disabled || Object(proxy).annotation(REPLACED).is_some() {
            return Ok(());
        }
        let purpose = "replace kube-proxy";
        let in_workload = |write: Write| write.in_workload().in_order_to(purpose);
        let Some(kube_proxy) = self.in_system(Kind::DAEMON_SET, "kube-proxy")? else {
            let config = self.in_system(Kind::CONFIG_MAP, "kube-proxy")?;
            self.chain
                .extend(config.map(Write::delete).map(in_workload));
            self.chain.extend(Write::patch(
                proxy,
                &json!({"annotations": {REPLACED: "true"}}),
            ));
            return Ok(());
        };
        let config = self.in_system(Kind::CONFIG_MAP, "cilium-config")?;
        let is_told =
            config.is_some_and(|config| config["data"]["kube-proxy-replacement"] == "true");
        if let Some(agents) = self.in_system(Kind::DAEMON_SET, NAME)?.filter(|_| is_told) {
            // New values alone restart no agent.
            let annotations = json!({RESTARTED: text(&kube_proxy["metadata"]["uid"])});
            let restart = json!({"spec": {"template": {"metadata": {"annotations": annotations}}}});
            let next = Write::merge(Verb::Patch, agents, restart)
                .or_else(|| is_rolled_out(agents).then(|| Write::delete(kube_proxy)));
            self.chain.extend(next.map(in_workload));
        }
        Err(Lag::waiting_for("its agents to replace kube-proxy"))
    }

    /// An object in the workload cluster's `kube-system`.
    fn in_system(&mut self, kind: Kind, name: &str) -> Result<Option<&'a Value>, Lag> {
        self.poll(POLL);
        let found = self
            .observed
            .in_workload("kube-system", Query::named(kind, name));
        Ok(found
            .map_err(|error| Lag::waiting_for(&format!("the cluster: {error}")))?
            .first())
    }
}

/// Whether each Pod of a DaemonSet or a Deployment is up to date and ready.
fn is_rolled_out(workload: &Value) -> bool {
    let status = &workload["status"];
    let (wanted, counts) = match workload["kind"].as_str() {
        Some("DaemonSet") => (
            &status["desiredNumberScheduled"],
            ["updatedNumberScheduled", "numberReady"],
        ),
        _ => (
            &workload["spec"]["replicas"],
            ["updatedReplicas", "readyReplicas"],
        ),
    };
    let number = |value: &Value| value.as_u64().unwrap_or_default();
    status["observedGeneration"] == workload["metadata"]["generation"]
        && counts
            .iter()
            .all(|count| number(&status[count]) == number(wanted))
}
