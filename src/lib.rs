//! A Cluster API runtime extension that patches Nutanix, kubeadm and EKS templates.
//!
//! The library exists so that another crate can add a [`Variable`], a [`Generator`] and a [`Rule`],
//! and get the whole command with them: start at [`Handlers`].
//!
//! Inside, data flows one way: `variables` are parsed once, `generators` edit templates and `rules` check
//! them, the `engine` runs both, `hooks` speaks Cluster API's protocol, and `server` and `cli` are
//! thin callers of that. `docs/architecture.md` has the whole picture.

mod admission;
mod blame;
mod ccm;
mod cli;
mod diff;
mod embed;
mod engine;
mod etcd;
mod explain;
mod finding;
mod generators;
mod golden;
mod gotemplate;
mod grpc;
mod hooks;
mod https;
mod item;
mod json;
mod keys;
mod live;
mod management;
mod manifest;
mod metrics;
mod offline;
mod openapi;
mod plan;
mod preview;
mod providers;
mod report;
mod rules;
mod secrets;
mod server;
mod template;
#[cfg(test)]
mod testing;
mod topology;
mod values;
mod variables;

pub use embed::{Handlers, run, run_with};
pub use finding::{Code, Finding};
pub use generators::Generator;
pub use item::Item;
pub use rules::{Rule, Topology};
pub use template::{File, Node, Target, Template};
pub use variables::{Definition, Variable};
