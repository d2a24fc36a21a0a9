//! Input that would take time or memory without end.

use crate::support::{CLASS, CLUSTER, Folder, edited};

/// The class and the Cluster, with a list of 400 numbers that `rule` judges.
fn judged(rule: &str, most: usize) -> Folder {
    let schema = format!(
        "racks:\n            type: array\n            maxItems: {most}\n            \
         items: {{type: integer}}\n            x-kubernetes-validations:\n            - rule: {rule}"
    );
    Folder::with(
        &edited(CLASS, "racks: {type: integer}", &schema),
        &edited(
            CLUSTER,
            "racks: 2",
            &format!("racks: {:?}", (0..400).collect::<Vec<_>>()),
        ),
    )
}

#[test]
fn a_class_whose_rule_may_cost_too_much_is_refused_at_the_rule() {
    let folder = judged("self.all(a, self.all(b, self.all(c, a + b > -1 - c)))", 400);
    let parts = [
        "invalid-schema",
        "exceeds Kubernetes' budget",
        "class.yaml:23:",
        "maxItems",
    ];
    folder.run("validate -f class.yaml").exits(1, &parts);
    folder.check("validate").exits(1, &parts);
}

#[test]
fn a_value_on_which_a_rule_costs_too_much_is_refused() {
    judged("self.all(a, a in self)", 400)
        .check("validate")
        .exits(0, &[]);
    judged("self.all(a, self.all(b, a in [b] || true))", 400)
        .check("validate")
        .exits(
            1,
            &[
                "schema-violation",
                "Kubernetes' limit of 1000000",
                "cluster.yaml:14:",
            ],
        );
}

#[test]
fn a_file_of_too_many_small_nodes_is_refused() {
    let (mappings, numbers) = (r#"{"k":0},"#.repeat(600_000), "0,".repeat(4_000_000));
    let document = format!(
        "apiVersion: v1\nkind: Many\nof: [{}]\n---\n",
        "k: 0,".repeat(1000)
    );
    for (text, excess) in [
        (format!(r#"{{"of": [{mappings}0]}}"#), "600000 mappings"),
        (format!(r#"{{"of": [{numbers}0]}}"#), "4000000 nodes"),
        (document.repeat(600), "600000 mappings"),
    ] {
        let folder = Folder::with(CLASS, &text);
        let message = format!("error[input-too-large]: cluster.yaml has more than {excess}");
        folder.check("validate").exits(2, &[&message]);
    }
}

#[test]
fn a_template_that_prints_too_many_nodes_is_refused() {
    let template = r#"{template: '[{{ repeat 100001 "k: 0," }}]'}"#;
    let class = edited(CLASS, "{variable: site.region}", template);
    let cause = "it has more than 100000 mappings";
    Folder::with(&class, CLUSTER)
        .check("validate")
        .exits(1, &[cause, "class.yaml:33:"]);
}
