//! Compares a control plane, a pool or a Cluster that is not part of a managed topology.

use std::borrow::Cow;

use serde_json::Value;

use super::compare::{self, Circumstances, Edited};
use super::parts::{Member, Parts, Slot, references};
use super::verdict::{Part, PartId, PartKind};
use crate::capi::Group;

/// The state of such a part on one side of the change.
pub(crate) struct Written<'a> {
    /// Its Cluster, or null.
    pub(crate) cluster: &'a Value,
    /// The part's own object. It is null if the part is known only from its Cluster's reference.
    pub(crate) main: &'a Value,
    /// The objects that `main` references, where they are known.
    pub(crate) referents: Vec<&'a Value>,
}

/// Computes the verdict for a part, of which at least one side must be given. In each change's
/// `spots`, index 0 is `main` and the referents start at 1.
pub(crate) fn judge(id: &PartId, sides: &[Option<Written>; 2]) -> Option<Part> {
    let [mut old, new] = sides.each_ref().map(|side| match side {
        Some(written) => parts(id, written),
        None => Parts::default(),
    });
    let [was, is] = [&old, &new].map(|parts| &parts.cluster["spec"]);
    let is_moved = ["controlPlaneRef", "infrastructureRef"]
        .iter()
        .any(|field| {
            let [from, to] = [was, is].map(|spec| &spec[field]["name"]);
            !from.is_null() && !to.is_null() && from != to
        });
    let doubt = "the Cluster refers to another control plane or infrastructure";
    let [was_on, is_on] = [was, is].map(|spec| spec["paused"] == true);
    let circumstances = Circumstances {
        // A brake on the object itself arrives with the edit, and one on its Cluster may come later.
        edited: if is_on && !was_on {
            Edited::Several
        } else {
            Edited::Cluster
        },
        doubts: Vec::from_iter(is_moved.then(|| (None, doubt.to_owned()))),
    };
    compare::all(&mut old, &new, &circumstances).pop()
}

fn parts<'a>(id: &PartId, written: &Written<'a>) -> Parts<'a> {
    let member = |position, object: &'a Value| Member {
        object: Cow::Borrowed(object),
        is_live: false,
        rendered: Some((position, object)),
    };
    let main = written.main;
    let mut parts = Parts::sorted(written.cluster, &[], false);
    parts.entries = [(id.clone(), Group(&main["spec"]))].into();
    let members = parts.all.entry(id.clone()).or_default();
    members.extend((!main.is_null()).then(|| (Slot::Main, member(0, main))));
    // Other parts take a template's content only when they make a machine.
    for (slot, to) in references(main).filter(|_| id.kind == PartKind::MachinePool) {
        let mut referents = written.referents.iter().zip(1..);
        let found =
            referents.find(|(o, _)| o["kind"] == to["kind"] && o["metadata"]["name"] == to["name"]);
        members.extend(found.map(|(object, position)| (slot, member(position, object))));
    }
    parts
}
