//! The `topopatch` command as a user runs it.

#![cfg(test)]

mod authors;
mod caren;
mod diff;
mod example;
mod explain;
mod extensions;
mod findings;
mod golden;
mod init;
mod input;
mod kubeadm;
mod kubeconfig;
mod limits;
mod lints;
mod manual;
mod masking;
mod mistakes;
mod pins;
mod preflight;
mod previous;
mod render;
mod rules;
mod schema;
mod secrets;
mod support;
mod tls;
mod updates;
