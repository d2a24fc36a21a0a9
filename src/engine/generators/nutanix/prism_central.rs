use serde_json::json;

use crate::base::finding::Finding;
use crate::engine::generators::{Generator, Runs};
use crate::engine::item::Item;
use crate::engine::template::{Target, Template};
use crate::engine::variables::nutanix::PRISM_CENTRAL;

pub(crate) const GENERATOR: Generator = Generator {
    name: "prism-central",
    description: "Sets the address, port and credentials of `prismCentral`. The Secret is always \
                  in the Cluster's namespace. The class's `insecure` and trust bundle stay unless \
                  the variable gives its own.",
    runs: Runs::WhenSet,
    reads: &[PRISM_CENTRAL.definition],
    targets: &[Target::NUTANIX_CLUSTER],
    apply,
};

fn apply(item: &Item, template: &mut Template) -> Result<(), Finding> {
    let Some(prism) = item.get(&PRISM_CENTRAL) else {
        return Ok(());
    };
    template.set("prismCentral.address", &prism.url.host)?;
    template.set("prismCentral.port", prism.url.port)?;
    template.set("prismCentral.credentialRef.kind", "Secret")?;
    let secret = &prism.credentials.secret_ref.name;
    template.set("prismCentral.credentialRef.name", secret)?;
    template.set("prismCentral.credentialRef.namespace", item.namespace()?)?;
    match prism.insecure {
        Some(true) => template.set("prismCentral.insecure", true)?,
        Some(false) if template.get("prismCentral.insecure") == Some(&json!(true)) => {
            template.set("prismCentral.insecure", false)?;
        }
        _ => {}
    }
    let bundle = prism.additional_trust_bundle.as_ref();
    let bundle = bundle.map(|pem| json!({"kind": "String", "data": pem.0}));
    template.set("prismCentral.additionalTrustBundle", bundle)
}
