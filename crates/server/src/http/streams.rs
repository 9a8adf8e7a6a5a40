//! The routes of streams.

use std::sync::Arc;
use std::time::Duration;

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
use crate::problem::Result;
use crate::resource::Handle;
use crate::streams::{
    ForecastQuery, RowsQuery, Scores, SeriesQuery, Stream, StreamSettings, StreamState, StreamStatus,
};
use crate::{Service, limits};

/// A first fit on few rows takes less than this, so a request for a forecast waits for it and is not turned away.
const PATIENCE: Duration = Duration::from_secs(1);
/// A question about up to this many ids is brief.
const FEW_SERIES: usize = 8;

type Shared = State<Arc<Service>>;

pub(super) fn routes() -> OpenApiRouter<Arc<Service>> {
    OpenApiRouter::new()
        .routes(routes!(list_streams))
        .routes(routes!(create_stream, get_stream, delete_stream))
        .routes(routes!(add_observations, get_observations))
        .routes(routes!(add_future))
        .routes(routes!(get_forecast, ask_forecast))
        .routes(routes!(get_anomalies))
        .routes(routes!(get_issued))
        .routes(routes!(list_series))
        .routes(routes!(get_findings))
        .routes(routes!(get_fitted))
        .routes(routes!(get_scoreboard))
        .routes(routes!(export_stream))
}

/// List the streams
#[utoipa::path(get, path = "/v1/streams", responses((status = 200, description = "By name", body = [StreamStatus])))]
async fn list_streams(State(service): Shared) -> Result<Response> {
    json(&service.streams.statuses().await)
}

/// Create a stream, from settings or from a model file
///
/// Other settings for a stream that exists change its horizon or its model, and keep its rows.
#[utoipa::path(
    put, path = "/v1/streams/{name}", params(Named),
    request_body(content((StreamSettings = "application/json"), (ModelFile = "application/octet-stream"))),
    responses(
        (status = 201, description = "It was created", body = StreamStatus),
        (status = 200, description = "It existed, and now has these settings", body = StreamStatus),
    ),
)]
async fn create_stream(State(service): Shared, Name(name): Name, body: Body) -> Result<Response> {
    let body = input::bytes(body, limits::MODEL_BYTES).await?;
    let make = move || {
        if input::is_model_file(&body) { Stream::from_model(&body) } else { Stream::new(input::object(&body)?) }
    };
    output::created(service.streams.create(name, make).await?)
}

/// Get a stream's status
#[utoipa::path(
    get, path = "/v1/streams/{name}", params(Named),
    responses((status = 200, description = "The status", body = StreamStatus)),
)]
async fn get_stream(State(service): Shared, Name(name): Name) -> Result<Response> {
    json(&service.streams.get(&name)?.current_status().await)
}

/// Delete a stream, with its rows and its model
#[utoipa::path(delete, path = "/v1/streams/{name}", params(Named), responses((status = 204, description = "Deleted")))]
async fn delete_stream(State(service): Shared, Name(name): Name) -> Result<StatusCode> {
    service.streams.delete(name).await.map(|()| StatusCode::NO_CONTENT)
}

/// Add rows, all or none
#[utoipa::path(
    post, path = "/v1/streams/{name}/observations", params(Named, Retried),
    request_body(content((NewRows = "application/json"), (String = "text/csv"))),
    responses((status = 200, description = "The rows are on disk, and forecasts reflect them", body = Receipt)),
)]
async fn add_observations(State(service): Shared, Name(name): Name, batch: Batch) -> Result<Response> {
    json(&service.streams.get(&name)?.deliver(batch).await?)
}

/// Add future values of the known covariates
#[utoipa::path(
    post, path = "/v1/streams/{name}/future", params(Named, Retried),
    request_body(content((NewRows = "application/json"), (String = "text/csv"))),
    responses((status = 200, description = "The values are on disk, and forecasts read them", body = Receipt)),
)]
async fn add_future(State(service): Shared, Name(name): Name, mut batch: Batch) -> Result<Response> {
    batch.envelope.is_future = true;
    json(&service.streams.get(&name)?.deliver(batch).await?)
}

