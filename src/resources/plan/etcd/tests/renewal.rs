//! etcd's certificates last a year, and only new members get new ones.

use serde_json::{Value, json};

use super::simulator::{CLUSTER, DETAILS, Simulator};

const RENEW: [&str; 2] = [
    "create NutanixMachineTemplate etcd-20261202",
    "patch EtcdadmCluster etcd, to replace the members before their certificates expire",
];
const NOTHING: [&str; 0] = [];

fn running_for(days: i64) -> Simulator {
    let mut simulator = Simulator::new();
    simulator.run_all();
    simulator.age = days;
    simulator
}

fn birthdays(simulator: &Simulator) -> Vec<Value> {
    let members = simulator.members().into_iter();
    members
        .map(|mut member| member["metadata"]["creationTimestamp"].take())
        .collect()
}

fn add_client_certificate(simulator: &mut Simulator, (year, month, day): (i32, u8, u8)) {
    let mut parameters = rcgen::CertificateParams::default();
    parameters.not_after = rcgen::date_time_ymd(year, month, day);
    let certificate = parameters.self_signed(&rcgen::KeyPair::generate().unwrap());
    let secret = json!({"stringData": {"tls.crt": certificate.unwrap().pem()}});
    simulator.create(
        "Secret",
        &format!("{CLUSTER}-apiserver-etcd-client"),
        secret,
    );
}

#[test]
fn the_members_are_replaced_31_days_before_each_expiry() {
    assert_eq!(running_for(334).reconcile(), NOTHING);
    let mut simulator = running_for(335);
    assert_eq!(simulator.reconcile(), RENEW);
    simulator.run_all();
    assert_eq!(birthdays(&simulator), ["2026-12-02T00:00:00Z"; 3]);

    simulator.age += 334;
    assert_eq!(simulator.reconcile(), NOTHING);
    simulator.age += 1;
    simulator.run_all();
    assert_eq!(birthdays(&simulator), ["2027-11-02T00:00:00Z"; 3]);
    assert_eq!(simulator.all("NutanixMachineTemplate").len(), 1);
}

#[test]
fn the_control_planes_setting_decides() {
    let renews = |days, spec: Value| {
        let mut simulator = running_for(days);
        simulator.edit("KubeadmControlPlane.spec", &spec);
        simulator.reconcile().iter().any(|write| write == RENEW[1])
    };
    let early = json!({"certificatesExpiryDays": 90});
    assert!(renews(276, json!({"rollout": {"before": early}})));
    assert!(renews(
        276,
        json!({"rollout": null, "rolloutBefore": early})
    ));
    let endless = json!({"rollout": {"before": {"certificatesExpiryDays": 400}}});
    assert!(!renews(184, endless.clone()) && renews(185, endless));
    assert!(!renews(364, json!({"rollout": null})));
}

/// The certificate stays as it is here, as it would if etcdadm-controller failed to reissue it.
#[test]
fn an_expiring_client_certificate_replaces_new_members_once_a_day() {
    let mut simulator = running_for(10);
    add_client_certificate(&mut simulator, (2026, 1, 20));
    simulator.run_all();
    assert_eq!(birthdays(&simulator), ["2026-01-11T00:00:00Z"; 3]);
    assert_eq!(simulator.one("EtcdadmCluster")["metadata"]["generation"], 2);
    simulator.age += 1;
    simulator.run_all();
    assert_eq!(birthdays(&simulator), ["2026-01-12T00:00:00Z"; 3]);
}

#[test]
fn an_edit_that_replaces_the_members_is_the_renewal() {
    let mut simulator = running_for(340);
    simulator.edit(DETAILS, &json!({"memorySize": "16Gi"}));
    simulator.run_all();
    // One for the creation, and one for the edit.
    assert_eq!(simulator.one("EtcdadmCluster")["metadata"]["generation"], 2);
}
