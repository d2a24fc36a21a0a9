//! The mistakes of class authors that Cluster API accepts in silence, or refuses only later.

use crate::support::{
    Folder, PLAIN_CLASS as CLASS, PLAIN_CLUSTER as CLUSTER, Ran, edited, with_variables,
};

const HOSTS: &str = "{apiVersion: infrastructure.example.com/v1, kind: HostTemplate, matchResources: {controlPlane: true}}";
const CONTROL: &str = "{apiVersion: controlplane.cluster.x-k8s.io/v1beta2, kind: KubeadmControlPlaneTemplate, matchResources: {controlPlane: true}}";

/// The class with one more patch.
fn patched(condition: &str, selector: &str, operation: &str) -> String {
    let patch = format!(
        "{{name: p, {condition} definitions: [{{selector: {selector}, jsonPatches: [{operation}]}}]}}"
    );
    edited(CLASS, "  patches:\n", &format!("  patches:\n  - {patch}\n"))
}

fn printing(template: &str) -> String {
    patched(
        "",
        HOSTS,
        &format!("{{op: add, path: /spec/template/spec/a, valueFrom: {{template: '{template}'}}}}"),
    )
}

/// The codes of the errors and warnings.
fn codes(ran: &Ran) -> String {
    let json = ran.json();
    let findings = json["findings"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|f| f["severity"] != "notice");
    findings
        .map(|f| f["code"].as_str().unwrap())
        .collect::<Vec<_>>()
        .join(" ")
}

fn found(class: &str, extra: &str) -> String {
    let cluster = with_variables(CLUSTER, &format!("[{{name: extra, value: {extra}}}]"));
    let ran = Folder::with(class, &cluster).check("validate -o json --allow unused-variable");
    codes(&ran)
}

#[test]
fn a_condition_that_cannot_be_true_is_reported() {
    for (condition, extra, expected) in [
        (".extra", "true", "never-enabled"),
        ("{{ if .extra }}on-site{{ end }}", "true", "never-enabled"),
        ("{{ .extra }}", "text", "never-enabled"),
        ("{{ if .extar }}true{{ end }}", "true", "never-set"),
        (
            "{{ if .builtin.cluster.nmae }}true{{ end }}",
            "true",
            "never-set",
        ),
        (
            "{{ if .builtin.machinePool }}true{{ end }}",
            "true",
            "never-set",
        ),
        (
            "{{ if .builtin.controlPlane.replicas }}true{{ end }}",
            "true",
            "",
        ),
        ("{{ .extra }}", "false", ""),
        ("{{ .extra.on }}", "{}", ""),
        ("{{ if .extra }}true{{ end }}", "text", ""),
        ("false", "text", ""),
    ] {
        let class = patched(
            &format!("enabledIf: '{condition}',"),
            HOSTS,
            "{op: add, path: /spec/template/spec/a, value: 1}",
        );
        assert_eq!(found(&class, extra), expected, "{condition}");
    }
}

#[test]
fn a_value_that_arrives_in_gos_notation_is_reported() {
    for (template, extra, is_reported) in [
        ("img-{{ .extra.tag }}", "{}", true),
        ("\"{{ .extra }}\"", "42949672960", true),
        ("{{ .extra }}", "[a, b]", true),
        ("x {{ .extra }}", "{a: b}", true),
        ("{{ .extra | quote }}", "[a, b]", true),
        ("a{{ .extra | toString }}", "5000000", true),
        ("a{{ printf \"%d\" .extra }}", "5", true),
        ("a{{ printf \"%.0f\" .extra }}", "5000000", false),
        ("{{ .extra }}", "42949672960", false),
        ("\"{{ .extra | int64 }}\"", "42949672960", false),
        ("{{ .extra | toJson }}", "[a, b]", false),
        ("a # {{ .extra.tag }}", "{}", false),
    ] {
        let expected = if is_reported { "misprinted-value" } else { "" };
        assert_eq!(found(&printing(template), extra), expected, "{template}");
    }
}

