//! Add-on variables that their schemas accept, and that cannot work or have no effect.

use std::collections::BTreeSet;

use super::{Rule, Topology};
use crate::base::finding::{Code, FieldPath, Finding, Owner, did_you_mean};
use crate::base::scalars::is_dns_subdomain;
use crate::engine::variables::addons::{
    AUTOSCALER, AWS_CCM, CHART_REPOSITORY, CNI, CSI, CUSTOM, ChartRepository, CniProvider,
    KONNECTOR, NFD, ReclaimPolicy, SERVICE_LOAD_BALANCER, Strategy,
};
use crate::engine::variables::aws::EKS;
use crate::engine::variables::registries::REGISTRY_ADDON;
use crate::engine::variables::{Config, NetworkBuiltin};

pub(crate) const INVALID: Code = Code::error(
    "invalid-addon",
    "An add-on cannot work with the settings that the Cluster gives it. topopatch does not \
     install the add-on, or does not update it if it is already installed.",
)
.at_admission();

pub(crate) const DOUBTFUL: Code = Code::warning(
    "doubtful-addon-setting",
    "A setting of an add-on has no effect, or the add-on needs something that the Cluster's \
     variables do not provide.",
);

pub(crate) const RULES: &[Rule] = &[
    Rule::new(&INVALID, |topology, findings| {
        report(&INVALID, topology, findings);
    }),
    Rule::new(&DOUBTFUL, |topology, findings| {
        report(&DOUBTFUL, topology, findings);
    }),
];

/// The names of the built-in add-ons' releases.
pub(crate) const RELEASES: [&str; 18] = [
    "aws-cloud-controller-manager",
    "aws-ebs-csi-driver",
    "aws-lb-controller",
    "cilium",
    "cilium-preflight",
    "cluster-autoscaler",
    "cncf-distribution-registry",
    "cosi-controller",
    "flow-cni",
    "konnector-agent",
    "local-path-provisioner-csi",
    "metallb",
    "multus",
    "node-feature-discovery",
    "nutanix-ccm",
    "nutanix-csi",
    "snapshot-controller",
    "tigera-operator",
];

fn report(code: &Code, topology: &Topology, findings: &mut Vec<Finding>) {
    let own = topology.items.iter().find_map(|(item, _)| {
        let config = item.cluster_config.as_deref().filter(|_| item.since(2))?;
        (config.set_by == Owner::Cluster).then_some((&item.cluster, config))
    });
    if let Some((cluster, config)) = own {
        let found = check(config, cluster.provider.name, &cluster.builtin.network);
        findings.extend(found.into_iter().filter(|finding| finding.code == code));
    }
}

/// The findings about the add-ons in a Cluster's own `clusterConfig`.
pub(crate) fn check(config: &Config, provider: &str, network: &NetworkBuiltin) -> Vec<Finding> {
    let mut checker = Checker {
        config,
        findings: Vec::new(),
    };
    checker.network(provider, network);
    checker.storage();
    checker.load_balancer();
    checker.custom();
    checker.others(provider);
    checker.findings
}

struct Checker<'a> {
    config: &'a Config,
    findings: Vec<Finding>,
}

