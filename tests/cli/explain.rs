//! `topopatch explain`.

use crate::support::{CLASS, CLUSTER, Folder, NUTANIX_CLASS, NUTANIX_CLUSTER, Ran, edited};

fn small(arguments: &str) -> Ran {
    let command = format!("explain -f class.yaml cluster.yaml {arguments}");
    Folder::with(CLASS, CLUSTER).run(command.trim_end())
}

fn nutanix(class: &str, cluster: &str, arguments: &str) -> String {
    let command = format!("explain --env -f class.yaml cluster.yaml {arguments}");
    let ran = Folder::with(class, cluster).run(command.trim_end());
    ran.exits(0, &[]).stdout
}

fn manual(name: &str) -> Ran {
    Folder::with("", "").run(format!("explain {name}").trim_end())
}

/// The number of the last line of `text` that holds `part`.
fn line_of(text: &str, part: &str) -> usize {
    text[..text.rfind(part).unwrap()].matches('\n').count() + 1
}

#[track_caller]
fn holds(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no {part:?} in\n{text}");
    }
}

#[test]
fn an_object_reads_as_git_blame_does() {
    let template =
        "    spec: {region: south, racks: [{name: a, slots: [1, 2]}, {name: b}], old: 1}";
    let class = edited(CLASS, "    spec: {}", template);
    let removal = "      jsonPatches:\n      - {op: remove, path: /spec/template/spec/old}\n";
    let class = edited(&class, "      jsonPatches:\n", removal);
    let ran = Folder::with(&class, CLUSTER).check("explain ExampleCluster spec");
    assert_eq!(
        ran.exits(0, &[]).stdout,
        "\
ExampleCluster edge-xxxxx, of Cluster edge
                            | spec:
patch site  class.yaml:31   x   old: 1  # removed, was in template small
                            |   racks:
template    class.yaml:42   |   - name: a
                            |     slots:
template    class.yaml:42   |     - 1
template    class.yaml:42   |     - 2
template    class.yaml:42   |   - name: b
patch site  cluster.yaml:13 |   region: north  # site.region; was south in template small
"
    );
}

#[test]
fn a_single_field_has_its_whole_history_with_lines() {
    let (written, original) = (
        line_of(NUTANIX_CLUSTER, "memorySize"),
        line_of(NUTANIX_CLASS, "memorySize"),
    );
    assert_eq!(
        nutanix(NUTANIX_CLASS, NUTANIX_CLUSTER, "md-0 memorySize"),
        format!(
            "\
NutanixMachineTemplate demo-md-0-xxxxx, of pool md-0 of Cluster demo
spec.template.spec.memorySize
  is 16Gi
    by generator machine-details
    from workerConfig.nutanix.machineDetails.memorySize at cluster.yaml:{written}
  was 4Gi
    by template topopatch-nutanix-v2-worker at class.yaml:{original}
"
        )
    );
}

#[test]
fn a_rewritten_file_shows_the_lines_that_changed() {
    let field = "kcp files[/etc/kubernetes/manifests/kube-vip.yaml].content";
    let told = nutanix(NUTANIX_CLASS, NUTANIX_CLUSTER, field);
    let parts = [
        "by generator kube-vip\n    from clusterConfig.nutanix.controlPlaneEndpoint at",
        "    | kind: Pod\n",
        "    -       value: \"{{ .Address }}\"\n    +       value: \"192.0.2.10\"\n",
    ];
    holds(&told, &parts);
    assert_eq!(told.matches("kind: Pod").count(), 1);
}

#[test]
fn an_object_and_a_field_go_by_many_names_and_stand_anywhere() {
    let folder = Folder::with(CLASS, CLUSTER);
    let wanted = small("ExampleCluster spec.region").stdout;
    holds(&wanted, &["by patch site at class.yaml:32"]);
    for arguments in [
        "examplecluster .spec.region -f class.yaml -f cluster.yaml",
        "-f class.yaml cluster.yaml -- exampleclusters/edge-xxxxx region",
        "-f class.yaml cluster.yaml edge/ec /spec/region",
        "-f class.yaml cluster.yaml spec.region",
    ] {
        let ran = folder.run(&format!("explain {arguments}")).exits(0, &[]);
        assert_eq!(ran.stdout, wanted, "{arguments}");
    }
    let everything = small("").stdout;
    holds(
        &everything,
        &["Cluster edge\n", "\nExampleControlPlane edge-"],
    );
    let label = small("control-plane cluster.x-k8s.io/cluster-name").stdout;
    holds(&label, &["  is edge\n    by Cluster API\n"]);
}

