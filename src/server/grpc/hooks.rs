//! `HookService`. A request becomes the body that Cluster API would send, so it meets the same
//! parser, limits and log as one over HTTPS.

use std::sync::Arc;

use serde::ser::{Error, Serialize, Serializer};
use serde_json::value::RawValue;
use tonic::{Request, Response, Status};

use super::proto::hook_service_server::HookService;
use super::proto::{
    self, DiscoverVariablesRequest, DiscoverVariablesResponse, DiscoveryRequest, DiscoveryResponse,
    GeneratePatchesRequest, GeneratePatchesResponse, ValidateTopologyRequest,
    ValidateTopologyResponse,
};
use crate::base::metrics::Outcome;
use crate::capi::wire;
use crate::capi::wire::Hook;
use crate::engine::hooks::{Extension, Reply};

type Answer<T> = Result<Response<T>, Status>;

pub(super) struct Hooks(pub(super) Arc<Extension>);

#[tonic::async_trait]
impl HookService for Hooks {
    async fn discovery(&self, _: Request<DiscoveryRequest>) -> Answer<DiscoveryResponse> {
        let handlers = self.0.handlers().filter_map(|(hook, name)| {
            let hook = match hook {
                Hook::DiscoverVariables => proto::Hook::DiscoverVariables,
                Hook::GeneratePatches => proto::Hook::GeneratePatches,
                Hook::ValidateTopology => proto::Hook::ValidateTopology,
                Hook::Discovery | Hook::BeforeClusterCreate | Hook::BeforeClusterDelete => {
                    return None;
                }
            };
            let hook = hook.into();
            Some(proto::Handler { name, hook })
        });
        let handlers = handlers.collect();
        Ok(Response::new(DiscoveryResponse { handlers }))
    }

    async fn discover_variables(
        &self,
        request: Request<DiscoverVariablesRequest>,
    ) -> Answer<DiscoverVariablesResponse> {
        let handler = request.into_inner().handler;
        let reply = self.answer(Hook::DiscoverVariables, &handler, b"{}")?;
        let variables = reply.response.variables.into_iter();
        let variables = variables.map(|variable| proto::VariableDefinition {
            name: variable.name,
            required: variable.required,
            schema: variable.schema.open_api_v3_schema.to_string(),
        });
        let variables = variables.collect();
        Ok(Response::new(DiscoverVariablesResponse { variables }))
    }

    async fn generate_patches(
        &self,
        request: Request<GeneratePatchesRequest>,
    ) -> Answer<GeneratePatchesResponse> {
        let mut request = request.into_inner();
        let handler = std::mem::take(&mut request.handler);
        let mut reply = self.answer(Hook::GeneratePatches, &handler, &body(request)?)?;
        let items = std::mem::take(&mut reply.response.items).into_iter();
        let items = items.map(|item| proto::Patch {
            uid: item.uid,
            patch: String::from_utf8_lossy(&item.patch.text()).into_owned(),
        });
        Ok(respond(reply, |status, findings| GeneratePatchesResponse {
            status,
            findings,
            items: items.collect(),
        }))
    }

    async fn validate_topology(
        &self,
        request: Request<ValidateTopologyRequest>,
    ) -> Answer<ValidateTopologyResponse> {
        let mut request = request.into_inner();
        let handler = std::mem::take(&mut request.handler);
        let reply = self.answer(Hook::ValidateTopology, &handler, &body(request)?)?;
        Ok(respond(reply, |status, findings| {
            ValidateTopologyResponse { status, findings }
        }))
    }
}

impl Hooks {
    fn answer(&self, hook: Hook, handler: &str, body: &[u8]) -> Result<Reply, Status> {
        if self.0.engine(hook, handler).is_some() {
            return Ok(self.0.answer(hook, handler, body));
        }
        let served = self.0.handlers().filter(|(served, _)| *served == hook);
        let names: Vec<_> = served.map(|(_, name)| name).collect();
        let message = format!("handler must be one of {}", names.join(", "));
        Err(Status::not_found(message))
    }
}

fn body(request: impl Serialize) -> Result<Vec<u8>, Status> {
    let mut body = Vec::new();
    let written =
        serde_path_to_error::serialize(&request, &mut serde_json::Serializer::new(&mut body));
    written.map_err(|error| Status::invalid_argument(error.to_string()))?;
    Ok(body)
}

/// Writes a field that holds JSON as that JSON. `build.rs` names the fields.
pub(super) fn verbatim<S: Serializer>(json: &str, to: S) -> Result<S::Ok, S::Error> {
    let raw: &RawValue = serde_json::from_str(json)
        .map_err(|error| Error::custom(format_args!("must be JSON: {error}")))?;
    raw.serialize(to)
}

fn respond<T>(reply: Reply, message: impl FnOnce(i32, Vec<proto::Finding>) -> T) -> Response<T> {
    let is_success = reply.response.status == wire::Status::Success;
    let findings = reply.findings.into_iter().map(Into::into).collect();
    let mut response = Response::new(message(proto::Status::of(is_success).into(), findings));
    (response.extensions_mut()).insert(Outcome::of_answer(is_success));
    response
}
