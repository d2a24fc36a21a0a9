use super::*;
use crate::engine::generators::kubeadm::encryption_config::configuration;
use crate::engine::variables::control_plane::Cipher;
use crate::testing::{key_id, key_secret};

const KEY: &str = "MDEyMzQ1Njc4OWFiY2RlZjAxMjM0NTY3ODlhYmNkZWY=";

fn read(resources: &str) -> Result<Keyring, String> {
    let resources = resources.replace("KEY", KEY);
    let config = format!(
        "apiVersion: apiserver.config.k8s.io/v1\nkind: EncryptionConfiguration\nresources: {resources}"
    );
    Keyring::of(&json!({"stringData": {"config": config}}))
}

/// Clusters store this text.
#[test]
fn the_record_has_a_fixed_format() {
    let config = configuration(Cipher::Secretbox, &[7; 32]);
    let keyring = Keyring::of(&json!({"stringData": {"config": config}})).unwrap();
    let ids = r#"["secretbox/key1/a640b9fdff","identity"]"#;
    let record = format!(r#"{{"configmaps":{ids},"secrets":{ids}}}"#);
    assert_eq!(keyring.to_string(), record);
    let cluster = json!({"metadata": {"annotations": {RECORD: record}}});
    assert_eq!(Keyring::recorded(&cluster), Some(keyring));
}

#[test]
fn what_an_api_server_refuses_is_named_and_not_quoted() {
    let key = |key: &str| {
        format!("[{{resources: [secrets], providers: [{{aescbc: {{keys: [{key}]}}}}]}}]")
    };
    let provider = |provider: &str| format!("[{{resources: [secrets], providers: [{provider}]}}]");
    let cases = [
        ("[".to_owned(), "it is not YAML"),
        (
            "[]".to_owned(),
            "resources must be a list with at least one entry",
        ),
        (
            key("{name: a, secret: c2hvcnQ=}"),
            "keys[0].secret is not 32 bytes in base64",
        ),
        (
            key("{name: KEY, secret: a}"),
            "keys[0].secret is not 32 bytes in base64",
        ),
        (key("{secret: KEY}"), "keys[0] has no name"),
        (
            key("{name: a, secret:KEY}"),
            "keys[0] has a field other than name, secret",
        ),
        (
            provider("{KEY: {}}"),
            "providers[0] names an unknown provider",
        ),
        (
            provider("{identity: {}, aescbc: {}}"),
            "must name exactly one provider",
        ),
        (
            "[{resources: [KEY], providers: [identity: {}]}]".to_owned(),
            "is not the name of a resource",
        ),
    ];
    for (resources, end) in cases {
        let fault = read(&resources).unwrap_err();
        assert!(
            fault.ends_with(end) && !fault.contains(&KEY[..8]),
            "{fault}"
        );
    }
}

#[test]
fn a_key_is_dropped_if_any_resource_loses_it() {
    let group = |resources: &str, providers: &str| {
        let key = |name| format!("{{aescbc: {{keys: [{{name: {name}, secret: KEY}}]}}}}");
        let providers = providers.replace('A', &key("a")).replace('B', &key("b"));
        format!("{{resources: [{resources}], providers: [{providers}]}}")
    };
    let both = group("secrets, configmaps", "A");
    let cases = [
        (both.clone(), group("configmaps, secrets", "B, A"), ""),
        (both.clone(), group("secrets", "A"), "a"),
        (both.clone(), group("secrets, configmaps", "B"), "a"),
        (both.clone(), group("'*.'", "A, {identity: {}}"), ""),
        (
            both.clone(),
            group("secrets, configmaps, pods", "A"),
            "identity",
        ),
        (
            group("'*.*'", "A"),
            group("secrets", "B") + "," + &group("'*.*'", "A"),
            "a",
        ),
        (
            both,
            group("secrets, configmaps", "A").replace("aescbc", "secretbox"),
            "a",
        ),
    ];
    for (old, new, expected) in cases {
        let [from, to] = [&old, &new].map(|groups| read(&format!("[{groups}]")).unwrap());
        let dropped = from.dropped(&to, &Value::Null).into_iter();
        let names: String = dropped
            .map(|id| id.split('/').nth(1).unwrap_or(id))
            .collect();
        assert_eq!(names, expected, "{old} to {new}");
    }
}

#[test]
fn only_the_whole_id_retires_a_key() {
    let [old, new] = ["b a", "b"].map(|keys| Keyring::of(&key_secret(keys)).unwrap());
    let id = key_id("a");
    for (retired, count) in [
        ("a", 1),
        (&key_id("b"), 1),
        (&id, 0),
        (&format!("x, {id}"), 0),
    ] {
        let secret = json!({"metadata": {"annotations": {RETIRED: retired}}});
        assert_eq!(old.dropped(&new, &secret).len(), count, "{retired}");
    }
}
