use super::*;

fn with_crd(mut case: Case, spec: &str) -> Case {
    let mut crd = yaml(
        "{kind: CustomResourceDefinition,
          spec: {group: toy.example.com, names: {kind: HostTemplate}, versions: [{name: v1beta2}]}}",
    );
    let wrap =
        |name: &str, inner| serde_json::json!({"type": "object", "properties": {name: inner}});
    let schema = wrap("spec", wrap("template", wrap("spec", yaml(spec))));
    crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"] = schema;
    case.crds.push(crd);
    case
}

const SPEC: &str = "{type: object, properties: {
    machine: {type: object, x-kubernetes-preserve-unknown-fields: true},
    disk: {type: object, default: {}, properties: {size: {type: integer, default: 20}}},
    steps: {type: array, items: {type: string}, x-kubernetes-list-type: set,
            x-kubernetes-validations: [{rule: size(self) < 4, message: too many steps}]}}}";

#[test]
fn templates_are_defaulted_before_patching_and_results_after() {
    let case = Case::new().operation("{op: remove, path: /spec/template/spec/disk/size}");
    assert_eq!(
        with_crd(case, SPEC).field("HostTemplate", "/spec/template/spec/disk/size"),
        20
    );
}

#[test]
fn a_template_that_breaks_its_crd_is_blamed_once() {
    with_crd(Case::new().set("HostTemplate", "/spec/template/spec/disc", "{}"), SPEC).reports(&[
        "error[crd-refusal] HostTemplate host, spec.template.spec.disc: unknown field \"disc\" (help: did you mean \"disk\"?)",
    ]);
}

#[test]
fn a_null_is_absent_in_a_template_but_needs_a_webhook_if_a_patch_writes_it() {
    const STEPS: &str = "/spec/template/spec/steps";
    with_crd(Case::new().set("HostTemplate", STEPS, "null"), SPEC).reports(&[]);
    let operation = format!("{{op: add, path: {STEPS}, valueFrom: {{template: '{{{{/* */}}}}'}}}}");
    let case = Case::new()
        .set("HostTemplate", STEPS, "[]")
        .operation(&operation);
    with_crd(case, SPEC).reports(&["warning[may-need-webhook]"]);
}

#[test]
fn a_result_that_breaks_its_crd_is_blamed_on_the_operation() {
    for (operation, fault) in [
        (
            "path: /spec/template/spec/disk/sise, value: 1",
            "disk.sise: unknown field",
        ),
        (
            "path: /spec/template/spec/steps/-, value: mount",
            "steps[2]: repeats an earlier entry",
        ),
        (
            "path: /spec/template/spec/steps, value: [format, mount, a, b]",
            "steps: too many steps",
        ),
    ] {
        with_crd(Case::new().operation(&format!("{{op: add, {operation}}}")), SPEC).reports(&[&format!(
            "error[crd-refusal] ClusterClass base, spec.patches[0].definitions[0].jsonPatches[1].path \
             (the control plane, MachineDeployment md-0): after patch \"hosts\", the HostTemplate is \
             refused at spec.template.spec.{fault}"
        )]);
    }
}
