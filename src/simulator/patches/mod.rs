//! Runs a class's patches over the templates of one Cluster, and then its validators.

mod external;
mod go_patch;
mod inline;
mod lists;
mod stored_form;

use super::api::Report;
use super::class::{Class, Generator};
use super::cluster::Group;
use super::desired::Desired;
use super::extensions::{ClusterContext, Extensions};
use crate::base::finding::Owner;
use crate::capi::wire::Variable;
use crate::engine::runner::Parsed;

pub struct Run<'a, 'r> {
    class: &'a Class<'a>,
    /// The Cluster's own variables.
    variables: &'a [Variable],
    context: ClusterContext,
    extensions: &'a dyn Extensions,
    report: &'r mut Report,
}

impl<'a, 'r> Run<'a, 'r> {
    pub fn new(
        class: &'a Class,
        variables: &'a [Variable],
        groups: &[Group],
        extensions: &'a dyn Extensions,
        report: &'r mut Report,
    ) -> Self {
        let pools = groups
            .iter()
            .filter(|group| matches!(group.entry.owner, Owner::Pool { .. }));
        let context = ClusterContext {
            id: report.origin.id.clone(),
            parsed: Parsed::default(),
            failure_domains: pools
                .map(|pool| (pool.entry.owner.clone(), pool.machines.has_failure_domain()))
                .collect(),
        };
        Self {
            class,
            variables,
            context,
            extensions,
            report,
        }
    }

    /// Leaves the patched templates in `desired`, or returns nothing if a patch cannot run.
    pub fn apply(mut self, desired: &mut Desired<'a>, has_valid_variables: bool) -> Option<()> {
        // An extension that runs in process logs, and Clusters are rendered side by side.
        let _span = tracing::debug_span!("render", cluster = self.context.id.name).entered();
        if has_valid_variables && self.generate(desired) {
            self.validate(desired);
            Some(())
        } else {
            self.check_unpatched(desired);
            None
        }
    }

    /// Runs the patches. After a failure, later inline patches still run so that their errors are
    /// found too, but no extension receives the broken templates.
    fn generate(&mut self, desired: &mut Desired<'a>) -> bool {
        desired.reset();
        let mut inline = inline::State::default();
        for patch in &self.class.patches {
            match &patch.generator {
                Generator::Inline(definitions) => {
                    self.run_inline(&patch.name, definitions, desired, &mut inline);
                }
                Generator::External(handler) => {
                    if inline.has_failed() || self.run_external(patch, handler, desired).is_none() {
                        return false;
                    }
                }
            }
        }
        !inline.has_failed()
    }

    /// Those of `variables` that `source` defines, which are all that its patch receives.
    fn defined_by<'v>(
        &self,
        source: &'v str,
        variables: &'v [Variable],
    ) -> impl Iterator<Item = &'v Variable> + use<'a, 'v> {
        let definitions = &self.class.variables.by_name;
        let is_defined = move |name| {
            definitions
                .get(name)
                .is_some_and(|found| found.is_from(source))
        };
        variables
            .iter()
            .filter(move |variable| is_defined(&variable.name))
    }
}
