//! One Cluster, from admission to its objects.

mod checks;
mod leftovers;
mod overrides;
mod update;
mod variables;

use std::collections::BTreeSet;

use serde_json::Value;

use super::api::{self, GroupTopology, Machines, Report, Role, Topology};
use super::class::{Blueprint, Class};
use super::codes::{MISSING_CLASS, NO_TOPOLOGY};
use super::desired::Desired;
use super::inputs::{Input, Inputs};
use super::journal::{Journal, Timeline};
use super::{Environment, Rendered, patches};
use crate::base::finding::{FieldPath, Finding, ObjectId, Owner, did_you_mean, normalise};
use crate::base::json;
use crate::capi;
use crate::capi::wire::Variable;

/// A Cluster in v1beta2 that has been checked as far as it can be without its class.
pub struct Cluster {
    report: Report,
    object: Value,
    entries: Vec<Entry>,
    /// The class, if it is in the input.
    pub class: Option<ObjectId>,
}

/// The infrastructure cluster, the control plane or a pool, as the Cluster asks for it.
pub struct Entry {
    pub role: Role,
    pub owner: Owner,
    /// The entry's path in the Cluster.
    pub path: FieldPath,
    pub topology: GroupTopology,
    /// The entry's overrides, with their defaults.
    pub overrides: Vec<Variable>,
}

/// An entry joined with its blueprint.
pub struct Group<'a> {
    pub entry: &'a Entry,
    pub blueprint: &'a Blueprint,
    /// The settings that take effect.
    pub machines: Machines,
}

impl Cluster {
    pub(super) fn admit(input: &Input, inputs: &Inputs) -> Self {
        let (report, object) = api::read(input);
        let mut cluster = Self {
            report,
            object: object.unwrap_or_default(),
            entries: Vec::new(),
            class: None,
        };
        if json::get(&cluster.object, "spec.topology").is_some() {
            cluster.read_topology();
            cluster.check();
            cluster.class = capi::Cluster(input.object)
                .class()
                .and_then(|key| cluster.find_class(key, inputs));
        } else if !cluster.report.has_errors() {
            let spec = &cluster.object["spec"];
            if spec["infrastructureRef"].is_null() && spec["controlPlaneRef"].is_null() {
                let message =
                    "a Cluster needs a topology, an infrastructureRef or a controlPlaneRef";
                cluster.report.refuse("spec", message);
            } else {
                let message = "the Cluster has no spec.topology, so there is nothing to render";
                cluster.report.add(&NO_TOPOLOGY, "spec", message);
            }
        }
        cluster
    }

    fn read_topology(&mut self) {
        json::set(
            &mut self.object,
            "metadata.namespace",
            self.report.origin.id.namespace.as_str(),
        );
        let version = capi::Cluster(&self.object).version();
        if !version.starts_with('v') {
            let prefixed = format!("v{version}");
            json::set(&mut self.object, "spec.topology.version", prefixed);
        }
        let topology: Topology = api::parse(&self.object["spec"]["topology"]);
        let entries = [(Role::Infrastructure, 0, GroupTopology::default())].into_iter();
        let entries = entries.chain(topology.workers.after(topology.control_plane));
        let entry = |(role, index, topology): (Role, usize, GroupTopology)| Entry {
            role,
            owner: match role {
                Role::Infrastructure => Owner::Cluster,
                Role::ControlPlane => Owner::ControlPlane,
                Role::MachineDeployment | Role::MachinePool => Owner::Pool {
                    kind: role.name().to_owned(),
                    name: topology.name.clone(),
                },
            },
            path: role.entry("spec.topology", index),
            topology,
            overrides: Vec::new(),
        };
        self.entries = entries.map(entry).collect();
    }

    fn find_class(&mut self, (namespace, name): (&str, &str), inputs: &Inputs) -> Option<ObjectId> {
        let found = inputs.class((namespace, name));
        let report = |help| {
            let message =
                format!("the input has no ClusterClass {name:?} in namespace {namespace}");
            self.report.advise(
                &MISSING_CLASS,
                "spec.topology.classRef.name",
                message,
                Some(help),
            );
        };
        found.map(|class| class.id.clone()).map_err(report).ok()
    }

