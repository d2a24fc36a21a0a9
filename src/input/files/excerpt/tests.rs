use base64::prelude::{BASE64_STANDARD, Engine};

use super::{mask_field, mask_urls};

fn shown(path: &str, text: &str) -> String {
    let keys: Vec<_> = path.split('.').map(str::to_owned).collect();
    mask_field(&keys, super::is_sensitive_key(keys.last().unwrap()), text)
}

#[test]
fn an_address_keeps_only_its_scheme_host_port_and_path() {
    for (text, expected) in [
        (r"AD\joe:a b@gate:8080", "***@gate:8080"),
        (
            "https://joe@ad.example:a/b@[::1]:80/x",
            "https://***@[::1]:80/x",
        ),
        ("ticket@gate", "***@gate"),
        ("gate:8080:joe:word", "***"),
        ("http://joe:word", "http://***"),
        ("https://gate/a?ticket=1", "https://gate/a?***"),
        ("https://*.gate:443/v2", "https://*.gate:443/v2"),
        (
            "https://${HOST:=gate}:${PORT}",
            "https://${HOST:=gate}:${PORT}",
        ),
    ] {
        assert_eq!(shown("value.proxy.https", text), expected);
    }
}

#[test]
fn a_proxy_in_the_environment_is_an_address() {
    for (text, expected) in [
        (
            r#"Environment="HTTP_PROXY=a b:\"c@gate:80""#,
            r#"Environment="HTTP_PROXY=***@gate:80""#,
        ),
        (
            r#"export ALL_PROXY='a b'"\\"'c@gate' x=y"#,
            "export ALL_PROXY='***@gate' x=y",
        ),
        ("https_proxy=$GATE curl x", "https_proxy=$GATE curl x"),
    ] {
        assert_eq!(shown("content", text), expected);
    }
}

#[test]
fn other_peoples_logins_are_found_by_pattern() {
    assert_eq!(shown("aptProxy", r"AD\joe:a b@gate"), "***@gate");
    for user in [r"AD\joe", "joe@ad.example", "jö"] {
        let [text, masked] =
            ["a/b@c", "***"].map(|word| format!("Proxy \"{user}:{word}@gate:80\";"));
        assert_eq!(shown("content", &text), masked);
        assert_eq!(mask_urls(&text), masked);
    }
}

#[test]
fn paths_images_digests_and_certificates_are_shown() {
    let hex = "0123456789abcdef".repeat(4);
    let pem = BASE64_STANDARD.encode(&hex[..48]);
    for (key, text) in [
        (
            "path",
            "/spec/template/spec/kubeadmConfigSpec/joinConfiguration/nodeRegistration/taints/0",
        ),
        (
            "path",
            "/OPT/VENDOR/PRODUCTION/KUBERNETES/NODES/CONFIGURATION/CURRENT/SETTINGS",
        ),
        ("passwordFile", "/etc/app/password"),
        ("command", "login --password-file=/etc/app/password"),
        (
            "image",
            "example.com/external-secrets/external-secrets:v0.9.1",
        ),
        ("image", &format!("example.com/team/app:v1@sha256:{hex}")),
        ("url", &format!("oci://example.com/team/app@sha256:{hex}")),
        ("command", &format!("cat /var/lib/blobs/sha256/{hex}")),
        ("command", &format!("{hex}  app.tar")),
        ("checksum", &hex),
        ("sudo", "ALL=(ALL) NOPASSWD:ALL"),
        (
            "ca",
            &format!("-----BEGIN CERTIFICATE-----\n{pem}\n-----END CERTIFICATE-----\n"),
        ),
    ] {
        assert_eq!(shown(key, text), text);
    }
    let after_a_path = shown("command", "run --password-file=/a --token=word");
    assert_eq!(after_a_path, "run --password-file=/a --token=***");
    assert_eq!(shown("stringData.passwordFile", "/word"), "***");
}

#[test]
fn a_key_is_masked_even_with_slashes_or_in_a_path() {
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..2000 {
        let bytes: Vec<_> = (0..rng.usize(45..100)).map(|_| rng.u8(..)).collect();
        let key = BASE64_STANDARD.encode(bytes);
        assert_eq!(shown("note", &key), "***", "{key}");
    }
    assert_eq!(shown("note", &"0123456789abcdef".repeat(4)), "***");
    let hook = "/services/notifications/production/operations/team/x7Kq2LmP9aZt4RbW8cYn";
    assert_eq!(shown("note", hook), "***");
}

#[test]
fn only_a_secrets_data_is_masked_in_a_manifest() {
    let config_map =
        "data:\n  a: |\n    ref:\n      kind: Secret\n    host: gate\nkind: ConfigMap\n";
    assert_eq!(shown("content", config_map), config_map);
    for secret in [
        "data:\n  a: word\nkind: Secret\n",
        "kind: ConfigMap\n---\nkind: Secret\ndata:\n  a: word\n",
        "kind: List\nitems:\n- data:\n    a: word\n  kind: Secret\n",
        "kind: ConfigMap\ndata:\n  s: |\n    kind: Secret\n    data:\n      a: word\n",
    ] {
        assert_eq!(shown("content", secret), secret.replace("a: word", "***"));
    }
}
