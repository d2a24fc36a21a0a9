use serde_json::Value;

use super::image;
use crate::base::finding::Finding;
use crate::engine::generators::{Generator, Runs};
use crate::engine::item::Item;
use crate::engine::template::{Node, Target, Template};
use crate::engine::variables::etcd::{EXTERNAL, IMAGE, MANAGED};

pub(crate) const GENERATOR: Generator = Generator {
    name: "etcd",
    description: "Sets the etcd image. Unless the class sets those arguments itself, it also \
        limits etcd to TLS 1.2 or later with forward secrecy, and turns off self-signed \
        certificates. With external or managed etcd it changes nothing, and setting an image is \
        an error.",
    runs: Runs::Always,
    reads: &[IMAGE.definition],
    targets: &[Target::KUBEADM_CONTROL_PLANE],
    apply,
};

const LOCAL: &str = "clusterConfiguration.etcd.local";
const ARGS: &str = "clusterConfiguration.etcd.local.extraArgs";
const CIPHER_SUITES: &str = "TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256,\
                             TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256,\
                             TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384,\
                             TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384";

fn apply(item: &Item, template: &mut Template) -> Result<(), Finding> {
    let mut node = Node::of(template);
    let image = item.get(&IMAGE);
    let modes = [EXTERNAL.definition, MANAGED.definition];
    let mode = modes.iter().find(|mode| item.is_set(mode));
    if mode.is_some() || node.get("clusterConfiguration.etcd.external").is_some() {
        if image.is_some_and(|image| image.repository.is_some() || image.tag.is_some()) {
            let message = match mode {
                Some(mode) => format!("cannot be set together with {}", mode.path),
                None => "cannot be set, because the class uses external etcd".to_owned(),
            };
            return Err(item.refuse(&IMAGE, "", message));
        }
        return Ok(());
    }
    image::set(&mut node, LOCAL, image)?;
    node.default_arg(ARGS, "auto-tls", "false")?;
    node.default_arg(ARGS, "peer-auto-tls", "false")?;
    // etcd refuses a list of cipher suites if it allows only TLS 1.3, whose suites cannot be
    // chosen.
    if node.arg(ARGS, "tls-min-version") != Some("TLS1.3") {
        node.default_arg(ARGS, "cipher-suites", CIPHER_SUITES)?;
    }
    if knows_tls_min_version(item, &node)? {
        node.default_arg(ARGS, "tls-min-version", "TLS1.2")?;
    }
    Ok(())
}

/// etcd before 3.5.8 can exit if it gets this argument, and it refuses anything below TLS 1.2
/// anyway.
fn knows_tls_min_version(item: &Item, node: &Node) -> Result<bool, Finding> {
    let tag = node.get("clusterConfiguration.etcd.local.imageTag");
    let tag = tag.and_then(Value::as_str).unwrap_or_default();
    Ok(match semver::Version::parse(tag.trim_start_matches('v')) {
        Ok(etcd) => (etcd.major, etcd.minor, etcd.patch) >= (3, 5, 8),
        Err(_) => item.version()?.at_least(1, 28),
    })
}
