//! Generators for clusters of Docker containers.

mod custom_image;
#[cfg(test)]
mod tests;

use super::Generator;

/// In running order.
pub(crate) const ALL: &[&Generator] = &[&custom_image::GENERATOR];
