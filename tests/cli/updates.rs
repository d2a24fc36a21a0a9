//! What Cluster API's own webhook refuses only in an update.

use crate::support::{CLASS, CLUSTER, Folder, edited};

const COMMANDS: [&str; 2] = [
    "validate --env -f class.yaml -f cluster.yaml --previous old.yaml",
    "diff --env -f class.yaml --from old.yaml --to cluster.yaml",
];

fn change(class: &str, old: &str, new: &str) -> Folder {
    let folder = Folder::with(class, new);
    folder.write("old.yaml", old);
    folder
}

#[test]
fn a_variable_that_the_class_fixes_cannot_change() {
    let fixed = "region: {type: string, default: north, \
                 x-kubernetes-validations: [{rule: self == oldSelf, message: stays}]}";
    let class = edited(CLASS, "region: {type: string}", fixed);
    let defaulted = edited(CLUSTER, "        region: north\n", "");
    for command in COMMANDS {
        let run = |old, from, to| change(&class, old, &edited(CLUSTER, from, to)).run(command);
        for old in [CLUSTER, &defaulted] {
            run(old, "racks: 2", "racks: 3").exits(0, &[]);
            let parts = ["[schema-violation]", "stays", "cluster.yaml:13:"];
            run(old, "north", "south").exits(1, &parts);
        }
    }
}

#[test]
fn neither_a_new_default_nor_a_mended_typo_is_a_change_to_a_fixed_variable() {
    let class = |default: &str| {
        let rule = "x-kubernetes-validations: [{rule: self == oldSelf}]";
        let schema = format!("region: {{type: string, maxLength: 5, default: {default}, {rule}}}");
        edited(CLASS, "region: {type: string}", &schema)
    };
    for command in COMMANDS {
        let typo = edited(CLUSTER, "north", "norrth");
        let mended = change(&class("north"), &typo, CLUSTER);
        mended.run(command).exits(0, &[]);
    }
    let cluster = edited(CLUSTER, "        region: north\n", "");
    let folder = change(&class("south"), &class("north"), &cluster);
    folder.run(COMMANDS[0]).exits(0, &[]);
    (folder.run("diff -f cluster.yaml --from old.yaml --to class.yaml")).exits(0, &[]);
}

#[test]
fn our_own_fixed_variables_are_reported_once() {
    let class = include_str!("../../clusterclass/aws/clusterclass.yaml");
    let with = |mode: &str, scheme: &str| {
        let settings = format!(
            "        kubeProxy: {{mode: {mode}}}\n        aws:\n          \
             controlPlaneLoadBalancer: {{scheme: {scheme}}}\n          region:"
        );
        let example = include_str!("../../examples/aws/cluster.yaml");
        edited(example, "        aws:\n          region:", &settings)
    };
    for command in COMMANDS {
        for (new, code) in [
            (with("nftables", "internal"), "error[schema-violation]"),
            (
                with("iptables", "internet-facing"),
                "error[immutable-field]",
            ),
        ] {
            let folder = change(class, &with("iptables", "internal"), &new);
            let ran = folder.run(command).exits(1, &[code]);
            assert_eq!(ran.stderr.matches("error[").count(), 1, "{}", ran.stderr);
        }
    }
}

#[test]
fn a_cluster_gains_a_topology_only_by_annotation() {
    let (head, _) = CLUSTER.split_once("  topology:").unwrap();
    let plain = format!("{head}  infrastructureRef: {{apiGroup: example.com, kind: A, name: a}}\n");
    let ran = change(CLASS, &plain, CLUSTER)
        .run(COMMANDS[1])
        .exits(1, &[]);
    assert!(ran.stdout.contains("cannot be added"), "{}", ran.stdout);

    let key = "unsafe.topology.cluster.x-k8s.io/disable-update-class-name-check";
    let annotated = format!("metadata:\n  annotations: {{{key}: ''}}\n");
    let allowed = edited(CLUSTER, "metadata:\n", &annotated);
    change(CLASS, &plain, &allowed)
        .run(COMMANDS[1])
        .exits(0, &[]);
}
