//! `pin`, and what `diff` says of pins, guards and rotated credentials, from files alone.

use crate::support::{Folder, NUTANIX_CLASS, NUTANIX_CLUSTER, Ran, edited};

const PIN: &str = "pin --env -f cluster.yaml --from class.yaml --to new.yaml";

fn with_command(class: &str, command: &str) -> String {
    let (before, after) = class.rsplit_once("      preKubeadmCommands:\n").unwrap();
    format!("{before}      preKubeadmCommands:\n      - {command}\n{after}")
}

fn with_metadata(cluster: &str, line: &str) -> String {
    edited(
        cluster,
        "\nmetadata:\n",
        &format!("\nmetadata:\n  {line}\n"),
    )
}

/// A folder in which `pinned.yaml` keeps the Cluster as `old` has it under the class `new`.
fn pinned(old: &str, new: &str) -> Folder {
    // The `-v1` handlers do not know this field.
    let folder = Folder::with(old, &edited(NUTANIX_CLUSTER, "multus: false", ""));
    let ran = folder.write("new.yaml", new).run(&format!("{PIN} -o yaml"));
    folder.write("pinned.yaml", &ran.exits(0, &["The pins keep"]).stdout);
    folder
}

fn diff(folder: &Folder, from: &str, to: &str) -> Ran {
    folder.run(&format!(
        "diff --env --fail-on roll --from {from} --to {to}"
    ))
}

#[track_caller]
fn prints(ran: &Ran, text: &str) {
    assert!(ran.stdout.contains(text), "no {text:?} in\n{}", ran.stdout);
}

#[test]
fn a_pin_does_nothing_before_its_change_and_holds_after_it() {
    let folder = pinned(
        NUTANIX_CLASS,
        &with_command(NUTANIX_CLASS, "sysctl --system"),
    );
    let plan = folder.run(PIN).exits(0, &["Nothing was written"]);
    prints(
        &plan,
        "Held back from the MachineDeployment md-0 (2 machines)",
    );
    prints(
        &plan,
        "KubeadmConfigTemplate spec.template.spec.preKubeadmCommands",
    );

    diff(&folder, "class.yaml cluster.yaml", "new.yaml cluster.yaml").exits(1, &[]);
    diff(&folder, "class.yaml cluster.yaml", "class.yaml pinned.yaml").exits(0, &[]);
    diff(&folder, "class.yaml pinned.yaml", "new.yaml pinned.yaml").exits(0, &["pin-holds"]);
    let dropped = diff(&folder, "new.yaml pinned.yaml", "new.yaml cluster.yaml");
    prints(&dropped.exits(1, &["roll-not-approved"]), "its pin lapses");
}

#[test]
fn a_pinned_move_from_version_1_renders_what_that_did() {
    let old = NUTANIX_CLASS.replace("-v2.topopatch", "-v1.topopatch");
    let folder = pinned(&old, NUTANIX_CLASS);
    let render = |files: &str| {
        folder
            .run(&format!("render --env -o json -f {files}"))
            .exits(0, &[])
    };
    let [before, after] = ["class.yaml cluster.yaml", "new.yaml pinned.yaml"].map(render);
    for kind in [
        "KubeadmControlPlane",
        "KubeadmConfigTemplate",
        "NutanixMachineTemplate",
    ] {
        assert_eq!(before.object(kind)["spec"], after.object(kind)["spec"]);
    }
    let explained = folder.run(
        "explain --env demo/KubeadmConfigTemplate spec.template.spec.files -f new.yaml pinned.yaml",
    );
    prints(&explained.exits(0, &[]), "a pin");
}

#[test]
fn a_second_change_gets_a_second_pin() {
    let first = with_command(NUTANIX_CLASS, "echo first");
    let folder = pinned(NUTANIX_CLASS, &first);
    folder.write("newer.yaml", &with_command(&first, "echo second"));
    diff(&folder, "new.yaml pinned.yaml", "newer.yaml pinned.yaml").exits(1, &[]);
    let again = folder.run("pin -f pinned.yaml --from new.yaml --to newer.yaml -o yaml");
    folder.write("twice.yaml", &again.exits(0, &[]).stdout);
    for class in ["new.yaml", "newer.yaml"] {
        diff(
            &folder,
            "class.yaml cluster.yaml",
            &format!("{class} twice.yaml --allow pin-comes-with-change"),
        )
        .exits(0, &[]);
    }
}

#[test]
fn a_version_without_its_v_is_pinned_too() {
    let cluster = edited(
        NUTANIX_CLUSTER,
        "KUBERNETES_VERSION:=v",
        "KUBERNETES_VERSION:=",
    );
    let folder = Folder::with(NUTANIX_CLASS, &cluster);
    folder
        .write("new.yaml", &with_command(NUTANIX_CLASS, "echo"))
        .run(PIN)
        .exits(0, &[]);
}

#[test]
fn pins_that_cannot_work_together_are_reported() {
    let folder = pinned(NUTANIX_CLASS, &with_command(NUTANIX_CLASS, "echo first"));
    diff(&folder, "class.yaml cluster.yaml", "new.yaml pinned.yaml")
        .exits(1, &["pin-comes-with-change", "may replace machines"]);
    folder.write("other.yaml", &with_command(NUTANIX_CLASS, "echo other"));
    prints(
        &folder.run("pin -f pinned.yaml --from class.yaml --to other.yaml"),
        "a pin for another change",
    );

    // It has the fingerprint of the pin that holds, and other content.
    let stale = folder.run("pin --env -f cluster.yaml --from other.yaml --to new.yaml -o yaml");
    folder.write("stale.yaml", &stale.stdout);
    folder
        .run("diff -f new.yaml --from pinned.yaml --to stale.yaml")
        .exits(1, &["roll-not-approved"]);
}

