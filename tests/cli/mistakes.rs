//! What newcomers get wrong, and what they are told.

use crate::support::{CLASS, CLUSTER, Folder, NUTANIX_CLASS, NUTANIX_CLUSTER, Ran, edited};

const PLAIN: &str = include_str!("../../examples/diff/before/cluster.yaml");

fn validate(from: &str, to: &str) -> Ran {
    Folder::with(NUTANIX_CLASS, &edited(NUTANIX_CLUSTER, from, to)).check("validate --env")
}

#[test]
fn a_faulty_variable_is_not_blamed_for_the_placeholders_that_it_leaves() {
    for typo in ["memorySize: 16GB", "memorysize: 16Gi"] {
        let ran = validate("memorySize: 16Gi", typo).exits(1, &["memorySize"]);
        assert!(!ran.stderr.contains("placeholder"), "{}", ran.stderr);
    }
}

#[test]
fn a_variable_that_was_not_substituted_is_reported_also_where_any_text_fits() {
    let check = |name| {
        let cluster = edited(PLAIN, "name: pe-1", &format!("name: '{name}'"));
        Folder::with(NUTANIX_CLASS, &cluster).check("validate --deny-warnings")
    };
    check("pe-${SITE}").exits(1, &["[not-substituted]", "substitute it with --env"]);
    check("echo ${SITE}").exits(0, &[]);
}

#[test]
fn an_escaped_variable_is_meant_to_stay() {
    let cluster = edited(PLAIN, "name: pe-1", "name: 'pe-$${SITE}'");
    let folder = Folder::with(NUTANIX_CLASS, &cluster);
    let ran = folder.check("render --env --deny-warnings").exits(0, &[]);
    assert!(ran.stdout.contains("pe-${SITE}"), "{}", ran.stdout);

    // One that a value brings was not escaped.
    let passed_on = Folder::with(
        NUTANIX_CLASS,
        &edited(PLAIN, "name: pe-1", "name: '${SITE}'"),
    );
    passed_on.write("values.env", "SITE='${OTHER}'");
    (passed_on.check("validate --env-file values.env")).exits(0, &["[not-substituted]"]);

    let diff = "diff -f class.yaml --from old.yaml --to cluster.yaml";
    folder
        .write("old.yaml", PLAIN)
        .run(diff)
        .exits(0, &["[not-substituted]"]);
    let ran = folder.run(&format!("{diff} --env")).exits(0, &[]);
    assert!(!ran.stderr.contains("not-substituted"), "{}", ran.stderr);
}

#[test]
fn a_repeated_key_is_reported_with_both_lines() {
    let check = |labels: &str| {
        let metadata = format!("\nmetadata:\n  labels:\n{labels}");
        Folder::with(CLASS, &edited(CLUSTER, "\nmetadata:\n", &metadata)).check("validate")
    };
    let ran = check("    a: b\n    c: d\n    a: e\n");
    ran.exits(
        0,
        &[
            "[repeated-key]",
            "replaces the one on line 5",
            "cluster.yaml:7:5",
        ],
    );
    let merged = check("    <<: {a: b}\n    a: c\n");
    assert!(!merged.exits(0, &[]).stderr.contains("repeated-key"));
}

#[test]
fn neither_warning_nor_its_help_shows_a_credential() {
    let user = "users: [{name: a, hashedPassword: 'x${hunter2}'}]";
    let refused = r#"users: [{name: a, hashedPassword: "x${hunter2}\n"}]"#;
    for variable in [user, refused] {
        let cluster = edited(PLAIN, "value:\n", &format!("value:\n        {variable}\n"));
        let repeat =
            "---\napiVersion: v1\nkind: A\nb:\n- value: c\n  value: hunter2\n  name: password\n";
        let said = Folder::with(NUTANIX_CLASS, &(cluster + repeat))
            .check("validate")
            .stderr;
        assert!(
            said.contains("${VAR}") && said.contains("[repeated-key]"),
            "{said}"
        );
        assert!(!said.contains("hunter2"), "{said}");
    }
}

