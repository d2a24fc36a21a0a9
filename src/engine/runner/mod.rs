//! Runs a provider's generators and rules on the templates of one Cluster.
//!
//! The engine is synchronous and does no I/O. Its output is a function of its input alone, so
//! replicas, the server and the command line cannot disagree.

mod input;
mod patch;
mod patch_cache;
mod patcher;
mod pinned;
mod resolve;
mod settings;
mod unapplied;

use std::collections::BTreeMap;
use std::rc::Rc;

use serde_json::Value;

use crate::base::finding::{self, Code, Finding, Owner, Place};
use crate::base::openapi::InvalidSchema;
pub(crate) use crate::capi::patch::Patch;
use crate::engine::generators::nutanix::managed_etcd::ETCD_NOT_PUBLISHED;
use crate::engine::item::{Cluster, Item, MALFORMED_REQUEST};
use crate::engine::pins;
use crate::engine::registry::Provider;
use crate::engine::rules::{Facts, Topology};
use crate::engine::template::{INVALID_TEMPLATE, LIMIT_EXCEEDED, Template};
use crate::engine::variables::pool::POOL_CONFIG;
use crate::engine::variables::secret_keys::SECRET_KEYS_NOT_RECORDED;
use crate::engine::variables::{Catalog, Config, INVALID_VARIABLE, Root};
pub(crate) use input::{Holder, Input, InputItem, Object, Parsed};
use patch_cache::PatchCache;
use patcher::Patcher;
pub(crate) use patcher::{Step, Trace};
use resolve::Resolved;

/// A variable is written into every pool, so a small request can ask for gigabytes. A hardened
/// Cluster with 1,000 pools needs 13 MB.
const PATCHES_MIB: usize = 32;

/// The findings that come from the engine itself and not from a rule.
pub(crate) const CODES: &[&Code] = &[
    &ETCD_NOT_PUBLISHED,
    &INVALID_TEMPLATE,
    &INVALID_VARIABLE,
    &LIMIT_EXCEEDED,
    &MALFORMED_REQUEST,
    &patcher::UNSUPPORTED_VERSION,
    &pins::INVALID_PIN,
    &SECRET_KEYS_NOT_RECORDED,
    &settings::INVALID_SETTING,
    &unapplied::ADDON_NOT_INSTALLED,
    &unapplied::VARIABLE_NOT_APPLIED,
];

pub(crate) struct Engine {
    provider: Provider,
    catalog: Catalog,
}

/// Whether to record which generator wrote which field, which takes a comparison after each one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Traces {
    Off,
    On,
}

/// The result of patching a Cluster's templates.
pub(crate) struct Generated {
    /// One for each input item, in order. Empty if any finding is an error.
    pub(crate) patches: Vec<Patch>,
    /// One for each item, if they were asked for.
    pub(crate) traces: Vec<Trace>,
    pub(crate) findings: Vec<Finding>,
}

impl Engine {
    pub(crate) fn new(provider: Provider) -> Self {
        let read = provider.generators.iter().flat_map(|g| g.reads);
        let catalog = Catalog::new(
            provider.base.version,
            provider.sections,
            read.chain(&provider.also_accepts).copied(),
        );
        Self { provider, catalog }
    }

    /// Compiles the schemas now, and not on first use.
    pub(crate) fn check_schemas(&self) -> Result<(), &InvalidSchema> {
        let mut compiled = Root::ALL.into_iter().map(|r| self.catalog.compiled(r));
        compiled.try_for_each(|schema| schema.map(drop))
    }

    pub(crate) fn provider(&self) -> &Provider {
        &self.provider
    }

    pub(crate) fn schema(&self, root: Root) -> Value {
        self.catalog.schema(root)
    }

