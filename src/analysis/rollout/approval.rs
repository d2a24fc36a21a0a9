//! The approval with which one edit may replace the machines of a guarded Cluster.
//!
//! The approval is a hash of the fields that the edit changes, with their old and new values. It is
//! therefore the same for manifests and for the stored objects, and does not match any later edit.

use serde_json::{Value, json};

use crate::analysis::diff::parts::Slot;
use crate::analysis::diff::{Part, Verdict, fields, normal};
use crate::analysis::judge::ClusterState;
use crate::base::finding::{Code, Finding, ObjectId, Place};
use crate::base::json;
use crate::base::scalars::fingerprint;
use crate::capi::labels::{AUTOSCALER_MAX, AUTOSCALER_MIN};
use crate::capi::{Object, is_cluster};
use crate::engine::pins;
use crate::engine::variables::secret_keys::{self, Record};
use crate::simulator;

/// The label of a Cluster that is never rolled without an approval.
pub(crate) const GUARD: &str = "topopatch.io/guard";
/// The annotation that holds the approval, on the edited object.
pub(crate) const ANNOTATION: &str = "topopatch.io/allow-roll";

pub(crate) const NOT_APPROVED: Code = Code::error(
    "roll-not-approved",
    "An edit replaces the machines of a Cluster that has the label `topopatch.io/guard: \
     \"true\"`, or replaces machines by changing the pins of any Cluster. The admission webhook \
     refuses the edit, unless the edited object has the annotation `topopatch.io/allow-roll` with \
     the value that the message shows.",
);

pub(crate) const MAY_NEED_APPROVAL: Code = Code::warning(
    "may-need-approval",
    "A change edits several objects and replaces machines of a guarded Cluster, and only some of \
     the objects have their approval. The admission webhook sees one object at a time, so every \
     object whose edit replaces machines needs its own approval.",
);

pub(crate) const PIN_COMES_LATE: Code = Code::warning(
    "pin-comes-with-change",
    "One change both adds a pin to a Cluster and makes the edit that the pin should hold back, to \
     a ClusterClass, a template or the ExtensionConfig. If the edit is applied first, it replaces \
     machines, or is refused if the Cluster is guarded. Apply the pins first, in a separate \
     change.",
);

/// The settings of a control plane or a pool that need no approval.
const ALWAYS_ALLOWED: [&str; 4] = ["deletion", "healthCheck", "minReadySeconds", "replicas"];

/// One object before and after an edit. A Cluster must have its defaults on both sides.
pub(crate) struct Edit<'a> {
    /// Null if the object is created.
    pub(crate) old: &'a Value,
    pub(crate) new: &'a Value,
}

impl Edit<'_> {
    /// Returns the approval for this edit, or `None` if the edit changes nothing that needs one.
    pub(crate) fn approval(&self) -> Option<String> {
        let [old, mut new] = [self.old, self.new].map(essence);
        // The controller records the keys of a Secret once a variable names it.
        json::retain(&mut new, "secretKeys", |name, _| {
            old["secretKeys"].get(name).is_some()
        });
        let found = fields::between(&old, &new).into_iter();
        let changes =
            found.map(|change| json!([change.path(1).to_string(), change.values, change.orders]));
        let mut changes: Value = changes.collect();
        changes.sort_all_objects();
        (!json::is_empty(&changes)).then(|| fingerprint(changes.to_string().as_bytes()))
    }

    /// Returns the approval that the edit needs, if the object does not have it.
    pub(crate) fn missing_approval(&self) -> Option<String> {
        let given = Object(self.new).annotation(ANNOTATION).unwrap_or_default();
        (self.approval()).filter(|needed| given.split(',').all(|entry| entry.trim() != needed))
    }

    /// Whether the edit needs an approval to roll out a Cluster. Every edit to a Cluster's pins
    /// does.
    pub(crate) fn is_guarded(&self) -> bool {
        let [old, new] =
            [self.old, self.new].map(|cluster| Object(cluster).annotation(pins::ANNOTATION));
        is_guarded(self.old) || is_guarded(self.new) || old != new
    }
}

pub(crate) fn is_guarded(cluster: &Value) -> bool {
    Object(cluster).label(GUARD) == Some("true")
}

/// Whether running machines are removed, even if only after a brake is lifted. That counts now,
/// because lifting a brake needs no approval.
pub(crate) fn replaces_machines(part: &Part) -> bool {
    part.verdict.rolls() || part.verdict == Verdict::Held
}

/// Returns the help for a missing approval. The value is quoted, so that YAML does not read it as a
/// number.
pub(crate) fn help(object: &Value, approval: &str) -> String {
    let (kind, name) = (Object(object).kind(), Object(object).name());
    format!(
        "to allow it, give {kind} {name} the annotation {ANNOTATION}: \"{approval}\" in the same edit"
    )
}

