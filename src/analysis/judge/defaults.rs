//! Carries stored defaults from a Cluster's earlier state to its later state. Cluster API writes a
//! class's defaults into each Cluster, where later edits to the class do not change them, and a
//! manifest does not show them.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{ClusterState, Judgement};
use crate::analysis::diff::PartId;
use crate::base::finding::{Code, FieldPath, Finding, Owner, Place, Segment};
use crate::base::json;
use crate::capi::{Cluster, Object};
use crate::input::files::variable_path;

pub(super) const STORED_DEFAULT: Code = Code::warning(
    "stored-default",
    "The ClusterClass changes or drops a default that the Cluster relies on. Cluster API stored \
     the old default in the Cluster, so only new Clusters get the new default. An existing \
     Cluster gets the new default when something rewrites its variables, as a client-side \
     `kubectl apply` or Argo CD does, and that may replace machines. Set the value in the Cluster \
     explicitly to avoid this.",
);

const HOW_TO_DROP: &str = "Cluster API stored the class's default in this Cluster; first remove \
    the default from the class, then remove the value from each live Cluster, and then remove \
    the variable's definition";

/// One value that a Cluster has only by default.
struct Stored<'a> {
    owner: Owner,
    name: &'a str,
    field: FieldPath,
    value: &'a Value,
}

/// The defaults that the earlier state was given.
pub(super) struct Defaults<'a> {
    /// The stored defaults that the later manifest would no longer get.
    outdated: Vec<Stored<'a>>,
    /// The stored defaults that the later manifest sets explicitly, to the same value.
    spelt_out: Vec<Stored<'a>>,
}

impl<'a> Defaults<'a> {
    pub(super) fn of(old: &ClusterState<'a>, new: &ClusterState) -> Self {
        let mut defaults = Self {
            outdated: Vec::new(),
            spelt_out: Vec::new(),
        };
        let before = old.rendered.objects.first();
        let Some(before) = before.filter(|_| !Object(old.cluster).is_stored()) else {
            return defaults;
        };
        // An inline patch may fail for want of a default that the class has lost.
        let after = new.rendered.objects.first();
        let matters = |name: &str| {
            after.is_some()
                || old
                    .rendered
                    .inline_reads
                    .iter()
                    .any(|(_, read)| read == name)
        };
        let after = after.unwrap_or(new.cluster);
        let others: [BTreeMap<_, _>; 3] =
            [old.cluster, new.cluster, after].map(|c| Cluster(c).variable_lists().collect());
        for (owner, list) in Cluster(before).variable_lists() {
            let lists = others.each_ref().map(|lists| lists.get(&owner).copied());
            for (name, value) in list.iter().filter(|(name, _)| matters(name)) {
                let stored = Stored {
                    owner: owner.clone(),
                    name,
                    field: FieldPath::default(),
                    value,
                };
                defaults.add(stored, lists.map(|list| list?.get(name)));
            }
        }
        defaults
    }

    /// Classifies one default. The array holds the field in the earlier manifest, in the later
    /// manifest, and in the later manifest with its defaults.
    fn add(&mut self, stored: Stored<'a>, [was, is, defaulted]: [Option<&Value>; 3]) {
        match (was, is) {
            (None, None) if defaulted != Some(stored.value) => self.outdated.push(stored),
            (None, Some(is)) if is == stored.value => self.spelt_out.push(stored),
            // A list is applied whole, so the defaults in its items do not last.
            (_, Some(is)) if was != Some(stored.value) && is.is_object() => {
                for (key, value) in stored.value.as_object().into_iter().flatten() {
                    let values = [was, Some(is), defaulted].map(|parent| parent?.get(key));
                    if values[0] != Some(value) {
                        let (owner, field) = (stored.owner.clone(), stored.field.clone().key(key));
                        self.add(
                            Stored {
                                owner,
                                field,
                                value,
                                ..stored
                            },
                            values,
                        );
                    }
                }
            }
            _ => {}
        }
    }

    /// The later Cluster as the API server would hold it, if that is not what its manifest gives.
    pub(super) fn kept_in(&self, manifest: &Value) -> Option<Value> {
        self.outdated.first()?;
        let mut cluster = manifest.clone();
        for stored in &self.outdated {
            let path = variable_path(&cluster, &stored.owner, stored.name, &stored.field);
            match path.segments().split_last() {
                Some((Segment::Key(key), parent)) if !stored.field.segments().is_empty() => {
                    let parent = json::find_mut(&mut cluster, &parent.into())?;
                    json::entry(parent, key).clone_from(stored.value);
                }
                // Only the Cluster's own list gains variables.
                _ => {
                    let topology = json::get_mut(&mut cluster, "spec.topology")?;
                    let list = json::entry(topology, "variables");
                    let entry = json!({"name": stored.name, "value": stored.value});
                    *list = json::items(list).iter().cloned().chain([entry]).collect();
                }
            }
        }
        Some(cluster)
    }

