//! `tests/conformance/addons` has the same steps with the real provider and the usual outcome.

use super::*;
use crate::capi::Object;
use crate::capi::labels::{ADDON_LABEL, CLUSTER_NAME_LABEL, PROXY_NAME_LABEL};
use crate::resources::addons::charts::ManagementCluster;

const PROXY: &str = "HelmChartProxy";

impl World {
    pub(super) fn with_addons(addons: &Value) -> Self {
        let mut world = Self::with_ccm();
        world.edit("clusterConfig.addons", &json!({"ccm": {"install": false}}));
        world.edit("clusterConfig.addons", addons);
        world.edit(
            "Cluster.spec.controlPlaneEndpoint",
            &json!({"host": "192.0.2.10", "port": 6443}),
        );
        world
    }

    pub(super) fn in_management_cluster(mut self) -> Self {
        let (namespace, name) = ("default".to_owned(), "self".to_owned());
        self.autoscaler.management_cluster = Some(ManagementCluster { namespace, name });
        self.put(
            "Cluster",
            "self",
            json!({"metadata": {"namespace": "default", "uid": "0", "labels": {CLUSTER_NAME_LABEL: "self"}}}),
        );
        self
    }

    /// Runs the controller, Cluster API and its Helm add-on provider until all are at rest.
    pub(super) fn install(&mut self) -> Vec<String> {
        let mut writes = Vec::new();
        for _ in 0..4 {
            writes.extend(self.reconcile());
            let done = |r#type| json!({"conditions": [{"type": r#type, "status": "True"}]});
            for set in self
                .objects
                .iter_mut()
                .filter(|o| o["kind"] == "ClusterResourceSet")
            {
                set["status"] = done("ResourcesApplied");
            }
            for proxy in self.all(PROXY) {
                let (name, mut spec) = (Object(&proxy).name(), proxy["spec"].clone());
                spec["values"] = spec["valuesTemplate"].take();
                let labels = json!({CLUSTER_NAME_LABEL: "demo", PROXY_NAME_LABEL: name});
                let release =
                    json!({"metadata": {"labels": labels}, "spec": spec, "status": done("Ready")});
                self.put("HelmReleaseProxy", name, release);
            }
        }
        writes
    }

    pub(super) fn all(&self, kind: &str) -> Vec<Value> {
        self.objects
            .iter()
            .filter(|o| o["kind"] == kind)
            .cloned()
            .collect()
    }

    fn proxy(&self, addon: &str) -> Value {
        let mut proxies = self.all(PROXY).into_iter();
        proxies
            .find(|proxy| Object(proxy).label(ADDON_LABEL) == Some(addon))
            .unwrap_or_default()
    }

    fn lags(&self) -> String {
        let cluster = self.cluster();
        Object(&cluster).condition("AddonsReady")["message"]
            .as_str()
            .unwrap()
            .to_owned()
    }

    /// Adds a proxy as CAREN makes them, and lets topopatch take it over.
    fn adopt(&mut self, name: &str, owner: &str, spec: &Value) {
        let mut proxy = json!({
            "metadata": {"namespace": "team", "ownerReferences": [{"uid": owner}]},
            "spec": {"clusterSelector": {"matchLabels": {CLUSTER_NAME_LABEL: "demo"}}, "namespace": "kube-system"},
        });
        json_patch::merge(&mut proxy["spec"], spec);
        self.put(PROXY, name, proxy);
        self.edit(
            "Cluster.metadata.annotations",
            &json!({"topopatch.io/adopt-addons": "true"}),
        );
    }
}

fn cilium() -> Value {
    json!({"cni": {"provider": "Cilium", "multus": false}})
}

fn carens_cilium(version: &str) -> Value {
    json!({"chartName": "cilium", "releaseName": "cilium", "version": version, "repoURL": "https://helm.cilium.io/"})
}

