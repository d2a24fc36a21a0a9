//! The mechanism itself, on a provider that is released with one generator and then changed.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{departures, unfrozen};
use crate::base::finding::{Code, Finding};
use crate::capi::wire::Hook;
use crate::engine::generators::Generator;
use crate::engine::hooks::Extension;
use crate::engine::item::{Base, Item};
use crate::engine::registry::{self, Provider};
use crate::engine::rules::{Facts, Rule, Topology};
use crate::engine::template::{Node, Target, Template};
use crate::engine::variables::{Definition, Variable};
use crate::testing::Fixture;

const CLUSTER: &str = "
provider: generic
variables: {clusterConfig: {greeting: {}}}
templates:
- holder: ControlPlane
  apiVersion: controlplane.cluster.x-k8s.io/v1beta2
  kind: KubeadmControlPlaneTemplate
  spec: {}
";

#[derive(Deserialize, JsonSchema)]
struct Greeting {
    #[schemars(extend("default" = "hello"))]
    word: String,
}

const GREETING: Variable<Greeting> = Variable::cluster("greeting");

type Apply = fn(&Item, &mut Template) -> Result<(), Finding>;

const fn greeter(reads: &'static [Definition], apply: Apply) -> Generator {
    Generator::new("greeter", "Greets.", reads, Target::NODES, apply)
}

fn greet(program: &str, item: &Item, template: &mut Template) -> Result<(), Finding> {
    let word = &item.get(&GREETING).unwrap().word;
    Node::of(template).run_before(&format!("{program} {word}"))
}

const ECHO: Apply = |item, template| greet("echo", item, template);
const RELEASED: Generator = greeter(&[GREETING.definition], ECHO);

fn served(generator: &'static Generator, rules: &[&'static Rule]) -> Extension {
    let version = |version| Provider {
        generators: vec![generator],
        rules: rules.to_vec(),
        ..registry::of(Base {
            name: "generic",
            version,
        })
    };
    Extension::of(vec![version(1), version(2)]).unwrap()
}

/// What the frozen records of version 1 say of a later build.
fn judged(later: &Extension) -> Vec<String> {
    let released = served(&RELEASED, &[]);
    let fixtures = BTreeMap::from([("case".to_owned(), Fixture::parse(CLUSTER))]);
    let frozen = unfrozen(&released, &released.engines()[0], &fixtures, &[]);
    departures(later, &later.engines()[0], &frozen)
}

fn command(extension: &Extension, handler: &str) -> Value {
    let mut request = Fixture::parse(CLUSTER).request();
    let reply = extension.call(Hook::GeneratePatches, handler, &request, &Facts::default());
    let patch: json_patch::Patch =
        serde_json::from_slice(&reply.response.items[0].patch.text()).unwrap();
    let object = &mut request.items[0].object;
    json_patch::patch(object, &patch).unwrap();
    object["spec"]["template"]["spec"]["kubeadmConfigSpec"]["preKubeadmCommands"][0].take()
}

#[test]
fn changed_output_is_caught() {
    const CHANGED: Generator = greeter(&[GREETING.definition], |i, t| greet("logger", i, t));
    assert_eq!(
        judged(&served(&CHANGED, &[])),
        [r#"case gives another patch for its "KubeadmControlPlaneTemplate""#]
    );
}

#[test]
fn gated_output_is_served_beside_the_old() {
    const GATED: Generator = greeter(&[GREETING.definition], |item, template| {
        let program = if item.since(2) { "logger" } else { "echo" };
        greet(program, item, template)
    });
    let later = served(&GATED, &[]);
    assert_eq!(judged(&later), [""; 0]);
    assert_eq!(
        command(&later, "generic-patches-v1"),
        "echo hello || exit 1"
    );
    assert_eq!(
        command(&later, "generic-patches-v2"),
        "logger hello || exit 1"
    );
    let names: Vec<_> = later.handlers().map(|(_, name)| name).collect();
    assert!(names.contains(&"generic-variables-v2".to_owned()));
    assert_eq!(later.engine_of("generic").unwrap().provider().version, 2);
}

fn say_hi(schema: &mut Value) {
    schema["properties"]["word"]["default"] = json!("hi");
}

#[test]
fn a_changed_default_is_caught() {
    const CHANGED: Generator = greeter(&[GREETING.revised(&[(1, say_hi)]).definition], ECHO);
    assert_eq!(
        judged(&served(&CHANGED, &[]))[0],
        r#"the default of clusterConfig.greeting.word was "hello", and is "hi""#
    );
}

#[test]
fn a_gated_default_is_served_beside_the_old() {
    const GATED: Generator = greeter(&[GREETING.revised(&[(2, say_hi)]).definition], ECHO);
    let later = served(&GATED, &[]);
    assert_eq!(judged(&later), [""; 0]);
    assert_eq!(command(&later, "generic-patches-v2"), "echo hi || exit 1");
}

#[test]
fn a_new_variable_passes_unless_stored_clusters_would_feel_it() {
    const MORE: Variable<Greeting> = Variable::cluster("farewell");
    const OPTIONAL: Generator = greeter(&[GREETING.definition, MORE.definition], ECHO);
    const REQUIRED: Generator = greeter(&[GREETING.definition, MORE.required().definition], ECHO);
    assert_eq!(judged(&served(&OPTIONAL, &[])), [""; 0]);
    let harm = "clusterConfig.farewell is new, and is required or has a default";
    assert!(judged(&served(&REQUIRED, &[])).contains(&harm.to_owned()));
}

#[test]
fn a_removed_variable_is_caught() {
    const WITHOUT: Generator = greeter(&[], ECHO);
    assert_eq!(
        judged(&served(&WITHOUT, &[]))[0],
        "clusterConfig.greeting is gone"
    );
}

#[test]
fn a_rule_that_refuses_a_released_cluster_is_caught() {
    const CODE: Code = Code::error("no-greeting", "Do not greet.");
    fn check(topology: &Topology, findings: &mut Vec<Finding>) {
        let items = topology.items.iter();
        findings.extend(items.map(|(item, _)| item.finding(&CODE, &GREETING, "is set")));
    }
    const RULE: Rule = Rule::new(&CODE, check);
    assert_eq!(
        judged(&served(&RELEASED, &[&RULE])),
        ["case no longer validates"]
    );
}
