//! Mistakes that would break a node or lose a setting, each through a whole provider.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde_json::{Value, json};

use crate::base::finding::Finding;
use crate::engine::hooks::Extension;
use crate::testing::Fixture;

const KUBEADM: &str = "KubeadmConfigTemplate";
const EKS_CONFIG: &str = "EKSConfigTemplate";
const NODEADM: &str = "NodeadmConfigTemplate";
const DROP_IN: &str = "/etc/systemd/system/containerd.service.d/http-proxy.conf";
const PATCH: &str = "/etc/kubernetes/patches/kubeletconfiguration99+strategic.json";
const EVERYTHING: &str = "
    {clusterConfig: {proxy: {https: 'http://proxy'}, users: [{name: ops}], ntp: {servers: [time]}},
     workerConfig: {taints: [{key: a}], kubeletConfiguration: {maxPods: 60}}}";

static EXTENSION: LazyLock<Extension> = LazyLock::new(|| Extension::new().unwrap());

/// A Cluster with one MachineDeployment. `variables` and the class's `spec` are flow-style YAML.
fn cluster(kind: &str, variables: &str, spec: &str) -> Fixture {
    let provider = if kind == KUBEADM { "generic" } else { "eks" };
    Fixture::parse(&format!(
        "{{provider: {provider}, variables: {variables}, templates: [{{holder: MachineDeployment/a,
          apiVersion: bootstrap.cluster.x-k8s.io/v1beta2, kind: {kind}, spec: {spec}}}]}}"
    ))
}

fn patched(fixture: &Fixture) -> Value {
    let (patched, findings) = fixture.patch(&EXTENSION);
    let patched = patched.unwrap_or_else(|| panic!("{findings:#?}"));
    patched.templates.into_iter().next().unwrap().spec
}

fn with_cluster_config(kind: &str, config: &str, spec: &str) -> Value {
    patched(&cluster(
        kind,
        &format!("{{clusterConfig: {config}}}"),
        spec,
    ))
}

fn with_worker_config(kind: &str, config: &str, spec: &str) -> Value {
    patched(&cluster(kind, &format!("{{workerConfig: {config}}}"), spec))
}

/// The one finding that refuses `variables`.
fn refusal(kind: &str, variables: &str) -> String {
    let (patched, mut findings) = cluster(kind, variables, "{}").patch(&EXTENSION);
    findings.retain(Finding::is_error);
    assert!(patched.is_none(), "{variables} was accepted");
    assert_eq!(findings.len(), 1, "{findings:#?}");
    findings[0].to_string()
}

fn files(spec: &Value) -> impl Iterator<Item = (&str, &str)> {
    let files = spec["files"].as_array().unwrap().iter();
    files.map(|f| (f["path"].as_str().unwrap(), f["content"].as_str().unwrap()))
}

fn file<'a>(spec: &'a Value, path: &str) -> &'a str {
    files(spec).find(|(other, _)| *other == path).unwrap().1
}

fn kubelet_patch(spec: &Value) -> Value {
    serde_json::from_str(file(spec, PATCH)).unwrap()
}

fn patch_of(settings: &str) -> Value {
    let config = format!("{{kubeletConfiguration: {settings}}}");
    kubelet_patch(&with_worker_config(KUBEADM, &config, "{}"))
}

/// The kubelet refuses to start with a limit of 0.
#[test]
fn unlimited_pulls_write_no_limit() {
    let patch = patch_of("{maxParallelImagePulls: 0}");
    assert_eq!(patch["serializeImagePulls"], false);
    assert_eq!(patch.get("maxParallelImagePulls"), None);
}

