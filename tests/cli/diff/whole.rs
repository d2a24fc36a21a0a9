//! What is gone from the later side, and what only one side is given.

use crate::support::{Folder, PLAIN_CLASS, PLAIN_CLUSTER, edited};

#[test]
fn what_only_the_earlier_side_has_is_named_or_pruned() {
    let folder = Folder::with(PLAIN_CLASS, PLAIN_CLUSTER);
    let arguments = "diff --from class.yaml cluster.yaml --to class.yaml --fail-on roll";
    folder
        .run(arguments)
        .exits(0, &["notice[only-before]", "to stay: Cluster ", "--prune"]);
    let pruned = folder.run(&format!("{arguments} --prune")).exits(1, &[]);
    assert!(
        pruned.stdout.contains("The Cluster is deleted"),
        "{pruned:?}"
    );
    let arguments = "diff --from class.yaml cluster.yaml --to cluster.yaml";
    folder.run(arguments).exits(0, &["to stay: ClusterClass "]);
    folder
        .run(&format!("{arguments} --prune"))
        .exits(1, &["the change would be refused"]);
    folder
        .run(&format!("{arguments} --prune -f class.yaml"))
        .exits(0, &[]);
}

#[test]
fn each_side_has_its_own_variables() {
    let version = PLAIN_CLUSTER
        .lines()
        .find(|line| line.trim().starts_with("version:"))
        .unwrap();
    let folder = Folder::with(
        PLAIN_CLASS,
        &edited(PLAIN_CLUSTER, version.trim(), "version: ${V}"),
    );
    folder
        .write("old.env", "V=v1.31.1")
        .write("new.env", "V=v1.31.2");
    let own = "--from-env-file old.env --to-env-file new.env --fail-on roll";
    for sides in [
        "-f class.yaml --from cluster.yaml --to cluster.yaml",
        "-f cluster.yaml --from class.yaml --to class.yaml",
    ] {
        folder
            .run(&format!("diff {sides} {own}"))
            .exits(1, &["machines would be replaced"]);
    }
    folder
        .run("diff -f class.yaml --from cluster.yaml --env-file old.env --to cluster.yaml --env-file new.env")
        .exits(2, &["--env-file applies both before and after", "--from-env-file"]);
}

#[test]
fn an_encrypted_cluster_names_sops() {
    let hidden = "ENC[AES256_GCM,data:AAAA,iv:AAAA,tag:AAAA,type:str]";
    let whole = format!("apiVersion: {hidden}\nkind: {hidden}\nspec:\n  topology: {{}}\n");
    for cluster in [PLAIN_CLUSTER, &whole] {
        let folder = Folder::with(
            PLAIN_CLASS,
            &format!("{cluster}sops: {{version: 3.10.2}}\n"),
        );
        folder
            .check("validate")
            .exits(2, &["is encrypted with SOPS"]);
    }
}
