//! What each flag gives to which side, and input that would hide a change.

use super::diff;
use crate::support::{CLASS, CLUSTER, Folder, NUTANIX_CLASS, edited};

fn changed_class() -> String {
    edited(CLASS, "    spec: {}", "    spec: {zone: a}")
}

#[test]
fn a_shared_cluster_is_not_deleted() {
    let folder = Folder::with(CLASS, CLUSTER);
    folder.write("new.yaml", &edited(CLUSTER, "edge", "new"));
    let ran = folder.run("diff -f cluster.yaml --from class.yaml --to new.yaml --fail-on roll");
    let text = ran.exits(0, &[]).stdout;
    assert!(text.contains("1 of 2 Clusters changes"), "{text}");
}

#[test]
fn a_shared_file_cannot_hide_the_earlier_one() {
    let folder = Folder::with(CLASS, CLUSTER);
    folder.write("new.yaml", &changed_class());
    let run = |shared| {
        folder.run(&format!(
            "diff -f {shared} cluster.yaml --from class.yaml --to new.yaml --fail-on change"
        ))
    };
    run("new.yaml").exits(2, &["[not-shared]: ExampleClusterTemplate", "new.yaml:"]);
    run("class.yaml").exits(1, &["something would change"]);
}

#[test]
fn of_two_templates_the_last_counts_also_if_only_the_first_names_the_default_namespace() {
    let template = CLASS.split("---\n").nth(1).unwrap();
    let placed = edited(template, "name: small", "name: small\n  namespace: default");
    let changed = edited(template, "    spec: {}", "    spec: {zone: a}");
    let run = |to: [&str; 2]| diff(&[CLASS, CLUSTER], &to, "--fail-on change");
    run([&placed, &changed]).exits(1, &["[duplicate-object]", "something would change"]);
    run([&changed, &placed]).exits(0, &["[duplicate-object]"]);
}

#[test]
fn a_template_that_has_no_effect_is_reported() {
    let from = [CLASS, CLUSTER];
    diff(&from, &[&changed_class(), CLASS], "").exits(0, &["[duplicate-object]"]);
    let template = CLASS.split("---\n").nth(1).unwrap();
    let unused = "no Cluster of the input uses ExampleClusterTemplate";
    for other in ["name: smal", "name: small\n  namespace: other"] {
        diff(&from, &[&edited(template, "name: small", other)], "").exits(0, &[unused]);
    }
    let warnings = |to: &str| diff(&from, &[to], "").stderr.matches("warning[").count();
    assert_eq!(warnings(&changed_class()), 0);
    assert_eq!(warnings(&CLASS.replace("small", "large")), 1);
}

#[test]
fn a_comment_says_where_the_error_is() {
    let broken = edited(CLUSTER, "racks: 2", "racks: two");
    let text = diff(&[CLASS, CLUSTER], &[&broken], "-o markdown").stdout;
    let place = "(spec.topology.variables.site.value.racks)";
    assert!(text.contains(place), "{text}");

    let mended = diff(&[CLASS, &broken], &[CLUSTER], "").stdout;
    assert!(mended.contains(place), "{mended}");
    assert!(!mended.contains("metadata.labels"), "{mended}");
}

#[test]
fn a_value_is_checked_on_the_later_side_although_the_earlier_one_passed() {
    let broken = edited(super::CLUSTER, "memorySize: 16Gi", "memorySize: 16GB");
    let ran = diff(&[NUTANIX_CLASS, super::CLUSTER], &[&broken], "");
    ran.exits(1, &["[schema-violation]", "memorySize"]);
}