/// Naming one signal would turn off eviction for full disks.
#[test]
fn other_eviction_signals_keep_their_thresholds() {
    let config = "{kubeletConfiguration: {evictionHard: {memory.available: 1Gi}}}";
    let class = r#"{files: [{path: /etc/kubernetes/patches/kubeletconfiguration+merge.json,
        content: '{"evictionHard": {"nodefs.available": "3%"}}'}]}"#;
    let spec = with_worker_config(KUBEADM, config, class);
    let patches = files(&spec).filter(|(path, _)| path.contains("/kubeletconfiguration"));
    let mut kubelet = json!({});
    for patch in patches.collect::<BTreeMap<_, _>>().values() {
        json_patch::merge(&mut kubelet, &serde_json::from_str(patch).unwrap());
    }
    let expected = json!({
        "memory.available": "1Gi",
        "nodefs.available": "3%",
        "nodefs.inodesFree": "5%",
        "imagefs.available": "15%",
        "imagefs.inodesFree": "5%",
    });
    assert_eq!(kubelet["evictionHard"], expected);

    assert_eq!(
        with_worker_config(EKS_CONFIG, config, "{}")["kubeletExtraArgs"]["eviction-hard"],
        "memory.available<1Gi,nodefs.available<10%,nodefs.inodesFree<5%"
    );
}

/// The kubelet cannot decode a number into this field.
#[test]
fn a_log_size_in_bytes_stays_a_string() {
    let patch = patch_of("{containerLogMaxSize: '1048576'}");
    assert_eq!(patch["containerLogMaxSize"], "1048576");
}

