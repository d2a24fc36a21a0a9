//! Derives each part's verdict from the changes to its objects.

use std::collections::BTreeSet;

use serde_json::Value;

use super::brakes::{self, Brakes};
use super::changes::{self, Context, Names};
use super::effect::{self, Subject};
use super::parts::{Members, Parts, Slot, references};
use super::verdict::{Part, PartId, PartKind, Verdict};
use super::{Trust, replicas, timing};
use crate::base::finding::FieldPath;
use crate::base::json::text;
use crate::capi::Object;
use crate::engine::generators::kubeadm::encryption_config::secret_name;
use crate::simulator::NO_UID;

const GUESSED: &str = "a field that only the live object has counts as removed, because the \
    input does not show who set it; pass the providers' CRDs with --crds, and run `kubectl get` \
    with --show-managed-fields";

/// The facts other than the objects themselves that affect the verdicts.
#[derive(Default)]
pub(crate) struct Circumstances {
    pub(crate) edited: Edited,
    /// Reasons why machines may be replaced although the objects do not show it. Each applies to
    /// one part, or with `None` to all parts.
    pub(crate) doubts: Vec<(Option<PartId>, String)>,
}

/// Which objects a change edits. Several objects are applied one at a time, in any order.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Edited {
    /// Only the Cluster, or nothing.
    Cluster,
    /// The `spec` of the ClusterClass, with no template edited in place.
    Class,
    #[default]
    Several,
}

/// Computes the verdict for every part on either side. It also removes the fields of other managers
/// from the live objects.
pub(crate) fn all(old: &mut Parts, new: &Parts, circumstances: &Circumstances) -> Vec<Part> {
    let ids: BTreeSet<_> = old.all.keys().chain(new.all.keys()).cloned().collect();
    let judge = |id: PartId| {
        let (mut part, mut brakes) = (Part::new(id.clone()), None);
        match (old.all.contains_key(&id), new.all.get(&id)) {
            (true, Some(members)) => brakes = changed(&mut part, old, new, members, circumstances),
            (true, None) => {
                (part.verdict, part.machines) = (Verdict::Deleted, replicas::count(old, &id));
            }
            (false, _) => {
                (part.verdict, part.machines) = (Verdict::Created, replicas::first(new, &id));
            }
        }
        (part, brakes)
    };
    let (mut parts, brakes): (Vec<_>, Vec<_>) = ids.into_iter().map(judge).unzip();
    follow_etcd(&mut parts, old);
    brakes::hold(&mut parts, &brakes, [old, new], circumstances);
    parts
}

/// Returns the brakes of a part that has machines.
fn changed(
    part: &mut Part,
    old: &mut Parts,
    new: &Parts,
    after: &Members,
    circumstances: &Circumstances,
) -> Option<Brakes> {
    let id = part.id.clone();
    let has_machines = replicas::has_machines(new, &id);
    let (foreign, unsure) = gather(part, old, new, after);
    part.scaling = replicas::scaling(old, new, &id);
    if let Some((counts, main)) = part.scaling.zip(after.get(&Slot::Main)) {
        let values = counts.map(|count| Some(count.map_or("unknown".into(), Value::from)));
        let mut change = changes::plain(main, "spec.replicas".into(), Verdict::Scaled, values);
        change.spots[1] = Vec::from_iter(main.rendered.map(|(at, _)| (at, "spec.replicas".into())));
        part.changes.push(change);
    }
    spare_first_machine(part, old, new);
    let gravest = part.changes.iter().map(|change| change.effect).max();
    part.verdict = gravest.unwrap_or(Verdict::Unchanged);
    part.machines = match (part.verdict, part.scaling) {
        (Verdict::Scaled, Some([from, to])) => from.zip(to).map(|(from, to)| from.abs_diff(to)),
        (verdict, _) if verdict.rolls() => replicas::count(old, &id),
        _ => Some(0),
    };
    let mut doubts = circumstances.doubts.iter().filter(|_| has_machines);
    let doubt = doubts.find(|(of, _)| of.as_ref().is_none_or(|of| *of == id));
    let rolls_whole = part.verdict.rolls() && !timing::is_about_init(part);
    match unsure.or(doubt
        .filter(|_| !rolls_whole)
        .map(|(_, reason)| reason.as_str()))
    {
        Some(reason) => assume_the_worst(part, old, has_machines, reason),
        None => timing::qualify(part),
    }
    let brakes = has_machines.then(|| Brakes::of(&id, old, new, &foreign));
    if let Some(brakes) = &brakes {
        brakes.lift(part, old);
    }
    let main = old.all.get_mut(&id).and_then(|p| p.get_mut(&Slot::Main));
    if let Some(main) = main.filter(|_| !foreign.is_empty()) {
        changes::strip(main.object.to_mut(), &foreign);
    }
    brakes
}

