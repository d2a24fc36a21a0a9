use super::*;
use crate::base::finding::ObjectId;
use crate::simulator::{Prepared, Rendered};

const DEFINED: &str = "ClusterClass base, spec.variables[0].schema.openAPIV3Schema";

fn overriding(general: &str, special: &str) -> Case {
    let overrides = format!("[{{name: machine, value: {special}}}]");
    let case = Case::new().set(CLUSTER, VALUE, general);
    case.set(CLUSTER, format!("{POOL}/variables/overrides"), &overrides)
}

#[test]
fn defaults_are_written_into_the_cluster() {
    let case = Case::new().set(CLASS, format!("{SCHEMA}/default"), "{image: debian}");
    let case = case.set(CLUSTER, "/spec/topology/variables", "null");
    assert_eq!(
        case.field(CLUSTER, VALUE),
        yaml("{image: debian, cores: 2}")
    );
}

#[test]
fn a_misspelt_variable_is_undefined_and_leaves_the_required_one_unset() {
    Case::new().set(CLUSTER, "/spec/topology/variables/0/name", "machin").reports(&[
        "error[required-variable] Cluster demo, spec.topology.variables",
        "error[undefined-variable] Cluster demo, spec.topology.variables[0].name: ClusterClass base \
         defines no variable \"machin\" (help: did you mean \"machine\"?)",
    ]);
}

#[test]
fn an_override_is_checked_alone() {
    overriding("{image: a}", "{cores: 8}").reports(&[
        "error[schema-violation] spec.topology.workers.machineDeployments.variables.overrides.machine.value \
         (MachineDeployment md-0): set either image or lookup",
    ]);
}

#[test]
fn an_override_replaces_the_variable_and_says_what_it_drops() {
    let case = overriding("{image: a, cores: 8, subnets: [s]}", "{image: b}");
    assert_eq!(
        case.field("HostTemplate", "/spec/template/spec/machine"),
        yaml("{image: b, cores: 2}")
    );
    case.reports(&[
        "warning[override-drops-settings] spec.topology.workers.machineDeployments.variables.overrides.machine.value \
         (MachineDeployment md-0): the override replaces all of \"machine\", and so drops the Cluster's cores, subnets",
    ]);
}

#[test]
fn defaults_alternatives_and_placement_do_not_count_as_dropped() {
    overriding("{image: a}", "{lookup: b}").reports(&[]);
    let placed = overriding("{image: a, subnets: [s]}", "{image: a}");
    placed
        .set(CLUSTER, format!("{POOL}/failureDomain"), "zone")
        .reports(&[]);
}

#[test]
fn a_variable_that_no_patch_mentions_is_reported() {
    let reading = |template: &str| {
        let from = format!("{{template: '{template}'}}");
        Case::new().set(
            CLASS,
            format!("{DEFINITION}/jsonPatches/0/valueFrom"),
            &from,
        )
    };
    reading("machine {{ .builtin.cluster.name }}")
        .reports(&["warning[unused-variable] Cluster demo, spec.topology.variables[0].name"]);
    for template in [
        "{{$.machine.cores}}",
        "{{ index . \"machine\" | toJson }}",
        "{{ toJson . }}",
    ] {
        reading(template).reports(&[]);
    }
}

#[test]
fn a_schema_that_cluster_api_refuses_is_refused() {
    for (field, value, blamed) in [
        ("properties/image", "{}", "properties.image.type"),
        (
            "properties/image/pattern",
            "'(?=a)'",
            "properties.image.pattern",
        ),
        (
            "properties/cores/default",
            "two",
            "properties.cores.default",
        ),
        (
            "properties/subnets/additionalProperties",
            "true",
            "properties.subnets.additionalProperties",
        ),
        ("oneOf", "[{type: object}]", "oneOf[0].type"),
        ("default", "{}", "default"),
        (
            "x-kubernetes-validations/0/rule",
            "has(self.imge)",
            "x-kubernetes-validations[0].rule",
        ),
        (
            "x-kubernetes-validations/0/rule",
            "self ==",
            "x-kubernetes-validations[0].rule",
        ),
    ] {
        let case = Case::new().set(CLASS, format!("{SCHEMA}/{field}"), value);
        case.reports(&[&format!("error[invalid-schema] {DEFINED}.{blamed}:")]);
    }
}

#[test]
fn a_rule_that_cannot_be_evaluated_is_reported() {
    let case = Case::new().set(
        CLASS,
        format!("{SCHEMA}/x-kubernetes-validations/0/rule"),
        "self.image.future()",
    );
    case.reports(&[&format!(
        "warning[rule-not-evaluated] {DEFINED}.x-kubernetes-validations[0].rule"
    )]);
}

#[test]
fn a_value_that_passed_earlier_is_checked_again_if_it_or_its_schema_differs() {
    let render = |case: &Case, earlier: Option<&Rendered>| {
        let prepared = Prepared::new(&case.objects, &[], &case.extension);
        prepared
            .render(&ObjectId::of(case.objects.last().unwrap()), earlier)
            .unwrap()
            .0
    };
    let earlier = render(&Case::new(), None);
    let codes = |case: Case| -> Vec<_> {
        let findings = render(&case, Some(&earlier)).findings;
        findings.iter().map(|finding| finding.code.name).collect()
    };
    assert_eq!(codes(Case::new()), [""; 0]);
    let stricter = Case::new().set(CLASS, format!("{SCHEMA}/properties/image/maxLength"), "1");
    assert_eq!(codes(stricter), ["schema-violation"]);
    let other = Case::new().set(CLUSTER, "/spec/topology/variables/0/value/image", "7");
    assert_eq!(codes(other), ["schema-violation"]);
}
