//! Ways in which registry and containerd settings can go wrong on a node.

use serde_json::{Value, json};

use crate::base::yaml;
use crate::engine::hooks::Extension;
use crate::engine::variables::secret_keys::ANNOTATION;
use crate::testing::Fixture;

const WORKER: &str = "KubeadmConfigTemplate";
const DEFAULT_HOSTS: &str = "/etc/containerd/certs.d/_default/hosts.toml";
const KUBELET: &str = "/etc/kubernetes/image-credential-provider-config.yaml";

fn registry(url: &str, secret: &str) -> Value {
    json!({"url": url, "credentials": {"secretRef": {"name": secret}}})
}

fn fixture(kind: &str, config: &Value) -> Fixture {
    let record = json!({
        "ca": ["ca.crt"],
        "half": ["username"],
        "login": ["password", "username"],
        "other": ["password", "username"],
    });
    let fixture = json!({
        "provider": if kind == WORKER { "generic" } else { "eks" },
        "version": "v1.32.1",
        "builtin": {
            "metadata": {"annotations": {ANNOTATION: record.to_string()}},
            "network": {"services": ["fd00:10::/108"]},
        },
        "variables": {"clusterConfig": config},
        "templates": [{
            "holder": "MachinePool/pool",
            "apiVersion": "bootstrap.cluster.x-k8s.io/v1beta2",
            "kind": kind,
            "spec": {},
        }],
    });
    serde_json::from_value(fixture).unwrap()
}

fn patch(fixture: &Fixture) -> Value {
    let (patched, findings) = fixture.patch(&Extension::new().unwrap());
    let mut patched = patched.unwrap_or_else(|| panic!("{findings:#?}"));
    patched.templates.remove(0).spec
}

fn worker(config: &Value) -> Value {
    patch(&fixture(WORKER, config))
}

fn refusal(config: &Value) -> String {
    let (patched, findings) = fixture(WORKER, config).patch(&Extension::new().unwrap());
    assert!(patched.is_none());
    assert_eq!(findings.len(), 1, "{findings:#?}");
    findings[0].to_string()
}

fn file<'a>(spec: &'a Value, path: &str) -> &'a Value {
    let mut files = spec["files"].as_array().unwrap().iter();
    files.find(|file| file["path"] == path).expect(path)
}

fn content<'a>(spec: &'a Value, path: &str) -> &'a str {
    file(spec, path)["content"].as_str().unwrap()
}

fn plugins(spec: &Value) -> Value {
    let config = yaml::value_from_str(content(spec, KUBELET)).unwrap();
    let providers = config["providers"].as_array();
    let name = |provider: &Value| provider["name"].as_str().unwrap().to_owned();
    let providers = providers.unwrap().iter();
    providers
        .map(|p| (name(p), p["matchImages"].clone()))
        .collect()
}

/// Decoded and pasted, the path would add tables to `hosts.toml` or leave `certs.d`.
#[test]
fn a_mirror_url_cannot_carry_syntax_or_climb_out_of_its_folder() {
    for url in [
        "https://m.io/a%22%5D%0Ab",
        "https://m.io/a/../b",
        "https://..",
    ] {
        let refusal = refusal(&json!({"globalImageRegistryMirror": {"url": url}}));
        assert!(
            refusal.contains("globalImageRegistryMirror.url"),
            "{refusal}"
        );
    }
}

/// A repeated path fails Cluster API's validation, and a repeated command runs twice.
#[test]
fn files_and_commands_are_not_repeated() {
    let config = json!({"globalImageRegistryMirror": registry("https://m.io", "login")});
    let mut fixture = fixture(WORKER, &config);
    let once = patch(&fixture);
    let files = once["files"].as_array().unwrap().iter();
    assert_eq!(files.filter(|f| f["path"] == DEFAULT_HOSTS).count(), 1);
    assert!(content(&once, DEFAULT_HOSTS).contains("m.io"));

    fixture.templates[0].spec = once.clone();
    assert_eq!(patch(&fixture), once);
}

