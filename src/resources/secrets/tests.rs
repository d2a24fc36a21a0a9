use serde_json::{Value, json};

use super::PEM_CERTIFICATE;
use super::*;
use crate::engine::hooks::Extension;
use crate::testing::Fixture;

const LOGIN: [&str; 2] = ["password", "username"];

struct Case {
    config: Value,
    /// The `clusterConfig` of a pool.
    pool: Option<Value>,
    record: Value,
    /// The `stringData` of each Secret, or under `data` its `data`.
    secrets: Value,
}

impl Case {
    fn one(record: &[&str], secret: &Value) -> Self {
        Self {
            config: json!({"imageRegistries": [registry("https://r.io", "own")]}),
            pool: None,
            record: json!({"own": record}),
            secrets: json!({"own": secret}),
        }
    }

    /// The made Secrets, and the rest of the plan.
    fn plan(&self) -> (Vec<Value>, Plan) {
        let overrides = self.pool.iter().map(|pool| ("clusterConfig", pool.clone()));
        let fixture = json!({
            "provider": "generic",
            "builtin": {"metadata": {"annotations": {ANNOTATION: self.record.to_string()}}},
            "variables": {"clusterConfig": self.config},
            "templates": [{
                "holder": "MachinePool/pool",
                "apiVersion": "bootstrap.cluster.x-k8s.io/v1beta2",
                "kind": "KubeadmConfigTemplate",
                "overrides": overrides.collect::<Value>(),
                "spec": {},
            }],
        });
        let request = serde_json::from_value::<Fixture>(fixture)
            .unwrap()
            .request();
        let variables = Extension::new()
            .unwrap()
            .cluster_configs("generic-patches-v1", &request);
        let (cluster, configs) = variables.unwrap();
        let secrets = self.secrets.as_object().unwrap().iter();
        let given = secrets.map(|(name, values)| {
            let secret = json!({"stringData": values, "data": values["data"]});
            (name.clone(), UserSecret::of(&secret))
        });
        let plan = plan(&cluster.builtin, &configs, &given.collect(), None, &[7; 32]);
        let objects = plan.made.iter().map(|made| made.object(&cluster.builtin));
        (objects.collect(), plan)
    }

    fn response(&self) -> String {
        let (made, plan) = self.plan();
        assert_eq!(plan.findings, []);
        let text = made[0]["stringData"]["static-credential-provider"].as_str();
        text.unwrap().to_owned()
    }

    fn auth(&self) -> Value {
        serde_json::from_str::<Value>(&self.response()).unwrap()["auth"].take()
    }

    fn refusal(&self) -> String {
        let (made, mut plan) = self.plan();
        assert_eq!((made.len(), plan.findings.len()), (0, 1));
        assert!(plan.findings[0].is_error());
        plan.findings.remove(0).message
    }
}

fn registry(url: &str, secret: &str) -> Value {
    json!({"url": url, "credentials": {"secretRef": {"name": secret}}})
}

fn login(password: &str) -> Value {
    json!({"username": "me", "password": password})
}

/// The provider could not parse its file, or cloud-init would run part of a password as Jinja.
#[test]
fn any_password_survives_json_yaml_and_jinja() {
    let password = "\"\\$ \u{1}\u{7f}\u{85}\u{2028}\t{{{ a }}{%{#é{";
    let case = Case::one(&LOGIN, &login(password));
    assert_eq!(case.auth(), json!({"r.io": login(password)}));
    for line in case.response().lines() {
        assert_eq!(crate::base::scalars::PastedText::check(line), Ok(()));
    }
}