#[test]
fn what_no_pin_can_hold_is_named() {
    let folder = Folder::with(NUTANIX_CLASS, NUTANIX_CLUSTER);
    let cases = [
        (
            NUTANIX_CLUSTER.replace("v1.34.3", "v1.34.4"),
            "a new Kubernetes version",
        ),
        (
            edited(NUTANIX_CLUSTER, "name: md-0", "name: md-1"),
            "md-0 (2 machines): the change deletes it",
        ),
        (
            edited(
                NUTANIX_CLUSTER,
                "class: default-worker",
                "class: default-worker\n        rollout: {after: '2027-01-01T00:00:00Z'}",
            ),
            "no patch can change the MachineDeployment's spec.rollout.after",
        ),
    ];
    for (cluster, reason) in cases {
        let ran = folder
            .write("new.yaml", &cluster)
            .run("pin --env -f class.yaml --from cluster.yaml --to new.yaml");
        prints(
            &ran.exits(1, &["pins cannot hold back the whole change"]),
            reason,
        );
    }
    let deaf = edited(
        &with_command(NUTANIX_CLASS, "echo"),
        r#"pins: "true""#,
        r#"pins: "false""#,
    );
    prints(
        &folder.write("new.yaml", &deaf).run(PIN).exits(1, &[]),
        "the last patch of its class must be",
    );
}

#[test]
fn no_report_shows_what_a_pin_holds() {
    let folder = pinned(&with_command(NUTANIX_CLASS, "login hunter2"), NUTANIX_CLASS);
    let manifest = std::fs::read_to_string(folder.path().join("pinned.yaml")).unwrap();
    let stored = &manifest[manifest.find("H4sI").unwrap()..][20..50];
    let commands = [
        PIN.to_owned(),
        "validate -f new.yaml pinned.yaml".to_owned(),
        "diff --env --from class.yaml cluster.yaml --to new.yaml pinned.yaml".to_owned(),
        "diff --env --from class.yaml cluster.yaml --to new.yaml pinned.yaml -o json".to_owned(),
    ];
    for command in commands {
        let ran = folder.run(&command).exits(0, &[]);
        let all = ran.stdout + &ran.stderr;
        assert!(!all.contains("hunter2") && !all.contains(stored), "{all}");
    }
}

#[test]
fn diff_prints_the_approval_that_a_guarded_cluster_needs() {
    let guarded = with_metadata(NUTANIX_CLUSTER, "labels: {topopatch.io/guard: 'true'}");
    let larger = edited(&guarded, "memorySize: 16Gi", "memorySize: 24Gi");
    let folder = Folder::with(NUTANIX_CLASS, &guarded);
    let diff = |cluster: &str| {
        folder
            .write("new.yaml", cluster)
            .run("diff --env -f class.yaml --from cluster.yaml --to new.yaml")
    };
    let refused = diff(&larger).exits(1, &["roll-not-approved"]).stderr;
    let approval = refused
        .split("allow-roll: ")
        .nth(1)
        .unwrap()
        .split(' ')
        .next()
        .unwrap();
    let approved = with_metadata(
        &larger,
        &format!("annotations: {{topopatch.io/allow-roll: {approval}}}"),
    );
    diff(&approved).exits(0, &[]);
    diff(&edited(&approved, "24Gi", "32Gi")).exits(1, &["roll-not-approved"]);
}

#[test]
fn a_new_registry_password_names_the_machines_that_keep_the_old_one() {
    let registry = "imageRegistries: [{url: 'https://registry.example.com', credentials: {secretRef: {name: hub}}}]";
    let cluster = edited(
        NUTANIX_CLUSTER,
        "extraAPIServerCertSANs:",
        &format!("{registry}\n        extraAPIServerCertSANs:"),
    );
    let secret = |password| {
        format!(
            "{{apiVersion: v1, kind: Secret, metadata: {{name: hub}}, stringData: {{username: u, password: {password}}}}}"
        )
    };
    let folder = Folder::with(NUTANIX_CLASS, &cluster);
    let raised = edited(
        &cluster,
        "extraAPIServerCertSANs:",
        "registryCredentialsRevision: 1\n        extraAPIServerCertSANs:",
    );
    folder
        .write("old.yaml", &secret("first"))
        .write("new.yaml", &secret("second"))
        .write("raised.yaml", &raised);
    let diff = |to| {
        folder.run(&format!(
            "diff --env -f class.yaml --from cluster.yaml old.yaml --to {to}"
        ))
    };

    let kept = "5 running machines will keep the old password of https://registry.example.com";
    prints(
        &diff("cluster.yaml new.yaml").exits(0, &[kept]),
        "is updated",
    );
    prints(&diff("cluster.yaml old.yaml").exits(0, &[]), "No change");
    // A Cluster that does not name the Secret is not rendered, so it needs no class.
    let stored = "{apiVersion: cluster.x-k8s.io/v1beta2, kind: Cluster, metadata: {name: other, uid: a, \
                  resourceVersion: '1'}, spec: {topology: {classRef: {name: unknown}, version: v1.34.3}}}";
    folder.write("other.yaml", stored);
    let beside = "diff --env -f class.yaml --from cluster.yaml old.yaml other.yaml --to new.yaml";
    assert!(
        !folder
            .run(beside)
            .exits(0, &[kept])
            .stderr
            .contains("unknown")
    );
    let replaced = diff("raised.yaml new.yaml").exits(0, &[]);
    prints(&replaced, "5 machines replaced");
    assert!(!replaced.stderr.contains("credentials-changed"));
}
