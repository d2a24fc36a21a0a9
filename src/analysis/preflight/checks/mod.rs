//! The checks, one in each file. Where the Nutanix provider looks the same thing up for a new
//! machine, the check follows the provider's rule.

mod category;
mod disk_size;
mod element;
mod endpoint;
mod free_addresses;
mod gpu;
mod host_size;
mod image;
mod image_lookup;
mod image_version;
pub(super) mod listener;
pub(super) mod login;
pub(super) mod metro;
mod network;
mod project;
mod range_size;
pub(super) mod registry;
mod storage_container;
mod subnet;
mod version;

use super::failure_domains;
use super::question::{Check, Question};
use super::site::Site;

type Questions = fn(&Site) -> Vec<Question>;

/// The checks that need nothing but the Cluster and Prism Central, in the order in which they run.
const OF_PRISM: [(&Check, Questions); 16] = [
    (&version::CHECK, version::questions),
    (&element::CHECK, element::questions),
    (&subnet::CHECK, subnet::questions),
    (&image::CHECK, image::questions),
    (&image_lookup::CHECK, image_lookup::questions),
    (&image_version::CHECK, image_version::questions),
    (&project::CHECK, project::questions),
    (&category::CHECK, category::questions),
    (&gpu::CHECK, gpu::questions),
    (&storage_container::CHECK, storage_container::questions),
    (&endpoint::CHECK, endpoint::questions),
    (&network::CHECK, network::questions),
    (&range_size::CHECK, range_size::questions),
    (&disk_size::CHECK, disk_size::questions),
    (&host_size::CHECK, host_size::questions),
    (&free_addresses::CHECK, free_addresses::questions),
];

pub(super) fn all() -> impl Iterator<Item = &'static Check> {
    let others = [
        &failure_domains::CHECK,
        &metro::CHECK,
        &listener::CHECK,
        &registry::CHECK,
    ];
    let of_prism = OF_PRISM.into_iter().map(|(check, _)| check);
    [&login::CHECK].into_iter().chain(of_prism).chain(others)
}

pub(super) fn questions(site: &Site) -> Vec<Question> {
    let checks = OF_PRISM.iter().filter(|_| site.nutanix.is_some());
    checks.flat_map(|(_, questions)| questions(site)).collect()
}
