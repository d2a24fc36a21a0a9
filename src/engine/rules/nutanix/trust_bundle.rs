use serde_json::Value;

use crate::base::finding::{Code, Finding, Place};
use crate::engine::item::Item;
use crate::engine::rules::{Rule, Topology};
use crate::engine::template::Target;
use crate::engine::variables::nutanix::PRISM_CENTRAL;

const UNCHECKED: Code = Code::warning(
    "prism-central-not-verified",
    "Prism Central has a trust bundle. With any trust bundle, the Nutanix provider (v1.10) does \
     not check Prism Central's certificate in its v4 calls, and so sends its password to an \
     unverified server. To keep the check, leave the bundle out, add the CA to the provider's Pod \
     with `SSL_CERT_FILE`, and give it to the CCM in `addons.ccm.additionalTrustBundle`.",
);

const SHARED: Code = Code::warning(
    "shared-trust-bundle",
    "The class takes Prism Central's trust bundle from a ConfigMap. The Nutanix provider lets \
     only one Cluster own the ConfigMap, and deletes it with that Cluster, so a second Cluster in \
     the namespace is never provisioned.",
);

pub(super) const UNCHECKED_RULE: Rule = Rule {
    code: &UNCHECKED,
    check: check_unchecked,
};
pub(super) const SHARED_RULE: Rule = Rule {
    code: &SHARED,
    check: check_shared,
};

const FIELD: &str = "additionalTrustBundle";

fn check_unchecked(topology: &Topology, findings: &mut Vec<Finding>) {
    for (item, spec) in topology.templates(&Target::NUTANIX_CLUSTER) {
        if !bundle(spec).is_null() && spec["prismCentral"]["insecure"] != true {
            let message = "makes the Nutanix provider stop checking Prism Central's certificate";
            let help = "if the network to Prism Central is not trusted, put the CA into the \
                provider's own Pod and into addons.ccm.additionalTrustBundle instead";
            findings.push(UNCHECKED.of_field(place(item), message).help(help));
        }
    }
}

fn check_shared(topology: &Topology, findings: &mut Vec<Finding>) {
    for (item, spec) in topology.templates(&Target::NUTANIX_CLUSTER) {
        let name = bundle(spec)["name"].as_str().unwrap_or_default();
        // Another patch may have named it after the Cluster.
        if bundle(spec)["kind"] == "ConfigMap" && !name.contains(&item.cluster.builtin.name) {
            let message = "names a ConfigMap, which only one Cluster can use";
            findings.push(
                SHARED
                    .of_field(place(item), message)
                    .help("put the bundle in the class itself, with kind: String and data"),
            );
        }
    }
}

fn bundle(spec: &Value) -> &Value {
    &spec["prismCentral"][FIELD]
}

fn place(item: &Item) -> Place {
    item.blame(
        &PRISM_CENTRAL.definition,
        FIELD,
        "prismCentral.additionalTrustBundle",
    )
}
