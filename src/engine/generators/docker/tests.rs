//! Mistakes that are easy to make with Docker machines.

use serde_json::Value;

use crate::engine::hooks::Extension;
use crate::testing::Fixture;

fn fixture(worker_config: &str, version: &str, spec: &str) -> Fixture {
    Fixture::parse(&format!(
        "
provider: docker
version: '{version}'
variables: {{clusterConfig: {{}}, workerConfig: {worker_config}}}
templates:
- holder: MachineDeployment/md-0
  apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
  kind: DockerMachineTemplate
  spec: {spec}"
    ))
}

fn image(worker_config: &str, version: &str, spec: &str) -> Option<Value> {
    let fixture = fixture(worker_config, version, spec);
    let (patched, _) = fixture.patch(&Extension::new().unwrap());
    Some(patched?.templates[0].spec["customImage"].clone())
}

/// A default written over the class's image would boot something that nobody chose.
#[test]
fn the_image_comes_from_the_variable_then_the_class_then_the_default() {
    let (variable, class) = ("{docker: {customImage: mine}}", "{customImage: class}");
    assert_eq!(image(variable, "v1.34.1", class).unwrap(), "mine");
    assert_eq!(image("{}", "v1.34.1", class).unwrap(), "class");
    let default = image("{}", "v1.34.1", "{}").unwrap();
    assert_eq!(default, "ghcr.io/mesosphere/kind-node:v1.34.1");
}

/// Docker refuses a tag that is empty or holds a `+`.
#[test]
fn the_default_image_has_a_valid_tag_or_the_call_fails() {
    let built = image("{}", "v1.34.1+fips.0", "{}").unwrap();
    assert_eq!(built, "ghcr.io/mesosphere/kind-node:v1.34.1_fips.0");
    assert_eq!(image("{}", "", "{}"), None);
}

/// The schema accepts it, so a user would believe that workers are renewed.
#[test]
fn certificate_renewal_for_workers_is_reported_by_name() {
    let fixture = fixture(
        "{autoRenewCertificates: {daysBeforeExpiry: 30}}",
        "v1.34.1",
        "{}",
    );
    let findings = fixture.findings(&Extension::new().unwrap());
    let lines: Vec<_> = findings.iter().map(ToString::to_string).collect();
    let expected = "warning[variable-not-applied] \
                    spec.topology.variables.workerConfig.value.autoRenewCertificates:";
    assert!(
        lines.iter().any(|line| line.starts_with(expected)),
        "{lines:#?}"
    );
}
