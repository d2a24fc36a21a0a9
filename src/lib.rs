//! A Cluster API runtime extension that patches Nutanix, kubeadm and EKS templates.
//!
//! The library exists so that another crate can add a [`Variable`], a [`Generator`] and a [`Rule`],
//! and get the whole command with them: start at [`Handlers`].
//!
//! Inside, there are ten folders, and each imports only those before it: `base`, `capi`, `engine`,
//! `input`, `resources`, `simulator`, `clients`, `analysis`, `server` and `cli`.
//! `docs/architecture.md` explains them.

mod analysis;
mod base;
mod capi;
mod cli;
mod clients;
mod engine;
mod input;
mod resources;
mod server;
mod simulator;
#[cfg(test)]
mod testing;

pub use base::finding::{Code, Finding};
pub use cli::embed::{Handlers, run, run_with};
pub use engine::generators::Generator;
pub use engine::item::Item;
pub use engine::rules::{Rule, Topology};
pub use engine::template::{File, Node, Target, Template};
pub use engine::variables::{Definition, Variable};
