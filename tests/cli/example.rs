//! `examples/banner.rs` gets every command with its own variable, generator and rule.

use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::LazyLock;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;

use crate::support::{Folder, Ran, edited};

static BINARY: LazyLock<PathBuf> = LazyLock::new(|| {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.current_dir(env!("CARGO_MANIFEST_DIR"));
    // Build scripts would take these for a changed environment, and run again.
    for (name, _) in std::env::vars_os() {
        let text = name.to_string_lossy();
        if ["CARGO_PKG_", "CARGO_MANIFEST_", "OUT_DIR"]
            .iter()
            .any(|set| text.starts_with(set))
        {
            cargo.env_remove(&name);
        }
    }
    let built = Ran::of(cargo.args([
        "build",
        "--locked",
        "--example=banner",
        "--message-format=json",
    ]));
    let messages = built.exits(0, &[]).stdout;
    let mut messages = messages.lines().map(|line| line.parse::<Value>().unwrap());
    let binary = messages.find_map(|message| message["executable"].as_str().map(PathBuf::from));
    binary.unwrap()
});

const INPUT: &str = "--env -f class.yaml -f cluster.yaml";

fn cluster(banner: &str) -> String {
    let variable = format!("        acme: {{banner: {banner}}}\n        controlPlane:");
    let example = include_str!("../../examples/docker/cluster.yaml");
    edited(example, "        controlPlane:", &variable)
}

fn folder(banner: &str) -> Folder {
    let mut class = include_str!("../../clusterclass/docker/clusterclass.yaml").to_owned();
    for task in ["variables", "patches", "validate"] {
        class = edited(
            &class,
            &format!("docker-{task}-v2"),
            &format!("acme-{task}-v1"),
        );
    }
    Folder::with(&class, &cluster(banner))
}

fn command(folder: &Folder, arguments: &str) -> Command {
    let mut command = Command::new(&*BINARY);
    command
        .current_dir(folder.path())
        .env_clear()
        .args(arguments.split(' '));
    command
}

#[track_caller]
fn prints(folder: &Folder, arguments: &str, code: i32, parts: &[&str]) {
    let ran = Ran::of(&mut command(folder, arguments)).exits(code, &[]);
    let printed = ran.stdout + &ran.stderr;
    for part in parts {
        assert!(printed.contains(part), "no {part:?} in\n{printed}");
    }
}

#[test]
fn renders_and_explains_the_new_variable() {
    let folder = folder("Ask ops@example.com");
    let file = ["path: /etc/motd", "content: Ask ops@example.com"];
    prints(
        &folder,
        &format!("render --deny-warnings {INPUT}"),
        0,
        &file,
    );
    let cause = ["generator acme-motd", "clusterConfig.acme.banner"];
    prints(
        &folder,
        &format!("explain {INPUT} KubeadmControlPlane"),
        0,
        &cause,
    );
    prints(&folder, "explain acme-no-contact", 0, &["whom to write to"]);
    prints(&folder, "schema acme", 0, &["when they log in"]);
    // Without the added handlers, the class is refused and not rendered unpatched.
    folder
        .run(&format!("render {INPUT}"))
        .exits(1, &["acme-variables-v1"]);
}

#[test]
fn the_rule_and_the_schema_refuse_at_the_variables_line() {
    let validate = format!("validate {INPUT}");
    let refusal = ["error[acme-no-contact]", "acme: {banner: Hello}"];
    prints(&folder("Hello"), &validate, 1, &refusal);
    prints(
        &folder("'a@b {{ c }}'"),
        &validate,
        1,
        &["error[schema-violation]"],
    );
}

#[test]
fn diff_and_test_see_a_changed_banner() {
    let folder = folder("a@example.com");
    folder.write("topopatch-test.toml", "env = {}\n");
    prints(&folder, "test --update", 0, &[]);
    prints(&folder, "test", 0, &["1 passed"]);
    folder.write("before.txt", &cluster("a@example.com"));
    folder.write("cluster.yaml", &cluster("b@example.com"));
    let roll = ["replaced", "by generator acme-motd"];
    prints(&folder, "test", 1, &roll);
    let diff = "diff --env -f class.yaml --from before.txt --to cluster.yaml --fail-on roll";
    prints(&folder, diff, 1, &roll);
}

#[test]
fn serves_its_handlers_beside_ours() {
    let folder = folder("a@example.com");
    let mut serve = command(&folder, "serve --listen 127.0.0.1:0");
    let mut server = serve
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    let mut printed = BufReader::new(server.stdout.take().unwrap()).lines();
    let mut field = |key: &str| {
        let value = printed.find_map(|line| Some(line.ok()?.trim().strip_prefix(key)?.to_owned()));
        value.unwrap()
    };
    let (url, authority) = (field("url: "), field("caBundle: "));
    let authority = String::from_utf8(BASE64_STANDARD.decode(authority).unwrap()).unwrap();
    folder.write("ca.crt", &authority);
    // The plain binary knows nothing of the handlers, and plays Cluster API.
    let remote = format!("--extension topopatch={url} --extension-ca ca.crt");
    let ran = folder.run(&format!("render {remote} {INPUT}"));
    server.kill().unwrap();
    server.wait().unwrap();
    assert!(ran.exits(0, &[]).stdout.contains("content: a@example.com"));
}
