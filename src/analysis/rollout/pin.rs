//! Works out the pins that keep one Cluster's machines through a change.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use serde_json::Value;

use super::approval::replaces_machines;
use super::{content, present, slot};
use crate::analysis::diff::parts::{Parts, Slot};
use crate::analysis::diff::{Change, Part, PartId, PartKind, Verdict};
use crate::analysis::judge::{ClusterState, judge};
use crate::base::json::{self, text};
use crate::capi::{Cluster, Object};
use crate::engine::pins::{self, Field, Pin, TemplateRole};
use crate::engine::variables::{BUILTIN, Root, secret_keys};
use crate::input::files::mask_urls;
use crate::simulator::Prepared;
use crate::simulator::journal::{Journal, Step};

/// When and why pins are made.
pub(crate) struct Occasion {
    pub(crate) now: String,
    pub(crate) reason: Option<String>,
}

/// What becomes of a Cluster once it has its pins and the change is made.
#[derive(Default)]
pub(crate) struct Plan {
    /// The annotations to write to the Cluster. The map is empty if there is no new pin.
    pub(crate) annotations: BTreeMap<&'static str, String>,
    /// The parts that the new pins hold back, with the changes that they would otherwise get.
    pub(crate) deferred: Vec<Part>,
    /// The parts whose machines are replaced all the same, each with the reason.
    pub(crate) not_held: Vec<(Part, String)>,
    /// The parts that change at once and keep their machines.
    pub(crate) immediate: Vec<Part>,
    /// The parts that get a new pin while an earlier one waits for its change.
    pub(crate) waiting: BTreeSet<PartId>,
}

/// Computes a Cluster's pins, or the reason why it cannot be pinned. `recorder` must have the later
/// class, and keep journals.
pub(crate) fn plan(
    old: &ClusterState,
    new: &ClusterState,
    recorder: &Prepared,
    occasion: &Occasion,
) -> Result<Plan, String> {
    let as_it_is = judge(Some(old), Some(new)).parts;
    if let Some(refused) = as_it_is
        .iter()
        .find(|part| part.verdict == Verdict::Refused)
    {
        return Err(format!(
            "the change would be refused: {}",
            refused.reasons.join("; ")
        ));
    }
    let mut plan = Plan::default();
    let mut outcome = as_it_is.clone();
    let mut obstacles = BTreeMap::new();
    if as_it_is.iter().any(replaces_machines) {
        check_readiness(old, new, &as_it_is)?;
        let pinner = Pinner::new(old, new, recorder, occasion)?;
        let mut pins = Vec::new();
        let rolls = |part: &Part| {
            as_it_is
                .iter()
                .any(|p| p.id == part.id && replaces_machines(p))
        };
        for part in pinner.judge(&[])?.into_iter().filter(rolls) {
            match pinner.pin(&part) {
                Ok(pin) => {
                    pins.push(pin);
                    plan.deferred.push(part);
                }
                Err(obstacle) => drop(obstacles.insert(part.id, obstacle)),
            }
        }
        // A pin counts only if the judge of every change then finds no roll.
        let tried = pinner.judge(&pinner.with_earlier(&pins))?;
        let holds = |id: &PartId| tried.iter().any(|p| p.id == *id && !replaces_machines(p));
        for part in tried.iter().filter(|part| replaces_machines(part)) {
            let reason = obstacle(part).unwrap_or_else(|| {
                "a pin would not keep its configuration unchanged, which happens when a patch \
                 prints a generated name"
                    .to_owned()
            });
            obstacles.entry(part.id.clone()).or_insert(reason);
        }
        pins.retain(|pin| holds(&pin.owner().into()));
        plan.deferred.retain(|part| holds(&part.id));
        if !pins.is_empty() {
            check_logins(old.cluster, new.cluster)?;
            plan.waiting = pinner.waiting_beside(&pins);
            let pins = pinner.with_earlier(&pins);
            outcome = pinner.judge(&pins)?;
            plan.annotations = pinner.annotations(&pins)?;
            pinner.check_before_change(&plan.annotations)?;
        }
    }
    for mut part in outcome {
        // What this command writes is no part of the change.
        part.changes.retain(|change| {
            !plan
                .annotations
                .keys()
                .any(|key| change.field.contains(key))
        });
        if replaces_machines(&part) {
            let obstacle = obstacles.remove(&part.id).unwrap_or_default();
            plan.not_held.push((part, obstacle));
        } else if !part.changes.is_empty() {
            plan.immediate.push(part);
        }
    }
    Ok(plan)
}

