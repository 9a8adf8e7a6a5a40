//! The dashboard: a page with no data in it, and the blocks that it asks for.

use std::sync::Arc;

use axum::Router;
use axum::extract::{RawQuery, State};
use axum::http::header;
use axum::response::{Html, Response};
use axum::routing::get;
use foretide_report::charts::{self, Block, Column};
use serde::Serialize;

use super::input::Parameters;
use super::output::{json, typed};
use crate::Service;
use crate::learners::{LearnerScores, LearnerStatus};
use crate::problem::Result;
use crate::streams::{Scores, StreamState, StreamStatus};

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; \
                      base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

#[derive(Default, Serialize)]
struct View {
    streams: Vec<String>,
    /// The one that is shown.
    stream: Option<String>,
    overview: Vec<Block>,
    forecasts: Vec<Block>,
    scoreboard: Vec<Block>,
}

pub(super) fn routes() -> Router<Arc<Service>> {
    let page = ([(header::CONTENT_SECURITY_POLICY, POLICY)], Html(include_str!("../../assets/dashboard.html")));
    let script =
        async || typed("text/javascript", [charts::SCRIPT, include_str!("../../assets/dashboard.js")].concat());
    let style = async || typed("text/css", charts::style() + include_str!("../../assets/dashboard.css"));
    Router::new()
        .route("/", get(page))
        .route("/dashboard/script.js", get(script))
        .route("/dashboard/style.css", get(style))
        .route("/dashboard/view", get(view))
}

async fn view(State(service): State<Arc<Service>>, RawQuery(query): RawQuery) -> Result<Response> {
    let given = Parameters::new(query.as_deref(), &["stream", "search"])?;
    let wanted = given.text("stream")?;
    let search = given.text("search")?;
    let streams = service.streams.statuses().await;
    let learners = service.learners.statuses().await;
    let mut view = View { streams: streams.iter().map(|stream| stream.name.clone()).collect(), ..View::default() };
    view.overview.push(stream_table(&streams));
    view.overview.extend((!learners.is_empty()).then(|| learner_table(&learners)));
    if let Some(shown) = streams.iter().find(|stream| Some(&stream.name) == wanted.as_ref()).or(streams.first()) {
        let handle = service.streams.get(&shown.name)?;
        let pictures = handle.ask(|stream| Ok((stream.forecast_blocks(search), stream.scoreboard_blocks()))).await;
        let (forecasts, scoreboard) = pictures.unwrap_or_else(|problem| (Err(problem), Vec::new()));
        view.forecasts = forecasts.unwrap_or_else(|problem| vec![Block::Text(format!("No forecast: {problem}."))]);
        (view.stream, view.scoreboard) = (Some(shown.name.clone()), scoreboard);
    }
    json(&view)
}

fn stream_table(streams: &[StreamStatus]) -> Block {
    if streams.is_empty() {
        return Block::Text(
            "There is no stream yet. Create one with PUT /v1/streams/NAME, or serve with --demo.".into(),
        );
    }
    let state = |stream: &StreamStatus| match (stream.state, stream.fitting) {
        (StreamState::Empty, _) => "waiting for rows",
        (StreamState::Failed, _) => "failed",
        (StreamState::Fitting, _) | (StreamState::Simple, true) => "fitting",
        (StreamState::Simple, false) => "simple model",
        (StreamState::Ready, true) => "ready, refitting",
        (StreamState::Ready, false) => "ready",
    };
    let count = |name, count: fn(&StreamStatus) -> usize| {
        Column::text(name, streams.iter().map(|stream| count(stream).to_string()))
    };
    let error = |name, error: fn(&Scores) -> f64| {
        Column::numbers(name, Some(3), streams.iter().map(|stream| stream.scores.as_ref().map_or(f64::NAN, error)))
    };
    Block::Table(vec![
        Column::text("Stream", streams.iter().map(|stream| &stream.name)),
        Column::text("State", streams.iter().map(state)),
        Column::text("Calendar", streams.iter().map(|stream| stream.calendar.as_deref().unwrap_or("–"))),
        count("Series", |stream| stream.series),
        count("Rows", |stream| stream.observations),
        error("Error, learning", |scores| scores.learning),
        error("Frozen", |scores| scores.frozen),
        error("Seasonal naive", |scores| scores.seasonal_naive),
    ])
}

fn learner_table(learners: &[LearnerStatus]) -> Block {
    let scores = || learners.iter().map(|learner| learner.scores.as_ref());
    let score = |name, score: fn(&LearnerScores) -> Option<f64>| {
        Column::numbers(name, None, scores().map(|scores| scores.and_then(score).unwrap_or(f64::NAN)))
    };
    Block::Table(vec![
        Column::text("Event learner", learners.iter().map(|learner| &learner.name)),
        Column::text("Label", learners.iter().map(|learner| learner.label.as_deref().unwrap_or("failed"))),
        Column::text("Events", learners.iter().map(|learner| learner.events.to_string())),
        Column::text("Metric", scores().map(|scores| scores.map_or("–", |scores| &scores.metric))),
        score("Loss", |scores| Some(scores.loss)),
        score("A constant's", |scores| Some(scores.constant_loss)),
        score("AUC", |scores| scores.auc),
    ])
}
