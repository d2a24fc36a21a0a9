use crate::finding::{FieldPath, Finding};
use crate::rules::placeholder::{CODE, leftover};
use crate::rules::{Rule, Topology, entries};
use crate::template::Target;
use crate::variables::Definition;
use crate::variables::nutanix::{ENDPOINT, MACHINE_DETAILS, PRISM_CENTRAL};

pub(super) const RULE: Rule = Rule { code: &CODE, check };

/// Fields of a NutanixClusterTemplate, with the variable and the field of it that fill each.
const CLUSTER_FIELDS: [(&str, Definition, &str); 4] = [
    ("controlPlaneEndpoint.host", ENDPOINT.definition, "host"),
    ("prismCentral.address", PRISM_CENTRAL.definition, "url"),
    (
        "prismCentral.credentialRef.name",
        PRISM_CENTRAL.definition,
        "credentials.secretRef.name",
    ),
    (
        "prismCentral.additionalTrustBundle.name",
        PRISM_CENTRAL.definition,
        "additionalTrustBundle",
    ),
];

/// Fields that have the same name in a NutanixMachineTemplate and in `machineDetails`.
const MACHINE_FIELDS: [&str; 4] = [
    "image.name",
    "imageLookup.baseOS",
    "cluster.name",
    "project.name",
];

fn check(topology: &Topology, findings: &mut Vec<Finding>) {
    for (item, spec) in topology.templates(&Target::NUTANIX_CLUSTER) {
        for (field, variable, given) in &CLUSTER_FIELDS {
            findings.extend(leftover(
                item,
                spec,
                (*field).into(),
                variable,
                (*given).into(),
            ));
        }
    }
    for (item, spec) in topology.templates(&Target::NUTANIX_MACHINE) {
        let same = MACHINE_FIELDS.map(|field| (field.into(), field.into()));
        let subnets = entries(&spec["subnet"]).map(|(index, _)| {
            let name = |list: &str| FieldPath::from(list).index(index).key("name");
            (name("subnet"), name("subnets"))
        });
        for (field, given) in same.into_iter().chain(subnets) {
            findings.extend(leftover(
                item,
                spec,
                field,
                &MACHINE_DETAILS.definition,
                given,
            ));
        }
    }
}
