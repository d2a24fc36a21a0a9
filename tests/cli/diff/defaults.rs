//! The defaults that Cluster API has written into a Cluster.

use super::{diff, verdicts};
use crate::support::{
    PLAIN_CLASS as CLASS, PLAIN_CLUSTER as CLUSTER, PLAIN_OPERATION, edited, with_variables,
};

const POOLS: &str = "a replaced 2, b replaced 4";

#[test]
fn a_new_default_reaches_no_existing_cluster() {
    let class = edited(CLASS, "default: small", "default: large");
    assert_eq!(verdicts(&[CLASS, CLUSTER], &[&class]), "");
    diff(&[CLASS, CLUSTER], &[&class], "--deny-warnings").exits(1, &["[stored-default]"]);
}

#[test]
fn nor_does_one_inside_a_value_until_the_variables_are_applied_again() {
    let nested = edited(
        CLASS,
        "{type: string, default: small}",
        "{type: object, properties: {of: {type: string, default: small}}}",
    );
    let class = edited(&nested, "default: small", "default: large");
    let cluster = with_variables(CLUSTER, "[{name: size, value: {}}]");
    assert_eq!(verdicts(&[&nested, &cluster], &[&class]), "");
    let scaled = edited(&cluster, "replicas: 3", "replicas: 5");
    let found = verdicts(&[&nested, &cluster], &[&class, &scaled]);
    assert_eq!(found, format!("controlPlane scaled 2, {POOLS}"));
}

#[test]
fn spelling_a_default_out_may_change_the_stored_value() {
    let spelt = with_variables(CLUSTER, "[{name: size, value: small}]");
    assert_eq!(verdicts(&[CLASS, CLUSTER], &[&spelt]), POOLS);
    assert_eq!(verdicts(&[CLASS, &spelt], &[CLUSTER]), "");
    assert_eq!(
        verdicts(&[CLASS, &super::dump(CLUSTER, |_| ())], &[&spelt]),
        ""
    );
}

#[test]
fn a_variable_cannot_go_while_clusters_hold_its_default() {
    let fixed = edited(
        CLASS,
        PLAIN_OPERATION,
        "{op: add, path: /spec/template/spec/size, value: small}",
    );
    let without = edited(&fixed, "  - {name: size,", "#");
    diff(&[CLASS, CLUSTER], &[&without], "")
        .exits(1, &["[undefined-variable]", "remove the default"]);
    let undefaulted = edited(&fixed, ", default: small", "");
    assert_eq!(verdicts(&[&undefaulted, CLUSTER], &[&without]), "");
}

#[test]
fn so_may_an_override_or_a_patch_that_comes_or_goes() {
    let overridden = edited(
        CLUSTER,
        "name: a,",
        "name: a, variables: {overrides: [{name: size, value: small}]},",
    );
    assert_eq!(verdicts(&[CLASS, CLUSTER], &[&overridden]), "a replaced 2");
    assert_eq!(verdicts(&[CLASS, &overridden], &[CLUSTER]), "a replaced 2");
    let literal = edited(CLASS, "valueFrom: {variable: size}", "value: small");
    assert_eq!(verdicts(&[&literal, CLUSTER], &[CLASS]), POOLS);
    let spelt = with_variables(CLUSTER, "[{name: size, value: small}]");
    assert_eq!(verdicts(&[&literal, &spelt], &[CLASS]), "");
}

#[test]
fn a_cluster_keeps_a_default_that_its_class_loses() {
    let class = edited(CLASS, ", default: small", "");
    diff(&[CLASS, CLUSTER], &[&class], "--fail-on change").exits(0, &["[stored-default]"]);
}
