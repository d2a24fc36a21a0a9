//! `topopatch test`.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;
use std::process::Command;

use crate::support::{CLASS, CLUSTER, Folder, NUTANIX_CLASS, NUTANIX_CLUSTER, Ran, edited};

const CONFIG: &str = "topopatch-test.toml";
const OBJECTS: &str = "cluster.yaml.expected-objects";
const FINDINGS: &str = "cluster.yaml.expected-findings";

impl Folder {
    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path().join(name)).unwrap()
    }

    fn has(&self, name: &str) -> bool {
        self.path().join(name).exists()
    }

    fn contents(&self) -> BTreeMap<PathBuf, Vec<u8>> {
        let paths = fs::read_dir(self.path())
            .unwrap()
            .map(|e| e.unwrap().path());
        paths.map(|p| (p.clone(), fs::read(p).unwrap())).collect()
    }

    /// Asserts the exit code, and that stdout holds each of `parts`.
    #[track_caller]
    fn test(&self, arguments: &str, code: i32, parts: &[&str]) -> String {
        let ran = self.run(format!("test {arguments}").trim_end());
        assert_eq!(ran.code, code, "{}{}", ran.stdout, ran.stderr);
        for part in parts {
            assert!(ran.stdout.contains(part), "no {part:?} in\n{}", ran.stdout);
        }
        ran.stdout
    }
}

fn recorded(cluster: &str) -> Folder {
    let folder = Folder::with(CLASS, cluster);
    folder.test("--update", 0, &["updated cluster.yaml"]);
    folder
}

fn misspelt() -> String {
    edited(CLUSTER, "racks", "rakcs")
}

#[test]
fn our_classes_and_examples_give_what_is_expected() {
    let mut command = Command::new(env!("CARGO_BIN_EXE_topopatch"));
    command.current_dir(env!("CARGO_MANIFEST_DIR"));
    command.args(["test", "examples"]);
    command.args(std::env::var_os("UPDATE_GOLDENS").map(|_| "--update"));
    let Ran { code, stdout, .. } = Ran::of(&mut command);
    assert_eq!(
        code, 0,
        "{stdout}Run `UPDATE_GOLDENS=1 cargo test` and review the change."
    );
    // An example outside every suite would be passed over.
    for example in glob::glob(concat!(env!("CARGO_MANIFEST_DIR"), "/examples/*/*.yaml")).unwrap() {
        let example = example.unwrap();
        let name = example.strip_prefix(env!("CARGO_MANIFEST_DIR")).unwrap();
        assert!(
            stdout.contains(name.to_str().unwrap()),
            "{name:?} is no case"
        );
    }
}

#[test]
fn expected_objects_are_what_render_prints_and_do_not_disturb_it() {
    let folder = recorded(CLUSTER);
    assert_eq!(
        folder.test("", 0, &[]),
        "ok      cluster.yaml\n\n1 passed\n"
    );
    assert!(!folder.has(FINDINGS));
    let rendered = folder.write(CONFIG, "").run("render -f .");
    assert_eq!(
        (rendered.stdout, rendered.stderr),
        (folder.read(OBJECTS), String::new())
    );
}

#[test]
fn a_failure_shows_the_field_its_cause_and_the_machines_and_writes_nothing() {
    let folder = Folder::with(NUTANIX_CLASS, NUTANIX_CLUSTER);
    folder.write(CONFIG, "[env]").test("--update", 0, &[]);
    folder.write("cluster.yaml", &edited(NUTANIX_CLUSTER, "16Gi", "32Gi"));
    let before = folder.contents();
    let parts = [
        "FAILED  cluster.yaml: the objects differ, which would replace 2 machines\n",
        "MachineDeployment md-0: 2 machines replaced",
        "- 16Gi\n      + 32Gi\n",
        "by generator machine-details, from workerConfig.nutanix.machineDetails.memorySize",
        "\n1 failed\n",
    ];
    folder.test("", 1, &parts);
    assert_eq!(folder.contents(), before);

    folder.write("cluster.yaml", NUTANIX_CLUSTER);
    folder.write(CONFIG, "env.WORKER_MACHINE_COUNT = '5'");
    folder.test("--update", 0, &["would replace no machine", "md-0: scaled"]);
    folder.test(
        "",
        0,
        &["generators of ClusterClass topopatch-nutanix-v2: "],
    );
}

#[test]
fn a_difference_that_cluster_api_ignores_fails_too() {
    let folder = recorded(CLUSTER);
    folder.write("cluster.yaml", &edited(CLUSTER, "racks: 2", "racks: 3"));
    let field = "Cluster spec.topology.variables[0].value.racks\n      - 2\n      + 3\n";
    folder.test("", 1, &["would replace no machine", field]);
}

