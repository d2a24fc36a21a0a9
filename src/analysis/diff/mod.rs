//! What a change does to a Cluster: two sets of objects in, a verdict for each part out.
//!
//! The objects are sorted into [`parts`], given one spelling ([`normal`]) and compared field by
//! field ([`fields`]). [`effect`] knows which fields replace machines, and [`refusal`] what cannot
//! change. No roll may be missed, so whatever is not known to be harmless counts as one. The module
//! is synchronous and does no I/O.

mod changes;
mod classes;
mod compare;
mod converted;
mod effect;
mod fields;
mod fleet;
mod holds;
pub(crate) mod live;
mod mask;
mod normal;
mod ownership;
mod parts;
mod pending;
pub(crate) mod print;
mod refusal;
mod replicas;
mod shown;
#[cfg(test)]
mod tests;
mod timing;
mod verdict;

use serde_json::Value;

pub(crate) use fleet::{Fleet, Total, signature};
pub(crate) use mask::{masked, unmasked};
pub(crate) use verdict::{Cause, Change, Part, PartKind, Verdict};

use crate::base::finding::Finding;
use crate::engine::rules::change::State;
use parts::Parts;

/// One state of a Cluster.
#[derive(Clone, Copy)]
pub(crate) struct Side<'a> {
    /// As it was given, with any `metadata.uid` and `status`.
    pub(crate) cluster: &'a Value,
    /// In v1beta2, if it is known.
    pub(crate) class: Option<&'a Value>,
    /// Those of the class, as they are written.
    pub(crate) templates: &'a [&'a Value],
    /// The Cluster with its defaults, then the objects that it renders.
    pub(crate) rendered: &'a [Value],
    pub(crate) trust: Trust<'a>,
    /// What [`live::Index::of`] found. Only the earlier state's are read.
    pub(crate) live: &'a [Value],
}

/// How far the rendered objects say what Cluster API has made.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Trust<'a> {
    /// They come from the very class that a management cluster holds.
    Stored,
    /// They come from files, which are taken to have been applied.
    Written,
    /// They are absent or only alike, for this reason.
    None(&'a str),
}

impl<'a> Side<'a> {
    /// A side of which only the rendered objects are known.
    pub(crate) fn of(rendered: &'a [Value]) -> Self {
        Self {
            cluster: rendered.first().unwrap_or(&Value::Null),
            class: None,
            templates: &[],
            rendered,
            trust: Trust::Written,
            live: &[],
        }
    }

    /// What the rules about change read, if live objects are left aside.
    pub(crate) fn state(&self) -> State<'a> {
        State {
            cluster: self.cluster,
            objects: self.rendered,
        }
    }
}

/// The verdict on each part that either list has. A list holds one Cluster and then its objects.
pub(crate) fn compare(old: &[Value], new: &[Value]) -> Vec<Part> {
    let [old, new] = [old, new].map(|objects| (!objects.is_empty()).then(|| Side::of(objects)));
    compare_sides(old.as_ref(), new.as_ref()).0
}

/// The verdicts, and the findings of the rules about change. Without `old` the Cluster is being
/// created, and without `new` deleted.
pub(crate) fn compare_sides(old: Option<&Side>, new: Option<&Side>) -> (Vec<Part>, Vec<Finding>) {
    let stored = old.and_then(live::cluster);
    let mut before = old.map_or_else(Parts::default, |old| live::parts(old, stored.as_ref()));
    let after = new.map_or_else(Parts::default, |new| Parts::of(new.rendered));
    let mut parts = compare::all(&mut before, &after);
    let findings = new.map(|new| refusal::check(old.map(|old| (old, &before)), new, &mut parts));
    (parts, findings.unwrap_or_default())
}

/// The verdict on a Cluster whose later state has errors, and so renders nothing.
pub(crate) fn invalid(reasons: Vec<String>) -> Vec<Part> {
    let mut parts = vec![Part::new(verdict::PartId::of(PartKind::Cluster))];
    refuse(&mut parts, reasons);
    parts
}

/// Refuses the part that stands for the Cluster itself, once for each reason.
pub(crate) fn refuse(parts: &mut [Part], reasons: impl IntoIterator<Item = String>) {
    if let Some(part) = parts.iter_mut().find(|p| p.id.kind == PartKind::Cluster) {
        reasons.into_iter().for_each(|reason| part.refuse(reason));
    }
}
