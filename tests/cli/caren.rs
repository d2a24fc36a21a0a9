//! Classes that name CAREN's handlers.

use crate::support::{Folder, NUTANIX_CLASS, NUTANIX_CLUSTER, edited};

/// The shipped class with CAREN's two entries for `provider` in place of its own.
pub fn caren_class(provider: &str, api: &str) -> String {
    let entry = |part: &str| {
        format!(
            "  - name: {part}-config\n    external:\n      \
             discoverVariablesExtension: {provider}{part}configvars-dv.{api}\n      \
             generatePatchesExtension: {provider}{part}v7configpatch-gp.{api}\n"
        )
    };
    let (before, ours) = NUTANIX_CLASS.split_once("\n  patches:\n").unwrap();
    let (_, after) = ours.split_once("nutanix-validate-v2.topopatch\n").unwrap();
    format!(
        "{before}\n  patches:\n{}{}{after}",
        entry("cluster"),
        entry("worker")
    )
}

pub const CAREN: &str = "cluster-api-runtime-extensions-nutanix";

#[test]
fn give_the_objects_of_our_first_handlers_and_one_notice() {
    // CAREN has no such field.
    let cluster = NUTANIX_CLUSTER.replace("            multus: false\n", "");
    let render = |class: &str| Folder::with(class, &cluster).check("render --env");
    let ran = render(&caren_class("nutanix", CAREN)).exits(0, &["class.yaml:"]);
    assert_eq!(ran.stderr.matches("notice[caren-handlers]").count(), 1);
    assert_eq!(
        ran.stdout,
        render(&NUTANIX_CLASS.replace("-v2.topopatch", "-v1.topopatch")).stdout
    );
}

#[test]
fn get_our_validator() {
    let cluster = edited(NUTANIX_CLUSTER, "memorySize: 16Gi", "memorySize: 1Gi");
    let folder = Folder::with(&caren_class("nutanix", CAREN), &cluster);
    folder
        .check("validate --env")
        .exits(1, &["machine-too-small"]);
}

#[test]
fn are_not_guessed_at() {
    for class in [
        caren_class("unheard", CAREN),
        caren_class("nutanix", "a-fork"),
    ] {
        let ran = Folder::with(&class, NUTANIX_CLUSTER).check("validate --env");
        assert!(
            !ran.exits(1, &["unknown-extension"])
                .stderr
                .contains("caren-handlers")
        );
    }
}
