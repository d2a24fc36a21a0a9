use std::io::Write;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};

use super::print::{self, Format};
use super::verdict::PartKind;
use super::{Fleet, Part, Verdict, compare, signature};
use crate::base::finding::ObjectId;
use crate::input::report::Report;

/// A Cluster with a control plane of three machines, whose `spec` is merged with `spec`.
fn objects(version: &str, spec: &Value) -> Vec<Value> {
    let mut control_plane = json!({
        "apiVersion": format!("controlplane.cluster.x-k8s.io/{version}"),
        "kind": "KubeadmControlPlane",
        "spec": {
            "version": "v1.34.3",
            "replicas": 3,
            "machineTemplate": {"spec": {"infrastructureRef": {"kind": "T", "name": "t"}}},
            "kubeadmConfigSpec": {"verbosity": 1},
        },
    });
    json_patch::merge(&mut control_plane, &json!({"spec": spec}));
    let reference = json!({"controlPlaneRef": {"kind": "KubeadmControlPlane"}});
    vec![json!({"kind": "Cluster", "spec": reference}), control_plane]
}

fn kubeadm(spec: &Value) -> Vec<Value> {
    objects("v1beta2", &json!({"kubeadmConfigSpec": spec}))
}

fn control_plane(old: &[Value], new: &[Value]) -> Part {
    let mut parts = compare(old, new).into_iter();
    parts.find(|p| p.id.kind == PartKind::ControlPlane).unwrap()
}

/// The change in every format.
fn printed(old: &[Value], new: &[Value]) -> [String; 3] {
    let (mut fleet, id) = (Fleet::default(), ObjectId::of(&Value::Null));
    fleet.add(id, compare(old, new), 0);
    [Format::Text, Format::Json, Format::Markdown].map(|format| {
        let mut text = Vec::new();
        print::write(&fleet, &Report::default(), format, &mut text).unwrap();
        String::from_utf8(text).unwrap()
    })
}

#[test]
fn a_control_plane_rolls_for_all_but_what_upstream_ignores() {
    use Verdict::{Replaced, Updated};
    let join = |settings| json!({"joinConfiguration": settings});
    let gate = |on| json!({"clusterConfiguration": {"featureGates": {"ControlPlaneKubeletLocalMode": on}}});
    let cases = [
        (json!({"format": "cloud-config"}), Updated),
        (json!({"format": "ignition"}), Replaced),
        (json!({"files": []}), Updated),
        (json!({"aFieldOfTheFuture": 1}), Replaced),
        (gate(true), Updated),
        (gate(false), Replaced),
        (join(json!({"controlPlane": {}})), Updated),
        (
            join(json!({"discovery": {"tlsBootstrapToken": "t"}})),
            Updated,
        ),
        (join(json!({"nodeRegistration": {"taints": []}})), Replaced),
        (
            join(json!({"nodeRegistration": {"imagePullPolicy": "IfNotPresent"}})),
            Updated,
        ),
        (
            join(json!({"nodeRegistration": {"imagePullPolicy": "Always"}})),
            Replaced,
        ),
        (
            join(json!({"timeouts": {"controlPlaneComponentHealthCheckSeconds": 9}})),
            Updated,
        ),
        (
            join(json!({"timeouts": {"tlsBootstrapSeconds": 9}})),
            Replaced,
        ),
    ];
    for (spec, verdict) in cases {
        let part = control_plane(&kubeadm(&json!({})), &kubeadm(&spec));
        assert_eq!(part.verdict, verdict, "{spec}");
    }
}

#[test]
fn a_change_to_init_reaches_one_machine_unless_that_passes_for_a_joined_one() {
    let state = |init: &str, join: &str| {
        let [init, join] = [init, join].map(|name| json!({"nodeRegistration": {"name": name}}));
        kubeadm(&json!({"initConfiguration": init, "joinConfiguration": join}))
    };
    let part = control_plane(&state("a", "j"), &state("b", "j"));
    assert_eq!((part.verdict, part.machines), (Verdict::Replaced, Some(1)));
    let part = control_plane(&state("j", "j"), &state("b", "j"));
    assert_eq!(part.verdict, Verdict::Updated);
    let part = control_plane(&state("j", "j"), &state("b", "b"));
    assert_eq!((part.verdict, part.machines), (Verdict::Replaced, Some(3)));
}

#[test]
fn items_are_paired_by_name_and_their_order_counts() {
    let files = |paths: &[&str]| {
        let files: Value = paths.iter().map(|path| json!({"path": path})).collect();
        kubeadm(&json!({"files": files}))
    };
    for (new, field) in [
        (&["/c", "/a", "/b"][..], "files[/c]"),
        (&["/b", "/a"], "files (order)"),
    ] {
        let part = control_plane(&files(&["/a", "/b"]), &files(new));
        let fields: Vec<_> = part.changes.iter().map(|c| c.field.as_str()).collect();
        assert_eq!(fields, [format!("spec.kubeadmConfigSpec.{field}")]);
        assert_eq!(part.verdict, Verdict::Replaced);
    }
}

