//! The verdicts on many Clusters, with each distinct change kept once.

use std::collections::{BTreeSet, HashMap};
use std::hash::{DefaultHasher, Hash, Hasher};

use super::verdict::{Part, PartKind, Verdict};
use crate::base::finding::ObjectId;

#[derive(Default)]
pub(crate) struct Fleet {
    pub(crate) clusters: Vec<Entry>,
    /// Groups of Clusters with the same change, as indexes into `clusters`. Only a group's first
    /// Cluster stores the changes.
    pub(crate) groups: Vec<Vec<usize>>,
    by_signature: HashMap<u64, usize>,
    /// How many Clusters of the earlier side the change does not affect.
    pub(crate) untouched: usize,
    /// How many other objects of Cluster API change without getting a verdict.
    pub(crate) not_compared: usize,
    /// How many sources of manifests could not be read, changed or not.
    pub(crate) not_followed: usize,
}

pub(crate) struct Entry {
    pub(crate) id: ObjectId,
    pub(crate) parts: Vec<Part>,
    pub(crate) group: usize,
}

/// A number of machines, and the number of parts whose machines could not be counted.
#[derive(Clone, Copy, Default)]
pub(crate) struct Total {
    pub(crate) known: u64,
    pub(crate) unknown: usize,
}

/// Returns a hash that is equal for Clusters with the same change, regardless of their names, pools
/// and sizes.
pub(crate) fn signature(cluster: &ObjectId, parts: &[Part]) -> u64 {
    let changed = parts.iter().filter(|part| part.is_notable());
    let distinct: BTreeSet<_> = changed.map(|part| part.signature(cluster)).collect();
    let mut hasher = DefaultHasher::new();
    distinct.hash(&mut hasher);
    hasher.finish()
}

impl Part {
    pub(super) fn signature(&self, cluster: &ObjectId) -> u64 {
        let mut hasher = DefaultHasher::new();
        (self.id.kind, self.verdict, self.shrinks(), &self.reasons).hash(&mut hasher);
        // Generated names start with the Cluster's.
        let prefix = format!("{}-", cluster.name);
        for change in &self.changes {
            (&change.kind, &change.field).hash(&mut hasher);
            for lines in change.essence() {
                let anonymous = lines.iter().map(|line| line.replace(&prefix, "\0"));
                anonymous.collect::<Vec<_>>().hash(&mut hasher);
            }
        }
        hasher.finish()
    }
}

impl Fleet {
    /// Adds a Cluster. If no earlier Cluster has the same change, returns its index for
    /// [`Self::parts_mut`].
    pub(crate) fn add(
        &mut self,
        id: ObjectId,
        mut parts: Vec<Part>,
        signature: u64,
    ) -> Option<usize> {
        let (position, next) = (self.clusters.len(), self.groups.len());
        let group = *self.by_signature.entry(signature).or_insert(next);
        match self.groups.get_mut(group) {
            Some(members) => {
                members.push(position);
                for part in &mut parts {
                    part.changes = Vec::new();
                }
            }
            None => self.groups.push(vec![position]),
        }
        self.clusters.push(Entry { id, parts, group });
        (group == next).then_some(position)
    }

    pub(crate) fn parts_mut(&mut self, position: usize) -> &mut [Part] {
        let entry = self.clusters.get_mut(position);
        entry.map_or(&mut [], |entry| &mut entry.parts)
    }

    pub(crate) fn any(&self, is_it: impl Fn(Verdict) -> bool) -> bool {
        self.parts().any(|part| is_it(part.verdict))
    }

    pub(crate) fn parts(&self) -> impl Iterator<Item = &Part> {
        self.clusters.iter().flat_map(|entry| &entry.parts)
    }

    /// Returns the Clusters of each group. The groups with the most severe verdict come first.
    pub(super) fn sorted_groups(&self) -> Vec<Vec<&Entry>> {
        let entries = |members: &Vec<usize>| -> Vec<_> {
            members
                .iter()
                .filter_map(|at| self.clusters.get(*at))
                .collect()
        };
        let mut groups: Vec<_> = self.groups.iter().map(entries).collect();
        groups.sort_by_key(|group| std::cmp::Reverse(group.first().map(|entry| entry.gravest())));
        groups
    }
}

impl Entry {
    /// Whether the Cluster itself is deleted.
    pub(crate) fn is_deleted(&self) -> bool {
        (self.parts.iter()).any(|p| p.id.kind == PartKind::Cluster && p.verdict == Verdict::Deleted)
    }

    pub(crate) fn gravest(&self) -> Verdict {
        let verdicts = self.parts.iter().map(|part| part.verdict);
        verdicts.max().unwrap_or(Verdict::Unchanged)
    }
}

impl Total {
    /// The machines of those `parts` that have `verdict`.
    pub(crate) fn of<'a>(parts: impl Iterator<Item = &'a Part>, verdict: Verdict) -> Self {
        let mut total = Self::default();
        for part in parts.filter(|part| part.verdict == verdict) {
            total.known += part.machines.unwrap_or(0);
            total.unknown += usize::from(part.machines.is_none());
        }
        total
    }

    /// Counts the machines that scaling removes from `parts`.
    pub(crate) fn removed<'a>(parts: impl Iterator<Item = &'a Part>) -> Self {
        let mut total = Self::default();
        for part in parts.filter(|part| part.shrinks()) {
            match part.scaling {
                Some([Some(from), Some(to)]) => total.known += from - to,
                _ => total.unknown += 1,
            }
        }
        total
    }

    /// Returns the count, or `None` if no machine was counted and some parts have an unknown size.
    pub(crate) fn count(self) -> Option<u64> {
        (self.known > 0 || self.unknown == 0).then_some(self.known)
    }
}
