use serde_json::{Value, json};

use crate::base::openapi::{Rules, Verdict};

fn with_rules(mut schema: Value, rules: &[&str]) -> Value {
    let rules = rules.iter().map(|rule| json!({"rule": rule}));
    schema["x-kubernetes-validations"] = rules.collect();
    schema
}

fn list(items: &Value, most: Option<u64>) -> Value {
    json!({"type": "array", "items": items, "maxItems": most})
}

fn numbers(most: Option<u64>) -> Value {
    list(&json!({"type": "integer"}), most)
}

fn faults(schema: &Value) -> Vec<String> {
    let faults = Rules::new(schema).faults.into_iter();
    faults
        .map(|f| format!("{}: {}", f.field, f.message))
        .collect()
}

/// What `rules` say of the numbers below `count`, whatever their estimate.
fn run(rules: &[&str], count: u64) -> Verdict {
    Rules::new(&with_rules(numbers(None), rules)).check(&(0..count).collect())
}

fn messages(verdict: &Verdict) -> Vec<&str> {
    let violations = verdict.violations.iter().map(|found| &*found.message);
    let skipped = verdict.skipped.iter().map(|rule| &*rule.reason);
    violations.chain(skipped).collect()
}

#[test]
fn a_rule_is_estimated_by_the_bounds_of_what_it_reads() {
    let pairs = ["self.all(a, self.all(b, a <= b + 1))"];
    assert_eq!(faults(&with_rules(numbers(Some(1194)), &pairs)), [""; 0]);
    assert_eq!(
        faults(&with_rules(numbers(Some(1195)), &pairs)),
        [
            "x-kubernetes-validations[0].rule: the estimated cost exceeds Kubernetes' budget of \
          10000000: it is at least 10002152"
        ]
    );
    assert_eq!(faults(&with_rules(numbers(None), &pairs)).len(), 1);
}

#[test]
fn a_rule_is_estimated_for_every_value_that_it_may_run_on() {
    let item = with_rules(json!({"type": "string"}), &["self.contains('a')"]);
    assert_eq!(faults(&list(&item, Some(31))), [""; 0]);
    assert_eq!(faults(&list(&item, Some(32))).len(), 1);
    assert_eq!(faults(&list(&list(&item, Some(6)), Some(6))).len(), 1);
    assert_eq!(faults(&list(&item, None)).len(), 1);
}

#[test]
fn the_rules_of_a_schema_share_a_budget() {
    let of = |count| {
        faults(&with_rules(
            numbers(None),
            &vec!["self.all(a, a > 0)"; count],
        ))
    };
    assert_eq!(of(12), [""; 0]);
    assert!(of(13)[0].contains("all the schema's rules"), "{:?}", of(13));
}

#[test]
fn a_rule_is_stopped_at_the_limit_and_none_runs_after_it() {
    let rules = ["self.all(a, sets.contains(self, [a])) || true", "false"];
    assert_eq!(
        messages(&run(&rules, 10)),
        ["must satisfy the rule `false`"]
    );
    let rules = ["sets.contains(self, self) || true", "false"];
    assert_eq!(
        messages(&run(&rules, 1000)),
        [
            "the rule `sets.contains(self, self) || true` fails, because it costs more than \
          Kubernetes' limit of 1000000 on this value"
        ]
    );
}

#[test]
fn the_rules_on_one_value_share_a_budget() {
    let of = |count| run(&vec!["self.all(a, !(-1 in self))"; count], 900);
    assert_eq!(messages(&of(12)), [""; 0]);
    assert_eq!(
        messages(&of(14)),
        [
            "the rule `self.all(a, !(-1 in self))` fails, because the rules together cost more than \
          Kubernetes' budget of 10000000"
        ]
    );
}

#[test]
fn what_is_cheap_to_kubernetes_and_dear_to_us_is_skipped() {
    let doubled = |step: &str| format!("[self]{}", format!(".map(x, {step})").repeat(28));
    for rule in [
        format!("{}.size() > 0", doubled("x + x")),
        format!("{} == []", doubled("[x, x]")),
        "'%.70000f'.format([1.0]) != ''".to_owned(),
        "[self.map(a, 'ten letters').join()].all(s, s.replace('', s + s).size() > 0)".to_owned(),
    ] {
        let verdict = run(&[&rule, "false"], 1000);
        let skipped = "it takes more steps or memory than topopatch allows for one rule";
        assert_eq!(
            messages(&verdict),
            ["must satisfy the rule `false`", skipped],
            "{rule}"
        );
    }
}

#[test]
fn a_long_list_is_not_copied_for_each_of_its_items() {
    let rules = ["self.map(a, self[a]).filter(a, a < size(self)).size() == 20000"];
    assert_eq!(messages(&run(&rules, 20_000)), [""; 0]);
}

#[test]
fn a_loop_ends_at_the_item_that_decides_it_even_after_an_error() {
    let rules = [
        "self.exists(a, 1 / a == 1)",
        "self.exists(i, a, 1 / a == i)",
    ];
    assert_eq!(messages(&run(&rules, 3)), [""; 0]);
    let early = ["self.exists(i, a, !sets.intersects(self, [-1]))"];
    assert_eq!(messages(&run(&early, 5000)), [""; 0]);
}
