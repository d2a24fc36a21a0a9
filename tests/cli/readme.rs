//! The README's commands do what it says.

use std::process::Command;

use crate::support::Ran;

const README: &str = include_str!("../../README.md");

/// Runs a shell command in the checkout, with `topopatch` standing for the binary under test.
fn run(command: &str) -> Ran {
    let script = format!("topopatch() {{ \"$BINARY\" \"$@\"; }}; {command}");
    let mut shell = Command::new("sh");
    shell
        .env_clear()
        .env("PATH", std::env::var_os("PATH").unwrap());
    shell.env("BINARY", env!("CARGO_BIN_EXE_topopatch"));
    Ran::of(
        shell
            .current_dir(env!("CARGO_MANIFEST_DIR"))
            .args(["-c", &script]),
    )
}

#[test]
fn the_first_command_renders_a_cluster_without_a_warning() {
    let arguments = README
        .lines()
        .find_map(|line| line.strip_prefix("cargo run -- "));
    let ran = run(&format!("topopatch {}", arguments.unwrap())).exits(0, &[]);
    assert_eq!(ran.stderr, "");
    assert!(ran.stdout.contains("kind: NutanixCluster\n"));
}

#[test]
fn the_mistake_is_reported_as_shown() {
    let (_, session) = README.split_once("```console\n$ ").unwrap();
    let (command, rest) = session.split_once('\n').unwrap();
    let (shown, _) = rest.split_once("```").unwrap();
    assert_eq!(run(command).exits(1, &[]).stderr, shown);
}

#[test]
fn all_examples_validate_together() {
    run("topopatch validate --env -f clusterclass -f examples").exits(0, &[]);
    let ran = run("topopatch render --env -f clusterclass -f examples");
    assert!(!ran.stderr.contains("duplicate-object"), "{}", ran.stderr);
}