/// Checks that Cluster API has finished its work on the Cluster. Only then do the live objects show
/// the machines' configuration.
fn check_readiness(old: &ClusterState, new: &ClusterState, parts: &[Part]) -> Result<(), String> {
    let (cluster, is_stored) = (Cluster(old.cluster), Object(old.cluster).is_stored());
    let obstacle = if cluster.has_any_pause() {
        "it is paused, so its objects may be out of date; unpause it first"
    } else if cluster.is_upgrading() || parts.iter().any(|part| part.rolling > 0) {
        "an upgrade or a rollout is under way; wait until that is over"
    } else if is_stored && !cluster.is_reconciled() {
        "its condition TopologyReconciled is not true; wait until it is, or fix the problem that \
         the condition reports"
    } else if !new.applies_pins() {
        "the last patch of its class must be topopatch's with the setting pins: \"true\", or the handler apply-pins-v1.topopatch"
    } else if let Some((name, _)) = new.rendered.assumed_secrets.first() {
        return Err(format!(
            "the patches depend on the keys of Secret {name}, which is not in the input"
        ));
    } else {
        return Ok(());
    };
    Err(obstacle.to_owned())
}

/// Refuses a change that removes a registry's login. Pinned machines read logins from a Secret that
/// follows the variables, and a pin cannot hold that Secret back.
fn check_logins(old: &Value, new: &Value) -> Result<(), String> {
    let [before, after] = [old, new].map(|cluster| {
        let configs = Cluster(cluster)
            .variable_lists()
            .filter_map(|(_, list)| list.get(Root::Cluster.name()));
        let registries = configs.flat_map(|config| {
            json::items(&config["imageRegistries"])
                .iter()
                .chain([&config["globalImageRegistryMirror"]])
        });
        let with_secret = registries.filter(|registry| registry["credentials"].is_object());
        with_secret
            .map(|registry| text(&registry["url"]).to_owned())
            .collect::<BTreeSet<_>>()
    });
    before.difference(&after).next().map_or(Ok(()), |url| {
        let url = mask_urls(url);
        Err(format!("new machines of a pinned part would lose the login for {url}; keep that registry until the pins are released"))
    })
}

struct Pinner<'a> {
    old: &'a ClusterState<'a>,
    new: &'a ClusterState<'a>,
    occasion: &'a Occasion,
    /// The objects whose content is to stay.
    earlier: Parts<'a>,
    /// The pins that the Cluster has already.
    existing: Vec<Pin>,
    /// The objects of the later state, rendered without any pin. `journal` records how they were
    /// rendered.
    objects: Vec<Value>,
    journal: Journal,
}

impl<'a> Pinner<'a> {
    fn new(
        old: &'a ClusterState<'a>,
        new: &'a ClusterState<'a>,
        recorder: &Prepared,
        occasion: &'a Occasion,
    ) -> Result<Self, String> {
        let existing =
            pins::of(new.cluster).map_err(|fault| format!("{} {fault}", pins::ANNOTATION))?;
        let bare = annotated(new.cluster, &BTreeMap::new());
        let (rendered, journal) = recorder.record_other(&new.rendered.cluster, &bare);
        let journal = journal.filter(|_| !rendered.objects.is_empty());
        Ok(Self {
            old,
            new,
            occasion,
            earlier: match old.live {
                [] => Parts::of(&old.rendered.objects),
                live => Parts::sorted(old.cluster, live, true),
            },
            existing,
            objects: rendered.objects,
            journal: journal.ok_or("it cannot be rendered without its pins")?,
        })
    }

    /// The verdicts on the change, if the Cluster has these pins after it.
    fn judge(&self, pins: &[Pin]) -> Result<Vec<Part>, String> {
        let cluster = annotated(self.new.cluster, &self.annotations(pins)?);
        judge_with(self.old, self.new, &cluster)
    }

    /// Checks that the pins change nothing by themselves, because they are stored before the change
    /// is applied.
    fn check_before_change(&self, annotations: &BTreeMap<&str, String>) -> Result<(), String> {
        if !self.old.applies_pins() {
            return Ok(());
        }
        let earlier = ClusterState {
            live: &[],
            ..*self.old
        };
        let parts = judge_with(
            &earlier,
            &earlier,
            &annotated(self.old.cluster, annotations),
        )?;
        let rolling = parts.iter().find(|part| replaces_machines(part));
        rolling.map_or(Ok(()), |part| {
            Err(format!(
                "a pin would replace the machines of its {} at once",
                part.id
            ))
        })
    }

