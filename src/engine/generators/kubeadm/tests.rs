//! Ways in which a plausible mapping would break a control plane, or lose what its class set.

use serde_json::{Value, json};

use super::encryption_config;
use crate::base::yaml;
use crate::engine::hooks::Extension;
use crate::engine::variables::control_plane::Cipher;
use crate::testing::Fixture;

const ADMISSION: &str = "/etc/kubernetes/admission.yaml";
const AUDIT_POLICY: &str = "/etc/kubernetes/audit-policy.yaml";
const ENCRYPTION: &str = "/etc/kubernetes/pki/encryptionconfig.yaml";
const KUBE_VIP: &str = "/etc/kubernetes/manifests/kube-vip.yaml";
const POD_SECURITY: &str = "/etc/kubernetes/pod-security-admission.yaml";

fn parse(text: &str) -> Value {
    yaml::value_from_str(text).unwrap()
}

/// A Nutanix Cluster with `config` as its `clusterConfig`, and a control plane at v1.33.
fn fixture(config: &str, kubeadm: Value) -> Fixture {
    let mut fixture = Fixture::parse(
        "
provider: nutanix
version: v1.34.1
templates:
- holder: ControlPlane
  apiVersion: controlplane.cluster.x-k8s.io/v1beta2
  kind: KubeadmControlPlaneTemplate
  version: v1.33.5
  spec: {rollout: {before: {certificatesExpiryDays: 90}}}
",
    );
    let name = "clusterConfig".to_owned();
    fixture.variables.insert(name, parse(config));
    fixture.templates[0].spec["kubeadmConfigSpec"] = kubeadm;
    fixture
}

fn patched_spec(config: &str, kubeadm: Value) -> Value {
    let (patched, findings) = fixture(config, kubeadm).patch(&Extension::new().unwrap());
    let mut patched = patched.unwrap_or_else(|| panic!("{findings:#?}"));
    patched.templates[0].spec.take()
}

/// The patched `kubeadmConfigSpec`.
fn patched(config: &str, kubeadm: Value) -> Value {
    patched_spec(config, kubeadm)["kubeadmConfigSpec"].take()
}

#[track_caller]
fn assert_refused(config: &str, kubeadm: Value, reason: &str) {
    let (patched, findings) = fixture(config, kubeadm).patch(&Extension::new().unwrap());
    let said = findings.iter().any(|f| f.to_string().contains(reason));
    assert!(patched.is_none() && said, "{reason}: {findings:#?}");
}

fn with_file(path: &str, content: &str) -> Value {
    json!({"files": [{"path": path, "content": content}]})
}

fn with_arg(name: &str, value: &str) -> Value {
    json!({"clusterConfiguration": {"apiServer": {"extraArgs": [{"name": name, "value": value}]}}})
}

fn matching<'a>(list: &'a Value, key: &str, value: &str) -> Vec<&'a Value> {
    let entries = list.as_array().unwrap().iter();
    entries.filter(|entry| entry[key] == value).collect()
}

/// The content of the one file at `path`.
fn content<'a>(kubeadm: &'a Value, path: &str) -> &'a str {
    let files = matching(&kubeadm["files"], "path", path);
    assert_eq!(files.len(), 1, "{path}");
    files[0]["content"].as_str().unwrap()
}

fn api_server(kubeadm: &Value) -> &Value {
    &kubeadm["clusterConfiguration"]["apiServer"]
}

/// The API server decodes the file strictly, and would not start with the variable's own key.
#[test]
fn exempt_runtime_classes_have_the_key_that_kubernetes_reads() {
    let config = "podSecurityAdmission: {exemptions: {runtimeClassNames: [kata]}}";
    let file = parse(content(&patched(config, json!({})), POD_SECURITY));
    let expected = json!({"namespaces": ["kube-system"], "runtimeClasses": ["kata"]});
    assert_eq!(file["exemptions"], expected);
}

