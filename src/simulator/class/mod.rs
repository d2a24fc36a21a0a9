//! A ClusterClass, prepared once for all its Clusters.
//!
//! [`Class::admit`] does the work of the API server and the webhook, and [`Class::reconcile`] that
//! of the ClusterClass controller.

mod blueprint;
mod discovery;
mod inline;
mod lint;
mod patch;
mod selector;
mod templates;
mod variables;
mod versions;

use std::collections::BTreeMap;

use serde_json::Value;

use super::api::{self, ClassSpec, Origin, Reference, Report, Role, Version};
use super::codes::{CONTRACT_GUESSED, CRD_REFUSAL};
use super::inputs::Input;
use super::{Environment, Extensions};
use crate::base::finding::Finding;
use crate::capi::Object;
pub use blueprint::Blueprint;
pub use discovery::Discovery;
pub use inline::{Expression, InlinePatch, Operation, Source};
pub use patch::{Generator, Patch};
pub use templates::{Template, object_kind};
pub use variables::{Checks, Definition, Definitions, INLINE};

pub struct Class<'a> {
    pub origin: Origin,
    namespace: Option<&'a str>,
    /// The infrastructure cluster, the control plane and the worker classes.
    pub blueprints: Vec<Blueprint>,
    pub kubernetes_versions: Vec<String>,
    pub variables: Definitions,
    pub patches: Vec<Patch>,
    pub templates: BTreeMap<Reference, Template>,
    /// The contract of the control plane's provider.
    pub contract: Version,
    /// Whether no error has been found, so that objects can be made from the class.
    pub is_sound: bool,
    /// The errors in the class's templates that do not stop rendering. Each Cluster reports them
    /// too.
    pub tolerated: Vec<Finding>,
    /// Whether the class's annotation turns errors from CRDs into warnings.
    is_waived: bool,
}

impl<'a> Class<'a> {
    pub fn patch_handlers(&self) -> Vec<String> {
        let external = self
            .patches
            .iter()
            .filter_map(|patch| match &patch.generator {
                Generator::External(handler) => Some(handler.name.clone()),
                Generator::Inline(_) => None,
            });
        external.collect()
    }

    /// Reads and checks a class. No class is returned if its API version is unknown.
    pub fn admit(
        input: &Input<'a>,
        extensions: &dyn Extensions,
        findings: &mut Vec<Finding>,
    ) -> Option<Self> {
        let (mut report, object) = api::read(input);
        let class = object.map(|object| Self::new(input, &object["spec"], extensions, &mut report));
        findings.append(&mut report.findings);
        class
    }

    fn new(
        input: &Input<'a>,
        spec: &Value,
        extensions: &dyn Extensions,
        report: &mut Report,
    ) -> Self {
        let typed: ClassSpec = api::parse(spec);
        versions::check(&typed.kubernetes_versions, report);
        let entries = [(Role::Infrastructure, 0, typed.infrastructure)].into_iter();
        let mut blueprints: Vec<_> = entries
            .chain(typed.workers.after(typed.control_plane))
            .map(|(role, index, entry)| Blueprint::new(role, index, entry, report))
            .collect();
        let mut variables = Definitions::inline(&spec["variables"], report);
        let patches = patch::read(
            &spec["patches"],
            &blueprints,
            &variables,
            extensions,
            report,
        );
        for (name, definition) in &mut variables.by_name {
            for blueprint in &mut blueprints {
                let is_read = patches.iter().any(|patch| match &patch.generator {
                    Generator::Inline(inline) => inline.may_read(name, blueprint),
                    Generator::External(_) => false,
                });
                blueprint.inline_reads.extend(is_read.then(|| name.clone()));
                definition.is_read |= is_read;
            }
        }
        Self {
            origin: report.origin.clone(),
            namespace: input.namespace,
            blueprints,
            kubernetes_versions: typed.kubernetes_versions,
            variables,
            patches,
            templates: BTreeMap::new(),
            contract: Version::V1Beta1,
            is_sound: !report.has_errors(),
            tolerated: Vec::new(),
            is_waived: Object(input.object).allows(CRD_REFUSAL.name),
        }
    }

    /// Finds the class's templates, and asks its extensions for their variables.
    pub fn reconcile(
        &mut self,
        environment: &Environment,
        discovery: &mut Discovery,
        findings: &mut Vec<Finding>,
    ) {
        let mut found = Vec::new();
        self.templates = templates::resolve(self, environment, &mut found);
        for patch in &self.patches {
            if let Some(handler) = &patch.discoverer {
                let answer = discovery.ask(handler, environment.extensions, &mut found);
                self.variables
                    .discover(&patch.name, handler, answer, &mut found);
            }
        }
        let control_plane = self.blueprint(Role::ControlPlane, "");
        if let Some((blueprint, (reference, field))) =
            control_plane.and_then(|b| Some((b, b.references.first()?)))
        {
            let kind = object_kind(&reference.kind);
            let (contract, is_guess) = environment.crds.contract(&reference.api_version, kind);
            if is_guess && blueprint.has_machines() {
                let message = format!(
                    "{kind} is assumed to follow Cluster API's {} contract",
                    contract.name()
                );
                let guess =
                    CONTRACT_GUESSED.at(self.origin.place(field.clone().key("kind")), message);
                found.push(guess.help("give the provider's CRDs with --crds"));
            }
            self.contract = contract;
        }
        lint::conditions(self, &mut found);
        self.is_sound &= !found.iter().any(Finding::stops);
        self.tolerated = found.iter().filter(|f| f.is_tolerated()).cloned().collect();
        findings.append(&mut found);
    }

    /// The blueprint for `role`. Only worker classes have a `name`.
    pub fn blueprint(&self, role: Role, name: &str) -> Option<&Blueprint> {
        let mut blueprints = self.blueprints.iter();
        blueprints.find(|blueprint| blueprint.role == role && blueprint.name == name)
    }
}
