//! Everything that listens or watches.

pub(crate) mod controller;
pub(crate) mod grpc;
pub(crate) mod http;
pub(crate) mod lifecycle;
pub(crate) mod webhook;
