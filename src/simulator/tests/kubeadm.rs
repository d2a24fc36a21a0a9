use serde_json::json;

use super::*;
use crate::base::json;
use crate::simulator::kubeadm::refusals;

#[test]
fn refuses_what_the_real_webhooks_do() {
    let file = yaml(include_str!(
        "../../../tests/fixtures/topology/kubeadm.yaml"
    ));
    let refused = |object: Value| -> Vec<_> {
        let violations = refusals(&object).into_iter();
        violations.map(|v| v.field.to_string()).collect()
    };
    for case in file["cases"].as_array().unwrap() {
        let (name, kind, spec) = (&case["name"], json::text(&case["kind"]), &case["spec"]);
        let at = |root: &str| Vec::from_iter(case["at"].as_str().map(|at| format!("{root}.{at}")));
        let object = json!({"kind": kind, "spec": spec});
        assert_eq!(refused(object), at("spec"), "{name}");

        let template =
            json!({"kind": format!("{kind}Template"), "spec": {"template": {"spec": spec}}});
        let mut expected = at("spec.template.spec");
        expected.retain(|_| case["templatePasses"] != true);
        assert_eq!(refused(template), expected, "{name}");
    }
}
