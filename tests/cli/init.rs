//! `topopatch init`.

use crate::support::{CLASS, CLUSTER, Folder};

fn read(folder: &Folder, name: &str) -> Option<String> {
    std::fs::read_to_string(folder.path().join(name)).ok()
}

#[test]
fn what_it_writes_is_valid_and_passes_its_golden_test() {
    for provider in ["nutanix", "aws", "eks", "docker"] {
        let folder = Folder::with(CLASS, CLUSTER);
        folder
            .run(&format!("init {provider} a/b"))
            .exits(0, &["Next steps:", "kubectl apply -f a/b/"]);
        folder.run("validate --deny-warnings -f a/b").exits(0, &[]);
        folder.run("test a/b").exits(0, &[]);
        let objects = folder.run("render --env -f a/b").exits(0, &[]).stdout;
        assert!(objects.contains(&format!("name: topopatch-{provider}-v2\n")));
    }
}

#[test]
fn flags_give_the_site_and_stay_text() {
    let folder = Folder::with(CLASS, CLUSTER);
    let flags = r#"--name shop --endpoint 10.0.0.50 --prism-central pc.example --prism-element east --subnet a"\b:#c --image golden --storage-container fast"#;
    let said = folder
        .run(&format!("init nutanix shop {flags}"))
        .exits(0, &["Secrets"])
        .stderr;
    assert!(!said.contains("Replace"), "{said}");
    let list: serde_json::Value = folder
        .run("render -o json -f shop")
        .exits(0, &[])
        .stdout
        .parse()
        .unwrap();
    let spec = |kind| {
        &list["items"]
            .as_array()
            .unwrap()
            .iter()
            .find(|o| o["kind"] == kind)
            .unwrap()["spec"]
    };
    assert_eq!(
        spec("NutanixCluster")["controlPlaneEndpoint"]["host"],
        "10.0.0.50"
    );
    assert_eq!(
        spec("NutanixCluster")["prismCentral"]["address"],
        "pc.example"
    );
    assert_eq!(
        spec("NutanixMachineTemplate")["template"]["spec"]["subnet"][0]["name"],
        r#"a"\b:#c"#
    );
    assert_eq!(
        spec("ClusterResourceSet")["resources"][1]["name"],
        "shop-nutanix-ccm"
    );
}

#[test]
fn it_names_the_examples_that_remain() {
    let said = [
        "Replace these example values in a/cluster.yaml: 192.0.2.10, prism.example.com, pe-1, kubernetes, ubuntu-24.04-kube-v1.35.0, default-container.",
    ];
    Folder::with(CLASS, CLUSTER)
        .run("init nutanix a --kubernetes-version 1.35.0")
        .exits(0, &said);
}

#[test]
fn a_cluster_that_cannot_work_is_written_but_is_no_golden_test() {
    let folder = Folder::with(CLASS, CLUSTER);
    folder
        .run("init nutanix a --endpoint 172.20.0.9")
        .exits(1, &["address-in-range", "correct a/cluster.yaml"]);
    assert!(
        read(&folder, "a/cluster.yaml")
            .unwrap()
            .contains("172.20.0.9")
    );
    assert_eq!(read(&folder, "a/cluster.yaml.expected-findings"), None);
}

#[test]
fn it_writes_nothing_for_a_wrong_flag_or_if_a_file_is_in_the_way() {
    let folder = Folder::with(CLASS, CLUSTER);
    folder
        .run("init aws")
        .exits(2, &["cluster.yaml exists already"]);
    folder
        .run("init aws a --subnet b")
        .exits(2, &["--subnet is not a setting of aws"]);
    folder
        .run("init nutanix a --endpoint api")
        .exits(2, &["--endpoint must be an IP address"]);
    assert_eq!(read(&folder, "cluster.yaml").as_deref(), Some(CLUSTER));
    assert_eq!(read(&folder, "clusterclass.yaml"), None);
    assert!(!folder.path().join("a").exists());
}
