//! Compares the objects of Cluster API that users write themselves, outside any managed topology.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet, HashSet};

use serde_json::Value;

use super::pairs::Pair;
use super::{Sources, applied};
use crate::analysis::classes::{identity, is_class_or_template};
use crate::analysis::diff::live::{ETCD, referents};
use crate::analysis::diff::outside::{self, Written};
use crate::analysis::diff::{Cause, Part, PartId, PartKind};
use crate::analysis::namesakes::Namesakes;
use crate::analysis::render::Route;
use crate::base::finding::{Code, Finding, ObjectId, Place};
use crate::base::json::text;
use crate::capi::labels::CLUSTER_NAME_LABEL;
use crate::capi::{Cluster, Object, is_cluster};
use crate::input::files::Locator;
use crate::simulator;

pub(super) const NOT_COMPARED: Code = Code::warning(
    "not-compared",
    "An object of Cluster API or of a provider changes, and `diff` cannot tell what the change \
     does. There are three cases. The object is not part of a managed topology and creates no \
     machines itself, such as a MachineHealthCheck or a failure domain. The template of a pool \
     outside a managed topology is edited in place. Or an ExtensionConfig becomes limited to some \
     namespaces. Review the change yourself.",
);

#[derive(Default)]
pub(super) struct Outside {
    /// The parts that need an entry in the report, by Cluster.
    pub(super) parts: BTreeMap<ObjectId, Vec<Part>>,
    pub(super) not_compared: Vec<Finding>,
}

/// An object before and after.
type States<'a> = [Option<Cow<'a, Value>>; 2];

pub(super) fn compare(sources: &Sources, pairs: &[Pair], locators: &[Locator; 2]) -> Outside {
    let objects = states(sources);
    let known = [0, 1].map(|side| Namesakes::of(objects.iter().filter_map(|o| o[side].as_deref())));
    let clusters: BTreeMap<_, _> = pairs.iter().map(|pair| (&pair.id, pair)).collect();
    let templates = [sources.earlier(), sources.later().iter().collect()]
        .map(|side| Namesakes::of(side.into_iter().filter(|o| is_class_or_template(o))));
    let mut outside = Outside::default();
    let (mut judged, mut edited) = (HashSet::new(), BTreeSet::new());
    let mut judge = |cluster: ObjectId, id: PartId, mains: [Option<&Value>; 2]| {
        let sides = [0, 1].map(|side| {
            let main = mains[side]?;
            let state = clusters
                .get(&cluster)
                .and_then(|pair| pair.clusters[side].as_deref());
            let follow = |to: &Value| {
                known[side].find([
                    text(&to["kind"]),
                    text(&to["name"]),
                    Object(main).namespace(),
                ])
            };
            Some(Written {
                cluster: state.unwrap_or(&Value::Null),
                main,
                referents: referents(main).filter_map(follow).collect(),
            })
        });
        let read = sides.iter().flatten().flat_map(|side| &side.referents);
        judged.extend(
            read.filter(|_| id.kind == PartKind::MachinePool)
                .map(|o| ObjectId::of(o)),
        );
        if let [Some(_), Some(main)] = mains {
            edited.extend(edited_in_place(main, &templates));
        }
        if let Some(mut part) = outside::judge(&id, &sides).filter(Part::is_notable) {
            locate(&mut part, &sides, locators);
            if id.kind != PartKind::Cluster {
                part.reasons
                    .push("it is not part of a managed topology".to_owned());
            }
            outside.parts.entry(cluster).or_default().push(part);
        }
    };

    let (mut others, mut with_control_plane) = (Vec::new(), BTreeSet::new());
    for [old, new] in &objects {
        let Some(object) = new.as_deref().or(old.as_deref()) else {
            continue;
        };
        match part_of(object) {
            Some(id) => {
                let cluster = cluster_of(object, pairs);
                with_control_plane
                    .extend((id.kind == PartKind::ControlPlane).then(|| cluster.clone()));
                judge(cluster, id, [old.as_deref(), new.as_deref()]);
            }
            None if old.as_deref().map(simulator::undumped).map(spec)
                != new.as_deref().cloned().map(spec) =>
            {
                others.push(ObjectId::of(object));
            }
            None => {}
        }
    }
    for pair in pairs {
        let states = pair.clusters.each_ref().map(Option::as_deref);
        if states
            .iter()
            .flatten()
            .any(|cluster| Cluster(cluster).has_topology())
        {
            continue;
        }
        if states[1].is_some() {
            judge(pair.id.clone(), PartId::of(PartKind::Cluster), states);
        }
        // Its machines are there, whether or not the input shows them.
        if states[0].is_some() && !with_control_plane.contains(&pair.id) {
            let unseen = states.map(|state| state.map(|_| &Value::Null));
            judge(pair.id.clone(), PartId::of(PartKind::ControlPlane), unseen);
        }
    }
    let unjudged = others.into_iter().filter(|id| !judged.contains(id));
    outside
        .not_compared
        .extend(not_compared(sources, unjudged, edited));
    outside
}

