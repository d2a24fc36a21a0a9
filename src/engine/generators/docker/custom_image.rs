use crate::base::finding::Finding;
use crate::engine::generators::{Generator, Runs};
use crate::engine::item::Item;
use crate::engine::template::{Target, Template};
use crate::engine::variables::docker::CUSTOM_IMAGE;

pub(super) const GENERATOR: Generator = Generator {
    name: "custom-image",
    description: "Sets the `customImage` of Docker machines and machine pools. If the variable is \
        not set, the class's image is kept. If the class has none either, the image is \
        `ghcr.io/mesosphere/kind-node`, tagged with the Kubernetes version of those machines. \
        Machines with the `inMemory` backend are not changed.",
    runs: Runs::Always,
    reads: &[CUSTOM_IMAGE.definition],
    targets: &[
        Target::DOCKER_MACHINE,
        Target::DOCKER_POOL,
        Target::DEV_MACHINE,
        Target::DEV_POOL,
    ],
    apply,
};

const DEFAULT_REPOSITORY: &str = "ghcr.io/mesosphere/kind-node";

fn apply(item: &Item, template: &mut Template) -> Result<(), Finding> {
    let path = if Target::DOCKER_MACHINE.matches(&item.r#type) {
        "customImage"
    } else if Target::DOCKER_POOL.matches(&item.r#type) {
        "template.customImage"
    } else if template.get("backend.inMemory").is_none() {
        "backend.docker.customImage"
    } else {
        return Ok(());
    };
    if let Some(image) = item.get(&CUSTOM_IMAGE) {
        return template.set(path, &image.0);
    }
    if template.get(path).is_some_and(|image| image != "") {
        return Ok(());
    }
    // A tag cannot hold the `+` of a build suffix.
    let tag = item.version()?.to_string().replace('+', "_");
    template.set(path, format!("{DEFAULT_REPOSITORY}:{tag}"))
}
