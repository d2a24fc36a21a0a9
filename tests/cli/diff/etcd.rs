//! Managed etcd.

use super::live::stored;
use crate::support::{Folder, NUTANIX_CLASS as CLASS, edited};

const MANAGED_ETCD: &str = include_str!("../../../examples/nutanix/managed-etcd.yaml");

#[test]
fn new_etcd_members_roll_the_control_plane_and_pending_endpoints_do_not() {
    let changed = |from: &str, to: &str| {
        let folder = Folder::with(CLASS, MANAGED_ETCD);
        folder.write("old.yaml", from).write("new.yaml", to);
        let ran = folder.run("diff --env -f class.yaml --from old.yaml --to new.yaml -o json");
        ran.exits(0, &[]).json()
    };
    let (head, tail) = MANAGED_ETCD.split_once("managed:").unwrap();
    let larger = format!(
        "{head}managed:{}",
        edited(tail, "vcpusPerSocket: 1", "vcpusPerSocket: 2")
    );
    let parts = &changed(MANAGED_ETCD, &larger)["groups"][0]["parts"];
    let verdict = |at: usize| [&parts[at]["part"], &parts[at]["verdict"]];
    assert_eq!(
        [verdict(0), verdict(1)],
        [["controlPlane", "replaced"], ["etcd", "replaced"]]
    );

    let recorded =
        "\nmetadata:\n  annotations: {topopatch.io/etcd-endpoints: 'https://192.0.2.1:2379'}\n";
    let ready = edited(MANAGED_ETCD, "\nmetadata:\n", recorded);
    assert_eq!(changed(&ready, MANAGED_ETCD)["machinesReplaced"], 0);
}

#[test]
fn a_refused_switch_neither_creates_nor_deletes_members() {
    let (head, tail) = MANAGED_ETCD.split_once("        etcd:\n").unwrap();
    let rest = tail.split_inclusive('\n');
    let rest: String = rest.skip_while(|l| l.starts_with("          ")).collect();
    let stacked = &format!("{head}{rest}");
    for (from, to) in [(MANAGED_ETCD, &**stacked), (stacked, MANAGED_ETCD)] {
        let folder = Folder::with(CLASS, to);
        let diff = "diff --env -f class.yaml --from old.yaml --to cluster.yaml -o json";
        let ran = folder.write("old.yaml", from).run(diff);
        let json = ran.exits(1, &["[etcd-changed]"]).json();
        let mut parts = json["clusters"][0]["parts"].as_array().unwrap().iter();
        let etcd = parts.find(|part| part["part"] == "etcd").unwrap();
        assert_eq!(etcd["verdict"], "refused");
    }
}

#[test]
fn a_renewed_etcd_is_unchanged_until_its_variable_changes() {
    let folder = Folder::with(&stored(CLASS), &stored(MANAGED_ETCD));
    let rendered = folder.check("render --env --output json").stdout;
    let template = regex::Regex::new("-etcd-[0-9a-f]{10}").unwrap();
    let renewed = template.replace_all(&rendered, "$0-20270101");
    assert_ne!(renewed, rendered);
    let mut dump: serde_json::Value = serde_json::from_str(&renewed).unwrap();
    for object in dump["items"].as_array_mut().unwrap() {
        object["metadata"]["uid"] = "u".into();
    }
    folder.write("dump.json", &dump.to_string().replace("${", "$${"));

    let replaced = |cluster: &str| {
        let diff = "diff --env -f class.yaml --from dump.json --to new.yaml -o json";
        let ran = folder.write("new.yaml", &stored(cluster)).run(diff);
        ran.exits(0, &[]).json()["machinesReplaced"].take()
    };
    assert_eq!(replaced(MANAGED_ETCD), 0);
    assert_eq!(replaced(&MANAGED_ETCD.replace("3.5.24", "3.5.25")), 6);
}
