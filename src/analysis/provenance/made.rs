//! Attributes the fields of the objects that topopatch's controller creates.

use serde_json::Value;

use super::history::{Change, History};
use super::probe::{Probe, put};
use super::replay::Replay;
use super::written::Written;
use super::{Author, Blamed, Cause};
use crate::analysis::render::Registered;
use crate::base::finding::{FieldPath, ObjectId, Owner};
use crate::engine::variables::Config;
use crate::input::files::variable_path;
use crate::simulator::Rendered;

/// Attributes each object's fields. Returns `None` if the controller refuses the Cluster.
pub(super) fn blame(
    rendered: &Rendered,
    extensions: &Registered,
    replay: Option<&Replay>,
    written: &Written,
) -> Option<Vec<Blamed>> {
    let rerun = |other: Option<Config>| {
        let mut objects = rendered.objects.clone();
        if let Some((other, cluster)) = other.zip(objects.first_mut()) {
            let name = other.root.name();
            let path = variable_path(cluster, &other.set_by, name, &FieldPath::default());
            put(cluster, path.segments(), Some(other.value))?;
        }
        let mut again = Rendered {
            patch_handlers: rendered.patch_handlers.clone(),
            ..Rendered::of(rendered.cluster.clone(), objects)
        };
        extensions.add_made(&mut again);
        Some(again.objects.get(rendered.objects.len()..)?.to_vec())
    };
    let made = rerun(None)?;
    let output = by_name(&made, &made);
    let mut probes = Vec::new();
    if let Some(replay) = replay.filter(|_| !made.is_empty()) {
        for config in replay.cluster_configs() {
            probes.extend(config.variables().map(|(section, path)| {
                let run = |other| Some(by_name(&rerun(Some(other))?, &made));
                Probe::new(replay.engine, config, section.field(path), &output, run)
            }));
        }
    }
    // Any other would be credited with the words that it happens to share with the output.
    probes.retain(Probe::has_effect);

    let blame = |object: Value| {
        let mut history = History::default();
        history.advance(&object, |change| {
            let path = &FieldPath::default().key(name(&object));
            let path = &path.clone().join(change.path.clone());
            Some(Cause {
                inputs: written.probed(&probes, Change { path, ..change }),
                ..Cause::new(Author::Loop, None)
            })
        });
        Blamed {
            object,
            owner: Owner::Cluster,
            fields: history.into_fields(),
        }
    };
    Some(made.into_iter().map(blame).collect())
}

/// Keys `objects` by the names of the matching `originals`, so that no object is mistaken for a
/// missing one. A name may include a hash of the content, so an object with a new name is matched
/// by its kind.
fn by_name(objects: &[Value], originals: &[Value]) -> Value {
    let pairs = originals.iter().filter_map(|original| {
        let is_namesake = |object: &&Value| name(object) == name(original);
        let is_renamed = |object: &&Value| {
            object["kind"] == original["kind"] && originals.iter().all(|o| name(o) != name(object))
        };
        let found = objects.iter().find(is_namesake);
        let found = found.or_else(|| objects.iter().find(is_renamed))?;
        Some((name(original), found.clone()))
    });
    pairs.collect()
}

fn name(object: &Value) -> String {
    ObjectId::of(object).to_string()
}
