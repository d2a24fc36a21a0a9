//! What the pins of a live Cluster do, and how far each of its parts has rolled.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use futures::{StreamExt, stream};
use itertools::Itertools;
use serde_json::{Value, json};

use super::present;
use crate::analysis::diff::parts::{Parts, Slot, references};
use crate::analysis::diff::{PartId, PartKind, outdated};
use crate::analysis::render::Registered;
use crate::analysis::stored::{Class, Reader};
use crate::base::finding::ObjectId;
use crate::base::json::text;
use crate::base::scalars::fingerprint;
use crate::capi::reader::Live;
use crate::capi::{Cluster, Object};
use crate::engine::hooks::Extension;
use crate::engine::pins::{self, Pin};
use crate::simulator::{Prepared, Rendered};

/// The timeout for reading one class, or one Cluster's objects.
const PATIENCE: Duration = Duration::from_secs(30);
const IN_FLIGHT: usize = 8;

pub(crate) struct Status {
    /// The Cluster as it was read.
    pub(crate) cluster: Value,
    pub(crate) pins: Vec<(Pin, State)>,
    /// The control plane and each MachineDeployment.
    pub(crate) parts: BTreeMap<PartId, Progress>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum State {
    /// The change has been applied, and the pin holds it back from the part.
    Held,
    /// The change that the pin is for has not been applied yet.
    Waiting,
    /// The part has other content or another version now, or is about to be upgraded.
    Lapsed,
    /// The class cannot be rendered here, as when it calls another extension.
    Unknown,
}

pub(crate) struct Progress {
    /// A hash of what its machines are made from.
    pub(crate) revision: String,
    pub(crate) wanted: u64,
    up_to_date: u64,
    available: u64,
    /// Whether some of its machines are out of date.
    pub(crate) is_rolling: bool,
    /// Whether the part has exactly the machines that its spec asks for, and all are available.
    pub(crate) is_finished: bool,
}

impl State {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Held => "held",
            Self::Waiting => "waiting",
            Self::Lapsed => "lapsed",
            Self::Unknown => "unknown",
        }
    }

    /// Whether taking the pin away may replace machines.
    pub(crate) fn may_hold(self) -> bool {
        matches!(self, Self::Held | Self::Unknown)
    }
}

impl Progress {
    /// `outdated` counts the machines of superseded MachineSets, which a pool's status shows only later.
    fn of(main: &Value, outdated: Option<u64>) -> Self {
        let (spec, status) = (&main["spec"], &main["status"]);
        let counts = status.get("v1beta2").unwrap_or(status);
        let [existing, up_to_date, available] = [
            &status["replicas"],
            &counts["upToDateReplicas"],
            &counts["availableReplicas"],
        ]
        .map(|count| count.as_u64().unwrap_or(0));
        let wanted = spec["replicas"].as_u64().unwrap_or(existing);
        let templates: Vec<_> = references(main).map(|(_, to)| &to["name"]).collect();
        let inputs = json!([templates, spec["kubeadmConfigSpec"]]);
        Self {
            revision: fingerprint(inputs.to_string().as_bytes()),
            wanted,
            up_to_date,
            available,
            is_rolling: up_to_date < existing,
            is_finished: status["observedGeneration"] == main["metadata"]["generation"]
                && outdated.unwrap_or(0) == 0
                && [existing, up_to_date, available] == [wanted; 3],
        }
    }
}

impl fmt::Display for Progress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            wanted,
            up_to_date,
            available,
            ..
        } = self;
        write!(
            f,
            "{up_to_date} of {wanted} up to date, {available} available"
        )
    }
}

/// The status of each of `clusters`, in their order.
pub(crate) async fn read(
    live: &dyn Live,
    extension: &Arc<Extension>,
    clusters: Vec<Value>,
) -> Vec<Result<Status>> {
    let by_class = clusters
        .into_iter()
        .enumerate()
        .into_group_map_by(|(_, cluster)| {
            let class = Cluster(cluster).class();
            class.map(|(namespace, name)| (namespace.to_owned(), name.to_owned()))
        });
    let mut all = BTreeMap::new();
    for group in by_class.into_values() {
        let (positions, clusters): (Vec<_>, Vec<_>) = group.into_iter().unzip();
        match of_one_class(live, extension, clusters).await {
            Ok(found) => all.extend(positions.into_iter().zip(found)),
            Err(error) => all.extend(
                positions
                    .into_iter()
                    .map(|at| (at, Err(anyhow!("{error:#}")))),
            ),
        }
    }
    all.into_values().collect()
}

