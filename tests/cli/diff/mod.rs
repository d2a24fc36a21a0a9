//! `topopatch diff`.

mod applied;
mod brakes;
mod defaults;
mod etcd;
mod fetched;
mod files;
mod fleet;
mod live;
mod report;
mod sides;
mod unseen;
mod upgrade;
mod whole;

use serde_json::Value;

use crate::support::{Folder, NUTANIX_CLASS, PLAIN_CLASS, Ran};

const CLUSTER: &str = include_str!("../../../examples/diff/before/cluster.yaml");
const POOL: &str = "{name: web, class: default-worker, replicas: 8}";

fn diff(from: &[&str], to: &[&str], flags: &str) -> Ran {
    let folder = Folder::with(NUTANIX_CLASS, CLUSTER);
    folder.write("from.yaml", &from.join("\n---\n"));
    folder.write("to.yaml", &to.join("\n---\n"));
    folder.run(format!("diff --from from.yaml --to to.yaml {flags}").trim())
}

/// Each part that changes, as in `web replaced 8`, joined by commas.
fn verdicts(from: &[&str], to: &[&str]) -> String {
    let ran = diff(from, to, "--output json");
    let mut found = Vec::new();
    assert!(ran.code < 2, "{}", ran.stderr);
    for cluster in ran.json()["clusters"].as_array().unwrap() {
        for part in cluster["parts"].as_array().unwrap() {
            let name = part["name"].as_str().or(part["part"].as_str()).unwrap();
            let verdict = part["verdict"].as_str().unwrap();
            if verdict != "unchanged" {
                found.push(format!("{name} {verdict} {}", part["machines"]));
            }
        }
    }
    let found = found.join(", ");
    assert_eq!(ran.code == 1, found.contains("refused"), "{}", ran.stderr);
    found
}

/// A Cluster of [`PLAIN_CLASS`] and its objects as an API server would hold them, after `edit`.
fn dump(cluster: &str, edit: impl FnOnce(&mut Vec<Value>)) -> String {
    let ran = Folder::with(PLAIN_CLASS, cluster).check("render --output json");
    let mut list: Value = serde_json::from_str(&ran.stdout.replace("xxxxx", "k7q2z")).unwrap();
    let objects = list["items"].as_array_mut().unwrap();
    for object in objects.iter_mut() {
        object["metadata"]["uid"] = "u".into();
    }
    edit(objects);
    list.to_string()
}