#[test]
fn a_wrong_class_name_is_told_the_names_in_the_input() {
    validate("name: topopatch-nutanix-v2", "name: nutanix")
        .exits(1, &["the input has topopatch-nutanix-v2"]);
}

#[test]
fn a_field_that_is_one_level_off_is_told_where_it_belongs() {
    let ran = validate(
        "  prismCentralEndpoint:",
        "  virtualIP: {}\n          prismCentralEndpoint:",
    );
    ran.exits(1, &["it belongs under controlPlaneEndpoint"]);
    let ran = validate(
        "  prismCentralEndpoint:",
        "  ntp: {}\n          prismCentralEndpoint:",
    );
    ran.exits(1, &["it belongs one level up, next to nutanix"]);
}

#[test]
fn a_validator_of_another_provider_is_named() {
    let class = edited(NUTANIX_CLASS, "nutanix-validate", "generic-validate");
    let ran = Folder::with(&class, NUTANIX_CLUSTER).check("validate --env");
    ran.exits(1, &["names the validator generic-validate-v2.topopatch"]);
}

#[test]
fn explain_takes_the_name_of_a_variable() {
    let folder = Folder::with(NUTANIX_CLASS, PLAIN);
    let ran = folder.check("explain workerConfig.nutanix.machineDetails.memorySize");
    let text = ran.exits(0, &[]).stdout;
    assert!(
        text.contains("NutanixMachineTemplate") && text.contains("16Gi"),
        "{text}"
    );
    assert!(
        !text.contains("control plane") && !text.contains("vcpu"),
        "{text}"
    );
}

#[test]
fn a_cluster_that_gains_a_namespace_is_deleted_with_a_hint() {
    let folder = Folder::with(CLASS, CLUSTER);
    folder.write(
        "new.yaml",
        &edited(CLUSTER, "\nmetadata:\n", "\nmetadata:\n  namespace: prod\n"),
    );
    let ran = folder.run("diff -f class.yaml --from cluster.yaml --to new.yaml --fail-on roll");
    ran.exits(1, &["[namespace-added]"]);
}

#[test]
fn another_cipher_does_not_change_the_key_in_a_diff() {
    let with = |cipher: &str| {
        let variable =
            format!("value:\n        encryptionAtRest: {{providers: [{cipher}: {{}}]}}\n");
        let allowed =
            "\nmetadata:\n  annotations: {topopatch.io/allow-encryption-change: secretbox}\n";
        edited(
            &edited(PLAIN, "value:\n", &variable),
            "\nmetadata:\n",
            allowed,
        )
    };
    let folder = Folder::with(NUTANIX_CLASS, &with("aescbc"));
    folder.write("new.yaml", &with("secretbox"));
    let ran = folder.run("diff -f class.yaml --from cluster.yaml --to new.yaml");
    assert_eq!(ran.exits(0, &[]).stdout, "No change in 1 Cluster.\n");
}

#[test]
fn an_expectation_outside_every_suite_stops_the_tests() {
    let folder = Folder::with(CLASS, CLUSTER);
    folder.run("test --update").exits(0, &[]);
    folder.write("other/topopatch-test.toml", "");
    folder
        .run("test")
        .exits(2, &["cluster.yaml.expected-objects is in no suite"]);
}

#[test]
fn a_url_in_place_of_a_repository_is_told_to_lose_its_scheme() {
    let repository = "        kubernetesImageRepository: https://r.example.com/k8s\n        dns:";
    let ran =
        Folder::with(NUTANIX_CLASS, &edited(PLAIN, "        dns:", repository)).check("validate");
    ran.exits(1, &["must not start with a scheme"]);
}

#[test]
fn a_mistyped_handler_is_an_unknown_one() {
    let class = edited(NUTANIX_CLASS, "nutanix-patches-v2", "nutanix-patch-v2");
    let ran = Folder::with(&class, PLAIN).check("validate");
    ran.exits(
        1,
        &["[unknown-extension]", "did you mean \"nutanix-patches-v2\""],
    );
}