/// Without `identity`, Secrets stored before encryption would be unreadable.
#[test]
fn plaintext_stays_readable_behind_either_cipher() {
    let keys = json!([{"name": "key1", "secret": format!("{}8=", "/".repeat(42))}]);
    for (cipher, name) in [(Cipher::Aescbc, "aescbc"), (Cipher::Secretbox, "secretbox")] {
        let file = parse(&encryption_config::configuration(cipher, &[0xff; 32]));
        let providers = json!([{name: {"keys": keys}}, {"identity": {}}]);
        let expected = json!([{"resources": ["secrets", "configmaps"], "providers": providers}]);
        assert_eq!(file["resources"], expected);
    }
}

/// The Secret is written once, so an invalid configuration would stay for good.
#[test]
fn encryption_needs_exactly_one_cipher() {
    for providers in ["[]", "[{}]", "[{aescbc: {}, secretbox: {}}]"] {
        let config = format!("encryptionAtRest: {{providers: {providers}}}");
        assert_refused(&config, json!({}), "providers: must have one entry");
    }
}

/// Data written with the class's keys would be stranded, or the variable silently ignored.
#[test]
fn encryption_keys_of_the_class_are_never_displaced() {
    let classes = [
        with_file(ENCRYPTION, "the class's keys"),
        with_arg("encryption-provider-config", "/etc/kubernetes/kms.yaml"),
        with_arg("encryption-provider-config", ENCRYPTION),
    ];
    for class in classes {
        assert_refused("encryptionAtRest: {}", class, "keys other than");
    }
}

/// A patch that followed the cipher would point running API servers at a new key.
#[test]
fn either_cipher_refers_to_the_same_secret() {
    let aescbc = patched("encryptionAtRest: {}", json!({}));
    let secretbox = "encryptionAtRest: {providers: [{secretbox: {}}]}";
    assert_eq!(patched(secretbox, json!({})), aescbc);
    let secret = json!({"name": "demo-encryption-config", "key": "config"});
    let file =
        json!({"path": ENCRYPTION, "permissions": "0640", "contentFrom": {"secret": secret}});
    assert_eq!(matching(&aescbc["files"], "path", ENCRYPTION), [&file]);
}

/// Cluster API refuses a control plane with both local and external etcd.
#[test]
fn external_etcd_gets_no_local_settings_and_takes_no_image() {
    let etcd = json!({"external": {"endpoints": ["https://192.0.2.5:2379"]}});
    let class = json!({"clusterConfiguration": {"etcd": etcd}});
    let kubeadm = patched("{}", class.clone());
    assert_eq!(kubeadm["clusterConfiguration"]["etcd"], etcd);
    let config = "etcd: {image: {tag: 3.6.4-0}}";
    assert_refused(config, class, "the class uses external etcd");
}

/// Pasted into YAML, a name could end its string and lower a level.
#[test]
fn exempt_names_stay_text() {
    let config =
        |key: &str, name: &str| json!({"podSecurityAdmission": {"exemptions": {key: [name]}}});
    for name in [r#"a"], defaults: {enforce: x} #\"#, "no", "0o7", "- *a: b"] {
        let kubeadm = patched(&config("usernames", name).to_string(), json!({}));
        let file = parse(content(&kubeadm, POD_SECURITY));
        assert_eq!(file["exemptions"]["usernames"], json!([name]));
    }
    let refused = [
        ("usernames", "a\nb"),
        ("usernames", "{{ x }}"),
        ("namespaces", "a\"b"),
        ("runtimeClassNames", "a: b"),
    ];
    for (key, name) in refused {
        let config = config(key, name).to_string();
        assert_refused(&config, json!({}), &format!("exemptions.{key}[0]"));
    }
    let level = "podSecurityAdmission: {warn: 'a\"'}";
    assert_refused(level, json!({}), "podSecurityAdmission.warn");
}