async fn of_one_class(
    live: &dyn Live,
    extension: &Arc<Extension>,
    clusters: Vec<Value>,
) -> Result<Vec<Result<Status>>> {
    let reader = Reader::new(live, PATIENCE);
    let class = reader
        .class(clusters.first().unwrap_or(&Value::Null))
        .await?;
    let class = class.context("its ClusterClass does not exist")?;
    let has_pins = |cluster| Object(cluster).annotation(pins::ANNOTATION).is_some();
    let is_rendered = clusters.iter().any(has_pins);
    let class = if is_rendered {
        reader.with_templates(class).await
    } else {
        Class {
            object: class,
            context: Vec::new(),
            lacks_template: false,
        }
    };
    let (objects, extension) = (class.objects(), Arc::clone(extension));
    let rendering = tokio::task::spawn_blocking(move || {
        let extensions = Registered::new(extension, BTreeMap::new(), &objects);
        let prepared = is_rendered.then(|| Prepared::new(&objects, &[], &extensions));
        let holding = |cluster: Value| {
            let id = ObjectId::of(&cluster);
            let rendered = prepared
                .as_ref()
                .map(|prepared| prepared.render_other(&id, &cluster));
            let rendered = rendered.filter(|rendered| !rendered.objects.is_empty());
            (cluster, rendered.map(|Rendered { findings, .. }| findings))
        };
        clusters.into_iter().map(holding).collect::<Vec<_>>()
    });
    let class = &class.object;
    let statuses = stream::iter(rendering.await?).map(|(cluster, findings)| async move {
        let reader = Reader::new(live, PATIENCE);
        let objects = reader.objects(&cluster, class).await?;
        let sets = reader.owned(&cluster, "MachineSet").await?;
        let holds = |position| Some(pins::holds(findings.as_ref()?, position));
        Status::of(cluster, &objects, &sets, holds)
    });
    Ok(statuses.buffered(IN_FLIGHT).collect().await)
}

impl Status {
    /// `holds` says whether the pin at a position fits what the class gives, if that is known.
    pub(super) fn of(
        cluster: Value,
        objects: &[Value],
        sets: &[Value],
        holds: impl Fn(usize) -> Option<bool>,
    ) -> Result<Self> {
        let pins = pins::of(&cluster)
            .map_err(|fault| anyhow!("its annotation {} {fault}", pins::ANNOTATION))?;
        let mut live = Parts::sorted(&cluster, objects, true);
        live.machines = sets;
        let state = |(position, pin): (usize, Pin)| {
            let state = match holds(position) {
                _ if pin.version != Cluster(&cluster).version() => State::Lapsed,
                Some(true) => State::Held,
                Some(false) if has_content(&live, &pin) => State::Waiting,
                Some(false) => State::Lapsed,
                None => State::Unknown,
            };
            (pin, state)
        };
        let pins = pins.into_iter().enumerate().map(state).collect();
        let has_machines = |id: &&PartId| {
            matches!(
                id.kind,
                PartKind::ControlPlane | PartKind::MachineDeployment
            )
        };
        let parts = live.all.keys().filter(has_machines);
        let parts = parts.filter_map(|id| {
            Some((
                id.clone(),
                Progress::of(live.object(id, &Slot::Main)?, outdated::count(&live, id)),
            ))
        });
        let parts = parts.collect();
        Ok(Self {
            cluster,
            pins,
            parts,
        })
    }

    /// Whether the part has rolled out, so that the pin can never hold again.
    pub(super) fn has_rolled(&self, pin: &Pin, state: State) -> bool {
        let progress = self.parts.get(&pin.owner().into());
        state == State::Lapsed
            && Cluster(&self.cluster).is_reconciled()
            && progress.is_none_or(|progress| progress.is_finished)
    }
}

/// Whether a part still has what its pin would keep.
fn has_content(live: &Parts, pin: &Pin) -> bool {
    let part = PartId::from(pin.owner());
    let is_gone = live.object(&part, &Slot::Main).is_none();
    !is_gone
        && pin.api_versions.iter().all(|(role, api_version)| {
            // What cannot be read gives no cause to drop a pin.
            let Some(content) = present(live, &part, *role, api_version) else {
                return true;
            };
            let mut fields = pin.fields.iter().filter(|field| field.template == *role);
            fields.all(|field| match (&field.value, field.find(&content)) {
                (Some(pinned), found) => is_within(pinned, found.unwrap_or(&Value::Null)),
                (None, found) => found.and_then(pins::canonical).is_none(),
            })
        })
}

/// Whether `live` contains all of `pinned`. A pin that was computed from files lacks the defaults
/// that a live object has.
fn is_within(pinned: &Value, live: &Value) -> bool {
    match (pinned, live) {
        (Value::Object(fields), _) => fields
            .iter()
            .all(|(key, field)| is_within(field, &live[key])),
        (Value::Array(pinned), Value::Array(live)) => {
            pinned.len() == live.len() && pinned.iter().zip(live).all(|(a, b)| is_within(a, b))
        }
        (Value::String(_), _) => text(pinned) == text(live),
        _ => pinned == live,
    }
}
