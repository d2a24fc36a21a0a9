//! An offline simulator of Cluster API v1.14: its API server, its webhooks and its topology
//! controller.
//!
//! Each class is prepared once ([`class`]). Each Cluster is then admitted ([`cluster`]), turned
//! into objects ([`desired`]) and patched ([`patches`]). The module does no I/O, knows no
//! generator, and reaches extensions only through the hook types.
//! `docs/concepts/offline-rendering.md` says what is reproduced and what is not.

mod api;
mod class;
mod cluster;
mod codes;
mod crds;
mod desired;
mod extensions;
mod inputs;
pub(crate) mod journal;
mod kubeadm;
mod machines;
mod naming;
mod patches;
mod stored;
mod webhooks;

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use rayon::prelude::*;
use serde_json::Value;

use crate::base::finding::{Finding, ObjectId, Owner, normalise};
use crate::capi;
pub(crate) use api::{cluster_schemas, undumped, upgrade};
use class::{Checks, Class, Discovery};
use cluster::Cluster;
pub(crate) use codes::{
    CODES, CRD_REFUSAL, DUPLICATE_OBJECT, MAY_NEED_WEBHOOK, MISSING_TEMPLATE, NOT_SUBSTITUTED,
    OVERRIDE_DROPS_SETTINGS, RENDERED_ANYWAY, SCHEMA_NOT_CHECKED, is_built_in,
};
use crds::Crds;
pub(crate) use desired::NO_UID;
pub(crate) use extensions::{ClusterContext, Extensions, patch_entry};
pub(crate) use inputs::pick_namesake;
use inputs::{Input, Inputs};
use journal::Journal;
pub(crate) use naming::Random;
pub(crate) use stored::{failure_domains, normalised, template_references};
pub(crate) use webhooks::V1BETA1_STRUCTS;

/// The result of rendering one Cluster.
#[derive(Debug)]
pub(crate) struct Rendered {
    pub(crate) cluster: ObjectId,
    /// The Cluster as Cluster API leaves it, then what it creates. Empty if an error stops
    /// the Cluster or its class.
    pub(crate) objects: Vec<Value>,
    /// The objects that were rendered despite errors, if rendering could finish.
    pub(crate) draft: Vec<Value>,
    pub(crate) findings: Vec<Finding>,
    /// The full names of the GeneratePatches handlers that the class called, in order.
    pub(crate) patch_handlers: Vec<String>,
    /// The schema and the CEL rules of each variable of its class.
    pub(crate) checks: BTreeMap<String, Checks>,
    /// The variables that the inline patches of the control plane and of each pool may read.
    pub(crate) inline_reads: BTreeSet<(Owner, String)>,
    /// The registries' Secrets whose keys had to be guessed, each with its registry's URL.
    pub(crate) assumed_secrets: Vec<(String, String)>,
    /// A hash of each value that machines copy from a registry's Secret, where the input shows it.
    pub(crate) credentials: BTreeMap<Credential, String>,
}

/// A registry's URL, and a key of its Secret.
pub(crate) type Credential = (String, &'static str);

impl Rendered {
    /// A result of which only the objects are known.
    pub(crate) fn of(cluster: ObjectId, objects: Vec<Value>) -> Self {
        Self {
            cluster,
            objects,
            draft: Vec::new(),
            findings: Vec::new(),
            patch_handlers: Vec::new(),
            checks: BTreeMap::new(),
            inline_reads: BTreeSet::new(),
            assumed_secrets: Vec::new(),
            credentials: BTreeMap::new(),
        }
    }

    /// Moves the objects to `draft`, because the Cluster has an error.
    pub(crate) fn refuse(&mut self) {
        self.draft.append(&mut self.objects);
    }

    pub(crate) fn objects_or_draft(&self) -> &[Value] {
        if self.objects.is_empty() {
            &self.draft
        } else {
            &self.objects
        }
    }
}

#[derive(Debug)]
pub(crate) struct Outcome<Kept = Rendered> {
    /// In the order of the input.
    pub(crate) clusters: Vec<Kept>,
    /// Findings about classes, templates and the input as a whole, each once.
    pub(crate) findings: Vec<Finding>,
}

/// The parts of a management cluster that the objects depend on.
struct Environment<'a> {
    inputs: Inputs<'a>,
    crds: Crds<'a>,
    extensions: &'a dyn Extensions,
    keeps_journals: bool,
    random: Random,
}

/// The classes of an input, ready for its Clusters.
pub(crate) struct Prepared<'a> {
    environment: Environment<'a>,
    classes: BTreeMap<ObjectId, Class<'a>>,
    /// About classes, templates and the input as a whole.
    pub(crate) findings: Vec<Finding>,
}

/// Renders every Cluster in `objects`, checking templates and results against `crds`.
pub(crate) fn render(objects: &[Value], crds: &[Value], extensions: &dyn Extensions) -> Outcome {
    render_keeping(objects, crds, extensions, |rendered| rendered)
}

