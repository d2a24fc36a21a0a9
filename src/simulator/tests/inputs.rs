use super::*;

#[test]
fn a_class_without_a_namespace_serves_a_cluster_in_any() {
    let case = Case::new().set(CLUSTER, "/metadata/namespace", "blue");
    let case = case.operation("{op: add, path: /spec/template/spec/n, valueFrom: {variable: builtin.cluster.topology.classNamespace}}");
    assert_eq!(case.field("HostTemplate", "/metadata/namespace"), "blue");
    assert_eq!(case.field("HostTemplate", "/spec/template/spec/n"), "blue");
}

#[test]
fn a_class_in_another_namespace_must_be_named_there() {
    let case = Case::new().set(CLASS, "/metadata/namespace", "classes");
    case.reports(&[
        "error[missing-class] Cluster demo, spec.topology.classRef.name: the input has no ClusterClass \
         \"base\" in namespace default (help: the input has it in namespace classes)",
    ]);
    let case = case.set(CLUSTER, "/spec/topology/classRef/namespace", "classes");
    assert_eq!(case.field("Site", "/metadata/namespace"), "default");
}

#[test]
fn a_template_must_be_given_by_the_name_and_version_referred_to() {
    Case::new()
        .set("SiteTemplate", "/metadata/name", "sites")
        .set("PlaneTemplate", "/apiVersion", "toy.example.com/v1beta1")
        .reports(&[
            "error[missing-template] ClusterClass base, spec.controlPlane.templateRef.apiVersion",
            "error[missing-template] ClusterClass base, spec.infrastructure.templateRef.name: SiteTemplate \
             \"site\" of toy.example.com is not in the input (help: did you mean \"sites\"?)",
        ]);
}

#[test]
fn a_dump_keeps_its_names_and_uid_and_loses_the_servers_fields() {
    let metadata = "{name: demo, uid: u-1, resourceVersion: '7', managedFields: [{manager: m}],
        annotations: {kubectl.kubernetes.io/last-applied-configuration: '{}'}}";
    let case = Case::new()
        .set(CLUSTER, "/metadata", metadata)
        .set(CLUSTER, "/status", "{phase: Provisioned}")
        .set(
            CLUSTER,
            "/spec/controlPlaneRef",
            "{apiGroup: toy.example.com, kind: Plane, name: demo-b7k2q}",
        )
        .set(
            "HostTemplate",
            "/metadata/ownerReferences",
            "[{kind: ClusterClass}]",
        )
        .operation(
            "{op: add, path: /spec/template/spec/uid, valueFrom: {variable: builtin.cluster.uid}}",
        );
    assert_eq!(case.field("Plane", "/metadata/name"), "demo-b7k2q");
    assert_eq!(case.field("HostTemplate", "/spec/template/spec/uid"), "u-1");
    for field in [
        "/status",
        "/metadata/managedFields",
        "/metadata/annotations",
    ] {
        assert_eq!(case.field(CLUSTER, field), Value::Null);
    }
}

#[test]
fn unrelated_objects_and_unused_classes_do_not_get_in_the_way() {
    let mut case = Case::new()
        .with("{apiVersion: postgresql.example.com/v1, kind: Cluster, metadata: {name: db}}");
    let mut unused = case.objects[0].clone();
    unused["metadata"]["name"] = "unused".into();
    unused["spec"]["infrastructure"]["templateRef"]["name"] = "absent".into();
    case.objects.push(unused);
    case.reports(&[]);

    case.objects
        .retain(|object| object["metadata"]["name"] != "demo");
    case.reports(&["error[missing-template] ClusterClass unused"]);
}

#[test]
fn the_last_of_two_different_namesakes_wins_with_a_warning() {
    let mut case = Case::new();
    case.objects.extend(Case::new().objects);
    case.reports(&[]);
    let case = case.with("{apiVersion: toy.example.com/v1beta2, kind: SiteTemplate, metadata: {name: site}, spec: {template: {spec: {a: 1}}}}");
    case.reports(&["warning[duplicate-object] SiteTemplate site"]);
    assert_eq!(case.field("Site", "/spec"), yaml("{a: 1}"));
}

#[test]
fn a_cluster_without_a_topology_is_not_passed_over_in_silence() {
    Case::new()
        .set(
            CLUSTER,
            "/spec",
            "{controlPlaneRef: {apiGroup: a.b, kind: C, name: d}}",
        )
        .reports(&["warning[no-topology] Cluster demo"]);
}

#[test]
fn clusters_keep_their_order_and_share_the_findings_of_their_class() {
    let mut case =
        Case::new().operation("{op: add, path: /spec/template/spec/steps, value: [other]}");
    let names: Vec<_> = (0..40).rev().map(|n| format!("c{n}")).collect();
    let cluster = case.objects.pop().unwrap();
    for name in &names {
        case.objects.push(cluster.clone());
        case.objects.last_mut().unwrap()["metadata"]["name"] = name.as_str().into();
    }
    case.reports(&["warning[list-overwritten]"]);
    assert!(
        case.outcome()
            .clusters
            .iter()
            .map(|c| &c.cluster.name)
            .eq(&names)
    );
}

#[test]
fn a_stray_field_of_the_other_api_version_hides_no_fault() {
    let case = Case::new().set(CLUSTER, "/spec/topology/classNamespace", "other");
    case.set(CLUSTER, format!("{VALUE}/image"), "1").reports(&[
        "error[invalid-field] Cluster demo, spec.topology.classNamespace",
        "error[schema-violation]",
    ]);
}