/// A quote would end the assignment, and `%40` would be read as a specifier.
#[test]
fn proxy_values_are_escaped_for_systemd() {
    let spec = with_cluster_config(KUBEADM, r#"{proxy: {http: 'http://a:%40"\@b'}}"#, "{}");
    let line = file(&spec, DROP_IN).lines().nth(1).unwrap();
    assert_eq!(line, r#"Environment="HTTP_PROXY=http://a:%%40\"\\@b""#);
}

/// A line break would add directives to a root service, and a comma an exception to the proxy.
#[test]
fn proxy_values_cannot_add_lines_or_entries() {
    for (proxy, field) in [
        (r#"{https: "http://a\nExecStartPre=/bin/false"}"#, "https"),
        ("{additionalNo: [a, 'b,*']}", "additionalNo[1]"),
    ] {
        let finding = refusal(KUBEADM, &format!("{{clusterConfig: {{proxy: {proxy}}}}}"));
        assert!(
            finding.contains(&format!("proxy.{field}: must not")),
            "{finding}"
        );
    }
}

/// Pasted into the patch, a threshold could set any other field of the kubelet.
#[test]
fn eviction_values_stay_text() {
    let patch = patch_of(r#"{evictionSoft: {pid.available: '1", "readOnlyPort": "1'}}"#);
    assert_eq!(
        patch["evictionSoft"],
        json!({"pid.available": r#"1", "readOnlyPort": "1"#})
    );

    let variables = "{workerConfig: {kubeletConfiguration: {evictionHard: {'a --b': '1'}}}}";
    let finding = refusal(EKS_CONFIG, variables);
    assert!(
        finding.contains("evictionHard: keys must be among"),
        "{finding}"
    );
}

/// Unquoted, each of these would end up as another value or spoil the whole cloud-config.
#[test]
fn user_text_is_quoted_for_yaml() {
    let config = "{users: [{name: 'no', hashedPassword: '*', sudo: 'ALL=(ALL) NOPASSWD: ALL',
        sshAuthorizedKeys: ['ssh-ed25519 AAAA #1']}]}";
    let expected = json!([{
        "name": r#""no""#,
        "passwd": r#""*""#,
        "lockPassword": false,
        "sudo": r#""ALL=(ALL) NOPASSWD: ALL""#,
        "sshAuthorizedKeys": [r#""ssh-ed25519 AAAA #1""#],
    }]);
    for kind in [KUBEADM, EKS_CONFIG, NODEADM] {
        assert_eq!(with_cluster_config(kind, config, "{}")["users"], expected);
    }
}

/// A line break would add keys to the cloud-config, and Jinja would run on the node.
#[test]
fn line_breaks_and_jinja_are_refused_by_field() {
    let places = [
        ("clusterConfig: {users: [{name: TEXT}]}", "users[0].name"),
        (
            "clusterConfig: {users: [{name: a, sudo: TEXT}]}",
            "users[0].sudo",
        ),
        (
            "clusterConfig: {users: [{name: a, hashedPassword: TEXT}]}",
            "users[0].hashedPassword",
        ),
        (
            "clusterConfig: {users: [{name: a, sshAuthorizedKeys: [TEXT]}]}",
            "sshAuthorizedKeys[0]",
        ),
        ("clusterConfig: {ntp: {servers: [TEXT]}}", "ntp.servers[0]"),
        ("clusterConfig: {proxy: {http: TEXT}}", "proxy.http"),
        ("workerConfig: {taints: [{key: TEXT}]}", "taints[0].key"),
        (
            "workerConfig: {taints: [{key: a, value: TEXT}]}",
            "taints[0].value",
        ),
        (
            "workerConfig: {kubeletConfiguration: {evictionHard: {pid.available: TEXT}}}",
            "pid.available",
        ),
    ];
    for (variable, field) in places {
        for text in [r#""a\nb""#, "'{{ a }}'", "'{% a'", "'{#'"] {
            for kind in [KUBEADM, NODEADM] {
                let finding = refusal(kind, &format!("{{{}}}", variable.replace("TEXT", text)));
                assert!(finding.contains(field), "{finding}");
            }
        }
    }
}

/// Replacing the list would lock the class's operators out.
#[test]
fn users_are_merged_by_name() {
    let class = "{users: [{name: a, shell: /bin/sh, sudo: old}, {name: class}]}";
    let spec = with_cluster_config(KUBEADM, "{users: [{name: b}, {name: a, sudo: new}]}", class);
    let expected = json!([
        {"name": "a", "shell": "/bin/sh", "sudo": "new", "lockPassword": true},
        {"name": "class"},
        {"name": "b", "lockPassword": true},
    ]);
    assert_eq!(spec["users"], expected);
}

/// A Node with two taints of one key and effect cannot register.
#[test]
fn taints_are_unique_by_key_and_effect() {
    let class = "{joinConfiguration: {nodeRegistration: {taints:
        [{key: a, value: old, effect: NoSchedule}, {key: a, effect: NoExecute}]}}}";
    let spec = with_worker_config(KUBEADM, "{taints: [{key: a, value: new}]}", class);
    let expected = json!([
        {"key": "a", "value": "new", "effect": "NoSchedule"},
        {"key": "a", "effect": "NoExecute"},
    ]);
    assert_eq!(
        spec["joinConfiguration"]["nodeRegistration"]["taints"],
        expected
    );
}

/// The kubelet keeps only the last flag, which would lose the class's taints.
#[test]
fn eks_taints_share_one_flag_with_the_class() {
    let class = "{kubelet: {flags: ['--register-with-taints=a=old:NoSchedule,b:NoExecute']}}";
    let flags = |taints| with_worker_config(NODEADM, taints, class)["kubelet"]["flags"].take();
    assert_eq!(
        flags("{taints: [{key: a}, {key: c}]}"),
        json!(["--register-with-taints=a:NoSchedule,b:NoExecute,c:NoSchedule"])
    );
    assert_eq!(
        flags("{taints: []}"),
        json!(["--register-with-taints=a=old:NoSchedule,b:NoExecute"])
    );
}

/// The nodes of a pool would boot without their proxy and their users.
#[test]
fn every_holder_of_every_kind_gets_the_same_settings() {
    for kind in [KUBEADM, EKS_CONFIG, NODEADM] {
        let mut fixture = cluster(kind, EVERYTHING, "{future: kept}");
        let deployment = patched(&fixture);
        assert_eq!(deployment["users"][0]["name"], "ops");
        assert_eq!(deployment["ntp"]["servers"][0], "time");
        assert_eq!(deployment["future"], "kept");
        for holder in ["MachinePool/a", "FutureSet/a"] {
            fixture.templates[0].holder = holder.to_owned();
            assert_eq!(patched(&fixture), deployment, "{kind} of {holder}");
        }
    }
}

/// A class that still uses v1beta1 would silently get nothing.
#[test]
fn v1beta1_gets_the_same_settings() {
    let old = patched(&Fixture::parse(&format!(
        "{{provider: generic, variables: {EVERYTHING}, templates: [{{holder: MachinePool/a,
          apiVersion: bootstrap.cluster.x-k8s.io/v1beta1, kind: {KUBEADM}, spec: {{}}}}]}}"
    )));
    assert_eq!(old, patched(&cluster(KUBEADM, EVERYTHING, "{}")));
}