    /// A warning for each outdated default.
    pub(super) fn warnings(&self) -> impl Iterator<Item = Finding> {
        self.outdated.iter().map(|stored| {
            let place = Place::Variable {
                set_by: stored.owner.clone(),
                name: stored.name.to_owned(),
                field: stored.field.clone(),
            };
            let message = format!(
                "the class's default for {} changes, and an existing Cluster keeps the old \
                 default until its variables are rewritten",
                stored.path()
            );
            let help = "set the old or the new value in the Cluster; a client-side `kubectl apply` of \
                its variables would take the new default";
            STORED_DEFAULT.at(place, message).help(help)
        })
    }

    /// Returns the parts to which an inline patch passes a default that is now set explicitly. The
    /// class may have had another default when the Cluster was created. An extension's defaults are
    /// frozen with its handlers, so they raise no doubt.
    pub(super) fn doubts(
        &self,
        old: &ClusterState,
        new: &ClusterState,
    ) -> Vec<(Option<PartId>, String)> {
        let mut doubts = of_readers(old, new);
        for stored in &self.spelt_out {
            let reason = unknown_default(&stored.path());
            let readers =
                (new.rendered.inline_reads.iter()).filter(|(_, name)| name == stored.name);
            for (reader, _) in readers {
                let has_own = overrides(new, reader, stored.name);
                if *reader == stored.owner || (stored.owner == Owner::Cluster && !has_own) {
                    doubts.push((Some(reader.clone().into()), reason.clone()));
                }
            }
        }
        doubts
    }
}

/// Returns the parts that start or stop receiving a defaulted value, because an override or a patch
/// is added or removed.
fn of_readers(old: &ClusterState, new: &ClusterState) -> Vec<(Option<PartId>, String)> {
    let is_defaulted = |state: &ClusterState, name: &str| {
        let defaulted = state.rendered.objects.first().unwrap_or(state.cluster);
        let [written, stored] =
            [state.cluster, defaulted].map(|c| Cluster(c).variables().get(name));
        !Object(state.cluster).is_stored() && written != stored
    };
    let readers = old.rendered.inline_reads.union(&new.rendered.inline_reads);
    let doubtful = readers.filter(|read @ (reader, name)| {
        let [was_given, is_given] = [old, new].map(|state| {
            state.rendered.inline_reads.contains(read) && !overrides(state, reader, name)
        });
        let stays = || {
            [old, new].iter().all(|state| {
                Cluster(state.cluster)
                    .variable_lists()
                    .any(|(owner, _)| owner == *reader)
            })
        };
        was_given != is_given
            && is_defaulted(old, name)
            && (was_given || is_defaulted(new, name))
            && stays()
    });
    doubtful
        .map(|(reader, name)| {
            (
                Some(reader.clone().into()),
                unknown_default(&FieldPath::default().key(name)),
            )
        })
        .collect()
}

fn overrides(state: &ClusterState, reader: &Owner, name: &str) -> bool {
    let mut groups = Cluster(state.cluster).groups();
    groups.any(|(owner, group)| owner == *reader && group.overrides().get(name).is_some())
}

fn unknown_default(path: &FieldPath) -> String {
    format!(
        "{path} was not set, and only the live Cluster shows which default Cluster API stored for \
         it"
    )
}

impl Stored<'_> {
    fn path(&self) -> FieldPath {
        FieldPath::default().key(self.name).join(self.field.clone())
    }
}

/// Adds help to the errors that stored defaults cause, because a reader cannot find their cause in
/// the manifest.
pub(super) fn explain(findings: &mut [Finding]) {
    for error in findings.iter_mut().filter(|finding| finding.stops()) {
        error.help = Some(HOW_TO_DROP.to_owned());
    }
}

/// Gives each part the more severe of its two verdicts, with the stored and with the new defaults.
/// An edited manifest is sure to be applied, and a client-side apply replaces the whole list of
/// variables, which then gets the new defaults.
pub(super) fn allow_for_rewrite(kept: &mut Judgement, rewritten: Judgement) {
    for mut other in rewritten
        .parts
        .into_iter()
        .filter(|part| part.verdict.rolls())
    {
        let part = kept.parts.iter_mut().find(|part| part.id == other.id);
        if let Some(part) = part.filter(|part| part.verdict < other.verdict) {
            let reason = "a rollout is assumed, since a client-side apply gives the Cluster the \
                class's new defaults";
            other.reasons.push(reason.to_owned());
            *part = other;
        }
    }
}
