use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::*;
use crate::base::diff::align::identity;
use crate::base::yaml;
use crate::engine::hooks::Extension;
use crate::testing::{edit, example};

const KUBEADM: &str = "spec.kubeadmConfigSpec";
const MACHINE: &str = "spec.template.spec";

fn yaml(text: &str) -> Value {
    yaml::value_from_str(text).unwrap()
}

fn registered(objects: &[Value]) -> Registered {
    Registered::new(Extension::new().unwrap(), BTreeMap::new(), objects)
}

fn blamed(objects: &[Value], crds: &[Value]) -> Blame {
    record(objects, crds, &registered(objects), Random::Alike, |_| true).remove(0)
}

fn toy() -> Vec<Value> {
    let base = yaml(include_str!("../../../tests/fixtures/topology/base.yaml"));
    serde_json::from_value(base).unwrap()
}

impl Blame {
    /// The last object of `kind`, which of two machine templates is the workers'.
    fn last(&self, kind: &str) -> &Blamed {
        let mut objects = self.objects.iter();
        objects.rfind(|b| b.object["kind"] == kind).unwrap()
    }
}

impl Blamed {
    /// The edits of the fields at `path`, each as `<value> by <cause>`.
    fn story(&self, path: &str) -> Vec<String> {
        let fields = self.fields.iter().filter(|f| f.path.to_string() == path);
        let line = |edit: &Edit| match &edit.value {
            Some(value) => format!("{value} by {}", edit.cause),
            None => format!("removed by {}", edit.cause),
        };
        fields.flat_map(|f| &f.history).map(line).collect()
    }

    /// The causes of the entry called `name` in the list at `path`.
    fn of_entry(&self, path: &str, name: &str) -> Vec<String> {
        let list = FieldPath::from(path);
        let mut entries = list.find(&self.object).unwrap().as_array().unwrap().iter();
        let index = entries.position(|entry| identity(entry).unwrap().1 == name);
        let causes = self.causes(&list.index(index.unwrap()));
        causes.iter().map(ToString::to_string).collect()
    }
}

#[test]
fn every_field_of_every_example_ends_in_its_rendered_value() {
    let names = [
        "nutanix/air-gapped",
        "nutanix/hardened",
        "aws/cluster",
        "eks/cluster",
    ];
    for objects in names.map(example) {
        let extensions = registered(&objects);
        let mut rendered = simulator::render(&objects, &[], &extensions)
            .clusters
            .remove(0);
        extensions.add_made(&mut rendered);
        let blame = blamed(&objects, &[]);
        assert_eq!(blame.objects.len(), rendered.objects.len());
        for (blamed, object) in blame.objects.iter().zip(&rendered.objects) {
            let mut rebuilt = Value::Null;
            for field in &blamed.fields {
                let last = field.history.last().unwrap();
                // The generators account for all that our handler returned.
                assert!(
                    !matches!(last.cause.author, Author::Extension(_)),
                    "{field:?}"
                );
                let Some(value) = &last.value else { continue };
                let steps = field.path.segments().iter();
                *steps.fold(&mut rebuilt, |node, step| match step {
                    Segment::Key(key) => &mut node[key],
                    Segment::Index(index) => {
                        let mut items = node.as_array().cloned().unwrap_or_default();
                        items.resize(items.len().max(index + 1), Value::Null);
                        *node = items.into();
                        &mut node[index]
                    }
                }) = value.clone();
            }
            assert_eq!(rebuilt, *object);
        }
    }
}

#[test]
fn a_generator_names_the_very_field_that_it_read() {
    let blame = blamed(&example("nutanix/cluster"), &[]);
    let story = |field| {
        blame
            .last("NutanixMachineTemplate")
            .story(&format!("{MACHINE}.{field}"))
    };
    let template = "by template topopatch-nutanix-v2-worker";
    let ours = "by generator machine-details, from workerConfig.nutanix.machineDetails";
    assert_eq!(
        story("memorySize"),
        [
            format!("\"4Gi\" {template}"),
            format!("\"16Gi\" {ours}.memorySize")
        ]
    );
    // Written again with the value that it had.
    assert_eq!(
        story("vcpusPerSocket"),
        [format!("1 {template}"), format!("1 {ours}.vcpusPerSocket")]
    );
    // Three fields hold this word, and none takes another alone.
    assert_eq!(
        story("subnet[0].type"),
        [format!("\"name\" {ours}.subnets[0].type")]
    );
    assert_eq!(
        story("image.type")[1],
        format!("\"name\" {ours}.image.type")
    );

    let url = "by generator prism-central, from clusterConfig.nutanix.prismCentralEndpoint.url";
    let story = |field| blame.last("NutanixCluster").story(field);
    assert_eq!(story("spec.prismCentral.port"), [format!("9440 {url}")]);
    assert_eq!(
        story("spec.prismCentral.address"),
        [format!("\"prism.example.com\" {url}")]
    );
}

