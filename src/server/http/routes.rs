//! One route for each handler, for each webhook, and for each gRPC method.

use std::collections::HashMap;
use std::sync::Arc;

use axum::body::{Body, Bytes};
use axum::http::{HeaderValue, Request, Response, header};
use http_body_util::BodyExt;

use super::body::Syntax;
use super::refusal::Refusal;
use super::response::{Answer, Content};
use super::validate;
use crate::analysis::preflight::Caller;
use crate::base::metrics::{Calls, METRICS, Outcome};
use crate::capi::reader::Live;
use crate::capi::wire::{API_VERSION, Hook, Status};
use crate::engine::hooks::Extension;
use crate::server::grpc::{Grpc, Method, Shape};
use crate::server::lifecycle;
use crate::server::webhook::Webhook;
use crate::server::webhook::wire::Review;

pub(crate) struct Routes {
    by_path: HashMap<String, Arc<Route>>,
    extension: Arc<Extension>,
    live: Option<Arc<dyn Live>>,
    /// Without one, the preflight webhook admits everything.
    preflight: Option<Caller>,
    pub(super) grpc: Grpc,
}

pub(super) struct Route {
    pub(super) path: String,
    pub(super) calls: Calls,
    action: Action,
}

enum Action {
    /// With the handler's name, which is empty for Discovery.
    Hook(Hook, String),
    Review(Webhook),
    Grpc(Method),
}

impl Route {
    fn new(action: Action) -> Self {
        let (path, calls) = match &action {
            Action::Hook(hook, handler) => {
                let path = format!("/{API_VERSION}/{}/{handler}", hook.name().to_lowercase());
                let calls = METRICS.calls("https", hook.name(), handler);
                (path.trim_end_matches('/').to_owned(), calls)
            }
            Action::Review(webhook) => {
                let calls = METRICS.calls("https", "AdmissionReview", webhook.handler());
                (webhook.path().to_owned(), calls)
            }
            Action::Grpc(Method { service, name, .. }) => (
                format!("/{service}/{name}"),
                METRICS.calls("grpc", name, ""),
            ),
        };
        Self {
            path,
            calls,
            action,
        }
    }

    /// Whether the route is a webhook, which needs no client certificate. An API server presents
    /// one only if its own flags configure it.
    pub(super) fn is_webhook(&self) -> bool {
        matches!(self.action, Action::Review(_))
    }

    pub(super) fn is_preflight(&self) -> bool {
        matches!(self.action, Action::Review(Webhook::Preflight))
    }

    /// Whether the method streams. Its request may never end, so the server does not wait for the
    /// whole body.
    pub(super) fn is_streaming(&self) -> bool {
        matches!(self.action, Action::Grpc(method) if method.shape == Shape::Streaming)
    }

    /// `None` if another process reads the body.
    pub(super) fn syntax(&self) -> Option<Syntax> {
        match self.action {
            Action::Hook(..) => Some(Syntax::Json),
            Action::Review(_) => Some(Syntax::Review),
            Action::Grpc(method) => match method.shape {
                Shape::Sandboxed(_) => None,
                Shape::Unary | Shape::Streaming => Some(Syntax::Protobuf),
            },
        }
    }
}

impl Routes {
    pub(crate) fn new(extension: Arc<Extension>, live: Option<Arc<dyn Live>>, grpc: Grpc) -> Self {
        let hooks = extension.registered();
        let hooks = hooks.chain([(Hook::Discovery, String::new())]);
        let actions = hooks.map(|(hook, handler)| Action::Hook(hook, handler));
        let actions = actions.chain(Grpc::methods().map(Action::Grpc));
        let routes = actions
            .chain(Webhook::ALL.map(Action::Review))
            .map(Route::new);
        Self {
            by_path: routes.map(|r| (r.path.clone(), Arc::new(r))).collect(),
            extension,
            live,
            preflight: None,
            grpc,
        }
    }

