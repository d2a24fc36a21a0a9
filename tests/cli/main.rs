//! The `topopatch` command as a user runs it.

#![cfg(test)]

mod caren;
mod extensions;
mod findings;
mod input;
mod previous;
mod readme;
mod render;
mod rules;
mod schema;
mod secrets;
mod support;