#[test]
fn expected_findings_outlast_moved_lines_and_other_words() {
    let folder = recorded(&misspelt());
    let line = "error[schema-violation] Cluster edge, spec.topology.variables.site.value.rakcs\n";
    assert_eq!(
        folder.read(FINDINGS),
        format!("# unknown field \"rakcs\"\n{line}")
    );
    assert!(!folder.has(OBJECTS));
    folder.write("cluster.yaml", &format!("# A comment\n\n{}", misspelt()));
    folder.write(FINDINGS, &format!("# Other words\n\n{line}"));
    folder.test("", 0, &[]);

    folder.write("cluster.yaml", &edited(CLUSTER, "racks", "rack"));
    let parts = [
        "1 new finding; 1 finding gone",
        "--> cluster.yaml:14",
        "no longer found: error[",
    ];
    folder.test("", 1, &parts);
}

#[test]
fn a_warning_is_expected_beside_the_objects() {
    let folder = recorded(CLUSTER);
    folder.write(
        "cluster.yaml",
        &format!("{CLUSTER}    - {{name: unread, value: a}}\n"),
    );
    folder.test("", 1, &["warning[unused-variable]"]);
    folder.test("--update", 0, &[]);
    assert!(
        folder.has(OBJECTS)
            && folder
                .read(FINDINGS)
                .contains("\nwarning[unused-variable] ")
    );
}

#[test]
fn an_update_removes_what_is_stale() {
    let folder = recorded(CLUSTER);
    folder.write("cluster.yaml", &misspelt());
    folder.write("gone.yaml.expected-objects", "{}");
    folder.write("notes.expected-objects", "not ours");
    let parts = [
        "it is now refused",
        "ERROR   gone.yaml.expected-objects: it has no case",
    ];
    folder.test("", 1, &parts);
    folder.test("--update", 0, &["1 updated, 1 removed"]);
    assert!(!folder.has(OBJECTS) && !folder.has("gone.yaml.expected-objects"));
    assert!(folder.has("notes.expected-objects"));

    folder.write("cluster.yaml", CLUSTER);
    folder.test("--update", 0, &["it is no longer refused"]);
    assert!(folder.has(OBJECTS) && !folder.has(FINDINGS));
}

#[test]
fn nothing_to_compare_is_an_error() {
    let folder = Folder::with(CLASS, CLUSTER);
    folder.test("", 1, &["ERROR   cluster.yaml: it has no expectations"]);
    assert!(!folder.has(OBJECTS));
    folder.write(FINDINGS, "").test("", 1, &["FAILED"]);
    folder
        .write(OBJECTS, "a: [\n")
        .test("", 1, &["cannot be read"]);
    folder.test("--update", 0, &[]);

    folder
        .run("test nowhere")
        .exits(2, &["cannot read nowhere"]);
    folder
        .write("cluster.yaml", "")
        .run("test --update")
        .exits(2, &["found no case in ."]);
    assert!(folder.has(OBJECTS));
}

#[test]
fn a_case_that_cannot_be_read_stops_an_update() {
    let folder = recorded(CLUSTER);
    folder
        .write("other.yaml", CLUSTER)
        .write("cluster.yaml", "kind: [Cluster\n");
    let before = folder.contents();
    folder
        .run("test --update")
        .exits(2, &["invalid-syntax", "cluster.yaml:1"]);
    assert_eq!(folder.contents(), before);
}

#[test]
fn a_slip_in_the_setup_costs_no_file() {
    let folder = recorded(CLUSTER);
    let stays = |arguments: &str, code, part: &str| {
        let before = folder.contents();
        let ran = folder.run(arguments).exits(code, &[]);
        assert!(format!("{ran:?}").contains(part), "{ran:?}");
        assert_eq!(folder.contents(), before);
    };
    for name in ["cluster.yaml", OBJECTS, CONFIG] {
        stays(&format!("test --junit {name}"), 2, "would overwrite");
    }
    folder.write("other.yaml", CLUSTER);
    for (right, wrong) in [("kind: Cluster", "kind: cluster"), ("x-k8s", "xk8s")] {
        folder.write("cluster.yaml", &edited(CLUSTER, right, wrong));
        stays("test --update", 2, "misspelt-type");
    }
    folder
        .write("cluster.yaml", CLUSTER)
        .write("class.yaml", "");
    stays("test --update", 1, "it has no ClusterClass");
}

