//! `topopatch init`.

use crate::support::{CLASS, CLUSTER, Folder};

#[test]
fn what_it_writes_renders_and_is_a_golden_test() {
    for provider in ["nutanix", "aws", "eks", "docker"] {
        let folder = Folder::with(CLASS, CLUSTER);
        folder.run(&format!("init {provider} a/b")).exits(0, &[]);
        let objects = folder.run("render --env -f a/b").exits(0, &[]).stdout;
        assert!(objects.contains(&format!("name: topopatch-{provider}\n")));
        folder.run("test a/b").exits(1, &[]);
        folder.run("test --update a/b").exits(0, &[]);
        folder.run("test a/b").exits(0, &[]);
    }
}

#[test]
fn it_writes_nothing_if_a_file_is_in_the_way() {
    let folder = Folder::with(CLASS, CLUSTER);
    folder
        .run("init aws")
        .exits(2, &["cluster.yaml exists already"]);
    let read = |name| std::fs::read_to_string(folder.path().join(name)).ok();
    assert_eq!(read("cluster.yaml").as_deref(), Some(CLUSTER));
    assert_eq!(read("clusterclass.yaml"), None);
}