/// A running containerd would never see the drop-in.
#[test]
fn eks_nodes_get_the_proxy_and_restart_containerd() {
    for (kind, commands) in [
        (EKS_CONFIG, "preBootstrapCommands"),
        (NODEADM, "preNodeadmCommands"),
    ] {
        let spec = with_cluster_config(kind, "{proxy: {https: 'http://proxy'}}", "{}");
        assert!(file(&spec, DROP_IN).contains("\"HTTPS_PROXY=http://proxy\""));
        assert_eq!(
            spec[commands],
            json!(["systemctl daemon-reload && systemctl try-restart containerd || exit 1"])
        );
    }
}

/// The limit stands in `clusterConfig`, and would reach the control plane alone.
#[test]
fn the_deprecated_pull_limit_reaches_workers_that_have_none() {
    for (own, expected) in [("{}", 3), ("{maxParallelImagePulls: 7}", 7)] {
        let variables = format!(
            "{{clusterConfig: {{maxParallelImagePullsPerNode: 3}},
               workerConfig: {{kubeletConfiguration: {own}}}}}"
        );
        let spec = patched(&cluster(KUBEADM, &variables, "{}"));
        assert_eq!(kubelet_patch(&spec)["maxParallelImagePulls"], expected);
    }
}

/// kubeadm reads no patch unless it is told where they are.
#[test]
fn kubelet_patches_go_where_kubeadm_looks() {
    let config = "{kubeletConfiguration: {maxPods: 60}}";
    for (class, directory) in [
        ("{}", "/etc/kubernetes/patches"),
        ("{joinConfiguration: {patches: {directory: /opt}}}", "/opt"),
    ] {
        let spec = with_worker_config(KUBEADM, config, class);
        assert_eq!(spec["joinConfiguration"]["patches"]["directory"], directory);
        let path = format!("{directory}/kubeletconfiguration99+strategic.json");
        assert!(file(&spec, &path).contains("maxPods"));
    }
}

/// The AWS provider renders an empty string as a null key, and no taints as a flag with no value.
#[test]
fn unset_fields_and_empty_taints_are_left_out() {
    let variables = "{clusterConfig: {users: [{name: a}]}, workerConfig: {taints: []}}";
    for kind in [EKS_CONFIG, NODEADM] {
        let spec = patched(&cluster(kind, variables, "{}"));
        assert_eq!(
            spec,
            json!({"users": [{"name": "a", "lockPassword": true}]})
        );
    }
}

/// The live Cluster has no `infrastructureRef` at first, so following it would roll new machines.
#[test]
fn no_proxy_follows_the_request_alone() {
    let fixture = Fixture::parse(&format!(
        "{{provider: generic, variables: {{clusterConfig: {{proxy: {{http: 'http://proxy'}}}}}},
          builtin: {{network: {{pods: [10.0.0.0/24], serviceDomain: corp}}}},
          templates: [
            {{holder: MachineDeployment/a, apiVersion: bootstrap.cluster.x-k8s.io/v1beta2,
              kind: {KUBEADM}, spec: {{}}}},
            {{holder: Cluster, apiVersion: infrastructure.cluster.x-k8s.io/v1beta2,
              kind: AWSClusterTemplate, spec: {{}}}}]}}"
    ));
    assert_eq!(
        file(&patched(&fixture), DROP_IN).lines().last().unwrap(),
        "Environment=\"no_proxy=localhost,127.0.0.1,10.0.0.0/24,10.0.0.0-10.0.0.255,kubernetes,\
         kubernetes.default,.svc,.svc.corp,.svc.corp.,169.254.169.254,.elb.amazonaws.com\""
    );
}

