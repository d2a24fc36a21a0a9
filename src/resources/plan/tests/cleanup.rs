use super::*;
use crate::resources::plan::cleanup::is_awaited;

const DONE: &str = "patch the metadata of Cluster demo, to let its deletion continue";

fn deleted(addons: &Value, is_initialized: bool) -> World {
    let mut world = World::with_addons(addons).in_management_cluster();
    world.secret("agent", &json!({"username": "u", "password": "p"}));
    world.install();
    world.put(
        "Service",
        "public",
        json!({"metadata": {"namespace": "web"}, "spec": {"type": "LoadBalancer"}}),
    );
    let status = json!({"initialization": {"controlPlaneInitialized": is_initialized}});
    world.edit(
        "Cluster",
        &json!({"metadata": {"deletionTimestamp": world.now.to_string()}, "status": status}),
    );
    world
}

#[test]
fn only_what_would_outlive_the_cluster_is_removed() {
    let addons = json!({"nfd": {}, "clusterAutoscaler": {}, "konnectorAgent": {"credentials": {"secretRef": {"name": "agent"}}}});
    for (is_initialized, kept) in [(true, 1), (false, 2)] {
        let mut world = deleted(&addons, is_initialized);
        assert!(is_awaited(&world.cluster(), world.now));
        assert_eq!(world.reconcile().last().unwrap(), DONE);
        assert_eq!(
            (
                world.all("HelmChartProxy").len(),
                world.all("Service").is_empty()
            ),
            (kept, is_initialized)
        );
        assert!(!is_awaited(&world.cluster(), world.now));
    }
}

#[test]
fn carens_annotation_keeps_the_load_balancers() {
    let mut world = deleted(&json!({}), true);
    world.edit(
        "Cluster.metadata.annotations",
        &json!({"caren.nutanix.com/loadbalancer-gc": "false"}),
    );
    assert_eq!(world.reconcile(), [DONE]);
}

#[test]
fn a_cluster_that_does_not_answer_is_waited_for_ten_minutes() {
    let mut world = deleted(&json!({}), true);
    // From an earlier Cluster of this name.
    world.edit(
        "Cluster.metadata.annotations",
        &json!({"topopatch.io/cleanup-done": "2"}),
    );
    world.is_workload_down = true;
    world.now += std::time::Duration::from_secs(599);
    assert_eq!(world.reconcile(), NONE);
    assert!(world.changes().recheck.is_some() && is_awaited(&world.cluster(), world.now));
    // The hook gives up by itself too.
    assert!(!is_awaited(
        &world.cluster(),
        world.now + std::time::Duration::from_secs(61)
    ));

    world.now += std::time::Duration::from_secs(1);
    assert!(
        world.changes().findings[0]
            .message
            .ends_with("any load balancers, since it is down")
    );
    assert_eq!(world.reconcile(), [DONE]);
}

#[test]
fn a_move_to_another_repository_is_finished_first() {
    let mut world = World::with_addons(&json!({"cosi": {}}));
    world.install();
    world.edit(
        "clusterConfig.addons.chartRepository",
        &json!({"url": "https://r.example"}),
    );
    world.reconcile();
    world.edit(
        "Cluster.metadata.deletionTimestamp",
        &json!(world.now.to_string()),
    );
    assert_eq!(world.reconcile(), NONE);
    world.now += std::time::Duration::from_secs(10);
    assert_eq!(world.reconcile().last().unwrap(), DONE);
    assert_eq!(
        world.all("HelmChartProxy")[0]["metadata"]["annotations"],
        json!({})
    );
}