/// A `clusterConfig` whose endpoint has `virtual_ip`.
fn endpoint(host: &str, virtual_ip: &Value) -> String {
    let credentials = json!({"secretRef": {"name": "prism"}});
    let config = json!({"nutanix": {
        "controlPlaneEndpoint": {"host": host, "port": 6443, "virtualIP": virtual_ip},
        "prismCentralEndpoint": {"url": "https://prism.example.com", "credentials": credentials},
    }});
    config.to_string()
}

/// The host is pasted into a static Pod that the class wrote.
#[test]
fn the_kube_vip_address_cannot_leave_its_string() {
    let class = || with_file(KUBE_VIP, "value: '{{ .Address }}'");
    let kubeadm = patched(&endpoint("192.0.2.1", &json!({})), class());
    assert_eq!(content(&kubeadm, KUBE_VIP), "value: '192.0.2.1'");
    let config = endpoint("a'\nhostPID: true", &json!({}));
    assert_refused(&config, class(), "controlPlaneEndpoint.host");
}

/// Clients that use a name of the class would lose TLS once the variable is set.
#[test]
fn certificate_names_of_the_class_are_kept() {
    let class = json!({"clusterConfiguration": {"apiServer": {"certSANs": ["z.test", "a.test"]}}});
    let kubeadm = patched("extraAPIServerCertSANs: [b.test, a.test]", class);
    let expected = parse("[0.0.0.0, 127.0.0.1, a.test, b.test, localhost, z.test]");
    assert_eq!(api_server(&kubeadm)["certSANs"], expected);
}

/// The certificates of a Cluster that never mentioned renewal would expire after a year.
#[test]
fn only_an_explicit_zero_turns_renewal_off() {
    let rollout = |config| patched_spec(config, json!({}))["rollout"].take();
    let kept = json!({"before": {"certificatesExpiryDays": 90}});
    assert_eq!(rollout("controlPlane: {}"), kept);
    let off = "controlPlane: {autoRenewCertificates: {daysBeforeExpiry: 0}}";
    assert_eq!(rollout(off), Value::Null);
}

fn admission(plugins: &Value) -> Value {
    json!({"kind": "AdmissionConfiguration", "future": {"on": "0755"}, "plugins": plugins})
}

/// Another plugin would lose its inline configuration, and the API server would not start.
#[test]
fn the_admission_file_keeps_all_that_it_held() {
    let limit = json!({"name": "EventRateLimit", "configuration": {"limits": [{"qps": 50}]}});
    let class = with_file(ADMISSION, &admission(&json!([limit])).to_string());
    let kubeadm = patched("podSecurityAdmission: {}", class);
    let plugins = json!([limit, {"name": "PodSecurity", "path": POD_SECURITY}]);
    assert_eq!(parse(content(&kubeadm, ADMISSION)), admission(&plugins));
}

/// A file from a Secret would get inline content too, and one from the image be overwritten.
#[test]
fn an_admission_file_out_of_reach_is_refused() {
    let secret = json!({"secret": {"name": "admission", "key": "config"}});
    let classes = [
        json!({"files": [{"path": ADMISSION, "contentFrom": secret}]}),
        json!({"files": [{"path": ADMISSION, "content": "e30=", "encoding": "base64"}]}),
        with_arg("admission-control-config-file", ADMISSION),
    ];
    for class in classes {
        assert_refused("podSecurityAdmission: {}", class, "be added");
    }
}

/// A Cluster that asks for `restricted` would go on admitting privileged Pods.
#[test]
fn the_variable_wins_over_pod_security_of_the_class() {
    let inline = json!([{"name": "PodSecurity", "configuration": {"defaults": {}}}]);
    let classes = [
        with_file(ADMISSION, &admission(&inline).to_string()),
        with_file(POD_SECURITY, "defaults: {enforce: privileged}"),
    ];
    let config = "podSecurityAdmission: {enforce: restricted}";
    for class in classes {
        let kubeadm = patched(config, class);
        let plugins = json!([{"name": "PodSecurity", "path": POD_SECURITY}]);
        assert_eq!(parse(content(&kubeadm, ADMISSION))["plugins"], plugins);
        let file = parse(content(&kubeadm, POD_SECURITY));
        assert_eq!(file["defaults"]["enforce"], "restricted");
    }
    let class = with_arg("disable-admission-plugins", "PodSecurity");
    assert_refused(config, class, "disable-admission-plugins lists PodSecurity");
}