#[test]
fn api_versions_compare_as_they_convert() {
    let old = json!({
        "rolloutBefore": {"certificatesExpiryDays": 30},
        "kubeadmConfigSpec": {"clusterConfiguration": {
            "apiServer": {"extraArgs": {"b": "", "a": "1"}},
            "networking": {},
            "etcd": {},
        }},
    });
    let new = |names: [&str; 2]| {
        let args =
            names.map(|name| json!({"name": name, "value": if name == "a" { "1" } else { "" }}));
        let spec = json!({
            "rollout": {"before": {"certificatesExpiryDays": 30}},
            "kubeadmConfigSpec": {"clusterConfiguration": {"apiServer": {"extraArgs": args}}},
        });
        control_plane(&objects("v1beta1", &old), &objects("v1beta2", &spec)).verdict
    };
    assert_eq!(new(["a", "b"]), Verdict::Unchanged);
    assert_eq!(new(["b", "a"]), Verdict::Replaced);
}

#[test]
fn no_format_shows_a_credential() {
    let with = |secret: &str| {
        let script = format!(
            "curl -u ops:{secret} x\nexport HTTPS_PROXY=http://ops:{secret}@proxy:3128\n\
             echo root:{secret} | chpasswd\ndocker login -u ops -p {secret}\ntoken: |\n  {secret}\n\
             env:\n- name: DB_PASSWORD\n  value: {secret}\n\
             curl https://x/a?X-Amz-Signature={secret}&b=c https://x/a?sp=r&sig={secret}\n\
             register --activationkey={secret}\n<db><password>{secret}</password></db>\n\
             args:\n- --token\n- {secret}\ncommand: [run, '--token', '{secret}']\n\
             -----BEGIN PRIVATE KEY-----\n{secret}\n-----END PRIVATE KEY-----\nvisible {}\n",
            secret.len()
        );
        let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        gzip.write_all(script.as_bytes()).unwrap();
        let packed = BASE64_STANDARD.encode(gzip.finish().unwrap());
        kubeadm(&json!({
            "users": [{"name": "ops", "passwd": secret}],
            "preKubeadmCommands": [format!("mount -o password={secret}")],
            "clusterConfiguration": {"apiServer": {"extraArgs": [
                {"name": "oidc-client-secret", "value": secret},
            ]}},
            "files": [
                {"path": "/plain", "content": script},
                {"path": "/b64", "encoding": "base64", "content": BASE64_STANDARD.encode(&script)},
                {"path": "/gz", "encoding": "gzip+base64", "content": packed},
                {"path": "/etc/app/token", "content": secret},
                {"path": "/s.yaml", "content": format!("kind: Secret\nstringData:\n  a: {secret}\n")},
            ],
        }))
    };
    let (none, old, new) = (kubeadm(&json!({})), with("hunter2"), with("hunter345"));
    for (old, new) in [(&old, &new), (&none, &new), (&new, &none)] {
        for text in printed(old, new) {
            assert!(!text.contains("hunter"), "{text}");
            assert!(text.matches("visible 9").count() >= 3, "{text}");
        }
    }
    let [text, ..] = printed(&old, &new);
    assert!(text.contains("+ curl -u ops:*** x"), "{text}");
}

#[test]
fn a_lost_line_break_shows() {
    let file = |content| kubeadm(&json!({"files": [{"path": "/a", "content": content}]}));
    let [text, ..] = printed(&file("a\n"), &file("a"));
    assert!(text.contains("+ \\ no line break at the end"), "{text}");
}

#[test]
fn text_from_the_input_stays_text() {
    let hostile = "````\n</details>@all\n::error::x\u{1b}[2J\n";
    let new = kubeadm(&json!({"files": [{"path": hostile, "content": hostile}]}));
    let [text, _, markdown] = printed(&kubeadm(&json!({"files": []})), &new);
    assert!(
        !text.contains("\u{1b}[2J") && !text.contains("\n::"),
        "{text}"
    );
    let pieces: Vec<_> = markdown.split("\n`````").collect();
    assert_eq!(pieces.len(), 3, "{markdown}");
    assert!(pieces[1].contains("@all") && !pieces[0].contains('@') && !pieces[2].contains('@'));
}

#[test]
fn a_comment_fits_whatever_the_fleet() {
    let mut fleet = Fleet::default();
    for number in 0..60 {
        let content = format!("{number} {}\n", "long ".repeat(30)).repeat(200);
        let new = kubeadm(&json!({"files": [{"path": "/a", "content": content}]}));
        let id = ObjectId::of(&json!({"metadata": {"name": format!("c{number}")}}));
        let parts = compare(&kubeadm(&json!({})), &new);
        let signature = signature(&id, &parts);
        fleet.add(id, parts, signature);
    }
    let mut comment = Vec::new();
    print::write(&fleet, &Report::default(), Format::Markdown, &mut comment).unwrap();
    let comment = String::from_utf8(comment).unwrap();
    assert!(comment.len() < 65_536, "{}", comment.len());
    for part in [
        "180 machines replaced",
        "10 more rows",
        "more lines",
        "do not fit",
    ] {
        assert!(comment.contains(part), "{part}");
    }
}
