//! One add-on's HelmChartProxy.

use serde_json::{Value, json};

use super::{Lag, POLL, Rollout, beside, objects, repository, withheld};
use crate::base::json::{self, text};
use crate::capi::kind::Kind;
use crate::capi::labels::PAUSED;
use crate::capi::labels::{ADDON_LABEL, CLUSTER_NAME_LABEL, PROXY_NAME_LABEL};
use crate::capi::{Cluster, Object};
use crate::resources::addons::release::{Release, Role};
use crate::resources::addons::{charts, proxies};
use crate::resources::plan::write::{is_owned_by, owner};
use crate::resources::plan::{Observed, Query, Scope, Select, Subject, Verb, Write};

/// The fields whose change makes the Helm add-on provider (CAAPH) uninstall the release.
const IDENTITY: [&str; 3] = ["chartName", "releaseName", "namespace"];
/// An annotation on a proxy whose new version Helm has not installed yet. It holds the previous
/// version.
const VERSION_BEFORE: &str = "topopatch.io/version-before";
/// Helm's errors can quote whole manifests.
const LONGEST_MESSAGE: usize = 300;

/// An installed version that is higher than the handlers' default is kept, since few charts can be
/// downgraded.
pub(super) fn version<'v>(release: &'v Release, proxy: &'v Value) -> &'v str {
    let before = Object(proxy).annotation(VERSION_BEFORE);
    let installed = before.unwrap_or_else(|| text(&proxy["spec"]["version"]));
    let [old, new] = [installed, &release.version]
        .map(|v| semver::Version::parse(v.trim_start_matches('v')).ok());
    if release.is_pinned || old.zip(new).is_some_and(|(old, new)| old < new) {
        &release.version
    } else {
        installed
    }
}

/// Removes [`VERSION_BEFORE`] from a proxy that is ready.
pub(super) fn settle_version(proxy: &Value) -> Option<Write> {
    Object(proxy).annotation(VERSION_BEFORE)?;
    Write::patch(proxy, &json!({"annotations": {VERSION_BEFORE: null}}))
}

pub(super) fn of_addon<'a>(ours: &[&'a Value], addon: &str) -> Option<&'a Value> {
    ours.iter()
        .copied()
        .find(|proxy| Object(proxy).label(ADDON_LABEL) == Some(addon))
}

