//! The add-ons that are Helm releases, one to a file.
//!
//! Versions and values belong to the handlers' version, as patches do. They are CAREN's, down to
//! the order of lists, so that taking a release over makes no new revision of it.

mod autoscaler;
mod aws_ccm;
mod aws_ebs;
mod aws_load_balancer;
mod calico;
pub(crate) mod cilium;
mod cosi;
mod custom;
mod flow;
pub(crate) mod konnector;
mod local_path;
mod metallb;
mod multus;
mod nfd;
mod nutanix_ccm;
mod nutanix_csi;
mod registry;
mod registry_certificates;
mod snapshot_controller;
mod storage_classes;
mod tolerations;

use std::collections::BTreeMap;

use serde_json::json;

use super::release::{self, Halt, Release, Repository, Role};
use super::site::{self, Site};
use crate::base::finding::{Code, FieldPath, Finding, Owner, Place};
use crate::capi::Cluster;
use crate::engine::rules;
use crate::engine::variables::addons::{CHART_REPOSITORY, ChartRepository, ChartSettings};
use crate::engine::variables::{Credentials, NetworkBuiltin};
use crate::resources::plan::{Observed, Subject};
pub(crate) use autoscaler::{Autoscaler, ManagementCluster};

pub(crate) const ALL: &[&Chart] = &[
    &cilium::CHART,
    &calico::CHART,
    &flow::CHART,
    &multus::CHART,
    &aws_ccm::CHART,
    &nutanix_ccm::CHART,
    &nutanix_csi::CHART,
    &aws_ebs::CHART,
    &local_path::CHART,
    &snapshot_controller::CHART,
    &metallb::CHART,
    &nfd::CHART,
    &autoscaler::CHART,
    &registry::CHART,
    &cosi::CHART,
    &aws_load_balancer::CHART,
    &konnector::CHART,
];

/// Every code of this module, for the manual.
pub(crate) const CODES: &[&Code] = &[&site::VALUES_NOT_GIVEN, &WITHHELD];

pub(crate) const WITHHELD: Code = Code::warning(
    "addon-withheld",
    "The Cluster asks for an add-on, but topopatch does not install or update it, or a part of \
     it. Either CAREN or another HelmChartProxy already installs the add-on, or the change would \
     uninstall a release, or the autoscaler needs `topopatch serve --management-cluster`.",
);

/// The settings for an add-on whose variable has no chart settings.
const DEFAULTS: &ChartSettings = &ChartSettings::NONE;

pub(crate) struct Chart {
    #[cfg_attr(not(test), expect(dead_code, reason = "it heads the reference page"))]
    pub(crate) title: &'static str,
    /// Its entry in the manual.
    pub(crate) description: &'static str,
    /// The path of its variable in `clusterConfig`.
    pub(crate) variable: &'static str,
    /// The handlers that install it.
    pub(crate) providers: &'static [&'static str],
    pub(crate) name: &'static str,
    pub(crate) version: &'static str,
    pub(crate) repository: &'static str,
    pub(crate) release: &'static str,
    pub(crate) namespace: &'static str,
    pub(crate) role: Role,
    /// Returns the add-on's settings, or `None` if the Cluster does not ask for the add-on.
    asked: for<'a> fn(&Site<'a>) -> Option<&'a ChartSettings>,
    /// Gives the release its values, and whatever else it needs.
    fill: fn(&Site, &mut Release) -> Result<(), Halt>,
}

const EVERYWHERE: &[&str] = &["nutanix", "aws", "eks", "docker"];

