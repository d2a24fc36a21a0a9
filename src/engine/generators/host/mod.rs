//! Generators for what a Cluster puts on its machines itself, under any bootstrap provider.

mod commands;
mod files;
mod kernel_modules;
mod sysctls;
#[cfg(test)]
mod tests;
mod trusted_cas;

use super::Generator;

/// In running order. They come before containerd's, which may pull an image.
pub(crate) const SYSTEM: &[&Generator] = &[
    &trusted_cas::GENERATOR,
    // Modules come first, because a module can add kernel settings.
    &kernel_modules::GENERATOR,
    &sysctls::GENERATOR,
];

/// They come after every other generator's files and commands.
pub(crate) const LAST: &[&Generator] = &[&files::GENERATOR, &commands::GENERATOR];