    pub(crate) fn with_preflight(self, preflight: Option<Caller>) -> Self {
        Self { preflight, ..self }
    }

    pub(super) fn find(&self, path: &str) -> Option<&Arc<Route>> {
        self.by_path.get(path)
    }

    pub(super) async fn run(
        &self,
        route: &Route,
        request: Request<Bytes>,
    ) -> Result<Answer, Refusal> {
        match &route.action {
            Action::Hook(hook, handler) => self.hook(*hook, handler, request.body()).await,
            Action::Review(webhook) => Box::pin(self.review(*webhook, request.body())).await,
            Action::Grpc(method) => Box::pin(self.unary(method.shape, request)).await,
        }
    }

    pub(super) async fn stream(&self, request: Request<Body>) -> Answer {
        let response = self.grpc.call(Shape::Streaming, request).await;
        Answer {
            outcome: grpc_outcome(&response),
            response: response.map(Content::Stream),
        }
    }

    /// Encodes the response now, so that its size counts while nobody reads it.
    async fn unary(&self, shape: Shape, request: Request<Bytes>) -> Result<Answer, Refusal> {
        let response = self.grpc.call(shape, request.map(Body::from)).await;
        let outcome = grpc_outcome(&response);
        let (head, body) = response.into_parts();
        let body = body.collect().await.map_err(|_| Refusal::Bug)?;
        let trailers = body.trailers().cloned();
        let response = Response::from_parts(head, Content::Whole(body.to_bytes(), trailers));
        Ok(Answer { response, outcome })
    }

    /// Answers a hook. The futures that wait for the API server are boxed, so that they do not
    /// enlarge every call's future.
    async fn hook(&self, hook: Hook, handler: &str, body: &[u8]) -> Result<Answer, Refusal> {
        let extension = &self.extension;
        let response = match (hook, self.live.as_deref()) {
            (Hook::BeforeClusterCreate, live) => {
                Box::pin(lifecycle::answer(extension, live, body)).await
            }
            (Hook::BeforeClusterDelete, live) => {
                Box::pin(lifecycle::before_deletion(extension, live, body)).await
            }
            (Hook::GeneratePatches, Some(live)) => {
                Box::pin(lifecycle::patches(extension, live, handler, body)).await
            }
            (Hook::ValidateTopology, Some(live)) => {
                (validate::answer(extension, live, handler, body).await).response
            }
            _ => extension.answer(hook, handler, body).response,
        };
        // A failure is a 200 too: Cluster API reads no other body.
        json(response.to_json(), response.status == Status::Success)
    }

    async fn review(&self, webhook: Webhook, body: &[u8]) -> Result<Answer, Refusal> {
        let review: Review =
            serde_json::from_slice(body).map_err(|error| Refusal::NotAReview(error.to_string()))?;
        let extension = Arc::clone(&self.extension);
        let response = webhook
            .review(
                extension,
                self.live.as_deref(),
                self.preflight.as_ref(),
                review.request,
            )
            .await;
        let is_allowed = response.allowed;
        json(serde_json::to_vec(&response.into_review()), is_allowed)
    }
}

fn grpc_outcome(response: &Response<Body>) -> Outcome {
    let extensions = response.extensions();
    match extensions.get().map(tonic::Status::code) {
        None => extensions.get().copied().unwrap_or(Outcome::Success),
        // tonic says `Internal` of a message that it cannot decode.
        Some(tonic::Code::Unknown) => Outcome::Error,
        Some(_) => Outcome::Refused,
    }
}

fn json(body: serde_json::Result<Vec<u8>>, is_yes: bool) -> Result<Answer, Refusal> {
    let mut response = Response::new(body.map_err(|_| Refusal::Bug)?.into());
    let content_type = HeaderValue::from_static("application/json");
    (response.headers_mut()).insert(header::CONTENT_TYPE, content_type);
    Ok(Answer::plain(response, Outcome::of_answer(is_yes)))
}