/// The findings about the objects whose effect on machines cannot be worked out.
fn not_compared(
    sources: &Sources,
    unjudged: impl Iterator<Item = ObjectId>,
    edited: BTreeSet<ObjectId>,
) -> Vec<Finding> {
    let unjudged = unjudged.map(|id| {
        (
            id,
            "is added, changed or removed, and diff cannot tell what that does for this kind",
        )
    });
    let edited = edited.into_iter().map(|id| {
        (
            id,
            "is edited in place, which its provider may refuse; no machine is replaced, but new \
             machines will differ from the existing ones",
        )
    });
    let narrowed = narrowed(sources).map(|id| {
        (
            id,
            "is limited to some namespaces, so Clusters in other namespaces that call it are no \
             longer reconciled",
        )
    });
    let findings = unjudged.chain(edited).chain(narrowed).map(|(id, fate)| {
        let (message, field) = (format!("{id} {fate}"), "metadata.name".into());
        NOT_COMPARED.at(Place::Object { id, field }, message)
    });
    findings.collect()
}

/// The templates that `main` refers to, and that have other content on the later side.
fn edited_in_place(main: &Value, templates: &[Namesakes; 2]) -> Vec<ObjectId> {
    let edited = referents(main).filter_map(|to| {
        let key = [
            text(&to["kind"]),
            text(&to["name"]),
            Object(main).namespace(),
        ];
        let (was, is) = (templates[0].find(key)?, templates[1].find(key)?);
        // A stored one has defaults that its manifest lacks.
        let mut merged = was["spec"].clone();
        json_patch::merge(&mut merged, &is["spec"]);
        let later = if Object(was).is_stored() {
            &merged
        } else {
            &is["spec"]
        };
        (was["spec"] != *later).then(|| ObjectId::of(is))
    });
    edited.collect()
}

/// The ExtensionConfigs that gain their first selector.
fn narrowed(sources: &Sources) -> impl Iterator<Item = ObjectId> {
    let is_config = |object: &&Value| object["kind"] == "ExtensionConfig";
    let is_open = |config: &Value| Route::of(config).selector.is_null();
    let earlier = sources.earlier().into_iter().filter(is_config);
    let open: Vec<_> = earlier
        .filter(|config| is_open(config))
        .map(|config| Object(config).name())
        .collect();
    let later = sources.later().iter().filter(is_config);
    later
        .filter(move |config| !is_open(config) && open.contains(&Object(config).name()))
        .map(ObjectId::of)
}

/// Whether a person writes the object, and nothing else in `diff` reads it.
pub(super) fn is_by_hand(object: &Value) -> bool {
    let view = Object(object);
    view.is_of_cluster_api()
        && !(is_cluster(object) || is_class_or_template(object) || view.is_generated())
        && view.kind() != "ExtensionConfig"
}

