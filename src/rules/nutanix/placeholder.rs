use serde_json::Value;

use crate::finding::{Code, FieldPath, Finding};
use crate::item::Item;
use crate::rules::{Rule, Topology, entries};
use crate::template::{self, Target};
use crate::variables::Definition;
use crate::variables::nutanix::{ENDPOINT, MACHINE_DETAILS, PRISM_CENTRAL};

const CODE: Code = Code::error(
    "placeholder",
    "A host or a name is still `PLACEHOLDER`, in any case and with or without a suffix such as \
     `-image`. The variable that replaces it is missing. A placeholder endpoint is worst, since \
     Cluster API copies the endpoint to the Cluster only once.",
);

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

fn leftover(
    item: &Item,
    spec: &Value,
    field: FieldPath,
    variable: &Definition,
    given: FieldPath,
) -> Option<Finding> {
    let value = field.find(spec)?.as_str().filter(|v| is_placeholder(v))?;
    let place = item.blame(variable, given, field.clone());
    let help = if place == template::place(&item.id, field) {
        format!(
            "set it in {}",
            item.section(variable)?.full_name(variable.path)
        )
    } else {
        "replace it with the real value".to_owned()
    };
    let finding = CODE.at(place, format!("is still the placeholder {value:?}"));
    Some(finding.help(help).affecting(&item.owner))
}

fn is_placeholder(value: &str) -> bool {
    let mut words = value.split(|c: char| !c.is_ascii_alphanumeric());
    words
        .next()
        .is_some_and(|first| first.eq_ignore_ascii_case("placeholder"))
}