/// Renders each Cluster, and stores only what `keep` returns for it. A Cluster's objects take ten
/// times the memory of their text.
pub(crate) fn render_keeping<Kept: Send>(
    objects: &[Value],
    crds: &[Value],
    extensions: &dyn Extensions,
    keep: impl Fn(Rendered) -> Kept + Sync,
) -> Outcome<Kept> {
    let prepared = Prepared::new(objects, crds, extensions);
    let render = |cluster| {
        let (rendered, shared) = prepared.render_input(cluster, None);
        (keep(rendered), shared)
    };
    let (clusters, shared): (_, Vec<_>) = prepared.clusters().map(render).unzip();
    let findings = normalise([prepared.findings, shared.concat()].concat());
    Outcome { clusters, findings }
}

/// The kinds of the templates of the classes in `objects` that have no schema, in words.
pub(crate) fn unchecked_kinds(objects: &[Value], crds: &[Value]) -> Option<String> {
    let crds = Crds::new(crds);
    let classes = objects
        .iter()
        .filter(|object| capi::Object(object).is_core("ClusterClass"));
    let references = classes.flat_map(template_references);
    let unchecked = references.filter(|to| !crds.has_schema(&to.api_version, &to.kind));
    let kinds: BTreeSet<_> = unchecked.map(|to| to.kind).collect();
    (!kinds.is_empty()).then(|| kinds.iter().join(", "))
}

/// The Clusters that [`render`] gives objects for, each with how they came to be.
pub(crate) fn record(
    objects: &[Value],
    crds: &[Value],
    extensions: &dyn Extensions,
    random: Random,
) -> Vec<(Rendered, Journal)> {
    let prepared = Prepared::new(objects, crds, extensions)
        .naming(random)
        .keeping_journals();
    let record = |cluster| {
        let (rendered, journal) = prepared.run(cluster, None);
        let journal = journal.filter(|_| !rendered.objects.is_empty())?;
        Some((rendered, journal))
    };
    prepared.clusters().filter_map(record).collect()
}

impl<'a> Prepared<'a> {
    pub(crate) fn new(
        objects: impl IntoIterator<Item = &'a Value>,
        crds: &'a [Value],
        extensions: &'a dyn Extensions,
    ) -> Self {
        let mut findings = Vec::new();
        let environment = Environment {
            inputs: Inputs::new(objects, &mut findings),
            crds: Crds::new(crds),
            extensions,
            keeps_journals: false,
            random: Random::Alike,
        };
        let inputs = &environment.inputs;
        let clusters = inputs.core("Cluster");

        // Live objects include classes that no Cluster uses, often without their templates and
        // extensions. Those are only admitted, as `kubectl apply` would admit them.
        let wanted: BTreeSet<_> = clusters
            .iter()
            .filter_map(|c| capi::Cluster(c.object).class())
            .collect();
        let used = wanted.into_iter().filter_map(|key| inputs.class(key).ok());
        let used: BTreeSet<_> = used.map(|class| &class.id).collect();
        let (mut classes, mut discovery) = (BTreeMap::new(), Discovery::default());
        for input in inputs.core("ClusterClass") {
            if let Some(mut class) = Class::admit(input, extensions, &mut findings)
                && (clusters.is_empty() || used.contains(&input.id))
            {
                class.reconcile(&environment, &mut discovery, &mut findings);
                classes.insert(input.id.clone(), class);
            }
        }
        Self {
            environment,
            classes,
            findings: normalise(findings),
        }
    }

    pub(crate) fn naming(mut self, random: Random) -> Self {
        self.environment.random = random;
        self
    }

    pub(crate) fn keeping_journals(mut self) -> Self {
        self.environment.keeps_journals = true;
        self
    }

    /// As [`Self::render_other`], with its journal if those are kept.
    pub(crate) fn record_other(
        &self,
        id: &ObjectId,
        cluster: &Value,
    ) -> (Rendered, Option<Journal>) {
        self.run(&Input::new(id.clone(), cluster, 0), None)
    }

    /// Renders another state of the Cluster `id`, whose class must be one of the input's.
    pub(crate) fn render_other(&self, id: &ObjectId, cluster: &Value) -> Rendered {
        self.render_input(&Input::new(id.clone(), cluster, 0), None)
            .0
    }

    /// Renders one Cluster, and also returns the warnings about its class that appear only while
    /// rendering. Returns `None` if the input has no such Cluster.
    ///
    /// `earlier` is its other state, if there is one. A value that passed the same checks there is
    /// not checked again, which saves `diff` a twentieth of its time.
    pub(crate) fn render(
        &self,
        id: &ObjectId,
        earlier: Option<&Rendered>,
    ) -> Option<(Rendered, Vec<Finding>)> {
        Some(self.render_input(self.environment.inputs.get(id)?, earlier))
    }

    fn render_input(&self, input: &Input, earlier: Option<&Rendered>) -> (Rendered, Vec<Finding>) {
        let (mut rendered, _) = self.run(input, earlier);
        let shared = rendered.findings.extract_if(.., |f| codes::is_shared(f));
        let shared = shared.collect();
        (rendered, shared)
    }

    fn clusters(&self) -> impl ParallelIterator<Item = &Input<'a>> {
        self.environment.inputs.core("Cluster").into_par_iter()
    }

    fn run(&self, input: &Input, earlier: Option<&Rendered>) -> (Rendered, Option<Journal>) {
        let cluster = Cluster::admit(input, &self.environment.inputs);
        let class = cluster.class.as_ref().and_then(|id| self.classes.get(id));
        cluster.render(class, &self.environment, earlier)
    }
}

#[cfg(test)]
mod tests;
