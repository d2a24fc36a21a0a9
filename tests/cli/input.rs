//! Paths, variables, and input that cannot be used.

use std::fs::File;

use crate::support::{CLASS, CLUSTER, Folder, Ran, edited};

#[test]
fn files_a_folder_and_stdin_give_the_same_result() {
    let folder = Folder::with(CLASS, CLUSTER);
    folder
        .write("all/a/b/class.yml", CLASS)
        .write("all/cluster.YAML", CLUSTER)
        .write("all/values.yaml", "replicas: 1")
        .write("all/notes.txt", "{")
        .write("all/.git/broken.yaml", "{");
    let expected = folder.check("render").exits(0, &[]).stdout;
    let from_folder = folder.run("render --deny-warnings -f all all/cluster.YAML");
    assert_eq!(
        from_folder
            .exits(0, &["notice[skipped-file]", "all/values.yaml"])
            .stdout,
        expected
    );
    let stdin = File::open(folder.path().join("cluster.yaml")).unwrap();
    assert_eq!(
        Ran::of(folder.command("render -f - -f class.yaml").stdin(stdin)).stdout,
        expected
    );
}

#[test]
fn every_unreadable_file_is_reported_and_nothing_else() {
    let folder = Folder::with("a: b: c", CLUSTER);
    folder
        .write("empty/readme.md", "")
        .write("values.yaml", "replicas: 1");
    let ran = folder
        .check("validate -f absent.yaml empty values.yaml")
        .exits(
            2,
            &[
                "cannot read absent.yaml",
                "empty holds no .yaml",
                "class.yaml:1:5",
                "values.yaml:1:1",
            ],
        );
    assert!(!ran.stderr.contains("missing-class"));
}

#[test]
fn an_input_without_a_cluster_passes_only_as_a_class_to_validate() {
    let folder = Folder::with(CLASS, "apiVersion: postgresql.cnpg.io/v1\nkind: Cluster");
    folder
        .check("render")
        .exits(2, &["the input holds no Cluster", "topopatch validate"]);
    folder.check("validate").exits(0, &[]);
    folder
        .run("validate -f cluster.yaml")
        .exits(2, &["no Cluster and no ClusterClass"]);
}

#[test]
fn the_environment_wins_over_env_files_and_is_read_only_when_asked() {
    let folder = Folder::with(CLASS, &edited(CLUSTER, "north", "${A}-${B}"));
    folder
        .write("one.env", "A=one\nB=one")
        .write("two.env", "B=two");
    let region = |flags: &str| {
        let mut command = folder.command(&format!("render -f . -o json{flags}"));
        Ran::of(command.env("A", "env")).object("ExampleCluster")["spec"]["region"].clone()
    };
    assert_eq!(region(""), "${A}-${B}");
    assert_eq!(region(" --env-file one.env --env-file two.env"), "one-two");
    assert_eq!(region(" --env --env-file one.env"), "env-one");
}

#[test]
fn one_error_lists_the_unset_variables_of_every_file() {
    let folder = Folder::with(
        &format!("# ${{C}}\n{CLASS}"),
        &edited(CLUSTER, "north", "${B}${A}${D:=x}"),
    );
    folder
        .check("render --env")
        .exits(2, &["A, B, C have no value", "class.yaml:1:3"]);
}

#[test]
fn an_error_from_a_leftover_variable_says_so() {
    let help = "`${RACKS}` is substituted only with --env or --env-file";
    let with = |racks| Folder::with(CLASS, &edited(CLUSTER, "racks: 2", racks)).check("validate");
    with("racks: ${RACKS:=2}").exits(1, &[help]);
    with("racks: [${RACKS}]").exits(2, &[help]);
}

#[test]
fn a_value_at_the_limit_of_nesting_is_rendered() {
    let nested = |depth| {
        let value = format!("spec: {{a: {}1{}}}", "[".repeat(depth), "]".repeat(depth));
        Folder::with(&edited(CLASS, "spec: {}", &value), CLUSTER).check("render")
    };
    nested(96).exits(0, &[]);
    nested(97).exits(
        2,
        &["input-too-large", "more than 100 levels", "class.yaml:41:"],
    );
    nested(100_000).exits(2, &["input-too-large"]);
}

#[test]
fn a_cluster_with_a_misspelt_type_is_not_passed_over() {
    let cases = [
        (
            "kind: Cluster",
            "kind: cluster",
            "did you mean \"Cluster\"?",
        ),
        ("x-k8s.io", "k8s.io", "did you mean \"cluster.x-k8s.io\"?"),
    ];
    for (right, wrong, help) in cases {
        let clusters = format!(
            "{CLUSTER}---\n{}",
            edited(&edited(CLUSTER, "edge", "b"), right, wrong)
        );
        Folder::with(CLASS, &clusters)
            .check("validate")
            .exits(1, &["misspelt-type", "--> cluster.yaml:1", help]);
    }
}

#[test]
fn a_misspelt_object_of_flux_or_argo_cd_is_an_error() {
    let cases = [
        ("kustomize.toolkit.fluxcd.io/v1", "Kustomisation", 1),
        ("helm.toolkit.flucxd.io/v2", "HelmRelease", 1),
        ("argoproj.io/v1alpha1", "application", 1),
        ("argoproj.io/v1alpha1", "AppProject", 0),
    ];
    for (version, kind, code) in cases {
        let object = format!("{{apiVersion: {version}, kind: {kind}, metadata: {{name: a}}}}");
        let folder = Folder::with(CLASS, CLUSTER);
        let ran = folder
            .write("other.yaml", &object)
            .check("validate -f other.yaml");
        assert_eq!(
            ran.exits(code, &[]).stderr.contains("misspelt-type"),
            code == 1,
            "{kind}"
        );
    }
}