/// JSON has no way to hold it.
#[test]
fn a_password_that_is_not_utf8_is_refused() {
    let secret = json!({"username": "me", "data": {"password": "/w=="}});
    let refusal = Case::one(&LOGIN, &secret).refusal();
    assert_eq!(refusal, r#"Secret "own" has a value that is not UTF-8"#);
}

/// Keyed by host alone, one of them would be lost.
#[test]
fn each_path_of_a_host_keeps_its_login() {
    let case = Case {
        config: json!({"imageRegistries": [registry("https://registry-1.docker.io/a", "a")]}),
        pool: Some(json!({"imageRegistries": [registry("https://docker.io/b", "b")]})),
        record: json!({"a": LOGIN, "b": LOGIN}),
        secrets: json!({"a": login("1"), "b": login("2")}),
    };
    assert_eq!(
        case.auth(),
        json!({
            "registry-1.docker.io/a": login("1"),
            "docker.io/a": login("1"),
            "docker.io/b": login("2"),
        })
    );
}

/// containerd would fail every pull from that host.
#[test]
fn an_empty_ca_or_password_is_refused() {
    let empty_ca = Case::one(&["ca.crt"], &json!({"ca.crt": "\n"}));
    assert!(empty_ca.refusal().ends_with("has an empty ca.crt"));
    for ca in ["pem\n{{ x }}", "\u{feff}{{ x }}", "{% x %}\u{2028}"] {
        let case = Case::one(&["ca.crt"], &json!({"ca.crt": ca}));
        assert!(case.refusal().ends_with("as Jinja"), "{ca:?}");
    }
    let empty_password = Case::one(&LOGIN, &login(""));
    assert!(empty_password.refusal().ends_with("and no password"));
}

#[test]
fn a_secret_must_have_what_the_record_lists() {
    let mut case = Case::one(&["ca.crt"], &login("1"));
    assert!(case.refusal().contains("has no ca.crt"));
    case.secrets = json!({});
    assert!(case.refusal().contains("does not exist"));
}

/// `echo` and editors end a file with a line break, and `--from-file` keeps it.
#[test]
fn a_line_break_in_a_login_and_a_ca_that_is_not_pem_are_both_reported() {
    let secret = json!({"ca.crt": "LS0tLS1CRUdJTg==", "username": "me\r\n", "password": "1\n"});
    let (made, plan) = Case::one(&["ca.crt", "password", "username"], &secret).plan();
    // A running Cluster's new machines must still get their bootstrap data.
    assert_eq!(made.len(), 1);
    let faults = plan.findings.iter().filter(|f| f.is_tolerated());
    let faults: Vec<_> = faults
        .map(|f| f.message.trim_start_matches("Secret \"own\" has "))
        .collect();
    assert_eq!(
        faults,
        [
            "no PEM certificate in ca.crt",
            "a line break in password",
            "a line break in username"
        ]
    );
}

#[test]
fn a_key_that_the_record_lacks_is_reported_and_not_used() {
    let secret = json!({"ca.crt": PEM_CERTIFICATE, "username": "me", "password": "1"});
    let (made, plan) = Case::one(&["ca.crt"], &secret).plan();
    assert!(made.is_empty());
    assert_eq!(plan.findings[0].code, &SECRET_KEY_UNUSED);
}

#[test]
fn two_secrets_for_one_host_must_agree_on_its_ca() {
    let mut case = Case {
        config: json!({
            "imageRegistries": [registry("https://r.io/a", "a")],
            "globalImageRegistryMirror": registry("https://r.io/b", "b"),
        }),
        pool: None,
        record: json!({"a": ["ca.crt"], "b": ["ca.crt"]}),
        secrets: json!({"a": {"ca.crt": PEM_CERTIFICATE}, "b": {"ca.crt": format!("{PEM_CERTIFICATE}\n")}}),
    };
    assert_eq!(case.plan().1.findings, []);
    case.secrets["b"]["ca.crt"] = format!("{PEM_CERTIFICATE}two").into();
    assert!(case.refusal().contains("different ca.crt for r.io"));
}

/// Written from a hook, they would be written on every reconcile, and a key could be replaced.
#[test]
fn each_secret_is_planned_once_and_the_key_is_never_overwritten() {
    let mut case = Case::one(&LOGIN, &login("1"));
    case.pool = Some(case.config.clone());
    case.config["encryptionAtRest"] = json!({});
    let (made, plan) = case.plan();
    let names = made
        .iter()
        .map(|secret| secret["metadata"]["name"].as_str().unwrap());
    assert_eq!(
        names
            .zip(plan.made.iter().map(|made| made.create_once))
            .collect::<Vec<_>>(),
        [
            ("demo-static-credential-provider-response", false),
            ("demo-encryption-config", true),
        ]
    );
    let config = made[1]["stringData"]["config"].as_str().unwrap();
    assert!(config.contains("BwcHBwcH"));
}

/// The fixture's class is in another namespace, where the bootstrap provider would not look.
#[test]
fn secrets_are_in_the_clusters_namespace() {
    let (made, _) = Case::one(&LOGIN, &login("1")).plan();
    assert_eq!(made[0]["metadata"]["namespace"], "team");
}

/// A Secret with only a CA would stay behind in `clusterctl move`.
#[test]
fn every_secret_of_the_user_is_labelled_and_none_is_made_ours() {
    let mut case = Case::one(&["ca.crt"], &json!({"ca.crt": PEM_CERTIFICATE}));
    case.config["addons"] = json!({"registry": {}});
    case.secrets["demo-registry-addon-ca"] = json!({"ca.crt": PEM_CERTIFICATE});
    let (made, plan) = case.plan();
    assert_eq!(
        Vec::from_iter(plan.to_label),
        ["demo-registry-addon-ca", "own"]
    );
    assert!(made.is_empty() && plan.findings.is_empty());
}