/// Adds the part's changes to it. Returns the fields that other managers set on its live object,
/// and a reason if its earlier state is unknown.
fn gather<'a>(
    part: &mut Part,
    old: &Parts<'a>,
    new: &Parts,
    after: &Members,
) -> (Vec<FieldPath>, Option<&'a str>) {
    let id = part.id.clone();
    let mut foreign = Vec::new();
    let Some(before) = old.all.get(&id) else {
        return (foreign, None);
    };
    let names = names(old, before, after);
    let has_machines = replicas::has_machines(new, &id);
    let doubt = match old.trust {
        Trust::None(reason) => Some(reason),
        Trust::Stored | Trust::Written => None,
    };
    let mut is_unsure = false;
    for slot in before.keys().chain(after.keys()).collect::<BTreeSet<_>>() {
        let (was, is) = (before.get(slot), after.get(slot));
        let is_unknown = doubt.is_some()
            && was.is_none_or(|was| !was.is_live)
            && (id.kind, slot) != (PartKind::Cluster, &Slot::Main);
        is_unsure |= is_unknown && matches!(slot, Slot::Main | Slot::Machines | Slot::Bootstrap);
        match (was, is) {
            (Some(_), _) if is_key(slot, new) => {}
            (Some(was), Some(is)) if was.object["kind"] == is.object["kind"] => {
                let context = Context {
                    subject: Subject {
                        part: id.kind,
                        slot,
                        object: &is.object,
                        has_machines,
                    },
                    names: &names,
                    is_exact: old.trust == Trust::Stored,
                };
                let found = changes::between(was, is, &context);
                part.changes.extend(found.changes);
                if found.has_guessed && part.reasons.is_empty() {
                    part.reasons.push(GUESSED.to_owned());
                }
                if *slot == Slot::Main {
                    foreign = found.foreign;
                }
            }
            _ if is_unknown => {}
            (Some(was), None) => part.changes.push(changes::of_whole(was, slot, 0)),
            (None, Some(is)) => part.changes.push(changes::of_whole(is, slot, 1)),
            // A change of kind is refused.
            _ => {}
        }
    }
    let effect = match id.kind {
        PartKind::MachinePool => Verdict::ProviderDecides,
        _ => Verdict::Replaced,
    };
    if !is_unsure {
        part.changes
            .extend(changes::of_references(before, after, effect));
    }
    (foreign, doubt.filter(|_| is_unsure))
}

/// Whether the slot is the Secret with the encryption key, which is written once and never changed.
fn is_key(slot: &Slot, parts: &Parts) -> bool {
    let cluster = Object(parts.cluster).name();
    matches!(slot, Slot::Added(kind, name) if kind == "Secret" && *name == secret_name(cluster))
}

pub(super) fn assume_the_worst(part: &mut Part, old: &Parts, has_machines: bool, reason: &str) {
    (part.verdict, part.machines) = match part.id.kind {
        _ if !has_machines => (Verdict::Updated, Some(0)),
        PartKind::MachinePool => (Verdict::ProviderDecides, replicas::count(old, &part.id)),
        _ => (Verdict::Replaced, replicas::count(old, &part.id)),
    };
    part.reasons
        .push(format!("a rollout is assumed, since {reason}"));
}

/// A change to `initConfiguration` reaches one machine at most, and often none.
fn spare_first_machine(part: &mut Part, old: &Parts, new: &Parts) {
    let [Some(was), Some(is)] = [old, new].map(|parts| parts.object(&part.id, &Slot::Main)) else {
        return;
    };
    if timing::is_about_init(part) && effect::first_machine_matches_join(was, is) {
        for change in part.changes.iter_mut().filter(|c| c.effect.rolls()) {
            change.effect = Verdict::Updated;
        }
    }
}

/// Marks the control plane as replaced when etcd is, because only new API servers get the addresses
/// of new etcd members.
fn follow_etcd(parts: &mut [Part], old: &Parts) {
    let moves = |part: &Part| {
        part.id.kind == PartKind::Etcd
            && matches!(part.verdict, Verdict::Replaced | Verdict::Scaled)
    };
    if !parts.iter().any(moves) {
        return;
    }
    let is_open =
        |p: &&mut Part| p.id.kind == PartKind::ControlPlane && p.verdict <= Verdict::Replaced;
    for part in parts.iter_mut().filter(is_open) {
        (part.verdict, part.machines) = (Verdict::Replaced, replicas::count(old, &part.id));
        let reason = "the etcd members change, so the API servers get new etcd endpoints";
        part.reasons.push(reason.to_owned());
    }
}

/// Pairs placeholder names with real names. The longest real name comes first, because a template's
/// name may start with its pool's name.
fn names(old: &Parts, before: &Members, after: &Members) -> Names {
    let mut names = vec![(NO_UID, old.uid)];
    if let Some((was, is)) = before.get(&Slot::Main).zip(after.get(&Slot::Main)) {
        let [old_name, new_name] = [was, is].map(|main| Object(&main.object).name());
        names.push((new_name, old_name));
        let pairs = references(&is.object).zip(references(&was.object));
        names.extend(pairs.map(|((_, is), (_, was))| (text(&is["name"]), text(&was["name"]))));
    }
    names.retain(|(new, old)| !old.is_empty() && new != old);
    names.sort_by_key(|(_, old)| std::cmp::Reverse(old.len()));
    let owned = |(new, old): (&str, &str)| (new.to_owned(), old.to_owned());
    names.into_iter().map(owned).collect()
}
