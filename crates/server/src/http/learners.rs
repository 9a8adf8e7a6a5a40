//! The routes of event learners.

use std::sync::Arc;

use axum::body::Body;
use axum::extract::{RawQuery, State};
use axum::http::{HeaderMap, StatusCode};
use axum::response::Response;
use foretide::Table;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::description::{ModelFile, Named, NewRows, Retried, Rows};
use super::input::{self, Name, Parameters};
use super::output::{self, Tables, json, typed};
use crate::batch::{Batch, Receipt};
use crate::learners::{Learner, LearnerSettings, LearnerStatus};
use crate::problem::{Problem, Result};
use crate::resource::Handle;
use crate::streams::Stream;
use crate::{Service, limits};

type Shared = State<Arc<Service>>;

pub(super) fn routes() -> OpenApiRouter<Arc<Service>> {
    OpenApiRouter::new()
        .routes(routes!(list_learners))
        .routes(routes!(create_learner, get_learner, delete_learner))
        .routes(routes!(add_events))
        .routes(routes!(predict))
        .routes(routes!(rank))
        .routes(routes!(export_learner))
}

/// List the event learners
#[utoipa::path(get, path = "/v1/learners", responses((status = 200, description = "By name", body = [LearnerStatus])))]
async fn list_learners(State(service): Shared) -> Result<Response> {
    json(&service.learners.statuses().await)
}

/// Create an event learner, from settings or from a model file
#[utoipa::path(
    put, path = "/v1/learners/{name}", params(Named),
    request_body(content((LearnerSettings = "application/json"), (ModelFile = "application/octet-stream"))),
    responses(
        (status = 201, description = "The learner is new", body = LearnerStatus),
        (status = 200, description = "The learner was made by this same request before", body = LearnerStatus),
    ),
)]
async fn create_learner(State(service): Shared, Name(name): Name, body: Body) -> Result<Response> {
    let body = input::bytes(body, limits::MODEL_BYTES).await?;
    let make = move || {
        if input::is_model_file(&body) { Learner::from_model(&body) } else { Learner::new(input::object(&body)?) }
    };
    output::created(service.learners.create(name, make).await?)
}

/// Get a learner's status and scores
#[utoipa::path(
    get, path = "/v1/learners/{name}", params(Named),
    responses((status = 200, description = "The status", body = LearnerStatus)),
)]
async fn get_learner(State(service): Shared, Name(name): Name) -> Result<Response> {
    json(&service.learners.get(&name)?.current_status().await)
}

/// Delete a learner
#[utoipa::path(delete, path = "/v1/learners/{name}", params(Named), responses((status = 204, description = "Deleted")))]
async fn delete_learner(State(service): Shared, Name(name): Name) -> Result<StatusCode> {
    service.learners.delete(name).await.map(|()| StatusCode::NO_CONTENT)
}

/// The batch with the forecasts that the learner reads, if it reads any, and the notes on them.
async fn with_forecasts(
    service: &Service,
    learner: &Handle<Learner>,
    mut batch: Batch,
) -> Result<(Batch, Vec<String>)> {
    let feed = learner.status.borrow().as_ref().and_then(|status| status.feed.clone());
    let Some(feed) = feed else { return Ok((batch, Vec::new())) };
    let gone = |problem: Problem| Problem::conflict(format!("the learner reads forecasts, but {problem}"));
    let join = move |stream: &Stream| {
        let events = batch.table()?;
        let mut notes = Vec::new();
        if events.rows() > 0 {
            batch.envelope.joined = stream.features(&events, &feed.join, &mut notes)?;
        }
        Ok((batch, notes))
    };
    service.streams.get(&feed.stream).map_err(gone)?.ask(join).await
}

/// Learn from labelled events, all or none
///
/// A batch with the very bytes of a recent one is taken for a retry, unless it has an `Idempotency-Key` of its own.
#[utoipa::path(
    post, path = "/v1/learners/{name}/events", params(Named, Retried),
    request_body(content((NewRows = "application/json"), (String = "text/csv"))),
    responses((status = 200, description = "The events are on disk, and learned", body = Receipt)),
)]
async fn add_events(State(service): Shared, Name(name): Name, batch: Batch) -> Result<Response> {
    let learner = service.learners.get(&name)?;
    let (batch, notes) = with_forecasts(&service, &learner, batch).await?;
    let receipt = learner.deliver(batch).await?;
    json(&if receipt.retry { receipt } else { Receipt { notes, ..receipt } })
}

async fn score(
    service: &Service,
    name: &str,
    tables: Tables,
    candidates: Batch,
    score: impl FnOnce(&Learner, &Table) -> Result<Table> + Send + 'static,
) -> Result<Response> {
    let learner = service.learners.get(name)?;
    let (candidates, _) = with_forecasts(service, &learner, candidates).await?;
    Ok(typed(tables.kind(), learner.ask(move |learner| tables.write(&score(learner, &candidates.table()?)?)).await?))
}

/// Score candidates, and learn nothing
#[utoipa::path(
    post, path = "/v1/learners/{name}/predict", params(Named),
    request_body(content((NewRows = "application/json"), (String = "text/csv"))),
    responses((
        status = 200, description = "The candidates in their order, with any joined forecasts and `prediction`",
        content((Rows = "application/json"), (String = "text/csv")),
    )),
)]
async fn predict(State(service): Shared, Name(name): Name, headers: HeaderMap, batch: Batch) -> Result<Response> {
    score(&service, &name, Tables::wanted(&headers), batch, Learner::predict).await
}

/// Score candidates, and sort them by their predictions
#[utoipa::path(
    post, path = "/v1/learners/{name}/rank",
    params(Named, ("top" = Option<usize>, Query, description = "Only this many")),
    request_body(content((NewRows = "application/json"), (String = "text/csv"))),
    responses((
        status = 200, description = "Highest first", content((Rows = "application/json"), (String = "text/csv")),
    )),
)]
async fn rank(
    State(service): Shared,
    Name(name): Name,
    RawQuery(query): RawQuery,
    headers: HeaderMap,
    batch: Batch,
) -> Result<Response> {
    let top = Parameters::new(query.as_deref(), &["top"])?.count("top")?.unwrap_or(usize::MAX);
    score(&service, &name, Tables::wanted(&headers), batch, move |learner, rows| learner.rank(rows, top)).await
}

/// Export the learner
#[utoipa::path(
    get, path = "/v1/learners/{name}/model", params(Named),
    responses((
        status = 200, description = "As `learn` saves", body = ModelFile, content_type = "application/octet-stream",
    )),
)]
async fn export_learner(State(service): Shared, Name(name): Name) -> Result<Response> {
    output::model_file(&*service.learners.get(&name)?).await
}
