//! The server: its listeners, its webhooks and its controller.

pub(crate) mod controller;
pub(crate) mod grpc;
pub(crate) mod http;
pub(crate) mod lifecycle;
pub(crate) mod webhook;
