//! The writes that remove pins, and the annotation that tracks a release until it finishes.

use std::collections::BTreeMap;

use anyhow::{Result, anyhow};
use itertools::Itertools;
use serde_json::{Value, json};

use super::status::{State, Status};
use crate::analysis::diff::PartId;
use crate::capi::{Cluster, Object};
use crate::engine::pins::{self, Pin};
use crate::resources::plan::Write;

/// The annotation of a Cluster whose released parts have not finished. It is a JSON object with the
/// revision that each of them had.
pub(crate) const RELEASING: &str = "topopatch.io/releasing";
/// The annotation with the ids of the pins that the controller may release in the Cluster's window.
pub(crate) const APPROVED: &str = "topopatch.io/release-in-window";

impl Status {
    pub(crate) fn is_paused(&self) -> bool {
        Cluster(&self.cluster).has_any_pause()
    }

    pub(crate) fn is_approved(&self, pin: &Pin) -> bool {
        let approved = Object(&self.cluster)
            .annotation(APPROVED)
            .unwrap_or_default();
        approved.split(',').any(|id| id.trim() == name(pin))
    }

    /// Whether the controller may release a pin. A release removes all pins of a part, so all of
    /// them must be approved.
    pub(crate) fn is_due(&self, pin: &Pin, state: State) -> bool {
        let mut others = self
            .pins
            .iter()
            .filter(|(other, state)| other.pool == pin.pool && *state != State::Lapsed);
        state == State::Held && others.all(|(other, _)| self.is_approved(other))
    }

    /// Whether any pins are approved for release, and their parts are healthy and not rolling out.
    pub(crate) fn is_ready_for_window(&self) -> bool {
        let due = self
            .pins
            .iter()
            .filter(|(pin, state)| self.is_due(pin, *state));
        let parts: Vec<_> = due
            .map(|(pin, _)| self.parts.get(&pin.owner().into()))
            .collect();
        !parts.is_empty()
            && Cluster(&self.cluster).is_reconciled()
            && parts
                .iter()
                .all(|part| part.is_some_and(|part| part.is_finished))
    }

    pub(crate) fn is_releasing(&self) -> bool {
        Object(&self.cluster).annotation(RELEASING).is_some()
    }

    /// The released parts that have not finished, each with how far it is.
    pub(crate) fn unfinished(&self) -> Vec<(&PartId, String)> {
        let released = self.released();
        let unfinished = self.parts.iter().filter_map(|(id, progress)| {
            let earlier = released.get(&id.to_string())?;
            let text = if *earlier == progress.revision {
                "Cluster API has not started to replace its machines".to_owned()
            } else if progress.is_finished {
                return None;
            } else {
                progress.to_string()
            };
            Some((id, text))
        });
        unfinished.collect()
    }

    /// Removes every pin of each part that has a `chosen` pin, because a remaining pin might hold
    /// the part next.
    pub(crate) fn release(&self, chosen: impl Fn(&Pin, State) -> bool) -> Result<Option<Write>> {
        let parts = self.pins.iter().filter(|(pin, state)| chosen(pin, *state));
        let parts: Vec<_> = parts.map(|(pin, _)| pin.owner()).collect();
        let mut released = self.released();
        for (pin, state) in &self.pins {
            let id = PartId::from(pin.owner());
            let rolls = state.may_hold() && parts.contains(&pin.owner());
            if let Some(progress) = self.parts.get(&id).filter(|_| rolls) {
                released.insert(id.to_string(), progress.revision.clone());
            }
        }
        let write = self.keeping(|pin, _| !parts.contains(&pin.owner()), &released)?;
        Ok(write
            .filter(|_| !parts.is_empty())
            .map(|write| write.in_order_to("release its pins")))
    }

    /// Lets the controller release the `chosen` pins too.
    pub(crate) fn approve(&self, chosen: impl Fn(&Pin, State) -> bool) -> Option<Write> {
        let approved = self
            .pins
            .iter()
            .filter(|(pin, state)| chosen(pin, *state) || self.is_approved(pin));
        let names = approved.map(|(pin, _)| name(pin)).join(",");
        let metadata = json!({"annotations": {APPROVED: names}});
        Write::patch(&self.cluster, &metadata).filter(|_| !names.is_empty())
    }

    /// Drops the pins of parts that have rolled, and the record of a release that has finished.
    pub(crate) fn tidy(&self) -> Result<Option<Write>> {
        let mut released = self.released();
        if self.unfinished().is_empty() {
            released.clear();
        }
        let write = self.keeping(|pin, state| !self.has_rolled(pin, state), &released)?;
        Ok(write.map(|write| {
            write.in_order_to("remove the pins and release records of finished rollouts")
        }))
    }

    fn released(&self) -> BTreeMap<String, String> {
        let stored = Object(&self.cluster).annotation(RELEASING);
        stored
            .and_then(|text| serde_json::from_str(text).ok())
            .unwrap_or_default()
    }

    fn keeping(
        &self,
        keeps: impl Fn(&Pin, State) -> bool,
        released: &BTreeMap<String, String>,
    ) -> Result<Option<Write>> {
        let kept = self.pins.iter().filter(|(pin, state)| keeps(pin, *state));
        let kept: Vec<_> = kept.map(|(pin, _)| pin.clone()).collect();
        let some = |text: String| Value::from(Some(text).filter(|text| !text.is_empty()));
        let record = (!released.is_empty()).then(|| json!(released).to_string());
        let mut annotations = json!({RELEASING: record});
        if kept.len() < self.pins.len() {
            let stored = (!kept.is_empty()).then(|| pins::encode(&kept)).transpose();
            annotations[pins::ANNOTATION] = stored
                .map_err(|fault| anyhow!("{} {fault}", pins::ANNOTATION))?
                .into();
            annotations[APPROVED] = some(
                kept.iter()
                    .filter(|pin| self.is_approved(pin))
                    .map(name)
                    .join(","),
            );
        }
        Ok(Write::patch(
            &self.cluster,
            &json!({"annotations": annotations}),
        ))
    }
}

/// Returns a pin's id. It includes the pool, because pools of one worker class have pins with the
/// same fingerprint.
fn name(pin: &Pin) -> String {
    match &pin.pool {
        Some(pool) => format!("{pool}:{}", pin.id()),
        None => pin.id(),
    }
}
