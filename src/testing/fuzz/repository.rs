//! The objects of Flux and Argo CD.

use std::fs;

use serde_json::Value;

use super::{damage, fuzz};
use crate::base::json::items;
use crate::base::yaml;
use crate::input::repository::{MISSING_PROGRAM, Reader};

const OBJECTS: &str = "
- apiVersion: kustomize.toolkit.fluxcd.io/v1
  kind: Kustomization
  metadata: {name: a, namespace: flux-system}
  spec:
    path: ./plain
    sourceRef: {kind: GitRepository, name: flux-system}
    targetNamespace: team
    commonMetadata: {labels: {a: b}}
    patches: [{patch: '[{op: add, path: /data/b, value: c}]', target: {kind: ConfigMap}}]
    postBuild: {substitute: {A: b}, substituteFrom: [{kind: ConfigMap, name: values, optional: true}]}
- apiVersion: helm.toolkit.fluxcd.io/v2
  kind: HelmRelease
  metadata: {name: a, namespace: flux-system}
  spec:
    chart: {spec: {chart: ./chart, sourceRef: {kind: GitRepository, name: flux-system}, valuesFiles: [chart/values.yaml]}}
    values: {a: [b]}
    valuesFrom: [{kind: ConfigMap, name: values, valuesKey: A, targetPath: a.b}]
- apiVersion: argoproj.io/v1alpha1
  kind: Application
  metadata: {name: a}
  spec:
    destination: {namespace: team}
    sources:
    - {repoURL: 'https://git.example.com/a', path: plain, directory: {recurse: true, include: '{*.yaml,*.yml}'}}
    - {repoURL: 'https://git.example.com/a', path: chart, helm: {valueFiles: [values.yaml], parameters: [{name: a, value: b}]}}
";

const VALUES: &str = "{apiVersion: v1, kind: ConfigMap, metadata: {name: values, namespace: flux-system}, data: {A: b}}";

#[test]
fn objects_that_point_to_folders() {
    let (sound, root) = (
        yaml::value_from_str(OBJECTS).unwrap(),
        tempfile::tempdir().unwrap(),
    );
    for (path, content) in [
        (".git/HEAD", "ref: refs/heads/main"),
        ("plain/map.yaml", VALUES),
        (
            "chart/Chart.yaml",
            "{apiVersion: v2, name: a, version: 1.0.0}",
        ),
        ("chart/values.yaml", "{}"),
        ("flux/values.yaml", VALUES),
    ] {
        let path = root.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }
    let make = |rng: &mut fastrand::Rng| {
        let mut object: Value = rng.choice(items(&sound)).unwrap().clone();
        damage::tree(&mut object["spec"], rng);
        object.to_string().into_bytes()
    };
    // Whether kustomize and helm are installed makes no difference to how an object is read.
    fuzz(200, make, move |bytes| {
        let (folder, mut problems) = (root.path().join("flux"), Vec::new());
        fs::write(folder.join("object.yaml"), bytes).unwrap();
        let sources = Reader::default().read(&[folder], &mut problems).sources;
        problems
            .iter()
            .all(|problem| *problem.code == MISSING_PROGRAM)
            && !sources.is_empty()
            && sources.iter().all(|source| source.gap.is_none())
    });
}
