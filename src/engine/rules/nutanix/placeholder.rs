use crate::base::finding::{FieldPath, Finding};
use crate::engine::rules::placeholder::{CODE, leftover};
use crate::engine::rules::{Rule, Topology, entries};
use crate::engine::template::Target;
use crate::engine::variables::Definition;
use crate::engine::variables::nutanix::{
    ENDPOINT, FAILURE_DOMAINS, MACHINE_DETAILS, PRISM_CENTRAL,
};

pub(super) const RULE: Rule = Rule { code: &CODE, check };

const DOMAINS: &str = "controlPlaneFailureDomains";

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

/// Lists by their names in the template and in `machineDetails`, and a field of their entries.
const MACHINE_LISTS: [(&str, &str, &str); 4] = [
    ("subnet", "subnets", "name"),
    ("gpus", "gpus", "name"),
    ("dataDisks", "dataDisks", "dataSource.name"),
    (
        "dataDisks",
        "dataDisks",
        "storageConfig.storageContainer.name",
    ),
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
        for (index, _) in entries(&spec[DOMAINS]) {
            let field = FieldPath::from(DOMAINS).index(index).key("name");
            let given = FieldPath::default().index(index);
            findings.extend(leftover(
                item,
                spec,
                field,
                &FAILURE_DOMAINS.definition,
                given,
            ));
        }
    }
    for (item, spec) in topology.templates(&Target::NUTANIX_MACHINE) {
        let same = MACHINE_FIELDS.map(|field| (field.into(), field.into()));
        let listed = MACHINE_LISTS.iter().flat_map(|(list, given, field)| {
            entries(&spec[list]).map(move |(index, _)| {
                let name = |list: &str| FieldPath::from(list).index(index).join(*field);
                (name(list), name(given))
            })
        });
        for (field, given) in same.into_iter().chain(listed) {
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
