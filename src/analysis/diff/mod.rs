//! Compares a Cluster's objects before and after a change, and gives a verdict for each part.
//!
//! The objects are sorted into [`parts`], normalised ([`normal`]) and compared field by field
//! ([`fields`]). [`effect`] knows which fields replace machines. A rollout must never be missed, so
//! every change that is not known to be harmless counts as one. The module is synchronous and does
//! no I/O.

pub(super) mod brakes;
mod changes;
pub(super) mod compare;
mod converted;
pub(super) mod effect;
pub(super) mod fields;
mod fleet;
pub(crate) mod live;
mod mask;
pub(super) mod normal;
pub(super) mod outdated;
pub(super) mod outside;
mod ownership;
pub(super) mod parts;
mod pending;
pub(crate) mod print;
pub(super) mod replicas;
mod shown;
#[cfg(test)]
mod tests;
mod timing;
mod verdict;

use serde_json::Value;

pub(crate) use fleet::{Fleet, Total, signature};
pub(crate) use mask::{masked, unmasked};
pub(crate) use verdict::{Cause, Change, Part, PartId, PartKind, Verdict};

/// One state of a Cluster.
#[derive(Clone, Copy)]
pub(crate) struct Side<'a> {
    /// The Cluster as given, including any `metadata.uid` and `status`.
    pub(crate) cluster: &'a Value,
    /// The Cluster with its defaults, then the objects that it renders.
    pub(crate) rendered: &'a [Value],
    pub(crate) trust: Trust<'a>,
    /// The live objects that [`live::Index::of`] found. They are read only for the earlier state.
    pub(crate) live: &'a [Value],
}

/// How reliably the rendered objects match what Cluster API has created.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Trust<'a> {
    /// They were rendered from the ClusterClass that the management cluster stores.
    Stored,
    /// They were rendered from files, which are assumed to have been applied.
    Written,
    /// They are missing or only approximate, for the given reason.
    None(&'a str),
}

/// Compares two lists, each of which holds one Cluster followed by its objects.
#[cfg(test)]
fn compare(old: &[Value], new: &[Value]) -> Vec<Part> {
    let circumstances = compare::Circumstances::default();
    compare::all(
        &mut parts::Parts::of(old),
        &parts::Parts::of(new),
        &circumstances,
    )
}
