//! The README and the manual are true: their sessions run as shown, and their flags and links exist.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use regex::Regex;
use tempfile::TempDir;
use walkdir::WalkDir;

use crate::support::Ran;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");
const BINARY: &str = env!("CARGO_BIN_EXE_topopatch");

/// Each page's path and text.
fn pages() -> Vec<(PathBuf, String)> {
    let docs = WalkDir::new(Path::new(ROOT).join("docs")).sort_by_file_name();
    let paths = docs.into_iter().map(|entry| entry.unwrap().into_path());
    let paths = paths.filter(|path| path.extension().is_some_and(|e| e == "md"));
    let read = |path: PathBuf| (path.clone(), fs::read_to_string(path).unwrap());
    paths
        .chain([Path::new(ROOT).join("README.md")])
        .map(read)
        .collect()
}

fn blocks<'a>(page: &'a str, language: &str) -> Vec<&'a str> {
    let fenced = Regex::new(&format!("(?ms)^ *```{language}\n(.*?)^ *```$")).unwrap();
    let found = fenced.captures_iter(page);
    found.map(|block| block.get(1).unwrap().as_str()).collect()
}

/// A stand-in for the checkout that a session may write to.
fn checkout() -> TempDir {
    let copy = TempDir::new().unwrap();
    let mut command = Command::new("cp");
    command
        .current_dir(ROOT)
        .args(["-R", "clusterclass", "examples"]);
    Ran::of(command.arg(copy.path())).exits(0, &[]);
    copy
}

/// Runs a shell command with the binary under test, and with stderr joined to stdout.
fn run(folder: &Path, command: &str) -> Ran {
    let binaries = Path::new(BINARY).parent().unwrap().display();
    let path = format!("{binaries}:{}", std::env::var("PATH").unwrap());
    let mut shell = Command::new("bash");
    shell.env_clear().env("PATH", path).current_dir(folder);
    Ran::of(shell.args(["-c", &format!("exec 2>&1\n{command}")]))
}

/// Whether `actual` is `shown`, in which a line `...` stands for any lines.
fn is_shown(shown: &[&str], actual: &[&str]) -> bool {
    match shown {
        [] => actual.is_empty(),
        [gap, rest @ ..] if gap.trim() == "..." => {
            (0..=actual.len()).any(|skipped| is_shown(rest, &actual[skipped..]))
        }
        [line, rest @ ..] => actual.first() == Some(line) && is_shown(rest, &actual[1..]),
    }
}

fn lines(text: &str) -> Vec<&str> {
    text.trim_end().lines().map(str::trim_end).collect()
}

#[test]
fn every_session_prints_what_it_shows() {
    // A command goes on after a line that ends in a backslash or a pipe.
    let command = Regex::new(r"\A(?:.*[\\|]\n)*.*\n").unwrap();
    let (mut ran, mut wrong) = (0, Vec::new());
    for (path, page) in pages() {
        let folder = checkout();
        let sessions = format!("\n{}", blocks(&page, "console").concat());
        for step in sessions
            .split("\n$ ")
            .skip(1)
            .map(|step| format!("{step}\n"))
        {
            let (typed, shown) = step.split_at(command.find(&step).unwrap().end());
            let actual = run(folder.path(), typed).stdout;
            if !is_shown(&lines(shown), &lines(&actual)) {
                wrong.push(format!("{}: $ {typed}{actual}", path.display()));
            }
            ran += 1;
        }
    }
    assert!(ran > 0);
    assert!(
        wrong.is_empty(),
        "these print otherwise:\n{}",
        wrong.join("\n")
    );
}

#[test]
fn every_command_and_flag_exists() {
    let call = Regex::new(r"(?m)(?:^|[ (])topopatch ([a-z]+) ((?:[^|;#\n\\]|\\\n)*)").unwrap();
    let flag = Regex::new(r"(?:^|\s)(--[a-z-]+)").unwrap();
    let mut checked = 0;
    for (path, page) in pages() {
        for line in blocks(&page, "(?:sh|yaml)")
            .concat()
            .replace("\\\n", " ")
            .lines()
        {
            let code = line.split('#').next().unwrap();
            let Some(call) = call
                .captures(code)
                .filter(|_| !code.contains("helm ") && !code.contains("kubectl "))
            else {
                continue;
            };
            let has_subcommands = ["rollout", "addons"].contains(&&call[1]);
            let subcommand = call[2]
                .split_whitespace()
                .next()
                .filter(|_| has_subcommands);
            let mut command = Command::new(BINARY);
            let help = Ran::of(command.arg(&call[1]).args(subcommand).arg("--help"));
            assert_eq!(help.code, 0, "{}: {line}", path.display());
            for flag in flag.captures_iter(&call[2]) {
                let mut words = help.stdout.split_whitespace();
                assert!(
                    words.any(|word| *word == flag[1]),
                    "{}: {line}",
                    path.display()
                );
                checked += 1;
            }
        }
    }
    assert!(checked > 0);
}

/// The anchor that GitHub gives a heading.
fn anchor(heading: &str) -> String {
    let kept = heading.trim_start_matches('#').trim().chars();
    let kept = kept.filter(|c| c.is_alphanumeric() || " -_".contains(*c));
    kept.collect::<String>().to_lowercase().replace(' ', "-")
}

#[test]
fn every_link_leads_somewhere() {
    let link = Regex::new(r"\]\(([\w./-]*)(?:#([\w-]+))?\)").unwrap();
    let mut broken = Vec::new();
    for (path, page) in pages() {
        for link in link.captures_iter(&page) {
            let target = match &link[1] {
                "" => path.clone(),
                relative => path.with_file_name(relative),
            };
            let has = |wanted: &str| {
                let text = fs::read_to_string(&target).unwrap();
                text.lines()
                    .any(|l| l.starts_with('#') && anchor(l) == wanted)
            };
            if !target.exists() || link.get(2).is_some_and(|wanted| !has(wanted.as_str())) {
                broken.push(format!("{}: {}", path.display(), &link[0]));
            }
        }
    }
    assert_eq!(broken, [""; 0]);
}

#[test]
fn the_first_command_renders_a_cluster_without_a_warning() {
    let mut readme = include_str!("../../README.md").lines();
    let arguments = readme.find_map(|line| line.strip_prefix("cargo run -- "));
    let command = format!("topopatch {} --deny-warnings", arguments.unwrap());
    let ran = run(Path::new(ROOT), &command).exits(0, &[]);
    assert!(ran.stdout.contains("kind: NutanixCluster\n"));
}

#[test]
fn all_examples_validate_together() {
    let examples = "examples/{aws,docker,eks,nutanix}";
    let command = format!("topopatch validate --env -f clusterclass -f {examples}");
    let ran = run(Path::new(ROOT), &command).exits(0, &[]);
    assert!(!ran.stdout.contains("duplicate-object"), "{}", ran.stdout);
}
