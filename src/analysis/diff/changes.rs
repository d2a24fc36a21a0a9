//! The changes between one object's two states.

use std::collections::HashSet;

use serde_json::Value;

use super::effect::{self, Subject};
use super::ownership::{Evidence, Owner, managed_fields};
use super::parts::{Member, Members, Slot, references};
use super::verdict::{Change, Trigger, Verdict};
use super::{brakes, fields, mask, normal, pending, timing};
use crate::base::diff::{Difference, Step};
use crate::base::finding::{FieldPath, Segment};
use crate::base::json::{self, text};
use crate::capi::Object;
use crate::capi::kind::Kind;

/// Pairs of a placeholder name or uid in a rendered object, and the real value that it represents.
pub(super) type Names = Vec<(String, String)>;

pub(super) struct Context<'a> {
    pub(super) subject: Subject<'a>,
    pub(super) names: &'a Names,
    /// See [`Evidence::is_exact`].
    pub(super) is_exact: bool,
}

#[derive(Default)]
pub(super) struct Found {
    pub(super) changes: Vec<Change>,
    /// The fields of a live object that the topology controller does not manage.
    pub(super) foreign: Vec<FieldPath>,
    /// Whether some field counts as removed only because its manager is unknown.
    pub(super) has_guessed: bool,
}

pub(super) fn between(old: &Member, new: &Member, context: &Context) -> Found {
    let mut found = Found::default();
    if old.object == new.object {
        return found;
    }
    let version = &old.object["apiVersion"];
    let upgrades = *version != new.object["apiVersion"]
        || (old.rendered).is_some_and(|(_, rendered)| rendered["apiVersion"] != *version);
    let view = |object: &Value| normal::view(object, context.subject.slot, upgrades);
    let views = [view(&old.object), view(&new.object)];
    let rendered = old.rendered.filter(|_| old.is_live).map(|(_, o)| view(o));
    let is_converted = upgrades && text(version).ends_with("v1beta1");
    let evidence = Evidence {
        live: &views[0],
        managed: managed_fields(&old.object).filter(|_| !is_converted),
        rendered: rendered.as_ref(),
        is_exact: context.is_exact,
    };
    for difference in fields::between(&views[0], &views[1]) {
        if is_only_a_name(&difference, context.names) || pending::explains(&difference, &views) {
            continue;
        }
        let effect = effect::of(&context.subject, &difference);
        if old.is_live && difference.values[1].is_none() {
            let path = difference.path(0);
            match evidence.owner(&path) {
                Owner::Topology => {}
                Owner::Unknown if effect.rolls() || brakes::is_brake(&difference) => {
                    found.has_guessed = true;
                }
                Owner::Unknown | Owner::Other => {
                    found.foreign.push(path);
                    continue;
                }
            }
        }
        let root = effect.rolls().then(|| {
            let keys = difference.steps.iter().map_while(|step| match step {
                Step::Key(key) => Some((*key).to_owned()),
                Step::Item(..) => None,
            });
            (context.subject.slot.clone(), keys.collect())
        });
        found.changes.push(Change {
            root,
            ..change(&difference, effect, [old, new], &views)
        });
    }
    found
}

fn change(
    difference: &Difference,
    effect: Verdict,
    members: [&Member; 2],
    views: &[Value; 2],
) -> Change {
    let paths = [0, 1].map(|side| difference.path(side));
    let encodings = [0, 1].map(|side| mask::encoding(&views[side], &paths[side]));
    let is_secret = [0, 1].map(|side| mask::is_secret(&views[side], &paths[side]));
    let (field, values) = match &difference.orders {
        Some(orders) => (
            format!("{} (order)", fields::label(difference)),
            orders.clone().map(|names| Some(names.into())),
        ),
        None => (
            fields::label(difference),
            difference.values.map(Option::<&Value>::cloned),
        ),
    };
    let spots = [0, 1].map(|side| {
        let position = members[side].rendered.map(|(position, _)| position);
        let paths = written(difference, &paths, side).into_iter();
        paths.filter_map(|path| Some((position?, path))).collect()
    });
    let side = usize::from(difference.values[1].is_some());
    Change {
        trigger: timing::trigger(difference),
        spots,
        encodings,
        keys: mask::keys(&views[side], &paths[side]),
        is_secret: is_secret.contains(&true),
        ..plain(members[1], field, effect, values)
    }
}