#[test]
fn each_step_waits_for_the_one_before_it() {
    let ranges = json!({"addressRanges": [{"start": "10.0.0.1", "end": "10.0.0.2"}]});
    let own = json!({"name": "own", "chart": "own", "version": "1.0.0", "namespace": "own", "chartRepository": {"url": "oci://r.example"}});
    let mut world = World::with_addons(&cilium());
    world.edit("clusterConfig.addons", &json!({"serviceLoadBalancer": {"provider": "MetalLB", "configuration": ranges}, "custom": [own]}));
    let id = crate::base::scalars::fingerprint(b"team/demo");
    let short = |writes: Vec<String>| writes.join(", ").replace(&format!("-{id}"), "");
    assert_eq!(
        short(world.reconcile()),
        "create HelmChartProxy cilium, apply ConfigMap metallb-ns, apply ClusterResourceSet metallb-ns"
    );
    assert_eq!(
        short(vec![world.lags()]),
        "cilium waits for Helm; metallb waits for ClusterResourceSet metallb-ns; own waits for the network add-on"
    );
    assert_eq!(
        short(world.install()),
        "create HelmChartProxy metallb, create HelmChartProxy own, apply ConfigMap metallb-config, apply ClusterResourceSet metallb-config"
    );
    assert_eq!(
        (world.lags(), world.changes().recheck),
        (String::new(), None)
    );
}

#[test]
fn version_1_installs_no_chart() {
    let mut world = World::with_addons(&cilium());
    world.handlers = "nutanix-patches-v1.topopatch";
    assert_eq!(world.install(), NONE);
    assert!(Object(&world.cluster()).condition("AddonsReady").is_null());
}

#[test]
fn what_is_installed_stays_through_any_edit() {
    let source = json!({"sourceRef": {"kind": "ConfigMap", "name": "absent"}});
    for (edit, codes) in [
        (json!({"cni": null}), &["addon-left-installed"][..]),
        (
            json!({"cni": {"install": false}}),
            &["addon-left-installed"],
        ),
        (
            json!({"cni": {"provider": "Calico"}}),
            &["addon-left-installed", "addon-withheld"],
        ),
        (json!({"cni": {"version": "latest"}}), &[]),
        (json!({"cni": {"values": source}}), &["invalid-addon"]),
        (
            json!({"chartRepository": {"url": "https://r.example", "ca": {"secretRef": {"name": "viewer"}}}}),
            &["invalid-addon"],
        ),
        (
            json!({"chartRepository": {"url": "oci://r.example", "ca": {"secretRef": {"name": "viewer"}}}}),
            &["invalid-secret"],
        ),
    ] {
        let mut world = World::with_addons(&cilium());
        world.install();
        let before = world.all(PROXY);
        world.edit("clusterConfig.addons", &edit);
        world.install();
        assert_eq!(world.all(PROXY), before, "{edit}");
        assert_eq!(world.codes(), codes, "{edit}");
    }
}

#[test]
fn a_custom_chart_that_got_past_the_webhook_keeps_its_release() {
    let own = |namespace| json!({"custom": [{"name": "own", "chart": "own", "version": "1.0.0", "namespace": namespace, "chartRepository": {"url": "oci://r.example"}}]});
    let mut world = World::with_addons(&own("first"));
    world.install();
    world.edit("clusterConfig.addons", &own("second"));
    assert_eq!(world.install(), NONE);
    assert!(
        world.lags().contains("has a different namespace"),
        "{}",
        world.lags()
    );
}

#[test]
fn values_from_a_config_map_must_work() {
    let source = json!({"sourceRef": {"kind": "ConfigMap", "name": "own"}});
    let mut world = World::with_addons(
        &json!({"cni": {"provider": "Cilium", "multus": false, "values": source}}),
    );
    world.edit("clusterConfig.kubeProxy", &json!({"mode": "disabled"}));
    for (template, lag) in [
        ("a: {{ .Missing }}", "has a template that fails"),
        ("a: [", "output is not YAML"),
        ("- a", "output is not a YAML mapping"),
        ("a: b", "kubeProxyReplacement: true"),
        (
            "kubeProxyReplacement: {{ .EnableKubeProxyReplacement }}",
            "cilium waits for Helm",
        ),
    ] {
        world.put(
            "ConfigMap",
            "own",
            json!({"data": {"values.yaml": template}}),
        );
        world.reconcile();
        assert!(world.lags().contains(lag), "{template}: {}", world.lags());
    }
}