    /// Returns the parts that already have a pin for another change. Only one pin of a part can
    /// hold, so two separately pinned changes cannot both be applied.
    fn waiting_beside(&self, pins: &[Pin]) -> BTreeSet<PartId> {
        let holds = |position| pins::holds(&self.old.rendered.findings, position);
        let waiting = self
            .existing
            .iter()
            .enumerate()
            .filter(|(position, earlier)| {
                !holds(*position)
                    && pins
                        .iter()
                        .any(|pin| (&pin.pool, &pin.version) == (&earlier.pool, &earlier.version))
            });
        waiting.map(|(_, pin)| pin.owner().into()).collect()
    }

    /// Returns `pins` followed by the existing pins. The new pins come first, because the first
    /// matching pin wins.
    fn with_earlier(&self, pins: &[Pin]) -> Vec<Pin> {
        let all = pins.iter().chain(&self.existing).cloned();
        all.unique_by(|pin| (pin.pool.clone(), pin.fingerprint.clone()))
            .collect()
    }

    /// Returns the annotations to store. They include the record of Secret keys, because the
    /// patches depend on it.
    fn annotations(&self, pins: &[Pin]) -> Result<BTreeMap<&'static str, String>, String> {
        let mut all =
            BTreeMap::from_iter(self.record().map(|text| (secret_keys::ANNOTATION, text)));
        if !pins.is_empty() {
            let stored = pins::encode(pins).map_err(|fault| format!("its annotation {fault}"))?;
            all.insert(pins::ANNOTATION, stored);
        }
        Ok(all)
    }

    fn record(&self) -> Option<String> {
        let snapshots = self.journal.timelines.first()?.snapshots.iter();
        snapshots.rev().find_map(|snapshot| {
            let Step::External { call, .. } = &snapshot.step else {
                return None;
            };
            let (extensions, id) = (self.new.extensions, &self.new.rendered.cluster);
            let (_, request) = extensions.as_received(&call.handler, &call.request, id)?;
            let builtin = request.variables.iter().find(|v| v.name == BUILTIN)?;
            let record =
                &builtin.value["cluster"]["metadata"]["annotations"][secret_keys::ANNOTATION];
            record.as_str().map(str::to_owned)
        })
    }

    /// Computes the pin for `part`, or the reason why no pin can hold it.
    fn pin(&self, part: &Part) -> Result<Pin, String> {
        if let Some(obstacle) = obstacle(part) {
            return Err(obstacle);
        }
        let mut pin = Pin {
            pool: part.id.name.clone(),
            // As Cluster API spells it, with its `v`.
            version: Cluster(self.objects.first().unwrap_or(&Value::Null))
                .version()
                .to_owned(),
            api_versions: BTreeMap::new(),
            fields: Vec::new(),
            fingerprint: String::new(),
            since: self.occasion.now.clone(),
            reason: (self.occasion.reason.clone()).unwrap_or_else(|| self.usual_reason()),
        };
        let (later, mut patched) = (Parts::of(&self.objects), BTreeMap::new());
        let roots = part
            .changes
            .iter()
            .filter_map(|change| root(&part.id, change));
        for (role, paths) in roots.into_group_map().into_iter().sorted() {
            let unknown =
                || "the state before the change does not show its current configuration".to_owned();
            let (api_version, ours) = self.patched(&later, &part.id, role).ok_or_else(unknown)?;
            let kept = present(&self.earlier, &part.id, role, &api_version).ok_or_else(unknown)?;
            let is_pool = pin.pool.is_some();
            let paths: BTreeSet<_> = paths
                .iter()
                .map(|path| outermost(is_pool, role, path, &kept))
                .collect();
            for path in paths {
                let mut field = Field {
                    template: role,
                    path: path.to_vec(),
                    value: None,
                };
                field.value = field.find(&kept).cloned();
                pin.fields.push(field);
            }
            pin.api_versions.insert(role, api_version);
            patched.insert(role, ours);
        }
        let values = (pin.fields.iter()).map(|field| field.find(patched.get(&field.template)?));
        pin.fingerprint = pins::fingerprint(&pin.version, values);
        Ok(pin)
    }

    /// A template's API version, and its content as the last patch leaves it. The rendered object
    /// would not do, since it has gained the defaults of its CRD.
    fn patched(&self, later: &Parts, part: &PartId, role: TemplateRole) -> Option<(String, Value)> {
        let slot = slot(part, role);
        let (position, object) = later.all.get(part)?.get(&slot)?.rendered?;
        let snapshots = &self
            .journal
            .timelines
            .get(position.checked_sub(1)?)?
            .snapshots;
        let last =
            (snapshots.iter()).rfind(|snapshot| matches!(snapshot.step, Step::External { .. }))?;
        let api_version = text(&object["apiVersion"]).to_owned();
        Some((api_version, content(&last.object, &slot).into_owned()))
    }

    fn usual_reason(&self) -> String {
        let [old, new] = [self.old, self.new].map(|state| Cluster(state.cluster));
        let (_, class) = new.class().unwrap_or_default();
        if old.class() != new.class() {
            format!("the move to ClusterClass {class}")
        } else if old.0["spec"] == new.0["spec"] {
            format!("an edit to ClusterClass {class}")
        } else {
            "an edit to the Cluster".to_owned()
        }
    }
}