#[test]
fn a_write_that_cluster_api_discards_is_reported() {
    for (selector, path, value, expected) in [
        (
            CONTROL,
            "/spec/template/spec/version",
            "v1.2.3",
            "patch-discarded",
        ),
        (
            CONTROL,
            "/spec/template/spec/replicas",
            "5",
            "patch-discarded",
        ),
        (HOSTS, "/spec/image", "a", "patch-discarded"),
        (HOSTS, "/spec/template/metadata", "{labels: {a: b}}", ""),
    ] {
        let class = patched(
            "",
            selector,
            &format!("{{op: add, path: {path}, value: {value}}}"),
        );
        assert_eq!(found(&class, "1"), expected, "{path}");
    }
}

#[test]
fn an_override_that_only_other_templates_read_is_reported() {
    let overrides = "variables: {overrides: [{name: size, value: large}]}";
    let run = |from, to: String| {
        Folder::with(CLASS, &edited(CLUSTER, from, &to)).check("validate --deny-warnings")
    };
    run("{replicas: 3}", format!("{{replicas: 3, {overrides}}}"))
        .exits(1, &["no patch of the control plane reads \"size\""]);
    run("name: a,", format!("name: a, {overrides},")).exits(0, &[]);
}

#[test]
fn a_list_that_an_external_patch_replaces_is_reported() {
    let patch = "  patches:\n  - {name: mine, definitions: [{selector: {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, \
        kind: NutanixMachineTemplate, matchResources: {controlPlane: true}}, jsonPatches: [{op: add, \
        path: /spec/template/spec/subnet, value: [{type: name, name: storage}]}]}]}\n";
    let class = edited(crate::support::NUTANIX_CLASS, "  patches:\n", patch);
    let ran = Folder::with(&class, crate::support::NUTANIX_CLUSTER).check("validate --env");
    ran.exits(0, &["[list-overwritten]: the external patch \"topopatch\" replaces /spec/template/spec/subnet"]);
}

#[test]
fn kubeadms_objects_are_checked_without_crds_and_still_render() {
    let operation = "{op: add, path: /spec/template/spec/kubeadmConfigSpec/preKubeadmCommands, value: [{a: b}]}";
    let class = edited(
        &patched("", CONTROL, operation),
        "[date]}",
        "[date], files: []}",
    );
    let folder = Folder::with(&class, CLUSTER);
    assert_eq!(
        codes(&folder.check("validate -o json")),
        "kubeadm-schema kubeadm-schema"
    );
    let rendered = folder
        .check("render")
        .exits(0, &["warning[rendered-anyway]"]);
    assert!(rendered.stdout.contains("- a: b"));
    folder.write("old.yaml", CLASS);
    folder
        .run("diff -f cluster.yaml --from old.yaml --to class.yaml")
        .exits(1, &["the change would be refused"]);
}

#[test]
fn a_patch_finds_what_the_aws_provider_fills_in() {
    let selector = "{apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: AWSClusterTemplate, matchResources: {infrastructureCluster: true}}";
    let class = |path: &str| {
        patched(
            "",
            selector,
            &format!("{{op: replace, path: /spec/template/spec/{path}, value: 1}}"),
        )
        .replace(
            "infrastructure.example.com/v1, kind: SiteTemplate",
            "infrastructure.cluster.x-k8s.io/v1beta2, kind: AWSClusterTemplate",
        )
        .replace(
            "infrastructure.example.com/v1\nkind: SiteTemplate",
            "infrastructure.cluster.x-k8s.io/v1beta2\nkind: AWSClusterTemplate",
        )
    };
    let limit = class("network/vpc/availabilityZoneUsageLimit");
    assert_eq!(found(&limit, "1"), "");
    assert_eq!(found(&class("s3Bucket/name"), "1"), "patch-failed");
    assert_eq!(
        found(&limit.replace("AWS", "Azure"), "1"),
        "may-need-webhook"
    );
}

const CRD: &str = "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, spec: {group: infrastructure.example.com, \
    names: {kind: HostTemplate}, versions: [{name: v1, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, \
    properties: {template: {type: object, properties: {spec: {type: object, required: [REQUIRED], \
    properties: {image: {type: string, minLength: LEAST}, size: {type: string}}}}}}}}}}}]}}";