#[test]
fn a_move_can_be_turned_back_and_ends_only_after_a_quiet_time() {
    let mut world = World::with_addons(&cilium());
    world.install();
    world.edit(
        "HelmReleaseProxy.metadata",
        &json!({"finalizers": ["uninstall"]}),
    );
    world.edit(
        "clusterConfig.addons.chartRepository",
        &json!({"url": "https://r.example"}),
    );
    for _ in 0..2 {
        let write = world.changes().chains.remove(0).remove(0);
        world.store(&write);
    }
    assert!(world.all("HelmReleaseProxy")[0]["metadata"]["finalizers"].is_null());
    world.edit("clusterConfig.addons", &json!({"chartRepository": null}));
    world.reconcile();
    assert_eq!(world.all("HelmReleaseProxy"), [Value::Null; 0]);

    let is_paused = |world: &World| {
        Object(&world.proxy("cilium"))
            .annotation("cluster.x-k8s.io/paused")
            .is_some()
    };
    for (seconds, stays_paused) in [(9, true), (1, false)] {
        assert!(world.changes().recheck.is_some());
        world.now += std::time::Duration::from_secs(seconds);
        world.reconcile();
        assert_eq!(is_paused(&world), stays_paused);
    }
    assert_eq!(
        world.proxy("cilium")["spec"]["repoURL"],
        "https://helm.cilium.io/"
    );
}

#[test]
fn a_take_over_never_lowers_the_version_and_needs_the_cluster_as_owner() {
    let mut world = World::with_addons(&cilium());
    world.adopt("shared", "another", &carens_cilium("1.19.9"));
    assert_eq!(
        (world.install(), world.codes()),
        (vec![], vec!["addon-withheld"])
    );
    world.adopt("shared", "1", &carens_cilium("1.19.9"));
    assert_eq!(world.install(), ["patch HelmChartProxy shared"]);
    assert_eq!(world.proxy("cilium")["spec"]["version"], "1.19.9");
}

#[test]
fn what_has_no_release_of_carens_is_replaced() {
    let long = "c".repeat(64);
    for (kind, name) in [
        ("ClusterResourceSet", "cilium-cni-installation-demo"),
        (PROXY, &long),
    ] {
        let mut world = World::with_addons(&cilium());
        world.adopt(&long, "1", &carens_cilium("1.19.4"));
        if kind != PROXY {
            world.remove(PROXY, &long);
            world.put(kind, name, json!({"metadata": {"namespace": "team"}}));
        }
        assert!(world.install()[0].starts_with(&format!("delete {kind} {name}")));
        assert_eq!(
            world.proxy("cilium")["spec"]["options"]["takeOwnership"],
            true
        );
    }
}

#[test]
fn carens_ccm_is_kept_as_a_release_with_our_secret() {
    let mut world = World::with_addons(&json!({"ccm": {"install": true}}));
    let spec = json!({"chartName": "nutanix-cloud-provider", "releaseName": "nutanix-ccm", "version": "0.6.2", "repoURL": "https://nutanix.github.io/helm/"});
    world.adopt("by-caren", "1", &spec);
    world.install();
    let values: Value = world.proxy("nutanix-ccm")["spec"]["valuesTemplate"]
        .as_str()
        .unwrap()
        .parse()
        .unwrap();
    assert_eq!(
        (&values["secretName"], &values["ignoredNodeIPs"]),
        (&json!("nutanix-ccm-credentials"), &json!(["192.0.2.10"]))
    );
    let sets = world.all("ClusterResourceSet");
    assert!(
        matches!(&sets[..], [set] if Object(set).name().ends_with("-secrets")),
        "{sets:?}"
    );
    assert_eq!((world.lags(), world.codes()), (String::new(), vec![]));
}