#[test]
fn managed_etcd_is_picked_as_a_pool_is() {
    let cluster = include_str!("../../examples/nutanix/managed-etcd.yaml");
    let text = nutanix(NUTANIX_CLASS, cluster, "etcd systemDiskSize");
    holds(&text, &["is 40Gi"]);
    assert_eq!(text.matches("systemDiskSize\n").count(), 1, "{text}");
}

#[test]
fn one_cluster_of_many_is_picked_by_its_name() {
    let other = edited(&edited(CLUSTER, "edge", "core"), "north", "west");
    let folder = Folder::with(CLASS, &format!("{CLUSTER}---\n{other}"));
    let told = folder.check("explain core/ExampleCluster region").stdout;
    assert!(
        told.contains("is west") && !told.contains("north"),
        "{told}"
    );
}

#[test]
fn a_wrong_word_gets_the_choices() {
    let choices =
        "choose from Cluster/edge, ExampleCluster/edge-xxxxx, ExampleControlPlane/control-plane";
    small("ExampleClustre").exits(2, &["did you mean \"ExampleCluster\"?", choices]);
    small("ExampleCluster regoin")
        .exits(2, &["no ExampleCluster has the field", "mean \"region\"?"]);
    small("more.yaml").exits(2, &["cannot read more.yaml"]);
    manual("ExampleCluster spec").exits(2, &["give the manifests with -f"]);
    let folder = Folder::with(CLASS, CLUSTER);
    let ran = folder.run("explain -f class.yaml clustres");
    ran.exits(2, &["holds no Cluster", "there is no file \"clustres\""]);
}

#[test]
fn a_cluster_with_an_error_gets_its_findings_and_no_blame() {
    let folder = Folder::with(CLASS, &edited(CLUSTER, "racks", "rakcs"));
    let ran = folder
        .check("explain")
        .exits(1, &["error[schema-violation]"]);
    assert_eq!(ran.stdout, "");
}

#[test]
fn a_v1beta1_cluster_is_traced_to_the_fields_that_it_has() {
    let cluster = edited(CLUSTER, "v1beta2", "v1beta1");
    let old =
        "    class: small\n    controlPlane:\n      replicas: 1\n      nodeDrainTimeout: 1m\n";
    let cluster = edited(&cluster, "    classRef:\n      name: small\n", old);
    let told = Folder::with(CLASS, &cluster).check("explain control-plane nodeDrainTimeout");
    let source =
        "from the Cluster's spec.topology.controlPlane.nodeDrainTimeout at cluster.yaml:10";
    holds(&told.stdout, &["is 1m0s", source]);
}

#[test]
fn no_credential_is_shown_whether_set_overwritten_or_removed() {
    let variables = "        proxy: {http: 'http://me:hunter2@proxy.example.com:3128'}\n        \
                     users: [{name: ops, hashedPassword: '$6$salt$hunter2'}]\n        extraAPI";
    let cluster = edited(NUTANIX_CLUSTER, "        extraAPI", variables);
    let users = "        users: [{name: ops, passwd: hunter2}]\n        files:\n        \
                 - {path: /etc/a.key, content: hunter2}\n";
    let class = edited(NUTANIX_CLASS, "        files:\n", users);
    let patch = "  patches:\n  - name: drop\n    definitions:\n    - jsonPatches: [{op: remove, path: \
                 /spec/template/spec/kubeadmConfigSpec/files}]\n      selector: {apiVersion: \
                 controlplane.cluster.x-k8s.io/v1beta2, kind: KubeadmControlPlaneTemplate, \
                 matchResources: {controlPlane: true}}\n";
    let class = edited(&class, "  patches:\n", patch);
    let cluster = edited(&cluster, "            virtualIP: {}\n", "");
    for arguments in ["", "kcp content", "kcp passwd"] {
        let told = nutanix(&class, &cluster, arguments);
        assert!(told.contains("***") && !told.contains("hunter2"), "{told}");
    }
}

