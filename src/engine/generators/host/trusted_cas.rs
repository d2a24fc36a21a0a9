use std::collections::BTreeSet;

use crate::base::finding::Finding;
use crate::base::scalars::fingerprint;
use crate::engine::generators::{Generator, Runs};
use crate::engine::item::Item;
use crate::engine::template::{File, Node, Target, Template};
use crate::engine::variables::host::TRUSTED_CAS;

pub(crate) const GENERATOR: Generator = Generator {
    name: "trusted-cas",
    description: "Adds the certificates to the operating system's trust store and restarts \
        containerd. It supports the Debian family, the Red Hat family and Flatcar. A node with \
        any other trust store does not join.",
    runs: Runs::WhenSet,
    reads: &[TRUSTED_CAS.definition],
    targets: Target::NODES,
    apply,
};

const SCRIPT: File = File {
    path: "/etc/topopatch/trust-cas.sh",
    permissions: "0700",
    content: include_str!("trusted_cas.sh"),
};

fn apply(item: &Item, template: &mut Template) -> Result<(), Finding> {
    let bundles = item.get(&TRUSTED_CAS).into_iter().flat_map(|cas| &cas.0);
    let certificates: BTreeSet<_> = bundles.flat_map(|bundle| &bundle.0).collect();
    if certificates.is_empty() {
        return Ok(());
    }
    let (mut node, cause) = (Node::of(template), TRUSTED_CAS.definition.path);
    // Debian takes one certificate from each file.
    for pem in certificates {
        let path = format!(
            "/etc/topopatch/trusted-cas/topopatch-{}.crt",
            fingerprint(pem.as_bytes())
        );
        node.add_file(cause, File::new(&path, "0644", pem))?;
    }
    node.add_file(cause, SCRIPT)?;
    node.run_before(&format!("/bin/bash {}", SCRIPT.path))
}