#[test]
fn what_a_webhook_may_supply_is_a_warning_and_other_refusals_can_be_accepted() {
    let run = |class: &str, required, least, flags: &str| {
        let folder = Folder::with(class, CLUSTER);
        folder.write(
            "crd.yaml",
            &CRD.replace("REQUIRED", required).replace("LEAST", least),
        );
        codes(&folder.check(format!("validate -o json --crds crd.yaml {flags}").trim()))
    };
    assert_eq!(run(CLASS, "size", "1", ""), "may-need-webhook");
    assert_eq!(run(CLASS, "image", "9", ""), "crd-refusal");
    assert_eq!(run(CLASS, "image", "9", "--allow crd-refusal"), "");
    let annotated = edited(
        CLASS,
        "metadata: {name: host}",
        "metadata: {name: host, annotations: {topopatch.io/allow: crd-refusal}}",
    );
    assert_eq!(run(&annotated, "image", "9", ""), "");
}

#[test]
fn validate_says_once_what_it_cannot_check_or_has_to_guess() {
    let ran = Folder::with(CLASS, CLUSTER).check("validate --deny-warnings");
    ran.exits(
        0,
        &["the fields of HostTemplate, SiteTemplate were not checked"],
    );
    for (kind, is_guess, field) in [
        ("KThrees", false, "/infrastructureRef"),
        ("Other", true, "/spec/infrastructureRef"),
    ] {
        let class = CLASS.replace("KubeadmControlPlane", &format!("{kind}ControlPlane"));
        let ran = Folder::with(&class, CLUSTER).check("render -o json");
        assert_eq!(ran.stderr.contains("[contract-guessed]"), is_guess);
        assert!(
            ran.object(&format!("{kind}ControlPlane"))["spec"]["machineTemplate"]
                .pointer(field)
                .is_some()
        );
    }
}

#[test]
fn a_warning_can_be_accepted_and_an_error_cannot() {
    let unused = with_variables(CLUSTER, "[{name: extra, value: 1}]");
    let run = |cluster: &str, flags: &str| {
        Folder::with(CLASS, cluster).check(format!("validate --deny-warnings {flags}").trim())
    };
    run(&unused, "").exits(1, &["[unused-variable]"]);
    run(&unused, "--allow unused-variable").exits(0, &[]);
    run(&unused, "--allow unused-varaible").exits(2, &["did you mean \"unused-variable\"?"]);
    run(&unused, "--allow schema-violation").exits(2, &["only warnings can be accepted"]);
    let allowing = |cluster: &str| {
        edited(
            cluster,
            "{name: lab}",
            "{name: lab, annotations: {topopatch.io/allow: 'schema-violation, unused-variable'}}",
        )
    };
    run(&allowing(&unused), "").exits(0, &[]);
    run(
        &allowing(&with_variables(CLUSTER, "[{name: size, value: 1}]")),
        "",
    )
    .exits(1, &["[schema-violation]"]);
}

#[test]
fn one_typo_in_many_clusters_is_printed_once() {
    let typo = with_variables(CLUSTER, "[{name: siez, value: a}]");
    let fleet: Vec<_> = (0..7)
        .map(|n| typo.replace("lab", &format!("c{n}")))
        .collect();
    let folder = Folder::with(CLASS, &fleet.join("---\n"));
    let text = folder
        .check("validate")
        .exits(1, &["Cluster c4 and 2 more", "found 1 error"])
        .stderr;
    assert_eq!(text.matches("error[").count(), 1, "{text}");
    assert_eq!(folder.check("validate -o json").json()["errors"], 7);
}

#[test]
fn a_hint_is_given_only_where_it_is_likely_right() {
    let folder = Folder::with(crate::support::NUTANIX_CLASS, CLUSTER);
    let wrong = edited(
        crate::support::NUTANIX_CLUSTER,
        "        nutanix:\n",
        "        audit: {maxAge: 90}\n        warn: {always: true}\n        nutanix:\n",
    );
    let ran = folder.write("cluster.yaml", &wrong).check("validate --env");
    let text = ran.exits(1, &["`topopatch explain audit`"]).stderr;
    assert!(!text.contains("belongs"), "{text}");
}

#[test]
fn a_null_in_a_template_is_dropped_as_the_api_server_does() {
    let class = include_str!("../../clusterclass/nutanix/clusterclass.yaml");
    let class = edited(
        class,
        "\n      preKubeadmCommands:",
        "\n      files:\n      preKubeadmCommands:",
    );
    Folder::with(&class, crate::support::NUTANIX_CLUSTER)
        .check("validate --env")
        .exits(0, &[]);
}
