//! What a change does to a Cluster: two sets of objects in, a verdict for each part out.
//!
//! The objects are sorted into [`parts`], given one spelling ([`normal`]) and compared field by
//! field ([`fields`]). [`effect`] knows which fields replace machines.
//! No roll may be missed, so whatever is not known to be harmless counts as one. The module
//! is synchronous and does no I/O.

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
    /// As it was given, with any `metadata.uid` and `status`.
    pub(crate) cluster: &'a Value,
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

/// The verdicts on two lists, each of which holds one Cluster and then its objects.
#[cfg(test)]
fn compare(old: &[Value], new: &[Value]) -> Vec<Part> {
    let circumstances = compare::Circumstances::default();
    compare::all(
        &mut parts::Parts::of(old),
        &parts::Parts::of(new),
        &circumstances,
    )
}
