//! The routes, and what happens around every request.

pub(crate) mod connections;
mod dashboard;
mod description;
mod guard;
mod input;
mod learners;
mod output;
mod streams;

use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::Router;
use axum::body::Bytes;
use axum::extract::{MatchedPath, Request, State};
use axum::http::{HeaderValue, Method, StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use tokio::task::JoinSet;
use tokio::time::timeout;
use utoipa::OpenApi;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

pub(crate) use guard::Guard;

use crate::problem::{Problem, Result};
use crate::resource::Handle;
use crate::store::SetAside;
use crate::streams::Stream;
use crate::threads::alone;
use crate::{Service, metrics};
use output::{JSON, json, typed};

/// The routes that tell nothing of the data, and so need no token.
const PUBLIC: [&str; 5] = ["/", "/dashboard/script.js", "/dashboard/style.css", "/healthz", "/openapi.json"];
/// Other methods share one label in the metrics, so that clients cannot add labels without end.
const METHODS: [Method; 5] = [Method::GET, Method::POST, Method::PUT, Method::DELETE, Method::HEAD];
/// A stream that is busy with a batch for longer than this has its series left out of one scrape.
const SCRAPE_PATIENCE: Duration = Duration::from_secs(2);

pub(crate) fn router(service: Arc<Service>) -> Router {
    let api = OpenApiRouter::with_openapi(description::Api::openapi()).routes(routes!(health)).routes(routes!(measure));
    let api = api.routes(routes!(list_set_aside));
    let (router, mut description) = api.merge(streams::routes()).merge(learners::routes()).split_for_parts();
    description::complete(&mut description);
    let description = description.to_pretty_json().map(Bytes::from).map_err(Problem::internal);
    let listed = "/openapi.json lists the routes";
    router
        .merge(dashboard::routes())
        .route("/openapi.json", get(async || description.map(|description| typed(JSON, description))))
        .fallback(async move || Problem::not_found(format!("there is no such route; {listed}")))
        .method_not_allowed_fallback(async move || {
            Problem::new(StatusCode::METHOD_NOT_ALLOWED, format!("this route does not take that method; {listed}"))
        })
        .layer(middleware::from_fn_with_state(service.clone(), surround))
        .with_state(service)
}

/// Guards a request, counts it, and logs it if it fails.
async fn surround(State(service): State<Arc<Service>>, request: Request, next: Next) -> Response {
    let began = Instant::now();
    let method = request.method().clone();
    let uri = request.uri().clone();
    let route = request.extensions().get::<MatchedPath>().cloned();
    let route = route.as_ref().map_or("other", MatchedPath::as_str);
    let mut response = match service.guard.admit(request.headers(), PUBLIC.contains(&route)) {
        Ok(()) => next.run(request).await,
        Err(problem) => problem.into_response(),
    };
    response.headers_mut().insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    response.headers_mut().insert(header::CACHE_CONTROL, HeaderValue::from_static("no-store"));

    let method = if METHODS.contains(&method) { method.as_str() } else { "other" };
    let status = response.status();
    service.metrics.record(method, route, status.as_str(), began.elapsed());
    if let Some(Problem { error, .. }) = response.extensions().get() {
        tracing::info!(method, path = uri.path(), status = status.as_u16(), error, "refused");
    }
    response
}

/// Tell that the server is up, and has loaded its state
#[utoipa::path(get, path = "/healthz", responses((status = 200, description = "It is", body = String)))]
async fn health() -> &'static str {
    "ok\n"
}

/// List the logged batches that a restart could not take
#[utoipa::path(get, path = "/v1/set-aside", responses((status = 200, description = "Oldest first", body = [SetAside])))]
async fn list_set_aside(State(service): State<Arc<Service>>) -> Result<Response> {
    alone(move || json(&service.resources.store.all_set_aside()?)).await
}

/// Get the metrics, for Prometheus
#[utoipa::path(
    get, path = "/metrics",
    responses((
        status = 200, description = "The metrics", body = String, content_type = "application/openmetrics-text",
    )),
)]
async fn measure(State(service): State<Arc<Service>>) -> Result<Response> {
    let streams = service.streams.statuses().await;
    let learners = service.learners.statuses().await;
    let ask = |handle: Arc<Handle<Stream>>| async move {
        let series = timeout(SCRAPE_PATIENCE, handle.ask(|stream| Ok(stream.series_metrics()))).await;
        Some((handle.entry.name.clone(), series.ok()?.ok()?))
    };
    let answers = JoinSet::from_iter(service.streams.all().into_iter().map(ask)).join_all().await;
    let tracked = Vec::from_iter(answers.into_iter().flatten());
    let page = alone(move || service.metrics.render(&streams, &tracked, &learners)).await?;
    Ok(typed(metrics::CONTENT_TYPE, page))
}