#[test]
fn a_value_cannot_act_on_the_terminal() {
    let cluster = edited(CLUSTER, "north", "\"a\\e[2J\\n::error::b\\n\\u202e\"");
    let folder = Folder::with(CLASS, &cluster);
    for arguments in ["explain", "explain ExampleCluster region"] {
        let mut command = folder.command(&format!("{arguments} -f class.yaml -f cluster.yaml"));
        let told = Ran::of(command.env("CLICOLOR_FORCE", "1"))
            .exits(0, &[])
            .stdout;
        assert!(told.contains("\u{1b}[1m"), "there are colours");
        assert!(!told.contains("\u{1b}[2J") && !told.contains('\u{202e}'));
        assert!(!told.lines().any(|line| line.trim_start().starts_with("::")));
    }
}

#[test]
fn every_entry_of_the_reference_is_listed_and_a_code_has_its_text() {
    let index = manual("").exits(0, &[]).stdout;
    let listed: Vec<_> = index.split([' ', ',', '\n']).collect();
    let findings = include_str!("../../docs/reference/findings.md");
    let pages = [
        findings,
        include_str!("../../docs/reference/generators.md"),
        include_str!("../../docs/reference/variables.md"),
    ];
    for name in pages.concat().lines().filter_map(|l| l.strip_prefix("## ")) {
        assert!(listed.contains(&name), "{name}");
    }
    let entry = manual("machine-too-small").stdout;
    let text: Vec<_> = entry.split_whitespace().skip(2).collect();
    holds(
        findings,
        &[&format!("## machine-too-small\n\n{}\n", text.join(" "))],
    );
}

#[test]
fn a_variable_goes_by_any_end_of_its_path() {
    let parts = [
        "Variable clusterConfig.users\n",
        "Type: list of object",
        "Generators: `users`",
        "\n  hashedPassword (string)\n",
        "Generator users\n",
    ];
    holds(&manual("users").stdout, &parts);
    for name in [
        "users[0].SUDO",
        "spec.topology.variables.clusterConfig.value.users[1].sudo",
    ] {
        assert!(
            manual(name)
                .stdout
                .starts_with("Variable clusterConfig.users.sudo\n")
        );
    }
}

#[test]
fn a_near_miss_gets_a_suggestion() {
    manual("machine-to-small").exits(2, &["did you mean \"machine-too-small\"?"]);
    manual("hashedPasword").exits(2, &["did you mean \"hashedPassword\"?"]);
    manual("mirrors").exits(2, &["registry-mirrors"]);
    manual("zzzzzz").exits(2, &["`topopatch explain` lists them"]);
}

#[test]
fn findings_point_to_the_manual_once() {
    let cluster = edited(&edited(CLUSTER, "racks", "rakcs"), "region", "regoin");
    let ran = Folder::with(CLASS, &cluster).check("validate");
    assert!(ran.stderr.matches("error[").count() > 1);
    assert_eq!(ran.stderr.matches("`topopatch explain ").count(), 1);
}

#[test]
fn a_merged_field_is_traced_to_the_variable_that_set_it() {
    let cluster = include_str!("../../examples/nutanix/production.yaml");
    let text = nutanix(
        NUTANIX_CLASS,
        cluster,
        "NutanixMachineTemplate/gpu spec.template.spec",
    );
    holds(
        &text,
        &[
            "poolConfig.nutanix.machineDetails.memorySize",
            "workerConfig.nutanix.machineDetails.vcpuSockets",
        ],
    );
    assert!(
        !text.contains("workerConfig.nutanix.machineDetails.memorySize"),
        "{text}"
    );
    manual("poolConfig").exits(0, &[]);
    holds(
        &manual("poolConfig.nodeLabels").exits(0, &[]).stdout,
        &["workerConfig.nodeLabels"],
    );
}