    /// The name and the schema of each variable that DiscoverVariables returns.
    pub(crate) fn schemas(&self) -> [(&'static str, Value); 3] {
        self.catalog.schemas()
    }

    /// Computes each item's patch.
    pub(crate) fn generate(&self, input: &Input, traces: Traces) -> Generated {
        let is_traced = traces == Traces::On;
        let mut findings = Vec::new();
        let skipped = settings::skipped(&self.provider, input.settings, &mut findings);
        let resolved = self.resolve(input, &mut findings);
        unapplied::report(&self.provider, &resolved, &mut findings);

        let registry = Patcher::new(&self.provider, &skipped, is_traced);
        let (mut patches, mut traces) = (Vec::new(), Vec::new());
        let mut cache = PatchCache::default();
        let mut size = 0;
        let mut pinned = BTreeMap::new();
        if settings::applies_pins(input.settings, &mut findings) {
            pinned = pinned::specs(input, &resolved, &mut findings, |item, spec, findings| {
                let (template, trace) = registry.run(item, spec, findings);
                (
                    template.map_or_else(|| spec.clone(), Template::into_spec),
                    trace,
                )
            });
        }
        for (position, (item, spec)) in resolved.items.iter().enumerate() {
            let of_pin = pinned.remove(&position).map(|(edited, trace)| {
                traces.extend(trace);
                patch::between(spec, &edited)
            });
            let known = of_pin.or_else(|| cache.patch_for(item, spec));
            let patch = known.unwrap_or_else(|| {
                let known = findings.len();
                let (template, steps) = registry.run(item, spec, &mut findings);
                let edited = template.map(Template::into_spec);
                let patch = match edited {
                    Some(edited) if input.is_in_process() => patch::unprinted(spec, edited),
                    edited => patch::between(spec, edited.as_ref().unwrap_or(spec)),
                };
                if findings.len() == known && !is_traced {
                    cache.add(item, spec, &patch);
                }
                traces.extend(steps);
                patch
            });
            size += patch.size();
            if size > PATCHES_MIB << 20 {
                let message = format!("would need more than {PATCHES_MIB} MiB of patches");
                findings.push(MALFORMED_REQUEST.of_field(Place::Request("items".into()), message));
                break;
            }
            patches.push(patch);
        }
        if findings.iter().any(Finding::is_error) {
            patches.clear();
        }
        Generated {
            patches,
            traces,
            findings: finding::normalise(findings),
        }
    }

    /// Computes each item's patch from the Cluster's pins alone, with no generator.
    pub(crate) fn apply_pins(&self, input: &Input) -> Generated {
        let mut findings = Vec::new();
        let resolved = self.resolve(input, &mut findings);
        let as_sent = |_: &Item, spec: &Value, _: &mut Vec<Finding>| (spec.clone(), None);
        let pinned = pinned::specs(input, &resolved, &mut findings, as_sent);
        let items = resolved.items.iter().enumerate();
        let patches = items.map(|(position, (_, spec))| {
            patch::between(spec, pinned.get(&position).map_or(spec, |(kept, _)| kept))
        });
        let is_sound = !findings.iter().any(Finding::is_error);
        Generated {
            patches: patches.filter(|_| is_sound).collect(),
            traces: Vec::new(),
            findings: finding::normalise(findings),
        }
    }

    /// Runs every rule on templates that all of the class's patches have been applied to.
    pub(crate) fn validate(&self, input: &Input, facts: &Facts) -> Vec<Finding> {
        let mut findings = Vec::new();
        let mut resolved = self.resolve(input, &mut findings);
        let patched: Vec<Value>;
        if facts.unpatched {
            patched = self.patched(&resolved);
            for ((_, spec), patched) in resolved.items.iter_mut().zip(&patched) {
                *spec = patched;
            }
            // Whatever made patching fail has been reported already.
            findings.clear();
        }
        let items = resolved.items.iter();
        let topology = Topology {
            items: items
                .map(|(item, spec)| (item, &spec["template"]["spec"]))
                .collect(),
            facts,
        };
        for rule in &self.provider.rules {
            (rule.check)(&topology, &mut findings);
        }
        for finding in &mut findings {
            finding.found_under(self.provider.base.version);
        }
        if facts.unpatched {
            findings.retain(|finding| matches!(finding.place, Place::Variable { .. }));
        }
        finding::normalise(findings)
    }

    /// Returns the Cluster, its `clusterConfig` and then each override of `clusterConfig`, with
    /// faulty variables left out. Returns `None` if the input has no template.
    pub(crate) fn cluster_configs(
        &self,
        mut input: Input,
    ) -> Option<(Rc<Cluster>, Vec<Rc<Config>>)> {
        let overrides = input.items.iter_mut().map(|item| &mut item.variables);
        for variables in overrides.chain([&mut input.variables]) {
            variables.retain(|(name, _)| ![Root::Worker.name(), POOL_CONFIG].contains(name));
        }
        let resolved = self.resolve(&input, &mut Vec::new());
        let (item, _) = resolved.items.first()?;
        Some((Rc::clone(&item.cluster), resolved.configs))
    }

    /// What generators are given: each item, with its template's `spec`.
    pub(crate) fn items(&self, input: &Input) -> Vec<(Item, Value)> {
        let items = self.resolve(input, &mut Vec::new()).items.into_iter();
        items.map(|(item, spec)| (item, spec.clone())).collect()
    }

    /// Reads one value of a variable, as it stands in a Cluster.
    pub(crate) fn parse(&self, root: Root, set_by: Owner, value: Value) -> Config {
        self.catalog.parse(root, set_by, value)
    }

    fn resolve<'a>(&self, input: &Input<'a>, findings: &mut Vec<Finding>) -> Resolved<'a> {
        resolve::resolve(&self.provider, &self.catalog, input, findings)
    }

    /// Each item's `spec`, patched as far as possible.
    fn patched(&self, resolved: &Resolved) -> Vec<Value> {
        let patcher = Patcher::new(&self.provider, &[], false);
        let patch = |(item, spec): &(Item, &Value)| {
            let (template, _) = patcher.run(item, spec, &mut Vec::new());
            template.map_or_else(|| (*spec).clone(), Template::into_spec)
        };
        resolved.items.iter().map(patch).collect()
    }
}
