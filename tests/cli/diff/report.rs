//! What each format says, and what stops a merge.

use serde_json::json;

use super::diff;
use crate::support::{PLAIN_CLASS as CLASS, PLAIN_CLUSTER as CLUSTER, edited, with_variables};

#[test]
fn markdown_and_json_carry_the_warnings() {
    let unused = with_variables(CLUSTER, "[{name: extra, value: 1}]");
    let run = |flags| diff(&[CLASS, CLUSTER], &[&unused], flags);
    let comment = run("-o markdown").stdout;
    assert!(
        comment.contains("- **warning** `[unused-variable] no patch")
            && comment.contains("(to.yaml:13)"),
        "{comment}"
    );
    assert_eq!(
        run("-o json").json()["findings"][1]["code"],
        "unused-variable"
    );
    run("--deny-warnings").exits(1, &["--deny-warnings is set"]);
    run("--deny-warnings --allow unused-variable").exits(0, &[]);
}

#[test]
fn a_scale_down_can_be_stopped() {
    for (replicas, code) in [("replicas: 1", 1), ("replicas: 5", 0)] {
        let scaled = edited(CLUSTER, "replicas: 3", replicas);
        diff(&[CLASS, CLUSTER], &[&scaled], "--fail-on roll").exits(0, &[]);
        diff(&[CLASS, CLUSTER], &[&scaled], "--fail-on roll,scale-down").exits(code, &[]);
    }
    let json = diff(
        &[CLASS, CLUSTER],
        &[&edited(CLUSTER, "replicas: 3", "replicas: 1")],
        "-o json",
    )
    .json();
    assert_eq!(
        json["clusters"][0]["parts"][2]["scaling"],
        json!({"from": 3, "to": 1})
    );
}

#[test]
fn pools_with_one_change_each_show_their_own_cause() {
    let state = |size: &str| {
        let list = format!("[{{name: size, value: {size}}}]");
        with_variables(
            &edited(
                CLUSTER,
                "name: a,",
                &format!("name: a, variables: {{overrides: {list}}},"),
            ),
            &list,
        )
    };
    let text = diff(&[CLASS, &state("m")], &[&state("l")], "").stdout;
    for part in [
        "MachineDeployment a: 2",
        "(to.yaml:11)",
        "MachineDeployment b: 4",
        "(to.yaml:13)",
    ] {
        assert!(text.contains(part), "{text}");
    }
}
