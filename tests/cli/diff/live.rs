//! A dump on the earlier side. The conformance suite does the same with a real Cluster API.

use std::sync::LazyLock;

use serde_json::{Value, json};

use super::{CLUSTER, diff, verdicts};
use crate::caren::{CAREN, caren_class};
use crate::support::{Folder, NUTANIX_CLASS as CLASS, edited};

const KUBEADM: &str = "KubeadmConfigTemplate";

/// The Cluster and its objects as an API server would hold them.
static STORED: LazyLock<Vec<Value>> = LazyLock::new(|| {
    let ran = Folder::with(CLASS, &stored(CLUSTER)).check("render --output json");
    let list: Value = serde_json::from_str(&ran.stdout.replace("xxxxx", "k7q2z")).unwrap();
    let mut objects = list["items"].as_array().unwrap().clone();
    for object in &mut objects {
        let added = json!({"uid": "u", "resourceVersion": "1", "labels": {"by": "others"}});
        json_patch::merge(&mut object["metadata"], &added);
    }
    objects
});

/// A dump in which each object of `kind` is merged with `patch`.
fn dump(kind: &str, patch: &Value) -> String {
    let mut objects = STORED.clone();
    for object in objects.iter_mut().filter(|object| object["kind"] == kind) {
        json_patch::merge(object, patch);
    }
    json!({"apiVersion": "v1", "kind": "List", "items": objects}).to_string()
}

/// `manifests` as a management cluster holds them.
pub(super) fn stored(manifests: &str) -> String {
    manifests.replace(
        "\nmetadata:\n",
        "\nmetadata:\n  namespace: prod\n  uid: u\n",
    )
}

fn in_template(spec: &Value) -> Value {
    json!({"spec": {"template": {"spec": spec}}})
}

#[test]
fn what_others_added_is_no_change() {
    let foreign = json!({"spec": {"rollout": {"after": "2020-01-01T00:00:00Z"}}});
    let class = stored(CLASS);
    assert_eq!(
        verdicts(
            &[&class, &dump("MachineDeployment", &foreign)],
            &[CLASS, CLUSTER]
        ),
        ""
    );
    let default = in_template(&json!({"format": "cloud-config"}));
    assert_eq!(verdicts(&[&class, &dump(KUBEADM, &default)], &[CLASS]), "");
}

#[test]
fn a_class_without_a_namespace_replaces_the_stored_one() {
    let (head, tail) = CLASS.rsplit_once("/etc/hosts").unwrap();
    let class = format!("{head}/etc/hosts2{tail}");
    assert_eq!(
        verdicts(&[&stored(CLASS), &dump("", &json!({}))], &[&class]),
        "web replaced 8"
    );
}

#[test]
fn a_move_from_caren_rolls_just_what_differs() {
    let left = in_template(&json!({"postKubeadmCommands": ["/etc/caren/a.sh ${B}"]}));
    let dump = dump(KUBEADM, &left);
    for class in [
        caren_class("nutanix", CAREN),
        caren_class("nutanix", "unknown"),
        String::new(),
    ] {
        let found = verdicts(&[&stored(&class), &dump], &[CLASS]);
        // That is the CCM, where the earlier class is known to have another.
        let found = found.trim_start_matches("cluster updated 0, ");
        assert_eq!(found, "web replaced 8");
    }
    let text = diff(&[&dump], &[CLASS], "--env").exits(0, &[]).stdout;
    assert!(
        text.contains("- - /etc/caren/a.sh ${B}") && text.contains("--show-managed-fields"),
        "{text}"
    );
}

#[test]
fn managed_fields_say_whether_a_field_goes() {
    for (owned, expected) in [("f:verbosity", "web replaced 8"), ("f:files", "")] {
        let mut patch = in_template(&json!({"verbosity": 2}));
        patch["metadata"] = json!({"managedFields": [{
            "manager": "capi-topology",
            "operation": "Apply",
            "apiVersion": "bootstrap.cluster.x-k8s.io/v1beta2",
            "fieldsV1": {"f:spec": {"f:template": {"f:spec": {owned: {}}}}},
        }]});
        assert_eq!(verdicts(&[&dump(KUBEADM, &patch)], &[CLASS]), expected);
    }
}

#[test]
fn a_live_annotation_leaves_core_dns_to_its_owner() {
    let lowered = edited(CLUSTER, "v1.12.1", "v1.11.3");
    let skip = json!({"annotations": {"controlplane.cluster.x-k8s.io/skip-coredns": ""}});
    for (metadata, code) in [(json!({}), 1), (skip, 0)] {
        let dump = dump("KubeadmControlPlane", &json!({"metadata": metadata}));
        diff(&[&stored(CLASS), &dump], &[&lowered], "").exits(code, &[]);
    }
}

#[test]
fn a_live_pool_is_counted_as_it_is() {
    let mut list: Value = serde_json::from_str(&dump(
        "MachineDeployment",
        &json!({"spec": {"replicas": 13}}),
    ))
    .unwrap();
    list["items"][0]["spec"]["topology"]["workers"]["machineDeployments"][0]["replicas"].take();
    let new = edited(&edited(CLUSTER, ", replicas: 8", ""), "16Gi", "32Gi");
    assert_eq!(
        verdicts(&[&stored(CLASS), &list.to_string()], &[&new]),
        "web replaced 13"
    );
}

#[test]
fn the_recorded_keys_of_a_secret_carry_over() {
    let registry = "        imageRegistries: [{url: 'https://r.example', credentials: {secretRef: {name: r}}}]\n        dns:";
    let manifest = edited(CLUSTER, "        dns:", registry);
    let record = r#"  name: shop
  annotations: {topopatch.io/registry-secret-keys: '{"r":["ca.crt"]}'}"#;
    let recorded = edited(&manifest, "  name: shop", record);
    let references = "\nspec:\n  infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: NutanixCluster, name: a}\n";
    let live = stored(&edited(&recorded, "\nspec:\n", references));
    assert_eq!(verdicts(&[CLASS, &live], &[&manifest]), "");
    assert!(verdicts(&[CLASS, &recorded], &[&manifest]).contains("web replaced 8"));
}

#[test]
fn a_management_cluster_needs_a_kubeconfig() {
    let folder = Folder::with(CLASS, CLUSTER);
    folder.write("config", "token: [hunter2");
    let ran = folder.run("diff --from-cluster --kubeconfig config --to class.yaml");
    assert!(
        !ran.exits(2, &["config is not a readable kubeconfig"])
            .stderr
            .contains("hunter2")
    );
}