/// Get the stored values, one row for each step of each series
#[utoipa::path(
    get, path = "/v1/streams/{name}/observations", params(Named, RowsQuery),
    responses((status = 200, description = "The rows", content((Rows = "application/json"), (String = "text/csv")))),
)]
async fn get_observations(
    State(service): Shared,
    Name(name): Name,
    RawQuery(query): RawQuery,
    headers: HeaderMap,
) -> Result<Response> {
    list(&*service.streams.get(&name)?, query, &headers, Stream::rows).await
}

/// List the newest anomalies, oldest first
#[utoipa::path(
    get, path = "/v1/streams/{name}/anomalies", params(Named, RowsQuery),
    responses((
        status = 200, description = "The rows that `foretide anomalies` flags",
        content((Rows = "application/json"), (String = "text/csv")),
    )),
)]
async fn get_anomalies(
    State(service): Shared,
    Name(name): Name,
    RawQuery(query): RawQuery,
    headers: HeaderMap,
) -> Result<Response> {
    list(&*service.streams.get(&name)?, query, &headers, Stream::anomalies).await
}

/// Get past forecasts as they were issued, beside what happened
#[utoipa::path(
    get, path = "/v1/streams/{name}/issued", params(Named, RowsQuery),
    responses((
        status = 200, description = "In the layout that `foretide backtest` writes",
        content((Rows = "application/json"), (String = "text/csv")),
    )),
)]
async fn get_issued(
    State(service): Shared,
    Name(name): Name,
    RawQuery(query): RawQuery,
    headers: HeaderMap,
) -> Result<Response> {
    list(&*service.streams.get(&name)?, query, &headers, Stream::issued).await
}

async fn list(
    handle: &Handle<Stream>,
    query: Option<String>,
    headers: &HeaderMap,
    table: fn(&Stream, &RowsQuery) -> Result<Table>,
) -> Result<Response> {
    let given = Parameters::new(query.as_deref(), &["id", "last"])?;
    let tables = Tables::wanted(headers);
    let query = RowsQuery { id: given.texts("id"), last: given.count("last")? };
    Ok(typed(tables.kind(), handle.ask(move |stream| tables.write(&table(stream, &query)?)).await?))
}

/// Forecast, from every acknowledged row
#[utoipa::path(
    get, path = "/v1/streams/{name}/forecast", params(Named, ForecastQuery),
    responses((
        status = 200, description = "The rows that `foretide forecast` writes",
        content((Rows = "application/json"), (String = "text/csv")),
    )),
)]
async fn get_forecast(
    State(service): Shared,
    Name(name): Name,
    RawQuery(query): RawQuery,
    headers: HeaderMap,
) -> Result<Response> {
    let read = || {
        let given = Parameters::new(
            query.as_deref(),
            &["id", "level", "quantiles", "point", "cumulative", "paths", "origin", "horizon"],
        )?;
        Ok(ForecastQuery {
            id: given.texts("id"),
            level: given.numbers("level")?,
            quantiles: given.numbers("quantiles")?,
            point: given.one("point", "auto, median or mean")?,
            cumulative: given.one("cumulative", "true or false")?,
            paths: given.count("paths")?,
            origin: given.text("origin")?.map(Into::into),
            horizon: given.count("horizon")?,
        })
    };
    let wording = [b"?", query.as_deref().unwrap_or("").as_bytes()];
    forecast(service.streams.get(&name)?, Tables::wanted(&headers), wording, read).await
}

/// Forecast more series than a URL can name
#[utoipa::path(
    post, path = "/v1/streams/{name}/forecast", params(Named), request_body = ForecastQuery,
    responses((status = 200, description = "As for GET", content((Rows = "application/json"), (String = "text/csv")))),
)]
async fn ask_forecast(State(service): Shared, Name(name): Name, headers: HeaderMap, body: Body) -> Result<Response> {
    let body = input::bytes(body, limits::BATCH_BYTES).await?;
    forecast(service.streams.get(&name)?, Tables::wanted(&headers), [b" ", &body], || input::object(&body)).await
}