#[test]
fn files_as_windows_checks_them_out_pass_and_stay() {
    let script = edited(
        CLASS,
        "    spec: {}",
        "    spec: {script: \"a\\nb\\n\", dos: \"a\\r\\nb\\r\\n\"}",
    );
    let folder = Folder::with(
        &script,
        &format!("{CLUSTER}    - {{name: unread, value: a}}\n"),
    );
    folder
        .write(CONFIG, "# None\nfiles = []\n")
        .test("--update", 0, &[]);
    for name in [OBJECTS, FINDINGS, CONFIG, "class.yaml", "cluster.yaml"] {
        folder.write(
            name,
            &format!("\u{feff}{}", folder.read(name).replace('\n', "\r\n")),
        );
    }
    let before = folder.contents();
    folder.test("--update", 0, &["1 passed"]);
    assert_eq!(folder.contents(), before);
}

#[test]
fn a_config_names_what_cases_share_and_the_nearest_counts() {
    let folder = Folder::with(CLASS, "{{ not for us }}: [");
    let crd = "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, spec: {group: \
               example.com, names: {kind: ExampleCluster}, versions: [{name: v1, schema: \
               {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: \
               {region: {type: string}, tier: {type: string, default: gold}}}}}}}]}}";
    let case = edited(CLUSTER, "north", "${REGION}");
    folder
        .write("crd.yaml", crd)
        .write("a/test.env", "REGION=east")
        .write(
            &format!("a/{CONFIG}"),
            "files = ['../class.yaml']\nenv-files = ['test.env']\ncrds = ['../crd.yaml']",
        )
        .write("a/deep/one.yaml", &case)
        .write("a/two.yml", &case)
        .write(
            &format!("a/b/{CONFIG}"),
            "files = ['../../class.yaml']\nenv = {REGION = 'west'}",
        )
        .write("a/b/three.yaml", &case);
    let mut command = folder.command("test --update");
    Ran::of(command.env("REGION", "ignored")).exits(0, &[]);
    assert!(
        folder
            .read("a/deep/one.yaml.expected-objects")
            .contains("region: east\n  tier: gold")
    );
    assert!(
        folder
            .read("a/b/three.yaml.expected-objects")
            .contains("region: west")
    );

    folder.test("a", 0, &["3 passed"]);
    folder.test("a/deep", 0, &["ok      a/deep/one.yaml\n\n1 passed"]);
    folder.test("a/two.yml", 0, &["ok      a/two.yml\n\n1 passed"]);
    let mut command = folder.command("test one.yaml");
    Ran::of(command.current_dir(folder.path().join("a/deep"))).exits(0, &[]);
}

#[test]
fn a_wrong_config_is_refused_with_its_line() {
    let folder = Folder::with(CLASS, CLUSTER);
    let run = |config| folder.write(&format!("a/{CONFIG}"), config).run("test");
    run("\nfile = []").exits(2, &["topopatch-test.toml:2: unknown field `file`"]);
    run("files = ['../classes']").exits(2, &["cannot read classes"]);
    run("files = ['..']").exits(2, &["cluster.yaml holds Cluster edge"]);
    assert!(
        !run("env.TOKEN = hunter2")
            .exits(2, &[":1: "])
            .stderr
            .contains("hunter2")
    );
}

#[test]
fn what_no_case_exercises_is_listed() {
    let class = edited(
        CLASS,
        "  - name: site\n    def",
        "  - name: site\n    enabledIf: '{{ eq .site.region \"west\" }}'\n    def",
    );
    let folder = Folder::with(&class, CLUSTER);
    folder.write("spare.yaml", &edited(CLASS, "name: small", "name: spare"));
    let parts = [
        "patches of ClusterClass small: site\n",
        "ClusterClass spare, which no case renders",
    ];
    folder.test("--update", 0, &parts);
    folder.write("west.yaml", &edited(CLUSTER, "north", "west"));
    assert!(!folder.test("--update", 0, &parts[1..]).contains(parts[0]));
    assert!(
        !folder
            .test("cluster.yaml", 0, &[])
            .contains("Not exercised")
    );
}

#[test]
fn junit_has_each_outcome_as_text_without_credentials() {
    let folder = recorded(CLUSTER);
    folder
        .write("same.yaml", CLUSTER)
        .write("same.yaml.expected-objects", &folder.read(OBJECTS));
    folder.write("a&<b>.yaml", CLUSTER);
    folder.write(
        "cluster.yaml",
        &edited(CLUSTER, "north", "'<i>http://me:hunter2@host'"),
    );
    let printed = folder.test(
        "--junit out/report.xml",
        1,
        &["1 passed, 1 failed, 1 in error"],
    );
    let xml = folder.read("out/report.xml");
    for part in [
        "tests=\"3\"",
        "failures=\"1\"",
        "errors=\"1\"",
        "a&amp;&lt;b&gt;.yaml",
        "&lt;i&gt;http://***@host",
    ] {
        assert!(xml.contains(part), "no {part} in {xml}");
    }
    assert!(!xml.contains("[0m") && !(xml + &printed).contains("hunter2"));
}
