//! What the commands mask, and what they leave to be read.

use crate::support::{Folder, NUTANIX_CLASS, NUTANIX_CLUSTER, edited};

const DIFF: &str = "diff --env -f class.yaml --from cluster.yaml --to new.yaml --output";

/// The example Cluster, with one more line in `clusterConfig`.
fn with(line: &str) -> String {
    let anchor = "        extraAPI";
    edited(
        NUTANIX_CLUSTER,
        anchor,
        &format!("        {line}\n{anchor}"),
    )
}

fn with_proxy(password: &str) -> String {
    let logins =
        ["AD%5Cjoe", "joe@ad.example"].map(|user| format!("'{user}:{password}@gate:8080'"));
    with(&format!(
        "proxy: {{http: {}, https: {}}}",
        logins[0], logins[1]
    ))
}

#[test]
fn a_changed_proxy_password_shows_as_a_change_and_no_more() {
    let folder = Folder::with(NUTANIX_CLASS, &with_proxy("swordfish"));
    folder.write("new.yaml", &with_proxy("sword:fish"));
    for format in ["text", "markdown", "json"] {
        let ran = folder.run(&format!("{DIFF} {format}")).exits(0, &[]);
        let printed = ran.stdout.replace(['\\', ' '], "");
        for sign in ['-', '+'] {
            let line = format!("{sign}Environment=\"HTTPS_PROXY=***@gate:8080\"");
            assert!(printed.contains(&line), "{}", ran.stdout);
        }
        assert!(!printed.contains("sword"), "{}", ran.stdout);
    }
    let told = folder.check("explain --env content").exits(0, &[]).stdout;
    assert!(
        told.contains("HTTP_PROXY=***@gate:8080") && !told.contains("sword"),
        "{told}"
    );
    let rendered = folder.check("render --env").exits(0, &[]).stdout;
    assert!(rendered.contains("joe@ad.example:swordfish@gate:8080"));
}

#[test]
fn a_password_that_yaml_tears_apart_stays_out_of_the_finding() {
    for proxy in [
        "{http: joe:sword,sword,sword@gate}",
        "{http:joe:sword@gate}",
    ] {
        let folder = Folder::with(NUTANIX_CLASS, &with(&format!("proxy: {proxy}")));
        let ran = folder
            .check("validate --env")
            .exits(1, &["proxy has an unknown field"]);
        assert!(!ran.stderr.contains("sword"), "{}", ran.stderr);
    }
}

/// The shipped class, with a first patch that does `operation` to the control plane.
fn with_patch(operation: &str) -> String {
    let patch = format!(
        "  patches:\n  - name: own\n    definitions:\n    - selector: {{apiVersion: \
         controlplane.cluster.x-k8s.io/v1beta2, kind: KubeadmControlPlaneTemplate, \
         matchResources: {{controlPlane: true}}}}\n      jsonPatches:\n      - {operation}\n"
    );
    edited(NUTANIX_CLASS, "  patches:\n", &patch)
}

#[test]
fn a_long_patch_path_is_shown() {
    let path =
        "path: /spec/template/spec/kubeadmConfigSpec/joinConfiguration/discovery/file/kubeConfig";
    let class = with_patch(&format!("op: remove\n        {path}"));
    let folder = Folder::with(&class, NUTANIX_CLUSTER);
    folder
        .check("validate --env")
        .exits(1, &["error[patch-failed]", path]);
}

#[test]
fn explain_shows_the_line_whose_password_a_patch_changed() {
    let file = "        files:\n        - {path: /a, content: \"a\\ntoken: sword\\n\"}\n";
    let class = with_patch(
        "{op: replace, path: /spec/template/spec/kubeadmConfigSpec/files, \
         value: [{path: /a, content: \"a\\ntoken: swordfish\\n\"}]}",
    );
    let cluster = edited(NUTANIX_CLUSTER, "            virtualIP: {}\n", "");
    let folder = Folder::with(&edited(&class, "        files:\n", file), &cluster);
    let told = folder
        .check("explain --env kcp files[/a].content")
        .exits(0, &[])
        .stdout;
    assert!(told.contains("- token: ***\n    + token: ***"), "{told}");
}

#[test]
fn the_ccms_config_is_shown() {
    let cluster = with("addons: {ccm: {credentials: {secretRef: {name: reader}}}}");
    let folder = Folder::with(NUTANIX_CLASS, &cluster);
    folder.write(
        "new.yaml",
        &edited(&cluster, "prism.example.com", "next.example.com"),
    );
    let printed = folder.run(&format!("{DIFF} text")).stdout;
    assert!(
        printed.contains(r#""address": "next.example.com""#),
        "{printed}"
    );
    assert!(!printed.contains("***"), "{printed}");
}

#[test]
fn a_quoted_password_in_a_command_is_masked() {
    let cluster = include_str!("../../examples/nutanix/production.yaml");
    let folder = crate::support::Folder::with(crate::support::NUTANIX_CLASS, cluster);
    folder.write(
        "to.yaml",
        &cluster.replace("mkdir -p /var/lib/agent", "agent --password 'open-sesame'"),
    );
    for command in [
        "diff --env --from class.yaml cluster.yaml --to to.yaml",
        "explain --env -f class.yaml to.yaml KubeadmConfigTemplate/md-0",
    ] {
        let shown = folder.run(command).exits(0, &[]).stdout;
        assert!(
            shown.contains("agent --password") && !shown.contains("sesame"),
            "{shown}"
        );
    }
}