    pub(super) fn render(
        mut self,
        class: Option<&Class>,
        environment: &Environment,
        earlier: Option<&Rendered>,
    ) -> (Rendered, Option<Journal>) {
        let made = class.and_then(|class| self.objects(class, environment, earlier));
        let (objects, timelines) = made.unzip();
        let recorded = class.zip(timelines).filter(|_| environment.keeps_journals);
        let journal = recorded.map(|(class, timelines)| Journal {
            cluster: self.report.origin.clone(),
            class: class.origin.clone(),
            patches: class.patches.iter().map(|p| p.name.clone()).collect(),
            timelines,
        });
        let inline_reads = class.map(|class| self.inline_reads(class));
        let mut rendered = Rendered {
            inline_reads: inline_reads.unwrap_or_default(),
            findings: normalise(self.report.findings),
            patch_handlers: class.map(Class::patch_handlers).unwrap_or_default(),
            checks: class.map(|c| c.variables.checks()).unwrap_or_default(),
            ..Rendered::of(self.report.origin.id, objects.unwrap_or_default())
        };
        if rendered.findings.iter().any(Finding::stops) {
            rendered.refuse();
        }
        (rendered, journal)
    }

    fn inline_reads(&self, class: &Class) -> BTreeSet<(Owner, String)> {
        let of_entry = |entry: &Entry| {
            let blueprint = class.blueprint(entry.role, &entry.topology.class);
            let names = blueprint
                .into_iter()
                .flat_map(|blueprint| &blueprint.inline_reads);
            names
                .map(|name| (entry.owner.clone(), name.clone()))
                .collect::<Vec<_>>()
        };
        self.entries.iter().flat_map(of_entry).collect()
    }

    /// Goes as far as it can after an error, so that one run shows as much as possible.
    fn objects(
        &mut self,
        class: &Class,
        environment: &Environment,
        earlier: Option<&Rendered>,
    ) -> Option<(Vec<Value>, Vec<Timeline>)> {
        let values = self.settle_variables(class, earlier);
        let Self {
            report,
            object,
            entries,
            ..
        } = self;
        let groups: Vec<_> = entries
            .iter()
            .filter_map(|entry| entry.join(class, report))
            .collect();
        checks::against_class(object, class, &groups, report);
        if values.are_valid {
            overrides::warn(&groups, &values, class, report);
            let own = [(&Owner::Cluster, &values.of_cluster[..])].into_iter();
            let overrides = entries.iter().map(|e| (&e.owner, &e.overrides[..]));
            leftovers::warn(own.chain(overrides), &mut report.findings);
        }
        if !class.is_sound || !checks::has_valid_version(object) {
            return None;
        }
        report.findings.extend_from_slice(&class.tolerated);
        let mut desired = Desired::new(object.take(), class, &groups, environment.random, report)?;
        if environment.keeps_journals {
            desired.keep_journal();
        }
        let run = patches::Run::new(
            class,
            &values.of_cluster,
            &groups,
            environment.extensions,
            report,
        );
        run.apply(&mut desired, values.are_valid)?;
        Some(desired.finish(&environment.crds, report))
    }
}

impl Entry {
    fn join<'a>(&'a self, class: &'a Class, report: &mut Report) -> Option<Group<'a>> {
        let wanted = &self.topology.class;
        let Some(blueprint) = class.blueprint(self.role, wanted) else {
            let of_role = class.blueprints.iter().filter(|b| b.role == self.role);
            let names: Vec<_> = of_role.map(|blueprint| blueprint.name.as_str()).collect();
            let listed = || (!names.is_empty()).then(|| format!("it has {}", names.join(", ")));
            let help = did_you_mean(wanted, names.iter().copied()).or_else(listed);
            let message = format!(
                "{} has no {} class {wanted:?}",
                class.origin.id,
                self.role.name()
            );
            report.advise(
                &MISSING_CLASS,
                self.path.clone().key("class"),
                message,
                help,
            );
            return None;
        };
        Some(Group {
            entry: self,
            blueprint,
            machines: self.topology.machines.over(&blueprint.machines),
        })
    }
}
