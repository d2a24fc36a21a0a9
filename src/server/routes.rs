//! One route for each handler.

use std::sync::Arc;

use axum::Router;
use axum::body::Bytes;
use axum::extract::DefaultBodyLimit;
use axum::extract::rejection::BytesRejection;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::post;

use crate::hooks::wire::{API_VERSION, Hook};
use crate::hooks::{Extension, before_create};
use crate::live::Live;

/// A Cluster with 1,000 pools sends about a tenth of this.
const BODY_LIMIT_MIB: usize = 64;

pub(super) fn router(extension: Extension, live: Option<Arc<dyn Live>>) -> Router {
    let extension = Arc::new(extension);
    let discovery = (Hook::Discovery, String::new());
    let mut router = Router::new();
    for (hook, handler) in extension.handlers().chain([discovery]) {
        let path = format!("/{API_VERSION}/{}/{handler}", hook.name().to_lowercase());
        let extension = Arc::clone(&extension);
        // Cluster API sends no Content-Type, which axum's `Json` would insist on.
        let answer = move |body| async move { answer(&extension, hook, &handler, body) };
        router = router.route(path.trim_end_matches('/'), post(answer));
    }
    let path = format!(
        "/{API_VERSION}/beforeclustercreate/{}",
        before_create::HANDLER
    );
    let wait = move |body: Bytes| async move {
        serde_json::to_vec(&before_create::answer(&extension, live.as_deref(), &body).await)
            .unwrap_or_default()
    };
    router
        .route(&path, post(wait))
        .fallback(async || (StatusCode::NOT_FOUND, "no such hook or handler\n"))
        .layer(DefaultBodyLimit::max(BODY_LIMIT_MIB << 20))
}

fn answer(
    extension: &Extension,
    hook: Hook,
    handler: &str,
    body: Result<Bytes, BytesRejection>,
) -> Response {
    let body = match body {
        Ok(body) => body,
        Err(rejection) if rejection.status() == StatusCode::PAYLOAD_TOO_LARGE => {
            let message = format!("the request is larger than {BODY_LIMIT_MIB} MiB\n");
            return (rejection.status(), message).into_response();
        }
        Err(rejection) => return rejection.into_response(),
    };
    // A failure is a 200 too: Cluster API reads no other body.
    match serde_json::to_vec(&extension.answer(hook, handler, &body).response) {
        Ok(json) => ([(header::CONTENT_TYPE, "application/json")], json).into_response(),
        Err(error) => (StatusCode::INTERNAL_SERVER_ERROR, error.to_string()).into_response(),
    }
}