impl<'a> Rollout<'_, 'a> {
    /// Returns the proxy that we may change, or `None` if one must be created.
    pub(super) fn claim(
        &mut self,
        release: &Release,
        ours: &[&'a Value],
    ) -> Result<Option<&'a Value>, Lag> {
        if let Some(proxy) = of_addon(ours, &release.addon) {
            return Ok(Some(proxy));
        }
        let others = match release.role {
            Role::Autoscaler => Vec::from_iter(proxies::autoscaler(self.subject, self.observed)),
            _ => proxies::foreign(self.subject, self.observed),
        };
        if release.role == Role::Network {
            let is_other_network = |proxy: &&&Value| {
                let mut networks = charts::ALL
                    .iter()
                    .filter(|chart| chart.role == Role::Network);
                networks.any(|chart| {
                    chart.name != release.chart && proxy["spec"]["chartName"] == chart.name
                })
            };
            if let Some(proxy) = ours.iter().chain(&others).find(is_other_network) {
                let message = format!(
                    "HelmChartProxy {} installs another network plugin",
                    Object(proxy).name()
                );
                return Err(withheld(
                    release,
                    message,
                    "name that plugin in the Cluster, or delete the HelmChartProxy, which \
                     uninstalls the plugin",
                ));
            }
        }
        let is_rival = |proxy: &&Value| {
            let spec = &proxy["spec"];
            (spec["releaseName"] == release.name && spec["namespace"] == release.namespace)
                || (spec["chartName"] == release.chart && release.role != Role::Custom)
        };
        let rival = others
            .into_iter()
            .chain(ours.iter().copied())
            .find(is_rival);
        self.take_over(release, rival)
    }

    /// The Cluster that a release is installed in, which owns its proxy.
    pub(super) fn target(&self, release: &Release) -> Result<&'a Value, Lag> {
        let home = self.subject.autoscaler.management_cluster.as_ref();
        let Some(home) = home.filter(|_| release.role == Role::Autoscaler) else {
            return Ok(self.subject.object);
        };
        let query = Query::named(Kind::CLUSTER, &home.name)
            .within(Scope::Namespace(home.namespace.clone()));
        // The proxy selects the Cluster by this label, which Cluster API sets only on a Cluster
        // with a topology.
        let is_selected =
            |cluster: &&Value| Object(cluster).label(CLUSTER_NAME_LABEL) == Some(&home.name);
        self.observed
            .ask(query)
            .iter()
            .find(is_selected)
            .ok_or_else(|| {
                let message = format!(
                    "there is no Cluster {}/{} with its name in the label {CLUSTER_NAME_LABEL}",
                    home.namespace, home.name
                );
                withheld(
                    release,
                    message,
                    "correct serve's --management-cluster, or add the label",
                )
            })
    }

    /// CAAPH would upgrade a release of the same name that someone installed with Helm, and drop
    /// its values.
    pub(super) fn spare_unmanaged(&mut self, release: &Release) -> Result<(), Lag> {
        let may_have_one =
            Cluster(self.subject.object).is_initialized() && release.role != Role::Autoscaler;
        if !may_have_one || proxies::is_adopting(self.subject) || self.observed.is_incomplete() {
            return Ok(());
        }
        let labels = [
            ("owner", "helm"),
            ("name", &release.name),
            ("status", "deployed"),
        ];
        let query = Query::new(Kind::SECRET, Select::labelled(&labels));
        match self.observed.in_workload(&release.namespace, query) {
            Ok([]) => Ok(()),
            Ok(_) => {
                let message = format!(
                    "the cluster has a Helm release {}/{} already",
                    release.namespace, release.name
                );
                let help = format!(
                    "to keep it, set install: false; to replace its version and values, annotate \
                     the Cluster with {}=true",
                    proxies::ADOPT
                );
                Err(withheld(release, message, help))
            }
            Err(error) => {
                self.poll(POLL);
                Err(Lag::waiting_for(&format!("the cluster: {error}")))
            }
        }
    }

    pub(super) fn create(&mut self, release: &Release) -> Result<(), Lag> {
        let mut wanted = objects::proxy(self.subject, release);
        let may_be_carens = release.carens_set.is_some() || release.role == Role::Autoscaler;
        if may_be_carens && proxies::is_adopting(self.subject) {
            // The objects may be those that CAREN's ClusterResourceSet left.
            wanted["spec"]["options"]["takeOwnership"] = json!(true);
        }
        let name = Object(&wanted).name();
        if !beside(
            self.subject,
            self.observed,
            &wanted,
            Query::named(Kind::HELM_CHART_PROXY, name),
        )
        .is_empty()
        {
            return Err(Lag::Withheld(
                self.subject.name_taken(Kind::HELM_CHART_PROXY.name, name),
            ));
        }
        self.chain
            .push(Write::make(Verb::Create, wanted, self.target(release)?));
        Err(Lag::waiting_for("Helm"))
    }

    /// Updates the proxy. The add-on counts as not ready until the proxy matches `release`.
    pub(super) fn update(
        &mut self,
        release: &Release,
        proxy: &Value,
        version: &str,
    ) -> Result<(), Lag> {
        let name = Object(proxy).name();
        if Object(proxy).is_deleting() {
            return Err(Lag::Pending(
                "is being uninstalled, and will be installed again".to_owned(),
            ));
        }
        if Object(proxy).annotation(PAUSED).is_some() && !repository::is_moving(proxy) {
            return Err(Lag::waiting_for(&format!(
                "HelmChartProxy {name} to be unpaused"
            )));
        }
        let mut wanted = objects::proxy(self.subject, release);
        if let Some(field) = IDENTITY
            .into_iter()
            .find(|field| wanted["spec"][field] != proxy["spec"][field])
        {
            let message = format!(
                "HelmChartProxy {name} has a different {field}, and changing that would uninstall \
                 its release"
            );
            return Err(withheld(
                release,
                message,
                "undo the change, or delete the HelmChartProxy, which uninstalls the release",
            ));
        }
        let mut spec = wanted["spec"].take();
        json::take(&mut spec, "clusterSelector");
        spec["version"] = json!(version);
        // These must not outlast the repository that they are for.
        json::set_default(&mut spec, "credentials", Value::Null);
        match spec.get_mut("tlsConfig") {
            Some(tls) => tls["insecureSkipTLSVerify"] = Value::Null,
            None => spec["tlsConfig"] = Value::Null,
        }
        let mut metadata = json!({"labels": wanted["metadata"]["labels"]});
        let target = self.target(release)?;
        if !is_owned_by(proxy, target) {
            metadata["ownerReferences"] = Object(proxy)
                .owners()
                .iter()
                .cloned()
                .chain([owner(target)])
                .collect();
        }
        let mut patched = proxy["spec"].clone();
        json_patch::merge(&mut patched, &spec);
        if !repository::is_same(&patched, &proxy["spec"]) {
            metadata["annotations"] = repository::pause(self.subject.now);
        }
        if proxy["spec"]["version"] != version && Object(proxy).annotation(VERSION_BEFORE).is_none()
        {
            metadata["annotations"][VERSION_BEFORE] = proxy["spec"]["version"].clone();
        }
        match Write::merge(
            Verb::Patch,
            proxy,
            json!({"metadata": metadata, "spec": spec}),
        ) {
            Some(write) => {
                self.chain.push(write);
                Err(Lag::waiting_for("Helm"))
            }
            None if repository::is_moving(proxy) => {
                Err(Lag::Pending("is moving to another repository".to_owned()))
            }
            None => Ok(()),
        }
    }

    /// Whether Helm has done what `proxy` says. The proxy's own `Ready` is also true with no
    /// release.
    pub(super) fn readiness(&self, proxy: &Value) -> Result<(), Lag> {
        let is_current = |release: &&Value| {
            release["spec"]["version"] == proxy["spec"]["version"]
                && release["spec"]["values"] == proxy["spec"]["valuesTemplate"]
                && release["status"]["observedGeneration"] == release["metadata"]["generation"]
        };
        let release = releases_of(self.subject, self.observed, proxy)
            .into_iter()
            .find(is_current);
        let ready = Object(release.ok_or_else(|| Lag::waiting_for("Helm"))?).condition("Ready");
        if ready["status"] == "True" {
            return Ok(());
        }
        let words: Vec<_> = text(&ready["message"])
            .split_whitespace()
            .filter(|word| *word != "*")
            .collect();
        Err(Lag::waiting_for(&format!(
            "Helm: {:.LONGEST_MESSAGE$}",
            words.join(" ")
        )))
    }
}

/// The HelmReleaseProxies that CAAPH has made of `proxy`.
pub(super) fn releases_of<'o>(
    subject: &Subject,
    observed: &'o Observed,
    proxy: &Value,
) -> Vec<&'o Value> {
    let name = Object(proxy).name();
    // One list serves all of a Cluster's own add-ons.
    let label = Object(proxy)
        .label(CLUSTER_NAME_LABEL)
        .map_or((PROXY_NAME_LABEL, name), |cluster| {
            (CLUSTER_NAME_LABEL, cluster)
        });
    let query = Query::new(Kind::HELM_RELEASE_PROXY, Select::labelled(&[label]));
    let listed = beside(subject, observed, proxy, query).iter();
    listed
        .filter(|release| Object(release).label(PROXY_NAME_LABEL) == Some(name))
        .collect()
}