/// The verdicts on a change from `old` to `cluster` with the class of `new`.
fn judge_with(
    old: &ClusterState,
    new: &ClusterState,
    cluster: &Value,
) -> Result<Vec<Part>, String> {
    let rendered = new.render(cluster).ok_or("its class is not in the input")?;
    let later = ClusterState {
        cluster,
        rendered: &rendered,
        ..*new
    };
    let parts = judge(Some(old), Some(&later)).parts;
    match parts.iter().find(|part| part.verdict == Verdict::Refused) {
        Some(part) => Err(format!(
            "its current configuration would be refused: {}",
            part.reasons.join("; ")
        )),
        None => Ok(parts),
    }
}

/// Returns `cluster` with these annotations, and without any pins that it had before.
pub(crate) fn annotated(cluster: &Value, annotations: &BTreeMap<&str, String>) -> Value {
    let mut cluster = cluster.clone();
    json::retain(&mut cluster, "metadata.annotations", |key, _| {
        key != pins::ANNOTATION
    });
    for (key, value) in annotations {
        let path = ["metadata", "annotations", key];
        *path.into_iter().fold(&mut cluster, json::entry) = value.as_str().into();
    }
    cluster
}

/// Why no pin can hold a part that rolls, if that is known from its verdict.
fn obstacle(part: &Part) -> Option<String> {
    let mut rolling = part.changes.iter().filter(|change| change.effect.rolls());
    let reason = match part.id.kind {
        _ if part.verdict == Verdict::Deleted => "the change deletes it",
        PartKind::MachinePool => {
            "its provider decides what replaces the instances of a MachinePool"
        }
        PartKind::Etcd => "the members of managed etcd are not made from the class's templates",
        _ if part.changes_version() => "a new Kubernetes version always replaces machines",
        _ if rolling.clone().next().is_none() => return Some(part.reasons.join("; ")),
        _ => {
            let fixed = rolling.find(|change| root(&part.id, change).is_none())?;
            return Some(format!(
                "no patch can change the {}'s {}",
                fixed.kind, fixed.field
            ));
        }
    };
    Some(reason.to_owned())
}

/// The template and the path with which a pin undoes a change, if one can.
fn root(part: &PartId, change: &Change) -> Option<(TemplateRole, Vec<String>)> {
    let (changed, keys) = change.root.as_ref()?;
    let mut roles = [TemplateRole::Bootstrap, TemplateRole::Machine].into_iter();
    let role = roles.find(|role| slot(part, *role) == *changed)?;
    let path = match (changed, &keys[..]) {
        (Slot::Main, path) => path,
        (_, [_, template, path @ ..]) if template == "template" => path,
        _ => return None,
    };
    pins::can_pin(part.name.is_some(), role, path).then(|| (role, path.to_vec()))
}

/// Returns the shortest prefix of `path` that `kept` lacks, or else all of `path`. Removing only
/// the last field would leave empty parents behind.
fn outermost<'p>(
    is_pool: bool,
    role: TemplateRole,
    path: &'p [String],
    kept: &Value,
) -> &'p [String] {
    let mut starts = (1..path.len()).map(|length| &path[..length]);
    let is_absent = |start: &[String]| {
        start
            .iter()
            .try_fold(kept, |node, key| node.get(key))
            .is_none()
    };
    (starts.find(|start| pins::can_pin(is_pool, role, start) && is_absent(start))).unwrap_or(path)
}
