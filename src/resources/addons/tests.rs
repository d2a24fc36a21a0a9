//! `tests/fixtures/addons/<name>-v<version>.json` holds what a released version installs, with its
//! own input. `UPDATE_GOLDENS` does not touch it, since a change reaches every running cluster.

use serde_json::{Value, json};

use super::{Desired, charts};
use crate::base::json::items;
use crate::base::yaml;
use crate::engine::hooks::Extension;
use crate::engine::rules::addons::RELEASES;
use crate::resources::plan::{Observed, Subject};
use crate::testing::{FREEZE, RELEASED, check_generated, edit, example, project_path};

#[test]
fn each_version_installs_what_it_did_when_it_was_released() {
    let mut unused: Vec<_> = super::ALL.iter().map(|addon| addon.name).collect();
    for engine in Extension::new().unwrap().engines() {
        let provider = engine.provider();
        let addons = super::of(provider);
        for addon in addons.into_iter().filter(|_| provider.version <= RELEASED) {
            unused.retain(|name| *name != addon.name);
            let path = |version| {
                project_path(&format!(
                    "tests/fixtures/addons/{}-v{version}.json",
                    addon.name
                ))
            };
            // A new version is first recorded with the input of the one before it.
            let is_new = !path(provider.version).exists() && std::env::var_os(FREEZE).is_some();
            let text = std::fs::read_to_string(path(provider.version - u32::from(is_new)));
            let (path, mut record) = (
                path(provider.version),
                text.unwrap().parse::<Value>().unwrap(),
            );
            let subject = Subject::new(engine, &record["cluster"]);
            let desired = Observed::settle(
                |observed| (addon.plan)(&subject, observed, &mut Vec::new()),
                |query| query.answer_from(items(&record["others"])),
            );
            let Desired::Installed(payload) = desired else {
                panic!("{} installs nothing", path.display());
            };
            if is_new {
                record["manifests"] = payload.manifests.clone();
                record["secret"] = json!(payload.redacted_secret);
                std::fs::write(&path, format!("{record:#}\n")).unwrap();
            }
            assert_eq!(payload.manifests, record["manifests"], "{}", path.display());
            assert_eq!(
                payload.redacted_secret,
                record["secret"],
                "{}",
                path.display()
            );
        }
    }
    assert_eq!(unused, [""; 0], "no provider installs these");
}

/// `UPDATE_GOLDENS` writes these results only for a version that is not released.
#[test]
fn every_chart_is_given_its_recorded_values() {
    let extension = Extension::new().unwrap();
    // It is installed only by a take-over.
    let mut seen = vec!["nutanix-ccm".to_owned(), "cilium-preflight".to_owned()];
    for fixture in ["aws", "docker", "eks", "nutanix", "nutanix-flow"] {
        let path = project_path(&format!("tests/fixtures/addons/charts/{fixture}.yaml"));
        let given = yaml::value_from_str(&std::fs::read_to_string(&path).unwrap()).unwrap();
        let provider = fixture.trim_end_matches("-flow");
        let mut objects = example(&format!("{provider}/cluster"));
        edit(&mut objects, "clusterConfig", &json!({"addons": null}));
        edit(&mut objects, "clusterConfig", &given["clusterConfig"]);
        edit(
            &mut objects,
            "Cluster.spec.infrastructureRef",
            &json!({"kind": "NutanixCluster", "name": "a"}),
        );
        let cluster = objects.iter().find(|o| o["kind"] == "Cluster").unwrap();
        let spec = json!({
            "version": "v1.34.3",
            "eksClusterName": "on-eks",
            "region": "eu-west-1",
            "network": {"vpc": {"id": "vpc-0123"}},
            "controlPlaneEndpoint": {"host": "192.0.2.10", "port": 6443},
            "prismCentral": {"address": "prism.example.com", "port": 9440, "additionalTrustBundle": {"data": "PEM"}},
        });
        let metadata = json!({"name": "a", "labels": {"cluster.x-k8s.io/cluster-name": cluster["metadata"]["name"]}});
        let made = [
            "NutanixCluster",
            "KubeadmControlPlane",
            "AWSManagedControlPlane",
        ];
        let made = made.map(|kind| json!({"kind": kind, "metadata": metadata, "spec": spec}));
        let engine = extension.engine_named(&format!("{provider}-patches-v2.topopatch"));
        let subject = Subject::new(engine.unwrap(), cluster).offline(&made);
        let releases = Observed::settle(
            |observed| charts::releases(&subject, observed, &mut Vec::new()),
            |query| query.answer_from(made.iter().chain(items(&given["others"]))),
        );
        let mut result = json!({});
        for release in releases {
            assert!(release.halt.is_none(), "{fixture}: {}", release.addon);
            let secrets = release
                .secrets
                .iter()
                .map(|copy| format!("{}/{}", copy.namespace, copy.name));
            result[&release.addon] = json!({
                "chart": format!("{} {} {}", release.chart, release.version, release.repository.url),
                "release": format!("{}/{}", release.namespace, release.name),
                "values": release.values,
                "with": {"namespaces": release.namespaces, "secrets": secrets.collect::<Value>(), "objects": release.config},
            });
            seen.push(release.addon);
        }
        let (path, text) = (
            path.with_extension("expected.yaml"),
            yaml::to_string(&result).unwrap(),
        );
        if subject.provider.version <= RELEASED {
            assert_eq!(std::fs::read_to_string(&path).unwrap(), text);
        }
        check_generated(&path, &text);
    }
    seen.sort();
    seen.dedup();
    assert_eq!(seen, RELEASES);
    assert_eq!(charts::ALL.len(), RELEASES.len() - 1);
}

