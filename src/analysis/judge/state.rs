//! One side of a change.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::analysis::classes::Class;
use crate::analysis::diff::{PartId, Side, Trust};
use crate::analysis::render::{CAREN_HANDLERS, Registered, caren};
use crate::base::finding::{Finding, ObjectId};
use crate::capi::{ClusterClass, Object};
use crate::engine::pins::PIN_HOLDS;
use crate::engine::rules::change::{self, Neighbours, State};
use crate::simulator::{Prepared, Rendered};

const FROM_CAREN: &str = "the class names CAREN's handlers, and only live objects show what they \
    generated; use --from-cluster, or add the Cluster's objects from `kubectl get` to --from";

/// A Cluster, and everything that the caller knows about it. Rules that need missing information
/// report nothing.
#[derive(Clone, Copy)]
pub(crate) struct ClusterState<'a> {
    /// The Cluster as given, including any `metadata.uid` and `status`.
    pub(crate) cluster: &'a Value,
    pub(crate) class: Option<&'a Class<'a>>,
    pub(crate) rendered: &'a Rendered,
    /// The extensions that the Cluster was rendered with.
    pub(crate) extensions: &'a Registered,
    /// The findings about the classes and templates of its input.
    pub(crate) general_findings: &'a [Finding],
    /// The Cluster's live objects. They are read only for the earlier state.
    pub(crate) live: &'a [Value],
    /// The other objects of its management cluster.
    pub(crate) neighbours: Option<&'a Neighbours>,
    /// Its class, ready to render other states of the Cluster.
    pub(crate) prepared: Option<&'a Prepared<'a>>,
}

impl<'a> ClusterState<'a> {
    /// Builds a state with no general findings, live objects or neighbours.
    pub(crate) fn new(
        cluster: &'a Value,
        class: Option<&'a Class<'a>>,
        rendered: &'a Rendered,
        extensions: &'a Registered,
    ) -> Self {
        Self {
            cluster,
            class,
            rendered,
            extensions,
            general_findings: &[],
            live: &[],
            neighbours: None,
            prepared: None,
        }
    }

    /// Renders another state of the Cluster with the same class.
    pub(crate) fn render(&self, cluster: &Value) -> Option<Rendered> {
        let id = &self.rendered.cluster;
        let mut rendered = if let Some(prepared) = self.prepared {
            prepared.render_other(id, cluster)
        } else {
            let objects = self.class?.objects.iter().copied().chain([cluster]);
            Prepared::new(objects, &[], self.extensions).render_other(id, cluster)
        };
        self.extensions.add_made(&mut rendered);
        Some(rendered)
    }

    /// Returns the state for the rules. It includes objects that were rendered despite errors, so
    /// that one error does not hide another.
    pub(super) fn for_rules(&self) -> State<'a> {
        State {
            cluster: self.cluster,
            objects: self.rendered.objects_or_draft(),
        }
    }

    pub(super) fn among_neighbours(&self) -> Vec<Finding> {
        let check = |neighbours: &Neighbours| neighbours.check(&self.for_rules());
        self.neighbours.map(check).unwrap_or_default()
    }

    pub(super) fn class_object(&self) -> Option<&'a Value> {
        self.class?.object
    }

    pub(super) fn is_ours(&self) -> bool {
        self.class_object()
            .is_some_and(|class| self.extensions.is_ours(class))
    }

    /// Whether a pin holds this part.
    pub(super) fn is_pinned(&self, part: &PartId) -> bool {
        let mut findings = self.rendered.findings.iter();
        findings.any(|found| *found.code == PIN_HOLDS && found.affects.contains(&part.into()))
    }

    pub(crate) fn applies_pins(&self) -> bool {
        (self.patches()).is_some_and(|patches| self.extensions.applies_pins(patches))
    }

    pub(super) fn installs_charts(&self) -> bool {
        self.class_object()
            .is_some_and(|class| self.extensions.installs_charts(class))
    }

    /// Returns a function that turns errors into warnings if nothing enforces them under the
    /// Cluster's class.
    pub(super) fn softener(&self) -> fn(&mut Finding) {
        if self.class_object().is_some_and(caren::names_caren) {
            caren::soften
        } else if self.is_ours() {
            |_| ()
        } else {
            change::soften
        }
    }

    /// Returns the Cluster's errors, followed by the errors of its class.
    pub(crate) fn errors(&self) -> impl Iterator<Item = &'a Finding> + use<'a> {
        let class = self.class;
        let objects = class.into_iter().flat_map(|class| &class.objects);
        let ids: BTreeSet<_> = objects.map(|object| ObjectId::of(object)).collect();
        let general = self.general_findings.iter().filter(move |finding| {
            class.is_some() && finding.place.object().is_none_or(|id| ids.contains(id))
        });
        self.rendered
            .findings
            .iter()
            .chain(general)
            .filter(|finding| finding.is_error())
    }

    pub(super) fn why_not_rendered(&self) -> Option<String> {
        self.rendered.objects.is_empty().then(|| {
            let cause = self
                .errors()
                .next()
                .map_or("it has no topology".to_owned(), super::placed);
            format!("the Cluster before the change cannot be rendered: {cause}")
        })
    }

    /// Returns this state as the earlier side of a comparison. A state with errors may never have
    /// been applied, so its draft objects are ignored.
    pub(super) fn as_earlier_side<'s>(
        &'s self,
        later: Option<&ClusterState>,
        doubt: Option<&'s str>,
    ) -> Side<'s> {
        Side {
            cluster: self.cluster,
            rendered: &self.rendered.objects,
            trust: doubt.map_or_else(|| self.trust(later), Trust::None),
            live: self.live,
        }
    }

    /// Whether our handlers ran in place of those that its class names.
    pub(crate) fn has_stand_in(&self) -> bool {
        let id = self.class_object().map(ObjectId::of);
        let stands_in = |f: &Finding| *f.code == CAREN_HANDLERS && f.place.object() == id.as_ref();
        self.general_findings.iter().any(stands_in)
    }

    fn trust(&self, later: Option<&ClusterState>) -> Trust<'static> {
        if self.has_stand_in() {
            // While the class keeps its handlers, ours show well enough what a change reaches.
            let is_kept = self.patches() == later.and_then(ClusterState::patches);
            return if is_kept && self.live.is_empty() {
                Trust::Written
            } else {
                Trust::None(FROM_CAREN)
            };
        }
        let is_stored = |class: &Class| {
            class
                .objects
                .iter()
                .all(|object| Object(object).is_stored())
        };
        if self.class.is_some_and(is_stored) {
            Trust::Stored
        } else {
            Trust::Written
        }
    }

    fn patches(&self) -> Option<&'a [Value]> {
        Some(ClusterClass(self.class?.normalised.as_ref()?).patches())
    }
}