/// Returns the findings that the webhook would give for a change with these `parts`.
pub(crate) fn check(old: &ClusterState, new: &ClusterState, parts: &[Part]) -> Vec<Finding> {
    let [before, after] =
        [old, new].map(|state| state.rendered.objects.first().unwrap_or(state.cluster));
    let of_cluster = Edit {
        old: before,
        new: after,
    };
    if !(of_cluster.is_guarded() && parts.iter().any(replaces_machines)) {
        return Vec::new();
    }
    let mut edits = vec![of_cluster];
    if is_guarded(before) || is_guarded(after) {
        edits.extend(shared_edits(old, new));
    }
    edits.retain(|edit| edit.approval().is_some());
    let missing = edits
        .iter()
        .filter_map(|edit| Some((edit.new, edit.missing_approval()?)));
    let missing: Vec<_> = missing.collect();
    let code = if missing.len() == edits.len() {
        &NOT_APPROVED
    } else {
        &MAY_NEED_APPROVAL
    };
    let finding = |(object, approval): (&Value, String)| {
        let is_own = is_cluster(object);
        let place = Place::Object {
            id: if is_own {
                new.rendered.cluster.clone()
            } else {
                ObjectId::of(object)
            },
            field: "metadata.name".into(),
        };
        let message = if is_own && !(is_guarded(before) || is_guarded(after)) {
            "this change to the Cluster's pins replaces machines"
        } else {
            "this change replaces machines of a guarded Cluster"
        };
        code.at(place, message).help(help(object, &approval))
    };
    missing.into_iter().map(finding).collect()
}

/// Returns a warning if a pin is in the same change as an edit to another object. The pin must be
/// applied first.
pub(crate) fn check_order(old: &ClusterState, new: &ClusterState) -> Option<Finding> {
    let earlier = pins::of(old.cluster).unwrap_or_default();
    let mut later = pins::of(new.cluster).ok()?.into_iter().enumerate();
    let holds = |position| pins::holds(&new.rendered.findings, position);
    later.find(|(position, pin)| !earlier.contains(pin) && holds(*position))?;
    let edits = shared_edits(old, new);
    let edited = ObjectId::of(edits.iter().find(|edit| edit.approval().is_some())?.new);
    let place = Place::Object {
        id: new.rendered.cluster.clone(),
        field: pins::field(),
    };
    let message = format!(
        "the pin is in the same change as the edit to {edited}, which may be applied before \
             the pin"
    );
    Some(
        PIN_COMES_LATE
            .at(place, message)
            .help("apply the pins first, and the edit after that"),
    )
}

/// The edits to a Cluster's class, to the templates of that, and to our ExtensionConfig.
fn shared_edits<'a>(old: &ClusterState<'a>, new: &ClusterState<'a>) -> Vec<Edit<'a>> {
    let [before, after] = [old, new].map(|state| {
        let of_class = state
            .class
            .into_iter()
            .flat_map(|class| class.objects.iter().copied());
        of_class.chain(&state.extensions.config).collect::<Vec<_>>()
    });
    let earlier = |new: &Value| {
        let is_namesake =
            |old: &&&Value| old["kind"] == new["kind"] && Object(old).name() == Object(new).name();
        before.iter().find(is_namesake).copied()
    };
    // A Cluster that moves to another class is the only object that is edited.
    let keeps_class = after.first().is_some_and(|class| earlier(class).is_some());
    let edits = after.iter().filter(|_| keeps_class).filter_map(|&new| {
        let old = earlier(new).or((new["kind"] != "ExtensionConfig").then_some(&Value::Null))?;
        Some(Edit { old, new })
    });
    edits.collect()
}

/// Returns the normalised fields of an object that affect machines.
fn essence(object: &Value) -> Value {
    let normalised = || simulator::normalised(object).unwrap_or_default();
    let essence = match Object(object).kind() {
        "Cluster" => {
            let mut spec = normalised()["spec"].take();
            for groups in ["topology.controlPlane", "topology.workers.*.*"] {
                json::visit(&mut spec, groups, &mut |group, _| {
                    for field in ALWAYS_ALLOWED {
                        json::take(group, field);
                    }
                    json::retain(group, "metadata.annotations", |key, _| {
                        ![AUTOSCALER_MIN, AUTOSCALER_MAX].contains(&key)
                    });
                });
            }
            for lists in [
                "topology.variables",
                "topology.controlPlane.variables.overrides",
                "topology.workers.*.*.variables.overrides",
            ] {
                json::visit(&mut spec, lists, &mut |list, _| {
                    let named = json::items(list).iter();
                    *list = named
                        .map(|variable| (json::text(&variable["name"]), variable["value"].clone()))
                        .collect();
                });
            }
            let content =
                |pin: &pins::Pin| json!([pin.pool, pin.version, pin.fields, pin.fingerprint]);
            let pins = pins::of(object).map(|pins| pins.iter().map(content).collect::<Vec<_>>());
            let keys = Object(object).annotation(secret_keys::ANNOTATION);
            json!({
                "topology": spec["topology"],
                "clusterNetwork": spec["clusterNetwork"],
                "pins": pins.ok(),
                "secretKeys": keys.and_then(|text| serde_json::from_str::<Record>(text).ok()),
            })
        }
        "ClusterClass" => normalised()["spec"].take(),
        "ExtensionConfig" => json!({"settings": object["spec"]["settings"]}),
        "" => Value::Null,
        _ => normal::view(object, &Slot::Machines, true)["spec"].take(),
    };
    pins::canonical(&essence).unwrap_or_else(|| json!({}))
}