#[test]
fn a_constant_is_put_down_to_the_part_of_the_variable_that_asks_for_it() {
    let blame = blamed(&example("nutanix/air-gapped"), &[]);
    let files = format!("{KUBEADM}.files");
    let causes = |path| blame.last("KubeadmControlPlane").of_entry(&files, path);
    assert_eq!(
        causes("/etc/topopatch/configure-for-kube-vip.sh"),
        ["generator kube-vip, from clusterConfig.nutanix.controlPlaneEndpoint.virtualIP"]
    );
    let host = "generator registry-mirrors, from clusterConfig.globalImageRegistryMirror.url";
    assert!(causes("/etc/containerd/certs.d/registry.example.com/ca.crt").contains(&host.into()));
}

#[test]
fn sorting_arguments_takes_no_credit() {
    let blame = blamed(&example("nutanix/cluster"), &[]);
    let plane = blame.last("KubeadmControlPlane");
    let arguments = format!("{KUBEADM}.clusterConfiguration.apiServer.extraArgs");
    let authors = |name| plane.of_entry(&arguments, name);
    assert_eq!(authors("audit-log-maxage"), ["generator audit-policy"]);
    assert_eq!(authors("profiling"), ["template topopatch-nutanix-v2"; 2]);
    let edits = plane.fields.iter().flat_map(|field| &field.history);
    let sorter = Author::Generator("argument-order");
    assert_eq!(edits.filter(|edit| edit.cause.author == sorter).count(), 0);
    assert!(blame.generators["argument-order"] && !blame.generators["users"]);

    // The line is that of the entry in the template, which was the second there.
    let is_it = |field: &&Field| field.history[0].value == Some(json!("profiling"));
    let field = plane.fields.iter().find(is_it).unwrap();
    let line = field.history[0].cause.place.as_ref().unwrap().to_string();
    assert!(line.ends_with("apiServer.extraArgs[1].name"), "{line}");
    assert!(!field.path.to_string().contains("[1]"));
}

#[test]
fn a_removed_entry_keeps_its_history_apart_from_the_one_in_its_place() {
    let mut objects = example("nutanix/cluster");
    let endpoint = "clusterConfig.nutanix.controlPlaneEndpoint";
    edit(&mut objects, endpoint, &json!({"virtualIP": null}));
    let blame = blamed(&objects, &[]);
    assert_eq!(
        blame
            .last("KubeadmControlPlane")
            .story(&format!("{KUBEADM}.files[0].path")),
        [
            "\"/etc/kubernetes/manifests/kube-vip.yaml\" by template topopatch-nutanix-v2",
            &format!("removed by generator kube-vip, from {endpoint}"),
            "\"/etc/kubernetes/audit-policy.yaml\" by generator audit-policy",
        ]
    );
}

#[test]
fn a_patch_names_its_variable_as_written_defaulted_or_overridden() {
    let mut objects = toy();
    let pool = "Cluster.spec.topology.workers.machineDeployments.md-0";
    let overrides = yaml("variables: {overrides: [{name: machine, value: {lookup: any}}]}");
    edit(&mut objects, pool, &overrides);
    let operations = "ClusterClass.spec.patches.hosts.definitions.0.jsonPatches.-";
    let prepend = "{op: add, path: /spec/template/spec/steps/0, valueFrom: {template: \
                   'wipe-{{ .machine.cores }}-{{ .machine.absent }}-{{ .builtin.cluster.name }}'}}";
    edit(&mut objects, operations, &yaml(prepend));
    let blame = blamed(&objects, &[]);
    let mut hosts = blame
        .objects
        .iter()
        .filter(|b| b.object["kind"] == "HostTemplate");
    let (plane, workers) = (hosts.next().unwrap(), hosts.next().unwrap());
    let last = |host: &Blamed, field| host.story(&format!("{MACHINE}.{field}")).join("; ");
    assert_eq!(
        last(plane, "machine.image"),
        "\"ubuntu\" by patch hosts, from machine.image"
    );
    assert_eq!(
        last(plane, "machine.cores"),
        "2 by patch hosts, from machine.cores (default)"
    );
    assert_eq!(
        last(workers, "machine.lookup"),
        "\"any\" by patch hosts, from machine.lookup (override)"
    );
    let reads = "by patch hosts, from builtin.cluster.name, machine.cores (default in an override)";
    assert!(last(workers, "steps[0]").ends_with(reads));
    assert_eq!(last(workers, "steps[1]"), "\"format\" by template host");
    assert_eq!(
        blame.objects[0].story("spec.topology.variables[0].value.cores"),
        ["2 by schema default"]
    );
}

