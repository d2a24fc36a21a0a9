//! How findings are printed.

use serde_json::json;

use crate::support::{CLASS, CLUSTER, Folder, Ran, edited};

fn misspelt() -> Folder {
    Folder::with(CLASS, &edited(CLUSTER, "racks", "rakcs"))
}

#[test]
fn text_reads_like_rustc_and_goes_to_stderr() {
    let ran = misspelt().check("validate").exits(1, &[]);
    assert_eq!(ran.stderr, include_str!("fixtures/misspelt.txt"));
    assert_eq!(ran.stdout, "");
}

#[test]
fn a_valid_input_prints_nothing_but_what_was_not_checked() {
    let ran = Folder::with(CLASS, CLUSTER)
        .check("validate --allow schema-not-checked")
        .exits(0, &[]);
    assert_eq!(ran.stdout + &ran.stderr, "");
}

#[test]
fn json_holds_every_part_of_a_finding() {
    let expected = json!({
        "errors": 1,
        "warnings": 0,
        "findings": [{
            "severity": "error",
            "code": "schema-violation",
            "message": "unknown field \"rakcs\"",
            "help": ["did you mean \"racks\"?"],
            "file": "cluster.yaml",
            "line": 14,
            "column": 9,
            "object": {"kind": "Cluster", "namespace": "default", "name": "edge"},
            "field": "spec.topology.variables.site.value.rakcs",
            "clusters": [],
            "affects": [],
        }],
    });
    assert_eq!(
        misspelt().check("validate -o json").exits(1, &[]).json(),
        expected
    );
}

#[test]
fn json_is_printed_for_unreadable_input_too() {
    let ran = misspelt().run("validate -o json -f absent").exits(2, &[]);
    assert_eq!(ran.json()["findings"][0]["code"], "unreadable-file");
}

#[test]
fn a_fault_of_the_class_is_reported_once_with_its_clusters() {
    let clusters = ["a", "b"]
        .map(|name| edited(CLUSTER, "edge", name))
        .join("---\n");
    let folder = Folder::with(&edited(CLASS, "op: add", "op: replace"), &clusters);
    let ran = folder
        .check("validate")
        .exits(1, &["class.yaml:", "affects: Cluster a, Cluster b"]);
    assert_eq!(ran.stderr.matches("error[").count(), 1);
}

#[test]
fn text_from_the_input_stays_text() {
    let folder = Folder::with(CLASS, "");
    let cluster = edited(
        CLUSTER,
        "name: edge",
        "name: \"a\\n::error::b\\e[2J%0A ##[c]\" # \u{202e}",
    );
    folder.write("x,y:z.yaml", &cluster);
    let annotations = folder.run("validate -f ./ -o github").exits(1, &[]).stdout;
    for line in annotations.lines() {
        assert!(
            line.starts_with("::error file=x%2Cy%3Az.yaml,line=4,col=3,title="),
            "{line}"
        );
    }
    assert!(
        annotations.contains("%0Ain: Cluster a\\n::error::b\\u{1b}[2J%250A ##\\[c]"),
        "{annotations}"
    );

    let text = Ran::of(folder.command("validate -f .").env("CLICOLOR_FORCE", "1")).stderr;
    assert!(text.contains("\\u{202e}"), "{text}");
    for acting in ["\u{1b}[2J", "\u{202e}", "\n::", "##["] {
        assert!(!text.contains(acting), "{text}");
    }
}

#[test]
fn no_color_wins_over_forced_colour() {
    let folder = misspelt();
    let mut command = folder.command("validate -f .");
    assert!(
        Ran::of(command.env("CLICOLOR_FORCE", "1"))
            .stderr
            .contains('\u{1b}')
    );
    assert!(
        !Ran::of(command.env("NO_COLOR", "1"))
            .stderr
            .contains('\u{1b}')
    );
}

#[test]
fn no_format_shows_the_password_of_a_url() {
    let folder = Folder::with(
        CLASS,
        &edited(CLUSTER, "v1.34.3", "https://me:hunter2@host"),
    );
    for format in ["text", "json", "github"] {
        let ran = folder.check(&format!("validate -o {format}")).exits(1, &[]);
        assert!(!format!("{ran:?}").contains("hunter2"), "{ran:?}");
    }
}

#[test]
fn the_column_is_the_files_even_if_the_line_is_cut() {
    let cluster: serde_json::Value =
        serde_saphyr::from_str(&edited(CLUSTER, "racks", "rakcs")).unwrap();
    let line = format!("{}{cluster}", " ".repeat(1000));
    let place = format!("cluster.yaml:1:{}\n", line.find("\"rakcs").unwrap() + 1);
    Folder::with(CLASS, &line)
        .check("validate")
        .exits(1, &[&place, "...\"rakcs\":2..."]);
}