/// Returns the user-written objects in both states. A live object is included only if a manifest
/// names it.
fn states(sources: &Sources) -> Vec<States<'_>> {
    let earlier: Vec<_> = sources
        .earlier()
        .into_iter()
        .filter(|o| is_by_hand(o))
        .collect();
    let later: Vec<_> = sources.later().iter().filter(|o| is_by_hand(o)).collect();
    let [before, after] = [&earlier, &later].map(|side| Namesakes::of(side.iter().copied()));
    let lists_all = sources.lists_all();
    let shared = Namesakes::of(sources.own_and_shared()[1]);
    let named = later.iter().map(|new| {
        let old = before.find(identity(new));
        let stored = old.filter(|old| Object(old).is_stored());
        let new = stored.map_or(Cow::Borrowed(*new), |old| {
            Cow::Owned(applied::onto(old, new, false))
        });
        [old.map(Cow::Borrowed), Some(new)]
    });
    let left = (earlier.iter())
        .filter(|old| !Object(old).is_stored() && after.find(identity(old)).is_none());
    let left = left.map(|old| {
        let stays = !lists_all || shared.find(identity(old)).is_some();
        [Some(*old), stays.then_some(*old)].map(|state| state.map(Cow::Borrowed))
    });
    named.chain(left).collect()
}

/// Returns the part that an object represents, if the object is a Cluster or creates machines.
fn part_of(object: &Value) -> Option<PartId> {
    let name = Object(object).name().to_owned();
    let (kind, name) = match Object(object).kind() {
        "MachineDeployment" => (PartKind::MachineDeployment, Some(name)),
        kind @ ("MachineSet" | "Machine") => (
            PartKind::MachineDeployment,
            Some(format!("({kind} {name})")),
        ),
        "MachinePool" => (PartKind::MachinePool, Some(name)),
        ETCD => (PartKind::Etcd, None),
        kind if kind.ends_with("ControlPlane") => (PartKind::ControlPlane, None),
        _ => return None,
    };
    Some(PartId { kind, name })
}

/// Returns the object's Cluster. If nothing names the Cluster, the object's own name is used.
fn cluster_of(object: &Value, pairs: &[Pair]) -> ObjectId {
    let (view, own) = (Object(object), ObjectId::of(object));
    let name = (object["spec"]["clusterName"].as_str()).or(view.label(CLUSTER_NAME_LABEL));
    let is_its = |pair: &&Pair| {
        let refers = |cluster: &Cow<Value>| {
            referents(cluster).any(|to| to["kind"] == *own.kind && to["name"] == *own.name)
        };
        (view.namespace().is_empty() || pair.id.namespace == own.namespace)
            && (name == Some(&pair.id.name) || pair.clusters.iter().flatten().any(refers))
    };
    pairs.iter().find(is_its).map_or_else(
        || ObjectId {
            kind: "Cluster".to_owned(),
            namespace: own.namespace.clone(),
            name: name.unwrap_or(&own.name).to_owned(),
        },
        |pair| pair.id.clone(),
    )
}

/// Sets the cause of each change to its line in the manifest.
fn locate(part: &mut Part, sides: &[Option<Written>; 2], locators: &[Locator; 2]) {
    for change in &mut part.changes {
        let spots = std::mem::take(&mut change.spots);
        let location = [1, 0].into_iter().find_map(|side| {
            let (written, (position, field)) = sides[side].as_ref().zip(spots[side].first())?;
            let object = [written.main]
                .into_iter()
                .chain(written.referents.iter().copied())
                .nth(*position)?;
            let place = Place::Object {
                id: ObjectId::of(object),
                field: field.clone(),
            };
            locators[side].locate(&place, None)
        });
        change.causes.extend(location.map(|location| Cause {
            description: "by its own manifest".to_owned(),
            line: location.known_line(),
            file: Some(location.file),
        }));
    }
}

fn spec(mut object: Value) -> Option<Value> {
    crate::base::json::take(&mut object, "spec")
}