#[test]
fn cluster_api_names_the_field_that_it_copied_and_undoes_a_patch() {
    let mut objects = toy();
    let class = yaml("{minReadySeconds: 5, failureDomain: a}");
    edit(
        &mut objects,
        "ClusterClass.spec.workers.machineDeployments.0",
        &class,
    );
    let pool = "Cluster.spec.topology.workers.machineDeployments.md-0";
    edit(&mut objects, pool, &yaml("failureDomain: b"));
    let patch = "{name: old, definitions: [{jsonPatches: [{op: add, value: v1.0.0, path: \
                 /spec/template/spec/version}], selector: {apiVersion: toy.example.com/v1beta2, \
                 kind: PlaneTemplate, matchResources: {controlPlane: true}}}]}";
    edit(&mut objects, "ClusterClass.spec.patches.-", &yaml(patch));
    let blame = blamed(&objects, &[]);
    let story = |field: &str| blame.last("MachineDeployment").story(field).concat();
    let entry = "workers.machineDeployments[0]";
    assert_eq!(
        story("spec.template.spec.minReadySeconds"),
        format!("5 by Cluster API, from the ClusterClass's spec.{entry}.minReadySeconds")
    );
    assert_eq!(
        story("spec.template.spec.failureDomain"),
        format!("\"b\" by Cluster API, from the Cluster's spec.topology.{entry}.failureDomain")
    );
    assert_eq!(story("spec.replicas"), "1 by Cluster API");
    assert_eq!(
        blame.last("Plane").story("spec.version"),
        [
            "\"v1.0.0\" by patch old",
            "\"v1.34.1\" by Cluster API, from the Cluster's spec.topology.version"
        ]
    );
}

#[test]
fn a_crd_is_the_author_of_its_defaults_in_a_template_and_in_an_object() {
    let crd = |kind: &str, spec: Value| {
        let schema = json!({"type": "object", "properties": {"spec": spec}});
        json!({"kind": "CustomResourceDefinition", "spec": {
            "group": "toy.example.com",
            "names": {"kind": kind},
            "versions": [{"name": "v1beta2", "schema": {"openAPIV3Schema": schema}}],
        }})
    };
    let with = |key: &str, schema: Value| {
        let open = "x-kubernetes-preserve-unknown-fields";
        json!({"type": "object", open: true, "properties": {key: schema}})
    };
    let default = || json!({"type": "integer", "default": 7});
    let crds = [
        crd("Site", with("late", default())),
        crd(
            "SiteTemplate",
            with("template", with("spec", with("early", default()))),
        ),
    ];
    let blame = blamed(&toy(), &crds);
    for field in ["spec.early", "spec.late"] {
        assert_eq!(blame.last("Site").story(field), ["7 by CRD default"]);
    }
}

#[test]
fn what_the_loop_makes_is_traced_to_its_variable() {
    let mut objects = example("nutanix/cluster");
    edit(
        &mut objects,
        "clusterConfig",
        &yaml("addons: {csi: null, cni: {version: 1.19.9}}"),
    );
    let blame = blamed(&objects, &[]);
    assert_eq!(
        blame.last("HelmChartProxy").story("spec.version"),
        ["\"1.19.9\" by topopatch's controller, from clusterConfig.addons.cni.version"]
    );
    assert_eq!(
        blame.last("ClusterResourceSet").story("kind"),
        ["\"ClusterResourceSet\" by topopatch's controller, from clusterConfig.addons.ccm"]
    );
}

#[test]
fn an_object_that_is_named_after_its_content_is_traced_too() {
    let blame = blamed(&example("nutanix/managed-etcd"), &[]);
    let details =
        "by topopatch's controller, from clusterConfig.etcd.managed.nutanix.machineDetails";
    assert_eq!(
        blame
            .last("NutanixMachineTemplate")
            .story(&format!("{MACHINE}.vcpuSockets")),
        [format!("2 {details}.vcpuSockets")]
    );
}