impl Checker<'_> {
    fn network(&mut self, provider: &str, network: &NetworkBuiltin) {
        let Some(cni) = self.config.cluster_value(&CNI) else {
            if provider == EKS && self.config.kube_proxy_mode() == "disabled" {
                let help = "use Cilium, with install: false if you install it yourself";
                let message = "must be set while kube-proxy is disabled, because Amazon's network \
                               plugin does not forward Services";
                self.refuse("cni", message, help);
            }
            return;
        };
        let is_calico = cni.provider == CniProvider::Calico;
        if is_calico && cni.multus == Some(true) {
            self.refuse(
                "cni.multus",
                "cannot be used with Calico",
                "use Cilium, or remove it",
            );
        }
        if !cni.chart.is_installed() {
            return;
        }
        self.strategy("cni", &cni.strategy);
        if is_calico && provider == EKS {
            let help = "use Cilium, or remove addons.cni to keep Amazon's network plugin";
            self.refuse("cni.provider", "cannot be Calico on EKS", help);
        } else if is_calico && self.config.kube_proxy_mode() == "disabled" {
            let message = "cannot be Calico while kube-proxy is disabled";
            self.refuse(
                "cni.provider",
                message,
                "use Cilium, which replaces kube-proxy",
            );
        }
        let ranges = [
            ("pods", network.pods.is_empty() && provider != EKS),
            (
                "services",
                network.services.is_empty() && cni.provider == CniProvider::Flow,
            ),
        ];
        for (name, _) in ranges.into_iter().filter(|(_, is_missing)| *is_missing) {
            let help = format!("set spec.clusterNetwork.{name}.cidrBlocks");
            // Cilium can be given a range of its own, or take one that the class gives kubeadm.
            let is_certain = cni.provider != CniProvider::Cilium;
            let code = if is_certain { &INVALID } else { &DOUBTFUL };
            self.add(
                code,
                "cni".into(),
                &format!("needs the Cluster's range for {name}"),
                &help,
            );
        }
        if is_calico && cni.values_source().is_some() {
            self.warn("cni.values", "has no effect with Calico", "use extraValues");
        }
        if cni.provider != CniProvider::Flow && cni.image_pull_credentials.is_some() {
            let help = "give the registry's login in imageRegistries";
            self.warn(
                "cni.imagePullCredentials",
                "has an effect only with Flow",
                help,
            );
        }
    }

    fn storage(&mut self) {
        let Some(csi) = self.config.cluster_value(&CSI) else {
            return;
        };
        if let Some(controller) = &csi.snapshot_controller {
            self.strategy("csi.snapshotController", &controller.strategy);
        }
        let Some((name, driver)) = csi.driver().filter(|(_, d)| d.chart.is_installed()) else {
            return;
        };
        let field = FieldPath::from("csi.providers").key(name);
        self.strategy(field.clone(), &driver.strategy);
        match (name, &driver.credentials) {
            ("nutanix", None) => {
                let help = "name a Secret whose key `key` holds host:port:user:password";
                self.refuse(field.clone(), "must have credentials.secretRef.name", help);
            }
            ("nutanix", Some(_)) | (_, None) => {}
            (_, Some(_)) => {
                let message = "has no effect with this driver";
                self.warn(field.clone().key("credentials"), message, "remove it");
            }
        }
        let classes = &driver.storage_class_configs;
        for (key, class) in classes {
            let field = field.clone().key("storageClassConfigs").key(key);
            if !is_dns_subdomain(&format!("{name}-{key}")) {
                let help = "use lower-case letters, digits, dashes and dots";
                self.refuse(field, "cannot be part of a StorageClass's name", help);
            } else if class.reclaim_policy == ReclaimPolicy::Recycle {
                let message = "cannot be Recycle in a StorageClass";
                self.refuse(field.key("reclaimPolicy"), message, "use Delete or Retain");
            }
        }
        let default = &csi.default_storage;
        if default.provider != name {
            let message = "is not a key of providers";
            self.refuse(
                "csi.defaultStorage.provider",
                message,
                &format!("use {name}"),
            );
        } else if !classes.contains_key(&default.storage_class_config) {
            let help = did_you_mean(
                &default.storage_class_config,
                classes.keys().map(String::as_str),
            );
            self.refuse(
                "csi.defaultStorage.storageClassConfig",
                "is not a key of the provider's storageClassConfigs",
                help.as_deref().unwrap_or("add it to storageClassConfigs"),
            );
        }
    }

    fn load_balancer(&mut self) {
        let balancer = self.config.cluster_value(&SERVICE_LOAD_BALANCER);
        let balancer = balancer.filter(|balancer| balancer.chart.is_installed());
        let Some(configuration) = balancer.and_then(|b| b.configuration.as_ref()) else {
            return;
        };
        let ranges = &configuration.address_ranges;
        for (index, range) in ranges.iter().enumerate() {
            let field =
                FieldPath::from("serviceLoadBalancer.configuration.addressRanges").index(index);
            let mut earlier = ranges.iter().take(index);
            if range.start > range.end {
                self.refuse(field, "ends before it starts", "swap start and end");
            } else if earlier.any(|other| other.start <= range.end && range.start <= other.end) {
                self.refuse(
                    field,
                    "overlaps an earlier range",
                    "merge the two ranges into one",
                );
            }
        }
    }

    fn custom(&mut self) {
        let common = self.config.cluster_value(&CHART_REPOSITORY);
        if let Some(repository) = common {
            self.repository(&"chartRepository".into(), repository);
        }
        let charts = self.config.cluster_value(&CUSTOM);
        let mut names = BTreeSet::new();
        for (index, chart) in charts.into_iter().flat_map(|charts| &charts.0).enumerate() {
            let field = FieldPath::from("custom").index(index);
            let name = field.clone().key("name");
            if RELEASES.contains(&chart.name.as_str()) {
                self.refuse(name, "belongs to a built-in add-on", "choose another name");
            } else if !names.insert(&chart.name) {
                self.refuse(
                    name,
                    "is already used by an earlier entry",
                    "choose another name",
                );
            }
            match &chart.chart_repository {
                Some(repository) => self.repository(&field.key("chartRepository"), repository),
                None if common.is_some() => {}
                None => self.refuse(field, "has no repository", "set its chartRepository.url"),
            }
        }
    }

    fn repository(&mut self, field: &FieldPath, repository: &ChartRepository) {
        for (key, secret) in [
            ("credentials", &repository.credentials),
            ("ca", &repository.ca),
        ] {
            if secret.is_some() && !repository.url.starts_with("oci://") {
                let help = "the Helm add-on provider supports this setting only for OCI registries";
                self.refuse(field.clone().key(key), "needs an oci:// URL", help);
            }
        }
    }

    fn others(&mut self, provider: &str) {
        let config = self.config;
        if let Some(ccm) = config.cluster_value(&AWS_CCM).filter(|_| provider == "aws") {
            self.strategy("ccm", &ccm.strategy);
            if ccm.credentials.is_some() {
                let help = "the CCM uses the instance profile of the control plane machines";
                self.warn("ccm.credentials", "has no effect on AWS", help);
            }
        }
        if let Some(autoscaler) = config.cluster_value(&AUTOSCALER) {
            self.strategy("clusterAutoscaler", &autoscaler.strategy);
        }
        if let Some(nfd) = config.cluster_value(&NFD) {
            self.strategy("nfd", &nfd.strategy);
        }
        let agent = config.cluster_value(&KONNECTOR);
        if agent.is_some_and(|agent| agent.chart.is_installed() && agent.credentials.is_none()) {
            let help = "name a Secret with the keys username and password";
            self.refuse(
                "konnectorAgent",
                "must have credentials.secretRef.name",
                help,
            );
        }
        let registry = config.cluster_value(&REGISTRY_ADDON);
        if registry.is_some_and(|r| r.chart.is_installed())
            && config.value["addons"]["csi"].is_null()
        {
            let help = "set addons.csi, unless you install a storage driver yourself";
            self.warn("registry", "needs a default StorageClass", help);
        }
    }

    fn strategy(&mut self, addon: impl Into<FieldPath>, strategy: &Strategy) {
        if *strategy == Strategy::ClusterResourceSet {
            let help = "use HelmAddon, or set install: false and make your own ClusterResourceSet";
            let message = "has no effect, since the add-on is installed as a Helm release";
            self.warn(addon.into().key("strategy"), message, help);
        }
    }

    fn refuse(&mut self, field: impl Into<FieldPath>, message: &str, help: &str) {
        self.add(&INVALID, field.into(), message, help);
    }

    fn warn(&mut self, field: impl Into<FieldPath>, message: &str, help: &str) {
        self.add(&DOUBTFUL, field.into(), message, help);
    }

    fn add(&mut self, code: &'static Code, field: FieldPath, message: &str, help: &str) {
        let place = self.config.place(FieldPath::from("addons").join(field));
        self.findings.push(code.of_field(place, message).help(help));
    }
}
