//! The gRPC API of `proto/topopatch/v1`, with health and reflection.
//!
//! Nothing here is given the management cluster: an answer depends on its request alone.

mod findings;
mod hooks;
mod manifests;
mod raw;
mod sandbox;
mod verdicts;
pub(crate) mod worker;

#[allow(clippy::pedantic, reason = "it is generated")]
pub(crate) mod proto {
    tonic::include_proto!("topopatch.v1");

    pub(super) const DESCRIPTORS: &[u8] = tonic::include_file_descriptor_set!("descriptors");
}

use std::sync::Arc;

use anyhow::Result;
use axum::body::Body;
use axum::http::{Request, Response};
use clap::ValueEnum;
use tonic::codegen::Service;
use tonic::service::Routes;
use tonic_health::ServingStatus;
use tonic_health::server::HealthReporter;
use tonic_reflection::pb::{v1, v1alpha};
use tonic_reflection::server::Builder as Reflection;

use crate::engine::hooks::Extension;
use hooks::Hooks;
use proto::hook_service_server::{self, HookServiceServer};
use proto::manifest_service_server;
use sandbox::Sandbox;
use worker::Task;

/// The most that a method reads. The server refuses a larger body before tonic sees it.
pub(crate) const REQUEST_BYTES: usize = 64 << 20;
/// The most that health and reflection read at a time. They are only ever sent a name.
const NAME_BYTES: usize = 4 << 10;

/// What the server needs to know about a method to enforce its limits.
#[derive(Clone, Copy)]
pub(crate) struct Method {
    pub(crate) service: &'static str,
    pub(crate) name: &'static str,
    pub(crate) shape: Shape,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Shape {
    Unary,
    /// Unary, and decoded by another process.
    Sandboxed(Task),
    Streaming,
}

pub(crate) struct Grpc {
    routes: Routes,
    health: HealthReporter,
    /// The services that health knows. The empty name is the whole server.
    served: Vec<&'static str>,
    sandbox: Option<Sandbox>,
}

impl Grpc {
    /// Builds the services. Without `with_render`, `ManifestService` only answers with how to
    /// enable it.
    pub(crate) async fn new(extension: Arc<Extension>, with_render: bool) -> Result<Self> {
        let mut served = vec!["", hook_service_server::SERVICE_NAME];
        served.extend(with_render.then_some(manifest_service_server::SERVICE_NAME));
        let (health, health_service) = tonic_health::server::health_reporter();
        for name in &served {
            health
                .set_service_status(name, ServingStatus::Serving)
                .await;
        }
        let reflection = || {
            Reflection::configure()
                .register_encoded_file_descriptor_set(proto::DESCRIPTORS)
                .register_encoded_file_descriptor_set(tonic_health::pb::FILE_DESCRIPTOR_SET)
                // Each version would otherwise list only itself.
                .include_reflection_service(false)
                .register_encoded_file_descriptor_set(v1::FILE_DESCRIPTOR_SET)
                .register_encoded_file_descriptor_set(v1alpha::FILE_DESCRIPTOR_SET)
        };
        let hooks =
            HookServiceServer::new(Hooks(extension)).max_decoding_message_size(REQUEST_BYTES);
        let routes = Routes::new(hooks)
            .add_service(health_service.max_decoding_message_size(NAME_BYTES))
            .add_service((reflection().build_v1()?).max_decoding_message_size(NAME_BYTES))
            .add_service((reflection().build_v1alpha()?).max_decoding_message_size(NAME_BYTES));
        Ok(Self {
            routes: routes.prepare(),
            health,
            served,
            sandbox: with_render.then(Sandbox::new).transpose()?,
        })
    }

    pub(crate) fn methods() -> impl Iterator<Item = Method> {
        const HOOKS: &str = hook_service_server::SERVICE_NAME;
        const HEALTH: &str = "grpc.health.v1.Health";
        let reflection = |service| (service, "ServerReflectionInfo", Shape::Streaming);
        let sandboxed = Task::value_variants().iter().map(|task| {
            let service = manifest_service_server::SERVICE_NAME;
            (service, task.method(), Shape::Sandboxed(*task))
        });
        let others = [
            (HOOKS, "Discovery", Shape::Unary),
            (HOOKS, "DiscoverVariables", Shape::Unary),
            (HOOKS, "GeneratePatches", Shape::Unary),
            (HOOKS, "ValidateTopology", Shape::Unary),
            (HEALTH, "Check", Shape::Unary),
            (HEALTH, "Watch", Shape::Streaming),
            reflection("grpc.reflection.v1.ServerReflection"),
            reflection("grpc.reflection.v1alpha.ServerReflection"),
        ];
        (sandboxed.chain(others)).map(|(service, name, shape)| Method {
            service,
            name,
            shape,
        })
    }

    /// The response of a unary call that was answered has an `Outcome` among its extensions.
    pub(crate) async fn call(&self, shape: Shape, request: Request<Body>) -> Response<Body> {
        let response = match (shape, &self.sandbox) {
            (Shape::Sandboxed(task), Some(sandbox)) => sandbox.call(task, request).await,
            (Shape::Sandboxed(task), None) => {
                let method = task.method();
                let message = format!("{method} is disabled: start the server with --grpc-render");
                tonic::Status::unimplemented(message).into_http()
            }
            (Shape::Unary | Shape::Streaming, _) => {
                let Ok(response) = self.routes.clone().call(request).await;
                response
            }
        };
        response.map(Body::new)
    }

    /// Makes health checks fail.
    pub(crate) async fn leave(&self) {
        for name in &self.served {
            (self
                .health
                .set_service_status(name, ServingStatus::NotServing))
            .await;
        }
    }

    /// Ends the streams that watch health, which would hold up the drain.
    pub(crate) async fn end_watches(&self) {
        for name in &self.served {
            self.health.clone().clear_service_status(name).await;
        }
    }
}
