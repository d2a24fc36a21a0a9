use super::{NODEADM, Slot, fixture, specs};

const KINDS: [(&str, &str); 3] = [
    ("eks", "EKSConfigTemplate"),
    ("eks", "NodeadmConfigTemplate"),
    ("aws", "KubeadmConfigTemplate"),
];

fn held_by(holder: &'static str, kind: &'static str) -> Slot {
    Slot {
        holder,
        kind,
        ..NODEADM
    }
}

/// Nodes that no MachineDeployment owns would silently boot without their settings.
#[test]
fn a_bootstrap_template_gets_the_same_patch_under_any_holder() {
    for (provider, kind) in KINDS {
        let variables = format!(
            "clusterConfig: {{users: [{{name: ops}}], ntp: {{servers: [ntp.example.com]}}}}, \
             workerConfig: {{taints: [{{key: reserved}}], {provider}: {{placementGroup: {{name: a}}}}}}"
        );
        let holders = ["MachineDeployment/a", "MachinePool/b", "NodeFleet/c"];
        let templates = holders.map(|holder| (held_by(holder, kind), "{}"));
        let specs = specs(&fixture(provider, &variables, &templates));
        for setting in ["\"ops\"", "ntp.example.com", "reserved", "placementgroup"] {
            assert!(
                specs[0].to_string().contains(setting),
                "{kind} lacks {setting}"
            );
        }
        assert_eq!(specs[1], specs[0], "{kind}");
        assert_eq!(specs[2], specs[0], "{kind}");
    }
}

/// Patching by template name would give every pool the overrides of one of them.
#[test]
fn pools_that_share_a_template_get_their_own_overrides() {
    for (provider, kind) in KINDS {
        let variables = "clusterConfig: {}, workerConfig: {taints: [{key: steady}]}";
        let overridden = "{}, overrides: {workerConfig: {taints: [{key: preemptible}]}}";
        let templates = [
            (held_by("MachinePool/a", kind), "{}"),
            (held_by("MachinePool/b", kind), overridden),
        ];
        let specs = specs(&fixture(provider, variables, &templates));
        let taints = specs.iter().map(ToString::to_string);
        let taints = taints.map(|text| (text.contains("steady"), text.contains("preemptible")));
        assert_eq!(
            taints.collect::<Vec<_>>(),
            [(true, false), (false, true)],
            "{kind}"
        );
    }
}
