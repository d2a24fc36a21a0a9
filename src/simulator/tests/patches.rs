use super::*;

const OPERATIONS: &str = "ClusterClass base, spec.patches[0].definitions[0].jsonPatches";

#[test]
fn a_templates_output_is_yaml_and_its_numbers_are_floats() {
    let template =
        r#""{a: on, b: '{{ .machine.cores }}', c: '{{ .builtin.machineDeployment.class }}'}""#;
    let case = Case::new()
        .set(CLUSTER, format!("{VALUE}/cores"), "10000000")
        .operation(&format!(
            "{{op: add, path: /spec/template/spec/t, valueFrom: {{template: {template}}}}}"
        ));
    assert_eq!(
        case.field("HostTemplate", "/spec/template/spec/t"),
        yaml("{a: true, b: '1e+07', c: general}")
    );
}

#[test]
fn only_a_true_condition_enables_a_patch() {
    for (condition, is_on) in [
        ("'yes'", true),
        ("'\"true\"'", false),
        ("'{{ .machine.cores }}'", false),
    ] {
        let case = Case::new().set(CLASS, "/spec/patches/0/enabledIf", condition);
        assert_eq!(
            case.field("HostTemplate", "/spec/template/spec/machine")
                .is_object(),
            is_on,
            "{condition}"
        );
    }
}

#[test]
fn every_failing_operation_is_reported_but_not_what_follows_from_it() {
    let case = Case::new()
        .operation(
            "{op: add, path: /spec/template/spec/a, valueFrom: {variable: 'machine.subnets[0]'}}",
        )
        .operation("{op: add, path: /spec/template/spec/a/b, value: 1}")
        .operation("{op: add, path: /spec/template/spec/c/d, value: 1}");
    let affected = "(the control plane, MachineDeployment md-0)";
    case.reports(&[
        &format!("error[patch-failed] {OPERATIONS}[1].valueFrom.variable {affected}: patch \"hosts\" reads machine.subnets[0]"),
        &format!(
            "error[patch-failed] {OPERATIONS}[3].path {affected}: in HostTemplate host, patch \"hosts\" \
             cannot add /spec/template/spec/c/d: /spec/template/spec/c does not exist"
        ),
    ]);
    assert!(case.outcome().clusters[0].objects.is_empty());
}

#[test]
fn the_controllers_own_fields_outlive_a_patch() {
    let selector = "{apiVersion: toy.example.com/v1beta2, kind: PlaneTemplate, matchResources: {controlPlane: true}}";
    let case = Case::new()
        .set(CLASS, format!("{DEFINITION}/selector"), selector)
        .operation("{op: add, path: /spec/template/spec/version, value: v1.0.0}")
        .operation("{op: add, path: /spec/template/spec/replicas, value: 5}")
        .operation("{op: add, path: /spec/template/metadata/labels, value: {mine: x}}");
    assert_eq!(case.field("Plane", "/spec/version"), "v1.34.1");
    assert_eq!(case.field("Plane", "/spec/replicas"), 5);
    let labels =
        "{mine: x, cluster.x-k8s.io/cluster-name: demo, topology.cluster.x-k8s.io/owned: ''}";
    assert_eq!(case.field("Plane", "/metadata/labels"), yaml(labels));
}

#[test]
fn a_label_that_a_patch_writes_must_be_a_string() {
    let case = Case::new()
        .operation("{op: add, path: /spec/template/metadata, value: {labels: {size: 3}}}");
    case.reports(&[&format!("error[invalid-field] {OPERATIONS}[1].path")]);
}

#[test]
fn a_selector_that_matches_nothing_is_refused_with_the_likely_cause() {
    let selector = |field: &str, value| {
        Case::new()
            .set(CLASS, format!("{DEFINITION}/selector/{field}"), value)
            .findings()
    };
    for (field, value, help) in [
        ("kind", "HostTemplat", "did you mean \"HostTemplate\"?"),
        (
            "apiVersion",
            "toy.example.com/v1",
            "the class refers to it as toy.example.com/v1beta2",
        ),
        (
            "matchResources/machineDeploymentClass/names/0",
            "genral",
            "did you mean \"general\"?",
        ),
    ] {
        let found = selector(field, value);
        assert!(
            found[0].starts_with("error[unmatched-selector]") && found[0].contains(help),
            "{found:?}"
        );
    }
}

#[test]
fn the_webhooks_limits_on_operations_hold() {
    Case::new()
        .operation("{op: replace, path: /spec/template/spec/steps/0, value: x}")
        .operation("{op: add, path: /spec/a, valueFrom: {variable: builtin.cluster.nme}}")
        .operation("{op: add, path: /spec/a, valueFrom: {template: '{{ now }}'}}")
        .reports(&[
            &format!("error[undefined-variable] {OPERATIONS}[2].valueFrom.variable"),
            &format!("error[webhook-refusal] {OPERATIONS}[1].path"),
            &format!("error[webhook-refusal] {OPERATIONS}[3].valueFrom.template"),
        ]);
}

#[test]
fn overwriting_a_list_warns_only_if_entries_are_lost() {
    let write = |path: &str, value: &str| {
        Case::new().operation(&format!(
            "{{op: add, path: /spec/template/{path}, value: {value}}}"
        ))
    };
    let warning = format!(
        "warning[list-overwritten] {OPERATIONS}[1].path: patch \"hosts\" overwrites /spec/template/spec/steps"
    );
    write("spec/steps", "[other]").reports(&[&warning]);
    write("spec", "{}").reports(&[&warning]);
    write("spec/steps", "[mount, other, format]").reports(&[]);
    write("spec/steps/0", "[other]").reports(&[]);
    write("spec/steps", "[other]")
        .set("HostTemplate", "/spec/template/spec/steps", "[PLACEHOLDER]")
        .reports(&[]);
}