/// The releases that a Cluster asks for. A release that has a fault is listed too, with its
/// [`Release::halt`].
pub(crate) fn releases(
    subject: &Subject,
    observed: &Observed,
    findings: &mut Vec<Finding>,
) -> Vec<Release> {
    let own = subject
        .configs
        .iter()
        .find(|config| config.set_by == Owner::Cluster);
    let Some(config) = own.filter(|config| subject.since(2) && config.value["addons"].is_object())
    else {
        return Vec::new();
    };
    let ranges = |of| {
        Cluster(subject.object)
            .ranges(of)
            .map(str::to_owned)
            .collect()
    };
    let network = NetworkBuiltin {
        pods: ranges("pods"),
        services: ranges("services"),
        service_domain: None,
    };
    let site = Site {
        subject,
        observed,
        config,
        network,
    };
    let offered = ALL
        .iter()
        .filter(|chart| chart.providers.contains(&site.provider()));
    let mut releases: Vec<_> = offered.filter_map(|chart| chart.release(&site)).collect();
    releases.extend(custom::releases(&site));

    let mut faults = rules::addons::check(config, site.provider(), &site.network);
    faults.retain(Finding::is_error);
    for release in &mut releases {
        findings.extend(release.warning.take());
        if let Some(fault) = faults.iter().find(|fault| concerns(fault, release)) {
            release.halt = Some(Halt::Fault(fault.clone()));
        } else if let Some(Halt::Fault(fault)) = &release.halt {
            findings.push(fault.clone());
        }
    }
    // Offline, the add-on rule has already reported these faults.
    findings.extend(faults.into_iter().filter(|_| !subject.is_offline));
    releases
}

fn concerns(fault: &Finding, release: &Release) -> bool {
    let Place::Variable { field, .. } = &fault.place else {
        return false;
    };
    let is_below = |path: &FieldPath| field.segments().starts_with(path.segments());
    is_below(&release.field)
        || is_below(&CHART_REPOSITORY.definition.path.into())
        || (is_below(&"addons.csi.defaultStorage".into())
            && release
                .field
                .to_string()
                .starts_with("addons.csi.providers"))
}

impl Chart {
    fn release(&self, site: &Site) -> Option<Release> {
        let settings = (self.asked)(site).filter(|settings| settings.is_installed())?;
        let mut release = Release {
            chart: self.name.to_owned(),
            version: settings
                .version
                .as_deref()
                .unwrap_or(self.version)
                .to_owned(),
            is_pinned: settings.version.is_some(),
            role: self.role,
            ..blank(site, self.release, self.namespace, self.variable.into())
        };
        self.repository.clone_into(&mut release.repository.url);
        let own = site
            .get(&CHART_REPOSITORY)
            .filter(|_| self.role != Role::Autoscaler);
        let moved = own.map_or(Ok(()), |own| {
            use_repository(
                site,
                &mut release,
                &CHART_REPOSITORY.definition.path.into(),
                own,
            )
        });
        let filled = (self.fill)(site, &mut release);
        release.halt = moved.map_err(Halt::from).and(filled).err();
        if let Some(extra) = &settings.extra_values {
            release::merge(&mut release.values, &extra.0);
        }
        if self.name == cilium::CHART.name && release.halt.is_none() {
            release.halt = cilium::check(site, &release).map(Halt::from);
        }
        Some(release)
    }
}

/// Returns a release whose chart is not filled in yet.
fn blank(site: &Site, name: &str, namespace: &str, field: FieldPath) -> Release {
    Release {
        addon: name.to_owned(),
        name: name.to_owned(),
        namespace: namespace.to_owned(),
        chart: String::new(),
        version: String::new(),
        is_pinned: true,
        repository: Repository::default(),
        values: json!({}),
        role: Role::Other,
        takes_ownership: false,
        namespaces: BTreeMap::new(),
        secrets: Vec::new(),
        config: Vec::new(),
        issued: Vec::new(),
        inputs: Vec::new(),
        carens_set: None,
        place: site.config.place(field.clone()),
        field,
        warning: None,
        halt: None,
    }
}

fn use_repository(
    site: &Site,
    release: &mut Release,
    field: &FieldPath,
    given: &ChartRepository,
) -> Result<(), Finding> {
    release.repository = Repository {
        url: given.url.clone(),
        credentials: release::secret_name(given.credentials.as_ref()),
        ca: release::secret_name(given.ca.as_ref()),
    };
    let secrets = [
        ("credentials", &given.credentials, "config.json"),
        ("ca", &given.ca, "ca.crt"),
    ];
    for (name, named, key) in secrets {
        if let Some(named) = named {
            site.secret(
                release,
                (field.clone().key(name), named),
                &[key],
                |_| Ok(()),
            )?;
        }
    }
    Ok(())
}

/// The `credentials` of an add-on, with their path. A rule reports their absence.
fn credentials<'c>(
    release: &Release,
    given: Option<&'c Credentials>,
) -> Result<(FieldPath, &'c Credentials), Halt> {
    let given = given.ok_or(Halt::Wait("its credentials"))?;
    Ok((release.field.clone().key("credentials"), given))
}