/// The class's own mirrors, CA or logins would vanish without a word.
#[test]
fn no_file_of_the_class_is_overwritten() {
    let config = json!({
        "globalImageRegistryMirror": registry("https://m.io", "login"),
        "imageRegistries": [registry("https://r.io", "ca")],
    });
    let mut fixture = fixture(WORKER, &config);
    let spec = patch(&fixture);
    let files = spec["files"].as_array().unwrap().iter();
    let paths = files.map(|file| file["path"].as_str().unwrap());
    // A fragment of the class's own is kept instead.
    let paths: Vec<_> = paths.filter(|path| !path.contains("/patches/")).collect();
    assert!(paths.contains(&"/etc/containerd/certs.d/r.io/ca.crt"));
    let extension = Extension::new().unwrap();
    for path in paths {
        let source = json!({"secret": {"name": "own", "key": "own"}});
        fixture.templates[0].spec = json!({"files": [{"path": path, "contentFrom": source}]});
        let (patched, findings) = fixture.patch(&extension);
        assert!(patched.is_none(), "{path} was overwritten");
        assert!(findings.iter().any(|f| f.to_string().contains(path)));
    }
}

/// One of the two logins would be lost.
#[test]
fn two_logins_for_one_path_are_refused() {
    let urls = [("https://r.io/a", "login"), ("https://r.io/a/", "other")];
    let refusal = refusal(&json!({"imageRegistries": urls.map(|(u, s)| registry(u, s))}));
    assert!(
        refusal.contains("imageRegistries[1].credentials"),
        "{refusal}"
    );
}

/// A node outside that cloud has no identity to use in its place.
#[test]
fn a_login_for_a_cloud_registry_is_used() {
    let spec = worker(&json!({"imageRegistries": [registry("https://gcr.io", "login")]}));
    assert_eq!(
        plugins(&spec),
        json!({"topopatch-static-logins": ["gcr.io"]})
    );
}

/// It would be refused as a registry that lacks a login.
#[test]
fn ecr_in_china_gets_the_ecr_plugin() {
    let host = "123456789012.dkr.ecr.cn-north-1.amazonaws.com.cn";
    let spec = worker(&json!({"imageRegistries": [{"url": format!("https://{host}")}]}));
    assert_eq!(plugins(&spec), json!({"ecr-credential-provider": [host]}));
}

/// Every pull would miss the mirror.
#[test]
fn a_mirror_gets_one_v2_and_an_ipv6_address_its_brackets() {
    let spec = worker(&json!({
        "globalImageRegistryMirror": {"url": "https://m.io/v2"},
        "addons": {"registry": {}},
    }));
    let lines = content(&spec, DEFAULT_HOSTS).lines();
    assert_eq!(
        lines
            .filter(|line| line.starts_with('['))
            .collect::<Vec<_>>(),
        [
            r#"[host."https://m.io/v2"]"#,
            r#"[host."https://[fd00:10::14]/v2"]"#
        ]
    );
}