/// Returns the fields on `side` that caused a difference, without the unchanged items of a list.
fn written(difference: &Difference, paths: &[FieldPath; 2], side: usize) -> Vec<FieldPath> {
    let path = &paths[side];
    match [difference.values[side], difference.values[1 - side]] {
        [None, _] if path.segments().len() < paths[1 - side].segments().len() => Vec::new(),
        [Some(Value::Array(own)), Some(Value::Array(other))] => {
            let [own_set, other_set] = [own, other].map(HashSet::<_>::from_iter);
            let is_changed =
                |(_, item): &(usize, &Value)| own_set == other_set || !other_set.contains(item);
            let changed = own.iter().enumerate().filter(is_changed);
            changed
                .map(|(index, _)| path.clone().index(index))
                .collect()
        }
        _ => vec![path.clone()],
    }
}

/// Builds a change that does not correspond to a field of the compared objects.
pub(super) fn plain(
    member: &Member,
    field: String,
    effect: Verdict,
    values: [Option<Value>; 2],
) -> Change {
    Change {
        kind: text(&member.object["kind"]).to_owned(),
        field,
        effect,
        trigger: Trigger::Other,
        root: None,
        spots: Default::default(),
        causes: Vec::new(),
        values,
        encodings: [None, None],
        keys: Vec::new(),
        is_secret: false,
    }
}

/// Returns a change for each reference that now points to another object. References to objects
/// that the topology controller creates are skipped, because those names change only when the
/// content does, and the content is compared separately.
pub(super) fn of_references(before: &Members, after: &Members, effect: Verdict) -> Vec<Change> {
    let Some((was, is)) = before.get(&Slot::Main).zip(after.get(&Slot::Main)) else {
        return Vec::new();
    };
    let moved = references(&is.object).filter_map(|(slot, new)| {
        let (_, old) = references(&was.object).find(|(other, _)| *other == slot)?;
        let is_made = (after.get(&slot)).is_some_and(|to| Object(&to.object).is_generated());
        // topopatch's controller adds a suffix to this template's name, as when it renews etcd.
        let is_suffixed = is.object["kind"] == Kind::ETCDADM_CLUSTER.name
            && text(&old["name"]).starts_with(text(&new["name"]));
        (!is_made && !is_suffixed && ["kind", "name"].iter().any(|key| old[key] != new[key])).then(
            || {
                let field = format!("(reference to {})", text(&new["kind"]));
                plain(
                    is,
                    field,
                    effect,
                    [old, new].map(|to| Some(to["name"].clone())),
                )
            },
        )
    });
    moved.collect()
}

/// Builds the change for an object that exists only on the earlier (0) or the later (1) side.
pub(super) fn of_whole(member: &Member, slot: &Slot, side: usize) -> Change {
    let mut values = [None, None];
    values[side] = Some(match slot {
        Slot::Added(_, name) => name.as_str().into(),
        _ => member.object["spec"].clone(),
    });
    plain(member, "(object)".to_owned(), Verdict::Updated, values)
}

/// Whether the values differ only in a placeholder name. Real objects keep their names, so a
/// builtin variable that holds a name does not change.
fn is_only_a_name(difference: &Difference, names: &Names) -> bool {
    fn is_renamed(old: &Value, new: &Value, names: &Names) -> bool {
        match (old, new) {
            (Value::String(old), Value::String(new)) if old != new => {
                let rename = |text: String, (new, old): &(String, String)| text.replace(old, new);
                names.iter().fold(old.clone(), rename) == *new
            }
            (Value::Array(old), Value::Array(new)) if old.len() == new.len() => {
                let mut pairs = old.iter().zip(new);
                pairs.all(|(old, new)| is_renamed(old, new, names))
            }
            _ => old == new,
        }
    }
    matches!(difference.values, [Some(old), Some(new)] if is_renamed(old, new, names))
}

/// Removes the `foreign` fields from a live object, and any parents that become empty. Metadata is
/// kept, because an annotation can allow a change.
pub(super) fn strip(object: &mut Value, foreign: &[FieldPath]) {
    let metadata = [Segment::Key("metadata".to_owned())];
    for path in foreign
        .iter()
        .filter(|path| !path.segments().starts_with(&metadata))
    {
        let mut segments = path.segments();
        while let [parent @ .., Segment::Key(key)] = segments
            && let Some(Value::Object(fields)) = json::find_mut(object, &parent.into())
            && fields.remove(key).is_some()
            && fields.is_empty()
        {
            segments = parent;
        }
    }
}