/// Findings reach the log and the Cluster's conditions.
#[test]
fn findings_hold_no_password() {
    let long = "x".repeat(2048);
    for text in ["hunter2{{".to_owned(), format!("hunter2{long}")] {
        for config in [
            format!("{{proxy: {{http: 'http://me:{text}@proxy'}}}}"),
            format!("{{users: [{{name: a, hashedPassword: '{text}'}}]}}"),
        ] {
            let finding = refusal(KUBEADM, &format!("{{clusterConfig: {config}}}"));
            assert!(!finding.contains("hunter2"), "{finding}");
        }
    }
}

/// Quoted, `false` would be a sudoers line that stops sudo from working for everyone.
#[test]
fn the_sudo_rule_false_gives_no_rule() {
    let spec = with_cluster_config(KUBEADM, "{users: [{name: a, sudo: 'false'}]}", "{}");
    assert_eq!(spec["users"], json!([{"name": "a", "lockPassword": true}]));
}

/// The API server would refuse the Node, so the machine would never join.
#[test]
fn a_taint_has_a_qualified_name_and_a_label_value() {
    let long = "a".repeat(64);
    let keys = ["a/b/c", "dedicated-", "/a", "a/", "Example.com/a", &long];
    let keys = keys.map(|key| (format!("{{key: '{key}'}}"), "taints[0].key"));
    let values = ["x/y", "-x"].map(|v| (format!("{{key: a, value: '{v}'}}"), "taints[0].value"));
    for (taint, field) in keys.into_iter().chain(values) {
        let finding = refusal(KUBEADM, &format!("{{workerConfig: {{taints: [{taint}]}}}}"));
        assert!(finding.contains(field), "{finding}");
    }
    let spec = with_worker_config(NODEADM, "{taints: [{key: a.io/B_c, value: D.e}]}", "{}");
    assert_eq!(
        spec["kubelet"]["flags"][0],
        "--register-with-taints=a.io/B_c=D.e:NoSchedule"
    );
}

/// One line that sudo cannot parse can cost every user their rule.
#[test]
fn a_sudo_rule_written_as_yaml_is_refused() {
    for rule in ["[ALL=(ALL) ALL]", " \"ALL=(ALL) ALL\"", "'ALL=(ALL) ALL'"] {
        let variables = json!({"clusterConfig": {"users": [{"name": "a", "sudo": rule}]}});
        let finding = refusal(KUBEADM, &variables.to_string());
        assert!(
            finding.contains("users[0].sudo") && finding.contains("help:"),
            "{finding}"
        );
    }
}

/// The API server would refuse the bootstrap object long after the Cluster was accepted.
#[test]
fn an_ssh_key_is_neither_blank_nor_too_long_once_quoted() {
    let config = |key: &str| json!({"users": [{"name": "a", "sshAuthorizedKeys": [key]}]});
    let refused = |key: &str| refusal(KUBEADM, &json!({"clusterConfig": config(key)}).to_string());
    assert!(refused(" \n").contains("sshAuthorizedKeys[0]"));
    let key = "k".repeat(2045);
    assert!(refused(&format!("{key} #1")).contains("2050 characters"));
    let spec = with_cluster_config(KUBEADM, &config(&format!("{key} me")).to_string(), "{}");
    assert_eq!(
        spec["users"][0]["sshAuthorizedKeys"][0],
        format!("{key} me")
    );
}

/// The class's flag would hide the patch, and leave the node with no threshold for memory.
#[test]
fn automatic_reservations_add_their_threshold_to_the_flag_of_the_class() {
    let config = "{kubeletConfiguration: {automaticReservations: {profile: CapacityTiered}}}";
    let join = |flag| json!({"kubeletExtraArgs": [{"name": "eviction-hard", "value": flag}]});
    for (of_class, expected) in [
        (
            "nodefs.available<0%",
            "nodefs.available<0%,memory.available<100Mi",
        ),
        ("memory.available<1Gi", "memory.available<1Gi"),
    ] {
        let class = json!({"joinConfiguration": {"nodeRegistration": join(of_class)}});
        let spec = with_worker_config(KUBEADM, config, &class.to_string());
        let flags = &spec["joinConfiguration"]["nodeRegistration"]["kubeletExtraArgs"];
        assert_eq!(flags, &join(expected)["kubeletExtraArgs"]);
    }
}