/// Answers from memory if the stream has not changed since the same `wording` was last asked.
async fn forecast(
    handle: Arc<Handle<Stream>>,
    tables: Tables,
    wording: [&[u8]; 2],
    read: impl FnOnce() -> Result<ForecastQuery>,
) -> Result<Response> {
    let question = [tables.kind().as_bytes(), wording[0], wording[1]].concat();
    if let Some(answer) = handle.recall(&question) {
        return Ok(typed(tables.kind(), answer));
    }
    let query = read()?;
    let asked = handle.clone();
    let is_fitting = |status: &StreamStatus| status.state == StreamState::Fitting;
    if handle.status.borrow().as_ref().is_some_and(is_fitting) {
        _ = tokio::time::timeout(PATIENCE, handle.status_when(|status| !is_fitting(status))).await;
    }
    let is_brief = (1..=FEW_SERIES).contains(&query.id.len()) && query.paths.is_none() && query.cumulative.is_none();
    let answer = move |stream: &Stream| {
        tables.write(&stream.forecast(&query)?.table()?).inspect(|answer| asked.remember(&question, answer))
    };
    let answer = if is_brief { handle.ask_briefly(answer).await } else { handle.ask(answer).await };
    Ok(typed(tables.kind(), answer?))
}

/// List the names of the series, as `id` takes them
#[utoipa::path(
    get, path = "/v1/streams/{name}/series", params(Named, SeriesQuery),
    responses((status = 200, description = "Without a search, in order of first appearance", body = [String])),
)]
async fn list_series(State(service): Shared, Name(name): Name, RawQuery(query): RawQuery) -> Result<Response> {
    let given = Parameters::new(query.as_deref(), &["search", "limit"])?;
    let query = SeriesQuery { search: given.text("search")?, limit: given.count("limit")? };
    service.streams.get(&name)?.ask(move |stream| json(&stream.series_names(&query))).await
}

/// List the calendar events, shocks and shifts that the model has found
#[utoipa::path(
    get, path = "/v1/streams/{name}/findings", params(Named),
    responses((status = 200, description = "By series", content((Rows = "application/json"), (String = "text/csv")))),
)]
async fn get_findings(State(service): Shared, Name(name): Name, headers: HeaderMap) -> Result<Response> {
    let tables = Tables::wanted(&headers);
    Ok(typed(tables.kind(), service.streams.get(&name)?.ask(move |stream| tables.write(&stream.findings()?)).await?))
}

/// Get the newest rows, each with its forecast from the step before and its residual
#[utoipa::path(
    get, path = "/v1/streams/{name}/fitted", params(Named),
    responses((status = 200, description = "By series", content((Rows = "application/json"), (String = "text/csv")))),
)]
async fn get_fitted(State(service): Shared, Name(name): Name, headers: HeaderMap) -> Result<Response> {
    let tables = Tables::wanted(&headers);
    Ok(typed(tables.kind(), service.streams.get(&name)?.ask(move |stream| tables.write(&stream.fitted()?)).await?))
}

/// Compare learning with a frozen model and with seasonal naive, since the last fit
#[utoipa::path(
    get, path = "/v1/streams/{name}/scoreboard", params(Named),
    responses((status = 200, description = "Up to 256 consecutive stretches", body = [Scores])),
)]
async fn get_scoreboard(State(service): Shared, Name(name): Name) -> Result<Response> {
    service.streams.get(&name)?.ask(|stream| json(&stream.scoreboard())).await
}

/// Export the model in service
#[utoipa::path(
    get, path = "/v1/streams/{name}/model", params(Named),
    responses((
        status = 200, description = "As `fit` saves", body = ModelFile, content_type = "application/octet-stream",
    )),
)]
async fn export_stream(State(service): Shared, Name(name): Name) -> Result<Response> {
    output::model_file(&*service.streams.get(&name)?).await
}
