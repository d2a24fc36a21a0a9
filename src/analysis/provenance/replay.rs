//! Runs our generators again, one at a time, on a request that was recorded.

use std::collections::BTreeMap;
use std::rc::Rc;

use serde_json::{Value, json};

use super::history::History;
use super::probe::Probe;
use super::written::Written;
use super::{Author, Cause};
use crate::analysis::render::Registered;
use crate::base::finding::ObjectId;
use crate::engine::generators::{Generator, Runs};
use crate::engine::item::Item;
use crate::engine::runner::{Engine, Step, Trace, Traces};
use crate::engine::template::Template;
use crate::engine::variables::{Config, Root};
use crate::simulator::journal::{Call, SourceTemplate};

/// One call of one of our handlers.
pub(super) struct Replay<'a> {
    pub(super) engine: &'a Engine,
    /// Each item with its template's `spec`.
    items: Vec<(Item, Value)>,
    traces: Vec<Trace>,
}

impl<'a> Replay<'a> {
    /// Returns `None` if the handler does not run in this process.
    pub(super) fn new(extensions: &'a Registered, call: &Call, cluster: &ObjectId) -> Option<Self> {
        let (engine, request) = extensions.as_received(&call.handler, &call.request, cluster)?;
        let input = (&request).into();
        Some(Self {
            engine,
            traces: engine.generate(&input, Traces::On).traces,
            items: engine.items(&input),
        })
    }

    /// The Cluster's `clusterConfig`, and each override of it.
    pub(super) fn cluster_configs(&self) -> impl Iterator<Item = &Config> {
        let configs = self
            .items
            .iter()
            .filter_map(|(i, _)| i.config(Root::Cluster));
        let by_owner: BTreeMap<_, _> = configs.map(|c| (&c.set_by, c)).collect();
        by_owner.into_values()
    }

    /// Each generator that could have patched one of the templates, and whether it did.
    pub(super) fn generators(&self) -> impl Iterator<Item = (&'static str, bool)> {
        let steps = self.traces.iter().flat_map(|trace| self.steps(trace));
        steps.filter_map(|(generator, step)| match step {
            Step::OtherTarget | Step::SkippedBySettings => None,
            Step::NotSet | Step::Failed => Some((generator.name, false)),
            Step::Wrote(paths) => {
                let was_asked = generator.runs == Runs::WhenSet;
                Some((generator.name, was_asked || !paths.is_empty()))
            }
        })
    }

    /// Adds to `history` what each generator did to item number `index` of `call`.
    pub(super) fn follow(
        &self,
        (call, index): (&Call, usize),
        source_template: &SourceTemplate,
        written: &Written,
        history: &mut History,
    ) -> Option<()> {
        let (item, spec) = self.items.get(index)?;
        let metadata = &call.request.items.get(index)?.object["metadata"];
        let cast =
            |spec: &Value| source_template.cast(&json!({"metadata": metadata, "spec": spec}));
        let mut spec = spec.clone();
        for (generator, step) in self.steps(self.traces.get(index)?) {
            let Step::Wrote(paths) = step else { continue };
            let set = generator.reads.iter().filter(|read| item.is_set(read));
            if paths.is_empty() && set.clone().next().is_none() {
                continue;
            }
            let after = apply(generator, item, &spec)?;
            let output = cast(&after);
            let probes = set.filter_map(|variable| {
                let section = item.section(variable)?;
                let (config, field) = (item.config(section.root())?, section.field(variable.path));
                let run = |other| Some(cast(&apply(generator, &with(item, other), &spec)?));
                Some(Probe::new(self.engine, config, field, &output, run))
            });
            let probes: Vec<_> = probes.collect();
            history.advance(&output, |change| {
                let mut inputs = written.probed(&probes, change);
                let was_asked = generator.runs == Runs::WhenSet || change.value.is_none();
                if inputs.is_empty() && change.differs && was_asked {
                    let whole = |probe: &Probe| written.of_probe(probe, probe.variable.clone());
                    inputs.extend(probes.iter().map(whole));
                }
                (change.differs || !inputs.is_empty()).then_some(Cause {
                    author: Author::Generator(generator.name),
                    place: None,
                    inputs,
                })
            });
            spec = after;
        }
        Some(())
    }

    fn steps<'t>(&'t self, trace: &'t Trace) -> impl Iterator<Item = (&'t Generator, &'t Step)> {
        let generators = self.engine.provider().generators.iter().copied();
        generators.zip(trace.steps.iter().map(|(_, step)| step))
    }
}

fn apply(generator: &Generator, item: &Item, spec: &Value) -> Option<Value> {
    if generator.runs == Runs::WhenSet && !generator.reads.iter().any(|read| item.is_set(read)) {
        return Some(spec.clone());
    }
    let mut template = Template::new(&item.id, &item.r#type, spec.clone());
    (generator.apply)(item, &mut template).ok()?;
    Some(template.spec().clone())
}

fn with(item: &Item, config: Config) -> Item {
    let (root, config) = (config.root, Some(Rc::new(config)));
    let (cluster_config, worker_config) = match root {
        Root::Cluster => (config, item.worker_config.clone()),
        Root::Worker => (item.cluster_config.clone(), config),
    };
    Item {
        id: item.id.clone(),
        r#type: item.r#type.clone(),
        owner: item.owner.clone(),
        cluster: Rc::clone(&item.cluster),
        version: item.version.clone(),
        is_paused: item.is_paused,
        cluster_config,
        worker_config,
    }
}
