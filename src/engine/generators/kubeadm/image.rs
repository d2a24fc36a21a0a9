//! kubeadm describes the images of etcd and CoreDNS with the same two fields.

use crate::base::finding::Finding;
use crate::engine::template::Node;
use crate::engine::variables::registries::Image;

/// Writes the parts of `image` that are given into the object at `path`.
pub(super) fn set(node: &mut Node, path: &str, image: Option<&Image>) -> Result<(), Finding> {
    let Some(Image { repository, tag }) = image else {
        return Ok(());
    };
    let repository = repository.as_ref().map(|repository| &repository.0);
    node.set(&format!("{path}.imageRepository"), repository)?;
    node.set(&format!("{path}.imageTag"), tag)
}