/// containerd would go straight to that registry, which an air-gapped node cannot reach.
#[test]
fn a_registry_with_its_own_ca_is_still_mirrored() {
    let spec = worker(&json!({
        "globalImageRegistryMirror": {"url": "https://m.io"},
        "imageRegistries": [registry("https://r.io", "ca")],
    }));
    let own = content(&spec, "/etc/containerd/certs.d/r.io/hosts.toml");
    assert!(own.contains(r#"ca = "/etc/containerd/certs.d/r.io/ca.crt""#));
    assert!(own.ends_with(content(&spec, DEFAULT_HOSTS)));
}

/// An air-gapped node would fail to pull, and then join without its settings.
#[test]
fn the_only_image_is_pulled_after_the_restart_and_a_failure_stops_the_boot() {
    let spec = worker(&json!({
        "globalImageRegistryMirror": registry("https://m.io", "login"),
        "imageRegistries": [{"url": "https://gcr.io"}],
        "credentialProviderImage": "m.io/providers:v1",
    }));
    assert_eq!(
        spec["preKubeadmCommands"],
        json!([
            "/bin/bash /etc/topopatch/containerd/logins.sh hosts 'm.io=m.io' || exit 1",
            "/bin/bash /etc/topopatch/containerd/logins.sh mirror 'm.io' || exit 1",
            "/bin/bash /etc/topopatch/containerd/apply.sh || exit 1",
            "/bin/bash /etc/topopatch/install-kubelet-credential-providers.sh m.io/providers:v1 \
             /etc/kubernetes/image-credential-provider/ \
             gcr-credential-provider 'm.io' || exit 1",
        ])
    );
    assert!(!spec.to_string().contains("ghcr.io"));
}

/// containerd would offer it to the registry of each image that the mirror lacks.
#[test]
fn the_kubelet_has_a_mirrors_login_only_for_images_that_name_the_mirror() {
    let ecr = "123456789012.dkr.ecr.eu-west-1.amazonaws.com";
    let spec = worker(&json!({"globalImageRegistryMirror": registry("https://m.io/all", "login")}));
    assert_eq!(
        plugins(&spec),
        json!({"topopatch-static-logins": ["m.io/all"]})
    );
    assert!(!spec.to_string().contains("ghcr.io"));
    let spec = worker(&json!({"globalImageRegistryMirror": {"url": format!("https://{ecr}")}}));
    assert_eq!(plugins(&spec), json!({"ecr-credential-provider": [ecr]}));
}

/// Configuration version 3 would ignore the old plugin's name.
#[test]
fn unprivileged_ports_are_set_under_both_plugin_names() {
    let spec = worker(&json!({}));
    let fragment = content(
        &spec,
        "/etc/topopatch/containerd/patches/unprivileged-ports-config.toml",
    );
    for plugin in ["io.containerd.grpc.v1.cri", "io.containerd.cri.v1.runtime"] {
        assert!(fragment.contains(&format!("\"{plugin}\"]\nenable_unprivileged_ports = true")));
    }
}

/// Every pull from that registry would be refused.
#[test]
fn a_username_needs_a_password() {
    let refusal = refusal(&json!({"imageRegistries": [registry("https://r.io", "half")]}));
    assert!(
        refusal.ends_with("has a username and no password"),
        "{refusal}"
    );
}

/// The proxy would be written and containerd never restarted.
#[test]
fn containerd_restarts_for_a_drop_in_or_for_a_fragment_where_caren_reads_it() {
    let paths = [
        "/etc/systemd/system/containerd.service.d/http-proxy.conf",
        "/etc/caren/containerd/patches/own.toml",
    ];
    for path in paths {
        let fixture = Fixture::parse(&format!(
            "provider: generic
settings: {{skip: 'containerd-metrics,containerd-unprivileged-ports'}}
variables: {{clusterConfig: {{}}}}
templates:
- holder: MachineDeployment/md-0
  apiVersion: bootstrap.cluster.x-k8s.io/v1beta2
  kind: {WORKER}
  spec: {{files: [{{path: {path}}}]}}"
        ));
        assert_eq!(
            patch(&fixture)["preKubeadmCommands"],
            json!(["/bin/bash /etc/topopatch/containerd/apply.sh || exit 1"])
        );
    }
}

/// The variables would be accepted and ignored, or the node would lose its own images on ECR.
#[test]
fn eks_nodes_get_mirrors_cas_and_logins_and_keep_ecr() {
    let config = json!({
        "globalImageRegistryMirror": registry("https://m.io", "ca"),
        "imageRegistries": [registry("https://r.io", "login")],
    });
    let kubeadm = worker(&config);
    for kind in ["EKSConfigTemplate", "NodeadmConfigTemplate"] {
        let spec = patch(&fixture(kind, &config));
        let ca = "/etc/containerd/certs.d/m.io/ca.crt";
        for path in [
            DEFAULT_HOSTS,
            ca,
            "/etc/kubernetes/static-image-credentials.json",
        ] {
            assert_eq!(file(&spec, path), file(&kubeadm, path));
        }
        assert_eq!(plugins(&spec)["topopatch-static-logins"], json!(["r.io"]));
        let ecr = &yaml::value_from_str(content(&spec, KUBELET)).unwrap()["providers"][0];
        assert_eq!(ecr["name"], "ecr-credential-provider");
        assert_eq!(ecr["matchImages"][0], "*.dkr.ecr.*.amazonaws.com");
    }
}
