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
use crate::streams::{Pictures, Scores, StreamState, StreamStatus};

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; \
                      base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

/// The learners whose curves are drawn.
const MOST_CURVES: usize = 6;

#[derive(Default, Serialize)]
struct View {
    /// How far the demo has got, if it runs.
    demo: Option<String>,
    streams: Vec<String>,
    /// The one that is shown.
    stream: Option<String>,
    #[serde(flatten)]
    pictures: Pictures,
    overview: Vec<Block>,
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
    let given = Parameters::new(query.as_deref(), &["stream", "search", "page"])?;
    let wanted = given.text("stream")?;
    let search = given.text("search")?;
    let page = given.one("page", "a number")?.unwrap_or(0);
    let streams = service.streams.statuses().await;
    let names = streams.iter().map(|stream| stream.name.clone()).collect();
    let mut view = View { demo: service.demo.borrow().clone(), streams: names, ..View::default() };
    let shown = streams.iter().find(|stream| Some(&stream.name) == wanted.as_ref());
    if let Some(shown) = shown.or(streams.iter().find(|stream| stream.observations > 0)).or(streams.first()) {
        match service.streams.get(&shown.name)?.ask(move |stream| stream.pictures(search, page)).await {
            Ok(pictures) => view.pictures = pictures,
            Err(problem) => view.pictures.summary = vec![Block::Text(format!("No forecast: {problem}."))],
        }
        view.stream = Some(shown.name.clone());
    }
    view.overview = learner_blocks(&service).await;
    if !streams.is_empty() {
        view.overview.extend([Block::Heading("All streams".into()), stream_table(&streams)]);
    }
    json(&view)
}

async fn learner_blocks(service: &Service) -> Vec<Block> {
    let learners = service.learners.statuses().await;
    if learners.is_empty() {
        return Vec::new();
    }
    let mut curves = Vec::new();
    for handle in service.learners.all().into_iter().take(MOST_CURVES) {
        let name = handle.entry.name.clone();
        let chart = handle.ask(move |learner| Ok(learner.loss_chart(&name))).await;
        curves.extend(chart.ok().flatten().map(Block::Chart));
    }
    let text = "A learner predicts each event before it learns from it. It helps where its loss is below a constant's.";
    vec![
        Block::Heading("Event learners".into()),
        Block::Text(text.into()),
        learner_table(&learners),
        Block::Row(curves),
    ]
}

fn stream_table(streams: &[StreamStatus]) -> Block {
    let state = |stream: &StreamStatus| match (stream.state, stream.fitting) {
        (StreamState::Empty, _) => "waiting for rows",
        (StreamState::Failed, _) => "failed",
        (StreamState::Fitting, _) | (StreamState::Simple, true) => "fitting",
        (StreamState::Simple, false) => "simple model",
        (StreamState::Ready, true) => "ready, refitting",
        (StreamState::Ready, false) => "ready",
    };
    let count = |name, count: fn(&StreamStatus) -> usize| {
        Column::numbers(name, Some(0), streams.iter().map(|stream| count(stream) as f64))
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
        count("Anomalies", |stream| stream.anomalies as usize),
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
        Column::numbers("Events", Some(0), learners.iter().map(|learner| learner.events as f64)),
        Column::text("Metric", scores().map(|scores| scores.map_or("–", |scores| &scores.metric))),
        score("Loss", |scores| Some(scores.loss)),
        score("A constant's", |scores| Some(scores.constant_loss)),
        score("AUC", |scores| scores.auc),
    ])
}
