//! What a class says of one part of a cluster: its templates, its name and its settings.

use serde_json::json;

use super::templates::object_kind;
use crate::base::finding::FieldPath;
use crate::simulator::api::{GroupClass, Machines, Reference, Report, Role};
use crate::simulator::codes::INVALID_NAME;
use crate::simulator::naming::{Naming, RANDOM, fitted};

#[derive(Debug)]
pub struct Blueprint {
    pub role: Role,
    /// The name of a worker class.
    pub name: String,
    /// The entry's path in the class.
    pub entry: FieldPath,
    /// The templates in the order of a request, each with the path of its reference.
    pub references: Vec<(Reference, FieldPath)>,
    pub machines: Machines,
    /// The variables that its inline patches may read.
    pub inline_reads: Vec<String>,
    naming: Option<Naming>,
}

impl Blueprint {
    pub(super) fn new(role: Role, index: usize, class: GroupClass, report: &mut Report) -> Self {
        let entry = role.entry("spec", index);
        let references = match role {
            Role::Infrastructure | Role::ControlPlane => {
                let machines = class.machine_infrastructure.map(|held| held.template_ref);
                [
                    ("", Some(class.template_ref)),
                    ("machineInfrastructure", machines),
                ]
            }
            Role::MachineDeployment | Role::MachinePool => [
                ("bootstrap", Some(class.bootstrap.template_ref)),
                ("infrastructure", Some(class.infrastructure.template_ref)),
            ],
        };
        let references = references.into_iter().filter_map(|(holder, reference)| {
            Some((reference?, entry.clone().join(holder).key("templateRef")))
        });
        let mut blueprint = Self {
            role,
            name: class.class,
            references: references.collect(),
            entry,
            machines: class.machines,
            inline_reads: Vec::new(),
            naming: None,
        };
        blueprint.check(report);
        if let Err(reason) = blueprint.set_naming(&class.naming.template) {
            report.add(&INVALID_NAME, blueprint.naming_field(), reason);
        }
        blueprint
    }

    fn check(&self, report: &mut Report) {
        self.machines.check(&self.entry, report);
        if self.machines.health_check.is_defined() && !self.has_machines() {
            let message = "needs machineInfrastructure: without it there are no machines to check";
            report.refuse_field(self.entry.clone().key("healthCheck"), message);
        }
        for (reference, field) in &self.references {
            let kind = object_kind(&reference.kind);
            if kind.is_empty() || kind == reference.kind {
                report.refuse_field(
                    field.clone().key("kind"),
                    "must be a kind that ends in \"Template\"",
                );
            }
            if reference.api_version.matches('/').count() > 1 {
                report.refuse_field(
                    field.clone().key("apiVersion"),
                    "must be a group and a version",
                );
            }
            for (key, value) in [
                ("apiVersion", &reference.api_version),
                ("name", &reference.name),
            ] {
                if value.is_empty() {
                    report.refuse(field.clone().key(key), format!("{key:?} is required"));
                }
            }
        }
    }

    /// Parses the naming template and tries it, as the webhook does.
    fn set_naming(&mut self, source: &str) -> Result<(), String> {
        if !source.is_empty() {
            self.naming = Some(Naming::parse(source)?);
            self.object_name("cluster", "pool")?;
        }
        Ok(())
    }

    pub fn naming_field(&self) -> FieldPath {
        self.entry.clone().join("naming.template")
    }

    /// Whether there is a template for machines, which a managed control plane lacks.
    pub fn has_machines(&self) -> bool {
        self.references.len() > 1
    }

    /// The name of the infrastructure cluster, the control plane or the pool.
    pub fn object_name(&self, cluster: &str, pool: &str) -> Result<String, String> {
        let is_pool = matches!(self.role, Role::MachineDeployment | Role::MachinePool);
        match &self.naming {
            None if is_pool => fitted(format!("{cluster}-{pool}-{RANDOM}")),
            None => fitted(format!("{cluster}-{RANDOM}")),
            Some(naming) => {
                let mut data = json!({"cluster": {"name": cluster}});
                if is_pool {
                    data[self.role.key()] = json!({"topologyName": pool});
                }
                naming.name(data)
            }
        }
    }
}