/// The findings about the Nutanix example's add-ons, with a further CA for them and these Secrets.
fn nutanix_releases(others: &[Value]) -> (Vec<super::release::Release>, Vec<String>) {
    let extension = Extension::new().unwrap();
    let mut objects = example("nutanix/cluster");
    let addons = json!({
        "ccm": {"additionalTrustBundle": "T1dOIENB"},
        "konnectorAgent": {"credentials": {"secretRef": {"name": "agent"}}},
    });
    edit(&mut objects, "clusterConfig.addons", &addons);
    edit(
        &mut objects,
        "Cluster.spec.infrastructureRef",
        &json!({"kind": "NutanixCluster", "name": "a"}),
    );
    let cluster = objects.iter().find(|o| o["kind"] == "Cluster").unwrap();
    let made = [json!({"kind": "NutanixCluster", "metadata": {"name": "a"}, "spec": {}})];
    let engine = extension.engine_named("nutanix-patches-v2.topopatch");
    let subject = Subject::new(engine.unwrap(), cluster).offline(&made);
    Observed::settle(
        |observed| {
            let mut findings = Vec::new();
            let releases = charts::releases(&subject, observed, &mut findings);
            (releases, findings.iter().map(ToString::to_string).collect())
        },
        |query| query.answer_from(made.iter().chain(others)),
    )
}

#[test]
fn no_add_on_gets_the_account_that_manages_machines() {
    let secret =
        |name, data| json!({"kind": "Secret", "metadata": {"name": name}, "stringData": data});
    let login = json!([{"type": "basic_auth", "data": {"prismCentral": {"username": "capi", "password": "a"}}}]);
    for (user, refused) in [("CAPI", 2), ("other", 0)] {
        let (releases, findings) = nutanix_releases(&[
            secret(
                "demo-prism-central",
                json!({"credentials": login.to_string()}),
            ),
            secret(
                "demo-prism-storage",
                json!({"key": format!("prism:9440:{user}:a")}),
            ),
            secret("agent", json!({"username": user, "password": "a"})),
        ]);
        let shared = findings
            .iter()
            .filter(|finding| finding.contains("manages machines"));
        assert_eq!(shared.count(), refused, "{findings:?}");
        assert_eq!(
            releases.iter().flat_map(|release| &release.secrets).count(),
            2 - refused
        );
    }
}

#[test]
fn an_add_on_trusts_a_ca_that_the_provider_does_not_see() {
    let (releases, _) = nutanix_releases(&[]);
    let agent = releases
        .iter()
        .find(|release| release.name == "konnector-agent");
    assert_eq!(
        agent.unwrap().values["pc"]["additionalTrustBundle"],
        "T1dOIENB"
    );
}
