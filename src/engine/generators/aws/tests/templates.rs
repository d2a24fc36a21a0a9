use super::{CLUSTER, EKS_CONTROL_PLANE, Slot, WORKER, fixture, patched, value};
use crate::base::yaml;
use crate::engine::hooks::Extension;

/// The errors of both hooks, for an EKS cluster with one pool.
fn errors(variables: &str, machine: &str) -> Vec<String> {
    let fixture = fixture(
        "eks",
        variables,
        &[(EKS_CONTROL_PLANE, "{}"), (WORKER, machine)],
    );
    let findings = fixture.findings(&Extension::new().unwrap());
    let errors = findings.iter().filter(|finding| finding.is_error());
    errors.map(ToString::to_string).collect()
}

fn assert_refused(variables: &str, machine: &str, naming: &str) {
    let errors = errors(variables, machine);
    assert!(
        errors.iter().any(|error| error.contains(naming)),
        "{errors:#?}"
    );
}

/// The control plane's own tags would be accepted and never written.
#[test]
fn control_plane_tags_lie_over_the_clusters() {
    let machine = Slot {
        holder: "ControlPlane",
        ..WORKER
    };
    let cluster = "aws: {additionalTags: {team: a, tier: cluster}}";
    let own = "controlPlane: {aws: {additionalTags: {tier: control-plane}}}";
    let both = patched(
        "aws",
        &format!("clusterConfig: {{{cluster}, {own}}}"),
        machine,
        "{}",
    );
    assert_eq!(
        both["additionalTags"],
        value("{team: a, tier: control-plane}")
    );
    let alone = patched(
        "aws",
        &format!("clusterConfig: {{{cluster}}}"),
        machine,
        "{}",
    );
    assert_eq!(alone, value("additionalTags: {team: a, tier: cluster}"));
}

/// Replacing whole objects would lose the class's VPC settings and the tags that it demands.
#[test]
fn the_class_keeps_its_vpc_settings_and_tags() {
    let given = "{network: {vpc: {id: vpc-0000000a}}, additionalTags: {team: mine}}";
    let class = "{network: {vpc: {ipv6: {}}}, additionalTags: {team: class, cost: shared}}";
    let expected = value(
        "{network: {vpc: {id: vpc-0000000a, ipv6: {}}}, additionalTags: {team: mine, cost: shared}}",
    );
    for (provider, slot) in [("aws", CLUSTER), ("eks", EKS_CONTROL_PLANE)] {
        let variables = format!("clusterConfig: {{{provider}: {given}}}");
        assert_eq!(patched(provider, &variables, slot, class), expected);
    }
}

/// The AWS provider writes `isPublic` itself, and the topology controller would keep resetting it.
#[test]
fn a_subnet_holds_only_its_id() {
    let variables = "clusterConfig: {aws: {network: {subnets: [{id: subnet-0000000a}]}}}";
    let spec = patched("aws", variables, CLUSTER, "{}");
    assert_eq!(spec, value("network: {subnets: [{id: subnet-0000000a}]}"));
}

/// Each would be found only when an instance fails to launch.
#[test]
fn values_that_cannot_launch_are_refused_naming_the_variable() {
    let placeholder = "{instanceType: PLACEHOLDER}";
    assert_refused(
        "clusterConfig: {}",
        placeholder,
        "workerConfig.eks.instanceType",
    );
    for (given, field) in [
        ("volumes: {root: {type: gp3}}", "volumes.root"),
        (
            "additionalSecurityGroups: [{}]",
            "additionalSecurityGroups[0]",
        ),
        (
            "additionalSecurityGroups: [{id: default}]",
            "additionalSecurityGroups[0].id",
        ),
        ("ami: {id: ami-0000000A}", "ami.id"),
    ] {
        let variables = format!("clusterConfig: {{}}, workerConfig: {{eks: {{{given}}}}}");
        assert_refused(&variables, "{}", &format!("workerConfig.value.eks.{field}"));
    }
    for (given, field) in [
        ("vpc: {id: subnet-0000000a}", "vpc.id"),
        ("subnets: [{id: subnet-0000000ab}]", "subnets[0].id"),
    ] {
        let variables = format!("clusterConfig: {{eks: {{network: {{{given}}}}}}}");
        assert_refused(
            &variables,
            "{}",
            &format!("clusterConfig.value.eks.network.{field}"),
        );
    }
}

/// A class that disabled it would leave a Cluster without Services unless its CNI took over.
#[test]
fn kube_proxy_stays_on_until_the_variable_turns_it_off() {
    let class = include_str!("../../../../../clusterclass/eks/clusterclass.yaml");
    let mut documents = class
        .split("\n---\n")
        .map(|text| yaml::value_from_str(text).unwrap());
    let template = documents.find(|object| object["kind"] == EKS_CONTROL_PLANE.kind);
    let ours = template.unwrap()["spec"]["template"]["spec"].to_string();

    let disabled = |variables, class: &str| {
        patched("eks", variables, EKS_CONTROL_PLANE, class)["kubeProxy"]["disable"] == true
    };
    assert!(!disabled("clusterConfig: {}", &ours));
    assert!(disabled(
        "clusterConfig: {kubeProxy: {mode: disabled}}",
        &ours
    ));
    assert!(disabled(
        "clusterConfig: {}",
        "{kubeProxy: {disable: true}}"
    ));
    // The AWS provider's webhook overwrites this field.
    assert!(!ours.contains("bootstrapSelfManagedAddons"));
}

/// The gaps would default to Ubuntu images made for kubeadm, which cannot join EKS.
#[test]
fn a_partial_lookup_keeps_the_class_fields_and_eks_needs_format_and_org() {
    let variables = "clusterConfig: {}, workerConfig: {eks: {ami: {lookup: {baseOS: al2023}}}}";
    let class = "{imageLookupFormat: 'eks-*', imageLookupOrg: '123456789012'}";
    let spec = patched("eks", variables, WORKER, class);
    assert_eq!(spec["imageLookupBaseOS"], "al2023");
    assert_eq!(spec["imageLookupFormat"], "eks-*");
    assert_eq!(spec["imageLookupOrg"], "123456789012");
    assert_eq!(errors(variables, class), [""; 0]);

    assert_refused(variables, "{}", "needs a format");
    assert_refused(variables, "{}", "needs an org");
    let complete = variables.replace("baseOS: al2023", "format: 'eks-*', org: '123456789012'");
    assert_eq!(errors(&complete, "{}"), [""; 0]);
}

/// A strict decoder would stop every Cluster as soon as the AWS provider gained a field.
#[test]
fn fields_of_a_newer_provider_are_kept() {
    let variables = "clusterConfig: {}, workerConfig: {eks: {volumes: {root: {size: 50}}}}";
    let class = "{future: {a: 1}, rootVolume: {size: 8, initializationRate: 300}}";
    let spec = patched("eks", variables, WORKER, class);
    assert_eq!(spec["future"], value("{a: 1}"));
    assert_eq!(
        spec["rootVolume"],
        value("{size: 50, initializationRate: 300}")
    );
}
