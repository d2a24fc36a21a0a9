//! What released handlers answer, which `UPDATE_GOLDENS` does not touch.
//!
//! `tests/frozen/<name>-v<version>.jsonl` has one [`Record`] on each line. A record holds its own
//! input, so editing a fixture cannot thaw it. `FREEZE=1 cargo test` only appends.

mod record;
mod tests;

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, OpenOptions};
use std::io::Write;

use serde_json::{Value, json};

use super::{Fixture, edit, example, project_path};
use crate::engine::generators::{Generator, Runs};
use crate::engine::hooks::Extension;
use crate::engine::runner::{Engine, Step, Traces};
use crate::engine::variables::Root;
use record::Record;

const FOLDER: &str = "tests/frozen";
/// The newest version of the handlers that has been released. A later one may still change.
pub(crate) const RELEASED: u32 = 2;
pub(crate) const FREEZE: &str = "FREEZE";

fn file_name(engine: &Engine) -> String {
    let provider = engine.provider();
    format!("{}-v{}.jsonl", provider.name, provider.version)
}

fn read(engine: &Engine) -> Vec<Record> {
    let path = project_path(FOLDER).join(file_name(engine));
    let text = fs::read_to_string(path).unwrap_or_default();
    let lines = text.lines().map(|line| serde_json::from_str(line).unwrap());
    lines.collect()
}

/// Every fixture that gives patches, by its path below `tests/fixtures`.
fn fixtures() -> BTreeMap<String, Fixture> {
    let root = project_path("tests/fixtures");
    let all = ["generators", "providers"].map(Fixture::all_in).concat();
    let named = all.into_iter().map(|(path, fixture)| {
        let name = path.strip_prefix(&root).unwrap().with_extension("");
        (name.display().to_string(), fixture)
    });
    named.collect()
}

/// The example of managed etcd, as it is and with every setting that reaches its machines.
fn etcd_clusters() -> [Value; 2] {
    let mut objects = example("nutanix/managed-etcd");
    let plain = objects.last().unwrap().clone();
    let settings = json!({
        "etcd": {"managed": {
            "releaseURL": "https://files.example.com/etcd.tar.gz",
            "etcdadmInstallCommands": ["install-etcdadm"],
        }},
        "ntp": {"servers": ["time.example.com"]},
        "proxy": {"https": "http://proxy.example.com:3128", "additionalNo": ["example.com"]},
        "users": [{"name": "ops", "sudo": "ALL=(ALL) ALL", "sshAuthorizedKeys": ["ssh-ed25519 AAAA"]}],
    });
    edit(&mut objects, "clusterConfig", &settings);
    [plain, objects.pop().unwrap()]
}

/// The records that `frozen` lacks.
fn unfrozen(
    extension: &Extension,
    engine: &Engine,
    fixtures: &BTreeMap<String, Fixture>,
    frozen: &[Record],
) -> Vec<Record> {
    let schemas = Root::ALL.map(|root| Record::of_schema(engine, root, frozen));
    let own = fixtures.iter();
    let own = own.filter(|(_, fixture)| fixture.provider == engine.provider().name);
    let calls = own.map(|(name, fixture)| Record::of_call(extension, engine, name, fixture));
    let etcd = etcd_clusters().map(|cluster| Record::of_etcd(engine, cluster));
    let all = schemas.into_iter().chain(calls).chain(etcd).flatten();
    all.filter(|record| !frozen.contains(record)).collect()
}

/// Each way in which `engine` departs from `frozen`.
fn departures(extension: &Extension, engine: &Engine, frozen: &[Record]) -> Vec<String> {
    let changed = frozen.iter().flat_map(|r| r.departures(extension, engine));
    let added = Root::ALL.map(|root| record::harmful_fields(engine, root, frozen));
    changed.chain(added.concat()).collect()
}

#[test]
fn released_handlers_answer_as_they_did() {
    let (extension, fixtures) = (Extension::new().unwrap(), fixtures());
    let (mut written, mut reachable) = (BTreeSet::new(), BTreeSet::new());
    for engine in extension
        .engines()
        .iter()
        .filter(|e| e.provider().version <= RELEASED)
    {
        let (name, mut frozen) = (file_name(engine), read(engine));
        let departures = departures(&extension, engine, &frozen);
        assert!(
            departures.is_empty(),
            "{name} is released, and upgrading topopatch would now change its Clusters:\n{}\n\
             Gate the change on a new version, as docs/how-to/add-generators.md describes.",
            departures.join("\n")
        );
        if std::env::var_os(FREEZE).is_some() {
            let new = unfrozen(&extension, engine, &fixtures, &frozen);
            let path = project_path(FOLDER).join(&name);
            let file = OpenOptions::new().create(true).append(true).open(path);
            let mut file = file.unwrap();
            for record in new {
                writeln!(file, "{}", serde_json::to_string(&record).unwrap()).unwrap();
                frozen.push(record);
            }
        }
        written.extend(writers(engine, &frozen));
        // One that only new variables set off reaches no stored Cluster, and is frozen at its release.
        let can_run = |generator: &&&Generator| {
            generator.runs != Runs::WhenSet
                || generator
                    .reads
                    .iter()
                    .any(|read| record::knows(read, &frozen))
        };
        reachable.extend(
            engine
                .provider()
                .generators
                .iter()
                .filter(can_run)
                .map(|g| g.name),
        );
    }
    let unpinned: Vec<_> = reachable.difference(&written).collect();
    assert!(
        unpinned.is_empty(),
        "nothing pins {unpinned:?}: run `{FREEZE}=1 cargo test frozen`"
    );
}

/// The generators that write in any of the calls.
fn writers(engine: &Engine, frozen: &[Record]) -> Vec<&'static str> {
    let requests = frozen.iter().filter_map(Record::request);
    let traces =
        requests.flat_map(|request| engine.generate(&(&request).into(), Traces::On).traces);
    let steps = traces.flat_map(|trace| trace.steps);
    let writes = steps.filter(|(_, step)| matches!(step, Step::Wrote(paths) if !paths.is_empty()));
    writes.map(|(name, _)| name).collect()
}

#[test]
fn every_released_handler_is_still_served() {
    let extension = Extension::new().unwrap();
    let served: Vec<_> = extension.engines().iter().map(file_name).collect();
    for entry in project_path(FOLDER).read_dir().unwrap() {
        let name = entry.unwrap().file_name().into_string().unwrap();
        // The engine's own tests read the pins.
        assert!(
            served.contains(&name) || name.starts_with("pins-"),
            "nothing serves {name}"
        );
    }
}