#[test]
fn a_tenant_chooses_nothing_in_the_management_cluster() {
    let addons =
        json!({"clusterAutoscaler": {}, "chartRepository": {"url": "https://tenant.example"}});
    let mut world = World::with_addons(&addons);
    assert_eq!(
        (world.install(), world.codes()),
        (vec![], vec!["addon-withheld"])
    );

    let mut world = world.in_management_cluster();
    world.adopt("ca-other", "0", &json!({"chartName": "cluster-autoscaler", "releaseName": "ca-other", "namespace": "other-team", "clusterSelector": null}));
    world.edit(
        "Cluster.metadata.annotations",
        &json!({"caren.nutanix.com/cluster-uuid": "other"}),
    );
    let others = world.get(Kind::HELM_CHART_PROXY, "ca-other");
    world.install();
    assert_eq!(world.get(Kind::HELM_CHART_PROXY, "ca-other"), others);
    let proxy = world.proxy("cluster-autoscaler");
    assert_eq!(
        proxy["spec"]["repoURL"],
        "https://kubernetes.github.io/autoscaler"
    );
    assert_eq!(
        (Object(&proxy).namespace(), &proxy["spec"]["namespace"]),
        ("default", &json!("team"))
    );
    assert_eq!(Object(&proxy).owners()[0]["uid"], "0");
}

#[test]
fn the_registrys_certificate_is_renewed_under_the_same_ca() {
    let mut world = World::with_addons(&json!({"registry": {}}));
    assert_eq!(world.codes(), NONE);
    world.install();
    let state = |world: &World| {
        let [ca, served] = [("ca", "ca.crt"), ("tls", "tls.crt")]
            .map(|(name, key)| world.text(&format!("demo-registry-addon-{name}"), key));
        (
            ca,
            served,
            world.proxy("cncf-distribution-registry")["spec"]["valuesTemplate"].clone(),
        )
    };
    let first = state(&world);
    world.now += std::time::Duration::from_hours(24 * 480);
    assert_eq!(world.install(), NONE);
    world.now += std::time::Duration::from_hours(24 * 10);
    world.install();
    let second = state(&world);
    assert!(first.0 == second.0 && first.1 != second.1 && first.2 != second.2);

    world.remove("Secret", "demo-registry-addon-signer");
    world.install();
    assert_eq!(
        (state(&world).0, world.codes()),
        (first.0, vec!["addon-withheld"])
    );
}

#[test]
fn a_version_stays_after_its_variable_only_if_helm_installed_it() {
    for (is_installed, version) in [(true, "0.99.0"), (false, "0.18.3")] {
        let mut world = World::with_addons(&json!({"nfd": {}}));
        world.install();
        world.edit("clusterConfig.addons.nfd", &json!({"version": "0.99.0"}));
        let _ = if is_installed {
            world.install()
        } else {
            world.reconcile()
        };
        world.edit("clusterConfig.addons.nfd", &json!({"version": null}));
        world.install();
        assert_eq!(
            world.proxy("node-feature-discovery")["spec"]["version"],
            version
        );
    }
}

#[test]
fn a_release_that_was_installed_by_hand_is_replaced_only_with_consent() {
    let mut world = World::with_addons(&json!({"cosi": {}}));
    world.edit(
        "Cluster.status",
        &json!({"initialization": {"controlPlaneInitialized": true}}),
    );
    world.is_workload_down = true;
    assert_eq!(
        (world.install(), world.lags().as_str()),
        (vec![], "cosi-controller waits for the cluster: it is down")
    );
    world.is_workload_down = false;
    let labels = json!({"owner": "helm", "name": "cosi-controller", "status": "deployed"});
    world.put(
        "Secret",
        "sh.helm.release.v1.cosi-controller.v1",
        json!({"metadata": {"labels": labels}}),
    );
    assert_eq!(
        (world.install(), world.codes()),
        (vec![], vec!["addon-withheld"])
    );

    world.edit(
        "Cluster.metadata.annotations",
        &json!({"topopatch.io/adopt-addons": "true"}),
    );
    world.install();
    assert_eq!(world.lags(), "");
    // CAREN has no ClusterResourceSet for it.
    assert!(world.proxy("cosi-controller")["spec"]["options"]["takeOwnership"].is_null());
}

#[test]
fn cilium_goes_on_forwarding_once_kube_proxy_is_gone() {
    let mut world = World::with_addons(&cilium());
    world.edit("clusterConfig.kubeProxy", &json!({"mode": "disabled"}));
    world.install();
    world.edit("clusterConfig", &json!({"kubeProxy": null}));
    assert_eq!(
        (world.install(), world.codes()),
        (vec![], vec!["addon-withheld"])
    );
}