/// The argument displaces kubeadm's value, after which any kubelet could edit any Node.
#[test]
fn enabling_pod_security_keeps_node_restriction() {
    let kubeadm = patched("podSecurityAdmission: {}", json!({}));
    let args = &api_server(&kubeadm)["extraArgs"];
    let enabled = matching(args, "name", "enable-admission-plugins");
    assert_eq!(enabled[0]["value"], "NodeRestriction,PodSecurity");
}

/// Cluster API refuses two files with one path, and the kubelet two mounts at one place.
#[test]
fn audit_files_and_volumes_of_the_class_are_not_repeated() {
    let volumes = json!([
        {"name": "policy", "hostPath": AUDIT_POLICY, "mountPath": AUDIT_POLICY},
        {"name": "logs", "hostPath": "/srv/audit", "mountPath": "/var/log/audit"},
    ]);
    let mut class = with_file(AUDIT_POLICY, "the class's policy");
    let kubeadm = patched("{}", class.clone());
    assert_eq!(content(&kubeadm, AUDIT_POLICY), "the class's policy");
    class["clusterConfiguration"] = json!({"apiServer": {"extraVolumes": volumes}});
    assert_eq!(api_server(&patched("{}", class))["extraVolumes"], volumes);
}

/// Each pass would lengthen the list, and kubeadm refuses `all` beside another name.
#[test]
fn preflight_names_are_listed_once() {
    let config = "controlPlane: {nodeRegistration: {ignorePreflightErrors: [Swap, Mem, Mem]}}";
    let ignoring = |names| json!({"nodeRegistration": {"ignorePreflightErrors": names}});
    let kubeadm = patched(
        config,
        json!({"initConfiguration": ignoring(json!(["swap"])), "joinConfiguration": ignoring(json!(["all"]))}),
    );
    let names = |key: &str| &kubeadm[key]["nodeRegistration"]["ignorePreflightErrors"];
    assert_eq!(names("initConfiguration"), &json!(["swap", "Mem"]));
    assert_eq!(names("joinConfiguration"), &json!(["all"]));
}

/// A node's file system, on which our commands for before kubeadm can run.
struct Root(tempfile::TempDir);

impl Root {
    const INIT: &str = "/run/kubeadm/kubeadm.yaml";

    /// A node with kube-vip and a kube-proxy mode that holds `files`, after two runs of both scripts.
    fn after_two_boots(files: &[(&str, &str)]) -> Self {
        let mut config = parse(&endpoint("192.0.2.1", &json!({})));
        config["kubeProxy"] = json!({"mode": "nftables"});
        let class = with_file(KUBE_VIP, "path: /etc/kubernetes/admin.conf\n");
        let kubeadm = patched(&config.to_string(), class);

        let root = Self(tempfile::tempdir().unwrap());
        let ours = kubeadm["files"].as_array().unwrap().iter();
        let ours = ours.filter_map(|file| file["path"].as_str().zip(file["content"].as_str()));
        for (path, content) in ours.chain(files.iter().copied()) {
            std::fs::create_dir_all(root.path(path).parent().unwrap()).unwrap();
            std::fs::write(root.path(path), content).unwrap();
        }
        let commands = kubeadm["preKubeadmCommands"].as_array().unwrap().iter();
        let commands = commands.filter_map(Value::as_str);
        let commands: Vec<_> = commands.filter(|c| c.contains("-kube-")).collect();
        assert_eq!(commands.len(), 2, "{commands:?}");
        // The second time in reverse, since neither script may depend on their order.
        for command in commands.iter().chain(commands.iter().rev()) {
            let status = std::process::Command::new("sh")
                .args(["-c", &command.replace(" /etc/", " ./etc/")])
                .current_dir(&root.0)
                .env("TOPOPATCH_ROOT", root.0.path())
                .status();
            assert!(status.unwrap().success(), "{command}");
        }
        root
    }

    fn path(&self, absolute: &str) -> std::path::PathBuf {
        self.0.path().join(absolute.trim_start_matches('/'))
    }

    fn read(&self, absolute: &str) -> String {
        std::fs::read_to_string(self.path(absolute)).unwrap()
    }
}

/// Each run would add a line to `/etc/hosts`, and kubeadm would meet a second `mode` key.
#[test]
fn edits_on_the_node_are_made_once() {
    let config =
        "kind: InitConfiguration\n---\nmode: ipvs\nkind: KubeProxyConfiguration\na:\n  mode: b\n";
    let root = Root::after_two_boots(&[(Root::INIT, config)]);
    assert_eq!(root.read("/etc/hosts"), "\n127.0.0.1 kubernetes\n");
    assert_eq!(
        root.read(Root::INIT),
        "kind: InitConfiguration\n---\nkind: KubeProxyConfiguration\nmode: nftables\na:\n  mode: b\n"
    );
}

/// kube-vip would take the node for the first one, and be given a kubeconfig that it lacks.
#[test]
fn a_joining_node_gets_no_init_configuration() {
    let join = "/run/kubeadm/kubeadm-join-config.yaml";
    let root = Root::after_two_boots(&[(join, "kind: JoinConfiguration\n")]);
    assert!(!root.path(Root::INIT).exists());
    assert_eq!(root.read(join), "kind: JoinConfiguration\n");
    assert_eq!(root.read(KUBE_VIP), "path: /etc/kubernetes/admin.conf\n");
}

/// cloud-init would fail on the Go template, or kube-vip announce its text as an address.
#[test]
fn an_unrendered_kube_vip_manifest_is_removed() {
    let kubeadm = patched("{}", with_file(KUBE_VIP, "value: '{{ .Address }}'"));
    assert_eq!(matching(&kubeadm["files"], "path", KUBE_VIP).len(), 0);
}

/// The handler would crash, or leave the endpoint unserved.
#[test]
fn an_unknown_virtual_ip_provider_is_refused() {
    let config = endpoint("192.0.2.1", &json!({"provider": "Keepalived"}));
    assert_refused(&config, with_file(KUBE_VIP, "a"), "virtualIP.provider");
}

/// CoreDNS would move, and machines roll, before a held upgrade does.
#[test]
fn core_dns_follows_the_control_plane_and_not_the_target_version() {
    let kubeadm = patched("dns: {coreDNS: {}}", json!({}));
    let dns = &kubeadm["clusterConfiguration"]["dns"];
    assert_eq!(dns, &json!({"imageTag": "v1.12.0"}));
}

/// Any other byte, or any other order of a list, replaces every control plane machine.
#[test]
fn equal_input_gives_equal_bytes() {
    let mut keys = [
        "podSecurityAdmission: {enforce: baseline}",
        "encryptionAtRest: {}",
        "kubeProxy: {mode: nftables}",
    ];
    let mut names = ["a.test", "b.test"];
    let mut args = ["v", "profiling"].map(|name| json!({"name": name, "value": "0"}));
    let mut bytes = || {
        keys.reverse();
        names.reverse();
        args.reverse();
        let config = format!("{}\nextraAPIServerCertSANs: {names:?}", keys.join("\n"));
        let class = json!({"clusterConfiguration": {"apiServer": {"extraArgs": args}}});
        patched_spec(&config, class).to_string()
    };
    assert_eq!(bytes(), bytes());
}
